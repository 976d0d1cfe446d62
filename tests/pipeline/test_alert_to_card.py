"""Every worker together, on fakeredis and on a real server."""

from datetime import timedelta

import pytest

from shared.events.alerts import AlertStored
from shared.events.base import tag_of
from shared.events.bus_events import EntryDeadLettered
from shared.events.lookups import ChartDrawn
from shared.events.posts import CardPosted, NoticePosted
from shared.events.recommendations import RecommendationMade
from shared.events.verdicts import Verdict
from shared.trading.hours import last_close
from shared.views.signal_state import state_of
from tests.builders import NOW, a_signal, admitted
from tests.fakes.signal_feed import signal_feed
from tests.processes import log_lines, post
from tests.support import arrival, drained, eventually, rewind, stored


def scanner(ticker="TEST", direction="BULLISH", score=75, **fields):
    return dict(ticker=ticker, direction=direction, score=score, alert_type="cta_scanner", **fields)


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def bars(tmp_path):
    """A folder with a steady climb of TEST to 100, in daily ranges of 2."""
    rows, closes_at = [], last_close(NOW)
    for days_back in range(210):
        close = 100 - days_back * 0.1
        rows.append(f"{closes_at:%Y-%m-%d},{close:.2f},{close + 1:.2f},{close - 1:.2f},{close:.2f}")
        closes_at = last_close(closes_at - timedelta(hours=1))
    (tmp_path / "bars").mkdir()
    (tmp_path / "bars" / "TEST.csv").write_text("\n".join(["Date,Open,High,Low,Close", *rows]))
    return tmp_path / "bars"


async def test_one_alert_becomes_a_card_and_a_line_in_each_log(bus, open_desk, discord, data, bars):
    url = await open_desk(bus, COMMITTEE_MARKET_DATA=bars)

    reply = await post(url, scanner(id="sig_1", score=85, price=100.2))

    assert reply == (202, {"signal_id": "sig_1", "duplicate": False})
    await arrival(bus, CardPosted)
    await drained(bus)
    trail = await bus.trail("sig_1")
    assert [tag_of(event) for event in trail if not isinstance(event, ChartDrawn)] == [
        "signal.received.v1",
        "signal.admitted.v1",
        "context.built.v1",
        "recommendation.made.v1",
        "answer.recorded.v1",
        "card.posted.v1",
    ]
    [card] = discord.cards()
    assert card["content"].startswith("TAKE · TEST BULLISH")
    assert [image[:4] for image in discord.images(card)] == [b"\x89PNG"]
    [verdict], [line] = log_lines(data, "gatekeeper"), log_lines(data, "committee")
    assert (verdict["signal_id"], verdict["passed"]) == ("sig_1", True)
    assert (line["action"], line["entry"], line["stop"]) == ("TAKE", 100.2, 97.2)


async def test_each_alert_ends_on_its_own_in_a_visible_state(bus, open_desk, discord, data):
    url = await open_desk(bus)
    alerts = {
        "carded": scanner("A"),
        "rejected": scanner("B", score=45),
        "refused": {"ticker": "C"},
        "unmatched": {"ticker": "C", "action": "sell", "market_position": "flat"},
        "prompted": {"signal": "WHALE", "ticker": "D", "lean": "BEARISH"},
        "stored": {"type": "circuit_breaker", "trigger": "vix_spike"},
    }

    ids = [(await post(url, body))[1]["signal_id"] for body in alerts.values()]
    await arrival(bus, CardPosted)
    await drained(bus)

    assert [state_of(await bus.trail(each)) for each in ids] == list(alerts)
    assert [line["signal_id"] for line in log_lines(data, "gatekeeper")] == ids[:2] + ids[4:]
    assert len(discord.cards()) == len(log_lines(data, "committee")) == 1


