import asyncio
from datetime import date, timedelta

import pytest

from services.discord_publisher.decide import is_obsolete
from services.monitor.prices import MAX_READS
from shared.api.book import mark_not_filled, value_book
from shared.api.journal import move_stop, record_split
from shared.api.regime import pin_regime
from shared.api.requests import Caller
from shared.api.trade_notices import notices_by_trade
from shared.core.errors import UserError
from shared.events.contexts import Catalyst, Fact, Position
from shared.market.source import Bar, BarWindow, ContractQuote, NoData, Quote
from shared.trading.hours import last_close
from tests.builders import NOW
from tests.context.cards import TRADER
from tests.monitor.open_trades import Desk, kinds

CALL, PUT, LOWER_PUT = "AAPL260417C00105000", "AAPL260417P00095000", "AAPL260417P00090000"
DAY = 24 * 60


@pytest.fixture
def desk(real_bus, clock):
    return Desk(real_bus, clock)


async def test_a_taken_card_reports_its_stop_once_and_not_again_after_its_fill(desk):
    await desk.take()
    assert await desk.look(AAPL=98) == []

    [notice] = await desk.look(AAPL=96.4)

    assert (notice.title, notice.reply_to) == ("AAPL BULLISH reached its stop", "77")
    assert notice.ping
    assert "No fill is recorded" in notice.text
    assert "-1.20R" in notice.text
    assert notice in await desk.bus.trail("sig_AAPL")
    trade = await desk.fill(("AAPL", 10, 100))
    desk.restart()
    assert await desk.look(AAPL=95) == []
    assert await notices_by_trade(desk.bus, {trade.id: trade.signal_id}) == {trade.id: [notice]}


async def test_another_coins_price_reaches_no_stop_and_the_trader_is_told(desk):
    await desk.take(Fact(source="alert", status="unavailable", note="it may be another coin's"))

    [notice] = [each for _ in range(3) for each in await desk.look(AAPL=96)]

    assert "another coin's" in notice.text


async def test_replicas_send_one_notice_with_the_open_and_realised_profit(desk):
    await desk.take()
    await desk.fill((CALL, 2, 4))
    await desk.fill((CALL, -1, 6))
    desk.market.prices |= {"AAPL": 97, CALL: 1.5}
    other = Desk(desk.bus, desk.clock)
    other.market.prices = desk.market.prices

    await asyncio.gather(desk.monitor.look(), other.monitor.look())

    [notice] = await desk.new_notices()
    assert notice.trade.profit_usd == -50
    assert "Profit now: -$50.00 (-$250.00 open, +$200.00 realised after fees)" in notice.text


async def test_levels_reached_between_two_looks_count_but_none_from_before_the_entry(desk):
    desk.market.add_bar(NOW - timedelta(seconds=30), low=90, high=110)
    await desk.take()
    assert await desk.look() == []
    desk.market.add_bar(NOW + timedelta(minutes=5), low=100, high=106.5)
    desk.market.add_bar(NOW + timedelta(minutes=9), low=96.8, high=100)

    notices = await desk.look(minutes=30)

    assert kinds(notices) == ["target", "stop"]
    assert "low of 96.80 in the bar that ended" in notices[1].text


async def test_a_moved_stop_is_reached_anew_and_only_by_later_prices(desk):
    await desk.take()
    await desk.fill(("AAPL", 10, 100))
    desk.market.add_bar(NOW, low=96, high=100)
    assert kinds(await desk.look(minutes=5, AAPL=103)) == ["stop"]

    await move_stop(desk.bus, Caller(TRADER), "AAPL", 101)

    assert await desk.look() == []
    [notice] = await desk.look(AAPL=100.5)
    assert "the stop of 101.00" in notice.text


@pytest.mark.parametrize(
    ("legs", "stop", "safe", "through"),
    [([("AAPL", -10, 100)], 104, 90, 104), ([(CALL, -1, 2), (PUT, -1, 2)], 96, 104, 95.5)],
)
async def test_a_trade_with_no_card_can_have_a_stop(desk, legs, stop, safe, through):
    await desk.fill(*legs)
    await move_stop(desk.bus, Caller(TRADER), "AAPL", stop)

    assert await desk.look(AAPL=safe) == []
    assert kinds(await desk.look(AAPL=through)) == ["stop"]


async def test_a_stop_at_the_options_own_price_is_refused(desk):
    await desk.fill((CALL, 2, 4))

    with pytest.raises(UserError, match="give the stop as a price of AAPL"):
        await move_stop(desk.bus, Caller(TRADER), "AAPL", 2)


async def test_closed_trades_and_takes_that_were_never_filled_are_silent(desk):
    await desk.fill(("AAPL", 10, 100), signal_id="none", at="2026-03-02")
    await move_stop(desk.bus, Caller(TRADER), "AAPL", 99)
    await desk.fill(("AAPL", -10, 101), at="2026-03-03")
    await desk.take()
    await mark_not_filled(desk.bus, "sig_AAPL", TRADER)

    assert await desk.look(AAPL=90) == []


