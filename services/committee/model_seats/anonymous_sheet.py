"""A backtest's fact sheet, from which a model cannot recall what came next.

No text of the signal or its context is copied here. Each line has only our own words, fixed
choices, and distances in percent, ATRs or days. So what a model cites is also true on the card.
"""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

from services.committee.analysis.prepare import Analysis
from services.committee.evaluation import Evaluation, stale_label, usable
from services.committee.model_seats.fact_sheet import FactSheet
from services.committee.model_seats.market_facts import MAX_LISTED
from services.committee.phrasing import one_decimal
from shared.events.contexts import Fact
from shared.events.options import OptionIdea
from shared.formats.numbers import show_number
from shared.formats.text import counted
from shared.llm.fact_check import KnownFigures
from shared.trading.catalysts import is_high_impact
from shared.trading.holding import show_hold
from shared.trading.timeframes import candle_length
from shared.views.track_record_text import show_takes_record

_PREFACE = (
    "FACT SHEET. The ticker, the date and all prices are withheld. Do not guess them. "
    "Distances are from the latest price."
)
# An exact VIX would date a crisis.
_VIX_LEVELS, _VIX_BANDS = (15, 20, 30), ("under 15", "15 to 20", "20 to 30", "over 30")


def anonymous_sheet(analysis: Analysis) -> FactSheet:
    evaluation = analysis.evaluation
    lines = [
        _PREFACE,
        *_alert(evaluation),
        *_distances(analysis),
        *_market(evaluation),
        *_events(evaluation),
        *_options(analysis.options),
        *(
            f"Concern: {each.kind.replace('_', ' ')}"
            for each in analysis.public_concerns
            if each.kind != "note"
        ),
    ]
    if takes := evaluation.context.hindsight.takes:
        lines.append(f"Track record of this strategy: {show_takes_record(takes)}")
    return FactSheet(text := "\n".join(lines), KnownFigures(text))


def _alert(evaluation: Evaluation) -> Iterator[str]:
    signal = evaluation.signal
    parts = [f"{signal.direction}, a {evaluation.side}", signal.asset, signal.alert_type]
    if candle_length(signal.timeframe):
        parts.append(f"{signal.timeframe} chart")
    if signal.score is not None:
        parts.append(f"score {round(signal.score)} out of 100")
    if signal.confidence is not None:
        parts.append(f"confidence {signal.confidence:.0%}")
    yield f"Alert: {'; '.join(parts)}"
    against = "; it may trade against the market bias" if evaluation.trades_against_bias else ""
    yield f"Strategy: {signal.style} style; held for {show_hold(evaluation.hold)}{against}"


def _distances(analysis: Analysis) -> Iterator[str]:
    evaluation, plan, atr = analysis.evaluation, analysis.plan, analysis.evaluation.atr
    if (mark := evaluation.latest) is None:
        yield "Latest price: unknown"
        return
    yield f"Latest price: {'current' if mark.current else 'STALE'}"
    yield f"ATR: {_percent(atr / mark.price) + ' of the price' if atr else 'unknown'}"
    levels = {f"{days}-day average": price for days, price in evaluation.averages.items()}
    if chart := evaluation.chart:
        levels |= {f"{bars}-bar average": price for bars, price in chart.averages.items()}
        for name, found in (("resistance", chart.resistance), ("support", chart.support)):
            if found:
                levels[f"Nearest {name}"] = found[0].price
        if (year := chart.year_range) and year.since is None:
            levels |= {"52-week high": year.high, "52-week low": year.low}
    if plan:
        levels |= {"Entry": plan.entry, "Stop": plan.stop, "First target": plan.targets[0]}
    for name, price in levels.items():
        gap = price - mark.price
        atrs = f" ({one_decimal(abs(gap) / atr)} ATRs)" if atr else ""
        away = f"{_percent(abs(gap) / mark.price)}{atrs} {'above' if gap > 0 else 'below'}"
        yield f"{name}: {away if gap else 'at the latest price'}"
    reward = plan and (plan.targets[0] - plan.entry) / (plan.entry - plan.stop)
    yield f"Reward to risk: {one_decimal(reward)}:1" if reward else "Plan: none could be made"


def _market(evaluation: Evaluation) -> Iterator[str]:
    context, chart = evaluation.context, evaluation.chart
    yield f"Daily bars: {context.technicals.status}"
    if chart and context.chart:
        stale = _stale(context.chart)
        if chart.rsi is not None:
            yield f"RSI{stale}: {round(chart.rsi)}"
        if chart.relative_volume is not None:
            yield f"Volume{stale}: {one_decimal(chart.relative_volume)}x the usual"
        if chart.gap:
            yield f"Opening gap{stale}: {_change(chart.gap.change)}"
    if context.strength and (strength := usable(context.strength)):
        sector = f", its sector {_change(strength.sector.change)}" if strength.sector else ""
        yield (
            f"Change over {strength.sessions} sessions{_stale(context.strength)}: "
            f"{_change(strength.change)}, the market {_change(strength.market.change)}{sector}"
        )
    if (regime := context.regime).status == "unavailable":
        yield "Regime: unknown"
        return
    vix = "unknown" if regime.vix is None else _VIX_BANDS[bisect_right(_VIX_LEVELS, regime.vix)]
    apart = "" if evaluation.follows_equities else "; it may not bear on this asset"
    yield (
        f"Stock market's regime{stale_label(regime.status == 'stale')}: bias {regime.bias}; "
        f"DEFCON {regime.defcon}; VIX {vix}{apart}"
    )


def _events(evaluation: Evaluation) -> Iterator[str]:
    context, today = evaluation.context, evaluation.today
    if evaluation.is_company:
        report = evaluation.next_earnings
        due = f"in {counted((report.date - today).days, 'day')}" if report else "unknown"
        yield f"Next earnings: {due}"
    coming = filter(is_high_impact, evaluation.coming(context.macro_events))
    days = sorted({(each.date - today).days for each in coming})[:MAX_LISTED]
    listed = "; ".join(f"in {counted(each, 'day')}" for each in days) or "none"
    is_known = usable(context.macro_events) is not None
    yield f"High-impact macro events: {listed if is_known else 'unknown'}"
    if breakers := usable(context.breakers):
        yield f"Recent circuit breakers: {len(breakers)}"


def _options(options: OptionIdea | None) -> Iterator[str]:
    if options is None:
        return
    if (structure := options.structure) and (valuation := structure.valuation):
        kind = "long option" if structure.kind == "long" else structure.kind.replace("_", " ")
        yield (
            f"Option: a {kind}; reward to risk {show_number(valuation.reward_to_risk)}:1; "
            f"{valuation.profit_chance:.0%} chance of profit at expiry"
        )
    else:
        yield "Option: none is proposed"
    if (volatility := options.volatility) and volatility.implied and volatility.realised:
        ratio = one_decimal(volatility.implied / volatility.realised)
        yield f"Implied volatility: {ratio}x realised"


def _stale(fact: Fact[Any]) -> str:
    return stale_label(fact.status == "stale")


def _percent(share: float) -> str:
    return f"{show_number(round(share * 100, 2))}%"


def _change(share: float) -> str:
    return f"{'up' if share >= 0 else 'down'} {one_decimal(abs(share) * 100)}%"
