"""Re-evaluates recorded verdicts and calls under other rules, each at its own time and regime."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date, datetime, timedelta
from itertools import compress
from math import fsum
from typing import Literal

from msgspec.structs import replace

from services.gatekeeper.admissions import Admissions
from services.gatekeeper.decide import add_admission, judge_signal
from services.gatekeeper.filters import Day
from services.replay.record import Record as SignalRecord
from services.replay.record import ideas_in
from services.replay.whatif_calls import Calls, changed_calls, total_and_mean, weights_differ
from services.replay.whatif_rules import Change, rule_changes
from shared.config.rules import Rules
from shared.events.base import Direction, Record
from shared.events.outcomes import Grade, Result, SignalGraded
from shared.events.recommendations import RecommendationMade
from shared.events.verdicts import HALTED, SignalAdmitted, SignalRejected, SignalVerdict, Verdict
from shared.trading.confidence_intervals import (
    Mean,
    adjust_for_multiple_tests,
    round_statistic,
)
from shared.trading.holding import hold_calendar_days

Outcome = Literal["admitted", "rejected"]

_ALPHA = 0.05  # The chance that any of several files is said to differ by luck alone.


class Flip(Record, frozen=True, kw_only=True):
    """A signal that would have gone the other way."""

    signal_id: str
    at: datetime
    ticker: str
    direction: Direction
    alert_type: str
    strategy: str  # Under the rules that are tried.
    was: Outcome
    was_reason: str | None
    now: Outcome
    now_reason: str | None
    knock_on: bool  # It flips only because earlier ones did, through dedup or the cap.
    under_current_rules: bool  # The rules in force would flip it too: they were edited since.
    result: Result | None  # None until it is graded.
    r: float | None
    deferred: bool  # It counts once the slower trades of its day have ended.

    @property
    def r_change(self) -> float:
        return 0 if self.deferred else (self.r or 0) * (1 if self.now == "admitted" else -1)


class WhatIf(Record, frozen=True, kw_only=True):
    signals: int
    changes: list[Change]
    flips: list[Flip]
    r_change: float  # From taking every admitted signal, on the underlying.
    mean_r_change: Mean  # For each flip that was a trade, with whether it could be luck.
    ungraded: int  # Flips that `r_change` leaves out.
    deferred: int  # Likewise.
    calls: Calls | None  # None if the weights are the same.


class History:
    """The signals admitted in one version of history."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._days: defaultdict[date, Admissions] = defaultdict(Admissions)
        self._ids: set[str] = set()

    def rejudge(self, recorded: SignalVerdict) -> SignalVerdict:
        """The signal's strategy is found afresh, whatever was stamped on it."""
        return judge_signal(recorded.signal, self._day_of(recorded), self._rules)

    def add(self, verdict: Verdict) -> None:
        if isinstance(verdict, SignalAdmitted):
            add_admission(verdict, self._day_of(verdict), self._rules)

    def _day_of(self, verdict: Verdict) -> Day:
        admitted = self._days[self._rules.gates.day_of(verdict.at)]
        # A halt is checked first, so each verdict shows exactly whether one was in force.
        is_halted = isinstance(verdict, SignalRejected) and verdict.gate == HALTED
        return Day(verdict.at, verdict.regime, admitted, self._ids, is_halted)


def streams_needed(tried: Iterable[Rules], current: Rules) -> list[str]:
    """Cards are large, so they are read only to try other weights."""
    needs_cards = any(weights_differ(each, current) for each in tried)
    return [SignalVerdict.stream, SignalGraded.stream, *[RecommendationMade.stream] * needs_cards]


