"""A Take names one of the card's option orders, and its price is checked again."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from services.projector.log_lines import audit_line
from shared.api.decisions import decision_request
from shared.api.requests import Caller
from shared.core.errors import UserError
from shared.events.options import OptionIdea
from tests.approvals.cards import TRADER, click, priced, settled
from tests.builders import NOW, known, recommended
from tests.option_cards import CALL, CREDIT, QUOTED_AT, SPREAD, an_idea, option_card

CARD = option_card()


@pytest.mark.parametrize(
    ("choice", "number", "taken", "order"),
    [
        (None, 1, SPREAD, "BUY 2 SPY Mar 20 600/602 call spread @ 0.85 limit"),
        (2, 2, CALL, "BUY 1 SPY Mar 20 604 call @ 2.00 limit"),
        (3, 3, CREDIT, "SELL 2 SPY Mar 20 600/598 put spread @ 0.90 limit"),
    ],
)
def test_the_decision_reply_log_and_snapshot_all_name_the_choice(choice, number, taken, order):
    [made] = settled(CARD, click(choice=choice))

    context, line = made.snapshot.reasoning_context, audit_line(made)
    assert (made.choice, made.structure) == (number, taken.structure)
    assert f"Choice {number}: {order}." in made.reply
    assert (
        (line["choice"], line["order"]) == (context["choice"], context["order"]) == (number, order)
    )
    assert context["options"]["structure"]["debit"] == taken.structure.debit
    assert context["options"]["contracts"] == taken.contracts


@pytest.mark.parametrize(
    ("trail", "fields", "cause", "words"),
    [
        ([option_card(idea=an_idea(SPREAD, CALL))], {"choice": 3}, "no_choice", "has no choice 3"),
        ([recommended()], {"choice": 1}, "no_choice", "has no option order"),
        ([CARD, option_card(revision=2)], {"choice": 2, "revision": 1}, "stale", "has replaced"),
        ([CARD, option_card(revision=2)], {"choice": 2}, "no_choice", "name revision 2"),
    ],
)
def test_an_unknown_choice_or_one_from_an_older_revision_is_refused(trail, fields, cause, words):
    [refused] = settled(*trail, click(**fields))

    assert (refused.cause, words in refused.reply) == (cause, True)


@pytest.mark.parametrize(
    ("decision", "choice"), [("PASS", 1), *(("TAKE", bad) for bad in (0, 4, True, 1.5, "", [1]))]
)
def test_a_malformed_choice_is_not_stored(decision, choice):
    with pytest.raises(UserError, match="choice"):
        decision_request(NOW, Caller(TRADER), "sig_SPY", decision, None, None, choice)


def test_a_pass_and_a_card_with_no_order_record_no_choice():
    for trail in ([CARD, click("PASS")], [recommended(), click()]):
        [made] = settled(*trail)

        assert (made.choice, made.structure, "option" in made.reply) == (None, None, False)


def taken_at(choice, *quotes, card=CARD, at=NOW):
    """Take an order whose legs are now at these bids and asks."""
    request, structure = click(choice=choice), (SPREAD, CALL, CREDIT)[choice - 1].structure
    legs = tuple(
        replace(leg, bid=bid, ask=ask)
        for leg, (bid, ask) in zip((structure.long, structure.short), quotes, strict=False)
    )
    [made] = settled(card, request, replace(priced(request, 600), legs=known(legs, at=at)))
    return made.recheck.option, made.reply


def test_a_small_move_is_reported_with_no_warning():
    check, reply = taken_at(1, (3.0, 3.1), (2.2, 2.3))

    assert (check.status, check.price, check.at_target_usd) == ("checked", 0.9, 55)
    assert "The option is 0.90 debit" in reply
    assert "0.05 worse than the limit." in reply
    assert "WARNING" not in reply


def test_a_price_that_spoils_the_gain_warns_and_is_still_taken():
    check, reply = taken_at(1, (3.0, 3.2), (2.2, 2.3))

    assert (check.spoils_gain, check.over_limit) == (True, False)
    assert "at 1.00 debit the order comes to +$90 at the target, not +$120." in reply
    assert "The Take is still recorded." in reply


def test_a_smaller_credit_is_worse_and_can_break_the_risk_limit():
    check, reply = taken_at(3, (1.0, 1.1), (1.8, 1.9))

    assert (check.price, check.max_loss_usd, check.over_limit) == (-0.7, 132.6, True)
    assert "risks $265.20, over your limit of $250.00. 1 contract would fit." in reply
    assert "0.20 worse than the limit" in reply
    assert "0.10 better than the limit" in taken_at(3, (1.0, 1.1), (2.1, 2.2))[1]


def test_a_delayed_quote_says_so():
    check, reply = taken_at(2, (1.9, 2.0), at=NOW - timedelta(minutes=14))

    assert (check.status, "delayed by 14m" in reply) == ("delayed", True)


def test_a_quote_from_before_a_modelled_limit_raises_no_false_alarm():
    idea = replace(CARD.options, inputs=replace(CARD.options.inputs, is_repriced=True))

    _, reply = taken_at(2, (2.9, 3.0), card=option_card(idea=idea), at=NOW - timedelta(minutes=14))

    assert ("predates the card" in reply, "WARNING" in reply) == (True, False)


def test_a_quote_that_is_missing_crossed_or_the_cards_own_confirms_nothing():
    [unanswered] = settled(CARD, click())

    assert "The option's price is unchecked: no quote within a second." in unanswered.reply
    assert "unchecked: there is no newer quote" in taken_at(2, (1.9, 2.0), at=QUOTED_AT)[1]
    assert "unchecked: the legs' quotes contradict" in taken_at(1, (2.0, 2.1), (2.2, 2.3))[1]


def test_an_older_cards_structure_is_its_only_choice():
    old = OptionIdea(
        lines=("Long",), structure=replace(CALL.structure, valuation=None), contracts=1
    )

    [made] = settled(option_card(idea=old), click())

    assert "Choice 1: BUY 1 SPY Mar 20 604 call @ 2.00 limit." in made.reply
