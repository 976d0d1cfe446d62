"""Looking again and again, and speaking once when something has changed and stayed so."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime

import structlog
from msgspec.structs import replace

from services.watchdog import decide
from services.watchdog.channels import Channel
from services.watchdog.decide import BLIND, RESTARTED, Change, Patience, Voice
from services.watchdog.outage_file import OutageNote
from shared.api.health import HEALTH_TIMEOUT_SECONDS
from shared.bus import Bus, Transaction, transact
from shared.config.settings import Settings
from shared.core.errors import Outage
from shared.events.alarms import ALARMS_TRAIL, AlarmEvent, AlarmRaised, incident_trail
from shared.views.health import Health
from shared.views.problems import REDIS, Problem, redis_problem

log = structlog.get_logger()

_AWAY, _BACK = Change(REDIS, True), Change(REDIS, False)
_FAILURES_TO_TELL = 4


class Lookout:
    """The watchdog's own, or with `only` a deputy that minds that one trouble, and Redis.

    What has been told is on the alarms' trail, so any number may look at once. The watchdog
    leaves its alarms on the stream, from which each channel is served. A deputy cannot count on
    that, and sends its own, as anyone must while Redis is away.
    """

    def __init__(
        self,
        bus: Bus,
        settings: Settings,
        channels: Sequence[Channel],
        patience: Patience,
        only: str | None = None,
    ) -> None:
        self._bus, self._settings, self._channels = bus, settings, channels
        self._patience, self._only = patience, only
        self._voice = Voice(socket.gethostname(), () if only else tuple(c.name for c in channels))
        self._note = OutageNote(settings.data_dir)
        self._noticed: dict[Change, datetime] = {}
        self._looked = self._fresh_start = bus.clock()
        self._last_word: str | None = None  # Names the next outage alike on every machine.
        self._run_id: str | None = None
        self._failures = 0  # Of the look itself, in a row.
        self._sending = asyncio.TaskGroup()
        self.redis_is_well = asyncio.Event()

    async def keep_looking(self, read: Callable[[], Awaitable[Health]]) -> None:
        async with self._sending:
            while True:
                try:
                    await self._look(read)
                    self._failures = 0
                except Exception:  # The workers that share this process must go on.
                    log.exception("the health check failed")
                    self._fail()
                await asyncio.sleep(self._patience.look)

    async def _look(self, read: Callable[[], Awaitable[Health]]) -> None:
        seen: Sequence[Problem] = ()
        try:
            async with asyncio.timeout(2 * HEALTH_TIMEOUT_SECONDS):
                health = await read()
                if not (cause := health.redis_outage):
                    self._mind_restart(health.redis_run_id)
                    await self._weigh(health)
                    self.redis_is_well.set()
                    return
                seen = health.troubles
        except (Outage, TimeoutError) as error:
            cause = str(error) or "It does not answer."
        self.redis_is_well.clear()
        self._miss_redis(redis_problem(cause, seen))

    def _fail(self) -> None:
        self.redis_is_well.clear()
        self._noticed = {}
        self._failures += 1
        if self._failures >= _FAILURES_TO_TELL and not self._only:
            self._raise_without_redis(BLIND)

    def _mind_restart(self, run_id: str | None) -> None:
        """A server that is started again at once is back before any look can miss it."""
        if run_id and self._run_id and run_id != self._run_id:
            self._noticed, self._fresh_start = {}, self._bus.clock()
            self._raise_without_redis(RESTARTED)
        self._run_id = run_id or self._run_id

    def _notice(self, changes: set[Change]) -> dict[Change, float]:
        """How long each has lasted. A long gap between looks was a sleep, and proves nothing."""
        now = self._bus.clock()
        gap = (now - self._looked).total_seconds()
        if not 0 <= gap <= self._patience.look + self._patience.settle / 2:
            self._noticed, self._fresh_start = {}, now
        self._looked = now
        self._noticed = {change: self._noticed.get(change, now) for change in changes}
        return {change: (now - since).total_seconds() for change, since in self._noticed.items()}

    async def _weigh(self, health: Health) -> None:
        patience, poll = self._patience, self._settings.poll_seconds
        trail = await self._bus.trail(ALARMS_TRAIL, last=1)
        changes = decide.changes(health, decide.open_alarms(trail), self._voice.host)
        if self._only:  # The all-clear is the watchdog's to give.
            changes &= {Change(self._only, True)}
        outage = self._note.read()
        self._last_word = trail[-1].at.isoformat() if trail and not outage else None
        lasted = self._notice(changes | {_BACK} if outage else changes)
        if outage and self._may_clear(outage, lasted[_BACK]):
            await self._record_outage(outage)
        settled = (self._bus.clock() - self._fresh_start).total_seconds()
        if due := [
            change
            for change in changes
            if lasted[change] >= decide.wait_for(change, health, patience, poll)
            and settled >= decide.settling_for(change, patience, poll)
        ]:
            await self._announce(due, health)

    def _may_clear(self, outage: AlarmRaised, well_for: float) -> bool:
        if self._only:  # A deputy lets the watchdog go first, and cannot vouch for its check.
            return outage.key == REDIS and well_for >= 3 * self._patience.clear
        return well_for >= self._patience.clear

    async def _announce(self, due: list[Change], health: Health) -> None:
        async def tell(transaction: Transaction) -> Sequence[AlarmEvent]:
            told = decide.open_alarms(await transaction.trail(ALARMS_TRAIL, last=1))
            return decide.announce(due, health.troubles, told, self._voice, transaction.now())

        for event in await transact(self._bus, tell):
            assert isinstance(event, AlarmEvent)
            self._speak(event)

    def _miss_redis(self, trouble: Problem) -> None:
        lasted = self._notice({_AWAY})[_AWAY]
        self._fresh_start = self._bus.clock()
        if lasted >= self._patience.restart:
            self._raise_without_redis(trouble)

    def _raise_without_redis(self, trouble: Problem) -> None:
        key, now = trouble.key, self._bus.clock()
        if key in self._settings.rules.watchdog.ignore:
            return
        spell = f"{key}/after/{self._last_word}" if self._last_word else f"{key}/{now}"
        alarm = decide.raised(trouble, spell, {}, Voice(self._voice.host), now)
        if self._note.claim(alarm, even_unwritten=not self._only):
            self._speak(alarm)

    async def _record_outage(self, alarm: AlarmRaised) -> None:
        async def tell(transaction: Transaction) -> Sequence[AlarmEvent]:
            trails = await transaction.trails([ALARMS_TRAIL, incident_trail(alarm.spell)], last=1)
            if trails[incident_trail(alarm.spell)]:
                return []
            told = {**decide.open_alarms(trails[ALARMS_TRAIL]), **alarm.still_open}
            all_clear = decide.cleared(alarm.key, told, self._voice, transaction.now())
            return [replace(alarm, still_open=told), all_clear]

        events = await transact(self._bus, tell)
        self._note.drop()
        if events and isinstance(all_clear := events[-1], AlarmEvent):
            self._speak(all_clear)

    def _speak(self, alarm: AlarmEvent) -> None:
        if isinstance(alarm, AlarmRaised):
            log.error(f"alarm: {alarm.title}", key=alarm.key, detail=" ".join(alarm.text.split()))
        else:
            log.warning(f"all clear: {alarm.title}", key=alarm.key)
        for channel in self._channels:
            if channel.name not in alarm.owed_to:
                self._sending.create_task(channel.insist(alarm, self._patience.look / 5))
