import asyncio
import math
from datetime import date, timedelta

import fakeredis
import msgspec
import pytest
from structlog.testing import capture_logs

from services.context.book.exposure import measure_exposure
from shared.bus import Bus
from shared.events.alerts import Breaker
from shared.events.contexts import ContextBuilt, ExpiryCluster, Position
from shared.events.notices import NoticeRequested, SignalExpired
from shared.events.verdicts import BreakerStored
from shared.facts.technicals import technicals_fact
from shared.market.off import NoMarket
from shared.market.source import Bar, NoData, Quote
from tests.builders import NOW, a_regime, a_signal, admitted
from tests.context.desk import NVDA_CALL, SPY_PUT, Desk, session_state
from tests.fakes.upstream import BREAKER_STATUS, COMPOSITE, HANG, RECENT_BREAKERS
from tests.support import arrival, drained, eventually, rewind, stored


def breaker_stored(trigger, **ago):
    breaker = Breaker(trigger=trigger, fired_at=NOW - timedelta(**ago))
    return BreakerStored(at=NOW, regime=a_regime(), signal_id=trigger, breaker=breaker)


def triggers(context):
    return [breaker.trigger for breaker in context.breakers.value]


class SectorMarket(NoMarket):
    async def sector(self, ticker, as_of):
        if ticker in ("NVDA", "AMD"):
            return "Technology"
        raise NoData("no such stock")