async def test_a_take_that_is_written_in_the_positions_file_keeps_its_stop(desk):
    await desk.take()
    desk.positions = (Position(ticker="AAPL", type="STOCK", quantity=10, avg_cost=100),)

    [notice] = await desk.look(AAPL=96)

    assert (notice.trade.kind, notice.trade.profit_usd) == ("stop", -40)


@pytest.mark.parametrize("is_filled", [True, False])
async def test_the_holding_time_ends(desk, is_filled):
    await desk.take(hold="2h")
    if is_filled:
        await desk.fill(("AAPL", 10, 100))

    assert await desk.look(minutes=119) == []
    assert kinds(await desk.look()) == ["time"]


async def test_a_credit_spread_reports_half_its_gain_its_short_leg_and_its_expiry(desk):
    await desk.fill((PUT, -2, 3), (LOWER_PUT, 2, 1))
    assert await desk.look(**{PUT: 1.6, LOWER_PUT: 0.5}) == []

    [gain] = await desk.look(**{PUT: 1.5})

    assert (gain.trade.kind, gain.trade.profit_usd) == ("gain", 200)
    assert kinds(await desk.look(AAPL=94)) == ["in_the_money"]
    assert await desk.look(minutes=34 * DAY) == []  # Monday, 13 April.
    assert [each.title for each in await desk.look(minutes=DAY)] == ["AAPL expires in 3 days"]
    assert await desk.look(minutes=DAY) == []


async def test_a_row_of_the_positions_file_hears_of_earnings_and_a_dividend(desk):
    row = {"strike": "105", "expires_on": date(2026, 4, 17), "avg_cost": 2}
    desk.positions = (Position(ticker="AAPL", type="CALL", quantity=-1, **row),)
    desk.market.prices[CALL] = 2
    desk.market.calendar = [
        Catalyst(date=date(2026, 3, 12), event="Ex-dividend", type="ex_dividend"),
        Catalyst(date=date(2026, 3, 17), event="Earnings", type="earnings"),
    ]

    assert kinds(await desk.look()) == ["dividend"]
    assert await desk.look(minutes=2 * DAY) == []
    assert kinds(await desk.look(minutes=DAY)) == ["earnings"]  # On Friday, for Tuesday.


async def test_the_regime_turns_against_the_long_and_not_the_short(desk):
    await pin_regime(desk.bus, "NEUTRAL", "GREEN")
    desk.clock.advance(minutes=1)
    await desk.fill(("AAPL", 10, 100))
    await desk.fill(("MSFT", -10, 100))
    assert await desk.look(MSFT=100) == []
    await pin_regime(desk.bus, "URSA_MAJOR", None)

    assert [each.title for each in await desk.look()] == ["AAPL now has the regime against it"]
    assert await desk.look() == []


async def test_it_says_once_that_it_is_blind_and_once_that_it_can_see(desk):
    await desk.take()
    del desk.market.prices["AAPL"]

    assert [kinds(await desk.look()) for _ in range(4)] == [[], [], ["blind"], []]
    desk.restart()
    assert [kinds(await desk.look()) for _ in range(4)] == [[]] * 4
    assert kinds(await desk.look(AAPL=100)) == ["sighted"]
    assert await desk.look() == []


async def test_it_says_once_that_it_has_prices_but_no_bars(desk):
    async def no_bars(*_):
        raise NoData("too many requests")

    await desk.take()
    desk.market.bars = no_bars

    assert [await desk.look() for _ in range(2)] == [[], []]
    [notice] = await desk.look()
    assert notice.title == "The monitor is partly blind to AAPL"
    assert "too many requests" in notice.text
    desk.restart()
    assert [await desk.look() for _ in range(4)] == [[]] * 4
    desk.market.add_bar(desk.clock() - timedelta(minutes=2), 96, 100)
    del desk.market.bars
    assert kinds(await desk.look()) == ["stop", "sighted"]


async def test_a_closed_market_is_not_blindness_but_a_frozen_price_is(desk):
    async def closing_price(ticker, asset, as_of):
        return Quote(100, last_close(as_of))

    await desk.take()
    desk.market.quote = closing_price
    desk.clock.advance(hours=22, minutes=20)  # Ten minutes before the next open.

    assert [await desk.look(minutes=5) for _ in range(5)] == [[]] * 5
    assert kinds([each for _ in range(3) for each in await desk.look(minutes=10)]) == ["blind"]


async def test_many_old_trades_give_one_message_and_few_requests(desk):
    tickers = [f"T{letter}" for letter in "ABCDEFGHIJKL"]
    for ticker in tickers:
        await desk.fill((f"{ticker}260116C00100000", 1, 2), at="2026-01-02")  # Long expired.
        await desk.fill((f"{ticker}260311C00100000", 1, 2), at="2026-02-02")
    desk.restart(is_remote=True)

    notices = await desk.look(**dict.fromkeys(tickers, 100))
    await desk.look()
    await desk.look(minutes=0.5)

    posted = [each.title for each in notices if not is_obsolete(each, [], NOW)]
    assert posted == ["12 notices about 12 open trades"]
    assert desk.market.reads == MAX_READS


