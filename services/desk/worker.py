"""Runs the desk's HTTP server and its background tasks."""

import asyncio
from collections.abc import Callable
from importlib.resources import files

from aiohttp import web

from services.desk.auth import Access
from services.desk.book_valuer import BookValuer
from services.desk.live_updates import Live
from services.desk.middleware import FORM_BYTES, add_headers, guard
from services.desk.render import compile_templates
from services.desk.request_context import SITE, DeskDependencies, Site
from services.desk.routes import (
    api,
    charts,
    fills,
    forms,
    login,
    pages,
    research,
    rule_editor,
    scorecard,
    setup,
    status,
    trades,
)
from services.desk.routes.live import routes as live_routes
from services.desk.status_banner import StatusBanner
from shared.api.valuation import present_value
from shared.bus import Bus
from shared.bus.health_data import run_heartbeat
from shared.config.settings import Address, Settings
from shared.events.book import MergedBook
from shared.market.source import Market
from shared.net.http_server import serving
from shared.portfolio.valuation import Valuation
from shared.store.images import MAX_IMAGE_BYTES, Images


async def run(
    bus: Bus,
    settings: Settings,
    market: Market,
    dependencies: DeskDependencies,
    on_listening: Callable[[Address], None],
) -> None:
    """Serve until cancelled. Redis need not be up for it to start."""
    live, access = Live(bus), Access(settings.desk_token(), bus)
    banner, images = StatusBanner(bus, settings, live.notify), Images(settings.data_dir)
    no_model = settings.missing_model_hint("RESEARCH")
    app = web.Application(middlewares=[guard], client_max_size=MAX_IMAGE_BYTES + FORM_BYTES)
    rules = settings.rules_source

    async def value(book: MergedBook) -> Valuation:
        return await present_value(bus, market, book, settings.rules.options.rate_pct)

    valuer = BookValuer(value, bus.clock, live.notify)
    app[SITE] = Site(bus, rules, images, access, live, banner, dependencies, no_model, valuer)
    for part in (
        pages,
        charts,
        forms,
        trades,
        fills,
        api,
        research,
        scorecard,
        setup,
        rule_editor,
        login,
        status,
    ):
        app.add_routes(part.routes)
    app.add_routes(live_routes)
    app.router.add_static("/static/shared", str(files("shared.render") / "static"))
    app.router.add_static("/static", str(files("services.desk") / "static"))
    app.on_response_prepare.append(add_headers)
    async with serving(app, settings.desk_listen, "COMMITTEE_DESK_LISTEN", grace=0.2) as address:
        on_listening(address)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(asyncio.to_thread(compile_templates))
            tasks.create_task(run_heartbeat(bus, "desk"))
            tasks.create_task(banner.run())
            tasks.create_task(access.sessions.run())
            tasks.create_task(valuer.run())
            await live.run()
