"""One fact in words, with its wording for a backtest's model, and the phrases that facts share."""

from datetime import date
from typing import Any, NamedTuple

from services.committee.evaluation import Evaluation, stale_label
from services.committee.phrasing import one_decimal, when
from shared.events.contexts import Fact, NewsItem
from shared.formats.numbers import show_number
from shared.formats.text import counted

MAX_LISTED = 4


class Line(NamedTuple):
    """Texts are clauses, with no full stop."""

    id: str
    text: str
    # For a backtest's model, which is not shown a line that has none. It holds only our own words,
    # fixed choices and distances in percent, ATRs or days: no ticker, date, price or outside text.
    anonymous: str | None = None
    quoted: bool = False  # It holds text that others wrote.
    background: str = ""  # A model's earlier words, which a seat may read but no card prints.
    news: NewsItem | None = None  # If the text is its title.


def plain(name: str, text: str) -> Line:
    """A line that gives away no ticker, date or price as it is."""
    return Line(name, text, text)


def priced(name: str, template: str, detail: str) -> Line:
    """A line whose `{}` holds a price or a date, which a backtest's model is not shown."""
    return Line(name, template.format(detail), template.format(""))


def distance(price: float, base: float, atr: float | None = None) -> str:
    """Where a price lies from a base: `3% (1.5 ATRs) below`."""
    if price == base:
        return "at"
    where, gap = "above" if price > base else "below", abs(price - base)
    if base <= 0:
        return where
    share = gap / base * 100
    atrs = f" ({one_decimal(gap / atr)} ATRs)" if atr else ""
    return f"{show_number(round(share, 1) if share >= 1 else float(f'{share:.2g}'))}%{atrs} {where}"


def change(fraction: float) -> str:
    size = one_decimal(abs(fraction) * 100)
    return "flat" if size == "0" else f"{'up' if fraction > 0 else 'down'} {size}%"


def due(evaluation: Evaluation, on: date) -> tuple[str, str]:
    """A coming day, with and without its date."""
    return when(on, evaluation.today), f"in {counted((on - evaluation.today).days, 'day')}"


def stale(fact: Fact[Any] | None) -> str:
    return stale_label(fact is not None and fact.status == "stale")
