"""Evidence from moving averages: the daily ones and, in a short hold, the alert's own chart's."""

from collections.abc import Iterator, Mapping
from functools import lru_cache, partial

from services.committee.analysis.points import SIDES, Point, Words
from services.committee.evaluation import Evaluation, Mark
from shared.formats.numbers import show_price
from shared.formats.text import join_words
from shared.trading.timeframes import DAILY, show_timeframe

INTRADAY_SHARE = 0.5  # What a daily measure counts in a trade that is held for under a session.
LONG_TREND_BARS = 200


def share_of(evaluation: Evaluation, timeframe: str = DAILY) -> float:
    """How much a measure of these bars counts."""
    return INTRADAY_SHARE if timeframe == DAILY and evaluation.hold_sessions < 1 else 1.0


def trend_averages(evaluation: Evaluation) -> Mapping[int, float]:
    return _for_style(evaluation, evaluation.averages)


def daily_trend(evaluation: Evaluation) -> Iterator[Point]:
    if mark := evaluation.latest:
        stale = evaluation.context.technicals.status == "stale"
        averages, share = trend_averages(evaluation), share_of(evaluation)
        yield from _points(evaluation, mark, averages, DAILY, share, stale)


def intraday_trend(evaluation: Evaluation) -> Iterator[Point]:
    """It has the weight that the daily averages lose in a short hold."""
    chart, mark, share = evaluation.chart, evaluation.latest, 1 - share_of(evaluation)
    if chart and mark and share and not evaluation.is_chart_stale:
        levels = {bars: evaluation.rounded(level) for bars, level in chart.averages.items()}
        yield from _points(evaluation, mark, _for_style(evaluation, levels), chart.timeframe, share)


def _for_style(evaluation: Evaluation, averages: Mapping[int, float]) -> Mapping[int, float]:
    """A reversion strategy expects price to be on the wrong side of the shorter averages."""
    if not evaluation.is_reversion:
        return averages
    return {bars: level for bars, level in averages.items() if bars == LONG_TREND_BARS}


def _points(
    evaluation: Evaluation,
    mark: Mark,
    averages: Mapping[int, float],
    timeframe: str,
    share: float,
    stale: bool = False,
) -> Iterator[Point]:
    name = "long_trend" if evaluation.is_reversion else "moving_average"
    stale = stale or not mark.current
    for sign, side in SIDES.items():
        if crossed := [bars for bars, level in averages.items() if sign * (mark.price - level) > 0]:
            words = partial(_words, mark, averages, timeframe, sign, tuple(crossed))
            yield Point(name, side, words, stale, len(crossed) * share)


def _words(
    mark: Mark, averages: Mapping[int, float], timeframe: str, sign: int, crossed: tuple[int, ...]
) -> Words:
    template, summary = _wording(timeframe, sign, crossed, len(averages))
    subject = mark.text if timeframe == DAILY else ""
    return subject + template.format(*[show_price(averages[bars]) for bars in crossed]), summary


@lru_cache(maxsize=512)
def _wording(timeframe: str, sign: int, crossed: tuple[int, ...], known: int) -> Words:
    """The clause has a `{}` for each average's price."""
    where, trend = ("above", "uptrend") if sign > 0 else ("below", "downtrend")
    unit, chart = ("day", "") if timeframe == DAILY else ("bar", f"{show_timeframe(timeframe)} ")
    noun = "average" if len(crossed) == 1 else "averages"
    levels = join_words([f"{bars}-{unit} ({{}})" for bars in crossed])
    template = f"{f'on the {chart}chart price' if chart else ''} is {where} the {levels} {noun}"
    if len(crossed) == known > 2:
        return template, f"the {chart}{trend}"
    return template, f"price {where} the {'/'.join(map(str, crossed))}-{unit} {noun}"
