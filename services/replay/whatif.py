"""Re-evaluates recorded verdicts under other rules, each at its own time and regime."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from math import fsum
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from services.gatekeeper.admissions import Admissions
from services.gatekeeper.decide import add_admission, admission_date, judge_signal
from services.gatekeeper.filters import Day
from shared.config.rules import RiskRules, Rules
from shared.config.strategies import BUILT_IN, entry_of
from shared.events.base import Direction, Record
from shared.events.outcomes import Grade, Result
from shared.events.verdicts import HALTED, SignalAdmitted, SignalRejected, SignalVerdict, Verdict
from shared.trading.confidence_intervals import Mean, day_of, mean, round_statistic, sample_of
from shared.trading.holding import hold_calendar_days

Outcome = Literal["admitted", "rejected"]

# A strategy's keys that no gate reads. A message is read on arrival, and a grade is never redone.
_NOT_GATES = {"message", "hold", "style", "label", "expire_minutes", "expire_candles"} | set(
    RiskRules.__struct_fields__
)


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

    @property
    def r_change(self) -> float:
        return (self.r or 0) * (1 if self.now == "admitted" else -1)


class Change(Record, frozen=True, kw_only=True):
    """A key on which the rules that are tried differ from those in force."""

    key: str
    current: object
    tried: object
    can_flip: bool


class WhatIf(Record, frozen=True, kw_only=True):
    signals: int
    changes: list[Change]
    flips: list[Flip]
    r_change: float  # From taking every admitted signal, on the underlying.
    mean_r_change: Mean  # For each flip that was a trade, with whether it could be luck.
    ungraded: int  # Flips that `r_change` leaves out.


class _History:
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
        admitted = self._days[admission_date(verdict.at, self._rules)]
        # A halt is checked first, so each verdict shows exactly whether one was in force.
        is_halted = isinstance(verdict, SignalRejected) and verdict.gate == HALTED
        return Day(verdict.at, verdict.regime, admitted, self._ids, is_halted)


def what_if(
    verdicts: Sequence[SignalVerdict], grades: Mapping[str, Grade], tried: Rules, current: Rules
) -> WhatIf:
    """`verdicts` must be in their original order. Grades do not affect them."""
    flipped = _flipped(verdicts, tried)
    changes = list(_changes(current, tried))
    is_edited = flipped and any(change.can_flip for change in changes)
    anyway = _flipped(verdicts, current) if is_edited else flipped
    flips = [
        _flip(verdicts[index], verdict, grades, knock_on=knock_on, anyway=index in anyway)
        for index, (verdict, knock_on) in flipped.items()
    ]
    traded = [flip for flip in flips if flip.r is not None]
    holds = (
        hold_calendar_days(verdicts[index].signal)
        for index, flip in zip(flipped, flips, strict=True)
        if flip.r is not None
    )
    days = [day_of(flip.at) for flip in traded]
    return WhatIf(
        signals=len(verdicts),
        changes=changes,
        flips=flips,
        r_change=change_in_r(flips),
        mean_r_change=mean(sample_of(days, [flip.r_change for flip in traded], holds)),
        ungraded=sum(flip.result is None for flip in flips),
    )


def change_in_r(flips: Sequence[Flip]) -> float:
    return round_statistic(fsum(flip.r_change for flip in flips))


def _flipped(
    verdicts: Sequence[SignalVerdict], rules: Rules
) -> dict[int, tuple[SignalVerdict, bool]]:
    """Map the index of each flip to its new verdict and whether it is a knock-on."""
    replayed, original, flipped = _History(rules), _History(rules), {}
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
    )


def _outcome(verdict: Verdict) -> Outcome:
    """An alert that waits for a screenshot is not admitted: its confirmation is another signal."""
    return "admitted" if isinstance(verdict, SignalAdmitted) else "rejected"


def _reason(verdict: Verdict) -> str | None:
    return verdict.reason if isinstance(verdict, SignalRejected) else None


def _changes(current: Rules, tried: Rules) -> Iterator[Change]:
    for table, keys in asdict(tried).items():
        if table != "strategies":
            for key, was, value in _differences(getattr(current, table), keys):
                name = f"[{table}] {key}"
                yield Change(key=name, current=was, tried=value, can_flip=table == "gates")
    for name in current.strategies | tried.strategies:
        table = f"[strategies.{name}]"
        if name not in BUILT_IN and (name in current.strategies) != (name in tried.strategies):
            was, value = (
                "declared" if name in each.strategies else None for each in (current, tried)
            )
            yield Change(key=table, current=was, tried=value, can_flip=True)
        for key, was, value in _differences(entry_of(name, current), entry_of(name, tried)):
            can_flip = key not in _NOT_GATES
            yield Change(key=f"{table} {key}", current=was, tried=value, can_flip=can_flip)


def _differences(current: Struct, tried: Struct) -> Iterator[tuple[str, object, object]]:
    for key, value in asdict(tried).items():
        if value != (was := getattr(current, key)):
            yield key, was, value
