"""Runs past alerts through the desk's own rules, in one process and in the order of time."""

from collections.abc import Awaitable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, time, timedelta
from itertools import groupby
from multiprocessing.connection import Connection
from typing import NamedTuple, TypeVar

from services.approvals.decide import expire
from services.auditor.baseline import baseline_ends
from services.auditor.in_advance import grade_in_advance
from services.auditor.record_volatility import record_day
from services.context.build_context import build_context
from services.context.merged_book import read_positions
from services.gatekeeper.admissions import Admissions
from services.gatekeeper.decide import Alert, add_admission, judge
from services.gatekeeper.filters import Day
from services.replay.memory_bus import MemoryBus, Rank
from services.replay.model_budget import open_committee
from services.replay.past import Past, past_sources
from services.replay.progress import Progress, tracked
from services.replay.second_core import Prepared, prepare_ahead
from services.whale_timer import worker as whale_timer
from shared.bus import Step, Worker
from shared.config.rules import Rules
from shared.config.settings import Settings
from shared.core.errors import Outage
from shared.core.log import log
from shared.events.base import Event, Output, tag_of
from shared.events.book import MergedBook
from shared.events.bus_events import EntryDeadLettered
from shared.events.contexts import ContextBuilt
from shared.events.outcomes import SignalGraded
from shared.events.posts import CardPosted, Post, PromptPosted
from shared.events.recommendations import RecommendationMade
from shared.events.verdicts import SignalAdmitted, SignalVerdict, Verdict, WhaleRouted
from shared.events.whales import WhaleDue, WhalePrompted
from shared.formats.text import one_line
from shared.market.deadlines import without_deadlines
from shared.market.source import Market
from shared.portfolio.limits import Realised, check_limits
from shared.portfolio.open_risk import open_risk
from shared.trading.holding import hold_of
from shared.trading.hours import NEW_YORK, new_york_date, next_close
from shared.views.card import CardView
from shared.views.track_records import TrackRecords

T = TypeVar("T")

MARGIN = timedelta(days=7)  # A trade may start after its alert, and is measured the night after.

_POST = Post(surface="terminal")  # Cards and prompts count as shown at once.
_NO_TRADES = Realised({}, ())


class Run(NamedTuple):
    events: list[Event]  # In the order in which the desk would have stored them.
    ended_at: datetime


async def run_past(
    past: Past,
    settings: Settings,
    market: Market,
    now: datetime,
    progress: Progress,
    helper: Connection | None = None,
) -> Run:
    """No verdict depends on a card or a grade, so the gates go first, which tells when to stop."""
    verdicts = list(_judge(past, settings.rules))
    ends_at = end_of_run(past.last_at, _last_trade_ends(verdicts, past.last_at), now)
    async with open_committee(replace(settings, anonymous_prompts=True)) as committee:
        with without_deadlines():
            desk = _Desk(past, settings, market, committee, ends_at)
            await desk.open()
            pairs = list(zip(past.alerts, verdicts, strict=True))
            every = 1 if settings.card_llm else 50
            prepared = prepare_ahead(verdicts, ends_at, helper)
            async for alert, verdict in tracked(pairs, "Alerts", progress, every):
                await desk.advance_to(alert.at)
                await desk.handle(alert, verdict, next(prepared))
            await desk.fire_timers(ends_at)
    return Run(desk.bus.events, ends_at)


def end_of_run(last_alert: datetime, last_trade_ends: datetime, now: datetime) -> datetime:
    """Never past the start of today, so that a second run stops where the first did."""
    today = datetime.combine(new_york_date(now), time(), NEW_YORK)
    return max(last_alert, min(last_trade_ends + MARGIN, today))


def _judge(past: Past, rules: Rules) -> Iterator[Verdict]:
    used_ids: set[str] = set()
    for _, alerts in groupby(past.alerts, lambda alert: rules.gates.day_of(alert.at)):
        admitted = Admissions()
        for alert in alerts:
            regime = past.regimes[alert.at].stored.in_force(alert.at)
            day = Day(alert.at, regime, admitted, used_ids)
            yield (verdict := judge(alert, day, rules))
            if isinstance(verdict, SignalAdmitted):
                add_admission(verdict, day, rules)


def _last_trade_ends(verdicts: Sequence[Verdict], last_alert: datetime) -> datetime:
    """When every signal's hold will be over, and those of the random entries after it."""
    latest = {
        (each.signal.asset, hold_of(each.signal)): each.at
        for each in verdicts
        if isinstance(each, SignalVerdict)
    }
    ends = (baseline_ends(asset, at, hold) for (asset, hold), at in latest.items())
    return max(ends, default=last_alert)


