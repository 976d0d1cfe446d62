"""Finds the options that the journal counts as worthless, though they expired in the money."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta

from services.monitor.followed import Finding
from shared.formats.numbers import show_price
from shared.formats.times import show_date
from shared.market.deadlines import NoAnswer, ask
from shared.market.source import Market
from shared.options.contracts import is_cash_settled
from shared.portfolio.holdings import asset_of
from shared.portfolio.symbols import show_symbol
from shared.portfolio.trades import Trade
from shared.trading.hours import new_york_date

_RETRY = timedelta(minutes=15)
_WAIT_SECONDS = 10
_READS_PER_LOOK = 2


class ExpiryCloses:
    """Each underlying's close on an expiry day, read until it is known."""

    def __init__(self, market: Market) -> None:
        self._market = market
        self.prices: dict[tuple[str, date], float] = {}
        self._tried: dict[tuple[str, date], datetime] = {}

    async def refresh(self, trades: Sequence[Trade], now: datetime) -> None:
        wanted = {
            (trade.ticker, leg.contract.expiry): asset_of(trade.ticker)
            for trade in trades
            for leg in trade.lapsed
            if leg.contract
        }
        self.prices = {key: price for key, price in self.prices.items() if key in wanted}
        self._tried = {key: at for key, at in self._tried.items() if now - at < _RETRY}
        due = [key for key in wanted if key not in self.prices and key not in self._tried]
        for key in due[:_READS_PER_LOOK]:
            self._tried[key] = now
            read = self._market.daily_bars(key[0], wanted[key], now)
            if not isinstance(bars := await ask(read, within_seconds=_WAIT_SECONDS), NoAnswer):
                closes = {(key[0], new_york_date(bar.closes_at)): bar.close for bar in bars}
                self.prices |= {each: closes[each] for each in wanted if each in closes}


def expired_in_the_money(trade: Trade, closes: dict[tuple[str, date], float]) -> list[Finding]:
    """The OCC exercises any option that is a cent in the money."""
    found = []
    for leg in trade.lapsed:
        contract = leg.contract
        if not contract or not (close := closes.get((trade.ticker, contract.expiry))):
            continue
        by = round((close - contract.strike) * (1 if contract.right == "call" else -1), 2)
        if by <= 0:
            continue
        ending = "exercise" if leg.quantity > 0 else "assignment"
        verb = "bought" if (leg.quantity > 0) == (contract.right == "call") else "sold"
        shares = abs(leg.quantity * leg.multiplier)
        result = f"you have probably {verb} {shares:,.0f} shares at {show_price(contract.strike)}"
        if is_cash_settled(trade.ticker):
            result = "it has probably settled in cash"
        text = (
            f"{trade.ticker} closed at {show_price(close)} on {show_date(contract.expiry)}, with "
            f"{show_symbol(leg.symbol)} {show_price(by)} in the money. Unless you closed it, "
            f"{result}. Record the close or the {ending}, or import your broker's file."
        )
        headline = "has an option that expired in the money"
        found.append(Finding("expiry", f"expired:{leg.symbol}", headline, text, is_urgent=True))
    return found
