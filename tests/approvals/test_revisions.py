"""Objections, and decisions on a card that may be replaced at any moment."""

import pytest
from msgspec.structs import replace

from shared.events.decisions import CardExpired, DecisionMade, ReminderSent, RevisionOrdered
from shared.events.lookups import ChartDrawn
from shared.events.recommendations import RevisionDropped
from shared.views.card import card_view
from shared.views.signal_state import state_of
from tests.approvals.cards import (
    STRANGER,
    after,
    click,
    given_up,
    objection,
    played,
    revised,
    settled,
    shown,
)
from tests.builders import NOW, built, received, recommended

CARD = recommended()
REEVALUATING = played(CARD, shown(), objection())
REVISED = [*REEVALUATING, revised()]


def test_an_objection_orders_the_next_revision_once():
    [order] = settled(CARD, objection(revision=1))

    assert (type(order), order.revision) == (RevisionOrdered, 2)
    assert order.reply.endswith("2 re-evaluations are left.")
    assert settled(*REEVALUATING) == []


@pytest.mark.parametrize(
    ("trail", "request_", "cause"),
    [
        ([CARD], objection(by=STRANGER), "not_allowed"),
        ([received()], objection(), "no_card"),
        ([CARD], objection(" "), "empty"),
        ([CARD, click()], objection(), "decided"),
        ([CARD], objection(at=CARD.expires_at), "expired"),
        ([CARD, objection()], objection(), "sitting"),
        (REVISED, objection(revision=1), "stale"),
        (REVISED, objection(revision=3), "stale"),
    ],
)
def test_an_objection_is_refused_with_its_cause(trail, request_, cause):
    assert settled(*trail, request_)[-1].cause == cause


def test_a_fourth_objection_is_refused_and_the_card_can_still_be_taken():
    trail = played(CARD, *(each for n in (2, 3, 4) for each in (objection(), revised(n))))

    refused, taken = settled(*trail, objection(), click(revision=4))

    assert (refused.cause, taken.card.revision) == ("used_up", 4)


@pytest.mark.parametrize(
    "end",
    [
        given_up(),
        given_up("context", "revision.ordered.v1"),
        RevisionDropped(at=NOW, signal_id="sig_SPY", revision=2, reason="no room"),
    ],
)
def test_a_failed_reevaluation_leaves_the_card_open_to_another(end):
    [order] = settled(*REEVALUATING, end, objection(revision=1))

    assert (order.revision, state_of([*REEVALUATING, end])) == (3, "carded")


def test_another_workers_dead_letter_does_not_end_a_reevaluation():
    assert settled(*REEVALUATING, given_up("projector"), objection())[0].cause == "sitting"


def test_during_a_reevaluation_the_old_card_can_be_taken_and_then_stays():
    trail = played(*REEVALUATING, click(revision=1), revised())

    assert (card_view(trail).outcome, card_view(trail).made) == ("TAKE", CARD)


def test_a_click_on_a_stale_revision_gets_the_differences():
    [refused] = settled(*REVISED, click(revision=1))

    assert refused.reply.splitlines() == [
        "Not done: revision 2 of SPY BEARISH has replaced revision 1.",
        "Call: was TAKE with MEDIUM conviction, now PASS with MEDIUM conviction.",
        "Stop: was 103.00, now 102.00.",
        "Read the new card, and answer that.",
    ]


@pytest.mark.parametrize("revision", [None, 1, 2])
def test_an_answer_is_never_applied_to_a_card_that_was_stored_after_it(revision):
    assert settled(*REEVALUATING, click(revision=revision), revised())[0].cause == "stale"
    assert settled(received(), click(revision=revision), CARD)[0].cause == "no_card"


@pytest.mark.parametrize("revision", [None, 2])
def test_a_take_of_a_revision_freezes_its_levels_and_is_compared_with_its_call(revision):
    [taken] = settled(*REVISED, click(revision=revision))

    assert (type(taken), taken.overrode, taken.snapshot.sl_offset_pct) == (DecisionMade, True, 0.02)


def test_a_watch_its_reminder_and_the_deadline_outlast_a_revision():
    trail = played(CARD, shown(), click("WATCHING"), objection(), revised(at=after(hours=1)))

    assert state_of(trail) == "watching"
    assert type(settled(*trail, now=after(hours=2))[0]) is ReminderSent
    assert type(settled(*trail, now=CARD.expires_at)[0]) is CardExpired


def test_a_revision_has_its_own_chart_and_its_own_context_time():
    old = ChartDrawn(at=NOW, signal_id="sig_SPY", image="a" * 64 + ".png")
    rebuilt = replace(built(at=after(minutes=9)), revision=2)
    trail = [built(), *REEVALUATING, old, rebuilt]

    before, now = card_view(trail), card_view([*trail, revised(), old])

    assert (before.chart, before.built_at) == (old.image, NOW)
    assert (now.chart, now.built_at, state_of(REVISED)) == (None, rebuilt.at, "carded")
