"""What the signal's chart shows: swings, levels, RSI, volume, the 52-week range and the gap."""

import math
import time
from bisect import bisect_left
from collections.abc import Sequence
from datetime import datetime, timedelta

from shared.events.alerts import Asset, Signal
from shared.events.charts import Chart, Gap, YearRange
from shared.events.contexts import Fact
from shared.facts.daily_bars import BAR_LAG
from shared.facts.definition import FactDefinition
from shared.formats.numbers import show_number, show_span
from shared.market.bars import DAY, MAX_BARS, day_of
from shared.market.deadlines import NoAnswer, ask, seconds_left
from shared.market.indicators import (
    average_true_range,
    last_year,
    moving_average,
    relative_strength_index,
)
from shared.market.series import OPENS_AT, as_window, highs, last_bars, lows
from shared.market.signal_bars import SignalBars, read_signal_bars
from shared.market.source import Bar, Market, NoData
from shared.market.swings import find_swings
from shared.market.volume import relative_volume
from shared.trading.hours import (
    add_trading_time,
    keeps_nyse_hours,
    last_close,
    new_york_date,
    next_session,
    trading_day,
    trading_hours,
)
from shared.trading.timeframes import candle_length, show_timeframe

_AVERAGE_BARS = (20, 50, 200)
_LATE_ALERT = timedelta(minutes=5)  # Of trading time after a bar, and still about that bar.
_LONG_WEEKEND = timedelta(days=3)


async def _fetch(market: Market, signal: Signal, now: datetime) -> Fact[Chart]:
    """The other facts make the same reads, so these add no request."""
    started, ticker, asset = time.monotonic(), signal.ticker, signal.asset
    own = await read_signal_bars(market, signal, now)
    found = await ask(market.daily_bars(ticker, asset, now), None, seconds_left(started) / 2)
    daily, gap = [] if isinstance(found, NoAnswer) else found, None
    if daily and keeps_nyse_hours(asset):
        opens = _latest_open(now)
        bars = (daily[-1], *_opened_since(own.bars, opens)[:1])
        price = next((bar.open for bar in bars if bar.opens_at == opens), None)
        if price is None:  # No bar of this session has closed.
            quote = await ask(market.quote(ticker, asset, now), None, seconds_left(started) / 2)
            price = None if isinstance(quote, NoAnswer) or quote.at < opens else quote.open
        gap = _gap(daily, opens, price)
    return chart_fact(own, daily, gap, market.name, signal, now)


def chart_fact(
    own: SignalBars,
    daily: Sequence[Bar],
    gap: Gap | None,
    source: str,
    signal: Signal,
    now: datetime,
) -> Fact[Chart]:
    """If a closed bar is missing, the fact is stale and omits the RSI, volume and averages."""
    bars, asset, last = last_bars(own.bars, MAX_BARS), signal.asset, own.bars[-1]
    length = candle_length(own.timeframe) or DAY
    due = min(max(signal.fired_at, now - BAR_LAG), now)
    stale = _lacks_a_bar(last, (daily or bars)[-1], length, asset, due)
    has_volume = not stale and _is_current(last, length, signal)
    volume = relative_volume(own.bars, asset, own.timeframe) if has_volume else None
    rsi, atr = None if stale else relative_strength_index(bars), average_true_range(bars)
    if not math.isfinite(last.close + (atr or 0)):
        raise NoData("the bars hold values that are not prices")
    tops, bottoms = find_swings(bars, "high", atr or 0), find_swings(bars, "low", atr or 0)
    chart = Chart(
        timeframe=own.timeframe,
        close=last.close,
        atr=atr and float(f"{atr:.6g}"),
        rsi=rsi and round(rsi, 1),
        relative_volume=volume and round(volume.ratio, 2),
        volume_bars=volume and volume.bars,
        swing_high=tops.latest,
        swing_low=bottoms.latest,
        resistance=tops.levels,
        support=bottoms.levels,
        year_range=_year_range(daily, bars, asset) if daily else None,
        gap=gap,
        averages=_averages(bars) if length < DAY and not stale else {},
    )
    age = f"the last {show_timeframe(own.timeframe)} bar is {show_span(now - last.closes_at)} old"
    return Fact(
        source=source,
        status="stale" if stale else "ok",
        at=last.closes_at,
        value=chart,
        note=age if stale else None,
    )


def _averages(bars: Sequence[Bar]) -> dict[int, float]:
    found = {count: moving_average(bars, count) for count in _AVERAGE_BARS}
    return {count: float(f"{level:.8g}") for count, level in found.items() if level}


def _is_current(last: Bar, length: timedelta, signal: Signal) -> bool:
    """False once a later session is under way: yesterday's volume says nothing about today's."""
    asset, fired_at = signal.asset, signal.fired_at
    if length < DAY and trading_day(asset, last.opens_at) == trading_day(asset, fired_at):
        return True
    return fired_at < add_trading_time(asset, last.closes_at, _LATE_ALERT)


def _lacks_a_bar(
    last: Bar, last_daily: Bar, length: timedelta, asset: Asset, due: datetime
) -> bool:
    """Whether the bar after `last` had closed by `due`."""
    if length < DAY:
        opens, closes = next_session(asset, last.closes_at)
        return min(max(opens, last.closes_at) + length, closes) <= due
    day_ends = trading_hours(asset, day_of(asset, last_daily)).closes
    lacks_a_day = next_session(asset, day_ends).closes <= due
    if length == DAY:
        return lacks_a_day
    # Weeks and months differ in length, so `ends` is only roughly the next bar's close.
    ends = last.closes_at + length
    has_ended = next_session(asset, due).closes > ends + DAY / 2
    return (lacks_a_day and has_ended) or due > ends + _LONG_WEEKEND + DAY


def _year_range(daily: Sequence[Bar], own: Sequence[Bar], asset: Asset) -> YearRange:
    year, is_whole = last_year(daily)
    days, today = as_window(daily), _opened_since(own, daily[-1].closes_at)
    return YearRange(
        high=max(days.column(highs, len(year)) + [bar.high for bar in today]),
        low=min(days.column(lows, len(year)) + [bar.low for bar in today]),
        since=None if is_whole else day_of(asset, daily[0]),
    )


def _opened_since(bars: Sequence[Bar], at: datetime) -> Sequence[Bar]:
    return bars[bisect_left(bars, at, key=OPENS_AT) :]


def _latest_open(now: datetime) -> datetime:
    opens = next_session("stock", now).opens
    return opens if opens <= now else trading_hours("stock", new_york_date(last_close(now))).opens


def _gap(daily: Sequence[Bar], opens: datetime, price: float | None) -> Gap | None:
    """None if the previous session has no bar, since an older close would overstate the gap."""
    previous = new_york_date(last_close(opens))
    before = next((bar for bar in daily[-2:] if day_of("stock", bar) == previous), None)
    if not price or before is None or before.close <= 0:
        return None
    return Gap(on=new_york_date(opens), open=price, previous_close=before.close)


def _research_figures(chart: Chart) -> dict[str, str]:
    """Research reads daily bars for itself, so it needs only the levels that the card used."""
    bars = show_timeframe(chart.timeframe)
    sides = {"resistance": chart.resistance, "support": chart.support}
    return {
        f"Nearest {side} on {bars} bars": show_number(found[0].price)
        for side, found in sides.items()
        if found
    }


CHART = FactDefinition(
    field="chart",
    type=Fact[Chart],
    name="chart",
    fetch=_fetch,
    research_figures=_research_figures,
    needs_daily_bars=True,
)
