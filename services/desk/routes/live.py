"""What an open page fetches to stay current."""

from aiohttp import web

from services.desk.notifications import read_notifications
from services.desk.render import page, reply
from services.desk.request_context import Site

routes = web.RouteTableDef()


@routes.get("/live")
async def changes(request: web.Request) -> web.StreamResponse:
    return await Site.of(request).live.stream(request)


@routes.get("/banners")
async def banners(request: web.Request) -> web.Response:
    return page(request, "base")


@routes.get("/notifications")
async def notifications(request: web.Request) -> web.Response:
    return reply(200, notifications=await read_notifications(Site.of(request).bus))
