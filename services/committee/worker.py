"""Connects the committee to the bus: contexts in, recommendations out."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from datetime import datetime
from importlib import import_module
from typing import TYPE_CHECKING

from services.committee.analysis.prepare import Analysis, prepare
from services.committee.decide import build_recommendation
from services.committee.revisions import check_dropped, with_revision_summary
from shared.api.rules import rules_named
from shared.bus import Bus, ConsumerConfig, Step, Worker, consume
from shared.config.rules import Rules
from shared.config.settings import Settings
from shared.events.base import Output
from shared.events.contexts import ContextBuilt
from shared.events.notices import SignalExpired
from shared.events.recommendations import RecommendationMade
from shared.views.card import card_view

if TYPE_CHECKING:
    from services.committee.model_seats.debate import DebateResult

GROUP = "committee"
CONCURRENCY = 4  # So that neither a debate nor the pricing of a chain holds up other cards.
# How long a pricing thread may keep the interpreter. Another card waits this long at every await.
SWITCH_SECONDS = 0.0005

# Takes the analysis, the rule-based recommendation, and the card that it would replace.
RunDebate = Callable[
    [Step[ContextBuilt], Analysis, RecommendationMade, RecommendationMade | None],
    Awaitable["DebateResult"],
]


async def run(bus: Bus, settings: Settings, consumer_config: ConsumerConfig | None = None) -> None:
    if settings.market_data != "off":  # So that the first card does not wait for QuantLib.
        await asyncio.to_thread(import_module, "shared.options.models")
        sys.setswitchinterval(SWITCH_SECONDS)
    async with open_worker(settings) as committee:
        await consume(bus, committee, consumer_config)


@asynccontextmanager
async def open_worker(settings: Settings) -> AsyncIterator[Worker]:
    """The committee, with models in whichever seats the settings give them."""
    rules = settings.rules
    if settings.card_llm is None:
        yield worker(rules)
        return
    from services.committee.model_seats.debate import Debate, load_prompts
    from shared.llm.client import Models
    from shared.store.images import Images

    prompts, images = load_prompts(settings.prompts_dir), Images(settings.data_dir)

    async def run_debate(
        step: Step[ContextBuilt],
        analysis: Analysis,
        by_rules: RecommendationMade,
        previous: RecommendationMade | None,
    ) -> "DebateResult":
        # Leave the trader at least half of the time until the card expires.
        half_remaining = (by_rules.expires_at - by_rules.at).total_seconds() / 2
        seconds = min(settings.rules.llm.deadline_seconds, half_remaining)
        debate = Debate(
            step, models, prompts, images, time.monotonic(), seconds, settings.anonymous_prompts
        )
        return await debate.run(analysis, by_rules, previous)

    async with Models(settings) as models:
        yield worker(rules, run_debate)


async def analyse(built: ContextBuilt, rules: Rules, now: datetime) -> Analysis:
    """Pricing a chain takes tens of milliseconds, so it runs off the event loop."""
    if built.context.chain and built.context.chain.value:
        return await asyncio.to_thread(prepare, built, rules, now)
    return prepare(built, rules, now)


def worker(rules: Rules, debate: RunDebate | None = None) -> Worker:
    """`rules` are for a signal whose verdict names none."""

    async def recommend(step: Step[ContextBuilt], previous: RecommendationMade | None) -> Output:
        now = step.now()
        if now >= (expires_at := step.event.expires_at):
            signal = step.event.signal
            return SignalExpired(at=now, signal=signal, expires_at=expires_at, stage=GROUP)
        named = await rules_named(step.bus, step.event.context.rules_id)
        analysis = await analyse(step.event, named or rules, now)
        made, answer = build_recommendation(analysis), None
        if debate:
            made, answer = await debate(step, analysis, made, previous)
        if previous and step.event.objection:
            return with_revision_summary(previous, made, step.event.objection, answer)
        return made

    async def handle(step: Step[ContextBuilt]) -> list[Output]:
        built = step.event
        if built.revision == 1:
            return [await recommend(step, None)]
        card = card_view(await step.bus.trail(built.subject))
        if too_late := check_dropped(built, card, step.now()):
            return [too_late]
        made = await recommend(step, card.made)
        # This read guards the commit, so a card that was answered meanwhile is not replaced.
        card = card_view(await step.trail(built.subject))
        return [check_dropped(built, card, step.now()) or made]

    return Worker(GROUP, (ContextBuilt,), handle, concurrency=CONCURRENCY)
