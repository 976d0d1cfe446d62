"""Writes the briefing, on a daily timer or on request. The monitor's process runs it."""

import asyncio
import secrets
import time
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from pathlib import Path

import msgspec

from services.briefing import files
from services.briefing.inputs import BriefingSources, read_inputs
from services.briefing.limits import passed_limits
from services.briefing.overnight import STREAMS, Overnight
from services.briefing.position_changes import Totals, compare
from services.briefing.schedule import Schedule, schedule_of
from services.briefing.text import Briefing, Section, markdown, summary
from services.briefing.today import cards_section, health_section, regime_section
from shared.api.halt_switch import read_halt
from shared.api.health import read_health
from shared.api.jobs import is_finished
from shared.api.open_cards import open_cards
from shared.api.regime import read_regime
from shared.bus import Bus, Step, Transaction, Worker, transact
from shared.bus.history import Cursor, cursor_before, history, is_valid_cursor
from shared.config.settings import Settings
from shared.core.errors import UserError
from shared.events.base import Output, Timer, to_json
from shared.events.jobs import JobFinished, JobRequested, finished_trail
from shared.events.notices import NoticeRequested
from shared.formats.times import show_time
from shared.trading.hours import new_york_date

KIND = "briefing"  # The job, its consumer group and its notice's topic.

_FIRST_PERIOD = timedelta(days=1)
_MAX_CLOCK_SKEW = timedelta(hours=4)  # Between our clock and Redis's, which cursors use.


class Bookmark(msgspec.Struct):
    """A briefing's result: where the next one starts."""

    day: date | None = None
    cursor: Cursor = {}
    holdings: Totals | None = None  # From the last briefing that could read the book.


@dataclass(frozen=True)
class BriefingWorker:
    bus: Bus
    settings: Settings
    sources: BriefingSources

    @property
    def schedule(self) -> Schedule:
        return schedule_of(self.settings.rules.briefing)

    async def brief_now(self) -> tuple[Briefing, JobFinished]:
        """Request and finish the job in one commit, so that no worker has to be running."""
        now = self.bus.clock()
        request = JobRequested(at=now, job_id=f"{KIND}-{secrets.token_hex(6)}", kind=KIND)
        attempts = []

        async def decide(transaction: Transaction) -> list[Output]:
            briefing, finished = await self._write(
                transaction, request.job_id, self.schedule.day_of(now)
            )
            attempts.append((briefing, finished))
            return [request, finished, _notice(briefing, finished)]

        await transact(self.bus, decide)
        return attempts[-1]

    async def handle(self, step: Step[JobRequested]) -> list[Output]:
        request, outputs = step.event, list[Output]()
        if request.kind != KIND:
            return []
        now = max(step.now(), request.at)  # The replica that fired it may have a faster clock.
        job_id, day = request.job_id, self.schedule.day_of(now)
        if request.arguments.get("scheduled"):
            outputs += self.next_timer(now)
            if (due := self.schedule.day_due(request.at, now)) is None:
                return outputs
            job_id, day = _daily_id(due), due
        if await is_finished(step, job_id):
            return outputs
        briefing, finished = await self._write(step, job_id, day)
        return [*outputs, finished, _notice(briefing, finished)]

    def next_timer(self, now: datetime) -> list[Timer]:
        if (due := self.schedule.next_after(now)) is None:
            return []
        job_id = _daily_id(self.schedule.day_of(due))
        return [
            Timer(JobRequested(at=due, job_id=job_id, kind=KIND, arguments={"scheduled": True}))
        ]

    async def _write(
        self, transaction: Transaction, job_id: str, day: date
    ) -> tuple[Briefing, JobFinished]:
        now, zone = transaction.now(), self.schedule.zone
        trail = await transaction.trail(finished_trail(KIND), last=1)
        last = next((each for each in trail if isinstance(each, JobFinished)), None)
        bookmark = msgspec.convert(last.result if last else {}, Bookmark)
        briefing, next_bookmark = await self._compose(day, bookmark, last.at if last else None, now)
        suffix = f"{last.at.astimezone(zone):%H%M%S}" if last and bookmark.day == day else None
        failure = None
        try:
            text = markdown(briefing)
            await asyncio.to_thread(files.save, self.settings.data_dir, day, text, suffix)
        except (OSError, UserError) as error:  # Post the summary even if the disk is full.
            cause = error.strerror if isinstance(error, OSError) else error
            failure = f"the briefing could not be saved: {cause}"
            unsaved = Section("File", "not saved", ())
            briefing = Briefing(day, briefing.covers, (*briefing.sections, unsaved))
        return briefing, JobFinished(
            at=now,
            job_id=job_id,
            kind=KIND,
            summary=summary(briefing),
            result=to_json(next_bookmark),
            failure=failure,
            file=None if failure else files.path_of(Path(), day).as_posix(),
        )

    async def _compose(
        self, day: date, bookmark: Bookmark, last_at: datetime | None, now: datetime
    ) -> tuple[Briefing, Bookmark]:
        """Reads from the bus, not the transaction, so that new events do not force a retry."""
        bus, zone, since = self.bus, self.schedule.zone, last_at or now - _FIRST_PERIOD
        trading_day = max(day, new_york_date(now))  # A late briefing may be yesterday's.
        inputs = await read_inputs(self.sources, self.settings.rules.risk, trading_day, now)
        overnight, cursor = await self._read_overnight(bookmark.cursor, since)
        cards = await open_cards(bus)
        regime = await read_regime(Transaction(bus))
        book, holdings = compare(bookmark.holdings, inputs.book)
        limits = await passed_limits(bus, inputs.book, self.settings.rules.risk, since)
        sections = (
            health_section(await read_health(bus, self.settings), await _halt_latency(bus)),
            book,
            overnight.alerts(),
            regime_section(regime.in_force(now)),
            inputs.catalysts,
            cards_section(list(cards.values()), zone),
            overnight.outcomes(),
            overnight.violations(inputs.oversized, limits),
            overnight.spending(self.settings.rules.llm),
        )
        start, end = (show_time(at, zone=zone) for at in (since, now))
        briefing = Briefing(day, f"From {start} to {end}.", sections)
        return briefing, Bookmark(day, cursor, holdings)

    async def _read_overnight(
        self, last_cursor: Cursor, since: datetime
    ) -> tuple[Overnight, Cursor]:
        """The events after the last briefing's cursor or, if that is unusable, after `since`."""
        has_cursor = bool(last_cursor) and await is_valid_cursor(self.bus, last_cursor)
        cursor = cursor_before(since - _MAX_CLOCK_SKEW, STREAMS) | (
            last_cursor if has_cursor else {}
        )
        overnight = Overnight(self.schedule.zone)
        async for page in history(self.bus, cursor, STREAMS):
            for event in page:
                if has_cursor or event.at > since:
                    overnight.add(event)
        return overnight, cursor


def worker(bus: Bus, settings: Settings, briefing_sources: BriefingSources) -> Worker:
    writer = BriefingWorker(bus, settings, briefing_sources)
    return Worker(KIND, (JobRequested,), writer.handle, next_timers=writer.next_timer)


async def _halt_latency(bus: Bus) -> float:
    """Time the two Redis round trips that a halt takes, without storing anything."""
    began = time.perf_counter()
    await read_halt(bus)
    await bus.check_writable()
    return time.perf_counter() - began


def _daily_id(day: date) -> str:
    return f"{KIND}-{day}"


def _notice(briefing: Briefing, finished: JobFinished) -> NoticeRequested:
    return NoticeRequested(at=finished.at, topic=KIND, title=briefing.title, text=finished.summary)
