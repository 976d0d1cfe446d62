"""Bracket orders in backtesting.py, which runs one ticker at a time."""

import pandas as pd
from backtesting import Backtest, Strategy

from ops.bench.backtest_peers.trades import HOLD_BARS, Brackets, run


class Alerts(Strategy):
    brackets = None

    def init(self) -> None:
        """The alerts carry their levels, so there is no indicator to compute."""

    def next(self) -> None:
        number = len(self.data) - 1
        for trade in self.trades:
            if number - trade.entry_bar > HOLD_BARS:
                trade.close()
        for bracket in self.brackets.get(number, ()):
            enter = self.buy if bracket.sign > 0 else self.sell
            enter(size=1, sl=bracket.stop, tp=bracket.target, tag=bracket)


def trade_ticker(bars: pd.DataFrame, brackets: Brackets) -> list[float]:
    test = Backtest(bars, Alerts, cash=1e9, trade_on_close=True, hedging=True)
    trades = test.run(brackets=brackets)["_trades"]
    return [tag.r_at(price) for tag, price in zip(trades.Tag, trades.ExitPrice, strict=True)]


if __name__ == "__main__":
    run(trade_ticker)
