"""What the planner, the predictor and the learner are shown. All that is not ours is quoted."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from services.earnings.context_bundle import Bundle, Reading
from services.earnings.decide import label, show_move, show_prediction
from services.earnings.guidance import MAX_RELEASE_CHARS
from services.earnings.sources import AFTER, BEFORE, BUNDLE
from shared.events.earnings_studies import Move, Prediction, Release, bundle_trail
from shared.events.lessons import Lesson
from shared.formats.numbers import show_price
from shared.llm.fact_check import KnownFigures
from shared.llm.untrusted_text import data, quoted
from shared.trading.hours import NEW_YORK
from shared.views.lessons import show_lesson


class Sheet(NamedTuple):
    """A prompt or a part of one, and those facts in it that a reply may cite."""

    text: str
    facts: str = ""

    @property
    def known(self) -> KnownFigures:
        return KnownFigures(self.facts)


def for_planner(bundle: Bundle) -> Sheet:
    lessons = [line for each in bundle.u1_feedback for line in each.planner_lessons]
    return _joined(
        _release(bundle),
        _section("Planner lessons", map(_facts, lessons)),
        _guidance(bundle),
        _catalogue(BEFORE),
    )


def for_predictor(bundle: Bundle) -> Sheet:
    return _joined(
        _release(bundle),
        _guidance(bundle),
        _section("Feedback from earlier quarters", map(_feedback, bundle.u1_feedback)),
        _section("Fetched data", _fetched(bundle)),
    )


def for_learner(release: Release, prediction: Prediction, move: Move) -> Sheet:
    """No bundle: only its reference."""
    call = f"{release.ticker}, release of {label(release)}: {show_prediction(prediction)}"
    closes = f"from {show_price(move.from_close)} to {show_price(move.to_close)}"
    actual = f"{show_move(move)}, {closes}. Timing: {move.timing.replace('_', ' ')}."
    reference = bundle_trail(release.ticker, release.accession)
    return _joined(
        _section("Prediction", [Sheet(call, call), *map(_facts, prediction.reasons)]),
        _section("Actual returns", [Sheet(actual, actual)]),
        _section("Context bundle", [Sheet(f"Kept as {reference}, the source named {BUNDLE}.")]),
    )


def offering(sheet: Sheet) -> Sheet:
    return _joined(sheet, _catalogue(AFTER), Sheet("Name the sources that you want to read."))


def with_findings(sheet: Sheet, readings: Sequence[Reading], bundle: Bundle | None) -> Sheet:
    shown = (
        [Sheet("What the predictor was shown follows."), for_predictor(bundle)] if bundle else []
    )
    after = _section("After the release", map(_reading, readings))
    return _joined(sheet, after, *shown, Sheet("Write the feedback."))


def _release(bundle: Bundle) -> Sheet:
    filed = f"{bundle.as_of.astimezone(NEW_YORK):%Y-%m-%d at %H:%M} New York time"
    about = f"{bundle.ticker} filed this on {filed}."
    return _section("8-K", [Sheet(about, about), _facts(bundle.content)])


def _guidance(bundle: Bundle) -> Sheet:
    parts = bundle.guidance_history.removeprefix("## ").split("\n## ")
    return _section("Guidance history", map(_facts, filter(None, parts)))


def _feedback(lesson: Lesson) -> Sheet:
    planning = "; ".join(lesson.planner_lessons)
    return _facts(show_lesson(lesson) + (f" For the planner: {planning}" if planning else ""))


def _fetched(bundle: Bundle) -> Iterable[Sheet]:
    shown = set()
    for key, fetched in bundle.fetched_data.items():
        tier = f"tier {fetched.tier}" if fetched.tier else "unanswered"
        yield Sheet(quoted(f"### {key} ({tier})", fetched.question))
        for each in fetched.sources:
            is_repeat = each.lines and each.source in shown
            yield Sheet(f"{each.source}: as above.") if is_repeat else _reading(each)
            shown.add(each.source)


def _reading(reading: Reading) -> Sheet:
    if not reading.lines:
        return Sheet(f"{reading.source}: it could not answer as of that time, and gave nothing.")
    text, facts = _facts("\n".join(reading.lines))
    stale = " (stale)" if reading.status == "stale" else ""
    return Sheet(f"{reading.source}{stale}: {text}", facts)


def _catalogue(sources: Mapping[str, str]) -> Sheet:
    return _section("Sources", (Sheet(f"- {name}: {about}") for name, about in sources.items()))


def _facts(text: str) -> Sheet:
    lines = " ¶ ".join(filter(str.strip, text.splitlines()))
    return Sheet(data(lines, 3 * MAX_RELEASE_CHARS), text)  # Its parts are bounded already.


def _section(title: str, parts: Iterable[Sheet]) -> Sheet:
    text, facts = _joined(*parts, between="\n")
    return Sheet(f"## {title}\n{text or 'None.'}", facts)


def _joined(*parts: Sheet, between: str = "\n\n") -> Sheet:
    facts = "\n\n".join(each.facts for each in parts if each.facts)
    return Sheet(between.join(each.text for each in parts), facts)
