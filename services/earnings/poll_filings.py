"""Watching EDGAR for the held and the listed. Starting sets a timer, and so does each poll."""

import asyncio
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta

from services.earnings.llm import SEAT
from shared.api.halt_switch import read_halt
from shared.bus import Bus, ConsumerConfig, Step, Worker, consume
from shared.bus.recovery.loss_records import keep_timers_set
from shared.config.settings import Settings
from shared.events.base import Output, Timer, to_json
from shared.events.contexts import Book, Fact, Take
from shared.events.decisions import DecisionMade
from shared.events.earnings_studies import EARNINGS, FilingsDue, StudyArguments, study_trail
from shared.events.jobs import JobRequested
from shared.events.notices import NoticeRequested, notice_trail
from shared.formats.text import one_line
from shared.market.edgar import filings
from shared.market.edgar.client import REQUESTS_A_SECOND, TIMEOUT_SECONDS, Edgar, NotOnEdgar
from shared.market.source import NoData
from shared.trading.hours import NEW_YORK, last_close, new_york_date
from shared.trading.tickers import normalize_ticker
from shared.views.earnings_study import quarters_of

ReadBook = Callable[[], Awaitable[tuple[Fact[Book], tuple[Take, ...]]]]
Answer = tuple[str, date] | NoData | None

GROUP = "filings"  # And its notices' topic.
LASTING_POLLS = 3
EDGAR_OPENS, EDGAR_CLOSES = time(6), time(22)  # In New York, on weekdays.

_NO_STOCK = re.compile(r"fut|crypto|forex|\bfx\b", re.IGNORECASE)
# What is said when something stays unreadable, and when it is over.
_EDGAR = ("EDGAR cannot be read, so earnings may be missed", "EDGAR can be read again")
_BOOK = ("Your positions cannot be read, so earnings may be missed", "Positions can be read again")


async def run(
    bus: Bus,
    settings: Settings,
    edgar: Edgar,
    read_book: ReadBook,
    consumer_config: ConsumerConfig | None = None,
) -> None:
    """Until cancelled. A worker that is run for one command does not poll."""
    consumer_config, watch = consumer_config or ConsumerConfig(), Watch(settings, edgar, read_book)
    if consumer_config.is_one_off or not watch.is_on:
        await asyncio.Future()
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(
            keep_timers_set(bus, lambda: [watch.timer_after(bus.clock())], consumer_config)
        )
        await consume(bus, Worker(GROUP, (FilingsDue,), watch.handle), consumer_config)


