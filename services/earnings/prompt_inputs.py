"""Build the planner's, predictor's and learner's inputs. Outside text is quoted as data."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from services.earnings.context_bundle import Bundle, SourceData
from services.earnings.decide import release_date, show_move, show_prediction
from services.earnings.guidance import MAX_RELEASE_CHARS
from services.earnings.sources import BUNDLE, FOR_LEARNER, FOR_PLANNER
from shared.events.earnings_studies import Move, Prediction, Release, bundle_trail
from shared.events.lessons import Lesson
from shared.formats.numbers import show_price
from shared.llm.fact_check import KnownFigures
from shared.llm.untrusted_text import data, quoted
from shared.trading.hours import NEW_YORK
from shared.views.lessons import show_lesson


class Input(NamedTuple):
    """A prompt or part of one, with the facts in it that a reply may cite."""

    text: str
    facts: str = ""

    @property
    def known(self) -> KnownFigures:
        return KnownFigures(self.facts)


def for_planner(bundle: Bundle) -> Input:
    lessons = [line for each in bundle.u1_feedback for line in each.planner_lessons]
    return _join(
        _release(bundle),
        _section("Planner lessons", map(_facts, lessons)),
        _guidance(bundle),
        _catalogue(FOR_PLANNER),
    )


def for_predictor(bundle: Bundle) -> Input:
    return _join(
        _release(bundle),
        _guidance(bundle),
        _section("Feedback from earlier quarters", map(_feedback, bundle.u1_feedback)),
        _section("Fetched data", _fetched(bundle)),
    )


def for_learner(release: Release, prediction: Prediction, move: Move) -> Input:
    """Name the bundle without including it; the learner may request it."""
    call = f"{release.ticker}, release of {release_date(release)}: {show_prediction(prediction)}"
    closes = f"from {show_price(move.from_close)} to {show_price(move.to_close)}"
    actual = f"{show_move(move)}, {closes}. Timing: {move.timing.replace('_', ' ')}."
    reference = bundle_trail(release.ticker, release.accession)
    return _join(
        _section("Prediction", [Input(call, call), *map(_facts, prediction.reasons)]),
        _section("Actual returns", [Input(actual, actual)]),
        _section("Context bundle", [Input(f"Kept as {reference}, the source named {BUNDLE}.")]),
    )


def with_sources(prompt: Input) -> Input:
    return _join(prompt, _catalogue(FOR_LEARNER), Input("Name the sources that you want to read."))


def with_results(prompt: Input, results: Sequence[SourceData], bundle: Bundle | None) -> Input:
    shown = (
        [Input("What the predictor was shown follows."), for_predictor(bundle)] if bundle else []
    )
    after = _section("After the release", map(_source_result, results))
    return _join(prompt, after, *shown, Input("Write the feedback."))


def _release(bundle: Bundle) -> Input:
    filed = f"{bundle.as_of.astimezone(NEW_YORK):%Y-%m-%d at %H:%M} New York time"
    about = f"{bundle.ticker} filed this on {filed}."
    return _section("8-K", [Input(about, about), _facts(bundle.content)])


def _guidance(bundle: Bundle) -> Input:
    parts = bundle.guidance_history.removeprefix("## ").split("\n## ")
    return _section("Guidance history", map(_facts, filter(None, parts)))


def _feedback(lesson: Lesson) -> Input:
    planning = "; ".join(lesson.planner_lessons)
    return _facts(show_lesson(lesson) + (f" For the planner: {planning}" if planning else ""))


def _fetched(bundle: Bundle) -> Iterable[Input]:
    shown = set()
    for key, fetched in bundle.fetched_data.items():
        tier = f"tier {fetched.tier}" if fetched.tier else "unanswered"
        yield Input(quoted(f"### {key} ({tier})", fetched.question))
        for each in fetched.sources:
            is_repeat = each.lines and each.source in shown
            yield Input(f"{each.source}: as above.") if is_repeat else _source_result(each)
            shown.add(each.source)


def _source_result(reading: SourceData) -> Input:
    if not reading.lines:
        return Input(f"{reading.source}: it could not answer as of that time, and gave nothing.")
    text, facts = _facts("\n".join(reading.lines))
    stale = " (stale)" if reading.status == "stale" else ""
    return Input(f"{reading.source}{stale}: {text}", facts)


def _catalogue(sources: Mapping[str, str]) -> Input:
    return _section("Sources", (Input(f"- {name}: {about}") for name, about in sources.items()))


def _facts(text: str) -> Input:
    lines = " ¶ ".join(filter(str.strip, text.splitlines()))
    return Input(data(lines, 3 * MAX_RELEASE_CHARS), text)  # Its parts are bounded already.


def _section(title: str, parts: Iterable[Input]) -> Input:
    text, facts = _join(*parts, between="\n")
    return Input(f"## {title}\n{text or 'None.'}", facts)


def _join(*parts: Input, between: str = "\n\n") -> Input:
    facts = "\n\n".join(each.facts for each in parts if each.facts)
    return Input(between.join(each.text for each in parts), facts)
