import hashlib
import json

import msgspec
import pytest
from msgspec.structs import replace

from services.approvals.snapshot import approved
from shared.core.errors import UserError
from shared.events.decisions import CardExpired, DecisionMade, DecisionRefused, ReminderSent
from shared.events.notices import NoticeRequested
from shared.events.recommendations import Plan
from shared.views.card import card_view
from shared.views.signal_state import state_of
from tests.approvals.cards import STRANGER, after, click, played, priced, settled, shown
from tests.builders import NOW, a_context, a_regime, a_signal, built, known, received, recommended

CARD = recommended()  # Short SPY from 100, with a stop at 103, for four hours.
LONG = recommended(
    a_signal("SPY", "BULLISH", timeframe="4h"),
    plan=Plan(
        entry=100.0,
        stop=98.0,
        targets=(103.0, 106.0),
        entry_source="alert",
        stop_source="alert",
        target_source="alert",
        shares=12,
    ),
)
DEADLINE = CARD.expires_at


def kinds(events):
    return [type(event) for event in events]


def take_at(price, card=CARD, regime=None, **quote):
    request = click(at=after(minutes=5))
    [made] = settled(card, request, priced(request, price, **quote), regime=regime)
    return made


@pytest.mark.parametrize("first", ["TAKE", "PASS"])
@pytest.mark.parametrize("second", ["TAKE", "PASS", "WATCHING"])
def test_of_two_that_arrive_together_the_first_wins_and_the_other_is_refused(first, second):
    won, lost = settled(CARD, click(first), click(second))

    assert (type(won), won.request.decision) == (DecisionMade, first)
    assert (type(lost), lost.cause) == (DecisionRefused, "decided")
    assert lost.reply.startswith(f"Already {'taken' if first == 'TAKE' else 'passed'} by trader")


def test_an_answered_request_is_never_answered_again():
    assert settled(*played(CARD, click(), click("PASS")), now=after(days=1)) == []


def test_a_card_expires_once_at_its_deadline():
    assert settled(CARD, now=after(hours=4, microseconds=-1)) == []
    [expired] = settled(CARD, now=DEADLINE)

    assert settled(CARD, expired, now=after(days=1)) == []
    assert state_of([CARD, expired]) == "expired"


def test_a_click_at_the_deadline_is_too_late_even_if_no_timer_has_fired():
    expired, refused = settled(CARD, click(at=DEADLINE))

    assert (type(expired), refused.cause) == (CardExpired, "expired")
    assert refused.reply == "Too late: the card expired Tue Mar 10 15:00 ET."


def test_a_click_made_in_time_counts_however_late_it_is_processed():
    [made] = settled(CARD, click(at=after(hours=3)), now=after(hours=5))

    assert isinstance(made, DecisionMade)
    assert "came in time, but ran out" in made.reply


def test_expiry_is_final_even_for_a_click_that_was_on_its_way():
    [expired] = settled(CARD, now=DEADLINE)

    [refused] = settled(CARD, expired, click(at=after(hours=3)), now=DEADLINE)

    assert refused.cause == "expired"


def test_a_strangers_click_is_refused_and_leaves_the_card_open():
    trail = played(CARD, click(by=STRANGER))

    assert trail[-1].cause == "not_allowed"
    assert card_view(trail).is_open(NOW)


def test_a_signal_with_no_card_cannot_be_decided():
    [refused] = settled(received(), click())

    assert (refused.cause, refused.card) == ("no_card", None)


@pytest.mark.parametrize(
    ("call", "decision", "overrode"),
    [
        ("TAKE", "TAKE", False),
        ("TAKE", "PASS", True),
        ("TAKE", "WATCHING", False),
        ("PASS", "TAKE", True),
        ("PASS", "PASS", False),
        ("WATCHING", "TAKE", True),
        ("WATCHING", "PASS", False),
    ],
)
def test_taking_what_was_not_advised_or_passing_what_was_is_an_override(call, decision, overrode):
    [made] = settled(recommended(action=call), click(decision))

    assert made.overrode is overrode


