"""What a broker's declaration is given (a `Row`) and what it returns (`Execution`s)."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time
from decimal import Decimal
from functools import lru_cache
from typing import Literal, NamedTuple

from shared.events.journal import FillKind
from shared.formats.dates import read_time
from shared.formats.numbers import exact
from shared.formats.tables import number
from shared.trading.hours import NEW_YORK

Effect = Literal["open", "close", "reverse", "unknown"]

ZERO = Decimal(0)
ENDINGS: tuple[FillKind, ...] = ("expiry", "assignment", "exercise")
NOT_TRADED = "it moves a holding with no trade: enter it by hand"
OTHER_ASSET = "only stocks and their options are imported"
_MAX_NUMBER = 10**12
_BEFORE_CLOCK = re.compile(r"(?<=\d)(?:[;,] ?| )(\d\d):?(\d\d):?(\d\d)\b")
_AS_OF = re.compile(r"AS OF ([A-Z]{3}-\d\d?-\d{4}|\d{4}-\d\d-\d\d|\d\d?[-/]\d\d?[-/]\d\d(?:\d\d)?)")
_CASH_MOVEMENT = re.compile(
    r"\b(div|dividends?|interest|int|transfer\w*|tfr|deposit|withdrawal|wire|journal\w*|funds|ach"
    r"|fees?|tax|cap gain|cash|credit|debit|check|contribution|distribution|adj\w*|moneylink"
    r"|bill ?pay\w*|atm|visa|rebate|return of capital|sweep|conversion|rollover)\b",
    re.IGNORECASE,
)


class NotUnderstood(ValueError):
    """Why a row is skipped. It never quotes a cell's digits, which could be an account number."""


class Skipped(NamedTuple):
    line: int
    reason: str


class When(NamedTuple):
    at: datetime  # With a zone. If the file gives none, New York's.
    has_time: bool = False
    has_zone: bool = False

    @classmethod
    def on(cls, day: date) -> "When":
        return cls(datetime.combine(day, time(), NEW_YORK))

    @property
    def day(self) -> date:
        return self.at.astimezone(NEW_YORK).date()


@dataclass(slots=True, kw_only=True)
class Execution:
    """One leg, as far as the file describes it."""

    line: int
    symbol: str
    when: When
    quantity: Decimal
    has_side: bool = True  # If not, the quantity is unsigned and it closes whatever is held.
    price: Decimal | None = None  # For one share. If None, it follows from `net`.
    net: Decimal | None = None  # The cash after fees. If None, it follows from the price.
    fees: Decimal = ZERO  # As stated. `net` decides, since it is what the account moved by.
    multiplier: Decimal | None = None
    kind: FillKind = "trade"
    effect: Effect = "unknown"
    order: str | None = None
    ref: str | None = None  # The broker's id of this execution.
    is_repeat: bool = False  # The table may also list it at another level of detail.
    lacks: Literal["fees", "price"] | None = None  # The price, if only its spread's is given.


@dataclass(slots=True)
class Notation:
    """How one file writes numbers and dates."""

    decimal: str
    day_first: bool


