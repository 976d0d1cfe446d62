import asyncio
import json
import math
from datetime import UTC, date, datetime, timedelta

import pytest

from services.auditor.record_volatility import is_time_to_record, record_day, run, tickers_to_record
from services.cli.demo.chain import made_up_series
from shared.api.iv_rank import read_iv_rank
from shared.bus import Bus
from shared.bus.archiver.run import archive
from shared.config.settings import load_settings
from shared.events.book import MergedBook
from shared.events.contexts import Book
from shared.events.lookups import VolatilityRecorded, volatility_trail
from shared.events.options import IvRank
from shared.events.verdicts import SignalAdmitted
from shared.market import open_market
from shared.market.off import NoMarket
from shared.market.source import OptionQuotes
from shared.portfolio.holdings import holding_of
from shared.views import retention
from tests.auditor.bars import rejected
from tests.builders import NOW, a_regime, a_signal, known
from tests.bus.test_archive import read_by
from tests.committee.option_builders import card, days, quoted
from tests.processes import committee
from tests.support import eventually

IVS = {date(2026, 3, 13): 0.9, date(2026, 3, 30): 0.2, date(2026, 4, 17): 0.4}


class Chains(NoMarket):
    def __init__(self, at=NOW):
        self.at, self.reads = at, 0

    async def chain(self, ticker, asset, as_of, expiries):
        self.reads += 1
        series = (made_up_series(day, 100, 1, IVS[day], 0, self.at) for day in expiries.pick(IVS))
        return OptionQuotes(tuple(c for each in series for c in each), self.at, 100)


def admitted(ticker, days_ago=0, **fields):
    at = NOW - timedelta(days_ago)
    signal = a_signal(ticker, **fields)
    return SignalAdmitted(at=at, regime=a_regime(), signal=signal, day=at.date(), expires_at=at)


async def test_replicas_and_restarts_record_the_30_day_volatility_once(bus):
    await bus.append(admitted("AMD"))
    market = Chains()

    await asyncio.gather(record_day(bus, market, 4), record_day(bus, market, 4))
    reads = market.reads
    await record_day(bus, market, 4)

    (record,) = await bus.trail(volatility_trail("AMD"))
    near, far = 0.2**2 * 20.2, 0.4**2 * 38.2  # Variance, by the days to each expiry.
    expected = math.sqrt((near + (far - near) * 9.8 / 18) / 30)
    assert record.iv == pytest.approx(expected, abs=0.005)
    assert (record.day, market.reads) == (NOW.date(), reads)


async def test_yesterdays_quotes_are_not_recorded_as_todays(bus):
    await bus.append(admitted("AMD"))

    await record_day(bus, Chains(NOW - timedelta(1)), 4)

    assert await bus.trail(volatility_trail("AMD")) == []


def test_held_tickers_come_first_and_the_list_is_bounded():
    held = [holding_of("SPXW260320C06000000", 1)]
    unusable = [admitted("OLD", 91), admitted("BTCUSD", asset="crypto")]
    many = [admitted(f"T{n}", n + 1) for n in range(60)]

    assert tickers_to_record(held, unusable, NOW) == {"SPX": "index"}
    assert list(tickers_to_record(held, many, NOW)) == ["SPX", *(f"T{n}" for n in range(39))]


async def test_a_rejected_alerts_ticker_is_recorded_after_the_admitted_ones(bus):
    events = admitted("AMD", 5), rejected(a_signal("KO"))
    await bus.append(*events)

    await record_day(bus, Chains(), 4)

    assert len(await bus.trail(volatility_trail("KO"))) == 1
    assert list(tickers_to_record([], events, NOW)) == ["AMD", "KO"]


@pytest.mark.parametrize(
    ("name", "tried"), [("KO.csv", []), ("KO.options.csv", ["AMD"]), ("ko_quotedata.csv", ["AMD"])]
)
async def test_a_folder_with_no_chains_is_not_asked_for_any(bus, tmp_path, name, tried):
    (tmp_path / name).touch()
    await bus.append(admitted("AMD"))

    assert list(await record_day(bus, open_market(tmp_path, bus.clock), 4)) == tried


