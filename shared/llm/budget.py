"""The model budget: reserve each call's worst-case cost, then settle the actual cost."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import date, timedelta
from typing import NamedTuple

from msgspec.structs import asdict, replace

from shared.bus import Bus
from shared.bus.step import Transaction, transact
from shared.config.rules_source import RulesSource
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

_RECENT_NOTICES = 20  # Enough to cover a day's notice and its post events.
_POLL_SECONDS = 0.2


class Call(NamedTuple):
    about: str
    model: str
    provider: str
    request: Request
    price: Price
    seat: str
    job_id: str | None


class _BudgetState(NamedTuple):
    """The stored totals and pause that decide whether a call is allowed."""

    day: Spent  # Card spending, or the spending of all jobs for a job's call.
    job: Spent | None
    pause: ProviderPaused | None


class Budget:
    """Trail guards keep the totals right across replicas. The lock only avoids local retries."""

    def __init__(self, rules: RulesSource, job_budget: JobBudget | None) -> None:
        self._rules = rules
        self._job_budget = job_budget
        self._lock = asyncio.Lock()
        self._in_flight = Counter[str | None]()  # By job.

    @asynccontextmanager
    async def reservation(
        self, bus: Bus, call: Call, wait_until: float
    ) -> AsyncIterator[CallReserved | Refusal]:
        """Yield a reservation or a refusal. A reservation that is never settled stays counted.

        Calls in flight reserve far more than they will cost, so a call that does not fit waits for
        them to settle, until the monotonic time `wait_until`.
        """
        while True:
            async with self._lock:
                awaited = self._caps_to_await(call) if time.monotonic() < wait_until else ()
                answer = await self._reserve(bus, call, awaited)
                if isinstance(answer, CallReserved):
                    self._in_flight[call.job_id] += 1
                    break
            if answer.by not in awaited:
                break
            await asyncio.sleep(_POLL_SECONDS)
        try:
            yield answer
        finally:
            if isinstance(answer, CallReserved):
                self._in_flight -= Counter([call.job_id])

    async def settle(
        self, bus: Bus, reserved: CallReserved, result: Result, price: Price, seconds: float
    ) -> CallFinished:
        """Replace the reserved cost with the actual one. A bad key or no credit pauses calls."""
        tokens = result.tokens
        counted = price.usd(tokens) if tokens else reserved.counted_usd
        change = (counted or 0) - (reserved.counted_usd or 0)

        async def decide(transaction: Transaction) -> list[Event]:
            state = await _read_state(transaction, reserved.day, reserved.provider, reserved.job_id)
            pause, now = state.pause, transaction.now()
            # A call that started before the pause ended says nothing new about the provider.
            is_current = pause is None or reserved.at >= pause.until
            settled = replace(
                reserved,
                at=now,
                counted_usd=counted,
                price=price.kind,
                spent=add_spend(state.day, 0, change, price.kind),
                job_spent=state.job and add_spend(state.job, 0, change, price.kind),
            )
            finished = CallFinished(
                **asdict(settled),
                outcome=result.outcome,
                failure=result.failure,
                input_tokens=tokens.input if tokens else None,
                output_tokens=tokens.output if tokens else None,
                latency_ms=round(seconds * 1000),
                ends_pause=pause is not None and is_current and result.outcome == "ok",
            )
            if is_current and result.outcome in ("bad_key", "no_credit"):
                return [finished, *_pause_events(finished, pause)]
            return [finished]

        async with self._lock:
            finished, *_ = await transact(bus, decide)
        assert isinstance(finished, CallFinished)
        return finished

    def _caps_to_await(self, call: Call) -> tuple[Limit, ...]:
        """Return the caps that will have more room once our calls in flight are settled."""
        if self._in_flight[call.job_id]:
            return ("daily_usd", "jobs_daily_usd", "max_usd")
        return ("jobs_daily_usd",) if self._in_flight else ()

    def _caps(self, call: Call, state: _BudgetState) -> list[Cap]:
        if self._job_budget and state.job:
            return [
                job_budget_cap(self._job_budget, state.job, call.seat),
                jobs_cap(self._rules.current().llm, state.day),
            ]
        return [cards_cap(self._rules.current().llm, state.day)]

    async def _reserve(
        self, bus: Bus, call: Call, awaited: tuple[Limit, ...]
    ) -> CallReserved | Refusal:
        request, price = call.request, call.price
        worst_case_usd = price.usd(Tokens(request.max_input_tokens, request.max_output_tokens))
        answers: list[CallReserved | Refusal] = []

        async def decide(transaction: Transaction) -> list[Event]:
            now = transaction.now()
            day = self._rules.current().gates.day_of(now)
            state = await _read_state(transaction, day, call.provider, call.job_id)
            caps = self._caps(call, state)
            is_halted = active_halt(await transaction.trail(HALT_TRAIL, last=1)) is not None
            if refused := refusal(worst_case_usd, caps, state.pause, now, is_halted=is_halted):
                answers.append(refused)
                # A job reports its own exhausted budget in its result.
                capped = "daily" in refused.by and refused.by not in awaited
                return await self._cap_notice(transaction, call, refused) if capped else []
            reserved = CallReserved(
                at=now,
                call_id=f"{day}/{'j' if call.job_id else ''}{state.day.calls + 1}",
                about=call.about,
                agent=request.question.agent,
                model=call.model,
                day=day,
                provider=call.provider,
                prompt_hash=request.question.prompt.hash,
                counted_usd=worst_case_usd,
                price=price.kind,
                spent=add_spend(state.day, 1, worst_case_usd, price.kind),
                job_id=call.job_id,
                job_spent=state.job and add_spend(state.job, 1, worst_case_usd, price.kind),
                documents=request.question.documents,
            )
            answers.append(reserved)
            return [reserved]

        await transact(bus, decide)
        return answers[-1]

    async def _cap_notice(
        self, transaction: Transaction, call: Call, refused: Refusal
    ) -> list[Event]:
        """Return the budget notice, at most once a day for cards and once for jobs."""
        gates = self._rules.current().gates
        topic, title = "budget", "Model budget reached"
        effect = "The seat falls back to the rules, and cards still go out"
        advice = f"To allow more, raise [llm] {refused.by} in rules.toml"
        if call.job_id:
            topic, title = "jobs-budget", "Model budget for jobs reached"
            effect = "Jobs get no model answers. Cards have a separate budget"
            advice = "To allow more, raise the caps for jobs under [llm] in rules.toml"
        notice = NoticeRequested(
            at=transaction.now(),
            topic=topic,
            title=title,
            text=f"A model call was skipped: {refused.cause}. {effect}. "
            f"The count resets at midnight, {gates.day_timezone}. {advice}.",
        )
        earlier = await transaction.trail(notice.subject, last=_RECENT_NOTICES)
        days = {gates.day_of(each.at) for each in earlier if isinstance(each, NoticeRequested)}
        return [] if gates.day_of(notice.at) in days else [notice]


async def _read_state(
    transaction: Transaction, day: date, provider: str, job_id: str | None
) -> _BudgetState:
    subjects = [budget_trail(day, of_jobs=job_id is not None), provider_trail(provider)]
    subjects += [job_budget_trail(job_id)] if job_id else []
    budget, pauses, *job = (await transaction.trails(subjects, last=1)).values()
    return _BudgetState(day_spend(budget), job_spend(*job) if job else None, last_pause(pauses))


def _pause_events(failed: CallFinished, before: ProviderPaused | None) -> list[Event]:
    """Return a pause, with a notice unless it only extends the previous pause."""
    cause, until = str(failed.failure), failed.at + timedelta(minutes=PAUSE_MINUTES)
    pause = ProviderPaused(at=failed.at, provider=failed.provider, cause=cause, until=until)
    effect = "Jobs get no model answers" if failed.job_id else "Seats fall back to rules"
    notice = NoticeRequested(
        at=failed.at,
        topic="provider",
        title="Model calls paused",
        text=f"{failed.model} cannot be called: {cause}. {effect}, and cards still go out. "
        f"It is tried again after {PAUSE_MINUTES} minutes, or at once with a new key.",
        ping=True,
    )
    return [pause] if before and before.cause == cause else [pause, notice]
