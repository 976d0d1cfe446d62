"""READ queries: status, open cards, positions, one signal and one job."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Annotated, NamedTuple

import msgspec

from services.assistant.queries.base import Payload, Sources, reply
from services.assistant.replies import Reply
from shared.api.health import read_health
from shared.api.journal import find_trade
from shared.api.open_cards import open_cards
from shared.api.regime import read_regime
from shared.bus import Bus, Transaction
from shared.core.errors import UserError, unknown_signal
from shared.events.base import SignalId
from shared.events.jobs import JobFinished, JobRequested, job_trail
from shared.events.recommendations import RecommendationMade
from shared.formats.numbers import show_price, show_span
from shared.formats.text import counted, one_line
from shared.formats.times import show_time
from shared.render.card import Card, Line
from shared.render.outcome_card import posted_card
from shared.store.journal import read_journal
from shared.views.card import CardView, card_view
from shared.views.event_text import history_lines
from shared.views.halt import show_halt
from shared.views.health import health_lines
from shared.views.regime import show_regime
from shared.views.signal_state import state_of
from shared.views.trade_lines import trade_lines


class OneTrade(Payload, frozen=True):
    trade_id: str | None = None


class OneSignal(Payload, frozen=True):
    signal_id: SignalId


class OneJob(Payload, frozen=True):
    job_id: Annotated[str, msgspec.Meta(min_length=1, max_length=200)]


class TrailText(NamedTuple):
    summary: list[str]
    card: list[str]
    history: list[str]  # Oldest first.
    is_open: bool


async def status(sources: Sources, _: Payload) -> Reply:
    bus = sources.bus
    health = await read_health(bus, sources.settings)
    head, *parts = health_lines(health)
    halt = [f"Halted {show_halt(health.halt)}"] if health.halt else []
    problems = [f"! {each.title}" for each in health.problems]
    if health.redis_outage:
        state = ["The regime and the open cards are unknown"]
    else:
        regime = (await read_regime(Transaction(bus))).in_force(health.at)
        count = len(await open_cards(bus))
        state = [f"Regime: {show_regime(regime)}. Open cards: {count:,}"]
    fixes = (f"Tell the trader: {each.fix}" for each in health.problems[:2])
    lines = [head, *halt, *state, *problems]
    return reply(lines, [head, *state, *parts], *fixes, "READ:CARDS")


async def cards(sources: Sources, _: Payload) -> Reply:
    now = sources.bus.clock()
    views = await open_cards(sources.bus)
    shown = [(card, card.made) for card in views.values() if card.made]
    if not shown:
        return reply(["No card is open."], (), "QUERY_MEMORY:SIGNALS {days: 1}")
    shown.sort(key=lambda each: (each[1].action != "TAKE", each[1].expires_at))
    head = f"{counted(len(shown), 'open card')}, with the committee's call:"
    lines = [f"{made.subject} {card_summary(card, made, now)}" for card, made in shown]
    first = shown[0][1].subject
    return reply([head, *lines], (), f"READ:TRAIL {{signal_id: {first}}}", _approve_action(first))


async def positions(sources: Sources, _: Payload) -> Reply:
    return reply(await sources.describe_book(), (), "READ:TRADES", "READ:CARDS")


async def trades(sources: Sources, request: OneTrade) -> Reply:
    journal = await read_journal(sources.bus)
    trade = find_trade(journal, request.trade_id) if request.trade_id else None
    return reply(trade_lines(journal, trade), (), "READ:POSITIONS")


async def trail(sources: Sources, request: OneSignal) -> Reply:
    head, full, history, is_open = await read_trail_text(sources.bus, request.signal_id)
    history.reverse()
    actions = [_approve_action(request.signal_id)] if is_open else []
    return reply([*head, *history], [*full, "", "Newest first:", *history], *actions)


async def read_trail_text(bus: Bus, signal_id: str) -> TrailText:
    now = bus.clock()
    if not (events := await bus.trail(signal_id)):
        raise unknown_signal(signal_id, "QUERY_MEMORY:SIGNALS lists the ids")
    card = card_view(event for event in events if event.subject == signal_id)
    head = full = [f"{signal_id}: {state_of(events) or 'unknown'}"]
    if made := card.made:
        summary = card_summary(card, made, now)
        laid_out = posted_card(card, now)
        full = [*head, summary, *_card_text(laid_out)]
        unknowns = [f"Unknown: {'; '.join(made.unknowns)}"] if made.unknowns else []
        order = [*map(_line_text, (*laid_out.order, *laid_out.warnings))]
        if laid_out.choices and card.is_open(now):
            names = (f"{each.number} is {each.name}" for each in laid_out.choices)
            order.append(f"Choices: {'; '.join(names)}")
        head = [*head, summary, *order, *unknowns, f"PIVOT: {made.seats.pivot.synthesis}"]
    return TrailText(head, full, history_lines(events), card.is_open(now))


async def job(sources: Sources, request: OneJob) -> Reply:
    job_id = request.job_id
    events = {type(each): each for each in await sources.bus.trail(job_trail(job_id))}
    if isinstance(end := events.get(JobFinished), JobFinished):
        failed = [f"It failed: {end.failure}"] if end.failure else []
        lines = [f"{end.kind} ended {show_time(end.at)}", *failed]
        lines += [line for line in end.summary.splitlines() if line != end.failure]
        return replace(reply(lines), job_id=job_id, file=end.file)
    if isinstance(start := events.get(JobRequested), JobRequested):
        waited = show_span(sources.bus.clock() - start.at)
        line = f"{start.kind} was requested {waited} ago, and has not ended."
        again = f"READ:JOB {{job_id: {job_id}}}"
        return replace(reply([line], (), again, "READ:STATUS"), job_id=job_id)
    raise UserError(f"no job has the id {one_line(job_id, 200)}")


def card_summary(card: CardView, made: RecommendationMade, now: datetime) -> str:
    signal, plan = made.signal, made.plan
    parts = [f"{signal.named_idea}: {made.action} {made.seats.pivot.conviction}"]
    takes = made.context.hindsight.takes
    if made.action == "TAKE" and takes and takes.shows_no_edge:
        parts.append("this strategy's TAKEs have not beaten the rest")
    if plan:
        entry, stop, target = map(show_price, (plan.entry, plan.stop, plan.targets[0]))
        parts.append(f"entry {entry} stop {stop} target {target}")
    else:
        parts.append("no levels")
    if made.revision > 1:
        parts.append(f"revision {made.revision}")
    if card.outcome:
        parts.append("expired" if card.outcome == "EXPIRED" else f"trader said {card.outcome}")
    if card.is_open(now):
        parts += ["being re-evaluated"] if card.pending_revision else []
        parts += [counted(len(made.unknowns), "unknown")] if made.unknowns else []
        parts.append(f"{show_span(made.expires_at - now)} left")
    return ", ".join(parts)


def _line_text(line: Line) -> str:
    text = f"{line.label}: {line.text}" if line.label else line.text
    return f"{text} {line.url}" if line.site else text


def _card_text(card: Card) -> Iterator[str]:
    yield from map(_line_text, (*card.summary, *card.figures))
    for section in card.text_sections:
        yield f"{section.name}:"
        yield from (f"- {_line_text(line)}" for line in section.lines)


def _approve_action(signal_id: str) -> str:
    return f"APPROVE {{signal_id: {signal_id}, approval_token}}, if the trader gives you its token"