def next_poll(now: datetime, every: timedelta) -> datetime:
    """Counted from EDGAR's opening, so that all replicas and restarts set the same timer."""
    day = new_york_date(now)
    while True:
        opens, closes = (datetime.combine(day, at, NEW_YORK) for at in (EDGAR_OPENS, EDGAR_CLOSES))
        if day.weekday() < 5 and now < closes:
            due = opens if now < opens else opens + ((now - opens) // every + 1) * every
            return min(due, closes).astimezone(UTC)
        day += timedelta(days=1)


def is_fresh(filed: date, now: datetime) -> bool:
    """A release of the last close's day may have come after it, and not yet have been traded."""
    return filed >= new_york_date(last_close(now))


class Watch:
    def __init__(self, settings: Settings, edgar: Edgar, read_book: ReadBook) -> None:
        self._rules, self._edgar, self._read_book = settings.rules.earnings, edgar, read_book
        has_model = not settings.missing_model_hint(SEAT)
        self.is_on = has_model and settings.sec is not None and not edgar.is_off
        self._listed = set(map(normalize_ticker, self._rules.tickers))
        self._held: set[str] = set()  # As last read.
        self._failures: Counter[str] = Counter()  # In a row. A restart only delays a notice.

    def timer_after(self, now: datetime) -> Timer:
        return Timer(FilingsDue(at=next_poll(now, timedelta(minutes=self._rules.poll_minutes))))

    async def handle(self, step: Step[FilingsDue]) -> list[Output]:
        jobs: list[JobRequested] = []
        notices: list[NoticeRequested] = []
        if not await read_halt(step):
            book, takes = await self._read_book()
            watched = self._listed | self._holdings(book) | await _taken(step.bus, takes)
            answers = await self._ask(sorted(set(map(normalize_ticker, watched))))
            jobs = await _jobs(step, answers)
            notices = await self._notices(step, book, answers)
        # The replica that fired it may have a faster clock.
        return [*jobs, *notices, self.timer_after(max(step.now(), step.event.at))]

    def _holdings(self, book: Fact[Book]) -> set[str]:
        if book.value is not None:
            self._held = {
                each.ticker
                for each in book.value.positions
                if each.quantity and not each.expired and not _NO_STOCK.search(each.type)
            }
        return self._held

    async def _ask(self, tickers: Sequence[str]) -> dict[str, Answer]:
        """Side by side, at the client's pace, so that one slow answer holds up no other."""
        seconds = TIMEOUT_SECONDS + len(tickers) / REQUESTS_A_SECOND

        async def ask(ticker: str) -> Answer:
            try:
                async with asyncio.timeout(seconds):
                    return await filings.newest_accession(self._edgar, ticker)
            except TimeoutError:
                return NoData(f"the SEC gave no answer within {seconds:.0f} s")
            except NoData as error:
                return error

        return dict(zip(tickers, await asyncio.gather(*map(ask, tickers)), strict=True))

    async def _notices(
        self, step: Step[FilingsDue], book: Fact[Book], answers: Mapping[str, Answer]
    ) -> list[NoticeRequested]:
        trail = await step.trail(notice_trail(GROUP))
        told = [each.title for each in trail if isinstance(each, NoticeRequested)]
        news, failures = [], []
        for ticker, answer in answers.items():
            if isinstance(answer, NotOnEdgar):
                title = f"{one_line(ticker, 20)} cannot be watched for earnings"
                if ticker in self._listed and title not in told:
                    news.append((title, f"It is in [earnings] tickers, but {answer}."))
            elif isinstance(answer, NoData):
                failures.append(f"Asked about {one_line(ticker, 20)}: {answer}.")
        news += self._if_lasting(_EDGAR, failures[0] if failures else None, told)
        unread = f"{book.source}: {book.note}" if book.value is None else None
        news += self._if_lasting(_BOOK, unread, told)
        return [
            NoticeRequested(at=step.now(), topic=GROUP, title=title, text=text)
            for title, text in news
        ]

    def _if_lasting(
        self, titles: tuple[str, str], cause: str | None, told: Sequence[str]
    ) -> Iterator[tuple[str, str]]:
        trouble, all_clear = titles
        is_told = [each for each in told if each in titles][-1:] == [trouble]
        self._failures[trouble] = self._failures[trouble] + 1 if cause else 0
        if cause and self._failures[trouble] >= LASTING_POLLS and not is_told:
            yield trouble, cause
        elif is_told and not cause:
            yield all_clear, "A release that came meanwhile is studied if it is still fresh."


async def _taken(bus: Bus, takes: Sequence[Take]) -> set[str]:
    """US stocks alone: the future ES is not the company that has that ticker."""
    trails = await bus.trails(each.signal_id for each in takes if not each.foreign_venue)
    return {
        event.card.signal.ticker
        for trail in trails.values()
        for event in trail.events
        if isinstance(event, DecisionMade) and event.card.signal.asset == "stock"
    }


async def _jobs(step: Step[FilingsDue], answers: Mapping[str, Answer]) -> list[JobRequested]:
    """One for each fresh release that has had neither a job nor a prediction."""
    jobs: list[JobRequested] = []
    for ticker, answer in answers.items():
        if not isinstance(answer, tuple) or not is_fresh(answer[1], step.now()):
            continue
        accession = answer[0]
        job = JobRequested(
            at=step.now(),
            job_id=f"{EARNINGS}-{ticker}-{accession}",
            kind=EARNINGS,
            arguments=to_json(StudyArguments(ticker=ticker, live=True, accession=accession)),
        )
        if await step.bus.trail(job.subject, last=1):  # Unguarded: a job at work keeps it growing.
            continue
        quarters = quarters_of(await step.bus.trail(study_trail(ticker)))
        if not any(each.prediction for each in quarters if each.release.accession == accession):
            step.guards[job.subject] = 0
            jobs.append(job)
    return jobs
