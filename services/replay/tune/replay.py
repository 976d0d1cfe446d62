"""Decides recorded signals again, through the live gates and the live call."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from math import inf

import numpy as np

from services.replay.record import Record
from services.replay.tune.proposal import table_name
from services.replay.tune.trades import WEIGHTS, Trades
from services.replay.whatif import History
from shared.config.rules import Rules
from shared.events.outcomes import SignalGraded
from shared.events.recommendations import Evidence, EvidencePoint, RecommendationMade
from shared.events.verdicts import SignalAdmitted, SignalRejected, SignalVerdict
from shared.trading.call import best_action, features, make_call
from shared.trading.holding import hold_calendar_days
from shared.trading.regime import is_counter_bias
from shared.trading.strategies import Strategy, strategy_for

STREAMS = (SignalVerdict.stream, RecommendationMade.stream, SignalGraded.stream)
_DAY_SECONDS = 86_400


def in_days(at: datetime) -> float:
    return at.timestamp() / _DAY_SECONDS


def first_evidence(record: Record) -> dict[str, Evidence]:
    """By signal id. A revision is left out, as it has seen some of the move that is graded."""
    return {
        each.subject: each.evidence
        for each in record.events
        if isinstance(each, RecommendationMade) and each.revision == 1 and each.evidence
    }


def rejudge(verdicts: Iterable[SignalVerdict], rules: Rules) -> tuple[set[str], dict[str, str]]:
    """The ids that these rules admit, and the gate that first rejects each of the others."""
    history, ids, gates = History(rules), set(), dict[str, str]()
    for recorded in verdicts:
        history.add(verdict := history.rejudge(recorded))
        if isinstance(verdict, SignalAdmitted):
            ids.add(verdict.subject)
        elif isinstance(verdict, SignalRejected):
            gates.setdefault(verdict.subject, verdict.gate)
    return ids, gates


def taken_ids(
    admitted: Iterable[SignalVerdict], evidence: Mapping[str, Evidence], rules: Rules
) -> set[str]:
    return {
        each.subject
        for each in admitted
        if (found := evidence.get(each.subject))
        and make_call(found, strategy_for(each.signal, rules).weights).action == "TAKE"
    }


def read_trades(
    record: Record, evidence: Mapping[str, Evidence], admitted: set[str], rules: Rules
) -> Trades | None:
    """Every filled, graded alert, except those that the trader asked for past the gates."""
    rows, firsts = [], dict[str, SignalVerdict]()
    for verdict in sorted(record.verdicts, key=lambda each: each.at):
        if firsts.setdefault(verdict.subject, verdict) is not verdict:
            continue
        signal, grade = verdict.signal, record.grades.get(verdict.subject)
        found = evidence.get(signal.id) if isinstance(verdict, SignalAdmitted) else None
        if signal.override or grade is None or grade.r is None:
            continue
        has_card, found = found is not None, found or _regime_evidence(verdict)
        strategy = strategy_for(signal, rules)
        amounts = features(found, strategy.weights)
        at, hold = in_days(verdict.at), hold_calendar_days(signal)
        rows.append(
            (
                signal.id,
                at,
                hold,
                max(in_days(grade.known_at), at + hold),
                signal.direction == "BULLISH",
                table_name(signal, strategy),
                grade.r,
                has_card,
                make_call(found, strategy.weights).edge - strategy.weights["take_edge"],
                has_card and signal.id in admitted and best_action(found) == "TAKE",
                [amounts.get(key, 0.0) for key in WEIGHTS],
                _scores(verdict, strategy),
            )
        )
    return Trades._make(map(np.array, zip(*rows, strict=True))) if rows else None


def _regime_evidence(verdict: SignalVerdict) -> Evidence:
    """What a card would have had, of the points that need no context."""
    regime, names = verdict.regime, ["any_alert"]
    if regime.status != "unavailable":
        names += [f"in_{regime.bias.lower()}", f"in_{regime.defcon.lower()}"]
    return Evidence(points=tuple(EvidencePoint(name, 1) for name in names))


def _scores(verdict: SignalVerdict, strategy: Strategy) -> list[float]:
    """In the order of THRESHOLDS."""
    signal, own = verdict.signal, strategy.own
    is_counter = is_counter_bias(signal, verdict.regime.bias) and not own.against_bias
    if own.scored_by == "confidence":
        scores = [None, None, signal.confidence]
    else:
        scores = [signal.score, signal.score if is_counter else None, None]
    return [inf if each is None or own.pre_qualified else each for each in scores]
