"""The journal on the desk: its forms, its pages and its exports."""

import asyncio
import csv
import io
import re
from datetime import date
from decimal import Decimal

import aiohttp
import pytest

from services.cli.wiring import Wiring
from services.desk.book_valuer import BookValuer
from services.desk.profit_calendar import month_of
from shared.api.book import value_book
from shared.api.valuation import present_value
from shared.events.book import MergedBook
from shared.events.contexts import Fact
from shared.events.notices import NoticeRequested, TradeNotice
from shared.market.source import Market, Quote
from shared.portfolio.holdings import holding_of
from shared.store.journal import read_journal
from tests.builders import NOW
from tests.desk.visits import BEARER, MARKUP, text_of
from tests.support import eventually

SHARES = {"side1": "buy", "quantity1": "1,000", "symbol1": "ko", "price1": "$60"}
SPREAD = {"side1": "buy", "quantity1": "2", "symbol1": "KO 1/21/28 55P", "net_price": "1.20"}
SPREAD |= {"side2": "sell", "quantity2": "2", "symbol2": "KO 1/21/28 60P", "net": "credit"}
TASTYTRADE = (
    "Date,Type,Sub Type,Action,Symbol,Instrument Type,Description,Value,Quantity,Average Price,"
    "Commissions,Fees,Multiplier,Root Symbol,Underlying Symbol,Expiration Date,Strike Price,"
    "Call or Put,Order #,Currency\n"
    "2026-01-05T10:00:00-0500,Trade,Buy to Open,BUY_TO_OPEN,KO,Equity,Bought 10 KO @ 60,"
    "-600.00,10,-60.00,0,0,,,,,,,1,USD\n"
    "2026-01-05T11:00:00-0500,Trade,Buy to Open,BUY_TO_OPEN,KO,Equity,Bought,"
    "-600.00,lots,-60.00,0,0,,,,,,,2,USD\n"
)


async def test_a_trade_is_opened_partly_closed_corrected_and_annotated(post, visitor, real_bus):
    opened = await post("/fills", **SHARES)
    path = opened.url.path
    assert "Bought 1,000 KO at 60.00" in await opened.text()
    assert 'name="quantity1" value="1000"' in await opened.text()  # Ready to close it.

    await post("/fills", **SHARES | {"side1": "sell", "quantity1": "400", "price1": "62"})
    sale = list((await read_journal(real_bus)).fills)[-1]
    await post(f"/fills/{sale}", side1="sell", quantity1="400", price1="61", fees="2")
    await post(f"{path}/levels", stop="58.5", target="")
    await post(f"{path}/note", note=MARKUP, tags="Swing, by the book")

    html = await text_of(visitor, "/trades")
    assert "<b>Stop</b> 58.50" in html
    assert "<b>Realised</b> +$398.00" in html
    assert "<b>+$398</b>" in html  # On the calendar.
    assert MARKUP not in await text_of(visitor, path)
    [trade] = (await (await visitor.get("/api/trades", headers=BEARER)).json())["trades"]
    assert (trade["note"], trade["tags"]) == (MARKUP, ["swing", "by the book"])

    assert f'href="/fills/{sale}/remove?' in await text_of(visitor, path)
    assert "Sold 400 KO at 61.00" in await text_of(visitor, f"/fills/{sale}/remove")
    assert sale in (await read_journal(real_bus)).fills  # It has only asked.
    await post(f"/fills/{sale}/remove")
    book = await (await visitor.get("/api/book", headers=BEARER)).json()
    assert [(each["symbol"], each["quantity"]) for each in book["holdings"]] == [("KO", 1000)]


async def test_a_form_sent_twice_records_once_and_a_new_form_again(post, real_bus):
    await asyncio.gather(*(post("/fills", nonce="a", **SPREAD) for _ in range(2)))
    assert (await read_journal(real_bus)).cash_usd == 240

    html = await (await post("/fills", nonce="b", **SPREAD)).text()

    assert "<b>Credit</b> $480.00" in html
    assert "<b>Worst case</b> -$1,520.00" in html


async def test_an_order_with_one_net_price_is_corrected_and_removed_whole(post, visitor, real_bus):
    await post("/fills", **SPREAD)
    long, short = (await read_journal(real_bus)).fills
    bought = {"side1": "buy", "quantity1": "3"}

    await post(f"/fills/{long}", at="2026-01-05", **bought)
    await post(f"/fills/{short}", side1="sell", quantity1="3", price1="1.10")
    for mistake in ({"price1": "0.40"}, {"side1": "sell"}, {"symbol1": "PEP 1/21/28 55P"}):
        assert "one net price" in await (await post(f"/fills/{long}", **bought | mistake)).text()

    [trade] = (await read_journal(real_bus)).trades
    assert (sorted(leg.quantity for leg in trade.legs), trade.cost_usd) == ([-3, 3], -330)
    assert {fill.at.date() for fill in trade.fills} == {date(2026, 1, 5)}

    assert "this whole order" in await text_of(visitor, f"/fills/{long}/remove")
    await post(f"/fills/{long}/remove")
    assert not (await read_journal(real_bus)).fills


async def test_an_option_past_its_expiry_is_marked_as_assumed_until_its_end_is_recorded(post):
    put = {"side1": "sell", "quantity1": "1", "symbol1": "KO 1/16/26 60P", "price1": "2"}
    html = await (await post("/fills", at="2026-01-05", **put)).text()
    assert "Assumed worthless" in html
    assert 'name="at" value="2026-01-16"' in html

    assigned = await post("/endings", symbol=put["symbol1"], kind="assignment", at="2026-01-16")

    assert "Bought 100 KO at 60.00, by assignment" in await assigned.text()
    assert "Assumed worthless" not in await assigned.text()


