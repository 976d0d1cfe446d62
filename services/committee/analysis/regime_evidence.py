"""Evidence from the stock market as a whole: its bias, DEFCON, VIX and circuit breakers."""

from collections.abc import Iterator

from services.committee.analysis.points import WEIGHTS, Point, point, weight_of
from services.committee.analysis.trend_evidence import daily_trend
from services.committee.evaluation import Evaluation, usable
from shared.events.regime import RULE, Regime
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


def _bias(evaluation: Evaluation) -> Iterator[Point]:
    """For a strategy that is meant to trade against it, an opposing bias counts one grade less."""
    signal, regime = evaluation.signal, evaluation.context.regime
    if not ((side := favoured_side(regime.bias)) and _is_known(regime, regime.bias_source)):
        return
    name = "major_bias" if regime.bias.endswith("MAJOR") else "minor_bias"
    lean = f"{'strongly' if name == 'major_bias' else 'mildly'} {side.lower()}"
    whose = "your pinned bias" if regime.bias_source == "pin" else "the market bias"
    text, summary = f"{whose} is {lean} at {regime.bias}", f"a {side.lower()} market bias"
    found = point(name, side, text, summary, is_stale(regime, regime.bias_source))
    if side != signal.direction and evaluation.trades_against_bias:
        found = found._replace(weight=found.weight - WEIGHTS["minor_bias"])
    if regime.bias_source == RULE and is_the_market(signal):
        # The desk's own bias is SPY's averages, so it adds only what the ticker's have not.
        counted = weight_of(each for each in daily_trend(evaluation) if each.side == side)
        found = found._replace(weight=found.weight - counted)
    if found.weight > 0:
        yield found


def _defcon(evaluation: Evaluation) -> Iterator[Point]:
    regime = evaluation.context.regime
    if regime.defcon != "GREEN" and _is_known(regime, regime.defcon_source):
        text = f"DEFCON is {'pinned at ' if regime.defcon_source == 'pin' else ''}{regime.defcon}"
        stale = is_stale(regime, regime.defcon_source)
        name = f"defcon_{regime.defcon.lower()}"
        yield point(name, "BEARISH", text, f"DEFCON {regime.defcon}", stale)


def _vix(evaluation: Evaluation) -> Iterator[Point]:
    regime = evaluation.context.regime
    if regime.vix is None or regime.status == "unavailable":
        return
    # A full pin makes the regime "ok", but its VIX is still only as fresh as its source.
    sources = [each for each in evaluation.context.readings if each.vix == regime.vix]
    stale = all(each.status != "ok" for each in sources) if sources else regime.status == "stale"
    vix = round(regime.vix, 1)
    if vix >= HIGH_VIX:
        yield point(
            "high_vix", "BEARISH", f"VIX is high at {show_number(vix)}", "a high VIX", stale
        )
    elif vix < CALM_VIX:
        yield point(
            "calm_vix", "BULLISH", f"VIX is calm at {show_number(vix)}", "a calm VIX", stale
        )


def _breaker(evaluation: Evaluation) -> Iterator[Point]:
    """Only the latest counts: several breakers in one sell-off are one piece of news."""
    if not (breakers := usable(evaluation.context.breakers)):
        return
    last = max(breakers, key=lambda breaker: (breaker.active, breaker.fired_at))
    stale = evaluation.context.breakers.status == "stale"
    fired = f'the "{one_line(last.trigger, 40)}" circuit breaker fired {show_time(last.fired_at)}'
    if last.trigger.strip().lower() in _EASING_TRIGGERS:
        yield point(
            "easing_breaker", "BULLISH", f"stress eased when {fired}", "easing stress", stale
        )
    else:
        text = f"{fired} (still active)" if last.active else fired
        yield point("stress_breaker", "BEARISH", text, "a tripped circuit breaker", stale)


def is_stale(regime: Regime, source: str) -> bool:
    """Whether the bias or DEFCON that came from this source is out of date."""
    return regime.status == "stale" and source != "pin"


def _is_known(regime: Regime, source: str) -> bool:
    return source == "pin" or regime.status != "unavailable"
