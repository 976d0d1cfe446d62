"""Facts about the ticker's price: against each average and level, its RSI, volume and strength."""

from collections.abc import Iterator
from itertools import pairwise

from services.committee.evaluation import Evaluation, Mark, stale_label, usable
from services.committee.phrasing import one_decimal, percent
from services.committee.statements.line import Line, change, distance, plain, priced, stale
from shared.events.charts import Chart
from shared.formats.numbers import show_price
from shared.formats.text import counted, one_line
from shared.formats.times import show_day
from shared.trading.timeframes import show_timeframe

MAX_LEVELS = 2  # On each side.


def chart_lines(evaluation: Evaluation) -> Iterator[Line]:
    if mark := evaluation.latest:
        state = "current" if mark.current else "stale"
        yield Line("price", f"the latest price is {mark.text}", f"the latest price is {state}")
        if atr := evaluation.atr:
            share = f"is {percent(atr / mark.price)} of the price"
            yield Line("atr", f"{evaluation.atr_text} {share}", f"the ATR {share}")
        yield from _averages(evaluation, mark)
        if evaluation.chart:
            yield from _levels(evaluation, evaluation.chart, mark)
    else:
        yield plain("price", "the price is unknown")
    if evaluation.chart:
        yield from _last_bar(evaluation, evaluation.chart)
    yield from _strength(evaluation)
    if evaluation.signal.asset == "stock" and (sector := usable(evaluation.context.sector)):
        yield Line("sector", f'its sector is "{one_line(sector, 30)}"', quoted=True)


def _averages(evaluation: Evaluation, mark: Mark) -> Iterator[Line]:
    old = stale(evaluation.context.technicals)
    for days, level in evaluation.averages.items():
        text = f"price is {distance(mark.price, level)} the {days}-day average{{}}"
        text += old or stale_label(not mark.current)
        yield priced(f"price_vs_{days}d", text, f" of {show_price(level)}")
    for (fast, level), (slow, base) in pairwise(evaluation.averages.items()):
        text = f"the {fast}-day average is {distance(level, base)} the {slow}-day{old}"
        yield plain(f"average_{fast}d_vs_{slow}d", text)


def _levels(evaluation: Evaluation, chart: Chart, mark: Mark) -> Iterator[Line]:
    bars = show_timeframe(chart.timeframe)
    old = stale_label(evaluation.is_chart_stale or not mark.current)

    def level(name: str, label: str, price: float, more: str = "") -> Line:
        price = evaluation.rounded(price)
        text = f"{label}{{}} is {distance(price, mark.price, evaluation.atr)} the price{more}{old}"
        return priced(name, text, f" at {show_price(price)}")

    for count, average in chart.averages.items():
        average = evaluation.rounded(average)
        text = f"price is {distance(mark.price, average)} the {bars} {count}-bar average{{}}{old}"
        yield priced(f"price_vs_{count}bar", text, f" of {show_price(average)}")
    for name, found in (("resistance", chart.resistance), ("support", chart.support)):
        for number, each in enumerate(found[:MAX_LEVELS], 1):
            swings = f", from {counted(each.touches, f'{bars} swing')}"
            yield level(f"{name}_{number}", name, each.price, swings)
    levels = {each.price for each in (*chart.resistance[:MAX_LEVELS], *chart.support[:MAX_LEVELS])}
    for name, swing in (("high", chart.swing_high), ("low", chart.swing_low)):
        if swing and swing.price not in levels:
            yield level(f"swing_{name}", f"the last {bars} swing {name}", swing.price)
    if (year := chart.year_range) and year.since is None:
        yield level("year_high", "the 52-week high", year.high)
        yield level("year_low", "the 52-week low", year.low)


def _last_bar(evaluation: Evaluation, chart: Chart) -> Iterator[Line]:
    bars, old = show_timeframe(chart.timeframe), stale(evaluation.context.chart)
    if chart.rsi is not None:
        yield plain("rsi", f"the {bars} RSI last closed at {one_decimal(chart.rsi)}{old}")
    if (volume := chart.relative_volume) is not None:
        text = f"the last {bars} bar had {one_decimal(volume)} times the usual volume{old}"
        yield plain("volume", text)
    if gap := chart.gap:
        text = f"it opened {change(gap.change)}{{}} against the close before{old}"
        yield priced("opening_gap", text, f" on {show_day(gap.on)}")


def _strength(evaluation: Evaluation) -> Iterator[Line]:
    if (fact := evaluation.context.strength) and (strength := usable(fact)):
        sector = f", and its sector {change(strength.sector.change)}" if strength.sector else ""
        yield plain(
            "month_change",
            f"over {strength.sessions} sessions it is {change(strength.change)}, "
            f"the market {change(strength.market.change)}{sector}{stale(fact)}",
        )
