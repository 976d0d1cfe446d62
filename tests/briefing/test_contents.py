import json
import os
import re
import time
from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from services.briefing.text import Briefing, markdown, section, summary
from services.briefing.worker import BriefingWorker
from services.cli.wiring import Wiring
from shared.events.alarms import AlarmRaised
from shared.events.base import Requester
from shared.events.bus_events import EntryDeadLettered
from shared.events.control import DeskHalted
from shared.events.decisions import DecisionMade, Recheck, ShownCard
from shared.events.model_calls import CallReserved, Spent
from shared.events.notices import NoticeRequested
from shared.events.outcomes import Grade, Levels, SignalGraded
from shared.events.recommendations import SeatResult
from shared.events.requests import DecisionRequested
from tests.builders import NOW, a_regime, a_signal, known, observed, received, recommended
from tests.portfolio.traders import a_fill, changed
from tests.support import stored

TRADER = Requester(surface="cli", user_id="me")
AAPL, MSFT = "| AAPL | STOCK | 10 | 200 | +$100 |", "| MSFT | STOCK | 5 | 400 | -$20 (-1%) |"


@pytest.fixture
def folder(tmp_path):
    (data := tmp_path / "data").mkdir()
    return data


@pytest.fixture
def brief(real_bus, make_settings, folder):
    async def brief(*rows):
        if rows:
            heading = [
                "## Open Positions",
                "| Ticker | Type | Qty | Current | P/L |",
                "|-|-|-|-|-|",
            ]
            (folder / "SESSION-STATE.md").write_text("\n".join([*heading, *rows]))
        sources = Wiring(real_bus, make_settings()).briefing_sources()
        briefing, _ = await BriefingWorker(real_bus, make_settings(), sources).brief_now()
        real_bus.clock.advance(minutes=1)
        return {each.title: each for each in briefing.sections}

    return brief


async def test_the_book_is_compared_with_the_last_that_could_be_read(brief):
    await brief(AAPL, MSFT, "| IWM | STOCK | 1 | 220 | 3% |")
    assert (await brief(AAPL.replace("| 10 |", "| ten? |")))["Book"].gist == "unknown"

    book = (await brief(AAPL.replace("100", "70"), MSFT, "| QQQ | STOCK | 1 | 500 | $9 |"))["Book"]

    assert book.gist == "3 positions, 1 opened, 1 closed, P/L change -$30.00 on 2"
    assert "Closed: IWM STOCK, last seen at P/L 3%" in book.lines


async def test_a_skipped_row_is_neither_closed_nor_opened_again(brief):
    await brief(AAPL, MSFT)

    assert "1 missing" in (await brief(AAPL, MSFT.replace("5", "five?")))["Book"].gist
    assert (await brief(AAPL, MSFT))["Book"].gist == "2 positions, P/L change +$0.00 on 2"


async def test_an_option_past_its_date_has_expired_and_is_not_held(brief, clock, folder):
    table = "| Ticker | Type | Exp | Qty |\n|-|-|-|-|\n| SPY | PUT | 2026-03-10 | 1 |"
    (folder / "SESSION-STATE.md").write_text(f"## Open Positions\n{table}")
    await brief()
    clock.advance(days=1)

    assert (await brief())["Book"].gist == "0 positions, 1 expired"


async def test_selling_half_is_not_reported_as_a_loss(brief):
    await brief(AAPL)

    book = (await brief("| AAPL | STOCK | 5 | 200 | +$50 |"))["Book"]

    assert book.gist == "1 position, 1 resized, P/L change unknown"


async def test_catalysts_are_todays_and_unknown_is_not_none(brief, folder):
    assert (await brief(AAPL))["Today"].gist == "catalysts unknown"
    events = [
        {"date": "2026-03-10", "event": "CPI"},
        {"date": "2026-03-11", "event": "PPI"},
        *({"date": "2026-03-10", "ticker": each, "type": "earnings"} for each in ("AAPL", "TSLA")),
    ]
    (folder / "calendar").mkdir()
    (folder / "calendar" / "events.json").write_text(json.dumps(events))

    assert (await brief())["Today"].gist == "AAPL earnings; CPI"


async def test_events_are_reported_once_and_an_open_card_until_it_expires(
    brief, real_bus, clock, folder
):
    levels = Levels(entry=100, stop=103, targets=(94,), source="card")
    grade = Grade(result="WIN", r=2, levels=levels, known_at=NOW)
    call = {"call_id": "1", "about": "x", "agent": "TORO", "model": "openai:m", "provider": "p"}
    await real_bus.append(
        received(a_signal("OLD"), at=NOW - timedelta(days=2)),
        observed("URSA_MINOR", "YELLOW"),
        received(),
        recommended(),
        SignalGraded(at=NOW, signal=a_signal("IWM"), grade=grade),
        CallReserved(
            at=NOW, day=NOW.date(), prompt_hash="", counted_usd=0.25, spent=Spent(), **call
        ),
    )

    await brief()
    second = await brief()
    clock.advance(hours=5)

    assert (await stored(real_bus, NoticeRequested))[0].text.splitlines()[2:] == [
        "Alerts: 1 carded",
        "Regime: URSA_MINOR, DEFCON YELLOW",
        "Today: catalysts unknown",
        "Open cards: 1: SPY",
        "Outcomes: 1 graded, +2.0R on the underlying",
        "Violations: none",
        "Spending: 1 call, $0.25",
    ]
    assert [second[each].gist for each in ("Alerts", "Open cards")] == ["none", "1: SPY"]
    assert (await brief())["Open cards"].gist == "none"
    saved = {path.name: path.read_text() for path in (folder / "briefings").iterdir()}
    assert saved["latest.md"] == saved["morning_2026-03-10.md"]
    assert "1 carded" in saved["morning_2026-03-10_110000.md"]


