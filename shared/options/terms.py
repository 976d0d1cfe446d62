"""A contract and its underlying, reduced to the numbers that a pricing model takes."""

import math
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from shared.events.options import Contract, Dividend
from shared.options.contracts import is_american, is_cash_settled, is_on_future, settles_at
from shared.options.underlying import Underlying
from shared.trading.hours import new_york_date, trading_hours

YEAR = timedelta(days=365)
NODE_SPACING = 1 / 16  # In standard deviations. Greeks move the price by one node of the lattice.


class Terms(NamedTuple):
    sign: int  # 1 for a call, -1 for a put.
    strike: float
    american: bool
    price: float
    years: float  # Until the settlement.
    rate: float
    dividend_yield: float
    dividends: tuple[tuple[float, float], ...]  # (years from now, amount), before the settlement.

    @property
    def intrinsic(self) -> float:
        return max(self.sign * (self.price - self.strike), 0.0)

    @property
    def discount(self) -> float:
        return math.exp(-self.rate * self.years)

    @property
    def price_less_dividends(self) -> float:
        """The part of the price that volatility moves. The dividends are taken as certain."""
        if not self.dividends:
            return self.price
        certain = sum(amount * math.exp(-self.rate * years) for years, amount in self.dividends)
        return max(self.price - certain, self.price * 1e-6)

    @property
    def forward(self) -> float:
        return self.price_less_dividends * math.exp((self.rate - self.dividend_yield) * self.years)

    def after(self, years: float) -> "Terms":
        """That much later, with no move in the price but the drop for a dividend."""
        paid = sum(amount for due, amount in self.dividends if due <= years)
        return self._replace(
            price=max(self.price - paid, self.price * 1e-6),
            years=self.years - years,
            dividends=tuple((due - years, amount) for due, amount in self.dividends if due > years),
        )


def terms_of(contract: Contract, underlying: Underlying, ends: datetime | None = None) -> Terms:
    """`ends` replaces the contract's settlement time."""
    ticker, price, now, rate, dividends, yields = underlying
    american, years, carry, due = _series_terms(
        contract.root, contract.expiry, ticker, now, dividends, yields, ends
    )
    sign = 1 if contract.right == "call" else -1
    terms = Terms(sign, contract.strike, american, price, years, rate, carry, due)
    if is_on_future(ticker):  # The future is the price, and it costs nothing to hold.
        return terms._replace(price=terms.forward, dividend_yield=terms.rate)
    return terms


@lru_cache(maxsize=64)
def _series_terms(
    root: str | None,
    expiry: date,
    ticker: str,
    now: datetime,
    dividends: tuple[Dividend, ...],
    yields: tuple[tuple[date, float], ...],
    ends: datetime | None,
) -> tuple[bool, float, float, tuple[tuple[float, float], ...]]:
    """The terms that all strikes of one root and expiry share, at any price."""
    contract = Contract(right="call", expiry=expiry, strike=1, root=root)
    ends = ends or settles_at(contract, ticker)
    due = sorted(
        ((drops_at - now) / YEAR, each.amount)
        for each in dividends
        if each.amount > 0
        and now < (drops_at := trading_hours("stock", each.ex_date).opens) <= ends
    )
    carry = _yield_until(expiry, ticker, now, yields) if yields else 0.0
    return is_american(contract, ticker), max((ends - now) / YEAR, 0.0), carry, tuple(due)


def _yield_until(
    expiry: date, ticker: str, now: datetime, yields: tuple[tuple[date, float], ...]
) -> float:
    for until, yearly in yields:
        if expiry <= until:
            return yearly
    if is_cash_settled(ticker):
        return yearly
    # An index goes on paying at its rate, but a stock's yield may stand for a single dividend.
    today = new_york_date(now)
    return yearly * (until - today).days / (expiry - today).days if until > today else 0.0
