from dataclasses import replace
from datetime import datetime, timedelta

import pytest

from services.earnings import poll_filings
from shared.api import halt_switch
from shared.api.requests import Caller
from shared.bus import transact
from shared.bus.step import Step
from shared.events.base import Requester
from shared.events.book import MergedBook
from shared.events.contexts import Book, Fact, Position, Take
from shared.events.decisions import DecisionMade, ShownCard
from shared.events.earnings_studies import FilingsDue
from shared.events.jobs import JobRequested
from shared.events.notices import NoticeRequested
from shared.events.requests import DecisionRequested
from shared.market.edgar import client
from shared.trading.hours import NEW_YORK
from tests.builders import a_signal
from tests.fakes.edgar import TICKERS, fake_edgar
from tests.support import QUICK, arrival, drained, eventually, rewind, stored

MODEL = {"COMMITTEE_LLM": "anthropic:a-model", "ANTHROPIC_API_KEY": "unused"}
TRADER = Requester(surface="cli", user_id="nick")


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=NEW_YORK)


class Desk:
    """One that lists LIST and TYPO, on a Thursday just after the close."""

    def __init__(self, bus, sec, settings, edgar):
        self.bus, self.sec, self.settings, self.edgar = bus, sec, settings, edgar
        self.poller = poll_filings.FilingsPoller(settings, edgar, self.read_book)
        self.takes = ()
        self.holds()

    def holds(self, *tickers, **more):
        rows = [Position(ticker=each, quantity=1, **{"type": "CALL"} | more) for each in tickers]
        self.book = Fact(source="positions", status="ok", value=Book(positions=tuple(rows)))

    async def read_book(self):
        return MergedBook(file=self.book, takes=tuple(self.takes))

    async def poll(self, times=1):
        step = Step(self.bus, "key", [FilingsDue(at=self.bus.clock())])
        for _ in range(times):
            await transact(self.bus, lambda _: self.poller.handle(step))
            step.guards.clear()
        return [job.arguments["ticker"] for job in await stored(self.bus, JobRequested)]

    async def notice_titles(self):
        return [
            e.title
            for e in await stored(self.bus, NoticeRequested)
            if e.topic == poll_filings.GROUP
        ]

    def run(self, consumer_config=QUICK, settings=None):
        return poll_filings.run(
            self.bus, settings or self.settings, self.edgar, self.read_book, consumer_config
        )

    def timers(self):
        return self.bus.connection.call("ZCARD", self.bus.connection.prefix + "timers")


@pytest.fixture
async def desk(real_bus, clock, make_settings, tmp_path):
    clock.now = at("2026-01-29 16:07")
    (rules := tmp_path / "rules.toml").write_text('[earnings]\ntickers = ["list", "TYPO"]')
    async with fake_edgar() as sec:
        sec.add("LIST").reports("2025-10-30 16:05")
        sec.add("ACME").reports("2026-01-29 16:05")
        settings = make_settings(COMMITTEE_RULES=rules, **sec.env, **MODEL)
        async with client.Edgar(settings, clock) as edgar:
            yield Desk(real_bus, sec, settings, edgar)


@pytest.mark.parametrize(
    ("now", "due"),
    [
        ("2026-01-29 16:07", "2026-01-29 16:10"),
        ("2026-01-29 16:10", "2026-01-29 16:15"),
        ("2026-01-29 22:00", "2026-01-30 06:00"),
        ("2026-03-06 22:01", "2026-03-09 06:00"),
    ],
)
def test_no_poll_is_due_at_night_or_at_the_weekend(now, due):
    assert poll_filings.next_poll(at(now), timedelta(minutes=5)) == at(due)