def what_if(record: SignalRecord, tried: Rules, current: Rules) -> WhatIf:
    verdicts, grades, deferred = record.verdicts, record.grades, _deferred(record)
    flipped = _flipped(verdicts, tried)
    changes = list(rule_changes(current, tried))
    is_edited = flipped and any(change.can_flip for change in changes)
    anyway = _flipped(verdicts, current) if is_edited else flipped
    flips = [
        _flip(verdicts[index], verdict, grades, deferred, knock_on=knock_on, anyway=index in anyway)
        for index, (verdict, knock_on) in flipped.items()
    ]
    r_change, mean_r_change = total_and_mean(
        [
            (flip.at, verdicts[index].signal, flip.r_change)
            for index, flip in zip(flipped, flips, strict=True)
            if flip.r is not None and not flip.deferred
        ]
    )
    calls = None
    if weights_differ(tried, current):
        rejected = {flip.signal_id for flip in flips if flip.now == "rejected"}
        cards = [card for subject, card in record.cards.items() if subject not in rejected]
        calls = changed_calls(cards, grades, deferred, tried, current)
    return WhatIf(
        signals=len(verdicts),
        changes=changes,
        flips=flips,
        r_change=r_change,
        mean_r_change=mean_r_change,
        ungraded=sum(flip.result is None for flip in flips),
        deferred=sum(flip.deferred for flip in flips),
        calls=calls,
    )


def adjust_for_tries(reports: list[WhatIf]) -> list[WhatIf]:
    """The more files are tried, the more evidence each needs to be called better or worse."""
    if len(reports) == 1:
        return reports
    parts: list[WhatIf | Calls] = [*reports, *(each.calls for each in reports if each.calls)]
    judged = adjust_for_multiple_tests((part.mean_r_change for part in parts), _ALPHA)
    return [
        replace(
            each,
            mean_r_change=judged[each.mean_r_change],
            calls=each.calls
            and replace(each.calls, mean_r_change=judged[each.calls.mean_r_change]),
        )
        for each in reports
    ]


def _deferred(record: SignalRecord) -> set[str]:
    """The ids of the trades that the scorecard does not count yet."""
    from shared.views.scorecard_groups import are_deferred  # It loads NumPy.

    grades, ends, longest = record.grades, {}, 0.0
    for verdict in record.verdicts:
        if grade := grades.get(verdict.subject):
            ends[verdict.subject] = grade.exited_at or grade.known_at
        else:
            longest = max(longest, hold_calendar_days(verdict.signal))
    if not (ends and longest):
        return set()
    # A signal holds others back only if its hold outlasts the last trade, so skip older ones.
    last = max(ends, key=ends.__getitem__)
    start = ends[last] - timedelta(days=longest + 2)
    recent = {last, *(each.subject for each in record.verdicts if each.at >= start)}
    ideas = ideas_in(each for each in record.events if each.subject in recent)
    return set(compress(ideas, are_deferred([*ideas.values()])))


def change_in_r(flips: Sequence[Flip]) -> float:
    return round_statistic(fsum(flip.r_change for flip in flips))


def _flipped(
    verdicts: Sequence[SignalVerdict], rules: Rules
) -> dict[int, tuple[SignalVerdict, bool]]:
    """Map the index of each flip to its new verdict and whether it is a knock-on."""
    replayed, original, flipped = History(rules), History(rules), {}
    for index, recorded in enumerate(verdicts):
        verdict = replayed.rejudge(recorded)
        if _outcome(verdict) != _outcome(recorded):
            by_itself = original.rejudge(recorded)
            flipped[index] = verdict, _outcome(by_itself) == _outcome(recorded)
        replayed.add(verdict)
        original.add(recorded)
    return flipped


def _flip(
    was: SignalVerdict,
    now: SignalVerdict,
    grades: Mapping[str, Grade],
    deferred: Collection[str],
    *,
    knock_on: bool,
    anyway: bool,
) -> Flip:
    signal, grade = now.signal, grades.get(was.subject)
    return Flip(
        signal_id=signal.id,
        at=was.at,
        ticker=signal.ticker,
        direction=signal.direction,
        alert_type=signal.alert_type,
        strategy=signal.strategy_name,
        was=_outcome(was),
        was_reason=_reason(was),
        now=_outcome(now),
        now_reason=_reason(now),
        knock_on=knock_on,
        under_current_rules=anyway,
        result=grade.result if grade else None,
        r=grade.r if grade else None,
        deferred=was.subject in deferred,
    )


def _outcome(verdict: Verdict) -> Outcome:
    """An alert that waits for a screenshot is not admitted: its confirmation is another signal."""
    return "admitted" if isinstance(verdict, SignalAdmitted) else "rejected"


def _reason(verdict: Verdict) -> str | None:
    return verdict.reason if isinstance(verdict, SignalRejected) else None
