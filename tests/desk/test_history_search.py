from datetime import datetime, timedelta

import pytest

from services.gatekeeper.filters import FILTERS
from shared.events.alerts import AlertRefused, Override, Receipt
from shared.events.bus_events import EntryDeadLettered
from shared.events.outcomes import GradePending
from shared.events.verdicts import SignalRejected
from shared.store import queries
from shared.store.read_models import ReadModels
from shared.trading.hours import NEW_YORK
from shared.views.scorecard_sections import GATES
from shared.views.signal_history import Query
from tests.approvals.cards import TRADER, click, played, shown
from tests.builders import NOW, a_regime, a_signal, admitted, observed, received, recommended
from tests.whale_timer.test_whales import reply, routed, settled


@pytest.fixture
def read(real_bus):
    return ReadModels(real_bus).read


@pytest.fixture
async def day(real_bus, read):
    await real_bus.append(*DAY)
    return await read(queries.today, NOW)


@pytest.fixture
def found(read, day):
    async def found(**query):
        rows, _ = await read(queries.search, Query(**query))
        return [row.ticker or row.id for row in rows]

    return found


def rejected(ticker, gate="score", reason="Score 45 below threshold 60", at=NOW):
    signal = a_signal(ticker)
    verdict = SignalRejected(at=at, regime=a_regime(), signal=signal, gate=gate, reason=reason)
    return [received(signal, at), verdict]


def carded(ticker, *decisions):
    signal = a_signal(ticker)
    clicks = [click(each, signal_id=signal.id) for each in decisions]
    return played(
        received(signal), admitted(signal), recommended(signal), shown(signal.id), *clicks
    )


DAY = (
    *rejected("OLD", at=NOW - timedelta(days=1)),
    observed(),
    *rejected("KO"),
    *rejected("BA", "defcon", "DEFCON RED: BULLISH signals blocked"),
    AlertRefused(
        at=NOW, signal_id="bad", reason="there is no ticker", receipt=Receipt(body="KO, FOO?")
    ),
    routed(),
    *carded("AMD"),
    *carded("SPY", "WATCHING"),
    *carded("QQQ", "WATCHING", "TAKE", "PASS"),
)


def test_the_funnel_accounts_for_each_of_the_days_alerts(day):
    funnel = day.funnel

    assert funnel.gates == {"unread": 1, "score": 1, "defcon": 1, "routing": 1, "passed": 3}
    assert funnel.outcomes == {"carded": 1, "watching": 1, "taken": 1}


async def test_a_confirmed_whale_counts_once_and_a_review_is_no_alert(real_bus, read):
    alert = routed()
    child, confirmed = settled(alert, reply(image="a.png"))
    review = a_signal("KO", id="review_1", override=Override(by=TRADER, of="sig_KO"))
    await real_bus.append(alert, confirmed, child, admitted(child.signal), *rejected("KO"))
    await real_bus.append(received(review), admitted(review), received(a_signal("NEW")))

    funnel = (await read(queries.today, NOW)).funnel

    assert funnel.gates == {"score": 1, "passed": 1, "waiting": 1}
    assert (funnel.reviews, funnel.outcomes) == (1, {"admitted": 2})
    assert (await read(queries.search, Query(counts_as="alert")))[1] == 3


async def test_a_search_finds_what_the_list_shows_and_a_ticker_however_typed(real_bus, found):
    await real_bus.append(
        *rejected("BRK.B", reason="Blocked by vix_extreme"),
        *rejected("LOW", reason="Weak"),
        *rejected("GE", reason="Score too low"),
        received(a_signal("MU")),
        recommended(a_signal("MU")),
        GradePending(at=NOW, signal_id="sig_GE", reason="bars are missing"),
    )

    for typed in ("BRK-B", "brk.b", "$BRK/B", "NYSE:BRK.B", "Extreme VIX", "vix_extreme"):
        assert await found(text=typed) == ["BRK.B"]
    assert await found(ticker="BRK-B") == ["BRK.B"]
    assert await found(text="$AMD") == await found(text="open ▼ Bearish amd") == ["AMD"]
    assert await found(text="low") == ["LOW"]
    assert await found(text="too low") == await found(text="grade pending") == ["GE"]
    assert await found(text=f"mu committee said {recommended().action}") == ["MU"]
    assert await found(text="Mar 9 old") == ["OLD"]


@pytest.mark.parametrize(
    "history", [[*rejected("OLD", at=NOW - timedelta(days=1)), *rejected("KO")]]
)
async def test_today_lasts_until_midnight_in_new_york(clock, shows):
    clock.now = datetime(2026, 3, 10, 23, 59, tzinfo=NEW_YORK)

    for path in ("/history?day=today", "/"):
        assert "sig_OLD" not in await shows(path, "sig_KO")


def test_the_funnel_names_the_gatekeepers_filters_in_their_order():
    assert list(GATES) == ["halted", *(check.__name__ for check in FILTERS)]


def test_only_what_is_still_open_is_waiting(day):
    assert day.open_ids == ["sig_SPY", "sig_AMD"]


async def test_a_search_needs_every_word_in_any_case_and_gives_the_newest_first(found):
    assert await found(text="below THRESHOLD") == ["KO", "OLD"]
    assert await found(text="threshold ko") == ["KO"]
    assert await found(text="no ticker") == ["bad"]
    assert await found(status="taken") == ["QQQ"]
    assert await found(gate="score", since=NOW) == ["KO"]
    for odd in ("%", "k_", "{signals}", "' OR 1 --", "\udcff\udcff", "ko\0", "*", "k?", "[k]o"):
        assert await found(text=odd) == await found(status=odd) == []


async def test_a_search_reads_past_a_nul_in_a_reason(real_bus, found):
    await real_bus.append(*rejected("GE", reason="before\0 afterwards"))

    assert await found(text="afterwards") == await found(text="before\0") == ["GE"]


async def test_a_ticker_finds_its_own_alerts_even_those_that_could_not_be_read(real_bus, found):
    await real_bus.append(*rejected("T"), *rejected("TLT"))

    assert await found(text="ko") == ["bad", "KO"]
    assert await found(text="foo") == await found(text="foo?") == ["bad"]
    assert await found(text="short amd") == ["AMD"]
    assert await found(text="t") == ["T"]


@pytest.mark.parametrize(("card", "expected"), [([recommended()], ["sig_SPY"]), ([], [])])
async def test_a_card_that_discord_gave_up_on_is_still_waiting(real_bus, read, card, expected):
    where = {"worker": "discord-publisher", "source": "", "entry_id": "", "entry_type": ""}
    letter = EntryDeadLettered(at=NOW, about="sig_SPY", error="400", **where)

    await real_bus.append(admitted(), *card, letter)

    assert (await read(queries.today, NOW)).open_ids == expected


@pytest.mark.parametrize("query", [Query(), Query("below"), Query(gate="score", since=NOW)])
async def test_pages_cover_every_match_once(real_bus, read, query):
    await real_bus.append(*(event for n in range(120) for event in rejected(f"T{n}")))

    pages = [await read(queries.search, query, page) for page in (1, 2, 3, 4)]

    assert [(len(rows), total) for rows, total in pages] == [
        (50, 120),
        (50, 120),
        (20, 120),
        (0, 120),
    ]
    assert len({row.id for rows, _ in pages for row in rows}) == 120
