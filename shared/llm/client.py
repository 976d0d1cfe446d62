"""The model client: every call has a budget, a deadline, retries and a recorded answer."""

import asyncio
import time
from contextlib import nullcontext
from typing import Any, Self, TypeVar

from shared.bus import Bus, Step
from shared.config.llm import CARD_SEATS, JOB_SEATS, LlmSettings, ProviderSettings
from shared.config.settings import Settings
from shared.core.log import log
from shared.events.jobs import job_trail
from shared.events.model_calls import CallFinished, Limit
from shared.llm.budget import Budget, Call
from shared.llm.hosting import is_local
from shared.llm.messages import Answer, Question
from shared.llm.prices import ASSUMED, LOCAL, Price, find_price
from shared.llm.provider import Provider, Request
from shared.llm.reply_schema import MAX_ENUM_IDS, InvalidReply, read_reply, schema_of
from shared.llm.results import Result
from shared.llm.thinking import Thinking, fallback_thinking, initial_thinking
from shared.views.model_spending import JobBudget, Refusal, usage_in

T = TypeVar("T")

MAX_ATTEMPTS = 3  # At most one is a plain retry; the others change the thinking settings.
MAX_JOB_CALLS = 4  # In flight at once, so that a provider has room left for cards.
_MAX_STABLE_IDS = MAX_ENUM_IDS // 5  # A reply may cite in five places.
_RETRY_SECONDS = 0.5  # Unless the provider names a wait.
_RECORDING_SECONDS = 0.05  # Reserved before a deadline, to store the result.


