"""An assistant records fills, and may change only its own."""

import uuid
from decimal import Decimal

import pytest

from services.assistant import fills
from services.assistant.delegated_work import request_id_for
from shared.api import halt_switch
from shared.api.book import merge_book
from shared.api.journal import correct_fill, record_fills
from shared.api.limits import read_limits
from shared.api.requests import Caller
from shared.config.rules import RiskRules
from shared.events.contexts import Book
from shared.events.journal import JournalChanged
from shared.events.notices import NoticeRequested
from shared.portfolio.entries import LegEntry
from shared.store.journal import read_journal
from tests.assistant.test_dispatch import TRADER, Desk
from tests.builders import known
from tests.support import stored

SHARES = {"legs": [{"symbol": "F", "quantity": "1,000", "price": 10.1}]}
PUTS = [
    {"symbol": "SPY260320P00600000", "quantity": -2},
    {"symbol": "SPY260320P00598000", "quantity": 2},
]

RISK = RiskRules(account_size=10_000)


async def record(bus, orders, symbol="F"):
    for who, quantity, price in map(str.split, orders.split(",")):
        bus.clock.advance(seconds=1)
        if who == "trader":
            await record_fills(bus, Caller(TRADER), [LegEntry(symbol, quantity, price)])
        else:
            asked = fills.NewFill((fills.Leg(symbol, quantity, price),))
            assert (await fills.change_journal(bus, str(uuid.uuid4()), asked, RISK))[0]


@pytest.fixture
async def desk(real_bus, make_settings, start):
    return await Desk(real_bus, make_settings(COMMITTEE_DESK_TOKEN="secret"), start).open()


async def test_it_records_corrects_and_removes_a_fill_and_the_trader_is_told(desk):
    await halt_switch.halt(desk.bus, Caller(TRADER), None)

    assert "Bought 1,000 F at 10.10" in (await desk.ask("DISPATCH:FILL", SHARES)).summary
    [fill_id] = (await read_journal(desk.bus)).fills
    await desk.ask("DISPATCH:CORRECT_FILL", {"fill_id": fill_id, "price": "10.20"})
    assert "+1,000 F at 10.20" in (await desk.ask("READ:TRADES")).summary
    assert fill_id in (await desk.ask("READ:TRADES", {"trade_id": "f"})).summary
    await desk.ask("DISPATCH:REMOVE_FILL", {"fill_id": fill_id})

    assert not (await read_journal(desk.bus)).fills
    notices = [n.text for n in await stored(desk.bus, NoticeRequested) if n.topic == "journal"]
    assert [text.split()[0] for text in notices] == ["Recorded", "Recorded", "Removed"]
    assert await desk.is_unchanged_by_a_rewind()


async def test_a_spreads_legs_decide_that_its_price_is_a_credit(desk):
    wrong = await desk.ask("DISPATCH:FILL", {"legs": PUTS, "price": "0.90 debit"})
    straddle = [PUTS[0], {"symbol": "SPY260320C00600000", "quantity": 2}]
    unclear = await desk.ask("DISPATCH:FILL", {"legs": straddle, "price": 0.9})
    await desk.ask("DISPATCH:FILL", {"legs": PUTS, "price": 0.9})

    assert (wrong.error_type, unclear.error_type) == ("DOCTRINE_REJECT",) * 2
    assert (await read_journal(desk.bus)).cash_usd == Decimal(180)


async def test_it_cannot_change_a_fill_that_the_trader_entered_or_corrected(desk):
    await desk.ask("DISPATCH:FILL", SHARES)
    await record_fills(desk.bus, Caller(TRADER), [LegEntry("F", -1000, 5)])
    ours, loss = (await read_journal(desk.bus)).fills
    await correct_fill(desk.bus, Caller(TRADER), ours, price=11)

    answers = [
        await desk.ask("DISPATCH:REMOVE_FILL", {"fill_id": loss}),
        await desk.ask("DISPATCH:CORRECT_FILL", {"fill_id": ours, "price": 1}),
    ]

    assert [each.error_type for each in answers] == ["DOCTRINE_REJECT"] * 2
    assert (await read_journal(desk.bus)).trades[0].profit_usd == -6000


async def test_it_can_add_to_a_loss_past_the_limit_but_cannot_lift_the_limit(real_bus):
    async def ask(asked):
        risk = RiskRules(account_size=10_000)
        return (await fills.change_journal(real_bus, str(uuid.uuid4()), asked, risk))[0]

    def fill(quantity, price):
        return fills.NewFill((fills.Leg("F", quantity, price),))

    for asked in (fill(3000, 10), fill(-1000, 9), fill(-500, 9.9)):
        assert await ask(asked)
    _, loss, _ = (await read_journal(real_bus)).fills

    for asked in (fills.Removal(loss), fills.Correction(loss, price=10)):
        assert not await ask(asked)
    assert (await read_journal(real_bus)).trades[0].profit_usd == -1050