@dataclass(slots=True)
class Row:
    line: int
    cells: Sequence[str]
    columns: Mapping[str, int]
    notation: Notation

    def __getitem__(self, name: str) -> str:
        index = self.columns.get(name, len(self.cells))
        return self.cells[index] if index < len(self.cells) else ""

    def words(self, name: str) -> str:
        """The cell in upper case, with single spaces."""
        return " ".join(self[name].upper().replace("_", " ").split())

    def number(self, name: str) -> Decimal | None:
        return self.read_number(self[name], name)

    def read_number(self, cell: str, name: str) -> Decimal | None:
        return _read_number(cell, self.notation.decimal, name) if cell else None

    def required(self, name: str) -> Decimal:
        if (value := self.number(name)) is None:
            raise NotUnderstood(f"the {name} is missing")
        return value

    def total(self, *names: str) -> Decimal:
        return sum((self.number(name) or ZERO for name in names), ZERO)

    def signed(self, buys: bool) -> Decimal:
        return abs(self.required("quantity")) * (1 if buys else -1)

    def when(self, text: str | None = None) -> When:
        """The `date` cell, with the `time` cell if there is one, or else the given text."""
        try:
            written = date_text(self["date"] if text is None else text)
            at = read_time(written, day_first=self.notation.day_first)
            if text is None and (clock := self["time"]) and at.time() == time():
                clock = clock.zfill(6) if clock.isdigit() else clock
                at = read_time(date_text(f"{at.date()};{clock}").replace(";", " "))
        except ValueError:
            raise NotUnderstood("the date is not understood") from None
        if not 1990 <= at.year < 2100:
            raise NotUnderstood("the date is not understood")
        if at.tzinfo:
            return When(at, has_time=True, has_zone=True)
        return When(at.replace(tzinfo=NEW_YORK), has_time=at.time() != time())

    def as_of(self, name: str) -> When:
        """The date after "as of" in that cell, which no spreadsheet rewrites, or else the row's."""
        if not (found := _AS_OF.search(self.words(name))):
            return self.when()
        return replace(self, notation=Notation(".", day_first=False)).when(found[1])

    def id(self, name: str) -> str | None:
        """None if a spreadsheet has rounded it, to 1.00544E+12 or to 1005440000000."""
        found = re.fullmatch(r"0*([1-9]\d{0,19})(?:[.,]0+)?", self[name].strip("=\"'"))
        return found[1] if found and not re.fullmatch(r"\d{1,6}0{5,}", found[1]) else None

    def check_dollars(self) -> None:
        if self.words("currency") not in ("", "USD"):
            raise NotUnderstood("only trades in US dollars are imported")

    def not_a_trade(self, *, is_cash: bool = False) -> list[Execution]:
        """Nothing for a dividend, a fee or a transfer of cash. Any other action is skipped."""
        if is_cash or _CASH_MOVEMENT.search(self["action"]):
            if self["symbol"] and self.number("quantity"):
                raise NotUnderstood(NOT_TRADED)
            return []
        words = [word for word in self["action"].split()[:3] if word.isalpha() and len(word) < 20]
        raise NotUnderstood(" ".join(["the action", *words, "is not understood"]))


@lru_cache(maxsize=1024)  # Sizes, fees and multipliers repeat from row to row.
def _read_number(cell: str, decimal: str, name: str) -> Decimal | None:
    try:
        value = number(cell.lstrip("@"), decimal, name)
    except ValueError:
        raise NotUnderstood(f"the {name} cell is not a number") from None
    if value is None:
        return None
    if abs(value) >= _MAX_NUMBER:
        raise NotUnderstood(f"the {name} cell is too large")
    return exact(value)


def date_text(cell: str) -> str:
    """A date as `read_time` takes it. Flex puts a semicolon or a comma before the time."""
    return _BEFORE_CLOCK.sub(r" \1:\2:\3", cell)


ReadRow = Callable[[Row], list[Execution]]


@dataclass(frozen=True)
class Table:
    """One table of an export.

    `headings` gives each column's possible headings, in lower case with only their letters.
    """

    headings: Mapping[str, tuple[str, ...]]
    required: str  # The columns that identify it, separated by spaces.
    read: ReadRow
    # Finds the columns of a header whose headings are not known, such as a translated one.
    locate: Callable[[Sequence[str]], dict[str, int]] | None = None


@dataclass(frozen=True, kw_only=True)
class Layout:
    """One broker's export."""

    name: str
    broker: str  # Layouts that describe the same accounts share it.
    tables: Sequence[Table]
    note: str = ""  # What its files leave out, for the import's report.
    has_sections: bool = False  # Other tables may lie between its own.
    is_newest_first: bool = False
    has_zones: bool = False  # Its times have a zone, until a spreadsheet drops it.
    has_chosen_dates: bool = False  # The user chooses whether the day or the month comes first.
    # Combines rows that describe one fill. It is given each table's executions.
    combine: Callable[[list[list[Execution]], list[Skipped]], list[Execution]] = field(
        default=lambda tables, _: [each for table in tables for each in table]
    )
