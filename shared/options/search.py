"""Searches a chain for the structures that suit a trade best, or says why none is sound."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from shared.config.rules import OptionRules
from shared.events.options import Contract, Structure
from shared.options.contracts import last_trades_at, root_of, settles_at
from shared.options.crush import Report, Term, measure_report
from shared.options.legs import price_legs, term_of
from shared.options.quotes import is_quoted
from shared.options.ranking import Judge, best_different, time_weight
from shared.options.reasons import no_expiry, no_liquidity, why_none
from shared.options.structures import Position, positions, ticks_of
from shared.options.timing import Movement, Trade, gap_price, likely_time
from shared.options.underlying import Underlying
from shared.options.valuation import describe
from shared.trading.hours import trading_time_between
from shared.trading.option_expiries import ExpiryWindow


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
    report = measure_report(report_on, quoted.at, trade.starts, terms) if report_on else None
    if report and report.at <= trade.starts:
        reason = "earnings come between these quotes and your entry: look again after the open"
        return Found(reason=reason, report=report)
    lasting = [s for s in chain if last_trades_at(s.contracts[0], quoted.ticker) >= trade.ends]
    expiries = window.fitting(each.term.expiry for each in lasting)
    if not (fitting := [each for each in lasting if each.term.expiry in expiries]):
        return Found(reason=no_expiry(trade, window, rules), report=report)

    # Many weeklies hardly trade. A later expiry is tried only if these give no structure at all.
    later = [each for each in lasting if expiries[-1] < each.term.expiry <= window.latest]
    candidates, has_legs = list[Position](), False
    for contracts, term in fitting + later:
        if candidates and term.expiry not in expiries:
            break
        ticks = ticks_of(contracts)
        for right in _rights(trade, rules):
            same_right = (each for each in contracts if each.right == right)
            legs = price_legs(same_right, quoted, term, report, trade, rules)
            has_legs |= bool(legs)
            candidates += positions(legs, ticks, trade, rules)
    if not has_legs:
        return Found(reason=no_liquidity(trade), report=report)

    movement = _movement(fitting[0], quoted, report)
    valued_at = likely_time(trade, trade.target, movement)
    gap = gap_price(trade, movement, valued_at)
    judge = Judge(trade, rules, valued_at, gap or trade.stop, time_weight(trade, movement))
    affordable = [p for p in candidates if limit_usd is None or p.max_loss_usd <= limit_usd]
    if not (best := best_different(affordable, judge)):
        return Found(reason=why_none(candidates, judge, limit_usd), report=report)
    structures = tuple(describe(each, trade, movement, valued_at) for each in best)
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