async def test_its_gain_offsets_no_loss_and_ends_no_streak_until_the_trader_confirms_it(real_bus):
    risk = RiskRules(account_size=10_000, max_losses_in_a_row=2)

    async def trader_loses(ticker):
        for leg in (LegEntry(ticker, 100, 20), LegEntry(ticker, -100, 10)):
            real_bus.clock.advance(seconds=1)
            await record_fills(real_bus, Caller(TRADER), [leg])

    await trader_loses("T")
    for leg in (fills.Leg("F", 1000, 10), fills.Leg("F", -1000, 20)):
        real_bus.clock.advance(seconds=1)
        await fills.change_journal(real_bus, str(uuid.uuid4()), fills.NewFill((leg,)), risk)
    await trader_loses("GM")

    limits = await read_limits(real_bus, None, risk)
    assert [(each.status, each.used) for each in limits] == [("passed", n) for n in (2000, 2000, 2)]
    assert "not counting $10,000 of gains that your assistant recorded" in limits[0].text
    for fill_id in (await read_journal(real_bus)).unconfirmed:
        await correct_fill(real_bus, Caller(TRADER), fill_id, fees=0)
    assert {each.status for each in await read_limits(real_bus, None, risk)} == {"ok"}


@pytest.mark.parametrize(
    ("orders", "lost"),
    [
        ("trader 100 20, assistant -100 20, trader -100 10", 1000),  # A false close.
        ("trader 100 20, assistant -40 20, trader -100 10", 1000),
        ("assistant 100 5, trader 100 20, trader -100 10", 1000),  # A false cheap opening.
        ("trader 100 20, assistant -100 20, assistant 100 5, trader -100 10", 1000),
        ("trader -100 10, assistant 100 10, trader 100 20", 1000),
        ("trader 100 20, assistant 100 21, trader -200 10", 2100),  # Nothing counts twice.
        ("trader 100 20, assistant -100 22, trader 100 10, trader -100 11", 0),
        ("assistant 100 10, trader -100 20, trader 100 30", 0),
    ],
)
async def test_its_fills_hide_no_loss_on_the_traders_own_and_invent_none(real_bus, orders, lost):
    await record(real_bus, orders)

    limits = await read_limits(real_bus, None, RISK)
    assert [each.used for each in limits] == [lost, lost, 1 if lost else 0]


@pytest.mark.parametrize(
    "orders",
    [
        "assistant -100 20, trader 100 20, trader -100 10",  # The purchase looks like a close.
        "trader 100 20, assistant -100 20, trader 100 10, trader -200 10",
    ],
)
async def test_a_loss_that_depends_on_whether_its_fills_are_true_is_unknown(real_bus, orders):
    await record(real_bus, orders)

    daily = (await read_limits(real_bus, None, RISK))[0]
    assert daily.status == "unknown"
    assert "without your assistant's unconfirmed fills you lost $1,000" in daily.text


@pytest.mark.parametrize(
    ("orders", "status", "used", "confirmed"),
    [
        ("trader 5 4, assistant -5 4", "passed", 2000, 0),
        ("trader 5 4, assistant -4 4", "passed", 2000, 400),
        ("trader -1 4, assistant 1 4", "passed", None, 0),  # An uncovered call.
        ("trader 1 4, assistant 4 4", "passed", 2000, 2000),
        ("assistant 5 4, trader -5 4", "unknown", 0, 0),  # The sale is not taken for a short.
    ],
)
async def test_its_fills_lower_open_risk_only_once_confirmed(
    real_bus, orders, status, used, confirmed
):
    async def open_risk():
        book = (await merge_book(real_bus, known(Book()))).book
        return next(e for e in await read_limits(real_bus, book, RISK) if e.name == "open_risk")

    await record(real_bus, orders, "F260918C00012000")

    before = await open_risk()
    for fill_id in (await read_journal(real_bus)).unconfirmed:
        await correct_fill(real_bus, Caller(TRADER), fill_id, fees=0)
    assert (before.status, before.used, (await open_risk()).used) == (status, used, confirmed)
    assert ("until you confirm" in before.text) == (used != confirmed)


async def test_a_retry_is_recorded_once_and_a_second_order_needs_its_own_id(desk):
    other = {"legs": [{"symbol": "F", "quantity": 5, "price": 9}], "order_id": "a"}
    sent = [SHARES, SHARES, SHARES | {"order_id": "a"}, SHARES | {"order_id": "a"}, other]

    answers = [await desk.ask("DISPATCH:FILL", each) for each in sent]

    assert [bool(each.error_type) for each in answers] == [False, True, False, False, True]
    assert answers[3].summary.startswith("Already recorded")
    assert (await read_journal(desk.bus)).holdings == {"F": 2000}


async def test_a_fill_stored_before_a_crash_is_reported_and_not_repeated(desk):
    intent_id = str(uuid.uuid4())
    asked = fills.NewFill((fills.Leg("F", 1000, 10.1),))
    await fills.change_journal(desk.bus, request_id_for(intent_id), asked, RiskRules())
    await desk.ask("DISPATCH:CHECKPOINT")

    answer = await desk.ask("DISPATCH:FILL", SHARES, intent_id=intent_id)

    assert (answer.status, len(await stored(desk.bus, JournalChanged))) == ("COMPLETE", 1)
