"""Finding the cards that can still be answered."""

from datetime import timedelta

import pytest

from services.approvals.worker import worker as approvals
from shared.api.open_cards import open_cards
from shared.config.rules import Rules
from shared.core.clock import wall_clock
from tests.approvals.cards import click
from tests.builders import a_signal, recommended
from tests.support import drained


@pytest.fixture
def card(clock):
    clock.now = wall_clock()

    def card(ticker, minutes):
        expires_at = clock() + timedelta(minutes=minutes)
        return recommended(a_signal(ticker), at=clock(), expires_at=expires_at)

    return card


async def test_a_card_is_open_before_approvals_has_seen_it_and_not_past_its_deadline(
    real_bus, card, clock
):
    await real_bus.append(card("SPY", 240), card("QQQ", 5), card("IWM", 240))
    clock.advance(minutes=5)

    assert list(await open_cards(real_bus)) == ["sig_SPY", "sig_IWM"]


async def test_a_card_keeps_the_long_life_that_earlier_rules_gave_it(real_bus, card, clock, start):
    passed = click("PASS", at=clock(), signal_id="sig_QQQ")
    await real_bus.append(card("SPY", 1440), card("QQQ", 1440), passed)
    await start(real_bus, approvals(Rules()))
    await drained(real_bus)

    clock.advance(hours=20)

    assert list(await open_cards(real_bus)) == ["sig_SPY"]


async def test_a_card_stays_open_over_a_weekend_in_which_approvals_is_down(real_bus, card, clock):
    await real_bus.append(card("SPY", 70 * 60))

    clock.advance(hours=66)

    assert list(await open_cards(real_bus)) == ["sig_SPY"]
