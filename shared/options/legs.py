"""The contracts that are fit to trade, each with our own volatility and its value in a scenario."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from statistics import NormalDist, median

from shared.config.rules import OptionRules
from shared.events.options import Contract
from shared.options.contracts import settles_at
from shared.options.crush import Report, Term, volatility_after, volatility_before
from shared.options.pricing import Greeks, greeks, implied_volatility, value
from shared.options.quotes import bid_ask, middle
from shared.options.terms import YEAR
from shared.options.timing import Trade
from shared.options.underlying import Underlying
from shared.trading.hours import new_york_date

MIN_INTEREST = 100  # Open interest, or else the day's volume: a new strike has no interest yet.
MAX_BID_ASK_PCT = 10
NICKEL = 0.05  # Many options are never quoted any tighter.
MAX_OFF_SMILE = 0.10  # How far a volatility may be from its neighbours', as a share of theirs.
# Strikes are tried this many places from the entry, so a dense chain takes little longer.
_STEPS = (0, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144)
_LEAST_DELTA = 0.03
_NORMAL = NormalDist()


@dataclass(eq=False)
class PricedLeg:
    """A contract with the volatility that the middle of its quote implies."""

    contract: Contract
    quoted: Underlying
    iv: float
    delta: float  # At the entry, without its sign. It leaves out early exercise.
    report: Report | None  # One that comes before it settles.

    def __post_init__(self) -> None:
        self._values = {(self.quoted.price, self.quoted.at): middle(self.contract)}
        self._greeks: dict[Trade, Greeks] = {}

    @cached_property
    def settles(self) -> datetime:
        return settles_at(self.contract, self.quoted.ticker)

    @property
    def iv_after_report(self) -> float | None:
        years = years_left(self.contract, self.quoted)
        return volatility_after(self.report, self.iv, years) if self.report else None

    def iv_at(self, at: datetime) -> float:
        if self.report is None:
            return self.iv
        years = years_left(self.contract, self.quoted)
        if self.report.at <= at:
            return volatility_after(self.report, self.iv, years)
        return volatility_before(self.report, self.iv, years, years - (at - self.quoted.at) / YEAR)

    def worth(self, price: float, at: datetime) -> float:
        """The middle of its quote, with the underlying at `price` at that time."""
        if (found := self._values.get((price, at))) is None:
            then = self.quoted.moved(price, at)
            found = self._values[price, at] = value(self.contract, then, self.iv_at(at))
        return found

    def greeks(self, trade: Trade) -> Greeks:
        """For one share, at the entry."""
        if trade not in self._greeks:
            at_entry = self.quoted.moved(trade.entry, trade.starts)
            self._greeks[trade] = greeks(self.contract, at_entry, self.iv_at(trade.starts))
        return self._greeks[trade]


def is_liquid(contract: Contract) -> bool:
    widest = max(NICKEL, middle(contract) * MAX_BID_ASK_PCT / 100)
    interest = max(contract.open_interest or 0, contract.volume or 0)
    return bid_ask(contract) <= widest and interest >= MIN_INTEREST


def years_left(contract: Contract, underlying: Underlying) -> float:
    return (settles_at(contract, underlying.ticker) - underlying.at) / YEAR


def term_of(series: Sequence[Contract], quoted: Underlying) -> Term | None:
    """An expiry's volatility at the money: the median of the four contracts nearest to it."""
    near = sorted(series, key=lambda each: abs(each.strike - quoted.price))[:4]
    ivs = [iv for each in near if (iv := implied_volatility(each, quoted))]
    return Term(near[0].expiry, years_left(near[0], quoted), median(ivs)) if ivs else None


def price_legs(
    contracts: Iterable[Contract],
    quoted: Underlying,
    term: Term,
    report: Report | None,
    trade: Trade,
    rules: OptionRules,
) -> list[PricedLeg]:
    """The liquid ones that are worth trying, by strike. They are of one expiry and one right."""
    liquid = sorted(filter(is_liquid, contracts), key=lambda each: each.strike)
    if report and term.expiry < new_york_date(report.at):
        report = None
    legs = []
    for contract in _worth_trying(liquid, quoted, term, trade, rules):
        if iv := implied_volatility(contract, quoted):
            delta = _delta(contract, trade.entry, quoted.rate, term._replace(iv=iv))
            legs.append(PricedLeg(contract, quoted, iv, delta, report))
    return [leg for place, leg in enumerate(legs) if not _is_off_smile(leg, legs, place)]


def _worth_trying(
    liquid: Sequence[Contract], quoted: Underlying, term: Term, trade: Trade, rules: OptionRules
) -> Iterator[Contract]:
    """A ladder of strikes from the entry, and those at the levels and the rules' deltas."""
    if not liquid:
        return
    is_with_trade = (liquid[0].right == "call") == (trade.sign > 0)
    most = rules.max_delta + 0.1 if is_with_trade else 0.65  # The skew moves a delta a little.
    deltas = {each.strike: _delta(each, trade.entry, quoted.rate, term) for each in liquid}
    strikes = [strike for strike, delta in deltas.items() if _LEAST_DELTA <= delta <= most]
    if not strikes:
        return
    centre = min(bisect_left(strikes, trade.entry), len(strikes) - 1)
    places = {centre + way * step for step in _STEPS for way in (1, -1)}
    kept = {strikes[place] for place in places if 0 <= place < len(strikes)}
    kept.add(min(strikes, key=lambda k: abs(k - (trade.target if is_with_trade else trade.stop))))
    for share in (0.1, 0.5, 0.9):
        wanted = rules.min_delta + share * (rules.max_delta - rules.min_delta)
        kept.add(min((abs(deltas[strike] - wanted), strike) for strike in strikes)[1])
    yield from (each for each in liquid if each.strike in kept)


def _delta(contract: Contract, price: float, rate: float, term: Term) -> float:
    deviation = math.sqrt(term.variance)
    above = (math.log(price / contract.strike) + rate * term.years) / deviation + deviation / 2
    return _NORMAL.cdf(above if contract.right == "call" else -above)


def _is_off_smile(leg: PricedLeg, legs: Sequence[PricedLeg], place: int) -> bool:
    """Whether its quote does not fit its neighbours'. An old quote can look like a bargain."""
    first = min(max(place - 1, 0), max(len(legs) - 3, 0))
    if len(near := [each.iv for each in legs[first : first + 3]]) < 3:
        return False
    usual = median(near)
    if abs(leg.iv - usual) <= MAX_OFF_SMILE * usual:
        return False
    fair = value(leg.contract, leg.quoted, usual)
    return abs(fair - middle(leg.contract)) > max(bid_ask(leg.contract), 0.02)
