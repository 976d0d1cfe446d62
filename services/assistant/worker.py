"""Connects the assistant to the streams: its folder, its intents and its responses."""

import asyncio

from services.assistant.decide import GROUP
from services.assistant.dispatch import dispatch
from services.assistant.finish_delegated_work import follow_up, report_dead_letter
from services.assistant.intake import watcher
from services.assistant.queries.base import Sources
from services.assistant.response_files import worker as response_files
from shared.api.book_report import book_report
from shared.bus import Bus, ConsumerConfig, Step, Worker, consume
from shared.config.settings import Settings
from shared.events.base import Event, Output
from shared.events.book import ReadMergedBook
from shared.events.bus_events import EntryDeadLettered
from shared.events.decisions import DecisionMade, DecisionRefused
from shared.events.intents import IntentDue, IntentReceived
from shared.events.jobs import JobFinished
from shared.market.source import Market

READS = (IntentReceived, IntentDue, JobFinished, DecisionMade, DecisionRefused, EntryDeadLettered)


async def run(
    bus: Bus,
    settings: Settings,
    merged_book: ReadMergedBook,
    market: Market,
    consumer_config: ConsumerConfig | None = None,
) -> None:
    async def describe_book() -> list[str]:
        return await book_report(bus, await merged_book(), market, settings.rules)

    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(watcher.watch(bus, settings))
        for each in (
            worker(Sources(bus, settings, describe_book)),
            response_files.worker(settings),
        ):
            tasks.create_task(consume(bus, each, consumer_config))


def worker(sources: Sources) -> Worker:

    async def handle(step: Step[Event]) -> list[Output]:
        match step.event:
            case IntentReceived() as received:
                return await dispatch(step, received, sources)
            case EntryDeadLettered() as letter:
                return await report_dead_letter(step, letter)
        return await follow_up(step, step.event)

    # Concurrent, so that a slow query delays no other.
    return Worker(GROUP, READS, handle, concurrency=16)
