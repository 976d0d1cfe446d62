"""The budget: each request is reserved before it is sent, and settled afterwards."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import date, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from msgspec.structs import asdict, replace

from shared.bus import Bus
from shared.bus.step import Transaction, transact
from shared.config.rules import Rules
from shared.events.base import Event
from shared.events.control import HALT_TRAIL
from shared.events.model_calls import (
    CallFinished,
    CallReserved,
    Limit,
    ProviderPaused,
    Spent,
    budget_trail,
    job_budget_trail,
    provider_trail,
)
from shared.events.notices import NoticeRequested
from shared.llm.prices import Price
from shared.llm.provider import Request
from shared.llm.results import Result, Tokens
from shared.views.halt import active_halt
from shared.views.model_spending import (
    Cap,
    JobBudget,
    Refusal,
    add_spend,
    cards_cap,
    day_spend,
    job_budget_cap,
    job_spend,
    jobs_cap,
    last_pause,
    refusal,
)

PAUSE_MINUTES = 15

_RECENT_NOTICES = 20  # One a day, and their posts.
_LOOK_AGAIN_SECONDS = 0.2


class Call(NamedTuple):
    about: str
    model: str
    provider: str
    request: Request
    price: Price
    seat: str
    job_id: str | None


class _Books(NamedTuple):
    """What a call's fate rests on."""

    day: Spent  # By the cards, or by all jobs if it is a job's.
    job: Spent | None
    pause: ProviderPaused | None


