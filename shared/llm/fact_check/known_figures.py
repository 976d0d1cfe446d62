"""The figures that a text may cite, and the rounding that is allowed."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from itertools import combinations, product
from typing import NamedTuple

from shared.llm.fact_check.accounting_terms import scale_of_table
from shared.llm.fact_check.figures import Amount, Clock, Day, Figure, Meaning, Unit, figures
from shared.llm.fact_check.number_words import normalize_text
from shared.llm.topic import Topic
from shared.trading.hours import session

MAX_ROUNDING = 0.2  # Of the true value: 0.6% is not "1%".
MAX_RATIO_ROUNDING = 0.1  # A reward of 1.7 is not "2:1".
# Tolerances for round numbers: "67,400", "about 610", "about $5,000".
ROUND_NUMBER_TOLERANCE = 0.001
LEVEL_TOLERANCE = 0.005  # Also the limit for a level with no "about": 13.65 is not "$14".
ABOUT_TOLERANCE = 0.05
MAX_SESSIONS_DAYS = 60

# For each unit of a cited figure, the other units that a matching fact may have.
_COMPATIBLE_UNITS: dict[Unit, tuple[Unit, ...]] = {
    "number": (
        "money",
        "points",
        "pips",
        "percent",
        "multiple",
        "shares",
        "contracts",
        "positions",
    ),
    "money": ("number", "points"),
    "points": ("number", "money"),
    "multiple": ("number",),
}
_MEASURES = ("percent", "multiple", "atrs", "points", "pips", "days", "minutes")
_LARGE = 1e6  # From this size, "over $30 billion" is a bound and not a price.


class Level(NamedTuple):
    """A price level. A sentence that mentions two levels may cite the distance between them."""

    price: float
    name_pattern: str = ""  # A lower-case regex for its names. Empty matches every sentence.


class KnownFigures:
    """The figures of a trusted text, the days until its dates, and the gaps between levels."""

    def __init__(
        self,
        text: str,
        levels: Sequence[Level] = (),
        *,
        topics: Sequence[Topic] = (),
        today: date | None = None,
        atr: float | None = None,
        pip: float | None = None,
    ) -> None:
        self._levels, self._atr, self._pip = levels, atr, pip
        self._topics, self._today = topics, today
        self._prices = {level.price for level in levels}
        stated = set(_trusted_meanings(text))
        self._clocks = {each for each in stated if isinstance(each, Clock)}
        self._days = {_complete_date(each, today) for each in stated if isinstance(each, Day)}
        self._amounts = {each for each in stated if isinstance(each, Amount)}
        self._amounts |= {Amount("number", price) for price in self._prices}
        self._prices |= {price for topic in topics for price in topic.prices}
        if today:
            self._amounts |= {wait for day in self._days for wait in _time_until(day, today)}
        if atr:
            self._amounts |= {Amount("atr", atr), *self._distances(atr)}

    def unmatched(self, sentence: str) -> list[Figure]:
        """Return the figures in one sentence that match no known fact."""
        if not (found := list(figures(sentence))):
            return []
        words, cited = normalize_text(sentence)[0], _cited_prices(found)
        topics = [
            topic
            for topic in self._topics
            if re.search(topic.name_pattern, words) or any(c.size in topic.prices for c in cited)
        ]
        extra = {each for t in topics for each in _trusted_meanings(f"{t.text}\n{t.implied}")}
        levels = self._levels_mentioned(words, cited)
        gaps = list(self._gaps(combinations(levels, 2)))
        for topic in topics:
            gaps += self._gaps(product(topic.prices, levels))
        return [
            each
            for each in found
            if not any(self._is_known(one, gaps, extra) for one in each.meanings)
        ]

    def _is_known(self, meaning: Meaning, gaps: Sequence[Amount], extra: set[Meaning]) -> bool:
        if isinstance(meaning, Clock):
            return meaning in self._clocks or meaning in extra
        if isinstance(meaning, Day):
            days = {_complete_date(each, self._today) for each in extra if isinstance(each, Day)}
            return any(_day_matches(meaning, day) for day in self._days | days)
        amounts = self._amounts | {each for each in extra if isinstance(each, Amount)}
        units = (meaning.unit, *_COMPATIBLE_UNITS.get(meaning.unit, ()))
        gap_unit = "points" if meaning.unit in ("number", "money") else meaning.unit
        return any(fact.unit in units and self._matches(meaning, fact) for fact in amounts) or any(
            gap.unit == gap_unit and self._matches(meaning, gap) for gap in gaps
        )

    def _matches(self, cited: Amount, fact: Amount) -> bool:
        if cited.sign * fact.sign < 0 or not math.isfinite(cited.size):
            return False
        if cited.unit == "number" and fact.unit == "percent":  # Or 14.87% would match "15".
            return cited.size == fact.size
        error = fact.size - cited.size
        off = abs(error) - fact.size * 1e-12  # Float error must not break a tie.
        is_level = fact.size in self._prices
        if is_level and cited.hedge != "about":  # "A close over 620" names a price exactly.
            cited = cited._replace(hedge=None)
        max_rounding = MAX_ROUNDING
        if not cited.hedge and (is_level or cited.unit == "multiple"):
            max_rounding = LEVEL_TOLERANCE if is_level else MAX_RATIO_ROUNDING
        if off <= min(cited.step / 2, fact.size * max_rounding):
            return True
        if cited.hedge in ("over", "under") and (fact.unit in _MEASURES or fact.size >= _LARGE):
            if (error > 0) != (cited.hedge == "over"):
                return False
            if off < min(_rounding_unit(cited), fact.size * MAX_ROUNDING):
                return True
        tolerance = (
            (LEVEL_TOLERANCE if is_level else ABOUT_TOLERANCE)
            if cited.hedge
            else ROUND_NUMBER_TOLERANCE
        )
        return off <= fact.size * tolerance and off <= _rounding_unit(cited) / 2

    def _levels_mentioned(self, words: str, cited: set[Amount]) -> set[float]:
        return {
            price
            for price, name_pattern in self._levels
            if re.search(name_pattern, words)
            or any(self._matches(each, Amount("number", price)) for each in cited)
        }

    def _gaps(self, pairs: Iterable[tuple[float, float]]) -> Iterator[Amount]:
        for low, high in map(sorted, pairs):
            if low <= 0:
                continue
            gap = high - low
            yield from self._distances(gap)
            yield Amount("percent", gap / low * 100)
            yield Amount("percent", gap / high * 100)
            if self._atr:
                yield Amount("atrs", gap / self._atr)

    def _distances(self, points: float) -> Iterator[Amount]:
        yield Amount("points", points)
        if self._pip:
            yield Amount("pips", points / self._pip)


def _cited_prices(found: Sequence[Figure]) -> set[Amount]:
    return {
        meaning
        for figure in found
        for meaning in figure.meanings
        if isinstance(meaning, Amount) and meaning.unit in ("number", "money")
    }


def _trusted_meanings(text: str) -> Iterator[Meaning]:
    """Yield a trusted text's figures. Under "in millions", a bare figure is also yielded scaled."""
    scale = None
    for line in text.splitlines():
        scale = scale_of_table(normalize_text(line)[0]) or scale
        for figure in figures(line):
            yield from (meanings := _trusted_meaning(figure))
            if scale and len(meanings) == 1 and not figure.written[-1].isalpha():
                bare = meanings[0]
                if isinstance(bare, Amount) and bare.unit in ("number", "money", "shares"):
                    yield bare._replace(size=bare.size * scale, step=bare.step * scale)