class BrokenMarket(NoMarket):
    async def quote(self, ticker, asset, as_of):
        return Quote(math.nan, as_of)

    async def daily_bars(self, ticker, asset, as_of):
        raise KeyError("a secret")

    async def sector(self, ticker, as_of):
        await asyncio.Event().wait()

    async def ticker_events(self, ticker, as_of):
        raise asyncio.CancelledError

    async def macro_events(self, as_of, days):
        return ["not a catalyst"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_the_positions_file_becomes_a_book_with_sectors_and_an_age(desk, encoding):
    desk.market = SectorMarket()
    text = session_state(SPY_PUT, NVDA_CALL).replace("\n", "\r\n")
    desk.save_state(text.encode(encoding), hours=2)

    book = (await desk.context()).book

    assert (book.status, book.at) == ("ok", NOW - timedelta(hours=2))
    assert book.value.positions[0] == Position(
        ticker="SPY",
        type="PUT",
        strike="580",
        expiration="03/20",
        quantity=2,
        avg_cost=3.45,
        current_price=4.2,
        pnl="+$150",
        sector="S&P 500 ETF",
        expires_on=date(2026, 3, 20),
    )
    assert book.value.positions[1].sector == "Technology"


async def test_a_missing_positions_file_is_an_unknown_book_and_a_logged_warning(desk):
    with capture_logs() as logs:
        context = await desk.context()

    assert (context.book.status, context.book.value, context.exposure) == (
        "unavailable",
        None,
        None,
    )
    assert context.book.note == "SESSION-STATE.md does not exist"
    assert [line["log_level"] for line in logs if "positions" in line["event"]] == ["warning"]


async def test_an_old_positions_file_is_stale(desk):
    desk.save_state(session_state(SPY_PUT), days=4)

    book = (await desk.context()).book

    assert (book.status, book.note) == ("stale", "the file was last saved 4d ago")


async def test_exposure_shows_overlap_concentration_and_clustering_of_what_is_still_open(desk):
    desk.market = SectorMarket()
    desk.save_state(
        session_state(
            NVDA_CALL,
            "| AMD | SHARES | | | -10 | 150 | 145 | |\n",
            "| SMH | PUT | 280 | 04/15 | 1 | 5 | 5 | |\n",
            "| KO | SHARES | | | 20 | 48 | 50 | |\n",
            "| F | SHARES | | | 5 | 11 | | |\n",
            "| NVDA | PUT | 900 | 03/06 | 9 | 5 | 5 | |\n",
        )
    )

    exposure = (await desk.context("NVDA")).exposure

    assert (exposure.open_count, exposure.unpriced_count) == (5, 1)
    assert (exposure.total_usd, exposure.sector_pct) == (1050 + 1450 + 500 + 1000, 75)
    assert [position.type for position in exposure.same_ticker] == ["CALL"]
    assert [position.ticker for position in exposure.same_sector] == ["NVDA", "AMD", "SMH"]
    assert exposure.expiry_clusters == (
        ExpiryCluster(week_of=date(2026, 4, 13), tickers=("NVDA", "SMH")),
    )


def test_two_unknown_sectors_are_not_the_same_sector():
    held = Position(ticker="KO", type="SHARES", quantity=1, current_price=50)

    exposure = measure_exposure([held], "F", "Unknown")

    assert (exposure.same_sector, exposure.sector_pct) == ((), None)


async def test_a_huge_book_is_counted_whole_and_listed_in_part(desk):
    row = f"| SPY | {'ü' * 99} | {'9' * 99} | 03/20 | 1 | 1 | ? {'x' * 99} | {'ü' * 99} |\n"
    desk.save_state(session_state(*[row] * 500))

    context = await desk.context()

    assert context.exposure.open_count == 500
    assert "only 100 of 500 positions are listed" in context.book.note
    assert len(msgspec.json.encode(context)) < 100_000


async def test_with_no_upstream_our_own_recent_breakers_are_the_whole_answer(desk):
    await desk.bus.append(breaker_stored("old", minutes=121), breaker_stored("new", minutes=119))

    context = await desk.context()

    assert (context.breakers.status, triggers(context)) == ("ok", ["new"])


async def test_the_upstreams_recent_breakers_are_merged_with_ours(desk, upstream):
    desk.use_upstream(upstream)
    upstream.replies[RECENT_BREAKERS] = [
        {"timestamp": "2026-03-10T14:30:20Z", "trigger": "vix_spike", "severity": "WARNING"},
        {"timestamp": "2026-03-10T09:00:00Z", "trigger": "long_ago"},
    ]
    await desk.bus.append(breaker_stored("vix_spike", minutes=30), breaker_stored("ours", hours=1))

    context = await desk.context()

    assert (context.breakers.status, triggers(context)) == ("ok", ["vix_spike", "ours"])
    assert context.breakers.value[0].severity == "WARNING"


@pytest.mark.parametrize(("active", "expected"), [(True, ["spy_down_2pct"]), (False, [])])
async def test_a_breaker_from_yesterday_counts_while_it_is_active(desk, upstream, active, expected):
    desk.use_upstream(upstream)
    state = {"active": active, "trigger": "spy_down_2pct", "triggered_at": "2026-03-09T16:00:00"}
    upstream.replies[BREAKER_STATUS] = {"circuit_breaker": state}

    context = await desk.context()

    assert (context.breakers.status, triggers(context)) == ("ok", expected)


@pytest.mark.parametrize(
    "replies",
    [{}, {RECENT_BREAKERS: 500}, {RECENT_BREAKERS: {"error": "?"}}, {BREAKER_STATUS: {"ok": 1}}],
)
async def test_a_failed_breaker_fetch_is_not_fatal_and_never_reads_as_clear(
    desk, upstream, replies
):
    desk.use_upstream(upstream)
    upstream.replies = replies

    alone = (await desk.context()).breakers
    await desk.bus.append(breaker_stored("ours", minutes=5))
    with_ours = await desk.context()

    assert (alone.status, alone.value) == ("unavailable", None)
    assert (with_ours.breakers.status, triggers(with_ours)) == ("stale", ["ours"])


async def test_a_breaker_refreshes_the_regime_at_once(desk, start):
    ready = asyncio.Event()
    await start(desk.worker(on_first_refresh=ready.set))
    await ready.wait()
    desk.save_state("DEFCON: ORANGE")

    await desk.bus.append(breaker_stored("vix_spike"))

    (notice,) = await arrival(desk.bus, NoticeRequested)
    assert notice.title == "Regime: NEUTRAL, DEFCON ORANGE"


def test_the_average_true_range_is_wilders_and_counts_gaps():
    quiet, gap = Bar(NOW, NOW, 100, 101, 99, 100), Bar(NOW, NOW, 115, 116, 115, 116)

    technicals = technicals_fact([quiet] * 19 + [gap], "test", "stock", NOW).value

    assert (technicals.atr_14, technicals.sma_20, technicals.sma_50) == (3, 100.8, None)
    assert technicals_fact([quiet] * 14, "test", "stock", NOW).value.atr_14 is None


@pytest.mark.parametrize(
    ("hours", "closed", "quote", "technicals"),
    [(-3, True, "ok", "ok"), (0, False, "stale", "ok"), (7, True, "stale", "stale")],
    ids=["before the open", "in the session", "after the next close"],
)
async def test_yesterdays_prices_are_never_quoted_as_todays(desk, hours, closed, quote, technicals):
    desk.save_bars("AMD", list(range(101, 301)))
    desk.clock.advance(hours=hours)

    context = await desk.context("AMD")

    assert (context.quote.value, context.technicals.value.sma_200) == (300, 200.5)
    assert (context.quote.status, context.technicals.status) == (quote, technicals)
    assert context.market_closed == closed


async def test_crypto_never_closes_and_has_no_earnings(desk):
    desk.clock.advance(days=4)

    context = await desk.context("BTCUSD", asset="crypto")

    assert (context.market_closed, context.ticker_events.value) == (False, ())


async def test_no_hang_bug_or_nonsense_of_a_source_loses_the_signal(desk, upstream, short_deadline):
    desk.use_upstream(upstream)
    desk.market = BrokenMarket()
    desk.save_state(session_state(NVDA_CALL))
    upstream.replies = {COMPOSITE: HANG, RECENT_BREAKERS: HANG}

    context = await desk.context("AMD")

    names = ("breakers", "ticker_events", "macro_events", "sector", "quote", "technicals")
    assert {getattr(context, name).status for name in names} == {"unavailable"}
    assert context.breakers.note == context.sector.note == "no answer within 0.5 s"
    assert context.technicals.note == "it failed unexpectedly (KeyError): see the log"
    assert context.book.value.positions[0].sector == "Unknown"


async def test_a_breaker_that_arrives_meanwhile_does_not_make_a_signal_start_again(
    desk, upstream, start
):
    desk.use_upstream(upstream)
    upstream.replies[RECENT_BREAKERS] = HANG
    await desk.bus.append(admitted())
    await start(desk.worker())
    await eventually(lambda: upstream.asked(RECENT_BREAKERS))

    await desk.bus.append(breaker_stored("vix_spike"))
    upstream.released.set()

    await arrival(desk.bus, ContextBuilt)
    assert upstream.asked(RECENT_BREAKERS) == 1


async def test_a_signal_that_expired_in_a_backlog_asks_no_source(desk, upstream, start):
    desk.use_upstream(upstream)
    await desk.bus.append(admitted())
    desk.clock.advance(hours=4)

    await start(desk.worker())
    await drained(desk.bus)

    assert [event.stage for event in await stored(desk.bus, SignalExpired)] == ["context"]
    assert (await stored(desk.bus, ContextBuilt), upstream.asked(RECENT_BREAKERS)) == ([], 0)


async def test_two_replicas_and_a_rewind_give_each_signal_one_context(
    bus, make_settings, tmp_path, start
):
    desk = Desk(bus, make_settings, tmp_path)
    desk.save_state("DEFCON: RED")
    await bus.append(*(admitted(a_signal(f"T{n}")) for n in range(20)))
    await start(desk.worker())
    await start(desk.worker())
    await arrival(bus, ContextBuilt, 20)

    await rewind(bus)
    await drained(bus)

    assert len(await stored(bus, ContextBuilt)) == 20
    assert len(await stored(bus, NoticeRequested)) == 1


async def test_the_worker_waits_for_redis(make_settings, tmp_path, clock, start):
    server, ready = fakeredis.FakeServer(), asyncio.Event()
    server.connected = False
    async with Bus(fakeredis.FakeAsyncRedis(server=server, protocol=2), clock=clock) as bus:
        with capture_logs() as logs:
            await start(Desk(bus, make_settings, tmp_path).worker(on_first_refresh=ready.set))
            await eventually(lambda: any(line["event"] == "waiting" for line in logs))
        assert not ready.is_set()

        server.connected = True
        await bus.append(admitted())

        await eventually(ready.is_set)
        await arrival(bus, ContextBuilt)