async def test_every_kind_of_violation_is_counted(brief, real_bus, folder):
    (folder / "rules.toml").write_text("[risk]\naccount_size = 10000")
    click = {"at": NOW, "request_id": "1", "signal_id": "sig_SPY", "decision": "TAKE"}
    times = {"made_at": NOW, "shown_at": NOW, "expires_at": NOW}
    prices = {"card_price": 100, "quote": known(104.0), "through_stop": True}
    entry = {"source": "alerts", "entry_id": "1-1", "entry_type": "t", "error": "Boom"}
    await real_bus.append(
        DeskHalted(at=NOW, by=TRADER),
        AlarmRaised(at=NOW, key="disk", title="The disk is nearly full"),
        EntryDeadLettered(at=NOW, about=None, worker="context", **entry),
        DecisionRequested(by=Requester(surface="discord", user_id="9", allowed=False), **click),
        recommended(seat_results=(SeatResult(seat="TORO", model="m", prompt_hash="", removed=2),)),
        DecisionMade(
            at=NOW,
            request=DecisionRequested(by=TRADER, **click),
            reply="",
            card=ShownCard(signal=a_signal(), sector=None, action="TAKE", **times),
            overrode=False,
            recheck=Recheck(status="checked", regime=a_regime(), **prices),
        ),
        NoticeRequested(at=NOW, topic="cap", title="Daily cap", text="20 today"),
    )

    sections = await brief(AAPL)

    assert sections["Health"].gist.startswith("HALTED")
    assert sections["Violations"].gist == (
        "1 halt, 1 alarm, 1 dead letter, 1 refused attempt, 1 dropped point, 1 risky Take, "
        "1 limit, 1 oversized position"
    )


async def test_a_row_that_the_journal_closed_is_not_held(brief, real_bus, folder):
    await brief(AAPL, MSFT)
    os.utime(folder / "SESSION-STATE.md", (NOW.timestamp(),) * 2)
    await real_bus.append(changed(a_fill("a", "MSFT", 5, 400), a_fill("b", "MSFT", -5, 400)))

    assert (await brief())["Book"].gist.startswith("1 position, 1 closed")


async def test_a_row_has_the_books_quantity_where_the_journal_differs(brief, real_bus):
    await brief(AAPL)
    await real_bus.append(changed(a_fill("a", "AAPL", 10, 190), a_fill("b", "AAPL", -3, 200)))

    assert (await brief())["Book"].lines[0].startswith("Resized: AAPL STOCK, from 10 to 7, price")
    assert (await brief())["Book"].lines[0].startswith("Held: AAPL STOCK, quantity 7, price")


async def test_halt_latency_is_measured_without_halting(brief, real_bus):
    began = time.perf_counter()
    health = (await brief())["Health"]
    elapsed_ms = 1000 * (time.perf_counter() - began)

    latency_ms = float(
        re.match(r"Halt latency: ([\d,.]+) ms", health.lines[-1])[1].replace(",", "")
    )
    assert 0 < latency_ms < elapsed_ms
    assert await stored(real_bus, DeskHalted) == []


async def test_the_summary_is_posted_even_if_the_files_cannot_be_saved(brief, real_bus, folder):
    (folder / "briefings").write_text("in the way")

    await brief()

    [notice] = await stored(real_bus, NoticeRequested)
    assert notice.text.endswith("File: not saved")


@settings(max_examples=30)
@given(st.lists(st.text(max_size=20).map(lambda text: text * 30), min_size=10, max_size=10))
def test_the_summary_keeps_every_section_within_500_bytes(gists):
    briefing = Briefing(date.max, "", tuple(section("Violations", gist) for gist in gists))

    text = summary(briefing)

    assert len(f"{briefing.title}\n{text}".encode()) <= 500
    assert [line[:11] for line in text.split("\n")] == ["Violations:"] * 10


@pytest.mark.parametrize(
    "text", ["![x](http://a.test)", "<img src=x>", "a\n# b", "1. `x` _y_ **z**", "---", "&amp; \\"]
)
def test_a_senders_text_stays_text_in_markdown(text):
    page = markdown(Briefing(date.max, "Today", (section("Alerts", text, [text]),)))

    spans = [token.children for token in MarkdownIt().parse(page) if token.type == "inline"]

    shown = [[(each.type, each.content) for each in span] for span in spans[3:]]
    assert shown == [[("text", " ".join(text.split()))]] * 2