async def test_a_mistake_comes_back_as_it_was_typed(post, real_bus):
    for fields, cause in [
        (SHARES | {"price1": '3.10"><b>'}, "must be a number"),
        (SHARES | {"quantity1": "-5"}, "cannot be negative"),
        (SPREAD | {"net": "debit"}, "for a credit, not a debit"),
        (SPREAD | {"price2": "3"}, "or else one net price"),
    ]:
        answer = await post("/fills", **fields)
        html = (await answer.text()).replace("&#34;&gt;&lt;b&gt;", '"><b>', -1)
        assert (answer.status, cause in html) == (422, True)
        for name in fields.keys() - {"side1", "side2", "net"}:
            assert f'name="{name}" value="{fields[name]}"' in html
        assert '"><b>' not in await answer.text()
    assert not (await read_journal(real_bus)).fills


async def test_closed_trades_are_exported_with_their_text_as_text(post, visitor):
    await post("/fills", **SHARES)
    closed = await post("/fills", **SHARES | {"side1": "sell", "price1": "59.5"})
    await post(f"{closed.url.path}/note", note='=HYPERLINK("x"), café', tags="@me")

    text = (await (await visitor.get("/trades.csv")).read()).decode("utf-8-sig")

    [row] = csv.DictReader(io.StringIO(text))
    assert (row["note"], row["tags"]) == ('\'=HYPERLINK("x"), café', "'@me")
    assert (row["state"], row["profit_usd"]) == ("closed", "-500.00")
    assert "1 closed trade" in await text_of(visitor, "/trades?tag=@me")
    assert "0 closed trades" in await text_of(visitor, "/trades?tag=other")


async def test_an_import_says_what_was_added_known_and_skipped(visitor, form_key):
    async def upload(*files):
        form = aiohttp.FormData({"form_key": form_key})
        for data in files:
            form.add_field("file", io.BytesIO(data), filename="account-5WT0001.csv")
        return await (await visitor.post("/trades/import", data=form)).text()

    assert "one file at a time" in await upload(TASTYTRADE.encode(), b"another")
    first, again = [await upload(TASTYTRADE.encode()) for _ in range(2)]

    assert re.findall(r"<dd>(\d+)", first) == ["1", "0", "1"]
    assert re.findall(r"<dd>(\d+)", again) == ["0", "1", "1"]
    assert "5WT0001" not in first
    assert "the limit is 16 MiB" in await upload(bytes(17 * 2**20))


async def test_a_notice_is_on_today_until_its_trade_is_closed(post, visitor, real_bus):
    path = (await post("/fills", **SHARES)).url.path
    about = TradeNotice(kind="stop", key="stop", trade_id=path.rpartition("/")[2])
    await real_bus.append(
        NoticeRequested(at=NOW, topic="trade", title="KO reached its stop", text="", trade=about)
    )
    for page in ("/", "/trades", path):
        assert (await text_of(visitor, page)).count("KO reached its stop") == 1

    await post("/fills", **SHARES | {"side1": "sell"})

    assert "KO reached its stop" not in await text_of(visitor, "/")


async def test_marks_come_in_the_background_and_only_for_the_holdings_they_are_of(start):
    answers, changed = asyncio.Event(), asyncio.Event()

    class Slow(Market):
        name = "slow"

        async def quote(self, ticker, asset, as_of):
            await answers.wait()
            return Quote(61, as_of)

    def book(shares):
        holding = holding_of("KO", Decimal(shares), Decimal(60))
        return MergedBook(file=Fact(source="file", status="unavailable"), holdings=(holding,))

    valuer = BookValuer(lambda held: value_book(Slow(), held, 4, NOW), lambda: NOW, changed.set)
    await start(valuer.run())
    assert valuer.latest(book(10)) is None

    answers.set()
    await changed.wait()

    assert valuer.latest(book(10)).total("profit_usd").value == 10
    assert valuer.latest(book(20)) is None


async def test_the_book_has_the_prices_of_a_running_monitor(post, visitor, wiring, start):
    class Broker(Market):
        name = "broker"

        async def quote(self, ticker, asset, as_of):
            return Quote(61, as_of)

    async def book():
        return await (await visitor.get("/api/book", headers=BEARER)).json()

    async def is_marked():
        return (await book())["marks_source"] == "broker"

    await post("/fills", **SHARES)
    await post("/fills", **SPREAD)
    assert (await book())["profit_usd"] is None

    await start(Wiring(wiring.bus, wiring.settings, Broker()).run("monitor"))
    await eventually(is_marked)

    held = await wiring.merged_book()
    asked = await present_value(wiring.bus, wiring.market, held, 4)
    assert asked == await value_book(Broker(), held, 4, NOW)
    assert [leg["profit_usd"] for leg in (await book())["holdings"] if leg["mark"]] == [1000]


@pytest.mark.parametrize(("day", "width"), [(2, 5), (1, 7)])
def test_the_calendar_shows_weekends_only_if_one_has_a_result(day, width):
    profits = {date(2026, 3, day): 5, date(2026, 3, 31): -2, date(2025, 3, 3): 9}

    month = month_of(date(2026, 3, 10), profits)

    assert {len(week) for week in month.weeks} == {width}
    assert (month.profit, month.earlier, month.later) == (3, date(2025, 3, 3), None)
