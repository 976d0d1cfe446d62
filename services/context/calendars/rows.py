"""Find the rows of a JSON calendar, however they are nested."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from services.context.calendars.countries import is_country
from shared.events.alerts import TICKER_PATTERN
from shared.formats.dates import is_date
from shared.formats.text import snake_case

MAX_DEPTH = 6

# Keys are compared in snake case.
EVENT_KEYS = ("event", "event_name", "title", "name", "description")
TICKER_KEYS = ("ticker", "symbol")
COUNTRY_KEYS = ("country", "country_code", "country_name", "currency", "currency_code", "region")
TYPE_KEYS = ("type", "event_type", "category", "kind")
REPORT_NAME = re.compile(r"(q\d )?(earnings|ex[- ]?div)", re.IGNORECASE)  # How its name begins.
COMPANY_TOPIC = re.compile(r"earning|dividend|ex_div|ticker|company|split|fda")
_ECONOMIC_TOPIC = re.compile(r"macro|econ|fomc")
_DATE_KEYS = ("date", "event_date", "datetime", "date_time", "release_date", "time", "timestamp")
# Each `<kind>_date` of a row is an event of its own, except those that move no price.
_KIND_DATE = re.compile(r"(?:next_)?(\w+)_dates?")
_METADATA = re.compile(
    r"(^|_)(updated?|generated|created|fetched|modified|as_of|last|prev|previous|fiscal|record"
    r"|pay|payment|declaration|warnings|errors|meta|metadata|start|end|from|to)(_|$)"
)

Row = dict[str, Any]


class FoundRow(NamedTuple):
    row: Row  # With whatever the keys above it say: a key may be a ticker or a date.
    topic: str  # The nearest key, or the file's name, that says what kind of events these are.


def find_rows(document: Any, file_stem: str) -> Iterator[FoundRow]:
    return _search(document, FoundRow({}, snake_case(file_stem)), file_stem, 0)


def _search(value: Any, parent: FoundRow, key: str, depth: int) -> Iterator[FoundRow]:
    if depth > MAX_DEPTH:
        return
    if isinstance(value, list):
        for item in filter(None, value):
            # An item that holds no row is a bad row, which must not go unreported.
            yield from list(_search(item, parent, key, depth + 1)) or [parent._replace(row={})]
    elif isinstance(value, dict):
        row = {snake_case(name): item for name, item in value.items()}
        if _is_row(row):
            yield parent._replace(row=parent.row | row)
            return
        common = {name: row[name] for name in (*TICKER_KEYS, *COUNTRY_KEYS, "date") if name in row}
        parent = parent._replace(row=parent.row | common)
        for name, item in value.items():
            if name.isupper() or not _is_metadata(snake_case(name), item):
                yield from _search(item, _under(parent, name, item), name, depth + 1)
    elif isinstance(value, str) and is_date(key):
        yield parent._replace(row=parent.row | {"event": value})
    elif isinstance(value, str) and (is_date(value) or parent.row.get("ticker") == key):
        named = {} if first_of(parent.row, TICKER_KEYS) else {"event": key}
        yield parent._replace(row=parent.row | named | {"date": value})


def _is_metadata(key: str, value: Any) -> bool:
    if isinstance(value, str):
        return key in _DATE_KEYS or bool(_METADATA.search(key))
    lists_names = isinstance(value, list) and key in ("tickers", "symbols", "sources")
    lists_names = lists_names and all(isinstance(each, str) for each in value)
    return lists_names or bool(_METADATA.fullmatch(key))


def _holds_company_events(value: Any) -> bool:
    """NOK is Nokia as well as the krone, so what is filed under it must tell them apart."""
    rows = [row for row in (value if isinstance(value, list) else [value]) if isinstance(row, dict)]
    kinds = (row.get(key) for row in rows for key in TYPE_KEYS)
    names = (name for row in rows for name in row if name not in TICKER_KEYS)
    events = (first_of(row, EVENT_KEYS) for row in rows)
    has_company_topic = any(COMPANY_TOPIC.search(str(each).lower()) for each in (*kinds, *names))
    return has_company_topic or any(map(REPORT_NAME.match, events))


def _under(parent: FoundRow, key: str, value: Any) -> FoundRow:
    words = snake_case(key)
    if is_date(key):
        return parent._replace(row=parent.row | {"date": key})
    if COMPANY_TOPIC.search(words) or _ECONOMIC_TOPIC.search(words):
        return parent._replace(topic=words)
    # DE is Deere as well as Germany, so a short code is a country only among economic events.
    may_be_a_country = _ECONOMIC_TOPIC.search(parent.topic) or len(key) > 2 or key in ("US", "UK")
    is_a_group = not isinstance(value, str) and not COMPANY_TOPIC.search(parent.topic)
    if is_country(key) and may_be_a_country and is_a_group and not _holds_company_events(value):
        return parent._replace(row=parent.row | {"country": key})
    if re.match(TICKER_PATTERN, key) and key.isupper() and len(key) <= 6:
        if _ECONOMIC_TOPIC.search(parent.topic):
            return parent._replace(row=parent.row | {"event": key})
        if COMPANY_TOPIC.search(parent.topic) or not isinstance(value, str):
            return parent._replace(row=parent.row | {"ticker": key})
    return parent


def _is_row(row: Row) -> bool:
    lists = (value for value in row.values() if isinstance(value, list))
    if any(isinstance(item, dict) for items in lists for item in items):
        return bool(dates_of(row) and first_of(row, EVENT_KEYS[:2]))
    if any(isinstance(value, dict) for value in row.values()):
        return bool(dates_of(row) and first_of(row, (*EVENT_KEYS, *TICKER_KEYS)))
    return bool(first_of(row, (*EVENT_KEYS, *TICKER_KEYS, "date"))) or any(
        kind for kind, _ in dates_of(row)
    )


def dates_of(row: Row) -> list[tuple[str | None, Any]]:
    """Each date in a row, with the kind of event that its key names, if any."""
    found: list[tuple[str | None, Any]] = []
    for key, value in row.items():
        kind = _KIND_DATE.fullmatch(key)
        if kind and value and key not in _DATE_KEYS and not _METADATA.search(key):
            found += [(kind[1], each) for each in (value if isinstance(value, list) else [value])]
    if (when := first_of(row, _DATE_KEYS)) and (not found or first_of(row, EVENT_KEYS[:2])):
        found.append((None, when))
    return found


def first_of(row: Row, keys: tuple[str, ...]) -> str:
    values = (row.get(key) for key in keys)
    texts = (str(each).strip() for each in values if isinstance(each, str | int | float))
    return next(filter(None, texts), "")
