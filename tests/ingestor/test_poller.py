import json
import math
from datetime import timedelta

import pytest
from aiohttp import web
from structlog.testing import capture_logs

from services.ingestor.parsing import Patterns
from services.ingestor.poller import Poller
from services.ingestor.store_alerts import Intake
from services.ingestor.worker import run
from shared.bus import Bus
from shared.config.external_services import UpstreamSettings
from shared.config.rules import StrategyRules
from shared.events.alerts import AlertRefused, Receipt, SignalReceived
from shared.events.notices import NoticeRequested
from shared.net.upstream import MAX_REPLY_BYTES, Upstream
from tests.builders import NOW, a_signal
from tests.fakes.signal_feed import signal_feed
from tests.support import arrival, eventually, stored

MAX_AGE = timedelta(minutes=30)


def a_row(row_id, **fields):
    usual = {"ticker": "SPY", "direction": "BEARISH", "score": 75, "alert_type": "cta_scanner"}
    return {"id": row_id} | usual | fields


def burst(name, count, minutes_ago=0):
    fired = (NOW - timedelta(minutes=minutes_ago)).replace(tzinfo=None).isoformat()
    return [a_row(f"{name}{n}", timestamp=fired) for n in range(count)]


def list_actively(feed, rows):
    feed.form, feed.rows, feed.all_rows, feed.offsets = "active", rows[:10], rows, []


@pytest.fixture
async def feed():
    async with signal_feed() as feed:
        yield feed


@pytest.fixture
async def upstream(feed):
    async with Upstream(UpstreamSettings(feed.url, "api-key")) as upstream:
        yield upstream


@pytest.fixture
def poll(bus, upstream):
    return Poller(upstream, Intake(bus, None), bus, MAX_AGE).poll


@pytest.fixture
def polling(feed, make_settings):
    return lambda hours: make_settings(
        COMMITTEE_LISTEN="127.0.0.1:0",
        RAILWAY_API_URL=feed.url,
        COMMITTEE_POLL_SECONDS=0.05,
        COMMITTEE_POLL_HOURS=hours,
    )


async def test_pending_rows_are_stored_in_order_and_marked(bus, feed, poll):
    feed.rows = [a_row("a"), a_row(7), a_row("x/y z?#%2F")]

    await poll()

    assert [event.subject[:4] for event in await stored(bus, SignalReceived)] == ["a", "7", "sig_"]
    assert (feed.rows, feed.authorization) == ([], "Bearer api-key")


@pytest.mark.parametrize("ids", [{"id": "row1"}, {}])
async def test_a_polled_sentence_is_read_and_stored_once_across_restarts(bus, feed, upstream, ids):
    patterns = Patterns({"ut": StrategyRules(message="UT Bot {direction} {ticker} at {price}")})
    list_actively(feed, [ids | {"message": "UT Bot Buy F at 12.5", "timestamp": NOW.isoformat()}])

    for _ in range(2):
        intake = Intake(bus, None, patterns)
        assert await Poller(upstream, intake, bus, MAX_AGE).poll() is None

    [event] = await stored(bus)
    assert (event.signal.named_idea, event.signal.price) == ("F BULLISH · ut", 12.5)


async def test_a_row_that_could_not_be_stored_is_not_marked(feed, upstream, tmp_path):
    feed.rows = [a_row("a")]

    async with Bus(f"unix://{tmp_path}/none") as away:
        await Poller(upstream, Intake(away, None), away, MAX_AGE).poll()

    assert (feed.polls, feed.marks) == (1, [])


async def test_a_failed_mark_is_tried_again_and_never_stores_twice(bus, clock, feed, poll):
    feed.rows, feed.takes_marks = [a_row("a")], False

    for _ in range(3):
        await poll()
        clock.advance(days=40)

    assert feed.marks == ["a"] * 3
    assert len(await stored(bus)) == 1


async def test_active_rows_are_stored_once_however_they_are_revised(bus, clock, feed, poll):
    feed.form = "active"
    row = {"signal_id": "r1", "ticker": "CAT", "strategy": "CTA Scanner", "direction": "LONG"}

    for score in (67.4, 71):
        feed.rows = [row | {"score": score, "rvol": math.nan}]
        await poll()
        clock.advance(hours=1)

    assert [(event.subject, event.signal.score) for event in await stored(bus)] == [("r1", 67.4)]
    assert feed.marks == []


