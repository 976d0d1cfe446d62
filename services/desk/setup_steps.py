"""Reads how far set-up has come. A step is done only when the record shows that it worked."""

from datetime import datetime
from typing import NamedTuple

from services.desk.request_context import Site
from shared.api.rules import RulesInForce, read_rules
from shared.config.workers import WORKERS
from shared.events.book import MergedBook
from shared.events.posts import CardPosted
from shared.store import queries
from shared.views.feed_health import Feed
from shared.views.signal_history import Query, Row
from shared.views.worker_health import WorkerHealth

_CARDS_CHECKED = 3  # For a post in Discord, which the newest may not have yet.


class Progress(NamedTuple):
    stopped: list[WorkerHealth]  # Of the workers that a card needs.
    market: Feed | None
    in_force: RulesInForce
    first_alert_at: datetime | None  # Of the first that came from outside, and could be read.
    latest: Row | None  # The latest alert, from anywhere.
    card: Row | None  # The latest.
    is_in_discord: bool
    book: MergedBook

    @property
    def done(self) -> dict[str, bool]:
        """The steps that are not optional, in order."""
        return {
            "workers": not self.stopped,
            "market": self.market is not None and self.market.state == "ok",
            "account": self.in_force.rules.risk.account_size is not None,
            "alert": self.first_alert_at is not None,
            "card": self.card is not None,
        }


async def read_progress(site: Site) -> Progress:
    bus, health = site.bus, await site.status_banner.refresh()
    latest, _ = await site.live.read(queries.search, Query()) or ([], 0)
    admitted = await site.live.read(queries.latest_admitted) or []
    cards = [row for row in admitted if row.action][:_CARDS_CHECKED]
    needed = [each for each in health.workers if each.name in WORKERS]
    return Progress(
        stopped=[
            each
            for each in needed
            if WORKERS[each.name].is_critical and each.state not in ("ok", "behind")
        ],
        market=next((each for each in health.feeds if each.name == "market-data"), None),
        in_force=await read_rules(bus, site.rules_source),
        first_alert_at=await site.live.read(queries.first_alert_at),
        latest=next(iter(latest), None),
        card=next(iter(cards), None),
        is_in_discord=any(
            isinstance(event, CardPosted) and event.post.surface == "discord"
            for trail in (await bus.trails([row.id for row in cards])).values()
            for event in trail.events
        ),
        book=await site.dependencies.merged_book(),
    )
