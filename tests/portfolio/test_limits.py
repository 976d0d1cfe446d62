"""The loss limits, from the journal's fills."""

from datetime import timedelta
from decimal import Decimal

import pytest
from msgspec.structs import replace

from shared.api.limits import read_limits
from shared.bus.recovery.loss_records import Losses, store_losses
from shared.config.rules import RiskRules
from shared.events.book import MergedBook
from shared.events.contexts import Book
from shared.events.health_records import Loss
from shared.events.limits import blocking
from shared.portfolio.holdings import holding_of
from tests.builders import NOW, known, unknown
from tests.portfolio.traders import a_fill, changed

RISK = RiskRules(account_size=50_000)  # $1,500 a day, $3,000 a week and $7,500 of open risk.
CALL, PUT = "AMD260417C00110000", "AMD260417P00100000"


def result(usd, **ago):
    at = NOW - timedelta(**ago)
    bought = a_fill(f"{at}a", "AMD", 100, 200, at - timedelta(seconds=1))
    return changed(bought, a_fill(f"{at}b", "AMD", -100, 200 + Decimal(usd) / 100, at))


async def passed(bus, risk=RISK):
    return {each.name: each.text for each in blocking(await read_limits(bus, None, risk))}


async def test_a_loss_counts_for_its_new_york_day_and_week(bus, clock):
    await bus.append(result(-5340))

    clock.advance(hours=12)  # 23:00 in New York, and tomorrow in UTC.
    assert await passed(bus) == {
        "daily_loss": "you lost $5,340 on Mar 10, past your daily limit of $1,500",
        "weekly_loss": "you lost $5,340 in the week of Mar 9, past your weekly limit of $3,000",
    }
    clock.advance(days=5)
    assert list(await passed(bus)) == ["weekly_loss"]
    clock.advance(days=1)
    assert await passed(bus) == {}


async def test_a_partial_exit_counts_at_once_with_its_fees_and_a_gain_offsets_it(bus):
    sold = a_fill("b", CALL, -5, 1.01, fees=Decimal(5))
    await bus.append(changed(a_fill("a", CALL, 10, 4, NOW - timedelta(days=9)), sold))
    assert list(await passed(bus)) == ["daily_loss"]

    await bus.append(result(1))
    assert await passed(bus) == {}


async def test_a_losing_streak_pauses_trading_for_one_session(bus, clock):
    await bus.append(result(5, hours=1), *(result(-10, minutes=n) for n in (3, 2, 1)))
    assert await passed(bus) == {}

    await bus.append(result(-10))
    clock.advance(hours=23, minutes=59)
    assert (await passed(bus))["losses_in_a_row"].endswith("a break until Wed Mar 11 11:00 ET")
    clock.advance(minutes=1)
    assert await passed(bus) == {}


@pytest.mark.parametrize(("losses", "limits"), [(3, []), (4, ["losses_in_a_row"])])
async def test_an_assumed_gain_neither_ends_a_streak_nor_adds_to_it(bus, clock, losses, limits):
    sold = a_fill("p", "XYZ260310P00100000", -1, 4, NOW - timedelta(days=5), fees=Decimal(1))
    await bus.append(changed(sold), *(result(-10, minutes=n) for n in range(losses)))
    clock.advance(hours=8)

    assert list(await passed(bus)) == limits


async def test_limits_are_off_with_no_account_size_and_each_can_be_switched_off(bus):
    await bus.append(*(result(-5000, minutes=n) for n in range(4)))
    off = RiskRules(50_000, max_daily_loss_pct="off", max_losses_in_a_row="off")

    assert await passed(bus, RiskRules()) == {}
    assert list(await passed(bus, RiskRules(max_losses_in_a_row=2))) == ["losses_in_a_row"]
    assert list(await passed(bus, off)) == ["weekly_loss"]


def held(symbol, quantity, cost, **fields):
    return replace(holding_of(symbol, Decimal(quantity), Decimal(cost)), **fields)


@pytest.mark.parametrize(
    ("holdings", "status", "used"),
    [
        ([held("AMD", 1000, 100)], "ok", 0),
        ([held("AMD", 1000, 100), held(CALL, -10, 2)], "ok", 0),
        ([held("AMD", 1000, 100), held(PUT, 10, 9)], "ok", 0),
        ([held("AMD", 1000, 100), held(CALL, 10, 2)], "ok", 2000),
        ([held("SPY", -100, 100, stop=Decimal(103))], "ok", 300),
        ([held("SPY", -100, 100)], "unknown", 0),
        ([held("/ESH27", 2, 6000)], "unknown", 0),
        ([held(PUT, -5, 4)], "passed", 48_000),
        ([held(CALL, -1, 2)], "passed", None),
    ],
)
async def test_open_risk_is_of_options_and_of_shares_with_a_stop(bus, holdings, status, used):
    book = MergedBook(file=known(Book()), holdings=tuple(holdings))

    [found] = [each for each in await read_limits(bus, book, RISK) if each.name == "open_risk"]

    assert (found.status, found.used) == (status, used)


async def test_an_unreadable_positions_file_leaves_open_risk_unknown(bus):
    limits = await read_limits(bus, MergedBook(file=unknown()), RISK)

    assert [each.name for each in limits if each.status == "unknown"] == ["open_risk"]
    assert blocking(limits) == []


async def test_a_journal_that_lost_entries_is_no_all_clear(bus):
    loss = Loss("a", NOW, "deleted", {"journal": 1}, "An entry is gone.", 0)
    await store_losses(bus, Losses({loss.id: loss}), Losses())

    assert list((await passed(bus)).values()) == [
        "Redis has lost part of the journal, so your loss limits are unchecked"
    ]
