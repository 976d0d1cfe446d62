"""Evidence from the ticker's own chart, read according to the strategy's style and hold.

Measures that describe the same move share one point, so that no trend is counted many times.
"""

import math
from collections.abc import Iterator

from services.committee.analysis.points import SIDES, Point, Words, grade_of
from services.committee.analysis.trend_evidence import daily_trend, intraday_trend, share_of
from services.committee.evaluation import Evaluation, Mark, usable
from services.committee.phrasing import one_decimal, percent
from shared.events.charts import Chart
from shared.formats.numbers import show_price
from shared.formats.times import show_day
from shared.trading.alert_numbers import alert_numbers
from shared.trading.timeframes import show_timeframe

STRETCH_GRADES = {"very_stretched": 5, "stretched": 3}  # Daily ATRs from the 20-day average.
RSI_EXTREMES = {"reversion": 70, "trend": 80}  # Overbought. Oversold is as far below 50.
BREAK_ATRS = 0.25  # Past the last swing.
BREAKDOWN_ATRS = 1  # A dip often undercuts the last swing. Further than this, it is a breakdown.
AT_EXTREME_ATRS = 0.5  # From the 52-week high or low.
GAP_ATRS = 0.5
GAP_SESSIONS = 10  # One day's gap says little about a longer hold.
HEAVY_VOLUME = 1.5
LIGHT_VOLUME = 0.7
STRENGTH_PCT = 5


def chart_points(evaluation: Evaluation) -> Iterator[Point]:
    if (mark := evaluation.latest) is None:
        return
    yield from daily_trend(evaluation)
    yield from intraday_trend(evaluation)
    yield from _relative_strength(evaluation)
    if extremes := [*_stretch(evaluation, mark), *_rsi(evaluation)]:
        yield _heaviest(extremes)
    if chart := evaluation.chart:
        # A reversion alert fires on a move against its side, so none with it can be fresh.
        for sign in [-evaluation.sign] if evaluation.is_reversion else SIDES:
            if breakouts := list(_breakouts(evaluation, chart, mark, sign)):
                yield _heaviest(breakouts)
                yield from _volume(evaluation, chart, sign)


def _heaviest(points: list[Point]) -> Point:
    return max(points, key=lambda each: each.default_weight)


def _is_dip(evaluation: Evaluation, sign: int) -> bool:
    """Whether a move this way is the one that the strategy sets out to fade."""
    return evaluation.is_reversion and sign != evaluation.sign


def _relative_strength(evaluation: Evaluation) -> Iterator[Point]:
    """A lead over SPY counts only if it is not merely the sector's."""
    if (fact := evaluation.context.strength) is None or (strength := usable(fact)) is None:
        return
    lead_pct = round((strength.change - strength.market.change) * 100, 1)
    sign, sector = (1 if lead_pct > 0 else -1), strength.sector
    is_the_sectors = sector is not None and sign * (strength.change - sector.change) <= 0
    if abs(lead_pct) < STRENGTH_PCT or is_the_sectors or _is_dip(evaluation, sign):
        return

    def words() -> Words:
        text = (
            f"it has {'led' if sign > 0 else 'lagged'} {strength.market.ticker} by "
            f"{one_decimal(abs(lead_pct))} percentage points over {strength.sessions} sessions"
        )
        return text, f"relative {'strength' if sign > 0 else 'weakness'}"

    stale = fact.status == "stale"
    yield Point("relative_strength", SIDES[sign], words, stale, share_of(evaluation))


def _stretch(evaluation: Evaluation, mark: Mark) -> Iterator[Point]:
    """A price far from its average is evidence for a reversal."""
    average, atr = evaluation.averages.get(20), evaluation.daily_atr
    if not (average and atr):
        return
    atrs = round((mark.price - average) / atr, 1)
    if math.isfinite(atrs) and (grade := grade_of(abs(atrs), STRETCH_GRADES)):
        stale = evaluation.context.technicals.status == "stale" or not mark.current

        def words() -> Words:
            text = (
                f"{mark.text} is stretched, {one_decimal(abs(atrs))} daily ATRs "
                f"{'above' if atrs > 0 else 'below'} the 20-day average of {show_price(average)}"
            )
            return text, "a stretched price"

        side = SIDES[-1 if atrs > 0 else 1]
        yield Point(grade, side, words, stale, share_of(evaluation))


