"""Authentication, CSRF, security headers and error handling."""

from aiohttp import web
from aiohttp.typedefs import Handler

from services.desk.auth import HEADERS, is_cross_site, local_path, referrer_path
from services.desk.render import page, reply
from services.desk.request_context import Site, read_form
from services.desk.routes.api import MAX_BODY_BYTES
from services.desk.routes.fills import IMPORT_PATH
from services.desk.routes.login import MAX_LOGIN_BYTES
from shared.api.imports import MAX_IMPORT_BYTES
from shared.core.errors import Outage, UserError
from shared.core.log import log
from shared.store.images import MAX_IMAGE_BYTES

FORM_BYTES = 64 * 1024  # Room for the fields beside a file.

_PATHS_WITHOUT_BANNER = ("/static/", "/images/", "/live", "/notifications", "/login", "/healthz")
_RETRY_SECONDS = 5


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    if request.path == IMPORT_PATH:
        request = request.clone(client_max_size=MAX_IMPORT_BYTES + FORM_BYTES)
    try:
        if (refusal := await _authenticate(request)) is not None:
            return refusal
        if not (_is_api(request) or request.path.startswith(_PATHS_WITHOUT_BANNER)):
            await Site.of(request).status_banner.before_page()
        if request.match_info.http_exception:
            return _no_route(request, request.match_info.http_exception.status)
        return await handler(request)
    except web.HTTPRequestEntityTooLarge:
        return _error(request, 413, f"that is too large: the limit is {_size_limit(request)}")
    except web.HTTPException as error:
        return _error(request, error.status, error.reason)
    except UserError as error:
        return _error(request, 422, str(error))
    except Outage:
        return _error(request, 503, "Redis or the disk is unavailable, so try again in a moment")
    except Exception:
        log.exception("request failed", path=request.path)
        return _error(request, 500, "that failed with an internal error")


async def _authenticate(request: web.Request) -> web.Response | None:
    access, path = Site.of(request).access, request.path
    if path in ("/login", "/healthz") or path.startswith("/static/") or access.has_bearer(request):
        return None
    if _is_api(request):
        return reply(401, error="the Bearer token is missing or wrong")
    try:
        has_session = await access.check_session(request)
    except Outage as outage:
        return _error(request, 503, f"{outage}: wait, or open the desk's sign-in link again")
    if not has_session:
        back = local_path(request.raw_path) if request.method == "GET" else referrer_path(request)
        return page(request, "login", 401, refused=False, back=back)
    if request.method in ("GET", "HEAD"):
        return None
    form = {} if is_cross_site(request) else await read_form(request)
    if not access.is_form_key(form.get("form_key")):
        return _error(request, 403, "that form is out of date, or did not come from this desk")
    return None


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
    is_static = request.path.startswith("/static/")
    response.headers.setdefault("Cache-Control", "no-cache" if is_static else "no-store")


def _no_route(request: web.Request, status: int) -> web.Response:
    if status == 405 and _is_api(request):
        return _error(request, status, f"that route does not take {request.method}")
    return _error(request, status, "the desk has nothing at that address")


def _error(request: web.Request, status: int, cause: str) -> web.Response:
    if _is_api(request):
        return reply(status, error=cause)
    is_post = request.method == "POST"
    back = referrer_path(request) if is_post else "/"
    html = page(request, "error", status, cause=cause, code=status, is_post=is_post, back=back)
    if status == 503 and not is_post:  # Otherwise an open tab would never recover.
        html.headers["Refresh"] = str(_RETRY_SECONDS)
    return html


def _size_limit(request: web.Request) -> str:
    if request.path == "/login":
        return f"{MAX_LOGIN_BYTES // 2**10} KiB"
    if request.path == IMPORT_PATH:
        return f"{MAX_IMPORT_BYTES // 2**20} MiB"
    if _is_api(request):
        return f"{MAX_BODY_BYTES // 2**10} KiB"
    return f"{MAX_IMAGE_BYTES // 2**20} MiB for an image"


def _is_api(request: web.Request) -> bool:
    return request.path.startswith("/api/") or request.path == "/metrics"
