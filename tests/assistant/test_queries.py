"""READ and QUERY_MEMORY: what each says, and what it admits to leaving out."""

from datetime import timedelta
from types import SimpleNamespace

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from services.assistant.allowed_requests import ALLOWED_REQUESTS
from services.assistant.queries.base import Sources, reply
from services.assistant.queries.memory import Topic, lessons
from services.assistant.replies import answered
from shared.api import halt_switch
from shared.api.book_report import book_report
from shared.api.requests import Caller
from shared.config.rules import Rules, StrategyRules
from shared.core.errors import UserError
from shared.events.book import MergedBook
from shared.events.jobs import JobFinished, JobRequested
from shared.events.lessons import PastOutcomes, TakesRecord
from shared.events.verdicts import SignalRejected
from shared.market import open_market
from tests.approvals.cards import TRADER, shown
from tests.builders import (
    NOW,
    a_context,
    a_regime,
    a_signal,
    admitted,
    received,
    recommended,
    unknown,
)
from tests.lessons.notes import graded, learned

BY_NAME = {subtype: allowed for (_, subtype), allowed in ALLOWED_REQUESTS.items()}


@pytest.fixture
def read(real_bus, make_settings):
    async def no_book():
        book = MergedBook(file=unknown("the file is missing"))
        return await book_report(real_bus, book, open_market("off", real_bus.clock), Rules())

    async def read(name, **payload):
        allowed, sources = BY_NAME[name], Sources(real_bus, make_settings(), no_book)
        return await allowed.query(sources, msgspec.convert(payload, allowed.payload))

    return read


def carded(signal, action="TAKE", at=NOW):
    arrived = received(signal, at), admitted(signal, at)
    return [*arrived, recommended(signal, action, at), shown(signal.id, at)]


def rejected(signal):
    verdict = SignalRejected(at=NOW, regime=a_regime(), signal=signal, gate="score", reason="Weak")
    return [received(signal), verdict]


@given(st.lists(st.text("é🐋 7", min_size=1, max_size=30).map(lambda t: f"x{t * 9}x"), max_size=40))
def test_a_summary_needs_no_further_cut_and_counts_what_it_leaves_out(lines):
    said = reply(lines, unlisted=3)

    summary = answered(said, at=NOW, intent_id="i", arrival="a").response.summary

    *kept, more = summary.splitlines()
    assert summary.split() == " ".join(said.lines).split()
    assert more == f"+{len(lines) + 3 - len(kept)} more not shown"


async def test_status_puts_a_halt_and_an_unmeasured_regime_before_the_problems(real_bus, read):
    await real_bus.append(*carded(a_signal()))
    await halt_switch.halt(real_bus, Caller(TRADER, request_id="request"), "CPI")

    tier, halt, standing, trouble, *_ = (await read("STATUS")).lines

    assert tier.startswith("HALTED")
    assert halt.endswith("(CPI)")
    assert standing == "Regime: NOT MEASURED: NEUTRAL, DEFCON GREEN. Open cards: 1"
    assert trouble == "! Nothing is running"


async def test_takes_lead_the_open_cards_and_the_detail_has_them_all(real_bus, read, clock):
    for n in range(12):
        await real_bus.append(*carded(a_signal(f"T{n}"), "TAKE" if n == 7 else "PASS"))

    said = await read("CARDS")

    head, *rows, more = said.lines
    assert head.startswith("12 open cards")
    assert rows[0].startswith("sig_T7 T7 BEARISH: TAKE")
    assert more == f"+{12 - len(rows)} more not shown"
    assert len(said.detail.splitlines()) == 13
    clock.advance(hours=4)
    assert (await read("CARDS")).lines == ["No card is open."]


@pytest.mark.parametrize(("verdict", "warns"), [("not better", True), ("better", False)])
async def test_a_takes_summary_says_if_takes_have_not_beaten_the_rest(
    real_bus, read, verdict, warns
):
    past = PastOutcomes(takes=TakesRecord(verdict=verdict, takes=30, others=30))
    made = recommended(context=a_context(hindsight=past))
    await real_bus.append(received(), admitted(), made, shown(made.subject, NOW))

    _, row = (await read("CARDS")).lines

    assert ("TAKEs have not beaten the rest" in row) == warns


async def test_an_unknown_book_is_not_flat(read):
    [line] = (await read("POSITIONS")).lines

    assert line == "The book is unknown, which is not flat: the file is missing"


