"""Build the planner's, predictor's and learner's inputs, with the statements that they may cite."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from services.earnings import release_passages
from services.earnings.context_bundle import Bundle, SourceData
from services.earnings.decide import release_date, show_move, show_prediction
from services.earnings.sources import BENCHMARK, BUNDLE, FOR_LEARNER, FOR_PLANNER
from shared.events.earnings_studies import Move, Prediction, Release, bundle_trail
from shared.events.lessons import Lesson
from shared.formats.numbers import show_price
from shared.llm.citations import Point, Statement, listed, plain_words
from shared.llm.untrusted_text import quoted
from shared.trading.hours import NEW_YORK, new_york_date
from shared.views.lessons import show_point, study_points

# Sent with the input, so that it also reaches a model that has the trader's own prompt file.
_HOW_TO_CITE = (
    "Each point has `facts`, the ids in brackets of the lines that it rests on, and `inference`, "
    "one short sentence on what follows from them. Code prints those lines, so write no figure, "
    "number word, date or period (such as 'last quarter') in an inference. "
    "A point that cites nothing is dropped."
)


class Input(NamedTuple):
    """A prompt or part of one, with the statements in it that a reply may cite."""

    text: str
    statements: tuple[Statement, ...] = ()


def for_planner(bundle: Bundle) -> Input:
    lessons = (line for each in bundle.u1_feedback for line in _opinions(each, "planner_lessons"))
    return _join(
        _release(bundle),
        _section("Planner lessons", lessons),
        _guidance(bundle),
        _catalogue(FOR_PLANNER),
    )


def for_predictor(bundle: Bundle) -> Input:
    return _join(_bundle(bundle), Input(_HOW_TO_CITE))


def for_learner(release: Release, prediction: Prediction, move: Move) -> Input:
    """Name the bundle without including it; the learner may request it."""
    about = f"{release.ticker}'s release of {release_date(release)}"
    call = Statement(
        "prediction", f"For {about}, the model predicted {show_prediction(prediction)}."
    )
    closes = f"{show_price(move.from_close)} to {show_price(move.to_close)}"
    timing = move.timing.replace("_", " ")
    actual = Statement("move", f"{release.ticker} moved {show_move(move)} ({closes}; {timing}).")
    reasons = [
        _join(_citable(*each.facts), _opinion("Reason", each), between="\n")
        for each in prediction.points or [Point((), line) for line in prediction.reasons]
    ]
    reference = bundle_trail(release.ticker, release.accession)
    return _join(
        _section("Prediction", [_citable(call), *reasons]),
        _section("Actual returns", [_citable(actual)]),
        _section("Context bundle", [Input(f"Kept as {reference}, the source named {BUNDLE}.")]),
    )


def with_sources(prompt: Input) -> Input:
    return _join(prompt, _catalogue(FOR_LEARNER), Input("Name the sources that you want to read."))


def with_results(prompt: Input, results: Sequence[SourceData], bundle: Bundle | None) -> Input:
    shown = [Input("What the predictor was shown follows."), _bundle(bundle)] if bundle else []
    ids = _ids("a")
    after = _section("After the release", (_source_result(each, ids) for each in results))
    return _join(prompt, after, *shown, Input(f"Write the feedback. {_HOW_TO_CITE}"))


def _bundle(bundle: Bundle) -> Input:
    return _join(
        _release(bundle),
        _guidance(bundle),
        _section("Feedback from earlier quarters", map(_feedback, _ids("q"), bundle.u1_feedback)),
        _section("Fetched data", _fetched(bundle)),
    )


def _release(bundle: Bundle) -> Input:
    passages = bundle.passages or release_passages.split(bundle.content)
    filed = f"{bundle.as_of.astimezone(NEW_YORK):%Y-%m-%d at %H:%M} New York time"
    about = f"{bundle.ticker} filed this on {filed}."
    if len(passages) < bundle.passage_count:
        about += f" It was searched, and these are {len(passages)} of its {bundle.passage_count}"
        about += " passages. What you do not see may still be in it."
    source = f"8-K of {new_york_date(bundle.as_of)}"
    statements = (
        Statement(name, each.text, f"{source}, {each.place}", is_quoted=True)
        for name, each in zip(_ids("p"), passages, strict=False)
    )
    return _section("8-K", [Input(about), _citable(*statements)])


def _guidance(bundle: Bundle) -> Input:
    parts, ids = [], _ids("g")
    for section in filter(None, bundle.guidance_history.removeprefix("## ").split("\n## ")):
        title, _, body = section.strip().partition("\n\n")
        parts.append(Input(f"### {title}"))
        if not body.startswith("- "):  # Code's note on why there is no outlook.
            parts.append(Input(body))
            continue
        text = "\n".join(line.removeprefix("- ") for line in body.splitlines())
        source = f"outlook in the {title.lower()}"
        for each in release_passages.split(text):
            parts.append(_citable(Statement(next(ids), each.text, source, is_quoted=True)))
    return _section("Guidance history", parts)


def _feedback(name: str, lesson: Lesson) -> Input:
    """Only the outcome may be cited: the rest is a model's opinion."""
    outcome = f"At an earlier release the stock moved {lesson.actual}; "
    outcome += f"the model had predicted {lesson.predicted}."
    return _join(_citable(Statement(name, outcome)), *_opinions(lesson), between="\n")


