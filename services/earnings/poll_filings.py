"""Poll EDGAR on a timer for new earnings releases of held and configured tickers."""

import asyncio
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta

from services.earnings.llm import SEAT
from services.earnings.study_store import read_quarters
from shared.api.halt_switch import read_halt
from shared.bus import Bus, ConsumerConfig, Step, Worker, consume
from shared.config.settings import Settings
from shared.events.base import Output, Timer, to_json
from shared.events.book import MergedBook, ReadMergedBook
from shared.events.contexts import Book, Fact, Take
from shared.events.decisions import DecisionMade
from shared.events.earnings_studies import EARNINGS, FilingsDue, StudyArguments
from shared.events.jobs import JobRequested
from shared.events.notices import NoticeRequested, notice_trail
from shared.formats.text import one_line
from shared.market.edgar import filings
from shared.market.edgar.client import REQUESTS_A_SECOND, TIMEOUT_SECONDS, Edgar, NotOnEdgar
from shared.market.source import NoData
from shared.trading.hours import NEW_YORK, last_close, new_york_date
from shared.trading.tickers import normalize_ticker

Latest = tuple[str, date] | NoData | None

GROUP = "filings"  # And its notices' topic.
FAILURES_BEFORE_NOTICE = 3
EDGAR_OPENS, EDGAR_CLOSES = time(6), time(22)  # In New York, on weekdays.

_NOT_A_STOCK = re.compile(r"fut|crypto|forex|\bfx\b", re.IGNORECASE)
# Notice titles for a persistent failure and for its recovery.
_EDGAR = ("EDGAR cannot be read, so earnings may be missed", "EDGAR can be read again")
_BOOK = ("Your positions cannot be read, so earnings may be missed", "Positions can be read again")


async def run(
    bus: Bus,
    settings: Settings,
    edgar: Edgar,
    merged_book: ReadMergedBook,
    consumer_config: ConsumerConfig | None = None,
) -> None:
    """Poll until cancelled. A worker started for a single command does not poll."""
    poller = FilingsPoller(settings, edgar, merged_book)
    if (consumer_config and consumer_config.is_one_off) or not poller.is_enabled:
        await asyncio.Future()
    worker = Worker(GROUP, (FilingsDue,), poller.handle, next_timers=poller.next_timers)
    await consume(bus, worker, consumer_config)


