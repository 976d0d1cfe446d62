"""Parse the amounts, dates and times in a text, with every meaning that each may have."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from shared.llm.fact_check.accounting_terms import counts_shares, implied_sign
from shared.llm.fact_check.names_with_digits import NAME
from shared.llm.fact_check.number_words import SPELLED, in_digits, normalize_text

Unit = Literal[
    "number",  # No unit was written.
    "money",
    "points",
    "pips",
    "percent",
    "multiple",
    "atrs",
    "atr",  # The range itself, as in "the 6.10 ATR".
    "shares",
    "contracts",
    "positions",
    "minutes",
    "days",
    "sessions",
]
Hedge = Literal["about", "over", "under"]


class Amount(NamedTuple):
    unit: Unit
    size: float  # Never negative.
    step: float = 0  # The place value of the last digit written.
    sign: int = 0  # Zero if none was written. Time that has passed is negative.
    hedge: Hedge | None = None


class Day(NamedTuple):
    """A date, with None for each part that was left out."""

    year: int | None
    month: int | None
    day: int | None
    weekday: int | None = None


class Clock(NamedTuple):
    minute: int  # Of the day.


Meaning = Amount | Day | Clock


class Figure(NamedTuple):
    written: str
    meanings: tuple[Meaning, ...]  # The figure is verified if any meaning is.


_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_SCALES = {
    "k|thousand|grand": 1e3,
    "mm?|ml?n|mil(?:lion)?": 1e6,
    "b|bl?n|bil(?:lion)?": 1e9,
    "t|tr?n|trillion": 1e12,
}
_TIMEFRAME = r"(?:(?:hourly|daily|weekly|monthly|\d{1,4}-(?:second|minute|hour|day|week)) )?"
_UNITS: dict[str, tuple[tuple[Unit, ...], float]] = {
    r"%|per ?cent(?:age points?|ile)?|pct|pp|ppts?": (("percent",), 1),
    r"bps?|basis[ -]points?": (("percent",), 0.01),
    rf"(?:x|times)? ?(?:the |its |an? )?(?:stale )?{_TIMEFRAME}atrs|(?:x|times) ?"
    rf"(?:the |its )?(?:stale )?{_TIMEFRAME}(?:atr|average true range)": (("atrs",), 1),
    rf"(?:of an )?{_TIMEFRAME}atr": (("atrs", "atr"), 1),
    r"x|times|r|fold": (("multiple", "atrs"), 1),
    r"dollars?|bucks?|usd|euros?": (("money",), 1),
    r"cents?|¢": (("money",), 0.01),
    r"points?|pts?|handles": (("points",), 1),
    r"pips?": (("pips",), 1),
    r"shares?": (("shares",), 1),
    r"contracts?|lots?": (("contracts",), 1),
    r"(?:open |other |existing )?positions?": (("positions",), 1),
    r"trading (?:days?|sessions?)|sessions?": (("sessions",), 1),
    r"(?:calendar )?days?|dte|d": (("days",), 1),
    r"weeks?|wks?": (("days",), 7),
    r"months?": (("days",), 30),
    r"hours?|hrs?|h": (("minutes",), 60),
    r"minutes?|mins?": (("minutes",), 1),
    r"seconds|secs?|s(?= ago| old|$)": (("minutes",), 1 / 60),
}
_HEDGES: dict[Hedge, str] = {
    "about": r"(?:[~≈]|\b(?:about|around|roughly|approx(?:imately|\.)?|near(?:ly)?|almost|some"
    r"|circa|close to))",
    "over": r"(?:>|\b(?:over|more than|better than|at least|north of))",
    "under": r"(?:<|\b(?:under|less than|shy of|within|inside))",
}
_MAX_PROSE_COUNT = 10  # "Two seats" is prose, "VIX at sixteen" a figure.

_END = r"(?![a-z&])"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    rf"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?){_END}"
)
_WEEKDAY = r"(?:\b(?P<weekday>mon|tue|wed|thu|fri|sat|sun)(?:s|r|rs|nes|ur)?(?:day)?\.?,? \(?)?"
_NTH = r"(?:st|nd|rd|th)"
_NUM_END = r"(?![\d%]|[.:]\d|,\d{3})"
_DAY = rf"(?P<day>[0-3]?\d){_NUM_END}{_NTH}?{_END}"
_YEAR = rf"(?P<year>(?:19|20)\d\d){_NUM_END}"
_DIGITS = r"\d{1,3}(?:,\d{3})++(?!\d)(?:\.\d++)?|\d++(?:\.\d++|,\d\d?(?![\d,]))?|(?<![\w.])\.\d++"
_NUMBER = rf"(?:{_DIGITS}|{SPELLED})"

_DATES = tuple(
    re.compile(_WEEKDAY + form)
    for form in (
        rf"{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)t?",
        rf"\b(?P<month>{_MONTH})\.? ?(?:the )?{_DAY}(?:-(?P<last>[0-3]?\d){_NUM_END}{_NTH}?)?"
        rf"(?:,? {_YEAR})?",
        rf"{_DAY}[ -](?:of )?(?P<month>{_MONTH})(?!(?<=may) [a-z]|\.? \d\d?\b(?![:.]\d))"
        rf"(?:,?[ -]{_YEAR})?",
        rf"\b(?P<month>{_MONTH})\.? {_YEAR}",
        rf"(?P<month>0?[1-9]|1[0-2])/(?P<day>[0-3]?\d)(?:/(?P<year>(?:20)?\d\d))?{_NUM_END}",
        rf"(?:the )?(?P<day>[0-3]?\d){_NTH}\b(?! percentile)",
    )
)
_CLOCK = re.compile(
    r"(?P<hour>[0-2]?\d)(?::(?P<minute>[0-5]\d)(?::\d\d)?(?!\d)|(?= ?[ap]\.?m\b))"
    r"(?: ?(?P<half>[ap])\.?m\b)?"
)
_RATIO = re.compile(
    rf"(?P<left>{_NUMBER})(?P<by> ?: ?|[ -](?:to|for)[ -])(?P<right>{_NUMBER})(?![\w%])"
)
_FISCAL = re.compile(
    r"\b(?:fy|fiscal(?: year)?) ?'?(?P<year>(?:20)?\d\d)(?:[-/](?:20)?\d\d)?\b(?![.,]\d|%)"
)
# Accounts put a loss in brackets: "$(1.2) billion", "(1.2) billion". "($1.2 billion)" is an aside.
_BRACKET = r"\((?=[$€£¥]?[\d,.]{1,20}\)(?:%| (?:[mb]|tr)illion))"
_BEFORE_SCALE = r"(?<=[\d)])| (?=[a-z]{2})|-(?=[a-z]+illion)|(?(money) (?=[bmt](?![\w/'-]))|(?!))"
_AMOUNT = re.compile(
    rf"(?P<sign>(?<![\w%)+/-])[+-]|{_BRACKET})?(?P<money>(?:us)?[$€£¥] ?|\busd ?)?"
    r"(?P<inner>(?<=[$€£¥])[-(]|(?<=[$€£¥] )\()?"
    rf"(?P<number>{_NUMBER})(?(inner)\)?|(?(sign)(?:\)(?=%| (?:[mb]|tr)illion))?))"
    rf"(?P<power>e[+-]?\d\d?\b)?(?P<nth>{_NTH}\b)?"
    rf"(?:(?:{_BEFORE_SCALE})(?P<scale>{'|'.join(_SCALES)}){_END})?(?P<plus>\+(?!\d))?"
    rf"(?:(?:[ -](?![a-z]\b(?<!x))|(?<![a-z]))(?P<unit>{'|'.join(_UNITS)})(?:(?<=%)|{_END}))?"
    rf"(?P<right>[cp]{_END})?"
)
_NAME = re.compile(NAME)
_START = re.compile(r"\b[a-z]|[\d.+$€£¥(/#-]")
_HEDGE = re.compile(
    f"(?:{'|'.join(f'(?P<{name}>{words})' for name, words in _HEDGES.items())}) ?(?:an? |the )?$"
)
_APPROXIMATE_SUFFIX = re.compile(r"-?ish\b| (?:area|zone|region|or so|stock|name)\b")
_PAST_SUFFIXES = (" ago", " straight", " running", " in a row")
_SPREAD_SUFFIXES = (" call", " put", " spread", " debit", " bull", " bear")
_RANGE = re.compile(r"-| ?(?:-|to|and|or|/) ?")


def figures(text: str) -> Iterator[Figure]:
    """Yield every figure in the text, in order, in linear time."""
    body, origins = normalize_text(text)
    at = 0
    while start := _START.search(body, at):
        at = start.start()
        parsers = _fiscal_year, _date, _name, _clock, _amount
        if found := next(filter(None, (form(body, at) for form in parsers)), None):
            end, readings = found
            for meanings in readings:
                yield Figure(text[origins[at] : origins[end - 1] + 1], meanings)
            at = end
        else:
            at += 1


# A match's end position, and the meanings of each figure in it.
_Parsed = tuple[int, list[tuple[Meaning, ...]]] | None


def _name(body: str, at: int) -> _Parsed:
    return (found.end(), []) if (found := _NAME.match(body, at)) else None


def _fiscal_year(body: str, at: int) -> _Parsed:
    """A company's year may be named for the calendar year in which it starts, or ends."""
    if (found := _FISCAL.match(body, at)) is None:
        return None
    year = 2000 + int(found["year"][-2:])
    return found.end(), [tuple(Day(year + off, None, None) for off in (0, -1, 1))]


