"""The context worker: facts for each signal, a fresh regime, and the book on request."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from services.context.build_context import gather_context
from services.context.decide import book_read
from services.context.merged_book import read_with_sectors, record_takes_in_file
from services.context.past_outcomes import FOLLOW_SECONDS, follow_history
from services.context.prefetch import (
    PREFETCH_MOVES_SECONDS,
    PREFETCH_SECONDS,
    START_SECONDS,
    prefetch,
    prefetch_moves,
    wait_until_warm,
)
from services.context.regime.refresh import refresh
from services.context.sources import Sources, open_sources
from shared.api.book_report import book_report
from shared.api.rules import read_record, rules_named
from shared.bus import Bus, ConsumerConfig, Step, Worker, consume
from shared.bus.periodic import repeat
from shared.config.market_sources import market_source
from shared.config.rules_source import pinned
from shared.config.settings import Settings
from shared.events.alerts import Signal
from shared.events.base import Event
from shared.events.contexts import Context, ContextBuilt, Objection
from shared.events.decisions import RevisionOrdered
from shared.events.lookups import BookRead
from shared.events.notices import SignalExpired
from shared.events.regime import RegimePinned, RegimeUnpinned
from shared.events.requests import BookRequested
from shared.events.verdicts import BreakerStored, SignalAdmitted
from shared.market.deadlines import warm_up
from shared.market.priority import reading_for
from shared.market.source import Market

GROUP = "context"
TAKES_SECONDS = 30
READS = (SignalAdmitted, RevisionOrdered, BreakerStored, RegimePinned, RegimeUnpinned)


async def run(
    bus: Bus,
    settings: Settings,
    market: Market,
    consumer_config: ConsumerConfig | None = None,
    on_first_refresh: Callable[[], None] | None = None,
) -> None:
    """Consume, refresh the regime and prefetch, until cancelled."""
    consumer_config, seconds = consumer_config or ConsumerConfig(), settings.poll_seconds
    warm = asyncio.Event() if market_source(settings.market_data).is_remote else None
    async with open_sources(settings, market, bus.clock) as sources, asyncio.TaskGroup() as tasks:
        for worker in workers(sources, warm):
            tasks.create_task(consume(bus, worker, consumer_config))
        grades = partial(follow_history, bus)
        tasks.create_task(repeat("track records", grades, FOLLOW_SECONDS, consumer_config))
        if warm:
            asyncio.get_running_loop().call_later(START_SECONDS, warm.set)
            slow_facts = partial(prefetch, sources, bus)
            tasks.create_task(
                repeat("prefetch", slow_facts, PREFETCH_SECONDS, consumer_config, warm.set)
            )
            await warm_up(market, bus.clock())
        if sources.news:
            tasks.create_task(sources.news.warm_up(bus.clock()))
        regime = partial(refresh, bus, sources)
        tasks.create_task(
            repeat("regime refresh", regime, seconds, consumer_config, on_first_refresh)
        )
        takes = partial(record_takes_in_file, bus, settings.positions_file)
        tasks.create_task(repeat("Takes in the file", takes, TAKES_SECONDS, consumer_config))
        filings = partial(prefetch_moves, sources, bus.clock)
        tasks.create_task(
            repeat("earnings read-ahead", filings, PREFETCH_MOVES_SECONDS, consumer_config)
        )


def workers(sources: Sources, warm: asyncio.Event | None = None) -> list[Worker]:
    """One consumer group for each job, so that slow work never holds up quick work.

    Signals wait for `warm` before their deadlines start.
    """
    return [
        Worker(GROUP, READS, partial(_handle, sources, warm), concurrency=8),
        Worker("book", (BookRequested,), partial(_answer_with_book, sources), concurrency=2),
    ]


async def _handle(
    sources: Sources, warm: asyncio.Event | None, step: Step[Event]
) -> Sequence[Event]:
    if isinstance(event := step.event, RevisionOrdered):
        await wait_until_warm(warm, event.card.expires_at - step.now())
        return [await _rebuild(sources, step, event)]
    if not isinstance(event, SignalAdmitted):
        await refresh(step.bus, sources)
        return []
    signal, expires_at = event.signal, event.expires_at
    await wait_until_warm(warm, expires_at - step.now())
    if step.now() >= expires_at:
        return [SignalExpired(at=step.now(), signal=signal, expires_at=expires_at, stage=GROUP)]
    context = await _gather(step.bus, sources, signal, event.rules_id)
    return [ContextBuilt(at=step.now(), signal=signal, expires_at=expires_at, context=context)]


async def _gather(bus: Bus, sources: Sources, signal: Signal, rules_id: str | None) -> Context:
    """Under the named version of the rules, even if they have changed since."""
    named = await rules_named(bus, rules_id)
    with reading_for("card"), pinned(named or sources.settings.rules):
        context = await gather_context(bus, sources, signal)
    return replace(context, rules_id=rules_id) if named else context


async def _rebuild(sources: Sources, step: Step[Event], order: RevisionOrdered) -> ContextBuilt:
    """Under the latest rules, so that a revision follows a new account size or risk limit."""
    record = await read_record(step.bus)
    rules_id = record.rules_id if record else None
    context = await _gather(step.bus, sources, order.card.signal, rules_id)
    return ContextBuilt(
        at=step.now(),
        signal=order.card.signal,
        expires_at=order.card.expires_at,
        context=context,
        revision=order.revision,
        objection=Objection(by=order.request.by, text=order.request.objection),
    )


async def _answer_with_book(sources: Sources, step: Step[BookRequested]) -> list[BookRead]:
    book, _ = await read_with_sectors(step.bus, sources.settings.positions_file, sources.market)
    lines = await book_report(step.bus, book, sources.market, sources.settings.rules)
    return [book_read(book, lines, step.event.request_id, step.now())]
