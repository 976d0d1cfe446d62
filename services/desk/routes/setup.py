"""Set-up: what TradingView needs, and a box that shows how an alert's text is read."""

from aiohttp import web

from services.desk.auth import is_https
from services.desk.render import page
from services.desk.request_context import Site

_MAX_SHOWN_CHARS = 70_000  # More than an alert may have, so that a retry is refused as well.

routes = web.RouteTableDef()


@routes.get("/setup")
async def setup(request: web.Request) -> web.Response:
    return _setup_page(request, tried=None, reading=None)


@routes.post("/setup")
async def try_alert(request: web.Request) -> web.Response:
    text = str((await request.post()).get("alert", "")).replace("\r\n", "\n")
    reading = Site.of(request).dependencies.read_alert(text.encode(errors="replace"))
    return _setup_page(request, tried=text[:_MAX_SHOWN_CHARS], reading=reading)


def _setup_page(request: web.Request, **values: object) -> web.Response:
    dependencies = Site.of(request).dependencies
    origin = f"https://{request.host}" if is_https(request) else None
    return page(
        request,
        "setup",
        url=dependencies.webhook_url(origin),
        is_public=origin is not None,
        message=dependencies.alert_template,
        **values,
    )
