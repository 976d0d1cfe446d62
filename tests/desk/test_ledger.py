from datetime import timedelta

from services.gatekeeper.filters import FILTERS
from shared.events.alerts import AlertRefused, Receipt
from shared.events.bus_events import EntryDeadLettered
from shared.events.verdicts import SignalRejected
from shared.views.scorecard_sections import GATES
from shared.views.signal_history import Query, SignalHistory
from tests.approvals.cards import click, played, shown
from tests.builders import NOW, a_regime, a_signal, admitted, observed, received, recommended
from tests.whale_timer.test_whales import routed


def ledger_of(*events):
    signal_history = SignalHistory()
    for event in events:
        signal_history.note(event)
    return signal_history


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


DAY = ledger_of(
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


def found(**query):
    return [row.ticker or row.id for row in DAY.search(Query(**query))[0]]


def test_the_funnel_accounts_for_each_of_the_days_alerts():
    funnel = DAY.funnel(since=NOW)

    assert (funnel.alerts, funnel.refused) == (7, 1)
    assert funnel.gates == {"": 1, "score": 1, "defcon": 1, "routing": 1, "passed": 3}
    assert funnel.outcomes == {"carded": 1, "watching": 1, "taken": 1}


def test_the_funnel_names_the_gatekeepers_filters_in_their_order():
    assert list(GATES) == ["halted", *(check.__name__ for check in FILTERS)]


def test_only_what_is_still_open_is_waiting():
    assert DAY.open_ids() == ["sig_SPY", "sig_AMD"]


def test_a_search_needs_every_word_in_any_case_and_gives_the_newest_first():
    assert found(text="below THRESHOLD") == ["KO", "OLD"]
    assert found(text="threshold ko") == ["KO"]
    assert found(text="no ticker") == ["bad"]
    assert found(status="taken") == ["QQQ"]
    assert found(gate="score", since=NOW) == ["KO"]


def test_a_ticker_finds_its_own_alerts_even_those_that_could_not_be_read():
    one_letter = ledger_of(*rejected("T"), *rejected("TLT"))

    assert found(text="ko") == ["bad", "KO"]
    assert found(text="foo") == ["bad"]
    assert found(text="short amd") == ["AMD"]
    assert [row.ticker for row in one_letter.search(Query("t"))[0]] == ["T"]


def test_a_card_that_discord_gave_up_on_is_still_waiting():
    where = {"worker": "discord-publisher", "source": "", "entry_id": "", "entry_type": ""}
    letter = EntryDeadLettered(at=NOW, about="sig_SPY", error="400", **where)

    assert ledger_of(admitted(), recommended(), letter).open_ids() == ["sig_SPY"]
    assert ledger_of(admitted(), letter).open_ids() == []


def test_pages_cover_every_match_once():
    signal_history = ledger_of(*(event for n in range(120) for event in rejected(f"T{n}")))

    pages = [signal_history.search(Query(), page) for page in (1, 2, 3, 4)]

    assert [(len(rows), total) for rows, total in pages] == [
        (50, 120),
        (50, 120),
        (20, 120),
        (0, 120),
    ]
    assert len({row.id for rows, _ in pages for row in rows}) == 120
