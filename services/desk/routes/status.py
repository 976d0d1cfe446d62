"""Health as a page, JSON and Prometheus metrics. Each responds while Redis is unreachable."""

import asyncio
from datetime import timedelta
from zoneinfo import ZoneInfo

import msgspec
from aiohttp import web

from services.desk.render import page, reply
from services.desk.request_context import Site
from shared.core.errors import Outage
from shared.store import queries
from shared.trading.hours import whole_day

routes = web.RouteTableDef()


@routes.get("/status")
async def status(request: web.Request) -> web.Response:
    site = Site.of(request)
    health = await site.status_banner.refresh()
    zone = ZoneInfo(site.rules.gates.day_timezone)
    since = whole_day(health.at.astimezone(zone).date(), zone).opens
    shown = {"caps": site.rules.llm, "budgets_since": since, "timedelta": timedelta}
    return page(request, "status", health=health, **shown)


@routes.get("/api/status")
async def as_json(request: web.Request) -> web.Response:
    return reply(200, **msgspec.to_builtins(await Site.of(request).status_banner.refresh()))


@routes.get("/metrics")
async def metrics(request: web.Request) -> web.Response:
    from prometheus_client import generate_latest

    from services.desk.metrics import Scrape

    site = Site.of(request)
    scrape = Scrape(await site.status_banner.refresh(), await site.live.read(queries.totals))
    kind = "text/plain; version=0.0.4; charset=utf-8"
    return web.Response(body=generate_latest(scrape), headers={"Content-Type": kind})


@routes.get("/healthz")
async def healthz(request: web.Request) -> web.Response:
    try:
        async with asyncio.timeout(2):
            await Site.of(request).bus.check_writable()
    except (Outage, TimeoutError):
        return reply(503, error="Redis is unreachable")
    return reply(200, status="ok")
