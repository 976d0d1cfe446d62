import asyncio
import socket
from contextlib import suppress
from datetime import date

import pytest

from shared.market import deadlines
from shared.market.priority import reading_for
from shared.market.source import NamedContract, NoData, SourceFailed
from tests.builders import NOW
from tests.fakes.tradier import TOKEN
from tests.tradier.conftest import traced

USED_UP = "Tradier's requests for this minute are used up"


@pytest.fixture(autouse=True)
def _listed(tradier, yahoo):
    tradier.add("AMD", price=100)
    yahoo.add("AMD", price=99)


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (401, f"Invalid Access Token {TOKEN}", "Tradier refuses TRADIER_TOKEN (HTTP 401)"),
        (429, "Quota Violation", USED_UP),
        (400, "Quota Violation: Expires 1773154860000", USED_UP),
        (502, {"fault": {"faultstring": TOKEN}}, "Tradier answered HTTP 502"),
        (302, "", "Tradier answered HTTP 302"),
        (200, "<html>", "Tradier's reply is not JSON"),
        (200, {"fault": TOKEN}, "Tradier's reply has an unknown layout"),
        (200, {"quotes": {"quote": [1]}}, "Tradier's reply has an unknown layout"),
    ],
)
async def test_yahoo_answers_for_a_while_and_the_cause_is_known(
    tradier, market, clock, capsys, status, body, cause
):
    tradier.failure = status, body, {"Location": "/v1/accounts/1/orders"}

    for _ in range(2):
        quote, *origin = await traced(market.quote("AMD", "stock", clock()))
        assert (quote.price, origin) == (99, ["Yahoo", cause])
        clock.advance(seconds=4)

    assert tradier.routes() == ["quotes"]
    assert TOKEN not in str(capsys.readouterr())
    tradier.failure = None
    clock.advance(minutes=2)
    assert (await traced(market.quote("AMD", "stock", clock())))[1:] == ("Tradier", None)


@pytest.mark.parametrize("nothing", [None, "null", {"quote": "null"}])
async def test_an_empty_reply_is_not_a_failure(tradier, market, nothing):
    tradier.failure = 200, {"quotes": nothing}, {}

    assert (await traced(market.quote("AMD", "stock", NOW)))[1:] == ("Yahoo", None)


async def test_failing_bars_do_not_send_quotes_to_yahoo(tradier, market):
    tradier.failure = 502, "", {}
    assert (await traced(market.daily_bars("AMD", "stock", NOW)))[1] == "Yahoo"
    tradier.failure = None

    assert (await traced(market.quote("AMD", "stock", NOW)))[1] == "Tradier"


async def test_yahoo_answers_when_tradier_cannot_be_reached(new_market):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        market = new_market(TRADIER_API_URL=f"http://127.0.0.1:{not_listening.getsockname()[1]}")

        _, *origin = await traced(market.quote("AMD", "stock", NOW))

    assert origin == ["Yahoo", "Tradier cannot be reached"]


async def test_a_hung_tradier_leaves_yahoo_time_to_answer(tradier, market, monkeypatch):
    monkeypatch.setattr(deadlines, "DEADLINE_SECONDS", 0.1)
    tradier.answering.clear()

    quote, *origin = await traced(market.quote("AMD", "stock", NOW))

    assert (quote.price, origin) == (99, ["Yahoo", "Tradier is slow to answer"])


@pytest.mark.parametrize(("answers_after", "price"), [(0.6, 100), (30, 99)])
async def test_a_click_waits_for_tradier_while_it_can_and_then_has_yahoos_price(
    tradier, market, answers_after, price
):
    await market.connect()
    tradier.answering.clear()
    timer = asyncio.get_running_loop().call_later(answers_after, tradier.answering.set)

    quote = await deadlines.ask(market.quote("AMD", "stock", NOW), within_seconds=1.2)

    timer.cancel()
    assert quote.price == price


async def test_once_connected_an_option_quote_from_yahoo_is_one_request(tradier, yahoo, market):
    yahoo.add_option("AMD", date(2026, 4, 17), "put", 100)
    tradier.failure = 503, "", {}
    await market.connect()
    yahoo.counts.clear()

    found = await market.contract_quotes([NamedContract("AMD260417P00100000", "AMD", "stock")], NOW)

    assert (len(found), yahoo.counts) == (1, {"quote": 1})


async def test_when_both_fail_both_causes_are_given(tradier, market):
    tradier.failure = 503, "", {}

    with pytest.raises(SourceFailed, match="Tradier answered HTTP 503, and Yahoo has no price"):
        await market.quote("NVDA", "stock", NOW)


async def test_processes_share_the_limit_and_clicks_get_the_last_of_it(tradier, new_market, clock):
    async def requests_sent(priority, market):
        before = len(tradier.requests)
        with reading_for(priority):
            for first in "ABCDE":
                for second in "ABCDEFGHIJKLMNOPQRSTUVWXYZ":
                    tradier.add(ticker := priority[:2].upper() + first + second, days=0)
                    try:
                        await market.quote(ticker, "stock", clock())
                    except NoData as error:
                        assert USED_UP in str(error)  # noqa: PT017 - any of the reads may fail
                        return len(tradier.requests) - before
        raise AssertionError("no read was refused")

    auditor, context, monitor = new_market(), new_market(), new_market()

    assert await requests_sent("background", auditor) == 48
    assert await requests_sent("card", context) == 60
    assert await requests_sent("click", monitor) == 12
    assert tradier.refused == 0
    clock.advance(minutes=1)
    assert await requests_sent("background", monitor) == 48


async def test_a_refused_background_read_does_not_refuse_a_card(tradier, market):
    tradier.used = 100
    await market.daily_bars("AMD", "stock", NOW)

    assert (await traced(market.quote("AMD", "stock", NOW)))[1:] == ("Yahoo", USED_UP)
    assert (await traced(market.daily_bars("AMD", "stock", NOW)))[1] == "Tradier"  # It is cached.
    with reading_for("card"):
        assert (await traced(market.quote("AMD", "stock", NOW)))[1] == "Tradier"


async def test_a_burst_stays_within_the_limit(tradier, market):
    async def quote(ticker):
        tradier.add(ticker, days=0)
        with suppress(NoData), reading_for("click"):
            await market.quote(ticker, "stock", NOW)

    tradier.used = 110
    await quote("AMD")

    await asyncio.gather(*(quote(f"T{letter}") for letter in "ABCDEFGHIJKL"))

    assert (len(tradier.requests), tradier.refused) == (10, 0)
