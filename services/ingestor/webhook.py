"""The webhook server: authenticates, stores and replies within TradingView's 3 s timeout."""

import asyncio
import traceback
from contextlib import AbstractAsyncContextManager

import orjson
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from services.ingestor.parsing import MAX_BODY_BYTES
from services.ingestor.secret import any_matches, credentials_in
from services.ingestor.store_alerts import Intake
from shared.bus import Bus
from shared.config.settings import Address
from shared.core.errors import Outage
from shared.core.log import log
from shared.net.http_server import Timeouts, serving

ROUTES = ("/api/signals/webhook", "/api/webhook/receive")
STORE_SECONDS = 1.5
BODY_SECONDS = 5.0


class Webhook:
    def __init__(self, bus: Bus, intake: Intake, secret: str) -> None:
        self._bus, self._intake, self._secret = bus, intake, secret
        self._storing = True

    def listening(self, address: Address) -> AbstractAsyncContextManager[Address]:
        app = web.Application(middlewares=[_errors_as_json])
        app.add_routes([web.post(route, self._receive) for route in ROUTES])
        app.add_routes([web.get("/healthz", self._check_health)])
        timeouts = Timeouts(body=BODY_SECONDS)
        return serving(app, address, "COMMITTEE_LISTEN", grace=STORE_SECONDS, timeouts=timeouts)

    async def _receive(self, request: web.Request) -> web.Response:
        body, status_if_refused, upload_error = await _read_upload(request)
        if not self._is_authentic(request, body):
            if len(body) > MAX_BODY_BYTES:  # The secret may be in the part that was not read.
                return _reply(413, error=f"the body is over {MAX_BODY_BYTES // 1024} KiB")
            return _reply(401, error="the secret is missing or wrong")
        try:
            async with asyncio.timeout(STORE_SECONDS):
                outcome = await self._intake.submit(
                    body,
                    "webhook",
                    ticker=request.query.get("ticker"),
                    alert_type=request.query.get("alert_type"),
                    upload_error=upload_error,
                )
        except (Outage, TimeoutError) as error:
            return self._unavailable(error)
        self._storing = True
        if outcome.error:
            return _reply(status_if_refused, error=outcome.error, signal_id=outcome.signal_id)
        status = 200 if outcome.duplicate else 202
        return _reply(status, signal_id=outcome.signal_id, duplicate=outcome.duplicate)

    async def _check_health(self, _: web.Request) -> web.Response:
        try:
            async with asyncio.timeout(STORE_SECONDS):
                await self._bus.check_writable()
        except (Outage, TimeoutError) as error:
            return self._unavailable(error)
        self._storing = True
        return _reply(200, status="ok")

    def _is_authentic(self, request: web.Request, body: bytes) -> bool:
        offered = request.query.getall("secret", [])
        offered += [each.replace(" ", "+") for each in offered]  # Pasted in without escaping.
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            offered.append(token.strip())
        return any_matches(offered, self._secret) or any_matches(credentials_in(body), self._secret)

    def _unavailable(self, error: Exception) -> web.Response:
        if self._storing:
            log.warning("alerts cannot be stored", cause=str(error) or "Redis does not answer")
        self._storing = False
        return _reply(503, error="alerts cannot be stored just now: try again")


async def _read_upload(request: web.Request) -> tuple[bytes, int, str | None]:
    """Return the decompressed body (to one byte past the limit), a refusal status and any error."""
    body = bytearray()
    try:
        while not request.content.at_eof() and len(body) <= MAX_BODY_BYTES:
            body += await request.content.read(MAX_BODY_BYTES + 1 - len(body))
    except web.HTTPRequestTimeout as late:
        return bytes(body), 408, late.reason
    except (web.RequestPayloadError, HttpProcessingError, ConnectionError):
        return bytes(body), 422, "the body is cut off, or not encoded as its headers say"
    return bytes(body), 413 if len(body) > MAX_BODY_BYTES else 422, None


@web.middleware
async def _errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPException as error:
        return _reply(error.status, error=f"{error.reason.lower()}: POST alerts to {ROUTES[0]}")
    except Exception as error:
        # Log only the stack: the message and local variables may hold the secret.
        where = "".join(traceback.format_tb(error.__traceback__))
        log.error("request failed", error=type(error).__name__, where=where)
        return _reply(500, error="the alert was not stored, because of an internal error")


def _reply(status: int, /, **fields: object) -> web.Response:
    return web.Response(status=status, body=orjson.dumps(fields), content_type="application/json")