async def test_an_unrecorded_split_is_named_and_leaves_the_stop_to_be_reached(desk):
    await desk.take(hold="10d")
    await desk.fill(("AAPL", 100, 100), (PUT, -1, 2))

    [notice] = await desk.look(minutes=DAY, AAPL=25.2)

    assert (notice.title, notice.ping) == (
        "AAPL BULLISH gapped through its stop, or has split",
        True,
    )
    assert await desk.look() == []
    await record_split(desk.bus, Caller(TRADER), "AAPL", "4:1")
    assert await desk.look() == []
    [stop] = await desk.look(AAPL=24.2)
    assert "reached the stop of 24.25" in stop.text
    assert {each.stop for each in (await desk.book()).holdings} == {24.25}


@pytest.mark.parametrize(("price", "may_be_a_split"), [(79, True), (95, False)])
async def test_a_gap_like_a_small_splits_reaches_the_stop_with_a_doubt(desk, price, may_be_a_split):
    await desk.take(hold="10d")

    [notice] = await desk.look(minutes=DAY, AAPL=price)

    assert notice.title == "AAPL BULLISH reached its stop"
    assert ("If the gap was a split" in notice.text) == may_be_a_split


@pytest.mark.parametrize(
    ("has_split", "has_that_day", "is_in_doubt"),
    [(True, True, True), (False, True, False), (False, False, True)],
)
async def test_only_a_source_that_has_the_gaps_day_rules_out_a_split(
    desk, has_split, has_that_day, is_in_doubt
):
    await desk.take(hold="10d")
    days = [Bar(NOW, NOW + timedelta(hours=1), *[100] * 4)]
    if has_that_day:
        days.append(Bar(NOW + timedelta(hours=22), NOW + timedelta(hours=23), *[80] * 4))
    desk.market.window = BarWindow([], days, knows_splits=True, has_split=has_split)

    [notice] = await desk.look(minutes=DAY, AAPL=80)

    assert "reached the stop" in notice.text
    assert ("split" in notice.text) == is_in_doubt


@pytest.mark.parametrize(
    ("ticker", "earlier", "is_same"),
    [("TONUSD", 0.03, False), ("TONUSD", 4, True), ("ETHUSD", 0.03, True)],
)
async def test_a_coin_that_never_traded_near_its_cost_is_another(desk, ticker, earlier, is_same):
    desk.market.days = [Bar(NOW - timedelta(days=9), NOW - timedelta(days=8), *[earlier] * 4)]
    trade = await desk.fill((ticker, 100, 5))
    await move_stop(desk.bus, Caller(TRADER), trade.id, stop=4)
    desk.market.add_bar(NOW, low=0.02, high=0.02)

    [notice] = [each for _ in range(3) for each in await desk.look(**{ticker: 0.02})]
    valued = await value_book(desk.market, await desk.book(), 4, desk.clock())

    assert ("reached the stop" if is_same else "another coin's") in notice.text
    assert valued.total("profit_usd").value == (pytest.approx(-498) if is_same else None)


async def test_a_fall_by_steps_is_no_split(desk):
    await desk.take()
    desk.market.add_bar(NOW, low=96, high=100)

    assert [each.title for each in await desk.look(AAPL=25)] == ["AAPL BULLISH reached its stop"]


async def test_a_stop_moved_on_the_day_of_a_split_is_not_divided_again(desk):
    await desk.fill(("AAPL", 10, 100), at="2026-03-02")
    await move_stop(desk.bus, Caller(TRADER), "AAPL", 24)
    await desk.look(AAPL=25)
    await record_split(desk.bus, Caller(TRADER), "AAPL", "4:1")

    assert kinds(await desk.look(AAPL=23.9)) == ["stop"]


async def test_a_split_reports_the_traders_stop_at_its_new_price(desk):
    await desk.fill(("AAPL", 10, 100))
    await move_stop(desk.bus, Caller(TRADER), "AAPL", 97, 120)
    desk.clock.advance(minutes=DAY)

    [trade] = (await record_split(desk.bus, Caller(TRADER), "AAPL", "4:1")).trades

    assert (trade.stop, trade.target) == (24.25, 30)


async def test_delayed_prices_from_before_the_entry_say_nothing_about_the_trade(desk):
    live_options, delay = desk.market.contract_quotes, timedelta(minutes=15)

    async def quote(ticker, asset, as_of):
        return Quote(94, as_of - delay)

    async def contract_quotes(wanted, as_of):
        live = await live_options(wanted, as_of)
        return {name: ContractQuote(each.contract, as_of - delay) for name, each in live.items()}

    desk.market.quote, desk.market.contract_quotes = quote, contract_quotes
    await desk.fill((PUT, -2, 3), (LOWER_PUT, 2, 1))

    assert await desk.look(**{PUT: 1.5, LOWER_PUT: 0.5}) == []
    assert kinds(await desk.look(minutes=15)) == ["gain", "in_the_money"]


async def test_it_says_once_that_a_spread_has_no_quotes(desk):
    await desk.fill((PUT, -2, 3), (LOWER_PUT, 2, 1))

    assert [kinds(await desk.look(minutes=30)) for _ in range(4)] == [[], [], ["blind"], []]
