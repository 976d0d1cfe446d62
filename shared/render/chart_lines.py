"""The card's few lines on what the chart shows, and on the alert's own numbers."""

from collections.abc import Iterator
from datetime import datetime

from shared.events.alerts import Asset
from shared.events.charts import Chart, Strength
from shared.events.recommendations import RecommendationMade
from shared.formats.text import capital
from shared.formats.times import show_day, show_time
from shared.render.card import Line
from shared.trading.alert_numbers import find_numbers
from shared.trading.levels import show_quoted
from shared.trading.timeframes import show_timeframe
from shared.views.card import card_price

_SMALLEST_GAP = 0.005  # Nearly every session opens a little away from the last close.


def chart_lines(made: RecommendationMade) -> Iterator[Line]:
    asset, fact, strength = made.signal.asset, made.context.chart, made.context.strength
    wider: list[str] = []
    if fact and fact.at and (chart := fact.value):
        price = card_price(made)
        if parts := list(_measures(chart, price.value if price else chart.close, asset)):
            stale = fact.status != "ok"
            text = f"{', '.join(parts)} (to {show_time(fact.at)}{', STALE' if stale else ''})"
            yield Line(capital(f"{show_timeframe(chart.timeframe)} bars"), text, warning=stale)
        wider += _gap_and_range(chart, asset)
    if strength and strength.at and strength.value:
        wider.append(_strength(strength.value, strength.at))
    if wider:
        yield Line("Wider view", capital("; ".join(wider)))
    if numbers := find_numbers(made.signal):
        yield Line("From the alert", ", ".join(f"{each.name} {each.text}" for each in numbers))


def _measures(chart: Chart, price: float, asset: Asset) -> Iterator[str]:
    """A level that the price has passed since the last bar closed is left out."""
    if chart.rsi is not None:
        yield f"RSI {chart.rsi:.1f}"
    if chart.relative_volume is not None:
        yield f"volume {chart.relative_volume:.1f}x usual"
    if support := next((each for each in chart.support if each.price <= price), None):
        yield f"support {show_quoted(support.price, asset)}"
    if resistance := next((each for each in chart.resistance if each.price >= price), None):
        yield f"resistance {show_quoted(resistance.price, asset)}"


def _gap_and_range(chart: Chart, asset: Asset) -> Iterator[str]:
    if (gap := chart.gap) and abs(gap.change) >= _SMALLEST_GAP:
        yield f"gap {gap.change:+.1%} on {show_day(gap.on)}"
    if year := chart.year_range:
        span = f"range since {show_day(year.since)}:" if year.since else "52-week range"
        yield f"{span} {show_quoted(year.low, asset)} to {show_quoted(year.high, asset)}"


def _strength(strength: Strength, at: datetime) -> str:
    funds = filter(None, (strength.market, strength.sector))
    against = ", ".join(f"{each.ticker} {each.change:+.1%}" for each in funds)
    return f"{strength.change:+.1%} in {strength.sessions} sessions to {show_day(at)} ({against})"
