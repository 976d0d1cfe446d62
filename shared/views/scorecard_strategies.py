"""The scorecard's table of strategies, each compared with random entries."""

from shared.formats.text import clip, join_words
from shared.trading.confidence_intervals import Mean
from shared.views.scorecard import AgainstRandom, Scorecard
from shared.views.scorecard_numbers import show_count, show_r, show_range
from shared.views.scorecard_sections import Line, Section, left_out
from shared.views.track_record_text import show_takes_record

QUESTION = "Which strategies beat random entries?"

_ABOUT = (
    "A strategy's trades include those that the gates rejected, but not its own repeats. Each is "
    "paired with the same trade entered at random times in the ten sessions after its hold, "
    "because every long looks good in a rising market. The latest trades have no pair yet."
)
_BETTER, _WORSE = "Better than random entries", "Worse than random entries"
_NO_BETTER, _UNCLEAR = (
    "No better than random entries so far",
    "Not clearly better than random entries",
)
_TOO_FEW = "Too few to compare with random entries"
_MAX_NAMED, _MAX_NAME_CHARS = 3, 30


def headline(card: Scorecard) -> str:
    verdicts = {name: _verdict(each.difference) for name, each in card.against_random.items()}
    if set(verdicts.values()) <= {_TOO_FEW}:
        return "Too few trades to say."
    groups = {
        verdict: [clip(name, _MAX_NAME_CHARS) for name in verdicts if verdicts[name] == verdict]
        for verdict in (_BETTER, _WORSE, _NO_BETTER)
    }
    sentences = [f"{v}: {join_words(names, _MAX_NAMED)}." for v, names in groups.items() if names]
    return " ".join(sentences if groups[_BETTER] else ["None clearly does.", *sentences])


def table(card: Scorecard) -> Section:
    lines = [
        Line(name, figure, note=_note(card, name) if figure.trades else "")
        for name, figure in card.by_strategy.items()
    ]
    return Section("Signals by strategy", lines, (*left_out(card, "by_strategy"), _ABOUT))


def _note(card: Scorecard, name: str) -> str:
    text, takes = _comparison(card.against_random[name]), card.takes_by_strategy.get(name)
    return f"{text} {show_takes_record(takes)}." if takes else text


def _verdict(difference: Mean) -> str:
    if difference.sign == "unclear":
        return _UNCLEAR if (difference.value or 0) > 0 else _NO_BETTER
    return {"positive": _BETTER, "negative": _WORSE, "too few": _TOO_FEW}[difference.sign]


def _comparison(found: AgainstRandom) -> str:
    difference = found.difference
    if not difference.count:
        return "No random entries yet: they are measured two holds and two weeks after a signal."
    text = (
        f"{_verdict(difference)}: {show_r(found.strategy_r)} a trade against "
        f"{show_r(found.random_r)}, on {show_count(difference)}."
    )
    if difference.low is None:
        return text
    luck = ", which among so many figures could be luck" if difference.is_borderline else ""
    return f"{text} The difference is {show_r(difference.value)} ({show_range(difference)}){luck}."
