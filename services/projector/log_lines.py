"""Builds each log's line from its event. `docs/reference/logs.md` lists the keys."""

from typing import Any

import msgspec

from shared.events.alerts import Signal
from shared.events.contexts import Fact
from shared.events.decisions import CardExpired, DecisionMade, DecisionRefused
from shared.events.model_calls import CallFinished
from shared.events.options import OptionIdea
from shared.events.outcomes import SignalGraded
from shared.events.recommendations import RecommendationMade, Usage
from shared.events.verdicts import (
    BreakerStored,
    SignalAdmitted,
    SignalRejected,
    Verdict,
    WhaleRouted,
)
from shared.events.whales import WhaleExpired
from shared.trading.holding import hold_of
from shared.views.grade_and_fill_text import UNDERLYING
from shared.views.track_record_text import track_record_json

# Increment this when a line changes: that rebuilds the live logs in the new form.
FORMAT = 12

Line = dict[str, Any]

_ROUTING = "alert_type_routing"
# Only the decision log uses these approval terms.
_OUTCOMES = {"TAKE": "APPROVED", "PASS": "REJECTED", "WATCHING": "PENDING"}


def verdict_line(verdict: Verdict | WhaleExpired) -> Line:
    reason: str | None
    match verdict:
        case SignalAdmitted():
            about, reason = _signal_fields(verdict.signal), None
            reached = "override" if verdict.signal.override else "all_passed"
        case SignalRejected():
            about, reached, reason = _signal_fields(verdict.signal), verdict.gate, verdict.reason
        case WhaleRouted():
            about, reached = _signal_fields(verdict.signal), _ROUTING
            reason = "Whale alert routed away from the committee until confirmed"
        case WhaleExpired():
            about, reached, reason = _signal_fields(verdict.signal), "whale_flow", "whale_expired"
        case BreakerStored():
            about = {"signal_id": verdict.signal_id, "ticker": None, "direction": None}
            about |= {"score": None, "alert_type": "circuit_breaker"}
            reached = _ROUTING
            reason = f"Circuit breaker {verdict.breaker.trigger} stored as context"
        case _:
            raise TypeError(f"no log line for {type(verdict).__name__}")
    return {
        "timestamp": verdict.at,
        **about,
        "defcon": verdict.regime.defcon,
        "bias_regime": verdict.regime.bias,
        "passed": reason is None,
        "reject_reason": reason,
        "filter_reached": reached,
        "regime_status": verdict.regime.status,
        **_strategy_fields(None if isinstance(verdict, BreakerStored) else verdict.signal),
        "rules_id": None if isinstance(verdict, WhaleExpired) else verdict.rules_id,
    }


def recommendation_line(made: RecommendationMade) -> Line:
    context, pivot, plan = made.context, made.seats.pivot, made.plan
    override, usage, data = made.signal.override, made.usage or Usage(), made.completeness
    return {
        "timestamp": made.at,
        **_signal_fields(made.signal),
        "bias_regime": context.regime.bias,
        "defcon": context.regime.defcon,
        "vix": context.regime.vix,
        "open_positions_count": context.exposure.open_count if context.exposure else None,
        "catalysts_macro": _count(context.macro_events),
        "catalysts_ticker": _count(context.ticker_events),
        "conviction": pivot.conviction,
        "action": pivot.action,
        "sector": context.sector.value or "Unknown",
        "nick_decision": None,  # The trader's decision, filled in later.
        "outcome": None,
        "entry": plan.entry if plan else None,
        "stop": plan.stop if plan else None,
        "targets": plan.targets if plan else (),
        "made_by": made.made_by,
        "unknowns": made.unknowns,
        "headlines": context.headlines,
        "filings": context.filings,
        "data_completeness": data and round(data.known / data.total, 2),
        "key_gaps": data and data.key_gaps,
        "recent_takes_count": len(context.takes),
        "override": override is not None,
        "override_of": override.of if override else None,
        "revision": made.revision,
        "models": {result.seat: result.model for result in made.seat_results},
        "model_calls": usage.calls,
        "tokens": usage.input_tokens + usage.output_tokens,
        "cost_usd": usage.usd,
        "fallback_seats": {
            result.seat: result.failure for result in made.seat_results if result.failure
        },
        "struck": {result.seat: result.removed for result in made.seat_results if result.removed},
        "marked": {result.seat: result.marked for result in made.seat_results if result.marked},
        "options": _option_fields(made.options) if made.options else None,
        **_strategy_fields(made.signal),
        "track_record": track_record_json(made),
        "rules_id": context.rules_id,
    }