def _rsi(evaluation: Evaluation) -> Iterator[Point]:
    """An extreme argues for a reversal. To a trend strategy it can only mean a late entry.

    The alert's own RSI has an unknown period, so it is used only when its chart was not measured.
    """
    signal, chart = evaluation.signal, evaluation.chart
    if chart and chart.rsi is not None and chart.timeframe == evaluation.timeframe:
        rsi, timeframe, stale = chart.rsi, chart.timeframe, False
    elif 0 <= (rsi := alert_numbers(signal).get("rsi", -1)) <= 100:
        timeframe, stale = "", evaluation.is_reopened
    else:
        return
    rsi = round(rsi, 1)
    sign, state = (1, "oversold") if rsi < 50 else (-1, "overbought")
    is_extreme = abs(rsi - 50) >= RSI_EXTREMES[signal.style] - 50
    if is_extreme and (evaluation.is_reversion or sign != evaluation.sign):

        def words() -> Words:
            name = "the RSI from the alert is"
            if timeframe:
                name = f"the {show_timeframe(timeframe)} RSI last closed"
            return f"{name} {state} at {one_decimal(rsi)}", f"an {state} RSI"

        yield Point("rsi", SIDES[sign], words, stale)


def _breakouts(evaluation: Evaluation, chart: Chart, mark: Mark, sign: int) -> Iterator[Point]:
    """The signs that price has broken out this way, the most telling first."""
    side, is_dip = SIDES[sign], _is_dip(evaluation, sign)
    extreme, where, way = ("high", "above", "up") if sign > 0 else ("low", "below", "down")
    stale = not mark.current or evaluation.context.technicals.status == "stale"

    if (year := chart.year_range) and year.since is None and (atr := evaluation.daily_atr):
        level = year.high if sign > 0 else year.low
        if sign * (level - mark.price) <= AT_EXTREME_ATRS * atr:

            def year_words() -> Words:
                near = where if sign * (mark.price - level) > 0 else "near"
                text = f"price is {near} the 52-week {extreme} of {_shown(evaluation, level)}"
                return text, f"price {near} its 52-week {extreme}"

            yield Point("breakout", side, year_words, stale, share_of(evaluation))

    if (swing := chart.swing_high if sign > 0 else chart.swing_low) and chart.atr:
        margin = (BREAKDOWN_ATRS if is_dip else BREAK_ATRS) * chart.atr
        if sign * (mark.price - swing.price) > margin:

            def swing_words() -> Words:
                name = f"the last {show_timeframe(chart.timeframe)} swing {extreme}"
                text = f"price has broken {where} {name} ({_shown(evaluation, swing.price)})"
                return text, f"a broken swing {extreme}"

            is_old = not mark.current or evaluation.is_chart_stale  # There may be a later swing.
            share = share_of(evaluation, chart.timeframe)
            yield Point("breakout", side, swing_words, is_old, share)

    if (gap := chart.gap) and (atr := evaluation.daily_atr) and not is_dip:
        is_large = sign * (gap.open - gap.previous_close) >= GAP_ATRS * atr
        has_held = sign * (mark.price - gap.open) >= 0
        if is_large and has_held and evaluation.hold_sessions <= GAP_SESSIONS:

            def gap_words() -> Words:
                when = "at the open" if gap.on == evaluation.today else f"on {show_day(gap.on)}"
                text = f"it gapped {way} {percent(abs(gap.change))} {when} and has held the gap"
                return text, f"a gap {way}"

            yield Point("breakout", side, gap_words, stale)


def _volume(evaluation: Evaluation, chart: Chart, sign: int) -> Iterator[Point]:
    """The volume of the alert's bar confirms or casts doubt on a breakout that it was part of."""
    bar_sign = -evaluation.sign if evaluation.is_reversion else evaluation.sign
    is_alerts_bar = evaluation.has_alert and not evaluation.is_reopened
    is_alerts_bar &= chart.timeframe == evaluation.timeframe
    if not (chart.relative_volume and is_alerts_bar and sign == bar_sign):
        return
    if LIGHT_VOLUME < (volume := round(chart.relative_volume, 1)) < HEAVY_VOLUME:
        return
    is_heavy = volume >= HEAVY_VOLUME

    def words() -> Words:
        amount = f"{'' if is_heavy else 'only '}{one_decimal(volume)} times the usual volume"
        text = f"the last {show_timeframe(chart.timeframe)} bar had {amount}"
        return text, "heavy volume" if is_heavy else "light volume"

    yield Point("volume", SIDES[sign if is_heavy else -sign], words)


def _shown(evaluation: Evaluation, price: float) -> str:
    return show_price(evaluation.rounded(price))