def test_it_records_around_the_close_even_on_a_half_day():
    times = [(11, 27, 17, 30), (11, 27, 20, 30), (11, 26, 20, 30), (11, 25, 20, 30), (11, 25, 15)]

    found = [is_time_to_record(datetime(2026, *each, tzinfo=UTC)) for each in times]

    assert found == [True, False, False, True, False]


async def test_the_rank_needs_enough_days_a_recent_one_and_sees_no_later_one(bus):
    for n, iv in enumerate([0.2, 0.6, *[0.3] * 28, 0.9]):
        at = NOW + timedelta(n)
        fields = {"ticker": "AMD", "day": at.date(), "quoted_at": at, "source": "test"}
        await bus.append(VolatilityRecorded(at=at, iv=iv, **fields))

    ranks = [await read_iv_rank(bus, "AMD", NOW + timedelta(n)) for n in (28, 29, 30, 40)]

    assert [(r.days, r.rank) for r in ranks] == [(29, None), (30, 25), (31, 100), (31, None)]


@pytest.mark.parametrize(
    ("iv", "expiries", "shown"),
    [
        (0.29, days(17, 38), "IV rank 76 at 29% (60 days)"),
        (0.50, days(17, 38), "IV rank 100 at 50% (60 days)"),
        (0.29, days(10, 17), "IV rank 32 at 18% on Mar 9 (60 days)"),
    ],
)
def test_a_card_ranks_its_own_quotes_if_they_reach_30_days(iv, expiries, shown):
    last = {"iv": 0.18, "on": date(2026, 3, 9), "rank": 32}
    record = IvRank(days=60, days_needed=30, low=0.1, high=0.35, **last)

    made = card(contracts=quoted(iv, expiries), iv_rank=record)

    assert shown in "".join(made.options.lines)


async def test_the_record_outlasts_the_archive(redis_url, namespace, clock, tmp_path):
    async with Bus(redis_url, namespace, clock, archive=tmp_path / "archive") as bus:
        for n in range(300):
            at = NOW - timedelta(299 - n)
            fields = {"ticker": "AMD", "day": at.date(), "quoted_at": at, "source": "test"}
            await bus.append(VolatilityRecorded(at=at, iv=0.6 - n / 1000, **fields))
        await read_by(bus, "card-editor")
        times = NOW, NOW - timedelta(100)
        before = [await read_iv_rank(bus, "AMD", at) for at in times]

        clock.advance(days=1)
        report = await archive(bus, retention, clock())

        assert (report.archived, report.released > 0) == (300, True)
        assert [await read_iv_rank(bus, "AMD", at) for at in times] == before
        assert [(each.days, each.rank) for each in before] == [(260, 0), (200, 0)]


async def test_the_worker_records_a_position_and_the_command_shows_the_record(
    tmp_path, redis_url, namespace
):
    at = datetime(2026, 3, 10, 19, 30, tzinfo=UTC)
    rows = "".join(
        f"{at.isoformat()},{c.expiry},{c.right},{c.strike},{c.bid or 0},{c.ask or 0},900,100\n"
        for c in made_up_series(date(2026, 4, 10), 100, 1, 0.3, 0, at)
    )
    (tmp_path / "KO.options.csv").write_text(f"As Of,Expiry,Type,Strike,Bid,Ask,OI,Spot\n{rows}")
    env = {"REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace}
    env["COMMITTEE_MARKET_DATA"] = str(tmp_path)

    async def read_book():
        return MergedBook(file=known(Book()), holdings=(holding_of("KO", 100),))

    async with Bus(redis_url, namespace, lambda: at) as bus:
        market = open_market(tmp_path, bus.clock)
        worker = asyncio.create_task(run(bus, load_settings(), market, read_book))
        await eventually(lambda: bus.trail(volatility_trail("KO")))
        worker.cancel()
    arguments = "options", "KO", "long", "--at", at.isoformat(), "--json"
    rank = json.loads((await asyncio.to_thread(committee, *arguments, **env)).stdout)["iv_rank"]

    assert (rank["days"], rank["rank"], rank["iv"]) == (1, None, pytest.approx(0.3, abs=0.005))