class Models:
    """Calls the card seats' models or, given a per-job budget, the models of long jobs.

    An async context manager. Entering loads the SDKs and prices for cards, so that no card waits
    for them. Jobs are rare, so theirs load on the first call.
    """

    def __init__(self, settings: Settings, job_budget: JobBudget | None = None) -> None:
        llm = settings.llm.of(JOB_SEATS if job_budget else CARD_SEATS) if settings.llm else None
        self._llm, self._settings = llm or LlmSettings({}, {}), settings
        self._budget, self._for_jobs = (
            Budget(settings.rules_source, job_budget),
            job_budget is not None,
        )
        self._concurrency = asyncio.Semaphore(MAX_JOB_CALLS) if job_budget else nullcontext()
        self._providers: dict[str, Provider] = {}
        self._prices: dict[str, Price] = {}  # By model.
        self._thinking: dict[str, Thinking] = {}  # By seat, where the first choice failed.
        self._ids: dict[str, set[str]] = {}  # By agent: those offered to a hosted model so far.
        self._loading = asyncio.Lock()

    async def __aenter__(self) -> Self:
        for provider in self._llm.providers.values():
            if provider.key is None:
                effect = "jobs cannot run" if self._for_jobs else "its seats use the rules"
                log.warning(f"a model has no key, so {effect}", not_set=provider.key_variable)
            elif not self._for_jobs:
                await self._provider(provider)
        if not self._for_jobs:
            for model in set(self._llm.models.values()):
                await self.price_of(model)
        return self

    async def __aexit__(self, *_: object) -> None:
        while self._providers:
            await self._providers.popitem()[1].close()

    def model_for(self, seat: str) -> str | None:
        """Return the seat's `provider:model`, or None if it has none."""
        return self._llm.models.get(seat)

    async def price_of(self, model: str) -> Price:
        """Return the price of a configured `provider:model`."""
        if model not in self._prices:
            provider = self._llm.providers[model.partition(":")[0]]
            async with self._loading:
                price = await asyncio.to_thread(
                    find_price, self._settings.rules.llm, provider, model
                )
            self._prices.setdefault(model, price)
        return self._prices[model]

    async def ask(
        self, step: Step[Any], name: str, question: Question, kind: type[T], seconds: float
    ) -> Answer[T]:
        """Call the model once per step and `name`. A failure is recorded as an answer too."""
        about = step.event.subject
        return await step.once(
            name,
            lambda: self._answer(step.bus, about, question, kind, seconds),
            Answer[kind],  # type: ignore[valid-type]
        )

    async def _answer(
        self, bus: Bus, about: str, question: Question, kind: type[T], seconds: float
    ) -> Answer[T]:
        seat = question.seat or question.agent
        if (model := self.model_for(seat)) is None:
            return Answer(model="rules", failure=f"no model is set for {seat}")
        provider_name, _, model_name = model.partition(":")
        settings = self._llm.providers[provider_name]
        if settings.key is None:
            return Answer(model=model, failure=f"{settings.key_variable} is not set")

        local = is_local(settings, model_name)
        effort = self._llm.efforts.get(seat)
        thinking = self._thinking.get(seat) or initial_thinking(effort, is_local=local)
        ids = question.ids if local else self._stable_ids(question)
        request = Request(model_name, question, schema_of(kind, ids, local=local), thinking)
        job_id = about.removeprefix(job_trail("")) if self._for_jobs else None
        price = await self.price_of(model)
        call = Call(about, model, settings.account, request, price, seat, job_id)
        provider = await self._provider(settings)
        async with self._concurrency:
            answer = await self._call_with_retries(bus, provider, call, kind, seconds)
        if cause := answer.failure:
            log.warning("a model gave no answer", agent=question.agent, about=about, cause=cause)
        return answer

    def _stable_ids(self, question: Question) -> list[str]:
        """Return the question's ids and the agent's earlier ones, so that its schema settles.

        Hosted providers compile each new schema, which delays the reply, and then cache it.
        """
        ids = self._ids.get(question.agent, set()).union(question.ids)
        self._ids[question.agent] = ids if len(ids) <= _MAX_STABLE_IDS else set(question.ids)
        return sorted(self._ids[question.agent])

    async def _provider(self, settings: ProviderSettings) -> Provider:
        async with self._loading:
            if settings.name not in self._providers:
                self._providers[settings.name] = await asyncio.to_thread(_load_provider, settings)
        return self._providers[settings.name]

    async def _call_with_retries(
        self, bus: Bus, provider: Provider, call: Call, kind: type[T], seconds: float
    ) -> Answer[T]:
        deadline = time.monotonic() + seconds - _RECORDING_SECONDS
        attempts: list[CallFinished] = []
        reply: T | None = None
        failure: str | None = "no time was left to ask"
        refused_by: Limit | None = None
        first, may_retry = call.request.thinking, True
        while time.monotonic() < deadline and len(attempts) < MAX_ATTEMPTS:
            async with self._budget.reservation(bus, call, deadline - seconds / 2) as reserved:
                if isinstance(reserved, Refusal):
                    if not attempts:  # Otherwise report the first attempt's failure.
                        refused_by, failure = reserved
                    break
                sent = time.monotonic()
                reply, result = _parse_result(await _send(provider, call, deadline, seconds), kind)
                took = time.monotonic() - sent
                if result.is_charged and call.price is LOCAL:
                    self._prices[call.model], call = ASSUMED, call._replace(price=ASSUMED)
                finished = await self._budget.settle(bus, reserved, result, call.price, took)
            attempts.append(finished)
            failure, request = result.failure, call.request
            if thinking := fallback_thinking(request.thinking, result, request.question.max_tokens):
                call, wait = call._replace(request=request._replace(thinking=thinking)), 0.0
                seconds_needed = 2 * took if result.outcome == "cut_off" else 0
            elif result.outcome in ("busy", "unreachable") and may_retry:
                wait = _RETRY_SECONDS if result.retry_after is None else result.retry_after
                seconds_needed, may_retry = 2 * wait, False  # The reply needs time too.
            else:
                break
            if seconds_needed >= deadline - time.monotonic():
                break
            await asyncio.sleep(wait)
        if reply is not None and call.request.thinking != first:
            self._thinking[call.seat] = kept = call.request.thinking
            log.info("a model needs other thinking settings", model=call.model, **kept._asdict())
        return Answer(
            model=call.model,
            reply=reply,
            failure=failure,
            usage=usage_in(attempts),
            refused_by=refused_by,
        )


def _load_provider(settings: ProviderSettings) -> Provider:
    if settings.name == "anthropic":
        from shared.llm.anthropic_api import AnthropicApi

        return AnthropicApi(settings)
    from shared.llm.openai_api import OpenAiApi

    return OpenAiApi(settings)


async def _send(provider: Provider, call: Call, deadline: float, seconds: float) -> Result:
    try:
        async with asyncio.timeout(deadline - time.monotonic()):
            return await provider.send(call.request)
    except TimeoutError:
        return Result("timeout", f"no reply within {round(seconds, 1 if seconds < 10 else 0):g} s")
    except Exception as error:  # An SDK error must not lose the card, and may quote the key.
        return Result("rejected", f"the request failed with {type(error).__name__}")


def _parse_result(result: Result, kind: type[T]) -> tuple[T | None, Result]:
    try:
        return read_reply(result.text, kind) if result.outcome == "ok" else None, result
    except InvalidReply as error:
        return None, result._replace(outcome="malformed", failure=str(error))
