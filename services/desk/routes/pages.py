"""The Today, History and signal pages."""

import asyncio
import math
from datetime import datetime, time
from urllib.parse import urlencode

from aiohttp import web

from services.desk.fill_form import fields_for_card
from services.desk.last_result import last_result
from services.desk.positions import current_notices, read_book
from services.desk.render import page
from services.desk.request_context import Site, page_number, trail_of
from shared.api.open_cards import open_cards
from shared.api.regime import read_regime
from shared.bus import Transaction
from shared.events.alerts import AlertRefused
from shared.events.base import Event
from shared.events.bus_events import EntryDeadLettered
from shared.events.outcomes import GradePending, SignalGraded
from shared.events.verdicts import SignalRejected
from shared.events.whales import WhaleDue
from shared.store import queries
from shared.store.journal import read_journal
from shared.trading.hours import new_york_date, new_york_time
from shared.views.card import card_view
from shared.views.signal_history import PAGE_ROWS, STATUSES, Query, Today
from shared.views.signal_state import state_of
from shared.views.whale import whale_view

MAX_SEARCH_WORDS = 8
MAX_WHOLE_CARDS = 40  # On Today. Older ones are links to their own pages.

_STOPPED_BY: dict[str, type[Event]] = {
    "refused": AlertRefused,
    "rejected": SignalRejected,
    "dead-lettered": EntryDeadLettered,
}

routes = web.RouteTableDef()


@routes.get("/")
async def today(request: web.Request) -> web.Response:
    site = Site.of(request)
    now, transaction = site.bus.clock(), Transaction(site.bus)
    day = await site.live.read(queries.today, _midnight(site))
    if day is None:  # No card or prompt may wait for the store to be rebuilt.
        prompts = [due.signal_id for due in await site.bus.timers(WhaleDue)]
        day = Today(open_ids=[*prompts, *reversed(await open_cards(site.bus))])
    trails = (await transaction.trails(day.open_ids)).values()
    regime = await read_regime(transaction)
    return page(
        request,
        "today",
        is_empty=day.is_empty,
        cards=[card for card in map(card_view, trails) if card.is_open(now)],
        whole_cards=MAX_WHOLE_CARDS,
        prompts=[w.prompted for w in map(whale_view, trails) if w.prompted and not w.outcome],
        latest=day.latest[:8],
        funnel=day.funnel,
        gates=site.rules.gates,
        regime=regime.in_force(now),
        pin=regime.active_pin(now),
        book=await read_book(site),
        trade_notices=await current_notices(site.bus),
        last_result=await last_result(request),
    )


@routes.get("/history")
async def history(request: web.Request) -> web.Response:
    site = Site.of(request)
    keys = ("q", "status", "gate", "kind", "day")
    filters = {key: request.query.get(key, "")[:200] for key in keys}
    number = page_number(request)
    query = Query(
        text=" ".join(filters["q"].split()[:MAX_SEARCH_WORDS]),
        status=filters["status"],
        gate=filters["gate"],
        counts_as=filters["kind"],
        since=_midnight(site) if filters["day"] else None,
    )
    rows, total = await site.live.read(queries.search, query, number) or ([], 0)
    kept = {key: value for key, value in filters.items() if value}
    return page(
        request,
        "history",
        rows=rows,
        total=total,
        filters=filters,
        statuses=STATUSES,
        number=number,
        last=max(1, math.ceil(total / PAGE_ROWS)),
        link_to=lambda n: "/history?" + urlencode(kept | {"page": n}),
    )


@routes.get("/signals/{id}")
async def signal(request: web.Request) -> web.Response:
    site, trail = Site.of(request), await trail_of(request)
    regime = await read_regime(Transaction(site.bus))
    state, journal = state_of(trail), await read_journal(site.bus)
    latest = {type(event): event for event in trail if event.subject == trail[0].subject}
    return page(
        request,
        "signal",
        signal_id=trail[0].subject,
        signal=next((event.signal for event in trail if hasattr(event, "signal")), None),
        state=state,
        regime=regime.in_force(site.bus.clock()),
        stopped=latest.get(_STOPPED_BY[state]) if state in _STOPPED_BY else None,
        trail=trail,
        card=card_view(trail),
        whale=whale_view(trail),
        graded=latest.get(SignalGraded),
        pending=latest.get(GradePending),
        trades=journal.trades_of_cards(trail[0].subject),
        fill_fields=fields_for_card(trail),
        last_result=await last_result(request),
    )


@routes.get("/images/{name}")
async def image(request: web.Request) -> web.Response:
    name = request.match_info["name"]
    if (data := await asyncio.to_thread(Site.of(request).images.load, name)) is None:
        raise web.HTTPNotFound(reason="that image is not on this machine")
    kind = name.rpartition(".")[2].replace("jpg", "jpeg")
    keep = {"Cache-Control": "private, max-age=31536000, immutable"}
    return web.Response(body=data, content_type=f"image/{kind}", headers=keep)


def _midnight(site: Site) -> datetime:
    """The start of today in New York, whose time every page shows."""
    return new_york_time(new_york_date(site.bus.clock()), time())