async def test_a_row_that_both_routes_list_with_other_fields_is_one_signal(bus, feed, poll):
    cached = a_row(None, signal_id="a", strategies=["CTA", "Scout"])
    list_actively(feed, [a_row(812, signal_id="a", score=61)])
    feed.rows = [cached]

    await poll()

    assert (feed.offsets, [event.subject for event in await stored(bus)]) == ([0], ["a"])


async def test_rows_listed_apart_as_counter_trend_are_stored_too_and_only_once(bus, feed, poll):
    feed.form = "active"
    feed.rows, feed.counter_trend_rows = [a_row("a")], [a_row("b")]
    await poll()
    assert [event.subject for event in await stored(bus)] == ["a", "b"]

    feed.rows, feed.counter_trend_rows = [a_row("b")], None

    assert await poll() is None
    assert len(await stored(bus)) == 2


FIRED = {"timestamp": "2026-03-10T14:55:00"}
ROWS_WITH_NO_ID = pytest.mark.parametrize(
    "row",
    [
        a_row(None, **FIRED),
        a_row(None, entry_price=501.2),
        a_row(None, timestamp="2026-03-10T19:00:00"),  # Ahead of our clock.
    ],
    ids=["time", "price", "early"],
)


def revised(row):
    return row | {"score": 81, "strategies": ["CTA", "Scout"], "bias_alignment": "COUNTER"}


@ROWS_WITH_NO_ID
async def test_a_row_with_no_id_is_one_signal_in_every_list_and_poll(bus, clock, feed, poll, row):
    list_actively(feed, [row])
    feed.rows, feed.counter_trend_rows = [revised(row)], [row | {"is_counter_trend": True}]
    await poll()
    clock.advance(minutes=5)
    list_actively(feed, [row | {"score": 64}])

    assert (await poll(), len(await stored(bus))) == (None, 1)


@pytest.mark.parametrize("ids", [(None, 812), (812, None)], ids=str)
async def test_a_row_that_only_one_list_gives_an_id_is_one_signal(bus, feed, poll, ids):
    list_actively(feed, [a_row(ids[1], **FIRED)])
    feed.rows = [revised(a_row(ids[0], **FIRED))]

    assert (await poll(), len(await stored(bus))) == (None, 1)


@pytest.mark.parametrize(
    ("shared", "other"),
    [
        (FIRED, {"ticker": "QQQ"}),
        (FIRED, {"direction": "BULLISH"}),
        (FIRED, {"timestamp": "2026-03-10T14:55:01"}),
        (FIRED, {"strategy": "Pullback"}),
        (FIRED, {"timeframe": "1H"}),
        (FIRED, {"entry_price": 502}),
        (FIRED | {"id": "a"}, {"id": "b"}),
        ({"price": 501, "time": "09:30"}, {"time": "09:45"}),
        ({}, {"score": 80}),
    ],
    ids=str,
)
async def test_rows_that_really_differ_are_two_signals(bus, feed, poll, shared, other):
    list_actively(feed, [a_row(None) | shared, a_row(None) | shared | other])

    assert (await poll(), len(await stored(bus, SignalReceived))) == (None, 2)


@pytest.mark.parametrize("change", [dict, revised])
async def test_a_row_that_an_earlier_version_stored_is_not_stored_again(bus, feed, poll, change):
    row = a_row(None, **FIRED)
    receipt = Receipt(
        origin="poll", body=json.dumps(row), identity="678f717a98f23491220b6fe37331ae7f"
    )
    await bus.append(SignalReceived(at=NOW, receipt=receipt, signal=a_signal()))
    list_actively(feed, [change(row)])

    assert (await poll(), len(await stored(bus))) == (None, 1)


async def test_a_burst_is_read_whole_and_the_next_poll_stops_where_it_began(bus, feed, poll):
    list_actively(feed, burst("a", 100))
    assert await poll() is None
    assert len(await stored(bus, SignalReceived)) == 100

    list_actively(feed, burst("b", 12) + feed.all_rows)

    assert (await poll(), feed.offsets, feed.marks) == (None, [0], [])
    assert len(await stored(bus, SignalReceived)) == 112


async def test_paging_ends_at_a_page_that_is_all_too_old_for_the_gates(feed, poll):
    list_actively(feed, burst("new", 1, minutes_ago=30) + burst("old", 200, minutes_ago=31))

    assert (await poll(), feed.offsets) == (None, [0, 45])