def _opinions(lesson: Lesson, *parts: str) -> Iterator[Input]:
    """Only the lessons proper come with what they cite, since every later quarter reads these."""
    for label, point in study_points(lesson, *parts):
        yield _opinion(label, point, with_facts=label == "Lesson")


def _opinion(label: str, point: Point, *, with_facts: bool = False) -> Input:
    """A point from an older study may hold figures that a model typed."""
    words = plain_words(point.inference, point.facts)
    text = show_point(Point(point.facts if with_facts else (), words))
    return Input(quoted(label, text) if words else "")


def _fetched(bundle: Bundle) -> Iterable[Input]:
    shown, ids = set(), _ids("d")
    for key, fetched in bundle.fetched_data.items():
        tier = f"tier {fetched.tier}" if fetched.tier else "unanswered"
        yield Input(quoted(f"### {key} ({tier})", fetched.question))
        for each in fetched.sources:
            is_repeat = each.lines and each.source in shown
            yield Input(f"{each.source}: as above.") if is_repeat else _source_result(each, ids)
            shown.add(each.source)


def _source_result(reading: SourceData, ids: Iterator[str]) -> Input:
    if not reading.lines:
        return Input(f"{reading.source}: it could not answer as of that time, and gave nothing.")
    stale = ", stale" if reading.status == "stale" else ""
    name = f"{BENCHMARK} prices" if reading.source == "market" else reading.source.replace("_", " ")
    source = f"{name} as of {new_york_date(reading.as_of)}{stale}"
    # Quoted, since a line may hold a vendor's or a filer's own words.
    statements = (Statement(next(ids), line, source, is_quoted=True) for line in reading.lines)
    return _join(Input(f"{reading.source}{stale}:"), _citable(*statements), between="\n")


def _catalogue(sources: Mapping[str, str]) -> Input:
    return _section("Sources", (Input(f"- {name}: {about}") for name, about in sources.items()))


def _ids(prefix: str) -> Iterator[str]:
    return (f"{prefix}{number}" for number in count(1))


def _citable(*statements: Statement) -> Input:
    return Input(listed(statements), statements)


def _section(title: str, parts: Iterable[Input]) -> Input:
    text, statements = _join(*parts, between="\n")
    return Input(f"## {title}\n{text or 'None.'}", statements)


def _join(*parts: Input, between: str = "\n\n") -> Input:
    statements = tuple(statement for each in parts for statement in each.statements)
    return Input(between.join(each.text for each in parts if each.text), statements)
