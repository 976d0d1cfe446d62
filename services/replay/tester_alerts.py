"""Turns the Strategy Tester's entries into alerts, at times that give no look-ahead.

A row gives only the bar in which the order filled. A market order fills at its open, but a stop,
a limit or an order on the close depends on what the bar did later. So an alert fires at the open
only if the bars show that it filled there, and otherwise at the close.
"""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, tzinfo
from itertools import product
from typing import NamedTuple

from services.ingestor.parsing.alert_log import AlertRow
from services.ingestor.parsing.trade_list import Entry
from services.replay.chart_bars import bar_span, is_intraday, longest_timeframe
from shared.events.alerts import Asset
from shared.market.source import Market, NoData
from shared.trading.hours import NEW_YORK, Session, trading_hours
from shared.trading.levels import quoted_places, sessions_a_bar
from shared.trading.timeframes import show_timeframe

# Feeds differ a little. This share of the price is for a daily bar, and less for a shorter one.
_SAME_PRICE = 0.0003
_MIN_SHARE_IN_BARS = 0.9
_MIN_TO_TELL_ZONE = 10  # Fewer fills may lie in the wrong bars by chance.
_USUAL_ZONES = (NEW_YORK, UTC)
_SAMPLE_ENTRIES = 60  # The latest ones, since intraday bars seldom go far back.

_ASK_TIMEFRAME = "does not show its chart's timeframe: give --timeframe, such as 1d or 1w"
_ASK_ZONE = (
    "has times on its chart's clock, and your bars do not show which that is: "
    "give --timezone, such as America/New_York or UTC"
)


class Chart(NamedTuple):
    """What the list of trades does not say."""

    symbol: str  # As it was given, perhaps with its exchange.
    ticker: str
    asset: Asset
    strategy: str
    timeframe: str | None
    zone: tzinfo | None


class _Fill(NamedTuple):
    entry: Entry
    span: Session
    is_in_bar: bool | None = None  # None if there are no bars to check it with.
    open: float | None = None  # The bar's, if it filled there.


class _Reading(NamedTuple):
    """The entries, as placed by one choice of time zone."""

    zone: tzinfo | None
    timeframe: str
    fills: list[_Fill]

    @property
    def checked(self) -> list[_Fill]:
        return [fill for fill in self.fills if fill.is_in_bar is not None]

    @property
    def outside(self) -> int:
        return sum(fill.is_in_bar is False for fill in self.fills)

    @property
    def inside(self) -> int:
        return len(self.checked) - self.outside

    @property
    def fits_bars(self) -> bool:
        return self.outside <= (1 - _MIN_SHARE_IN_BARS) * len(self.checked)

    @property
    def is_confirmed(self) -> bool:
        if len(checked := self.checked) < _MIN_TO_TELL_ZONE:
            return bool(checked) and all(fill.open for fill in checked)
        return self.fits_bars


async def alerts_from_entries(
    entries: Sequence[Entry], chart: Chart, market: Market
) -> tuple[list[AlertRow], list[str]]:
    """The alerts, and notes on how they were timed. Raises ValueError if it would have to guess."""
    reading = await _read_in_its_zone(entries, chart, market)
    await _check_timeframe(reading, chart, market)
    if chart.zone and reading.zone and not all(entry.bar_time.tzinfo for entry in entries):
        await _check_zone(reading, chart, market)
    return _alerts(reading, chart)


async def _read_in_its_zone(entries: Sequence[Entry], chart: Chart, market: Market) -> _Reading:
    if all(entry.bar_time.time() == time() and not entry.bar_time.tzinfo for entry in entries):
        if not (chart.timeframe and is_intraday(chart.timeframe)):
            return await _read(entries, chart, None, market)
        if chart.zone is None:
            raise ValueError(f"has no times of day, so it is not of a {chart.timeframe} chart")
    if chart.zone or all(entry.bar_time.tzinfo for entry in entries):
        return await _read(entries, chart, chart.zone or UTC, market)
    readings = []
    for zone in _USUAL_ZONES:
        with suppress(ValueError):
            readings.append(await _read(entries, chart, zone, market))
    confirmed = [each for each in readings if each.is_confirmed]
    if not confirmed or confirmed[0].fills != confirmed[-1].fills:
        raise ValueError(_ASK_ZONE if readings else _ASK_TIMEFRAME)
    return confirmed[0]


async def _check_timeframe(reading: _Reading, chart: Chart, market: Market) -> None:
    """Refuse a timeframe if the fills need longer bars: its alerts would precede their fills."""
    given = reading._replace(fills=reading.fills[-_SAMPLE_ENTRIES:])
    if not given.outside:
        return
    longest = longest_timeframe(chart.asset, [fill.span.opens for fill in reading.fills])
    entries = [fill.entry for fill in given.fills]
    for timeframe in [longest] if longest else ["1w", "1mo"]:
        other = await _read(entries, chart._replace(timeframe=timeframe), reading.zone, market)
        if [f.span.opens for f in other.fills] != [f.span.opens for f in given.fills]:
            continue
        if other.fits_bars and given.inside < _MIN_SHARE_IN_BARS * other.inside:
            raise ValueError(
                f"is not of a {given.timeframe} chart: {given.inside} of its last {len(entries)} "
                f"fills lie in those bars, and {other.inside} in {timeframe} bars. "
                "Give the chart's own --timeframe"
            )