class _Desk:
    """What follows a verdict. Whatever happens later is a timer, so no step sees the future."""

    def __init__(
        self, past: Past, settings: Settings, market: Market, committee: Worker, ends_at: datetime
    ) -> None:
        self.bus = MemoryBus(starts_at := past.alerts[0].at)
        self._regimes, self._rules, self._market = past.regimes, settings.rules, market
        self._sources, self._ends_at = past_sources(settings, market), ends_at
        self._committee = committee
        self._whales = whale_timer.worker(settings.rules, has_discord=False)
        self._close = next_close(starts_at)
        self._records, self._applied = TrackRecords(), 0

    async def open(self) -> None:
        path = self._sources.settings.positions_file
        self._book = MergedBook(file=await read_positions(path, self._market, self.bus.clock()))
        self._open_risk = open_risk(self._book)

    async def advance_to(self, at: datetime) -> None:
        while self._close <= at:
            await self.fire_timers(self._close)
            await record_day(self.bus, self._market, self._rules.options.rate_pct)
            self._close = next_close(self._close)
        await self.fire_timers(at)

    async def fire_timers(self, until: datetime) -> None:
        for event in self.bus.advance_to(until):
            if type(event) is WhaleDue:
                self.bus.store(*await self._work(self._whales, event))

    async def handle(self, alert: Alert, verdict: Verdict, prepared: Prepared) -> None:
        self.bus.store(alert, verdict)
        if isinstance(verdict, SignalAdmitted):
            for built in await self._try("context", verdict, self._context(verdict, prepared)):
                self._post(await self._work(self._committee, built))
        elif isinstance(verdict, WhaleRouted):
            self._post(await self._work(self._whales, verdict))
        if isinstance(verdict, SignalVerdict):
            await self._grade(verdict, prepared)

    async def _context(self, admitted: SignalAdmitted, prepared: Prepared) -> list[ContextBuilt]:
        signal, now, expires_at = admitted.signal, admitted.at, admitted.expires_at
        limits = check_limits(_NO_TRADES, self._open_risk, self._rules.risk, now)
        view, held = self._regimes[now].polled, (self._book, dict[str, str]())
        for event in self.bus.events[self._applied :]:
            self._records.apply(event)
        self._applied = len(self.bus.events)
        past = self._records.past_outcomes(signal)  # No notes: only live models read them.
        context = await build_context(
            self.bus, self._sources, signal, view, held, limits, past, prepared.facts()
        )
        return [ContextBuilt(at=now, signal=signal, expires_at=expires_at, context=context)]

    async def _grade(self, verdict: SignalVerdict, prepared: Prepared) -> None:
        """The auditor stores one night's grades in the order in which they became known."""
        own, rank = await self.bus.trail(verdict.subject), Rank()
        events: Sequence[Event] | None = prepared.grading
        if events is None or len(own) > 2:  # A prepared grade knows only this alert and verdict.
            grading = grade_in_advance(own, self._market, self._ends_at)
            events = await self._try("auditor", verdict, grading)
        for event in events:
            if isinstance(event, SignalGraded):
                rank = event.grade.known_at, event.grade.starts_at, event.subject
            self.bus.schedule(event, rank)

    def _post(self, outputs: Sequence[Output]) -> None:
        """Nobody answers, so every card expires."""
        self.bus.store(*outputs)
        for each in outputs:
            if isinstance(each, RecommendationMade):
                posted = CardPosted(at=each.at, signal_id=each.subject, post=_POST)
                card = CardView(revisions=(each,), posted=posted)
                self.bus.schedule(expire(each, card, each.expires_at))
            elif isinstance(each, WhalePrompted):
                self.bus.store(PromptPosted(at=each.at, signal_id=each.subject, post=_POST))

    async def _work(self, worker: Worker, event: Event) -> Sequence[Output]:
        step = Step(self.bus, f"{worker.group}/{len(self.bus.events)}", [event])
        return await self._try(worker.group, event, worker.handle(step))

    async def _try(self, worker: str, event: Event, step: Awaitable[Sequence[T]]) -> Sequence[T]:
        """As on the desk, a step that fails is a dead letter, and the other signals go on."""
        try:
            return await step
        except Outage:
            raise
        except Exception as error:
            log.exception("step failed", worker=worker, signal_id=event.subject)
            letter = EntryDeadLettered(
                at=self.bus.clock(),
                about=event.signal_id if isinstance(event, WhaleDue) else event.subject,
                worker=worker,
                source=event.stream,
                entry_id=f"0-{len(self.bus.events)}",
                entry_type=tag_of(event),
                error=one_line(f"{type(error).__name__}: {error}", 500),
            )
            self.bus.store(letter)
            return ()