class Budget:
    """Guarded trails keep it true across replicas. The lock only saves us racing ourselves."""

    def __init__(self, rules: Rules, purse: JobBudget | None) -> None:
        self._rules, self._zone = rules.llm, ZoneInfo(rules.gates.day_timezone)
        self._purse = purse
        self._lock = asyncio.Lock()
        self._in_flight = Counter[str | None]()  # By job.

    @asynccontextmanager
    async def reservation(
        self, bus: Bus, call: Call, wait_until: float
    ) -> AsyncIterator[CallReserved | Refusal]:
        """Leave to make a call, or the reason for refusing it. Left unsettled, it stays counted.

        Calls in flight hold far more dollars than they will cost. So while we have some, a call
        that does not fit waits for them, up to a monotonic time.
        """
        while True:
            async with self._lock:
                awaited = self._may_ease(call) if time.monotonic() < wait_until else ()
                answer = await self._reserve(bus, call, awaited)
                if isinstance(answer, CallReserved):
                    self._in_flight[call.job_id] += 1
                    break
            if answer.by not in awaited:
                break
            await asyncio.sleep(_LOOK_AGAIN_SECONDS)
        try:
            yield answer
        finally:
            if isinstance(answer, CallReserved):
                self._in_flight -= Counter([call.job_id])

    async def settle(
        self, bus: Bus, reserved: CallReserved, result: Result, price: Price, seconds: float
    ) -> CallFinished:
        """Count the real cost in place of the worst, and pause a provider that will not serve."""
        tokens = result.tokens
        counted = price.usd(tokens) if tokens else reserved.counted_usd
        change = (counted or 0) - (reserved.counted_usd or 0)

        async def decide(transaction: Transaction) -> list[Event]:
            books = await _read_books(transaction, reserved.day, reserved.provider, reserved.job_id)
            pause, now = books.pause, transaction.now()
            # A call that set out before the pause ran out says nothing new about the provider.
            news = pause is None or reserved.at >= pause.until
            settled = replace(
                reserved,
                at=now,
                counted_usd=counted,
                price=price.kind,
                spent=add_spend(books.day, 0, change, price.kind),
                job_spent=add_spend(books.job, 0, change, price.kind) if books.job else None,
            )
            finished = CallFinished(
                **asdict(settled),
                outcome=result.outcome,
                failure=result.failure,
                input_tokens=tokens.input if tokens else None,
                output_tokens=tokens.output if tokens else None,
                latency_ms=round(seconds * 1000),
                ends_pause=pause is not None and news and result.outcome == "ok",
            )
            if news and result.outcome in ("bad_key", "no_credit"):
                return [finished, *_pausing(finished, pause)]
            return [finished]

        async with self._lock:
            finished, *_ = await transact(bus, decide)
        assert isinstance(finished, CallFinished)
        return finished

    def _may_ease(self, call: Call) -> tuple[Limit, ...]:
        """The caps that will have more room once our calls in flight are settled."""
        if self._in_flight[call.job_id]:
            return ("daily_usd", "jobs_daily_usd", "max_usd")
        return ("jobs_daily_usd",) if self._in_flight else ()

    def _caps(self, call: Call, books: _Books) -> list[Cap]:
        if self._purse and books.job:
            return [
                job_budget_cap(self._purse, books.job, call.seat),
                jobs_cap(self._rules, books.day),
            ]
        return [cards_cap(self._rules, books.day)]

    async def _reserve(
        self, bus: Bus, call: Call, awaited: tuple[Limit, ...]
    ) -> CallReserved | Refusal:
        request, price = call.request, call.price
        worst = price.usd(Tokens(request.max_input_tokens, request.max_output_tokens))
        answers: list[CallReserved | Refusal] = []

        async def decide(transaction: Transaction) -> list[Event]:
            now = transaction.now()
            day = self._day(now)
            books = await _read_books(transaction, day, call.provider, call.job_id)
            caps = self._caps(call, books)
            is_halted = active_halt(await transaction.trail(HALT_TRAIL, last=1)) is not None
            if refused := refusal(worst, caps, books.pause, now, is_halted=is_halted):
                answers.append(refused)
                # An empty purse is the job's own news, which its result gives.
                capped = "daily" in refused.by and refused.by not in awaited
                return await self._cap_notice(transaction, call, refused) if capped else []
            reserved = CallReserved(
                at=now,
                call_id=f"{day}/{'j' if call.job_id else ''}{books.day.calls + 1}",
                about=call.about,
                agent=request.question.agent,
                model=call.model,
                day=day,
                provider=call.provider,
                prompt_hash=request.question.prompt_hash,
                counted_usd=worst,
                price=price.kind,
                spent=add_spend(books.day, 1, worst, price.kind),
                job_id=call.job_id,
                job_spent=add_spend(books.job, 1, worst, price.kind) if books.job else None,
                documents=request.question.documents,
            )
            answers.append(reserved)
            return [reserved]

        await transact(bus, decide)
        return answers[-1]

    async def _cap_notice(
        self, transaction: Transaction, call: Call, refused: Refusal
    ) -> list[Event]:
        """The day's one notice for cards, or its one for jobs, unless it has been given."""
        topic, title = "budget", "Model budget reached"
        effect = "The rules take its seat, and cards still go out"
        mend = f"To allow more, raise [llm] {refused.by} in rules.toml and restart"
        if call.job_id:
            topic, title = "jobs-budget", "Model budget for jobs reached"
            effect = "Jobs go without its answers, and cards have a budget of their own"
            mend = "A change to rules.toml needs a restart"
        notice = NoticeRequested(
            at=transaction.now(),
            topic=topic,
            title=title,
            text=f"A model was not asked: {refused.cause}. {effect}. "
            f"The count starts again at midnight, {self._zone.key}. {mend}.",
        )
        earlier = await transaction.trail(notice.subject, last=_RECENT_NOTICES)
        days = {self._day(each.at) for each in earlier if isinstance(each, NoticeRequested)}
        return [] if self._day(notice.at) in days else [notice]

    def _day(self, at: datetime) -> date:
        return at.astimezone(self._zone).date()


async def _read_books(
    transaction: Transaction, day: date, provider: str, job_id: str | None
) -> _Books:
    subjects = [budget_trail(day, of_jobs=job_id is not None), provider_trail(provider)]
    subjects += [job_budget_trail(job_id)] if job_id else []
    budget, pauses, *purse = (await transaction.trails(subjects, last=1)).values()
    return _Books(day_spend(budget), job_spend(*purse) if purse else None, last_pause(pauses))


def _pausing(failed: CallFinished, before: ProviderPaused | None) -> list[Event]:
    """A pause, with a notice unless it only prolongs the one before."""
    cause, until = str(failed.failure), failed.at + timedelta(minutes=PAUSE_MINUTES)
    pause = ProviderPaused(at=failed.at, provider=failed.provider, cause=cause, until=until)
    effect = "Jobs go without its answers" if failed.job_id else "The rules take its seats"
    notice = NoticeRequested(
        at=failed.at,
        topic="provider",
        title="Model calls paused",
        text=f"{failed.model} cannot be asked: {cause}. {effect}, and cards still go out. "
        f"It is tried again after {PAUSE_MINUTES} minutes, or at once with a new key.",
        ping=True,
    )
    return [pause] if before and before.cause == cause else [pause, notice]
