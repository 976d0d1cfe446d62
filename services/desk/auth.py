"""Authentication. Programs send the token; browsers exchange it for a session cookie."""

import hmac
import re
from contextlib import suppress
from functools import partial
from urllib.parse import urlsplit

from aiohttp import web

from services.desk.sessions import SESSION_SECONDS, Sessions
from shared.api.approval_tokens import token_for
from shared.bus import Bus
from shared.core.errors import Outage

_LOCAL_PATH = re.compile(r"/(\w[\w/.:%?&=+~-]{0,999})?", re.ASCII)  # Never `//host`.

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class Access:
    """The cookie and form key derive from the token, so a new token signs everyone out."""

    def __init__(self, token: str, bus: Bus) -> None:
        self._token = token
        self.sessions = Sessions(bus, self._derive("session signatures"))
        # Cookies ignore ports, so two desks on one host need different cookie names.
        self._cookie = f"desk-{self._derive('cookie')[:8]}"
        self.form_key = self._derive("forms")
        self.approval_token = partial(token_for, token)

    def is_token(self, given: str) -> bool:
        return _same(given.strip(), self._token)

    def has_bearer(self, request: web.Request) -> bool:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        return scheme.lower() == "bearer" and self.is_token(token)

    async def check_session(self, request: web.Request) -> bool:
        return await self.sessions.is_active(request.cookies.get(self._cookie, ""))

    def has_session(self, request: web.Request) -> bool:
        """What `check_session` last found."""
        return self.sessions.was_active(request.cookies.get(self._cookie, ""))

    def is_form_key(self, given: object) -> bool:
        return isinstance(given, str) and _same(given, self.form_key)

    async def sign_in(self, request: web.Request, response: web.StreamResponse) -> None:
        """A browser keeps the session that it has, so that signing out leaves none behind."""
        with suppress(Outage):
            if await self.check_session(request):
                return
        response.set_cookie(
            self._cookie,
            self.sessions.start(),
            max_age=SESSION_SECONDS,
            httponly=True,
            samesite="Lax",
            secure=is_https(request),
        )

    async def sign_out(self, request: web.Request, response: web.StreamResponse) -> None:
        await self.sessions.end(request.cookies.get(self._cookie, ""))
        response.del_cookie(self._cookie)

    def _derive(self, purpose: str) -> str:
        return hmac.new(_bytes(self._token), purpose.encode(), "sha256").hexdigest()


def is_https(request: web.Request) -> bool:
    return request.headers.get("X-Forwarded-Proto") == "https"


def is_cross_site(request: web.Request) -> bool:
    """Uses headers that the browser sets and a page cannot alter."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    try:
        return urlsplit(request.headers["Origin"]).netloc != request.host
    except KeyError:
        return False
    except ValueError:
        return True


def local_path(given: object) -> str:
    """A safe redirect target: the given path if it is on this desk, or else Today."""
    return given if isinstance(given, str) and _LOCAL_PATH.fullmatch(given) else "/"


def referrer_path(request: web.Request) -> str:
    return local_path(re.sub("^https?://[^/]*", "", request.headers.get("Referer", "")))


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(_bytes(given), _bytes(secret))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