def test_watching_leaves_the_card_open_and_reminds_once():
    trail = played(CARD, shown(), click("WATCHING", at=after(minutes=10)))

    assert state_of(trail) == "watching"
    assert settled(*trail, now=after(minutes=129)) == []
    sent, notice = settled(*trail, now=after(minutes=130))
    assert kinds([sent, notice]) == [ReminderSent, NoticeRequested]
    assert (notice.reply_to, notice.ping) == ("7", True)
    assert "expires in 1.8h" in notice.text
    assert settled(*trail, sent, now=after(minutes=200)) == []
    assert kinds(settled(*trail, click("TAKE", at=after(minutes=20)))) == [DecisionMade]
    assert settled(*trail, click("WATCHING", at=after(minutes=20)))[0].cause == "watching"


@pytest.mark.parametrize(
    ("price", "expected"),
    [
        (101.0, "You will hear once if price crosses the entry of 100.00 or the stop of 103.00."),
        (100.0, "You will hear once if price crosses the stop of 103.00."),
        (104.0, "WARNING: price is already through the stop of 103.00."),
        (None, "That takes a current quote, and there is none just now."),
    ],
)
def test_watching_promises_only_what_it_can_watch(price, expected):
    watch = click("WATCHING")

    [made] = settled(CARD, watch, *([priced(watch, price)] if price else []))

    assert made.reply.splitlines()[-1] == expected


def test_no_reminder_comes_for_a_card_that_has_closed():
    watched = played(CARD, click("WATCHING"))

    assert settled(*played(CARD, click("WATCHING"), click("PASS")), now=after(hours=3)) == []
    assert kinds(settled(*watched, now=DEADLINE)) == [CardExpired]


def test_a_take_says_what_moved():
    made = take_at(99.5)

    assert (made.recheck.status, made.recheck.moved_pct) == ("checked", -0.5)
    assert made.reply.splitlines() == [
        "Taken: SPY BEARISH.",
        "Price is 99.50 (test, Tue Mar 10 11:05 ET), down 0.5% from 100.00 on the card.",
        "The approval holds until Tue Mar 10 15:00 ET.",
    ]


@pytest.mark.parametrize(
    ("card", "price", "warned"),
    [(CARD, 103.0, True), (CARD, 102.99, False), (LONG, 97.0, True), (LONG, 104.0, False)],
)
def test_a_take_through_the_stop_is_accepted_with_a_warning(card, price, warned):
    made = take_at(price, card)

    assert made.snapshot
    assert ("WARNING: price is already through the stop" in made.reply) is warned


def test_a_take_that_defcon_now_blocks_is_accepted_with_a_warning():
    made = take_at(100.0, LONG, a_regime("URSA_MINOR", "RED"))

    assert made.snapshot
    assert "WARNING: DEFCON RED now blocks this side." in made.reply
    assert "DEFCON GREEN on the card, and is now URSA_MINOR, DEFCON RED" in made.reply
    assert "WARNING" not in take_at(100.0, CARD, a_regime("URSA_MINOR", "RED")).reply


def test_a_take_with_no_quote_is_unchecked():
    [made] = settled(CARD, click())

    assert (made.recheck.status, made.snapshot.price) == ("unchecked", 100)
    assert "The price is unchecked: no quote within a second." in made.reply


def test_a_stale_quote_is_not_the_price_now():
    made = take_at(110.0, status="stale")

    assert (made.recheck.status, made.recheck.through_stop) == ("unchecked", False)
    assert (made.recheck.moved_pct, made.snapshot.price) == (None, 100)


@pytest.mark.parametrize("quoted", [95.0, 100.0])
def test_a_quote_older_than_the_cards_price_is_no_move(quoted):
    context = a_context(quote=known(quoted, at=after(minutes=-10)))
    card = replace(LONG, signal=replace(LONG.signal, price=100.0), context=context)

    made = take_at(95.0, card, at=after(minutes=-10))

    assert (made.recheck.status, made.recheck.through_stop) == ("unchecked", False)
    assert (made.recheck.moved_pct, made.snapshot.price) == (None, 100)
    assert made.reply.splitlines()[1] == (
        "The price is unchecked: the last quote, 95.00 (test, Tue Mar 10 10:50 ET), "
        "is older than the price on the card."
    )


