"""What the chart of a signal or a trade shows, as the JSON that chart.js draws."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple

from shared.events.alerts import Asset, Signal
from shared.events.journal import Fill
from shared.events.recommendations import RecommendationMade
from shared.formats.numbers import show_price
from shared.formats.text import capital
from shared.formats.times import show_time
from shared.market.bars import DAY
from shared.market.candles import CandleQuery, Candles
from shared.market.source import Bar
from shared.portfolio.holdings import holding_of
from shared.portfolio.levels import card_levels, trade_levels
from shared.portfolio.trades import Trade
from shared.render.time_axis import bar_time, last_day_of
from shared.trading.holding import DEFAULT_HOLD, bars_timeframe, hold_ends, hold_of
from shared.trading.hours import NEW_YORK, new_york_date
from shared.trading.levels import quoted_places, side_of
from shared.trading.timeframes import DAILY, candle_length, show_timeframe
from shared.views.journal_text import describe_fill, show_fill_time, show_quantity
from shared.views.signal_history import Row

MAX_FILLS = 200

_ALERT_DELAY = timedelta(seconds=20)  # An alert comes just after the close of its bar.
_SPLIT_RATIO = 1.4
_FILL_WORDS = {"expiry": "Expired", "assignment": "Assigned", "exercise": "Exercised"}


class Subject(NamedTuple):
    """A signal with its trades, or a trade with its signal if it has one."""

    signal: Signal | None
    made: RecommendationMade | None
    trades: Sequence[Trade]
    trade: Trade | None = None  # Its own stop and target replace the card's.


class Mark(NamedTuple):
    at: datetime
    kind: str  # `signal`, `earlier` or `fill`.
    is_up: bool
    label: str  # On the chart.
    text: str  # In the list below it.
    has_time: bool = True


def candle_query(subject: Subject) -> CandleQuery:
    """The bars go on for one more hold after the signal's own, and after the last fill."""
    signal, trades = subject.signal, subject.trades
    starts, ends = [each.opened_at for each in trades], [each.closed_at for each in trades]
    if signal:
        ticker, asset, hold = signal.ticker, signal.asset, hold_of(signal)
        starts.append(signal.fired_at)
        ends.append(hold_ends(asset, signal.fired_at, hold))
    else:
        first = trades[0].entry[0]
        held = holding_of(first.symbol, first.quantity)
        ticker, asset, hold = held.ticker, held.asset, DEFAULT_HOLD
    until = None if None in ends else hold_ends(asset, max(filter(None, ends)), hold)
    timeframe = bars_timeframe(signal) if signal else DAILY
    return CandleQuery(ticker, asset, timeframe, min(starts), until)


def chart_json(subject: Subject, candles: Candles, others: Sequence[Row]) -> dict[str, object]:
    if not (bars := candles.bars):
        return {"bars": [], "caption": candles.note}
    query, timeframe = candle_query(subject), candles.timeframe
    is_intraday = (candle_length(timeframe) or DAY) < DAY
    levels, start = list(_levels(subject)), max(0, _bar_at(bars, query.since))
    notes = [
        f"{capital(show_timeframe(timeframe))} bars from {candles.source}, in New York time.",
        f"Last bar: {bar_time(bars[-1], query.asset, timeframe)}.",
        candles.note,
    ]
    if subject.trade and subject.made and subject.made.plan:
        notes.append("The entry is the card's.")
    if bars[-1].closes_at <= query.since:
        notes.append(f"No bars since the {'alert' if subject.signal else 'first fill'}.")
    if any(
        kind == "entry" and not 1 / _SPLIT_RATIO < bars[start].close / price < _SPLIT_RATIO
        for kind, _, price in levels
    ):
        notes.append("The entry is far from these bars, as after a split.")
    marks = [
        mark
        for mark in sorted(_marks(subject, others), key=lambda mark: mark.at)
        if mark.kind != "earlier" or mark.at >= bars[0].opens_at
    ]
    if any(mark.kind == "earlier" for mark in marks):
        notes.append("Grey arrows are other alerts.")
    return {
        "bars": [
            [at, *bar[2:6], bar_time(bar, query.asset, timeframe)]
            for at, bar in zip(_axis_times(bars, query.asset, is_intraday), bars, strict=True)
        ],
        "start": start,
        "intraday": is_intraday,
        "places": max(quoted_places(query.asset, bar.close) for bar in (bars[start], bars[-1])),
        "levels": [
            {"kind": kind, "name": name, "price": price, "text": show_price(price)}
            for kind, name, price in levels
        ],
        "marks": [_mark_json(mark, bars, is_intraday) for mark in marks],
        "caption": " ".join(filter(None, notes)),
    }


