"""The JSON routes, for programs that hold the token."""

import msgspec
from aiohttp import web

from services.desk.inputs import new_caller, read_decision, read_revision
from services.desk.render import reply
from services.desk.request_context import Site, trail_of
from shared.api import decisions, halt_switch
from shared.core.errors import UserError
from shared.events.decisions import DecisionMade, RevisionOrdered
from shared.views.event_text import as_json
from shared.views.signal_state import state_of

MAX_BODY_BYTES = 64 * 1024
_UNANSWERED = "Stored. Approvals has not answered yet."

routes = web.RouteTableDef()


@routes.get("/api/signals/{id}")
async def signal(request: web.Request) -> web.Response:
    trail = await trail_of(request)
    return reply(200, state=state_of(trail), events=list(map(as_json, trail)))


@routes.post("/api/signals/{id}/decision")
async def decide(request: web.Request) -> web.Response:
    signal_id = (await trail_of(request))[0].subject
    body = await _read_body(request, '{"decision": "take"}')
    decision, revision = read_decision(body.get("decision")), read_revision(body.get("revision"))
    reason, choice = body.get("reason"), body.get("choice")
    answer = await decisions.decide(
        Site.of(request).bus, new_caller(), signal_id, decision, reason, revision, choice
    )
    fields = {"signal_id": signal_id, "decision": decision}
    if answer is None:
        return reply(202, **fields, reply=_UNANSWERED)
    if isinstance(answer, DecisionMade):
        return reply(
            200, **fields, reply=answer.reply, choice=answer.choice, recheck=answer.recheck
        )
    return reply(409, **fields, error=answer.reply)


@routes.post("/api/signals/{id}/objection")
async def reevaluate(request: web.Request) -> web.Response:
    signal_id = (await trail_of(request))[0].subject
    body = await _read_body(request, '{"objection": "Earnings are tomorrow"}')
    objection, revision = body.get("objection"), read_revision(body.get("revision"))
    answer = await decisions.reevaluate(
        Site.of(request).bus, new_caller(), signal_id, objection, revision
    )
    if answer is None:
        return reply(202, signal_id=signal_id, reply=_UNANSWERED)
    if isinstance(answer, RevisionOrdered):
        return reply(200, signal_id=signal_id, reply=answer.reply, revision=answer.revision)
    return reply(409, signal_id=signal_id, error=answer.reply)


@routes.post("/api/halt")
async def halt(request: web.Request) -> web.Response:
    body = await _read_body(request, '{"reason": "CPI"}') if request.body_exists else {}
    result = await halt_switch.halt(Site.of(request).bus, new_caller(), body.get("reason"))
    return reply(200, **result.as_json())


@routes.post("/api/resume")
async def resume(request: web.Request) -> web.Response:
    return reply(200, **(await halt_switch.resume(Site.of(request).bus, new_caller())).as_json())


async def _read_body(request: web.Request, example: str) -> dict[str, object]:
    try:
        body = msgspec.json.decode(await request.clone(client_max_size=MAX_BODY_BYTES).read())
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise UserError(f"the body must be JSON such as {example}")
    return body
