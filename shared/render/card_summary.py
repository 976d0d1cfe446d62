"""The best reason, the worst risk and the warnings, in few enough words for a phone's screen."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shared.events.limits import blocking
from shared.events.options import Candidate
from shared.events.recommendations import Finding, RecommendationMade
from shared.formats.text import capital, join_words
from shared.formats.times import show_day
from shared.render.card import Line, clean_text
from shared.trading.call import BEST_ACTIONS
from shared.views.seat_points import opinion_text

EARNINGS = "earnings_vs_hold"  # The topic of RISK's concern about a report.
MAX_POINT_CHARS = 80  # Two lines on a phone. A longer point is summarised, and its seat has it all.

# Concerns that allow a TAKE and can still cost money at once, by kind or topic, with any
# words that suit a warning better than their own summary.
_COSTLY = {
    "ticker_overlap": "you already hold this ticker",
    "side_crowded": "your book is crowded on this side",
    "event_near": "",
    "macro_imminent": "",
    "overnight": "held overnight, so it may gap past the stop",
    "ex_dividend": "ex-dividend during the hold",
    "book_disagrees": "your journal and positions file disagree",
}
_BOLDNESS = ("PASS", "WATCHING", "TAKE")
_HELD = re.compile(r"Held to \w+: (.+?)\. PIVOT would have said")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


class Summary(NamedTuple):
    reasons: tuple[Line, ...]
    warnings: tuple[Line, ...]
    rest: tuple[Finding, ...]  # What it leaves for the seats to say.
    said: tuple[Finding, ...]  # What they must not repeat.


def summary(
    made: RecommendationMade, order: Candidate | None, figures: Sequence[Line], hours: str | None
) -> Summary:
    """`hours` is the warning that the market is closed, if it is."""
    ally, rival = ("TORO", "URSA") if made.signal.direction == "BULLISH" else ("URSA", "TORO")
    concerns = [each for each in made.findings if each.seat == "RISK"]
    best = next((each for each in made.findings if each.seat == ally), None)
    against = next((each for each in made.findings if each.seat == rival), None)
    worst = _worst(made, concerns, against)
    # A model's reason for another call replaces the side of the rules' argument that it changed.
    is_bolder = _BOLDNESS.index(made.action) > _BOLDNESS.index(rules_call(made))
    why, quoted = _why_overruled(made)

    shown: dict[Finding, str] = {}
    own_lines = {"loss_limit": _loss_limit(made), EARNINGS: _earnings(made, concerns)}
    reasons = []
    if why and is_bolder:
        reasons.append(why)
    elif best:
        shown[best] = _brief(best)
        reasons.append(Line("Best reason", capital(shown[best])))
    elif made.findings:
        reasons.append(Line("Best reason", "The rules found none"))
    if why and not is_bolder:
        reasons.append(why)
    elif worst:
        own = own_lines.pop(worst.topic or worst.kind, None)
        shown[worst] = own or _brief(worst)
        is_warning = bool(own) or _is_costly(worst)
        # On its own, "VIX is calm" does not read as a risk.
        move = "rise" if rival == "TORO" else "fall"
        is_bare = worst is against and "your weights" not in shown[worst]
        text = capital(shown[worst]) + (f", which favours a {move}" if is_bare else "")
        reasons.append(Line("Worst risk", text, warning=is_warning))
    elif made.findings and made.plan:
        reasons.append(Line("Worst risk", "The rules found nothing against it"))

    others = {
        each: _COSTLY.get(each.topic or each.kind) or each.summary
        for each in concerns
        if each not in shown and _is_costly(each) and (each.topic or each.kind) not in own_lines
    }
    cautions = [*others.values(), *filter(None, [hours]), *_cautions(made, order)]
    texts = (*own_lines.values(), "; ".join(cautions), _data_gaps(made, figures))
    warnings = tuple(Line("", capital(text), warning=True) for text in texts if text)

    shown |= others
    covered = {"loss_limit", EARNINGS, "market_closed", "no_gates", "old_alert", "book_unknown"}
    said = tuple(
        each
        for each in made.findings
        if (each.topic or each.kind) in covered or (each in shown and _is_whole(each, shown[each]))
    )
    rest = tuple(each for each in made.findings if each not in said)
    return Summary(tuple(reasons), warnings, rest, (*said, *quoted))


def rules_call(made: RecommendationMade) -> str:
    """The call that the rules made, or would have made with no model."""
    return next((each.kind for each in made.findings if each.seat == "PIVOT"), made.action)


def _why_overruled(made: RecommendationMade) -> tuple[Line | None, tuple[Finding, ...]]:
    """Why models made another call than the rules, and what that takes from PIVOT's seat."""
    if rules_call(made) == made.action:
        return None, ()
    label, pivot = f"Why {made.action}", made.seats.pivot
    if held := _HELD.match(pivot.synthesis):  # PIVOT's own points then argue for another call.
        return Line(label, capital(held[1])), ()
    if point := next((each for each in pivot.points if each.inference), None):
        line = Line(label, clean_text(opinion_text(point)), opinion=True)
        return line, (Finding("PIVOT", made.action, point.inference),)
    return None, ()