def audit_line(event: DecisionMade | DecisionRefused | CardExpired) -> Line:
    """A decision, a refused attempt and an expiry all have every key."""
    card = event.card
    request = None if isinstance(event, CardExpired) else event.request
    made = event if isinstance(event, DecisionMade) else None
    refusal = event.cause if isinstance(event, DecisionRefused) else None
    shown_at = card.shown_at if card else None
    delay = request.at - shown_at if request and shown_at else None
    if made:
        outcome = _OUTCOMES[made.request.decision]
    else:
        outcome = "EXPIRED" if refusal in (None, "expired") else "REFUSED"
    return {
        "timestamp": event.at,
        "signal_id": event.subject,
        "advisory_id": event.subject,
        "ticker": card.signal.ticker if card else None,
        "direction": card.signal.direction if card else None,
        "decision": request.decision if request else "EXPIRED",
        "outcome": outcome,
        "accepted": refusal is None,
        "refused_because": refusal,
        "user_id": request.by.user_id if request else None,
        "user_name": request.by.name if request else None,
        "surface": request.by.surface if request else None,
        "timestamp_request": shown_at,
        "timestamp_received": request.at if request else None,
        "request_duration_ms": None if delay is None else round(delay.total_seconds() * 1000),
        "reason": request.reason if request else None,
        "committee_action": card.action if card else None,
        "overrode_committee": made is not None and made.overrode,
        "recheck": made.recheck if made else None,
        "state_snapshot": made.snapshot if made else None,
        "revision": request.revision if request else None,
        "card": card and {"price": card.price, "plan": card.plan, "expires_at": card.expires_at},
        **_strategy_fields(card.signal if card else None),
        "choice": made.choice if made else request and request.choice,
        "order": made.snapshot.reasoning_context.get("order") if made and made.snapshot else None,
    }


def call_line(call: CallFinished) -> Line:
    return {
        "timestamp": call.at,
        "call_id": call.call_id,
        "signal_id": None if call.job_id else call.about,
        "job_id": call.job_id,
        "agent": call.agent,
        "model": call.model,
        "prompt_hash": call.prompt_hash,
        "documents": list(call.documents),
        "input_tokens": call.input_tokens,
        "output_tokens": call.output_tokens,
        "cost_usd": call.usd,
        "counted_usd": call.counted_usd,
        "price": call.price,
        "latency_ms": call.latency_ms,
        "outcome": call.outcome,
        "failure": call.failure,
    }


def outcome_line(graded: SignalGraded) -> Line:
    grade = graded.grade
    return {
        "timestamp": graded.at,
        **_signal_fields(graded.signal),
        "result": grade.result,
        "r": grade.r,
        "entry": grade.levels.entry,
        "stop": grade.levels.stop,
        "targets": grade.levels.targets,
        "levels_from": grade.levels.source,
        "starts_at": grade.starts_at,
        "filled_at": grade.filled_at,
        "known_at": grade.known_at,
        "fill": grade.fill,
        "exit": grade.exit,
        "best_r": grade.best_r,
        "worst_r": grade.worst_r,
        "days_held": grade.days_held,
        "notes": grade.notes,
        "measures": UNDERLYING,
        **_strategy_fields(graded.signal),
        "exited_at": grade.exited_at,
        "option": graded.option,
        "option_problem": graded.option_problem,
    }


def _signal_fields(signal: Signal) -> Line:
    score = signal.score
    return {
        "signal_id": signal.id,
        "ticker": signal.ticker,
        "direction": signal.direction,
        "score": int(score) if score is not None and score % 1 == 0 else score,
        "alert_type": signal.alert_type,
    }


def _strategy_fields(signal: Signal | None) -> Line:
    return {"strategy": signal and signal.strategy_name, "hold": signal and hold_of(signal)}


def _option_fields(idea: OptionIdea) -> Line:
    return {key: value for key, value in msgspec.to_builtins(idea).items() if key != "lines"}


def _count(fact: Fact[tuple[Any, ...]]) -> int | None:
    """None for a source that did not answer: unknown is not zero."""
    return None if fact.value is None else len(fact.value)
