"""The forms that change the journal. A refused form comes back as it was typed."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from hashlib import sha256

from aiohttp import web
from aiohttp.typedefs import Handler

from services.desk.auth import local_path
from services.desk.fill_form import Fields, fields_to_correct, read_leg, read_order
from services.desk.inputs import new_caller
from services.desk.render import page, redirect
from services.desk.request_context import Site, read_form, trail_of
from shared.api import journal
from shared.api.book import mark_not_filled
from shared.api.imports import import_file
from shared.api.journal import NO_CARD, Recorded
from shared.api.requests import Caller
from shared.bus import Bus
from shared.core.errors import UserError
from shared.events.journal import FillKind
from shared.portfolio.lookup import priced_with
from shared.store.journal import read_journal
from shared.trading.hours import new_york_date

IMPORT_PATH = "/trades/import"
_ENDINGS: dict[str, FillKind] = {each: each for each in ("expiry", "assignment", "exercise")}

Change = Callable[[Bus, Caller, str, Fields], Awaitable[Recorded]]

routes = web.RouteTableDef()


def _form(path: str, macro: str | None) -> Callable[[Change], Handler]:
    """Route a form to its change. `macro`, of trade_forms.html, shows it again if it is refused."""

    def register(change: Change) -> Handler:
        @routes.post(path)
        async def handle(request: web.Request) -> web.Response:
            form, target = await read_form(request), request.match_info.get("id", "")
            fields = {name: text.strip() for name, text in form.items() if isinstance(text, str)}
            try:
                done = await change(Site.of(request).bus, _caller(request, fields), target, fields)
            except UserError as error:
                if not macro:
                    raise
                shown = {"cause": str(error), "macro": macro, "target": target, "typed": fields}
                return page(request, "fill", 422, back=local_path(fields.get("back")), **shown)
            trade = f"/{done.trades[-1].id}" if done.trades and not done.unmatched else ""
            return redirect(f"/trades{trade}?saved")

        return handle

    return register


def _caller(request: web.Request, fields: Fields) -> Caller:
    """One showing of a form, sent twice with the same values, is one request."""
    if not fields.get("nonce"):
        return new_caller()
    sent = repr((request.path, sorted(fields.items()))).encode()
    return replace(new_caller(), request_id=sha256(sent).hexdigest()[:16])


@_form("/fills", "fill")
async def record(bus: Bus, caller: Caller, _: str, fields: Fields) -> Recorded:
    legs, net_price = read_order(fields, new_york_date(bus.clock()))
    return await journal.record_fills(
        bus,
        caller,
        legs,
        at=fields.get("at"),
        signal_id=fields.get("signal_id"),
        net_price=net_price,
        fees=fields.get("fees"),
    )


@_form("/endings", "ending")
async def end_option(bus: Bus, caller: Caller, _: str, fields: Fields) -> Recorded:
    if not (kind := _ENDINGS.get(fields.get("kind", ""))):
        raise UserError("an option ends by expiry, assignment or exercise")
    quantity, price, at = (fields.get(name) or None for name in ("quantity", "price", "at"))
    symbol = fields.get("symbol", "")
    return await journal.end_option(bus, caller, kind, symbol, quantity, price=price, at=at)


@_form("/fills/{id}", "correction")
async def correct(bus: Bus, caller: Caller, fill_id: str, fields: Fields) -> Recorded:
    old = fields_to_correct(journal.find_fill(await read_journal(bus), fill_id))
    changed = {name: text for name, text in fields.items() if text != old.get(name)}
    if changed.get("signal_id") == "":
        changed["signal_id"] = NO_CARD
    return await journal.correct_fill(
        bus,
        caller,
        fill_id,
        symbol=changed.get("symbol1"),
        quantity=read_leg(fields, 1).quantity,
        price=changed.get("price1"),
        fees=(changed["fees"] or 0) if "fees" in changed else None,
        at=changed.get("at"),
        signal_id=changed.get("signal_id"),
    )


@routes.get("/fills/{id}/remove")
async def confirm_removal(request: web.Request) -> web.Response:
    current = await read_journal(Site.of(request).bus)
    fill = journal.find_fill(current, request.match_info["id"])
    back = local_path(request.query.get("back", "/trades"))
    return page(request, "removal", fills=priced_with(current, fill), back=back)


@_form("/fills/{id}/remove", None)
async def remove(bus: Bus, caller: Caller, fill_id: str, _: Fields) -> Recorded:
    return await journal.remove_fills(bus, caller, [fill_id])


@_form("/trades/{id}/note", "note")
async def note(bus: Bus, caller: Caller, trade_id: str, fields: Fields) -> Recorded:
    tags = [fields["tags"]] if "tags" in fields else None
    return await journal.note_trade(bus, caller, trade_id, fields.get("note"), tags)


@_form("/trades/{id}/levels", "levels")
async def levels(bus: Bus, caller: Caller, trade_id: str, fields: Fields) -> Recorded:
    stop, target = fields.get("stop") or None, fields.get("target") or None
    return await journal.move_stop(bus, caller, trade_id, stop, target)


@routes.post("/signals/{id}/unfilled")
async def unfilled(request: web.Request) -> web.Response:
    signal_id = (await trail_of(request))[0].subject
    await mark_not_filled(Site.of(request).bus, signal_id, new_caller().by)
    return redirect("/trades?saved")


@routes.post(IMPORT_PATH)
async def import_upload(request: web.Request) -> web.Response:
    """It answers with a page, not a redirect: a reload imports nothing twice."""
    form = await read_form(request)
    if sum(isinstance(each, web.FileField) for each in form.values()) > 1:
        raise UserError("import one file at a time, the oldest first")
    if not isinstance(upload := form.get("file"), web.FileField):
        raise UserError("choose your broker's file to import")
    data = await asyncio.to_thread(upload.file.read)
    account = name if isinstance(name := form.get("account"), str) else ""
    bus, is_new = Site.of(request).bus, "new_account" in form
    result = await import_file(bus, new_caller(), data, upload.filename, account, is_new)
    return page(request, "import", result=result)
