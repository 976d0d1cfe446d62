"""Bracket orders in backtrader, with its observers and its margin check turned off for speed."""

from collections import defaultdict

import backtrader as bt
import pandas as pd

from ops.bench.backtest_peers.trades import HOLD_BARS, Brackets, run


class Alerts(bt.Strategy):
    def __init__(self, brackets: Brackets) -> None:
        self.brackets, self.results = brackets, []
        self.expiring = defaultdict(list)
        self.exits = {}

    def next(self) -> None:
        number = len(self) - 1
        for bracket, stop in self.expiring.pop(number, ()):
            if stop.alive():
                self.cancel(stop)  # This cancels the target too.
                close = self.sell if bracket.sign > 0 else self.buy
                self.exits[close(size=1).ref] = bracket
        for bracket in self.brackets.get(number, ()):
            enter = self.buy_bracket if bracket.sign > 0 else self.sell_bracket
            _, stop, target = enter(
                size=1, exectype=bt.Order.Market, stopprice=bracket.stop, limitprice=bracket.target
            )
            self.exits[stop.ref] = self.exits[target.ref] = bracket
            self.expiring[number + 1 + HOLD_BARS].append((bracket, stop))

    def notify_order(self, order: bt.Order) -> None:
        if order.status == order.Completed and (bracket := self.exits.pop(order.ref, None)):
            self.results.append(bracket.r_at(order.executed.price))


def trade_ticker(bars: pd.DataFrame, brackets: Brackets) -> list[float]:
    cerebro = bt.Cerebro(stdstats=False)
    cerebro.broker = bt.brokers.BackBroker(cash=1e9, coc=True, checksubmit=False)
    cerebro.adddata(bt.feeds.PandasDirectData(dataname=bars, volume=-1, openinterest=-1))
    cerebro.addstrategy(Alerts, brackets)
    return cerebro.run()[0].results


if __name__ == "__main__":
    run(trade_ticker)