def next_poll(now: datetime, every: timedelta) -> datetime:
    """Return the next poll time, counted from EDGAR's opening so that all replicas agree."""
    day = new_york_date(now)
    while True:
        opens, closes = (datetime.combine(day, at, NEW_YORK) for at in (EDGAR_OPENS, EDGAR_CLOSES))
        if day.weekday() < 5 and now < closes:
            due = opens if now < opens else opens + ((now - opens) // every + 1) * every
            return min(due, closes).astimezone(UTC)
        day += timedelta(days=1)


def is_fresh(filed: date, now: datetime) -> bool:
    """Whether it may be untraded: a release dated the last close's day may have followed it."""
    return filed >= new_york_date(last_close(now))


class FilingsPoller:
    def __init__(self, settings: Settings, edgar: Edgar, merged_book: ReadMergedBook) -> None:
        self._settings, self._edgar, self._merged_book = settings, edgar, merged_book
        has_model = not settings.missing_model_hint(SEAT)
        self.is_enabled = has_model and settings.sec is not None and not edgar.is_off
        self._held: set[str] = set()  # As last read.
        self._failures: Counter[str] = Counter()  # Consecutive. A restart only delays a notice.

    @property
    def _listed(self) -> set[str]:
        return set(map(normalize_ticker, self._settings.rules.earnings.tickers))

    def next_timers(self, now: datetime) -> list[Timer]:
        every = timedelta(minutes=self._settings.rules.earnings.poll_minutes)
        return [Timer(FilingsDue(at=next_poll(now, every)))]

    async def handle(self, step: Step[FilingsDue]) -> list[Output]:
        outputs: list[Output] = []
        if not await read_halt(step):
            book = await self._merged_book()
            watched = (
                self._listed | self._holdings(book) | await _taken_tickers(step.bus, book.takes)
            )
            answers = await self._latest_filings(sorted(set(map(normalize_ticker, watched))))
            outputs += await _new_jobs(step, answers)
            outputs += await self._notices(step, book.file, answers)
        # The replica that fired it may have a faster clock.
        return [*outputs, *self.next_timers(max(step.now(), step.event.at))]

    def _holdings(self, book: MergedBook) -> set[str]:
        """While the file cannot be read, what it last listed is still watched."""
        if book.file.value is not None:
            self._held = {
                each.ticker
                for each in book.file.value.positions
                if each.quantity and not each.expired and not _NOT_A_STOCK.search(each.type)
            }
        recorded = (each for each in book.holdings if each.source == "journal")
        return self._held | {each.ticker for each in recorded if each.asset == "stock"}

    async def _latest_filings(self, tickers: Sequence[str]) -> dict[str, Latest]:
        """Query tickers concurrently, within the rate limit, so one slow reply delays no other."""
        seconds = TIMEOUT_SECONDS + len(tickers) / REQUESTS_A_SECOND

        async def latest_filing(ticker: str) -> Latest:
            try:
                async with asyncio.timeout(seconds):
                    return await filings.newest_accession(self._edgar, ticker)
            except TimeoutError:
                return NoData(f"the SEC gave no answer within {seconds:.0f} s")
            except NoData as error:
                return error

        return dict(zip(tickers, await asyncio.gather(*map(latest_filing, tickers)), strict=True))

    async def _notices(
        self, step: Step[FilingsDue], book: Fact[Book], answers: Mapping[str, Latest]
    ) -> list[NoticeRequested]:
        trail = await step.trail(notice_trail(GROUP))
        sent = [each.title for each in trail if isinstance(each, NoticeRequested)]
        notices, failures = [], []
        for ticker, answer in answers.items():
            if isinstance(answer, NotOnEdgar):
                title = f"{one_line(ticker, 20)} cannot be watched for earnings"
                if ticker in self._listed and title not in sent:
                    notices.append((title, f"It is in [earnings] tickers, but {answer}."))
            elif isinstance(answer, NoData):
                failures.append(f"Asked about {one_line(ticker, 20)}: {answer}.")
        notices += self._outage_notices(_EDGAR, failures[0] if failures else None, sent)
        book_error = f"{book.source}: {book.note}" if book.value is None else None
        notices += self._outage_notices(_BOOK, book_error, sent)
        return [
            NoticeRequested(at=step.now(), topic=GROUP, title=title, text=text)
            for title, text in notices
        ]

    def _outage_notices(
        self, titles: tuple[str, str], cause: str | None, sent: Sequence[str]
    ) -> Iterator[tuple[str, str]]:
        failure_title, recovery_title = titles
        is_reported = [each for each in sent if each in titles][-1:] == [failure_title]
        self._failures[failure_title] = self._failures[failure_title] + 1 if cause else 0
        if cause and self._failures[failure_title] >= FAILURES_BEFORE_NOTICE and not is_reported:
            yield failure_title, cause
        elif is_reported and not cause:
            yield recovery_title, "A release that came meanwhile is studied if it is still fresh."


async def _taken_tickers(bus: Bus, takes: Sequence[Take]) -> set[str]:
    """Return the US stocks that were taken. The future ES is not the company with that ticker."""
    trails = await bus.trails(each.signal_id for each in takes if not each.foreign_venue)
    return {
        event.card.signal.ticker
        for trail in trails.values()
        for event in trail.events
        if isinstance(event, DecisionMade) and event.card.signal.asset == "stock"
    }


async def _new_jobs(step: Step[FilingsDue], answers: Mapping[str, Latest]) -> list[JobRequested]:
    """Return a job for each fresh release that has neither a job nor a prediction."""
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
        if await step.bus.trail(job.subject, last=1):  # Unguarded: a running job appends to it.
            continue
        quarters = await read_quarters(step.bus, ticker)
        if not any(each.prediction for each in quarters if each.release.accession == accession):
            step.guards[job.subject] = 0
            jobs.append(job)
    return jobs