async def test_what_a_failed_page_hid_is_read_at_the_next_poll(bus, feed, poll):
    def fail_later_pages(offset):
        if offset:
            raise web.HTTPInternalServerError

    list_actively(feed, burst("a", 60))
    feed.on_page = fail_later_pages
    assert "answered 500" in await poll()
    assert len(await stored(bus)) == 50

    feed.on_page = lambda _: None

    assert (await poll(), len(await stored(bus))) == (None, 60)


async def test_a_row_dismissed_between_two_pages_hides_no_other(bus, feed, poll):
    list_actively(feed, burst("a", 60))
    feed.on_page = lambda offset: offset and feed.all_rows.pop(0)

    await poll()

    assert len(await stored(bus)) == 60


async def test_with_no_pages_the_trader_is_told_of_a_burst_that_overran_the_list(bus, feed, poll):
    feed.form, rows, told = "active", [], []
    for new in (burst("old", 12, 31), burst("a", 9), burst("b", 11), [], burst("c", 1)):
        rows = new + rows
        feed.rows = rows[:10]
        assert await poll() is None
        told.append(len(await stored(bus, NoticeRequested)))

    assert told == [0, 0, 1, 1, 1]


@pytest.mark.parametrize("fields", [{}, {"id": None}, {"direction": "sideways"}], ids=str)
async def test_a_restart_reports_no_burst_again(bus, feed, upstream, fields):
    feed.form = "active"
    feed.rows = [row | {"ticker": f"T{n}"} | fields for n, row in enumerate(burst("a", 10))]

    for _ in range(3):
        assert await Poller(upstream, Intake(bus, None), bus, MAX_AGE).poll() is None
        bus.clock.advance(minutes=2)

    assert len(await stored(bus, NoticeRequested)) == 1


async def test_a_burst_past_the_limit_is_an_error(bus, feed, poll):
    list_actively(feed, burst("a", 460))

    assert "over 10 pages of new signals, so some were not read" in await poll()
    assert len(await stored(bus)) == 455


async def test_an_empty_list_is_no_error_but_a_reply_with_no_list_is(feed, poll):
    assert await poll() is None

    feed.rows = {"detail": "Try again"}

    assert await poll() == "GET /api/signals/pending did not answer with a list of signals"


async def test_a_reply_over_the_limit_is_an_error(feed, poll):
    feed.rows = [a_row("a", note="x" * MAX_REPLY_BYTES)]

    assert await poll() == "GET /api/signals/pending answered with over 4 MiB"


async def test_an_id_that_would_name_another_route_is_stored_but_not_marked(bus, feed, poll):
    feed.rows = [a_row("..")]

    assert await poll() is None
    assert (len(await stored(bus, SignalReceived)), feed.marks) == (1, [])


async def test_a_bad_row_is_refused_once_and_blocks_no_other(bus, clock, feed, poll):
    feed.rows = [None, a_row("bad", score=math.nan), a_row("big", note="x" * 70_000), a_row("ok")]
    feed.takes_marks = False

    for _ in range(2):
        await poll()
        clock.advance(hours=1)

    assert [event.subject for event in await stored(bus, SignalReceived)] == ["ok"]
    assert len(await stored(bus, AlertRefused)) == 3
    assert set(feed.marks) == {"bad", "big", "ok"}


async def test_an_outage_is_logged_when_it_starts_and_when_it_ends(bus, feed, poll):
    feed.rows = [a_row("a")]

    with capture_logs() as logs:
        for feed.down in (True, True, True, False, False):
            await poll()

    assert [line["event"] for line in logs] == ["polling is failing", "polling works again"]
    assert len(await stored(bus)) == 1


async def test_polling_waits_for_the_market_to_open(real_bus, clock, feed, polling, start):
    feed.rows, looks = [a_row("a")], []
    clock.advance(hours=-2)  # 09:00 in New York.
    real_bus.clock = lambda: looks.append(clock()) or clock()

    await start(run(real_bus, polling("market")))
    await eventually(lambda: len(looks) > 2)
    assert feed.polls == 0

    clock.advance(minutes=30)
    await arrival(real_bus, SignalReceived)


async def test_polling_can_be_set_to_go_on_at_all_hours(real_bus, clock, feed, polling, start):
    clock.advance(days=4)  # A Saturday.

    await start(run(real_bus, polling("always")))

    await eventually(lambda: feed.polls > 1)
