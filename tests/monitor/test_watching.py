import asyncio
from datetime import timedelta

import pytest
from msgspec.structs import replace

from services.monitor.decide import announce_crossing
from services.monitor.watches import poll_watches
from shared.events.lookups import LevelCrossed
from shared.events.notices import NoticeRequested
from shared.events.posts import CardPosted, Post
from shared.views.card import card_view
from tests.approvals.cards import revised
from tests.builders import NOW, a_context, a_regime, a_signal, known, recommended, unknown
from tests.context.cards import Tape, decided
from tests.support import arrival, eventually, stored

SHORT = recommended()
LONG = recommended(a_signal("SPY", "BULLISH"), plan=replace(SHORT.plan, stop=97, targets=(106,)))
LATER = NOW + timedelta(minutes=5)


def crossing(quote, baseline=None, made=SHORT, regime=None):
    card = card_view([made, decided(made, "WATCHING", baseline and known(baseline))])
    return announce_crossing(card, quote, regime or a_regime(), LATER)


@pytest.mark.parametrize(
    ("baseline", "price", "level"),
    [
        (101, 99.5, "entry"),
        (99, 100.5, "entry"),
        (101, 100, "entry"),
        (101, 102.9, None),
        (101, 103, "stop"),
        (99, 104, "stop"),
        (100, 99, None),
        (100, 101, None),
        (100, 103.1, "stop"),
        (104, 105, None),
        (104, 102, None),
        (104, 99, "entry"),
        (None, 99, None),
        (None, 103, "stop"),
    ],
)
def test_a_level_is_crossed_only_from_its_other_side(baseline, price, level):
    as_short = crossing(known(price), baseline)
    as_long = crossing(known(200 - price), baseline and 200 - baseline, LONG)

    for events in (as_short, as_long):
        assert (events[0].level if events else None) == level


def test_after_a_revision_a_watch_follows_the_new_levels_from_the_new_cards_price():
    trail = [SHORT, decided(SHORT, "WATCHING", known(101)), *crossing(known(99.5), 101), revised()]

    def after_revision(price):
        return announce_crossing(card_view(trail), known(price), a_regime(), LATER)

    assert after_revision(99.5) == []
    assert (after_revision(102.5)[0].level, after_revision(102.5)[0].level_price) == ("stop", 102)


def test_an_entry_that_is_the_quote_rounded_is_not_crossed_by_moving_off_it():
    made = recommended(context=a_context(quote=known(100.004)))

    assert crossing(known(99.9), made=made) == []


@pytest.mark.parametrize("baseline", [101, None])
@pytest.mark.parametrize(
    "quote", [unknown(), known(104, status="stale"), known(104, at=NOW - timedelta(seconds=1))]
)
def test_a_quote_that_is_missing_stale_or_older_than_the_baseline_crosses_nothing(quote, baseline):
    assert crossing(quote, baseline) == []


@pytest.mark.parametrize("quoted", [99.0, 100.0])
def test_prices_from_before_the_cards_own_cross_nothing(quoted):
    older, old = (NOW - timedelta(minutes=minutes) for minutes in (10, 5))
    made = recommended(a_signal(price=100.0), context=a_context(quote=known(quoted, at=older)))
    card = card_view([made, decided(made, "WATCHING", known(99.0, at=older))])

    assert announce_crossing(card, known(104.0, at=old), a_regime(), LATER) == []
    _, notice = announce_crossing(card, known(104.0, at=LATER), a_regime(), LATER)
    assert notice.text.startswith("Price went from 100.00 on the card to 104.00")


def test_the_notice_gives_both_prices_the_level_and_the_expiry():
    _, notice = crossing(known(99.5, source="Yahoo", at=LATER), 101)

    assert notice.title == "SPY BEARISH crossed the entry"
    assert notice.text.splitlines() == [
        "Price went from 101.00 when you began to watch to 99.50 (Yahoo, Tue Mar 10 11:05 ET), "
        "and crossed the entry of 100.00.",
        "The card stays open until Tue Mar 10 15:00 ET.",
    ]


def test_the_notice_mentions_a_change_of_regime():
    _, notice = crossing(known(96), made=LONG, regime=a_regime("URSA_MAJOR", "RED"))

    assert notice.text.splitlines()[:3] == [
        "Price went from 100.00 on the card to 96.00 (test, Tue Mar 10 11:00 ET), "
        "and crossed the stop of 97.00.",
        "The regime was NEUTRAL, DEFCON GREEN on the card, and is now URSA_MAJOR, DEFCON RED.",
        "WARNING: DEFCON RED blocks this side.",
    ]


async def test_a_watched_card_is_polled_and_a_crossing_is_posted_as_a_reply_to_it(
    real_bus, start_monitor
):
    market = Tape(SPY=101)
    posted = CardPosted(at=NOW, signal_id="sig_SPY", post=Post(surface="discord", message_id="77"))
    await real_bus.append(SHORT, posted, decided(SHORT, "WATCHING", known(101)))
    await start_monitor(market)
    await eventually(lambda: len(market.asked) > 2)
    assert len(await real_bus.trail("sig_SPY")) == 3

    market.prices["SPY"] = 99

    await arrival(real_bus, LevelCrossed)
    *_, crossed, notice = await real_bus.trail("sig_SPY")
    assert (crossed.level, crossed.level_price, crossed.quote.value) == ("entry", 100, 99)
    assert (notice.topic, notice.reply_to, notice.ping) == ("watch", "77", True)


async def test_racing_replicas_and_a_later_crossing_add_no_second_notice(real_bus):
    market = Tape(SPY=99)
    await real_bus.append(SHORT, decided(SHORT, "WATCHING", known(101)))

    await asyncio.gather(*(poll_watches(real_bus, market) for _ in range(4)))
    market = Tape(SPY=104)
    await poll_watches(real_bus, market)

    assert len(await stored(real_bus, LevelCrossed)) == 1
    assert len(await stored(real_bus, NoticeRequested)) == 1
    assert market.asked == []


async def test_a_card_that_is_closed_or_has_no_plan_costs_no_market_call(real_bus):
    market = Tape()
    taken, planless = recommended(a_signal("AMD")), recommended(a_signal("MU"), plan=None)
    expired = recommended(a_signal("QQQ"), expires_at=LATER)
    for made in (SHORT, taken, planless, expired):
        await real_bus.append(made, decided(made, "WATCHING"))
    await real_bus.append(decided(taken, "TAKE"))
    real_bus.clock.now = LATER

    await poll_watches(real_bus, market)

    assert market.asked == ["SPY"]


async def test_a_card_taken_while_its_quote_is_on_the_way_gets_no_notice(real_bus):
    class TakenMeanwhile(Tape):
        async def quote(self, *arguments):
            await real_bus.append(decided(SHORT, "TAKE"))
            return await super().quote(*arguments)

    market = TakenMeanwhile(SPY=104)
    await real_bus.append(SHORT, decided(SHORT, "WATCHING"))

    await poll_watches(real_bus, market)

    assert (market.asked, await stored(real_bus, LevelCrossed)) == (["SPY"], [])


@pytest.mark.parametrize(("hours", "asked"), [(5.25, ["SPY"]), (10, []), (23, ["SPY"])])
async def test_a_remote_source_is_not_asked_overnight(real_bus, hours, asked):
    market, made = Tape(), recommended(expires_at=NOW + timedelta(days=1))
    await real_bus.append(made, decided(made, "WATCHING"))
    real_bus.clock.now = NOW + timedelta(hours=hours)  # From 11:00 in New York.

    await poll_watches(real_bus, market, is_remote=True)

    assert market.asked == asked
