"""Set-up: what TradingView needs, and a box that shows how an alert's text is read."""

from aiohttp import web

from services.desk.auth import is_https
from services.desk.render import page
from services.desk.request_context import Site

_MAX_SHOWN_CHARS = 70_000  # More than an alert may have, so that a retry is refused as well.

routes = web.RouteTableDef()


@routes.get("/setup")
@routes.post("/setup")
async def setup(request: web.Request) -> web.Response:
    dependencies = Site.of(request).dependencies
    tried = reading = None
    if request.method == "POST":
        text = str((await request.post()).get("alert", "")).replace("\r\n", "\n")
        reading = dependencies.read_alert(text.encode(errors="replace"))
        tried = text[:_MAX_SHOWN_CHARS]
    origin = f"https://{request.host}" if is_https(request) else None
    return page(
        request,
        "setup",
        url=dependencies.webhook_url(origin),
        is_public=origin is not None,
        message=dependencies.alert_template,
        tried=tried,
        reading=reading,
    )
