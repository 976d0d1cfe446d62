"""The forms that change something. Each change ends in a redirect, so a reload repeats nothing."""

import asyncio
from collections.abc import Mapping

from aiohttp import web

from services.desk.inputs import new_caller, read_decision, read_fill, read_revision
from services.desk.render import redirect
from services.desk.request_context import Site, trail_of
from shared.api import decisions, halt_switch
from shared.api.fills import record_fill
from shared.api.requests import Caller
from shared.api.reviews import review_rejected
from shared.api.whales import answer_prompt
from shared.core.errors import UserError
from shared.events.decisions import RevisionOrdered

routes = web.RouteTableDef()


@routes.post("/signals/{id}/decision")
async def decide(request: web.Request) -> web.Response:
    signal_id, form = (await trail_of(request))[0].subject, await request.post()
    decision, revision = read_decision(form.get("decision")), read_revision(form.get("revision"))
    bus, caller = Site.of(request).bus, new_caller()
    choice = form.get("choice") if decision == "TAKE" else None  # Every button sends it.
    await decisions.decide(bus, caller, signal_id, decision, form.get("reason"), revision, choice)
    return redirect(_return_url(signal_id, caller, form))


@routes.post("/signals/{id}/objection")
async def reevaluate(request: web.Request) -> web.Response:
    signal_id, form = (await trail_of(request))[0].subject, await request.post()
    bus, caller, revision = Site.of(request).bus, new_caller(), read_revision(form.get("revision"))
    answer = await decisions.reevaluate(bus, caller, signal_id, form.get("objection"), revision)
    # The revision will come on the card, and a refusal is at the top of the page.
    anchor = f"#card-{signal_id}" if isinstance(answer, RevisionOrdered) else ""
    return redirect(_return_url(signal_id, caller, form) + anchor)


def _return_url(signal_id: str, caller: Caller, form: Mapping[str, object]) -> str:
    back = "/" if form.get("back") == "/" else f"/signals/{signal_id}"
    return f"{back}?answer={caller.request_id}"


@routes.post("/signals/{id}/review")
async def review(request: web.Request) -> web.Response:
    signal_id = (await trail_of(request))[0].subject
    review_id = await review_rejected(Site.of(request).bus, new_caller(), signal_id)
    return redirect(f"/signals/{review_id}")


@routes.post("/signals/{id}/confirm")
async def confirm(request: web.Request) -> web.Response:
    form = await request.post()
    if not isinstance(upload := form.get("screenshot"), web.FileField):
        raise UserError("choose a screenshot to upload")
    return await _answer_prompt(
        request, await asyncio.to_thread(upload.file.read), form.get("note")
    )


@routes.post("/signals/{id}/skip")
async def skip(request: web.Request) -> web.Response:
    return await _answer_prompt(request, None, "")


async def _answer_prompt(request: web.Request, image: bytes | None, note: object) -> web.Response:
    site, signal_id = Site.of(request), (await trail_of(request))[0].subject
    await answer_prompt(site.bus, new_caller(), signal_id, site.images, image, note)
    return redirect(f"/?whale={signal_id}")


@routes.post("/signals/{id}/fill")
async def fill(request: web.Request) -> web.Response:
    signal_id, form = (await trail_of(request))[0].subject, await request.post()
    await record_fill(Site.of(request).bus, new_caller(), signal_id, *read_fill(form))
    return redirect(f"/signals/{signal_id}#fill")


@routes.post("/halt")
async def halt(request: web.Request) -> web.Response:
    await halt_switch.halt(Site.of(request).bus, new_caller(), (await request.post()).get("reason"))
    return redirect("/status")


@routes.post("/resume")
async def resume(request: web.Request) -> web.Response:
    await halt_switch.resume(Site.of(request).bus, new_caller())
    return redirect("/")
