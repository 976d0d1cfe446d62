"""Searches a chain for the structures that suit a trade best, or says why none is sound."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple

from shared.config.rules import OptionRules
from shared.events.options import Contract, Structure
from shared.formats.numbers import show_money, show_number, show_price
from shared.formats.times import show_day, show_time
from shared.options.contracts import last_trades_at, root_of, settles_at
from shared.options.crush import Report, Term, measure_report
from shared.options.legs import MAX_BID_ASK_PCT, MIN_INTEREST, is_quoted, price_legs, term_of
from shared.options.structures import Position, positions, ticks_of
from shared.options.timing import Movement, Trade, likely_time, odds_of
from shared.options.underlying import Underlying
from shared.options.valuation import describe, leg_greeks
from shared.trading.hours import new_york_date, trading_time_between
from shared.trading.option_expiries import ExpiryWindow

BEST = 3
MIN_GAIN_USD = 1.0
MIN_GAIN = 0.01  # Of the worst case. A smaller gain is within the model's error.
MIN_REWARD = 0.25  # Dollars at the target for each dollar lost at the stop.
GAP_WEIGHT = 0.05  # How much the worst case counts as a loss, since a price can gap past a stop.
MIN_TIME_WEIGHT = 0.1
OTHER_DELTA = 0.15  # Two structures of one kind are different choices if their deltas are this far
OTHER_LIFE = 2  # apart, or if one lasts this many times as long.

_KINDS = {"long": "long option", "debit_spread": "debit spread", "credit_spread": "credit spread"}


class Series(NamedTuple):
    """The quoted contracts of one expiry and one root."""

    contracts: list[Contract]
    term: Term


class Found(NamedTuple):
    structures: tuple[Structure, ...] = ()  # The best first.
    reason: str | None = None  # Why there are none.
    report: Report | None = None


def read_series(contracts: Iterable[Contract], quoted: Underlying) -> list[Series]:
    """Those whose quotes imply a volatility, the first to settle first."""
    groups = defaultdict(list)
    for each in filter(is_quoted, contracts):
        groups[each.expiry, root_of(each, quoted.ticker)].append(each)
    found = [Series(group, term) for group in groups.values() if (term := term_of(group, quoted))]
    return sorted(found, key=lambda each: each.term.years)


def search(
    chain: Sequence[Series],
    quoted: Underlying,
    trade: Trade,
    window: ExpiryWindow,
    rules: OptionRules,
    *,
    report_on: date | None,
    limit_usd: float | None,
) -> Found:
    terms = [each.term for each in chain]
    report = measure_report(report_on, quoted.at, terms) if report_on else None
    if report and report.at <= trade.starts:
        reason = "earnings may come between these quotes and your entry: look again after the open"
        return Found(reason=reason, report=report)
    lasting = [s for s in chain if last_trades_at(s.contracts[0], quoted.ticker) >= trade.ends]
    expiries = window.fitting(each.term.expiry for each in lasting)
    if not (fitting := [each for each in lasting if each.term.expiry in expiries]):
        return Found(reason=_no_expiry(trade, window, rules), report=report)

    candidates, has_legs = list[Position](), False
    for contracts, term in fitting:
        ticks = ticks_of(contracts)
        for right in _rights(trade, rules):
            same_right = (each for each in contracts if each.right == right)
            legs = price_legs(same_right, quoted, term, report, trade, rules)
            has_legs |= bool(legs)
            candidates += positions(legs, ticks, trade, rules)
    if not has_legs:
        reason = (
            f"no option near {show_price(trade.entry)} has open interest or volume of "
            f"{MIN_INTEREST} and a bid-ask spread within {MAX_BID_ASK_PCT}%"
        )
        return Found(reason=reason, report=report)

    movement = _movement(fitting[0], quoted, report)
    judge = _Judge(
        trade, rules, likely_time(trade, trade.target, movement), _weight(trade, movement)
    )
    affordable = [p for p in candidates if limit_usd is None or p.max_loss_usd <= limit_usd]
    if not (best := _best_different(affordable, judge)):
        return Found(reason=_why_none(candidates, judge, limit_usd), report=report)
    structures = tuple(describe(each, trade, movement, judge.valued_at) for each in best)
    return Found(structures, report=report)


def _rights(trade: Trade, rules: OptionRules) -> Iterator[str]:
    bought, sold = ("call", "put") if trade.sign > 0 else ("put", "call")
    if {"long", "debit_spread"} & set(rules.kinds):
        yield bought
    if "credit_spread" in rules.kinds:
        yield sold


def _movement(series: Series, quoted: Underlying, report: Report | None) -> Movement:
    """The variance of the first expiry that outlasts the hold, spread over its trading time."""
    settles, variance = settles_at(series.contracts[0], quoted.ticker), series.term.variance
    minutes = max(trading_time_between("stock", quoted.at, settles) / timedelta(minutes=1), 1)
    if report is None or report.at > settles:
        return Movement(variance / minutes)
    at_report = min(report.variance, 0.95 * variance)
    return Movement((variance - at_report) / minutes, report._replace(variance=at_report))


def _weight(trade: Trade, movement: Movement) -> float:
    """How much the cost of waiting counts: as much as the stop, unless it is far less likely."""
    odds = odds_of(trade, movement)
    return max(2 * odds.neither / odds.stop, MIN_TIME_WEIGHT) if odds.stop > 2 * odds.neither else 1


@dataclass(frozen=True)
class _Judge:
    trade: Trade
    rules: OptionRules
    valued_at: datetime
    time_weight: float

    def gain(self, position: Position) -> float:
        return position.profit_usd(self.trade.target, self.valued_at)

    def loss(self, position: Position) -> float:
        return -position.profit_usd(self.trade.stop, self.valued_at)

    def score(self, position: Position) -> float:
        """The gain at the target, over what the stop, the wait and a gap would cost.

        Gain over loss alone would pick cheap options, which lose most when nothing happens.
        """
        trade, loss = self.trade, self.loss(position)
        if position.kind == "credit_spread":  # It loses most at a stop that comes at once.
            loss = max(loss, -position.profit_usd(trade.stop, trade.starts))
        waiting = max(-position.profit_usd(trade.entry, trade.ends), 0)
        cost = max(loss, 0) + self.time_weight * waiting + GAP_WEIGHT * position.max_loss_usd
        return self.gain(position) / cost

    def is_sound(self, position: Position) -> bool:
        return self.pays(position) and self.always_gains(position) and self.is_allowed(position)

    def pays(self, position: Position) -> bool:
        gain, loss = self.gain(position), self.loss(position)
        return gain >= _least_gain(position) and MIN_GAIN_USD <= loss <= gain / MIN_REWARD

    def always_gains(self, position: Position) -> bool:
        """Whether it gains at the target, however soon or late in the hold that comes."""
        trade, report = self.trade, position.long.report
        times = [trade.ends, trade.starts]
        if report and trade.starts < report.at < trade.ends:
            times.append(report.at)
        least = _least_gain(position)
        return all(position.profit_usd(trade.target, at) >= least for at in times)

    def is_allowed(self, position: Position) -> bool:
        report = position.long.report
        if position.kind == "credit_spread" and report and report.out_by > self.valued_at:
            return False  # Its premium is for the report, and does not decay until that is out.
        delta = abs(leg_greeks(position.main, self.trade).delta)
        return self.rules.min_delta <= round(delta, 2) <= self.rules.max_delta


def _least_gain(position: Position) -> float:
    return max(MIN_GAIN_USD, MIN_GAIN * position.max_loss_usd)


def _best_different(candidates: Iterable[Position], judge: _Judge) -> list[Position]:
    """The best of each kind, and then the best that differ from those in delta or in life."""
    ranked = sorted(filter(judge.pays, candidates), key=judge.score, reverse=True)
    best: list[Position] = []
    for is_same in (_is_same_kind, _is_alike):
        for each in ranked:
            is_new = len(best) < BEST and not any(is_same(each, other) for other in best)
            if is_new and judge.is_sound(each):
                best.append(each)
    return sorted(best, key=ranked.index)


def _is_same_kind(one: Position, other: Position) -> bool:
    return one.kind == other.kind


def _is_alike(one: Position, other: Position) -> bool:
    today = new_york_date(one.long.quoted.at)
    shorter, longer = sorted((each.long.contract.expiry - today).days for each in (one, other))
    is_as_long = longer == shorter or longer < OTHER_LIFE * shorter
    is_as_deep = abs(one.main.delta - other.main.delta) < OTHER_DELTA
    return one.kind == other.kind and is_as_long and is_as_deep


def _no_expiry(trade: Trade, window: ExpiryWindow, rules: OptionRules) -> str:
    if window.first > window.latest:
        return (
            f"the hold ends on {show_day(new_york_date(trade.ends))}, and max_days = "
            f"{rules.max_days} allows no option that lasts until then"
        )
    return (
        f"no quoted expiry from {show_day(window.first)} to {show_day(window.latest)} lasts "
        f"until the hold ends ({show_time(trade.ends)})"
    )


def _why_none(candidates: Sequence[Position], judge: _Judge, limit_usd: float | None) -> str:
    """The obstacle that the most promising structure met, and what would remove it."""
    rules, target = judge.rules, show_price(judge.trade.target)
    by_risk = sorted(candidates, key=lambda each: each.max_loss_usd)
    if cheapest := next(filter(judge.is_sound, by_risk), None):
        return (
            f"the cheapest sound structure risks {_dollars(cheapest.max_loss_usd)} a "
            f"contract, over your limit of {_dollars(limit_usd or 0)}"
        )
    by_gain = sorted(candidates, key=lambda p: judge.gain(p) / p.max_loss_usd, reverse=True)
    if (best := next(filter(judge.is_allowed, by_gain), None)) is None:
        kinds = " or ".join(_KINDS[kind] for kind in rules.kinds)
        return (
            f"no liquid {kinds} at a fair price has a delta from {show_number(rules.min_delta)} "
            f"to {show_number(rules.max_delta)}, as [options] asks"
        )
    report = best.long.report
    is_crushed = report is not None and report.at <= judge.trade.ends
    costs = "the spread, fees" + (
        ", time and the fall in volatility" if is_crushed else " and time"
    )
    remedy = "wait for the report" if is_crushed else "it needs a farther target or a shorter hold"
    if (gain := judge.gain(best)) < _least_gain(best):
        outcome = f"{_outcome(gain)} at the {target} target"
    elif judge.always_gains(best):
        stop = _outcome(-judge.loss(best))
        outcome = f"makes {_dollars(gain)} at the {target} target, and {stop} at the stop"
        remedy = "wait for a better entry"
    else:
        late = best.profit_usd(judge.trade.target, judge.trade.ends)
        soon = best.profit_usd(judge.trade.target, judge.trade.starts)
        when = "only when the hold ends" if late < soon else "at once"
        outcome = f"{_outcome(min(late, soon))} if the {target} target comes {when}"
    return f"after {costs}, even the best structure {outcome}: {remedy}"


def _outcome(usd: float) -> str:
    return f"loses {_dollars(-usd)}" if usd < 0 else f"makes only {_dollars(usd)}"


def _dollars(usd: float) -> str:
    return show_money(round(usd, 2), "USD").removesuffix(".00")