async def test_a_breaker_and_the_book_reach_the_committee(bus, open_desk, data):
    data.mkdir()
    (data / "SESSION-STATE.md").write_text(
        "## Active Positions\n\n| Ticker | Type | Qty |\n|---|---|---|\n| TEST | SHARES | 10 |\n"
    )
    url = await open_desk(bus)

    await post(url, {"trigger": "spy_down_2pct"})
    await post(url, scanner())

    [made] = await arrival(bus, RecommendationMade)
    assert "spy_down_2pct" in made.seats.ursa.analysis
    assert "already hold TEST" in made.seats.risk.analysis


async def test_defcon_in_the_positions_file_holds_from_the_first_alert(bus, open_desk, data):
    data.mkdir()
    (data / "SESSION-STATE.md").write_text("DEFCON: RED\n")

    await post(await open_desk(bus), scanner())

    [verdict] = await arrival(bus, Verdict)
    assert verdict.reason == "DEFCON RED: BULLISH signals blocked"


async def test_a_polled_signal_is_carded_and_its_twin_is_a_duplicate(bus, open_desk, discord):
    async with signal_feed() as feed:
        await open_desk(bus, RAILWAY_API_URL=feed.url, COMMITTEE_POLL_SECONDS=0.05)
        feed.rows += [scanner(id="up_1"), scanner(id="up_2")]

        _, twin = await arrival(bus, Verdict, 2)
        await arrival(bus, CardPosted)

    assert twin.reason == "Duplicate TEST_BULLISH already processed today"
    assert len(discord.cards("up_1")) == len(discord.cards()) == 1


async def test_with_no_signals_nothing_happens(bus, open_desk, discord, data):
    async with signal_feed() as feed:
        await open_desk(bus, RAILWAY_API_URL=feed.url, COMMITTEE_POLL_SECONDS=0.05)
        await drained(bus)
        before, asked = await stored(bus), feed.polls

        await eventually(lambda: feed.polls > asked + 5)

    assert await stored(bus) == before
    assert (discord.messages, log_lines(data, "gatekeeper")) == ([], [])


async def test_a_backlog_that_expired_gives_one_digest_and_no_cards(bus, open_desk, discord, clock):
    await bus.append(*(admitted(a_signal(f"T{n}")) for n in range(5)))
    clock.advance(hours=5)

    await open_desk(bus)
    await drained(bus)
    clock.advance(minutes=1)
    await arrival(bus, NoticePosted)
    await drained(bus)

    [digest] = discord.messages
    assert digest["content"] == "5 signals expired with no card"
    assert await stored(bus, RecommendationMade) == []


async def test_after_any_bad_input_the_next_alert_goes_through(bus, open_desk, discord):
    url = await open_desk(bus)
    bad = [b"x" * 70_000, b"[" * 30_000, b'{"ticker": "\xff\xfe"}']

    statuses = [(await post(url, body))[0] for body in bad]
    statuses.append((await post(url + "x", scanner()))[0])
    for stream in bus.event_registry.streams:
        await bus.connection.call(
            "XADD", bus.connection.prefix + stream, "*", "type", "junk", "data", "{"
        )
    await post(url, scanner(id="good"))
    await arrival(bus, CardPosted)
    await drained(bus)

    assert statuses == [413, 422, 422, 401]
    assert len(discord.cards("good")) == 1
    letters = await stored(bus, EntryDeadLettered)
    assert {letter.source for letter in letters} == set(bus.event_registry.streams)
    assert len(await stored(bus, AlertStored)) == 4


async def test_rewinding_every_group_changes_nothing(bus, open_desk, discord, data):
    url = await open_desk(bus)
    for body in (scanner("A"), scanner("A", score=90), scanner("B"), {"trigger": "vix_spike"}):
        await post(url, body)
    await arrival(bus, CardPosted, 2)
    await drained(bus)

    async def everything():
        logs = [log_lines(data, name) for name in ("gatekeeper", "committee")]
        return await stored(bus), list(discord.requests), logs

    before = await everything()
    await rewind(bus)
    await drained(bus)

    assert await everything() == before