@pytest.mark.parametrize(("alerted", "status"), [(100.0, "checked"), (104.0, "unchecked")])
def test_after_hours_the_close_checks_an_alert_at_that_price_only(alerted, status):
    context = a_context(quote=known(100.0, at=after(minutes=-1)), market_closed=True)
    card = replace(LONG, signal=replace(LONG.signal, price=alerted), context=context)

    assert take_at(100.0, card, at=after(minutes=-1)).recheck.status == status


def test_a_quote_as_old_as_the_cards_own_is_checked():
    card = recommended(context=a_context(quote=known(100.0, at=after(minutes=-10))))

    assert take_at(100.0, card, at=after(minutes=-10)).recheck.status == "checked"


def test_a_take_names_the_others_on_its_side_that_its_card_could_not_count():
    def taken(ticker, minutes, side="BEARISH"):
        card = recommended(a_signal(ticker, side))
        return settled(card, click(at=after(minutes=minutes), signal_id=card.subject))[0]

    takes = [taken("DIA", 1), taken("IWM", 3), taken("GLD", 4, "BULLISH"), taken("QQQ", 6)]
    trail = [built(at=after(minutes=2)), recommended(at=after(minutes=5))]

    [made] = settled(*trail, click(at=after(minutes=7)), takes=takes)

    assert "Since this card you took 2 other shorts: IWM, QQQ." in made.reply.splitlines()
    assert [take.signal_id for take in made.recheck.takes_since] == ["sig_IWM", "sig_QQQ"]


def test_a_second_recommendation_neither_reopens_a_card_nor_changes_its_plan():
    card = card_view([*played(CARD, click("PASS")), recommended(at=after(hours=1), plan=None)])

    assert (card.made, card.outcome) == (CARD, "PASS")


def test_a_take_stores_a_snapshot():
    snapshot = json.loads(msgspec.json.encode(take_at(100.4, LONG).snapshot))

    context, digest = snapshot["reasoning_context"], snapshot.pop("content_hash")
    assert snapshot == {
        "advisory_id": "sig_SPY",
        "symbol": "SPY",
        "direction": "BULLISH",
        "htf_bias": "BIAS_UP",
        "reasoning_mode": "entry_evaluation",
        "price": 100.4,
        "reference_price": 100,
        "sl_offset_pct": -0.02,
        "tp_offset_pct": 0.03,
        "position_size": 12,
        "created_at": "2026-03-10T15:05:00Z",
        "expiration_timestamp": "2026-03-10T19:00:00Z",
        "reasoning_context": context,
    }
    assert (context["timeframe"], context["plan"]["targets"]) == ("4h", [103, 106])
    canonical = json.dumps(snapshot, sort_keys=True, separators=(",", ":"))
    assert digest == hashlib.sha256(canonical.encode()).hexdigest()


def test_a_snapshot_invents_no_level_and_no_size():
    short, bare = take_at(100.0).snapshot, take_at(100.0, recommended(plan=None)).snapshot

    assert (short.sl_offset_pct, short.tp_offset_pct, short.position_size) == (0.03, -0.06, None)
    assert (bare.sl_offset_pct, bare.tp_offset_pct, bare.position_size) == (None, None, None)


def test_a_snapshot_is_exported_only_while_it_is_unexpired_and_unaltered():
    made = msgspec.json.decode(msgspec.json.encode(take_at(100.0)), type=DecisionMade)
    altered = replace(made, snapshot=replace(made.snapshot, position_size=999.0))

    assert approved("sig_SPY", card_view([CARD, made]), NOW) == made.snapshot
    with pytest.raises(UserError, match="approval expired"):
        approved("sig_SPY", card_view([CARD, made]), DEADLINE)
    with pytest.raises(UserError, match="does not match its hash"):
        approved("sig_SPY", card_view([CARD, altered]), NOW)


@pytest.mark.parametrize(
    ("trail", "cause"),
    [
        ([received()], "has no card"),
        ([CARD], "has not been decided"),
        ([CARD, click("WATCHING")], "has not been taken"),
        ([CARD, click("PASS")], "was passed"),
        ([CARD, click(at=DEADLINE)], "expired without being taken"),
    ],
)
def test_only_a_take_is_exported(trail, cause):
    with pytest.raises(UserError, match=cause):
        approved("sig_SPY", card_view(played(*trail)), NOW)
