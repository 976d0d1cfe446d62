import pytest

from shared.views.signal_state import show_state, state_of
from tests.approvals.cards import click, played
from tests.builders import recommended


@pytest.mark.parametrize(("decision", "shown"), [("TAKE", "taken"), ("PASS", "passed")])
def test_a_decided_card_is_shown_as_taken_or_passed(decision, shown):
    trail = played(recommended(), click(decision))

    assert (state_of(trail), show_state(trail)) == ("decided", shown)