async def test_two_replicas_poll_once_and_a_fresh_release_starts_one_job(desk, start, clock):
    desk.holds("ACME", "SPY")
    await start(desk.run())
    await start(desk.run())
    for polls in (1, 2):
        await eventually(desk.timers)
        clock.advance(minutes=5)
        await arrival(desk.bus, FilingsDue, polls)
        await drained(desk.bus)
    await rewind(desk.bus)
    await drained(desk.bus)

    [job] = await stored(desk.bus, JobRequested)
    assert (job.job_id, job.arguments["live"]) == ("earnings-ACME-0009000002-26-000001", True)
    assert (len(await stored(desk.bus, FilingsDue)), await desk.timers()) == (2, 1)
    assert await desk.notice_titles() == ["TYPO cannot be watched for earnings"]


async def test_a_one_off_worker_or_a_desk_with_no_model_or_user_agent_sets_no_timer(desk, start):
    await start(desk.run(replace(QUICK, is_one_off=True)))
    await start(desk.run(settings=replace(desk.settings, llm=None)))
    await start(desk.run(settings=replace(desk.settings, sec=None)))

    assert [await desk.timers() for _ in range(5)] == [0] * 5


async def test_two_spellings_of_a_ticker_start_one_job(desk):
    desk.sec.add("BRK-B").reports("2026-01-29 16:05")
    desk.holds("BRK.B", "BRK-B")

    assert await desk.poll() == ["BRK.B"]


@pytest.mark.parametrize("row", [{"expired": True}, {"type": "FUTURE"}])
async def test_an_expired_option_or_a_future_is_not_watched(desk, row):
    desk.holds("ACME", **row)

    assert await desk.poll() == []


@pytest.mark.parametrize(("asset", "started"), [("stock", ["ACME"]), ("future", [])])
async def test_a_take_is_watched_if_it_is_of_a_stock(desk, clock, asset, started):
    signal, now = a_signal("ACME", asset=asset), clock()
    click = DecisionRequested(
        at=now, request_id="a", by=TRADER, signal_id=signal.id, decision="TAKE"
    )
    card = ShownCard(
        signal=signal, sector=None, action="TAKE", shown_at=now, made_at=now, expires_at=now
    )
    await desk.bus.append(DecisionMade(at=now, request=click, reply="", card=card, overrode=False))
    desk.takes = [
        Take(signal_id=signal.id, ticker="ACME", direction="BEARISH", sector=None, taken_at=now)
    ]

    assert await desk.poll() == started


@pytest.mark.parametrize(("hours", "started"), [(23, ["ACME"]), (24, [])])
async def test_a_release_waits_out_a_halt_while_it_is_fresh(desk, clock, hours, started):
    desk.holds("ACME")
    await halt_switch.halt(desk.bus, Caller(TRADER))
    assert await desk.poll() == []

    clock.advance(hours=hours)
    await halt_switch.resume(desk.bus, Caller(TRADER))

    assert await desk.poll() == started


@pytest.mark.parametrize("reply", [(404, ""), (200, "{}")])
async def test_a_lost_list_of_tickers_is_reported_as_an_outage(desk, reply):
    desk.holds("ACME")
    desk.sec.failures[TICKERS] = reply
    await desk.poll(poll_filings.FAILURES_BEFORE_NOTICE)
    assert await desk.notice_titles() == ["EDGAR cannot be read, so earnings may be missed"]

    desk.sec.failures.clear()

    assert await desk.poll() == ["ACME"]


async def test_a_lasting_failure_is_reported_once_and_an_unread_book_is_not_an_empty_one(desk):
    desk.holds("ACME")
    desk.sec.failures["/submissions/"] = (503, "")
    await desk.poll(2)
    assert len(await desk.notice_titles()) == 1
    await desk.poll(3)

    desk.sec.failures.clear()
    desk.book = Fact(source="positions", status="unavailable", note="it is not text")

    assert await desk.poll(4) == ["ACME"]
    assert (await desk.notice_titles())[1:] == [
        "EDGAR cannot be read, so earnings may be missed",
        "EDGAR can be read again",
        "Your positions cannot be read, so earnings may be missed",
    ]