def _worst(
    made: RecommendationMade, concerns: Sequence[Finding], against: Finding | None
) -> Finding | None:
    """What blocks a TAKE, else what lost the argument, else the costliest concern."""
    weighed = [each for each in concerns if each.kind not in ("note", "hedge")]
    if weighed and _blocks(weighed[0]):
        return weighed[0]
    if against and made.action == "PASS":
        return against
    earnings = (each for each in weighed if each.topic == EARNINGS)
    events = (each for each in concerns if each.topic in (EARNINGS, "overnight", "macro"))
    return next(earnings, weighed[0] if weighed else against) or next(events, None)


def _blocks(finding: Finding) -> bool:
    return BEST_ACTIONS.get(finding.kind, "TAKE") != "TAKE"


def _is_costly(finding: Finding) -> bool:
    return _blocks(finding) or (finding.topic or finding.kind) in _COSTLY


def _brief(finding: Finding) -> str:
    is_short = len(finding.text) <= MAX_POINT_CHARS
    return (
        finding.text if is_short else _COSTLY.get(finding.kind) or finding.summary or finding.text
    )


def _is_whole(finding: Finding, shown: str) -> bool:
    """Whether the summary's words leave out none of its figures, and no remedy or name."""
    if shown == finding.text:
        return True
    has_more = finding.kind in ("no_levels", "ticker_overlap", "side_crowded", "reason")
    return not has_more and set(_NUMBER.findall(finding.text)) <= set(_NUMBER.findall(shown))


def _loss_limit(made: RecommendationMade) -> str:
    """The table has the figures."""
    limits = blocking(made.context.limits)
    if passed := [each.label for each in limits if each.status == "passed"]:
        return f"you are past your {join_words(passed)}"
    return "your loss limits cannot be checked" if limits else ""


def earnings_clauses(concern: Finding) -> list[str]:
    """The first is the warning, and the others are for the card's section on earnings."""
    return re.split(r"; |, and (?=options)", concern.text)


def _earnings(made: RecommendationMade, concerns: Sequence[Finding]) -> str:
    """The only line of a card that says when the report is due."""
    stored = (*made.earnings[:1], *(made.options.warnings if made.options else ()))
    report = made.context.next_earnings
    is_estimated = any("(estimated)" in each for each in stored) or bool(
        report and "estimated" in report.event
    )
    due = _earnings_due(made, concerns)
    return f"{due} (estimated date)" if due and is_estimated else due


def _earnings_due(made: RecommendationMade, concerns: Sequence[Finding]) -> str:
    if concern := next((each for each in concerns if each.topic == EARNINGS), None):
        return earnings_clauses(concern)[0]
    if (idea := made.options) and idea.candidates:
        if idea.earnings == "before_expiry" and idea.earnings_on:
            return f"earnings on {show_day(idea.earnings_on)} come before the option expires"
        if idea.earnings == "unknown" and any("earnings" in each for each in idea.warnings):
            return "the earnings date is unknown"
    outlook = made.context.earnings
    return f"earnings are due {show_day(outlook.on)}" if outlook and made.earnings else ""


def _cautions(made: RecommendationMade, order: Candidate | None) -> Iterator[str]:
    if order and (valuation := order.structure.valuation) and valuation.assignment:
        choices = made.options.candidates if made.options else ()
        which = f" on choice {choices.index(order) + 1}" if len(choices) > 1 else ""
        yield f"risk of early assignment{which}"
    if made.options and any(each.startswith("It was quoted") for each in made.options.warnings):
        yield "the limit is modelled, not quoted"
    if rules_call(made) != made.action:
        yield f"the rules alone say {rules_call(made)}"
    if made.signal.override:
        yield "your review skipped the gates"
    if any(each.direction != made.signal.direction for each in made.context.other_signals):
        yield "another strategy disagrees"
    takes = made.context.hindsight.takes
    if made.action == "TAKE" and takes and takes.shows_no_edge:
        yield "this strategy's TAKEs have shown no edge"
    if failed := [each.seat for each in made.seat_results if each.failure]:
        yield f"no model answered as {join_words(failed)}"
    if made.change and made.change.was != made.action:
        yield f"the call was {made.change.was} before this revision"


def _data_gaps(made: RecommendationMade, figures: Sequence[Line]) -> str:
    """One line for all that is stale or missing and bears on the trade."""
    stale = [each.label.lower() for each in figures if each.text.startswith("STALE")]
    missing = [each.label.lower() for each in figures if each.text.startswith("unavailable")]
    gaps = made.completeness.key_gaps if made.completeness else ()
    has_own_line = any(each.topic == EARNINGS for each in made.findings)
    for gap in gaps:
        name = gap.removeprefix("market ")
        if name not in (*stale, *missing) and not (has_own_line and name == "earnings dates"):
            missing.append(name)
    if made.context.book.status != "ok":
        (stale if made.context.book.status == "stale" else missing).append("positions")
    groups = (("stale", stale), ("not known", missing))
    return "; ".join(f"{state}: {', '.join(names)}" for state, names in groups if names)