async def test_a_trail_gives_the_card_with_its_unknowns(real_bus, read):
    made = recommended(unknowns=("No quote",))
    await real_bus.append(received(), admitted(), made)

    said = await read("TRAIL", signal_id="sig_SPY")

    assert (said.lines[0], "Unknown: No quote" in said.lines) == ("sig_SPY: recommended", True)
    assert made.seats.ursa.analysis in said.detail
    assert "Passed every gate" in said.detail


async def test_a_job_is_shown_as_running_and_then_as_it_ended(real_bus, read):
    job = {"at": NOW, "job_id": "j", "kind": "whatif"}
    await real_bus.append(JobRequested(**job))
    assert "has not ended" in (await read("JOB", job_id="j")).lines[0]

    await real_bus.append(JobFinished(**job, summary="Half", failure="no disk", file="j.txt"))

    said = await read("JOB", job_id="j")
    assert (said.lines[1:], said.file) == (["It failed: no disk", "Half"], "j.txt")


async def test_signals_are_found_by_ticker_state_and_age(real_bus, read):
    old, spy = a_signal(id="old"), a_signal()
    await real_bus.append(*carded(old, at=NOW - timedelta(days=40)), *carded(spy))
    await real_bus.append(graded(old), graded(spy, "WIN", 2), *rejected(a_signal("S")))

    assert (await read("SIGNALS", ticker="$spy")).lines == [
        "1 SPY signal in 30 days, newest first:",
        "sig_SPY 2026-03-10 SPY BEARISH carded, call TAKE, WIN +2.00R",
    ]
    assert (await read("SIGNALS", state="Rejected")).lines[1].endswith("S BEARISH rejected, Weak")
    assert "(2 carded, 1 rejected)" in (await read("SIGNALS", days=50)).lines[0]


async def test_a_search_counts_the_signals_that_it_does_not_list(real_bus, read):
    await real_bus.append(*(event for n in range(70) for event in rejected(a_signal(f"T{n}"))))

    said = await read("SIGNALS")

    head, *rows, more = said.lines
    assert "70 signals in 30 days" in head
    assert rows[0].startswith("sig_T69 ")
    assert more == f"+{70 - len(rows)} more not shown"
    assert said.detail.endswith("+20 more not shown")


async def test_lessons_are_those_known_by_now_and_give_no_record_of_their_own(real_bus, read):
    await real_bus.append(learned(), learned(a_signal("AMD")), learned(hours_ago=-1, r=5))

    head, lesson = (await read("LESSONS", ticker="spy")).lines

    assert head == "The latest 1 lesson on SPY."
    assert lesson.startswith("2026-03-10 SPY cta_scanner -1.00R")
    assert (await read("LESSONS")).lines[0].startswith("The latest 2 lessons.")
    assert (await read("LESSONS", kind="sniper")).lines[0].startswith("No lesson on sniper")


@pytest.mark.parametrize("kind", ["Pullback", "pullback", "strategy Pullback", "STRATEGY pullback"])
async def test_a_strategys_lessons_are_found_in_any_case(real_bus, kind):
    await real_bus.append(learned(a_signal(declared="Pullback")), learned(a_signal("AMD")))
    settings = SimpleNamespace(rules=Rules(strategies={"Pullback": StrategyRules()}))

    said = await lessons(Sources(real_bus, settings, None), Topic(kind=kind))

    assert said.lines[0].startswith("The latest 1 lesson on strategy Pullback.")


async def test_the_scorecard_leads_with_how_little_it_rests_on(real_bus, read):
    assert (await read("SCORECARD")).lines[0] == "There is no signal to grade yet."
    await real_bus.append(*carded(a_signal()), graded(a_signal(), "WIN", 2))

    lines = (await read("SCORECARD", days=7)).lines

    assert lines[0].startswith("Too few trades to say")
    assert "The committee: its TAKEs: 1, +2.00R" in lines
    assert (await read("SCORECARD", by="ticker")).lines[1:] == ["SPY: 1, +2.00R, too few"]


@pytest.mark.parametrize(
    ("name", "payload", "cause"),
    [
        ("TRAIL", {"signal_id": "nope"}, "no signal has the id nope"),
        ("TRAIL", {"signal_id": "@takes"}, "signal_id"),
        ("JOB", {"job_id": "nope"}, "no job has the id nope"),
        ("SIGNALS", {"state": "won"}, "state must be one of carded"),
        ("SIGNALS", {"tickr": "SPY"}, "unknown field `tickr`"),
        ("LESSONS", {"ticker": "SPY", "kind": "sniper"}, "not both"),
        ("SCORECARD", {"days": 0}, "days"),
    ],
)
async def test_a_bad_query_is_refused_by_its_cause(read, name, payload, cause):
    with pytest.raises((UserError, msgspec.ValidationError), match=cause):
        await read(name, **payload)
