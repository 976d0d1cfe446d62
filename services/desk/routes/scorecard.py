"""The scorecard, as a page and as JSON. Both come from the tally that follows the events."""

import re
from datetime import timedelta

import msgspec
from aiohttp import web

from services.desk import plots
from services.desk.render import page, reply
from services.desk.request_context import Site
from shared.core.errors import UserError
from shared.views.scorecard import Scorecard
from shared.views.scorecard_headline import headline

MAX_DAYS = 36_500
PERIODS = {"30": "30 days", "90": "90 days", "365": "A year", "": "All time"}

routes = web.RouteTableDef()


@routes.get("/scorecard")
async def scorecard(request: web.Request) -> web.Response:
    card = _scorecard(request)
    return page(
        request,
        "scorecard",
        card=card,
        headline=headline(card),
        plot=plots.plot(card.curves),
        reach_of=plots.reach,
        whisker=plots.whisker,
        periods=PERIODS,
        days=request.query.get("days", ""),
    )


@routes.get("/api/scorecard")
async def as_json(request: web.Request) -> web.Response:
    if not Site.of(request).live.caught_up:  # A part of history would pass for the whole.
        return reply(503, error="history is still being read, so look again in a moment")
    return reply(200, **msgspec.structs.asdict(_scorecard(request)))


def _scorecard(request: web.Request) -> Scorecard:
    site, days = Site.of(request), request.query.get("days", "")
    if days and not (re.fullmatch("[1-9][0-9]{0,4}", days) and int(days) <= MAX_DAYS):
        raise UserError(f"days must be a whole number from 1 to {MAX_DAYS:,}")
    return site.live.tally.scorecard(site.bus.clock() - timedelta(int(days)) if days else None)
