"""The `lookups` stream: prices, charts, positions and volatility, fetched apart from a context."""

from datetime import date
from typing import Literal

from shared.events.base import Event, Image, Price, SignalEvent, Time
from shared.events.book import MergedBook
from shared.events.contexts import Book, Fact, Take
from shared.events.options import Contract
from shared.events.requests import request_trail


class SignalLookup(SignalEvent, frozen=True, kw_only=True):
    stream = "lookups"


class PriceChecked(SignalLookup, frozen=True, kw_only=True, tag="price.checked.v1"):
    """The price was fetched at the moment of a click."""

    request_id: str
    quote: Fact[float]
    legs: Fact[tuple[Contract, ...]] | None = None  # Of the option order taken; the long one first.


class LevelCrossed(SignalLookup, frozen=True, kw_only=True, tag="level.crossed.v1"):
    """The price of a watched card went through its entry or its stop."""

    level: Literal["entry", "stop"]
    level_price: Price
    quote: Fact[float]


class ChartDrawn(SignalLookup, frozen=True, kw_only=True, tag="chart.drawn.v1"):
    """A card's candles and levels were drawn."""

    image: Image
    revision: int = 1  # Whose levels it shows.
    timeframe: str = "1d"  # Of its candles.


class PayoffDrawn(SignalLookup, frozen=True, kw_only=True, tag="payoff.drawn.v1"):
    """An option order's profit against price was drawn."""

    image: Image
    revision: int
    choice: int  # The first, or the one that was taken.


class BookRead(Event, frozen=True, kw_only=True, tag="book.read.v1"):
    """The book was read for someone who asked."""

    stream = "lookups"

    request_id: str
    book: Fact[Book]
    takes: tuple[Take, ...] = ()
    lines: tuple[str, ...] = ()  # In plain text, with the marks and limits of the whole book.

    @property
    def merged(self) -> MergedBook:
        """For an answer with no `lines`."""
        return MergedBook(file=self.book, takes=self.takes)

    @property
    def subject(self) -> str:
        return request_trail(self.request_id)


def volatility_trail(ticker: str) -> str:
    return f"@volatility/{ticker}"


class VolatilityRecorded(Event, frozen=True, kw_only=True, tag="volatility.recorded.v1"):
    """A ticker's 30-day implied volatility at the money was measured. It has one a day."""

    stream = "lookups"

    ticker: str
    day: date
    iv: float  # A yearly fraction.
    quoted_at: Time
    source: str

    @property
    def subject(self) -> str:
        return volatility_trail(self.ticker)