async def _check_zone(reading: _Reading, chart: Chart, market: Market) -> None:
    """Refuse a zone if the fills fit the bars on another clock: its alerts could be early.

    Fills that fit on no clock, as when prices are adjusted differently, say nothing of the zone.
    """
    given = reading._replace(fills=reading.fills[-_SAMPLE_ENTRIES:])
    entries = [fill.entry for fill in given.fills]
    if given.inside >= _MIN_SHARE_IN_BARS * len(entries):
        return
    chart = chart._replace(timeframe=reading.timeframe)
    for hours, zone in product(sorted(range(-12, 15), key=abs), _USUAL_ZONES):
        moved = [e._replace(bar_time=e.bar_time - timedelta(hours=hours)) for e in entries]
        other = await _read(moved, chart, zone, market)
        is_better = given.inside < _MIN_SHARE_IN_BARS * other.inside
        if is_better and other.is_confirmed and other.inside >= min(len(moved), _MIN_TO_TELL_ZONE):
            raise ValueError(
                f"is not in that time zone: {given.inside} of its last {len(entries)} fills "
                f"lie in their bars, and {other.inside} on another clock. "
                "Give --timezone as it is shown under the chart"
            )


async def _read(
    entries: Sequence[Entry], chart: Chart, zone: tzinfo | None, market: Market
) -> _Reading:
    """With no zone, each time is the date of a session."""
    times = [_opens_at(entry.bar_time, chart.asset, zone) for entry in entries]
    if not (timeframe := chart.timeframe or longest_timeframe(chart.asset, times)):
        raise ValueError(_ASK_TIMEFRAME)
    fills = [
        await _find_fill(entry, bar_span(chart.asset, at, timeframe), timeframe, chart, market)
        for entry, at in zip(entries, times, strict=True)
    ]
    return _Reading(zone, timeframe, fills)


def _opens_at(written: datetime, asset: Asset, zone: tzinfo | None) -> datetime:
    if zone is None:
        return trading_hours(asset, written.date()).opens
    # Of an hour that the clocks repeat, the later one cannot be too early.
    return written.replace(tzinfo=written.tzinfo or zone, fold=1).astimezone(UTC)


async def _find_fill(
    entry: Entry, span: Session, timeframe: str, chart: Chart, market: Market
) -> _Fill:
    try:
        window = await market.bars_after(chart.ticker, chart.asset, *span)
    except NoData:
        return _Fill(entry, span)
    series = (window.daily, *window.intraday)
    if not (bars := next((each for each in series if each and each[0].opens_at == span.opens), [])):
        return _Fill(entry, span)
    price, first = entry.price, bars[0]
    share = _SAME_PRICE * math.sqrt(sessions_a_bar(chart.asset, timeframe))
    margin = max(abs(price) * share, 1.01 * 10 ** -quoted_places(chart.asset, price))
    low, high = min(bar.low for bar in bars), max(bar.high for bar in bars)
    from_open = abs(price - first.open)
    is_at_open = from_open <= margin and from_open < abs(price - bars[-1].close)
    is_in_bar = low - margin <= price <= high + margin
    return _Fill(entry, span, is_in_bar, first.open if is_at_open else None)


def _alerts(reading: _Reading, chart: Chart) -> tuple[list[AlertRow], list[str]]:
    rows = []
    for entry, span, _, opening in reading.fills:
        at = span.opens if opening else span.closes
        alert = {
            "ticker": chart.symbol,
            "strategy": chart.strategy,
            "direction": entry.side,
            "timeframe": reading.timeframe,
            "timenow": at.isoformat(),
            **({"price": opening} if opening else {}),
        }
        rows.append(AlertRow(entry.line, json.dumps(alert), at=at))
    return rows, _notes(reading)


def _notes(reading: _Reading) -> list[str]:
    at_open = sum(bool(fill.open) for fill in reading.fills)
    clock = f" in {reading.zone} time" if reading.zone else ""
    notes = [f"the list of trades is read as {show_timeframe(reading.timeframe)} bars{clock}"]
    if late := len(reading.fills) - at_open:
        notes.append(
            f"{late:,} of {len(reading.fills):,} entries are alerts at their bar's close, "
            "since your bars do not show that they filled at its open"
        )
    if not reading.fits_bars:
        notes.append(
            f"{reading.outside:,} of {len(reading.checked):,} fills lie outside their bars: check "
            "--ticker, --timeframe and --timezone, and that the prices are adjusted alike"
        )
    return notes