def _date(body: str, at: int) -> _Parsed:
    found = next(filter(None, (form.match(body, at) for form in _DATES)), None)
    if found is None or (body[at].isdigit() and _NAME.match(body, at)):
        return None
    parts = {name: part for name, part in found.groupdict().items() if part}
    year, month = parts.get("year"), parts.get("month")
    first = Day(
        year=int(year if len(year) == 4 else f"20{year}") if year else None,
        month=(int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1) if month else None,
        day=int(parts["day"]) if "day" in parts else None,
        weekday=_WEEKDAYS.index(parts["weekday"]) if "weekday" in parts else None,
    )
    if "last" in parts:
        return found.end(), [(first,), (first._replace(day=int(parts["last"]), weekday=None),)]
    if pair := re.fullmatch(r"(\d\d?)/(\d\d?)", found[0]):  # Or the strikes of a spread.
        strikes = [Amount("number", float(each)) for each in pair.groups()]
        is_spread = body.startswith(_SPREAD_SUFFIXES, found.end())
        if is_spread and 0 < abs(strikes[0].size - strikes[1].size) <= 2:
            return found.end(), [(first, strike) for strike in strikes]
    return found.end(), [(first,)]


def _clock(body: str, at: int) -> _Parsed:
    if (found := _CLOCK.match(body, at)) is None:
        return None
    hour, minute = int(found["hour"]), int(found["minute"] or 0)
    hours = [hour, hour + 12] if hour < 12 else [hour]
    if found["half"]:
        hours = [hour % 12 + (12 if found["half"] == "p" else 0)]
    return found.end(), [tuple(Clock(each * 60 + minute) for each in hours)]


