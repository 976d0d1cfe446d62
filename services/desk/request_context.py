"""The desk's shared state, and helpers that read a request."""

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from aiohttp import web

from services.desk.auth import Access
from services.desk.book_valuer import BookValuer
from services.desk.live_updates import Live
from services.desk.status_banner import StatusBanner
from shared.api.requests import read_trail
from shared.bus import Bus
from shared.config.rules import Rules, StrategyRules
from shared.config.rules_source import RulesSource
from shared.core.errors import UserError
from shared.events.alerts import Breaker, Signal
from shared.events.base import Event
from shared.events.book import ReadMergedBook
from shared.store.images import Images
from shared.views.rules_preview import RulesPreview


@dataclass(frozen=True)
class DeskDependencies:
    """Functions and values from other services, passed in by the CLI's wiring."""

    alert_template: str
    # From a body, a ticker for one that has none, and the rules. Text is the cause of a refusal.
    read_alert: Callable[[bytes, str, Rules], Signal | Breaker | str]
    find_mismatch: Callable[[str, Mapping[str, StrategyRules]], str | None]
    merged_book: ReadMergedBook
    webhook_url: Callable[[str | None], str]  # Under a public origin, or else on this machine.
    preview_rules: Callable[[Rules, Rules], Awaitable[RulesPreview]]  # In force, and new.
    banner: str | None = None


@dataclass(frozen=True)
class Site:
    bus: Bus
    rules_source: RulesSource
    images: Images
    access: Access
    live: Live
    status_banner: StatusBanner
    dependencies: DeskDependencies
    no_research_model: str | None  # How to set one, if none is set.
    valuer: BookValuer

    @property
    def rules(self) -> Rules:
        return self.rules_source.current()

    @staticmethod
    def of(request: web.Request) -> "Site":
        return request.app[SITE]


SITE = web.AppKey("site", Site)


async def trail_of(request: web.Request) -> list[Event]:
    """The trail of the signal that the path names, or a 404."""
    try:
        return await read_trail(Site.of(request).bus, request.match_info["id"])
    except UserError:
        raise web.HTTPNotFound(reason="no signal has that id") from None


async def read_form(request: web.Request) -> Mapping[str, object]:
    try:
        return await request.post()
    except (ValueError, LookupError):
        raise UserError("the form cannot be read") from None


def page_number(request: web.Request) -> int:
    text = request.query.get("page", "1")
    return int(text) if re.fullmatch(r"[1-9][0-9]{0,8}", text) else 1
