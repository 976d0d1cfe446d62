"""Facts that are unavailable, stale or incomplete, and which of them bear on this trade."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from msgspec import Struct

from services.committee.evaluation import EARNINGS_DATES, Evaluation, usable
from shared.events.contexts import Fact
from shared.events.recommendations import Completeness, Conviction
from shared.facts.quote import QUOTE
from shared.facts.technicals import TECHNICALS
from shared.formats.text import capital, counted, join_words, one_line
from shared.views.regime import NEVER_MEASURED

EARNINGS_GAP_SESSIONS = 5  # A shorter hold spans a quarterly report less than one time in twelve.
_REGIME = "market regime"

MAX_ROW_LINES = 4
_MAX_CAUSE_CHARS = 140
_LINE_NUMBER = re.compile(r"\ALine [0-9]+")


class DataGap(Struct, frozen=True):
    name: str
    state: str  # stale, unavailable, incomplete, could not be read, or "from" a fallback source.
    cause: str
    max_conviction: Conviction = "HIGH"  # Lower only if the gap bears on this trade.
    is_known: bool = False  # The fact is whole, but its usual source failed.


def find_gaps(evaluation: Evaluation) -> list[DataGap]:
    """Each fact that matters for this signal and is not complete and fresh."""
    context, regime = evaluation.context, evaluation.context.regime
    gaps = [
        DataGap(
            f"alert's {level}",
            "could not be read",
            f'"{one_line(text)}" is not a plain price',
            "MEDIUM",
        )
        for level, text in evaluation.signal.unread_levels.items()
    ]
    for name, fact in evaluation.facts.items():
        if fact.status != "ok" or fact.note:
            state = "incomplete" if fact.status == "ok" else fact.status
            most = _conviction_limit(evaluation, fact, name)
            gaps.append(DataGap(name, state, fact.note or "", most))
    gaps += [
        DataGap(name, f"from {one_line(fact.source, 30)}", fact.fallback, is_known=True)
        for name, fact in (*evaluation.facts.items(), ("option quotes", context.chain))
        if fact and fact.fallback
    ]
    if evaluation.follows_equities and (regime.status != "ok" or regime.warnings):
        state = "incomplete" if regime.status == "ok" else regime.status
        causes = [each for each in regime.warnings if each not in NEVER_MEASURED.warnings]
        never = "it has never been measured" if regime.status == "unavailable" else ""
        limit: Conviction = "HIGH" if regime.status == "ok" else "MEDIUM"  # It may hide DEFCON RED.
        gaps.append(DataGap(_REGIME, state, "; ".join(causes) or never, limit))
    if book := usable(context.book):
        gaps += [DataGap("positions", "incomplete", warning) for warning in book.warnings]
    return gaps


def completeness(evaluation: Evaluation, gaps: Sequence[DataGap]) -> Completeness:
    names = {*evaluation.facts, *([_REGIME] if evaluation.follows_equities else [])}
    return Completeness(
        known=len(names - {gap.name for gap in gaps if not gap.is_known}),
        total=len(names),
        key_gaps=key_gaps(gaps),
    )


def gaps_for_a_pass(gaps: Sequence[DataGap]) -> list[DataGap]:
    """No earnings date could rescue a PASS."""
    return [gap for gap in gaps if gap.name != EARNINGS_DATES]


def max_conviction(gaps: Sequence[DataGap]) -> Conviction:
    limits = [gap.max_conviction for gap in gaps]
    return "LOW" if "LOW" in limits else "MEDIUM" if "MEDIUM" in limits else "HIGH"


def key_gaps(gaps: Sequence[DataGap]) -> tuple[str, ...]:
    return tuple([gap.name for gap in gaps if gap.max_conviction != "HIGH"])


def _conviction_limit(evaluation: Evaluation, fact: Fact[Any], name: str) -> Conviction:
    """Most gaps cost nothing here: a fact that is missing has already added no evidence."""
    bears = False
    if name == QUOTE.name:
        if evaluation.quote is None:  # Nothing at all to check the alert against.
            return "LOW"
        has_price = evaluation.latest is not None and evaluation.latest.current
        is_too_old = fact.status == "stale" and (evaluation.hold_sessions < 1 or not has_price)
        bears = usable(fact) is None or is_too_old
    elif name == TECHNICALS.name:
        bears = usable(fact) is None and evaluation.hold_sessions >= 1
    elif name == EARNINGS_DATES:
        is_exposed = evaluation.is_company and evaluation.hold_sessions >= EARNINGS_GAP_SESSIONS
        bears = is_exposed and evaluation.next_earnings is None
    return "MEDIUM" if bears else "HIGH"


def unknown_lines(gaps: Sequence[DataGap]) -> tuple[str, ...]:
    """A line for each cause, naming every fact that it affects."""
    return _unknown_lines(tuple(gaps))


@lru_cache(maxsize=256)  # One card's gaps are usually the next one's too.
def _unknown_lines(gaps: tuple[DataGap, ...]) -> tuple[str, ...]:
    rows = [gap for gap in gaps if (gap.name, gap.state) == ("positions", "incomplete")]
    facts = [gap for gap in gaps if gap not in rows]
    return (*_fact_lines(facts), *_row_lines([row.cause for row in rows]))


def _fact_lines(gaps: Sequence[DataGap]) -> Iterator[str]:
    # A note lists what each source said in turn, and facts often share the last one tried.
    by_cause: dict[tuple[str, str], list[DataGap]] = {}
    for gap in gaps:
        by_cause.setdefault((gap.state, gap.cause.split("; ")[-1]), []).append(gap)
    for (state, _), alike in by_cause.items():
        causes = dict.fromkeys(part for gap in alike for part in gap.cause.split("; "))
        because = one_line("; ".join(causes), _MAX_CAUSE_CHARS)
        affected = f"{capital(join_words([gap.name for gap in alike]))} {state}"
        yield f"{affected}: {because}" if because else affected


def _row_lines(warnings: Sequence[str]) -> Iterator[str]:
    by_cause: dict[str, list[str]] = {}
    for warning in warnings:
        by_cause.setdefault(_LINE_NUMBER.sub("", warning), []).append(warning)
    groups = list(by_cause.values())
    for first, *alike in groups[:MAX_ROW_LINES]:
        more = f" (and {len(alike)} more like it)" if alike else ""
        yield f"Positions file: {one_line(first, _MAX_CAUSE_CHARS)}{more}"
    if rest := sum(map(len, groups[MAX_ROW_LINES:])):
        yield f'Positions file: {counted(rest, "more warning")}, which "committee positions" lists'