def _amount(body: str, at: int) -> _Parsed:
    if (found := _AMOUNT.match(body, at)) is None:
        return None
    hedge = _hedge(body, found)
    if (ratio := _RATIO.match(body, at)) and (amount := _ratio(ratio)):
        return ratio.end(), [(amount._replace(hedge=hedge),)]

    meanings = _meanings(found, found, hedge)
    separator = _RANGE.match(body, found.end())
    last = _AMOUNT.match(body, separator.end()) if separator and not found["unit"] else None
    if separator and last and (last["unit"] or last["scale"]) and not found["scale"]:
        # "1-2%" is two percentages, but "612.40 - 2%" may be a price and one.
        shared = _meanings(found, last, hedge)
        meanings = shared if separator[0] == "-" else meanings + shared
    return found.end(), [] if _is_prose(found) else [meanings]


def _ratio(found: re.Match[str]) -> Amount | None:
    """`2:1` and `1:2` are one ratio, as traders write it both ways round."""
    left, left_step = _parse_number(found["left"])
    right, right_step = _parse_number(found["right"])
    if right == 1:
        return Amount("multiple", left, left_step)
    if found["by"] != ":" and (found["by"] != "-to-" or left != 1):
        return None
    if left == 1:
        return Amount("multiple", right, right_step)
    return Amount("multiple", left / right, 0.1) if 0 < right < 10 and left < 10 else None


