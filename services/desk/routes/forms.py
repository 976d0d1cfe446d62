"""The forms that change something. Each change ends in a redirect, so a reload repeats nothing."""

import asyncio
from collections.abc import Mapping

from aiohttp import web

from services.desk import actions
from services.desk.render import page, see
from services.desk.request_context import Site, trail_of
from shared.api import halt_switch
from shared.core.errors import UserError
from shared.events.decisions import RevisionOrdered
from shared.events.requests import CardRequest

routes = web.RouteTableDef()


@routes.post("/signals/{id}/decision")
async def decide(request: web.Request) -> web.Response:
    signal_id, form = (await trail_of(request))[0].subject, await request.post()
    decision = actions.read_decision(form.get("decision"))
    asked, _ = await actions.decide(
        Site.of(request).bus, signal_id, decision, form.get("reason"), form.get("revision")
    )
    return see(_back_from(asked, form))


@routes.post("/signals/{id}/objection")
async def object_to(request: web.Request) -> web.Response:
    signal_id, form = (await trail_of(request))[0].subject, await request.post()
    asked, answer = await actions.object_to(
        Site.of(request).bus, signal_id, form.get("objection"), form.get("revision")
    )
    # The revision will come on the card, and a refusal is at the top of the page.
    place = f"#card-{signal_id}" if isinstance(answer, RevisionOrdered) else ""
    return see(_back_from(asked, form) + place)


def _back_from(asked: CardRequest, form: Mapping[str, object]) -> str:
    back = "/" if form.get("back") == "/" else f"/signals/{asked.signal_id}"
    return f"{back}?answer={asked.request_id}"


@routes.post("/signals/{id}/review")
async def review(request: web.Request) -> web.Response:
    return see(f"/signals/{await actions.review(Site.of(request).bus, await trail_of(request))}")


@routes.post("/signals/{id}/confirm")
async def confirm(request: web.Request) -> web.Response:
    site, form = Site.of(request), await request.post()
    if not isinstance(upload := form.get("screenshot"), web.FileField):
        raise UserError("choose a screenshot to upload")
    image = await asyncio.to_thread(upload.file.read)
    await actions.reply(site.bus, site.images, await trail_of(request), form.get("note"), image)
    return see(f"/?whale={request.match_info['id']}")


@routes.post("/signals/{id}/skip")
async def skip(request: web.Request) -> web.Response:
    site = Site.of(request)
    await actions.reply(site.bus, site.images, await trail_of(request), "", None)
    return see(f"/?whale={request.match_info['id']}")


@routes.post("/signals/{id}/fill")
async def fill(request: web.Request) -> web.Response:
    trail, form = await trail_of(request), await request.post()
    signal_id = trail[0].subject
    try:
        await actions.record_fill(Site.of(request).bus, trail, form)
    except UserError as error:
        typed = {name: value for name, value in form.items() if isinstance(value, str)}
        return page(request, "fill", 422, cause=str(error), signal_id=signal_id, typed=typed)
    return see(f"/signals/{signal_id}#fill")


@routes.post("/halt")
async def halt(request: web.Request) -> web.Response:
    await halt_switch.halt(
        Site.of(request).bus, actions.TRADER, (await request.post()).get("reason")
    )
    return see("/status")


@routes.post("/resume")
async def resume(request: web.Request) -> web.Response:
    await halt_switch.resume(Site.of(request).bus, actions.TRADER)
    return see("/")
