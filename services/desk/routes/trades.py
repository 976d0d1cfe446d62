"""The Trades page, a trade's own page, and the journal and the book as CSV and JSON."""

import asyncio
import math
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlencode

from aiohttp import web

from services.desk.fill_form import fields_to_close, fields_to_correct, fields_to_end
from services.desk.positions import current_notices, read_book
from services.desk.profit_calendar import month_of, read_month
from services.desk.render import page, reply
from services.desk.request_context import Site, page_number
from services.desk.results import last_closed, results_of
from services.desk.trades_csv import trades_csv
from shared.api.limits import read_limits
from shared.api.trade_notices import notices_by_trade
from shared.bus import Bus
from shared.events.notices import NoticeRequested
from shared.portfolio.levels import trade_levels
from shared.portfolio.trades import Trade
from shared.store.journal import read_journal
from shared.trading.hours import new_york_date
from shared.views.book import book_json
from shared.views.card import card_view
from shared.views.journal_text import trade_json

PAGE_ROWS = 25

routes = web.RouteTableDef()


class Watched(NamedTuple):
    """A trade, with its levels and what the monitor has said about it."""

    trade: Trade
    stop: float | None
    target: float | None
    notices: list[NoticeRequested]


@routes.get("/trades")
async def trades(request: web.Request) -> web.Response:
    site, number, query = Site.of(request), page_number(request), request.query
    now, journal = site.bus.clock(), await read_journal(site.bus)
    results, tag = results_of(journal), query.get("tag", "")[:200]
    closed, total = last_closed(journal, number * PAGE_ROWS, tag)
    latest = max(results.by_day, default=new_york_date(now))
    month = read_month(query["month"]) if "month" in query else latest
    kept = {name: query[name] for name in ("tag", "month", "page") if name in query}
    return page(
        request,
        "trades",
        book=await read_book(site),
        open_trades=await _watched(site.bus, journal.open_trades[::-1]),
        trade_notices=await current_notices(site.bus),
        unmatched=journal.unmatched,
        results=results,
        month=month_of(month, results.by_day),
        closed=closed[(number - 1) * PAGE_ROWS :],
        total=total,
        tag=tag,
        number=number,
        last=max(1, math.ceil(total / PAGE_ROWS)),
        link_with=lambda **changed: "/trades?" + urlencode(kept | changed),
        link_to=lambda n: f"/trades?{urlencode(kept | {'page': n})}#closed",
        is_saved="saved" in query,
        fields_to_correct=fields_to_correct,
    )


@routes.get("/trades/{id}")
async def trade(request: web.Request) -> web.Response:
    site, number = Site.of(request), page_number(request)
    journal = await read_journal(site.bus)
    if not (found := journal.trade(request.match_info["id"])):
        raise web.HTTPNotFound(reason="no trade has that id")
    # A trade may hold only a part of a fill, and a correction applies to all of it.
    ids = list(dict.fromkeys(fill.id for fill in reversed(found.fills)))
    return page(
        request,
        "trade",
        watched=(await _watched(site.bus, [found]))[0],
        book=await read_book(site),
        fills=[journal.fill(each) for each in ids[(number - 1) * PAGE_ROWS : number * PAGE_ROWS]],
        total=len(ids),
        number=number,
        last=math.ceil(len(ids) / PAGE_ROWS),
        link_to=lambda n: f"/trades/{found.id}?page={n}#fills",
        ending=fields_to_end(found),
        closing=fields_to_close(found),
        is_saved="saved" in request.query,
        fields_to_correct=fields_to_correct,
    )


async def _watched(bus: Bus, shown: Sequence[Trade]) -> list[Watched]:
    notices = await notices_by_trade(bus, {each.id: each.signal_id for each in shown})
    trails = await bus.trails({each.signal_id for each in shown if each.signal_id})
    watched = []
    for each in shown:
        made = card_view(trails[each.signal_id].events).made if each.signal_id else None
        nearest = {level.kind: level.price for level in reversed(trade_levels(each, made))}
        stop, target = nearest.get("stop"), nearest.get("target")
        watched.append(Watched(each, stop, target, notices[each.id]))
    return watched


@routes.get("/trades.csv")
async def export(request: web.Request) -> web.Response:
    journal = await read_journal(Site.of(request).bus)
    return web.Response(
        body=await asyncio.to_thread(trades_csv, journal.trades),
        content_type="text/csv",
        charset="utf-8",
        headers={"Content-Disposition": 'attachment; filename="trades.csv"'},
    )


@routes.get("/api/trades")
async def trades_as_json(request: web.Request) -> web.Response:
    journal = await read_journal(Site.of(request).bus)
    return reply(200, trades=await asyncio.to_thread(list, map(trade_json, journal.trades)))


@routes.get("/api/book")
async def book_as_json(request: web.Request) -> web.Response:
    site = Site.of(request)
    book = await site.dependencies.merged_book()
    limits = await read_limits(site.bus, book, site.rules.risk)
    return reply(200, **book_json(book, await site.valuer.value(book), limits))
