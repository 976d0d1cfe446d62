"""Signing a browser in and out."""

from collections.abc import Mapping

from aiohttp import web

from services.desk.auth import local_path
from services.desk.render import page, redirect
from services.desk.request_context import Site, read_form

MAX_LOGIN_BYTES = 4096

routes = web.RouteTableDef()


@routes.route("*", "/login")
async def login(request: web.Request) -> web.Response:
    """Sign in by link or form. The redirect removes the token from the address bar."""
    access = Site.of(request).access
    fields: Mapping[str, object] = request.query
    if request.method == "POST":
        fields = await read_form(request.clone(client_max_size=MAX_LOGIN_BYTES))
    token, back = fields.get("token"), local_path(fields.get("back"))
    if not (isinstance(token, str) and access.is_token(token)):
        return page(request, "login", 401, refused=token is not None, back=back)
    response = redirect(back)
    await access.sign_in(request, response)
    return response


@routes.post("/logout")
async def logout(request: web.Request) -> web.Response:
    site, response = Site.of(request), redirect("/login")
    await site.access.sign_out(request, response)
    site.live.notify()
    return response