def _axis_times(bars: Sequence[Bar], asset: Asset, is_intraday: bool) -> Iterator[int]:
    """The library knows only UTC, so New York's clock is passed to it as if it were UTC."""
    last = 0
    for bar in bars:
        if is_intraday:
            clock = bar.opens_at.astimezone(NEW_YORK)
        else:
            clock = datetime.combine(last_day_of(asset, bar), time())
        # Times must rise, even in the hour that repeats when the clocks go back.
        last = max(last + 1, int(clock.replace(tzinfo=UTC).timestamp()))
        yield last


def _levels(subject: Subject) -> Iterator[tuple[str, str, float]]:
    made, trade = subject.made, subject.trade
    planned = card_levels(made, made.at) if made else []
    levels = trade_levels(trade, made) if trade else planned
    if made and (plan := made.plan):
        yield "entry", "Entry", trade.after_splits(plan.entry, made.at)[0] if trade else plan.entry
    yield from ((each.kind, capital(each.name), each.price) for each in levels)


def _marks(subject: Subject, others: Sequence[Row]) -> Iterator[Mark]:
    if signal := subject.signal:
        text = f"{show_time(signal.fired_at)}: this alert, {side_of(signal.direction)}"
        yield Mark(
            signal.fired_at - _ALERT_DELAY, "signal", signal.direction == "BULLISH", "Alert", text
        )
    for row in others:
        if row.direction:
            side = "long" if row.direction == "BULLISH" else "short"
            text = f"{show_time(row.at)}: another alert, {side}, {row.status}"
            yield Mark(row.at - _ALERT_DELAY, "earlier", side == "long", "", text)
    fills = [fill for trade in subject.trades for fill in trade.fills if fill.kind != "split"]
    yield from map(_fill_mark, fills[-MAX_FILLS:])


def _fill_mark(fill: Fill) -> Mark:
    """It marks a time and no price, since an option's price is not on the underlying's scale."""
    is_buy = fill.quantity > 0
    verb = _FILL_WORDS.get(fill.kind, "Buy" if is_buy else "Sell")
    at = fill.at
    if not fill.has_time:
        at = datetime.combine(new_york_date(at), time(12), NEW_YORK)
    text = f"{show_fill_time(fill)}: {describe_fill(fill)}"
    label = f"{verb} {show_quantity(abs(fill.quantity))}"
    return Mark(at, "fill", is_buy, label, text, fill.has_time)


def _mark_json(mark: Mark, bars: Sequence[Bar], is_intraday: bool) -> dict[str, object]:
    """A mark whose bar is unknown is only listed. One that is after its bar says so."""
    index, label = _bar_at(bars, mark.at), mark.label
    is_placed = index >= 0 and (mark.has_time or not is_intraday)
    if mark.at > bars[index].closes_at:
        label = f"{label} (later)".strip()
    bar = index if is_placed else None
    return {"bar": bar, "kind": mark.kind, "up": mark.is_up, "label": label, "text": mark.text}


def _bar_at(bars: Sequence[Bar], at: datetime) -> int:
    """The index of the last bar that had opened by then, or -1."""
    return bisect_right(bars, at, key=lambda bar: bar.opens_at) - 1