def _meanings(
    found: re.Match[str], ending: re.Match[str], hedge: Hedge | None
) -> tuple[Meaning, ...]:
    """Return a number's meanings, with the scale and unit of `ending` (usually the same match)."""
    size, step = _parse_number(found["number"])
    sign = {"+": 1, "-": -1, "(": -1}.get(found["inner"] or found["sign"], 0)
    units: tuple[Unit, ...] = ("money",) if found["money"] else ("number",)
    multiplier = 1.0
    if ending["unit"] and not found["money"]:
        units, multiplier = next(
            v for form, v in _UNITS.items() if re.fullmatch(form, ending["unit"])
        )
    if units[0] in ("days", "sessions", "minutes"):
        sign = -1 if _is_in_past(ending) else sign
    else:
        sign = sign or implied_sign(found.string, found.start(), ending.end(), units[0])
    if units == ("number",) and counts_shares(found.string, found.start()):
        units = ("shares", "number")
    multiplier *= float(f"1{found['power'] or ''}")
    if ending["scale"]:
        multiplier *= next(v for form, v in _SCALES.items() if re.fullmatch(form, ending["scale"]))
    meanings = [Amount(unit, size * multiplier, step * multiplier, sign, hedge) for unit in units]
    if ending["scale"] == "m" and units == ("number",):
        meanings.append(Amount("minutes", size, step, sign, hedge))
    if re.fullmatch(r"(?:19|20)\d\d", found[0]):
        return (*meanings, Day(int(size), None, None))
    return tuple(meanings)


def _is_in_past(found: re.Match[str]) -> bool:
    body, start = found.string, found.start()
    return body.endswith(("last ", "past "), 0, start) or body.startswith(
        _PAST_SUFFIXES, found.end()
    )


def _parse_number(number: str) -> tuple[float, float]:
    """Return a number's value, and the place value of its last digit."""
    digits = in_digits(number) if number[0].isalpha() else number
    digits = re.sub(r",(?=\d{3})", "", digits).replace(",", ".")
    return float(digits), 10.0 ** -len(digits.partition(".")[2])


def _hedge(body: str, found: re.Match[str]) -> Hedge | None:
    if found["plus"]:
        return "over"
    if before := _HEDGE.search(body, max(found.start() - 24, 0), found.start()):
        return next(name for name in _HEDGES if before[name])
    return "about" if _APPROXIMATE_SUFFIX.match(body, found.end()) else None


def _is_prose(found: re.Match[str]) -> bool:
    """Whether it is a small count in words ("two seats") or just means "a" ("one day")."""
    if not found["number"][0].isalpha() or found["scale"] or found["money"]:
        return False
    if unit := found["unit"]:
        return found["number"] == "one" and not unit.startswith(("per", "atr", "dollar"))
    size, step = _parse_number(found["number"])
    return size <= _MAX_PROSE_COUNT and step == 1
