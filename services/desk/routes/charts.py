"""The data of a signal's or a trade's chart. The monitor reads the bars, and no route waits."""

import msgspec
from aiohttp import web

from services.desk.price_chart import Subject, candle_query, chart_json
from services.desk.render import reply
from services.desk.request_context import Site, trail_of
from shared.bus.cached_answers import cached_answer
from shared.facts.read import is_namesake
from shared.market.candles import CANDLES_TOPIC, Candles
from shared.store import queries
from shared.store.journal import read_journal
from shared.views.card import card_view
from shared.views.signal_history import Query

routes = web.RouteTableDef()


@routes.get("/signals/{id}/chart")
async def signal_chart(request: web.Request) -> web.Response:
    site, trail = Site.of(request), await trail_of(request)
    own = [event for event in trail if event.subject == trail[0].subject]
    # The last copy has the hold that the gatekeeper gave it.
    if not (signal := next((e.signal for e in reversed(own) if hasattr(e, "signal")), None)):
        raise web.HTTPNotFound(reason="that alert has no chart")
    journal = await read_journal(site.bus)
    trades = journal.trades_of_cards(signal.id)
    return await _chart(site, Subject(signal, card_view(trail).made, trades))


@routes.get("/trades/{id}/chart")
async def trade_chart(request: web.Request) -> web.Response:
    site = Site.of(request)
    if not (trade := (await read_journal(site.bus)).trade(request.match_info["id"])):
        raise web.HTTPNotFound(reason="no trade has that id")
    made = card_view(await site.bus.trail(trade.signal_id)).made if trade.signal_id else None
    return await _chart(site, Subject(made.signal if made else None, made, [trade], trade))


async def _chart(site: Site, subject: Subject) -> web.Response:
    signal, query = subject.signal, candle_query(subject)
    if signal and signal.foreign_venue:
        return reply(200, bars=[], caption="No bars: the stock is listed outside the US.")
    if subject.made and is_namesake(subject.made.context.quote):
        return reply(200, bars=[], caption=f"No bars: {subject.made.context.quote.note}.")
    answer = await cached_answer(site.bus, CANDLES_TOPIC, msgspec.json.encode(query).decode())
    if answer is None:
        return reply(202, bars=[])
    earlier = Query(ticker=query.ticker, before=signal.id if signal else "")
    others, _ = await site.live.read(queries.search, earlier) or ([], 0)
    return reply(200, **chart_json(subject, msgspec.json.decode(answer, type=Candles), others))
