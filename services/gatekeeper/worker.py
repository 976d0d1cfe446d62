"""Connects the gates to the `alerts` stream."""

from datetime import datetime

from msgspec.structs import replace

from services.gatekeeper.decide import Alert, day_so_far, judge_all, shows_admission
from services.gatekeeper.filters import Day
from shared.api.rules import remember
from shared.bus import Bus, Step, Worker
from shared.bus.history import cursor_before, history
from shared.config.rules import Rules
from shared.events.alerts import BreakerReceived, Signal, SignalReceived
from shared.events.base import Event
from shared.events.bus_events import EntryLost
from shared.events.contexts import ContextBuilt
from shared.events.control import HALT_TRAIL, RULES_TRAIL
from shared.events.verdicts import SignalAdmitted, Verdict, day_trail
from shared.views.halt import active_halt
from shared.views.regime import REGIME_TRAILS, regime_view
from shared.views.rules import last_record


def worker(rules: Rules) -> Worker:
    """It judges by the recorded rules, and by the given ones only where none are recorded."""
    unrecorded = rules

    async def handle(step: Step[Alert]) -> list[Event]:
        now = step.now()
        latest = await step.trails((*REGIME_TRAILS, HALT_TRAIL, RULES_TRAIL), last=1)
        record = last_record(latest.pop(RULES_TRAIL))  # A change meanwhile stops the commit.
        rules = remember(record) if record else unrecorded
        is_halted = active_halt(latest.pop(HALT_TRAIL)) is not None
        regime = regime_view(latest).in_force(now)
        today = await step.trail(day_trail(rules.gates.day_of(now)))
        lost = [each.at for each in today if isinstance(each, EntryLost)]
        downstream = await _downstream_signals(step.bus, since=min(lost)) if lost else []
        day = day_so_far(now, regime, today, rules, is_halted=is_halted, downstream=downstream)
        return [
            replace(each, rules_id=record.rules_id)
            if record and isinstance(each, Verdict)
            else each
            for each in await _judge(step, day, rules)
        ]

    return Worker("gatekeeper", (SignalReceived, BreakerReceived), handle, batch=250)


async def _downstream_signals(bus: Bus, since: datetime) -> list[Signal]:
    """Return the signals that reached the context worker, to identify deleted admissions."""
    streams = [ContextBuilt.stream]
    return [
        event.signal
        async for page in history(bus, cursor_before(since, streams), streams)
        for event in page
        if isinstance(event, ContextBuilt) and event.revision == 1
    ]


async def _judge(step: Step[Alert], day: Day, rules: Rules) -> list[Event]:
    """Judge the batch. Most alerts are rejected, so only admitted ids are checked for reuse."""
    while True:
        events = list(judge_all(step.events, day, rules))
        ids = [event.subject for event in events if isinstance(event, SignalAdmitted)]
        trails = await step.trails(ids) if ids else {}
        used = {e.subject for past in trails.values() for e in past if shows_admission(e)}
        if not used:
            return events
        day = day._replace(used_ids=day.used_ids | used)  # This may free a place under the cap.
