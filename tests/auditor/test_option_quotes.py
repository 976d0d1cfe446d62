"""The recorder of option quotes, with a live source that is 15 minutes late."""

from collections import Counter
from datetime import timedelta

import pytest
from msgspec.structs import replace

from services.auditor.options import recorder
from services.auditor.options.recording import PRICES_A_ROUND, QUOTES_A_ROUND
from services.auditor.worker import audit
from shared.bus import Transaction
from shared.bus.sequential_runner import SequentialRunner
from shared.events.outcomes import OptionQuoted, OptionTracked, QuotesDue
from shared.market import open_market
from shared.market.source import ContractQuote, Market, Quote, SourceFailed
from shared.options.contracts import read_occ_symbol
from shared.trading.hours import NEW_YORK
from tests.approvals.cards import click, played
from tests.auditor.bars import daily
from tests.auditor.option_trades import (
    EXPIRY,
    LONG_CALL,
    PUT_SPREAD,
    a_card,
    a_folder,
    grade_of,
    hours,
    legs_of,
    snapshot,
    worth,
)
from tests.builders import NOW
from tests.fakes.yahoo import fake_yahoo
from tests.support import rewind, stored


class LateMarket(Market):
    def __init__(self):
        self.price, self.requests, self.is_down = 100.0, Counter(), False

    def _count(self, as_of):
        self.requests[as_of] += 1
        if self.is_down:
            raise SourceFailed("too many requests")

    async def quote(self, ticker, asset, as_of):
        self._count(as_of)
        return Quote(self.price, as_of)

    async def contract_quotes(self, wanted, as_of):
        self._count(as_of)
        at = as_of - timedelta(minutes=15)
        return {
            each.symbol: ContractQuote(replace(read_occ_symbol(each.symbol), bid=2, ask=2.1), at)
            for each in wanted
        }


@pytest.fixture
def market():
    return LateMarket()


@pytest.fixture
def run(real_bus, clock, market, make_settings):
    runners = []

    async def run(until, *events, source="yahoo", market=market):
        if not runners:
            worker = recorder.worker(market, make_settings(COMMITTEE_MARKET_DATA=source))
            runners.append(SequentialRunner(real_bus, [worker]))
            await runners[0].join()
        if events:
            await real_bus.append(*events)
        await runners[0].drain()
        while (at := runners[0].next_timer) and at <= until:
            clock.now = at
            await runners[0].drain()
        clock.now = until
        return [
            f"{each.at.astimezone(NEW_YORK):%a %H:%M} {each.cause}"
            for each in await stored(real_bus, OptionQuoted)
        ]

    return run


def minutes(count):
    return NOW + timedelta(minutes=count)


async def test_a_card_is_quoted_once_a_day_until_its_hold_ends(run, real_bus):
    quoted = await run(hours(9).closes, *a_card(LONG_CALL, at=NOW, hold="1d"))

    assert quoted == ["Tue 15:50 routine", "Wed 15:50 routine"]
    assert max(each.at for each in await stored(real_bus, QuotesDue)) < hours(2).closes


async def test_an_intraday_hold_is_quoted_every_quarter_of_an_hour(run):
    quoted = await run(minutes(200), *a_card(LONG_CALL, at=NOW, hold="30m"))

    assert quoted == ["Tue 11:15 routine", "Tue 11:30 routine", "Tue 11:45 routine"]


async def test_it_is_quoted_at_the_entry_and_the_exit_and_when_the_feed_catches_up(run, market):
    await run(minutes(10), *a_card(LONG_CALL, at=NOW, entry=99))
    market.price = 98.9
    await run(minutes(60))
    market.price = 104.2

    quoted = await run(hours(1).closes)

    assert quoted == ["Tue 11:15 entry", "Tue 11:30 routine", "Tue 12:05 exit", "Tue 12:20 routine"]
    assert max(market.requests) == minutes(80)


async def test_a_take_of_another_structure_changes_what_is_quoted(run, real_bus):
    trail = played(*a_card(LONG_CALL, PUT_SPREAD, at=NOW), click(signal_id="sig_ACME", choice=2))
    await run(minutes(1), *trail[:2])

    await run(hours(0).closes, *trail[2:])
    await rewind(real_bus)
    await run(hours(0).closes)

    [quoted] = await stored(real_bus, OptionQuoted)
    assert [(leg.right, leg.strike) for leg in quoted.legs] == [("put", 95), ("put", 100)]
    assert len(await stored(real_bus, OptionTracked)) == 2


async def test_a_grade_ends_the_recording(run, real_bus, market, tmp_path):
    await run(hours(0).closes + timedelta(hours=1), *a_card(LONG_CALL, at=NOW))
    folder, asked = a_folder(tmp_path, daily((100, 101, 97, 100))), market.requests.total()
    graded = await grade_of(real_bus, folder, [], real_bus.clock())

    await run(hours(1).closes, graded)

    assert market.requests.total() == asked


async def test_many_cards_take_turns_within_the_limits(run, real_bus, clock, market):
    clock.now = at = hours(0).closes - timedelta(minutes=30)
    verdict, made = a_card(LONG_CALL, at=at)
    signals = [replace(made.signal, id=f"s{n}", ticker=f"T{n}") for n in range(25)]
    events = [replace(each, signal=signal) for signal in signals for each in (verdict, made)]

    await run(at + timedelta(hours=2), *events)

    assert max(market.requests.values()) == PRICES_A_ROUND + QUOTES_A_ROUND
    assert len({each.signal_id for each in await stored(real_bus, OptionQuoted)}) == 25


async def test_a_failing_source_is_left_alone_for_half_an_hour(run, market):
    market.is_down = True

    assert await run(minutes(70), *a_card(LONG_CALL, at=NOW, hold="3h")) == []
    assert market.requests == {minutes(5): 1, minutes(35): 1, minutes(65): 1}


async def test_nothing_is_recorded_from_a_folder(run, tmp_path):
    assert await run(hours(1).closes, *a_card(LONG_CALL, at=NOW), source=str(tmp_path)) == []


async def test_a_card_whose_hold_is_over_is_not_tracked(run, real_bus, clock):
    clock.advance(days=30)

    await run(clock(), *a_card(LONG_CALL, at=NOW))

    assert await stored(real_bus, OptionTracked) == []


async def test_yahoos_late_quote_is_recorded_at_the_target_and_grades_the_option(
    run, real_bus, clock
):
    opens, trail = hours(0).opens, a_card(LONG_CALL, at=NOW)
    [call] = legs_of(LONG_CALL, snapshot(104, minutes(5), iv=0.26)[1])
    with fake_yahoo(clock) as yahoo:
        listing, market = yahoo.add("ACME"), open_market("yahoo", clock)
        listing.price = 104.05
        yahoo.add_option("ACME", EXPIRY, "call", 100, bid=call.bid, ask=call.ask)
        assert await run(minutes(30), *trail, market=market) == [
            "Tue 11:05 exit",
            "Tue 11:20 routine",
        ]

        rows = [(100,) * 4] * 18 + [(100, 104.05, 100, 104)] + [(104,) * 4] * 59
        listing.intraday["5m"] = {
            opens + timedelta(minutes=5 * n): (*row, 1000) for n, row in enumerate(rows)
        }
        clock.now = hours(1).opens - timedelta(hours=9)
        [done] = await audit(Transaction(real_bus), market, ["sig_ACME"])

    option = done.events[0].option
    assert option.basis == "quoted"
    assert 100 * option.exit == pytest.approx(worth(LONG_CALL, 104, NOW, 0.26) - 5, abs=1.5)
