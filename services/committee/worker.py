"""Connects the committee to the bus: contexts in, recommendations out."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from services.committee.analysis.prepare import Papers, prepare
from services.committee.decide import build_recommendation, expired
from services.committee.model_seats.debate import Debate, Debated, load_prompts
from services.committee.revisions import dropped, revised
from shared.bus import Bus, ConsumerConfig, Step, Worker, consume
from shared.config.rules import Rules
from shared.config.settings import Settings
from shared.events.base import Output
from shared.events.contexts import ContextBuilt
from shared.events.recommendations import RecommendationMade
from shared.llm.client import Models
from shared.store.images import Images
from shared.views.card import card_view

GROUP = "committee"
SITTINGS_AT_ONCE = 4

# Given the papers, the rules committee's recommendation, and the card that it would replace.
Debater = Callable[
    [Step[ContextBuilt], Papers, RecommendationMade, RecommendationMade | None], Awaitable[Debated]
]


async def run(bus: Bus, settings: Settings, consumer_config: ConsumerConfig | None = None) -> None:
    async with open_worker(settings) as committee:
        await consume(bus, committee, consumer_config)


@asynccontextmanager
async def open_worker(settings: Settings) -> AsyncIterator[Worker]:
    """The committee, with models in whichever seats the settings give them."""
    rules = settings.rules
    if settings.card_llm is None:
        yield worker(rules)
        return
    prompts, images = load_prompts(settings.prompts_dir), Images(settings.data_dir)

    async def debate(
        step: Step[ContextBuilt],
        papers: Papers,
        by_rules: RecommendationMade,
        previous: RecommendationMade | None,
    ) -> Debated:
        # However short a card's life, the trader gets half of what is left of it.
        half_life = (by_rules.expires_at - by_rules.at).total_seconds() / 2
        seconds = min(rules.llm.deadline_seconds, half_life)
        sitting = Debate(step, models, prompts, images, time.monotonic(), seconds)
        return await sitting.hold(papers, by_rules, previous)

    async with Models(settings) as models:
        yield worker(rules, debate)


def worker(rules: Rules, debate: Debater | None = None) -> Worker:
    async def sit(step: Step[ContextBuilt], previous: RecommendationMade | None) -> Output:
        now = step.now()
        if too_late := expired(step.event, now):
            return too_late
        papers = prepare(step.event, rules, now)
        made, answer = build_recommendation(papers), None
        if debate:
            made, answer = await debate(step, papers, made, previous)
        objection = step.event.objection
        return revised(previous, made, objection, answer) if previous and objection else made

    async def handle(step: Step[ContextBuilt]) -> list[Output]:
        built = step.event
        if built.revision == 1:
            return [await sit(step, None)]
        card = card_view(await step.bus.trail(built.subject))
        if too_late := dropped(built, card, step.now()):
            return [too_late]
        made = await sit(step, card.made)
        # This look is the guarded one: a card that was answered meanwhile stays as it was seen.
        card = card_view(await step.trail(built.subject))
        return [dropped(built, card, step.now()) or made]

    return Worker(GROUP, (ContextBuilt,), handle, concurrency=SITTINGS_AT_ONCE if debate else 1)
