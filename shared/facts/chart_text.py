"""The chart's facts in words, for the models' fact sheet and for research."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from shared.events.alerts import Asset
from shared.events.charts import Chart, Level
from shared.formats.numbers import show_number
from shared.formats.text import counted
from shared.formats.times import show_date, show_day, show_time
from shared.llm.topic import Topic
from shared.market.bars import DAY
from shared.trading.levels import show_quoted
from shared.trading.timeframes import candle_length, show_timeframe

MAX_LEVELS_SHOWN = 3

# What a model may call each measure.
_RSI = r"\brsi|relative strength index|overbought|oversold|momentum"
_VOLUME = r"volume|\brvol"
_AVERAGE = r"average|\b[se]?mas?\b|trend"
_HIGHS = r"resist|ceiling|overhead|supply|swing|pivot|\bhighs?\b|\bpeak"
_LOWS = r"support|floor|demand|swing|pivot|\blows?\b|trough"
_YEAR = r"52|year|annual|range|\bhighs?\b|\blows?\b"
_GAP = r"\bgap|\bopen(ed|ing)?\b"


def chart_topics(chart: Chart, asset: Asset) -> Iterator[Topic]:
    bars = show_timeframe(chart.timeframe)
    is_intraday = (candle_length(chart.timeframe) or DAY) < DAY

    def price(value: float) -> str:
        return show_quoted(value, asset)

    def when(at: datetime) -> str:
        return show_time(at) if is_intraday else show_date(at)

    def levels(found: Sequence[Level]) -> str:
        return ", ".join(
            f"{price(each.price)} ({counted(each.touches, 'swing')} since {when(each.at)})"
            for each in found
        )

    yield Topic(f"closed {bars} bars only", "")
    if chart.rsi is not None:
        yield Topic(f"RSI(14) {show_number(chart.rsi)}", _RSI)
    if (ratio := chart.relative_volume) is not None:
        alike = "at that time of day" if is_intraday else "before it"
        average = f"the average of {chart.volume_bars} bars {alike}"
        yield Topic(f"the last bar's volume {show_number(ratio)}x {average}", _VOLUME)
    for count, level in chart.averages.items():
        yield Topic(f"{count}-bar average {price(level)}", _AVERAGE, (float(price(level)),))
    for swing_name, swing, level_name, found, names in (
        ("high", chart.swing_high, "resistance", chart.resistance[:MAX_LEVELS_SHOWN], _HIGHS),
        ("low", chart.swing_low, "support", chart.support[:MAX_LEVELS_SHOWN], _LOWS),
    ):
        if swing:
            text = f"last swing {swing_name} {price(swing.price)} (bar of {when(swing.at)})"
            yield Topic(text, rf"swing|pivot|\b{swing_name}s?\b", (float(price(swing.price)),))
        if found:
            prices = tuple(float(price(each.price)) for each in found)
            yield Topic(f"{level_name} {levels(found)}", names, prices)
    if year := chart.year_range:
        low, high = price(year.low), price(year.high)
        span = "52-week range"
        if year.since:
            span = f"less than a year of bars, whose range since {show_date(year.since)} is"
        yield Topic(f"{span} {low} to {high}", _YEAR, (float(low), float(high)))
    if gap := chart.gap:
        opened = f"opened at {price(gap.open)} after a close of {price(gap.previous_close)}"
        text = f"gap on {show_day(gap.on)} {gap.change:+.2%}, {opened}"
        yield Topic(text, _GAP, (float(price(gap.open)), float(price(gap.previous_close))))


def research_figures(chart: Chart) -> dict[str, str]:
    """Research reads daily bars for itself, so it needs only the levels that the card used."""
    bars = show_timeframe(chart.timeframe)
    sides = {"resistance": chart.resistance, "support": chart.support}
    return {
        f"Nearest {side} on {bars} bars": show_number(found[0].price)
        for side, found in sides.items()
        if found
    }
