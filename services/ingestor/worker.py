"""Runs the webhook, the review handler and, if there is an upstream API, the poller."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial

from services.ingestor.parsing import Patterns
from services.ingestor.poller import Poller
from services.ingestor.review import build_review, read_idea, refuse_repeat
from services.ingestor.store_alerts import Intake
from services.ingestor.webhook import Webhook
from shared.api.follow_rules import restart_on_change
from shared.api.reviews import RECENT_REVIEWS, open_review
from shared.bus import Bus, Step, Worker, consume
from shared.bus.health_data import record_poll
from shared.config.external_services import UpstreamSettings
from shared.config.rules import Rules
from shared.config.settings import Address, Settings
from shared.core.errors import Outage
from shared.events.alerts import AlertRefused, reviews_trail
from shared.events.base import Event
from shared.events.book import ReadMergedBook
from shared.events.requests import ReviewRequested
from shared.events.verdicts import rejections_trail
from shared.net.upstream import Upstream
from shared.trading.hours import is_open


async def run(
    bus: Bus,
    settings: Settings,
    on_listening: Callable[[Address], None] | None = None,
    merged_book: ReadMergedBook | None = None,
) -> None:
    """Take alerts until cancelled. Redis need not be up for it to start."""
    secret = settings.webhook_secret()
    intake = Intake(bus, secret, Patterns(settings.rules.strategies), merged_book)
    settings.rules_source.listeners.append(
        lambda: intake.use_patterns(Patterns(settings.rules.strategies))
    )
    async with (
        Webhook(bus, intake, secret).listening(settings.listen) as address,
        asyncio.TaskGroup() as tasks,
    ):
        if on_listening:
            on_listening(address)
        if settings.upstream:
            poll = partial(_keep_polling, bus, intake, settings.upstream, settings)
            tasks.create_task(restart_on_change(settings.rules_source, _max_age, poll))
        await consume(bus, Worker("ingestor", (ReviewRequested,), partial(_review, settings)))


def _max_age(rules: Rules) -> timedelta:
    own = (each.max_age_minutes or 0 for each in rules.strategies.values())
    return timedelta(minutes=max([rules.gates.max_age_minutes, *own]))


async def _keep_polling(
    bus: Bus, intake: Intake, api: UpstreamSettings, settings: Settings
) -> None:
    async with Upstream(api) as upstream:
        poller = Poller(upstream, intake, bus, _max_age(settings.rules))
        while True:
            if api.poll_hours == "always" or is_open(bus.clock()):
                failure = await poller.poll()
                with suppress(Outage):
                    await record_poll(bus, failure)
            await asyncio.sleep(settings.poll_seconds)


async def _review(settings: Settings, step: Step[ReviewRequested]) -> list[Event]:
    request, now = step.event, step.now()
    if isinstance(idea := read_idea(request, now), AlertRefused):
        return [idea]
    if request.of:
        rejections = await step.bus.trail(request.of)
    else:
        rejections = await step.bus.trail(rejections_trail(idea.ticker, idea.direction), last=1)
    review = build_review(request, idea, rejections, settings.rules.cards, now)
    if isinstance(review, AlertRefused):
        return [review]
    # Through the step: of two replicas that race, one commits and the other retries.
    reviews = await step.trail(reviews_trail(idea.ticker, idea.direction), last=RECENT_REVIEWS)
    others = [each for each in reviews if each.subject != review.subject]
    open_id = await open_review(step.bus, review.signal, others, now)
    return [refuse_repeat(request, review.signal, open_id, now) if open_id else review]
