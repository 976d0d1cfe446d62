"""The scorecard, as a page and as JSON."""

import re
from datetime import timedelta

import msgspec
from aiohttp import web

from services.desk.render import page, reply
from services.desk.request_context import Site
from shared.api.scorecard import read_scorecard
from shared.core.errors import UserError
from shared.views.scorecard import Scorecard

MAX_DAYS = 36_500
PERIODS = {"30": "30 days", "90": "90 days", "365": "A year", "": "All time"}

routes = web.RouteTableDef()


@routes.get("/scorecard")
async def scorecard(request: web.Request) -> web.Response:
    card = await _scorecard(request)  # None while history is loading.
    return page(
        request, "scorecard", card=card, periods=PERIODS, days=request.query.get("days", "")
    )


@routes.get("/api/scorecard")
async def as_json(request: web.Request) -> web.Response:
    if not (card := await _scorecard(request)):
        return reply(503, error="history is still being read, so try again in a moment")
    return reply(200, **msgspec.structs.asdict(card))


async def _scorecard(request: web.Request) -> Scorecard | None:
    site, days = Site.of(request), request.query.get("days", "")
    if days and not (re.fullmatch("[1-9][0-9]{0,4}", days) and int(days) <= MAX_DAYS):
        raise UserError(f"days must be a whole number from 1 to {MAX_DAYS:,}")
    since = site.bus.clock() - timedelta(int(days)) if days else None
    is_built = await site.live.read(lambda _: True)
    return await read_scorecard(site.bus, since, site.live.read_models) if is_built else None
