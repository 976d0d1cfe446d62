"""The immutable snapshot of a Take, and the checks before it is exported."""

import hashlib
import json
from datetime import datetime

import msgspec
from msgspec.structs import replace

from shared.core.errors import UserError
from shared.events.base import to_json
from shared.events.control import DeskHalted
from shared.events.decisions import DecisionMade, Recheck, Snapshot
from shared.events.options import Candidate, OptionIdea
from shared.events.recommendations import RecommendationMade
from shared.formats.times import show_time
from shared.trading.holding import hold_of
from shared.views.card import CardView
from shared.views.halt import show_halt
from shared.views.option_choices import chosen
from shared.views.option_text import order_text, result_rows

_NOT_TAKEN = {
    None: "has not been decided",
    "WATCHING": "is being watched, and has not been taken",
    "PASS": "was passed",
    "EXPIRED": "expired without being taken",
}


def build_snapshot(
    made: RecommendationMade, check: Recheck, at: datetime, choice: int | None
) -> Snapshot:
    signal, plan = made.signal, made.plan
    order = chosen(made, choice)
    context = {
        "timeframe": signal.timeframe,
        "alert_type": signal.alert_type,
        "strategy": signal.strategy_name,
        "hold": hold_of(signal),
        "bias_regime": check.regime.bias,
        "defcon": check.regime.defcon,
        "committee": made.seats.pivot,
        "plan": plan,
        "size": made.seats.risk.size,
        "options": _as_taken(made.options, order) if made.options and order else made.options,
        "choice": choice,
        "order": order and order_text(signal.ticker, order),
        "recheck": check,
        "unknowns": made.unknowns,
        "facts": made.context,
    }
    snapshot = Snapshot(
        advisory_id=signal.id,
        symbol=signal.ticker,
        direction=signal.direction,
        htf_bias="BIAS_UP" if signal.direction == "BULLISH" else "BIAS_DOWN",
        reasoning_mode="entry_evaluation",
        price=check.price,
        reference_price=plan.entry if plan else check.card_price,
        sl_offset_pct=round(plan.stop / plan.entry - 1, 8) if plan else None,
        tp_offset_pct=round(plan.targets[0] / plan.entry - 1, 8) if plan else None,
        position_size=float(plan.shares) if plan and plan.shares is not None else None,
        created_at=at,
        expiration_timestamp=made.expires_at,
        reasoning_context=to_json(context),
        content_hash="",
    )
    return replace(snapshot, content_hash=content_hash(snapshot))


def _as_taken(idea: OptionIdea, order: Candidate) -> OptionIdea:
    """A program that reads `structure` and `contracts` must get the order that was taken."""
    if order.structure == idea.structure:
        return idea
    lines = tuple(map(str, result_rows(idea, order)))
    return replace(
        idea,
        lines=lines,
        structure=order.structure,
        contracts=order.contracts,
        risk_usd=order.risk_usd,
    )


def content_hash(snapshot: Snapshot) -> str:
    """SHA-256 of the snapshot's other fields, as compact JSON with sorted keys."""
    fields = json.loads(msgspec.json.encode(snapshot))
    del fields["content_hash"]
    canonical = json.dumps(fields, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()


def approved(
    signal_id: str, card: CardView, now: datetime, halt: DeskHalted | None = None
) -> Snapshot:
    """The snapshot of a Take that is still valid. Otherwise raises UserError with the cause."""
    snapshot = card.final.snapshot if isinstance(card.final, DecisionMade) else None
    if snapshot is None:
        raise UserError(f"{signal_id} {_NOT_TAKEN[card.outcome] if card.made else 'has no card'}")
    if now >= snapshot.expiration_timestamp:
        when = show_time(snapshot.expiration_timestamp)
        raise UserError(f"{signal_id} was taken, but its approval expired {when}")
    if halt:
        raise UserError(f"{signal_id} was taken, but the desk is halted {show_halt(halt)}")
    if snapshot.content_hash != content_hash(snapshot):
        raise UserError(f"the snapshot of {signal_id} does not match its hash")
    return snapshot
