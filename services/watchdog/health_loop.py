"""Checks health at intervals, and announces each change once it has lasted long enough."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime

from msgspec.structs import replace

from services.watchdog import decide
from services.watchdog.channels import Channel
from services.watchdog.decide import CHECK_FAILING, REDIS_RESTARTED, Change, Sender, Timing
from services.watchdog.outage_file import OutageFile
from shared.api.health import HEALTH_TIMEOUT_SECONDS
from shared.bus import Bus, Transaction, transact
from shared.config.settings import Settings
from shared.core.errors import Outage
from shared.core.log import log
from shared.events.alarms import ALARMS_TRAIL, AlarmEvent, AlarmRaised, incident_trail
from shared.views.health import Health
from shared.views.problems import REDIS, Problem, redis_problem

_REDIS_DOWN, _REDIS_BACK = Change(REDIS, True), Change(REDIS, False)
_FAILURES_BEFORE_ALARM = 4


class HealthLoop:
    """The watchdog's loop or, given `only`, a backup that checks just that problem and Redis.

    Open alarms are on the alarms trail, so any number of loops may run at once. The watchdog puts
    its alarms on the stream, which each channel consumes. A backup cannot rely on those consumers,
    so it sends directly, as every loop does while Redis is unreachable.
    """

    def __init__(
        self,
        bus: Bus,
        settings: Settings,
        channels: Sequence[Channel],
        timing: Timing,
        only: str | None = None,
    ) -> None:
        self._bus, self._settings, self._channels = bus, settings, channels
        self._timing, self._only = timing, only
        self._sender = Sender(socket.gethostname(), () if only else tuple(c.name for c in channels))
        self._outage_file = OutageFile(settings.data_dir)
        self._first_seen: dict[Change, datetime] = {}
        self._checked_at = self._grace_began = bus.clock()
        self._last_alarm_at: str | None = None  # So all hosts give an outage one id.
        self._run_id: str | None = None
        self._failures = 0  # Consecutive failures of the check itself.
        self._sending = asyncio.TaskGroup()
        self.redis_is_up = asyncio.Event()

    async def run(self, read: Callable[[], Awaitable[Health]]) -> None:
        async with self._sending:
            while True:
                try:
                    await self._check(read)
                    self._failures = 0
                except Exception:  # The workers that share this process must go on.
                    log.exception("the health check failed")
                    self._count_failure()
                await asyncio.sleep(self._timing.check_interval)

    async def _check(self, read: Callable[[], Awaitable[Health]]) -> None:
        problems: Sequence[Problem] = ()
        try:
            async with asyncio.timeout(2 * HEALTH_TIMEOUT_SECONDS):
                health = await read()
                if not (cause := health.redis_outage):
                    self._detect_restart(health.redis_run_id)
                    await self._update_alarms(health)
                    self.redis_is_up.set()
                    return
                problems = health.problems
        except (Outage, TimeoutError) as error:
            cause = str(error) or "It does not answer."
        self.redis_is_up.clear()
        self._on_redis_outage(redis_problem(cause, problems))

    def _count_failure(self) -> None:
        self.redis_is_up.clear()
        self._first_seen = {}
        self._failures += 1
        if self._failures >= _FAILURES_BEFORE_ALARM and not self._only:
            self._raise_without_redis(CHECK_FAILING)

    def _detect_restart(self, run_id: str | None) -> None:
        """Redis can restart between two checks, so compare its run id."""
        if run_id and self._run_id and run_id != self._run_id:
            self._first_seen, self._grace_began = {}, self._bus.clock()
            self._raise_without_redis(REDIS_RESTARTED)
        self._run_id = run_id or self._run_id

    def _durations(self, changes: set[Change]) -> dict[Change, float]:
        """How long each change has lasted. A long gap between checks was a sleep: start again."""
        now = self._bus.clock()
        gap = (now - self._checked_at).total_seconds()
        if not 0 <= gap <= self._timing.check_interval + self._timing.grace_period / 2:
            self._first_seen, self._grace_began = {}, now
        self._checked_at = now
        self._first_seen = {change: self._first_seen.get(change, now) for change in changes}
        return {change: (now - since).total_seconds() for change, since in self._first_seen.items()}

    async def _update_alarms(self, health: Health) -> None:
        timing, poll = self._timing, self._settings.poll_seconds
        trail = await self._bus.trail(ALARMS_TRAIL, last=1)
        changes = decide.changes(health, decide.open_alarms(trail), self._sender.host)
        if self._only:  # Only the watchdog sends the all-clear.
            changes &= {Change(self._only, True)}
        outage = self._outage_file.read()
        self._last_alarm_at = trail[-1].at.isoformat() if trail and not outage else None
        lasted = self._durations(changes | {_REDIS_BACK} if outage else changes)
        if outage and self._may_clear(outage, lasted[_REDIS_BACK]):
            await self._record_outage(outage)
        since_start = (self._bus.clock() - self._grace_began).total_seconds()
        if due := [
            change
            for change in changes
            if lasted[change] >= decide.required_duration(change, health, timing, poll)
            and since_start >= decide.grace_period(change, timing, poll)
        ]:
            await self._announce(due, health)

    def _may_clear(self, outage: AlarmRaised, up_seconds: float) -> bool:
        if self._only:  # A backup lets the watchdog go first, and clears only Redis outages.
            return outage.key == REDIS and up_seconds >= 3 * self._timing.clear_after
        return up_seconds >= self._timing.clear_after

    async def _announce(self, due: list[Change], health: Health) -> None:
        async def decide_events(transaction: Transaction) -> Sequence[AlarmEvent]:
            alarms = decide.open_alarms(await transaction.trail(ALARMS_TRAIL, last=1))
            return decide.announce(due, health, alarms, self._sender, transaction.now())

        for event in await transact(self._bus, decide_events):
            assert isinstance(event, AlarmEvent)
            self._log_and_send(event)

    def _on_redis_outage(self, problem: Problem) -> None:
        lasted = self._durations({_REDIS_DOWN})[_REDIS_DOWN]
        self._grace_began = self._bus.clock()
        if lasted >= self._timing.restart_allowance:
            self._raise_without_redis(problem)

    def _raise_without_redis(self, problem: Problem) -> None:
        key, now = problem.key, self._bus.clock()
        if key in self._settings.rules.watchdog.ignore:
            return
        incident_id = (
            f"{key}/after/{self._last_alarm_at}" if self._last_alarm_at else f"{key}/{now}"
        )
        alarm = decide.raised(problem, incident_id, {}, Sender(self._sender.host), now)
        if self._outage_file.claim(alarm, fall_back_to_memory=not self._only):
            self._log_and_send(alarm)

    async def _record_outage(self, alarm: AlarmRaised) -> None:
        async def decide_events(transaction: Transaction) -> Sequence[AlarmEvent]:
            trails = await transaction.trails(
                [ALARMS_TRAIL, incident_trail(alarm.incident_id)], last=1
            )
            if trails[incident_trail(alarm.incident_id)]:
                return []
            alarms = {**decide.open_alarms(trails[ALARMS_TRAIL]), **alarm.still_open}
            all_clear = decide.cleared(alarm.key, alarms, self._sender, transaction.now())
            return [replace(alarm, still_open=alarms), all_clear]

        events = await transact(self._bus, decide_events)
        self._outage_file.delete()
        if events and isinstance(all_clear := events[-1], AlarmEvent):
            self._log_and_send(all_clear)

    def _log_and_send(self, alarm: AlarmEvent) -> None:
        if isinstance(alarm, AlarmRaised):
            log.error(f"alarm: {alarm.title}", key=alarm.key, detail=" ".join(alarm.text.split()))
        else:
            log.warning(f"all clear: {alarm.title}", key=alarm.key)
        for channel in self._channels:
            if channel.name not in alarm.owed_to:
                self._sending.create_task(
                    channel.send_until_accepted(alarm, self._timing.check_interval / 5)
                )
