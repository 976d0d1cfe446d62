"""Evidence from the stock market as a whole: its bias, DEFCON, VIX and circuit breakers."""

from collections.abc import Iterator
from functools import cache
from typing import get_args

from services.committee.analysis.points import SIDES, Point, Words
from services.committee.analysis.trend_evidence import daily_trend
from services.committee.evaluation import Evaluation, stale_label, usable
from shared.config.weights import POINT_WEIGHTS
from shared.events.base import Direction
from shared.events.regime import RULE, Bias, Defcon, Regime
from shared.formats.numbers import show_number
from shared.formats.text import one_line
from shared.formats.times import show_time
from shared.trading.regime import favoured_side, is_the_market

CALM_VIX = 15
HIGH_VIX = 25

_EASING_TRIGGERS = ("spy_up_2pct", "spy_recovery")


def regime_points(evaluation: Evaluation) -> Iterator[Point]:
    if evaluation.follows_equities:
        for find in (_bias, _defcon, _vix, _breaker):
            yield from find(evaluation)
    yield from _in_regime(evaluation)


def _in_regime(evaluation: Evaluation) -> Iterator[Point]:
    """For the weights that say how a strategy does under each bias and DEFCON, on either side."""
    regime, side = evaluation.context.regime, evaluation.signal.direction
    for state, source in ((regime.bias, regime.bias_source), (regime.defcon, regime.defcon_source)):
        if _is_known(regime, source):
            yield _regime_point(state, side, is_stale(regime, source))


@cache
def _regime_point(state: Bias | Defcon, side: Direction, stale: bool) -> Point:
    """It counts in full even if stale: it is about the cards that showed this regime."""
    name = (state if state in get_args(Bias) else f"DEFCON {state}") + stale_label(stale)
    words = f"the regime is {name}", f"the {name} regime"
    return Point(f"in_{state.lower()}", side, lambda: words)


def _bias(evaluation: Evaluation) -> Iterator[Point]:
    """For a strategy that is meant to trade against it, an opposing bias counts one grade less."""
    signal, regime = evaluation.signal, evaluation.context.regime
    if not ((side := favoured_side(regime.bias)) and _is_known(regime, regime.bias_source)):
        return
    name = "major_bias" if regime.bias.endswith("MAJOR") else "minor_bias"
    left = POINT_WEIGHTS[name]
    if side != signal.direction and evaluation.trades_against_bias:
        left -= POINT_WEIGHTS["minor_bias"]
    if regime.bias_source == RULE and is_the_market(signal):
        # The desk's own bias is SPY's averages, so it adds only what the ticker's have not.
        left -= sum(each.default_weight for each in daily_trend(evaluation) if each.side == side)
    if left > 0:
        stale = is_stale(regime, regime.bias_source)
        yield Point(
            name, side, lambda: _bias_words(regime, side), stale, left / POINT_WEIGHTS[name]
        )


def _bias_words(regime: Regime, side: Direction) -> Words:
    lean = f"{'strongly' if regime.bias.endswith('MAJOR') else 'mildly'} {side.lower()}"
    whose = "your pinned bias" if regime.bias_source == "pin" else "the market bias"
    return f"{whose} is {lean} at {regime.bias}", f"a {side.lower()} market bias"


def _defcon(evaluation: Evaluation) -> Iterator[Point]:
    regime = evaluation.context.regime
    if regime.defcon != "GREEN" and _is_known(regime, regime.defcon_source):
        text = f"DEFCON is {'pinned at ' if regime.defcon_source == 'pin' else ''}{regime.defcon}"
        stale = is_stale(regime, regime.defcon_source)
        name = f"defcon_{regime.defcon.lower()}"
        yield Point(name, "BEARISH", lambda: (text, f"DEFCON {regime.defcon}"), stale)


def _vix(evaluation: Evaluation) -> Iterator[Point]:
    regime = evaluation.context.regime
    if regime.vix is None or regime.status == "unavailable":
        return
    if CALM_VIX <= (vix := round(regime.vix, 1)) < HIGH_VIX:
        return
    # A full pin makes the regime "ok", but its VIX is still only as fresh as its source.
    states = [each.status for each in evaluation.context.readings if each.vix == regime.vix]
    stale = "ok" not in states if states else regime.status == "stale"
    level, sign = ("high", -1) if vix >= HIGH_VIX else ("calm", 1)

    def words() -> Words:
        return f"VIX is {level} at {show_number(vix)}", f"a {level} VIX"

    yield Point(f"{level}_vix", SIDES[sign], words, stale)


def _breaker(evaluation: Evaluation) -> Iterator[Point]:
    """Only the latest counts: several breakers in one sell-off are one piece of news."""
    if not (breakers := usable(evaluation.context.breakers)):
        return
    last = max(breakers, key=lambda breaker: (breaker.active, breaker.fired_at))
    stale = evaluation.context.breakers.status == "stale"
    fired = f'the "{one_line(last.trigger, 40)}" circuit breaker fired {show_time(last.fired_at)}'
    if last.trigger.strip().lower() in _EASING_TRIGGERS:
        text = f"stress eased when {fired}"
        yield Point("easing_breaker", "BULLISH", lambda: (text, "easing stress"), stale)
    else:
        text = f"{fired} (still active)" if last.active else fired
        yield Point("stress_breaker", "BEARISH", lambda: (text, "a tripped circuit breaker"), stale)


def is_stale(regime: Regime, source: str) -> bool:
    """Whether the bias or DEFCON that came from this source is out of date."""
    return regime.status == "stale" and source != "pin"


def _is_known(regime: Regime, source: str) -> bool:
    return source == "pin" or regime.status != "unavailable"