def _trusted_meaning(figure: Figure) -> Sequence[Meaning]:
    """Return a trusted figure's one meaning: it uses a 24-hour clock, and `15m` is minutes."""
    first, last = figure.meanings[0], figure.meanings[-1]
    if isinstance(last, Amount) and last.unit == "minutes" and figure.written.endswith("m"):
        return [last]
    return figure.meanings if isinstance(first, Amount) and isinstance(last, Day) else [first]


def _rounding_unit(cited: Amount) -> float:
    """Return the unit of rounding: 100 for `67,400`, and 0.5 for `about 7.5`."""
    digits = f"{cited.size / cited.step:.0f}" if cited.step else ""
    if not digits.isdigit() or (cited.step < 1 and not cited.hedge):
        return cited.step
    significant = digits.rstrip("0") or "0"
    step = cited.step * 10.0 ** (len(digits) - len(significant))
    return 5 * step if cited.hedge and significant.endswith("5") else step


def _day_matches(cited: Day, fact: Day) -> bool:
    return all(part is None or part == true for part, true in zip(cited, fact, strict=True))


def _complete_date(day: Day, today: date | None) -> Day:
    """Add the weekday and, if it is missing, the year that puts the date nearest to today."""
    years = [day.year] if day.year else [today.year + n for n in (0, 1, -1)] if today else []
    dates = []
    for year in years:
        with suppress(ValueError):
            dates.append(date(year, day.month or 0, day.day or 0))
    dates = [on for on in dates if day.weekday in (None, on.weekday())]
    if not dates:
        return day
    on = min(dates, key=lambda each: abs(each - (today or each)))
    return Day(on.year, on.month, on.day, on.weekday())


def _time_until(day: Day, today: date) -> Iterator[Amount]:
    with suppress(ValueError):
        days = (date(day.year or 0, day.month or 0, day.day or 0) - today).days
        yield Amount("days", abs(days), sign=1 if days > 0 else -1)
        if 0 < days <= 3:  # "In 48 hours".
            yield Amount("minutes", days * 24 * 60, sign=1)
        if 0 < days <= MAX_SESSIONS_DAYS:
            between = (today + timedelta(n + 1) for n in range(days))
            yield Amount("sessions", sum(session(each) is not None for each in between), sign=1)
