"""Everything in the card model reaches Discord, the terminal and the desk."""

import html
import io
import re
from datetime import timedelta

import pytest

from services.discord_publisher.bot.buttons import buttons_for
from services.discord_publisher.terminal import render
from shared.events.alerts import Override, WhaleEvidence
from shared.events.lookups import LevelCrossed
from shared.events.options import OptionIdea
from shared.events.recommendations import SeatResult, Usage
from shared.events.whales import WhalePrompted
from shared.render.outcome_card import live_card, posted_card
from shared.render.whale_card import whale_card
from shared.views.card import card_view
from tests.approvals.cards import TRADER, click, objection, played, revised
from tests.builders import NOW, a_regime, a_signal, known, received, recommended
from tests.desk.visits import text_of
from tests.discord_publisher.builders import as_read, body_of

FULL = revised(
    signal=a_signal(
        confidence=0.82,
        override=Override(by=TRADER),
        whale=WhaleEvidence(
            alert_id="w",
            fired_at=NOW,
            confirmed_at=NOW,
            image="a" * 64 + ".png",
            description="Put sweeps",
        ),
    ),
    options=OptionIdea(lines=("Buy the 100 put", "It risks $200")),
    earnings=("Due Mar 12",),
    seat_results=(
        SeatResult(seat="URSA", model="openai:small", prompt_hash="0", failure="a bad key"),
    ),
    usage=Usage(calls=4, usd=0.03),
    screenshot="Mostly April",
    unknowns=("the sector", "the book"),
)


def squeezed(text):
    return re.sub(r"[\s│]", "", text).lower()


def in_discord(card):
    body = body_of(card)
    [embed] = body["embeds"]
    fields = [field["name"] + field["value"] for field in embed["fields"]]
    return squeezed(as_read(body["content"] + embed["description"] + "".join(fields)))


def in_terminal(card):
    return squeezed(render(card, io.TextIOWrapper(io.BytesIO(), "utf-8")))


async def on_desk(visitor):
    [article] = re.findall("<article.*</article>", await text_of(visitor, "/signals/sig_SPY"), re.S)
    return squeezed(html.unescape(re.sub("<[^>]*>", "", article)))


def lines_of(card):
    """Without the deadline, which the desk shows as a countdown."""
    lines = [line for line in (*card.lines, *card.figures) if not line.countdown]
    return [*card.summary, *lines, *(line for each in card.sections for line in each.lines)]


def missing(texts, shown):
    return [text for text in texts if squeezed(text) not in shown]


@pytest.mark.parametrize(
    "history", [played(recommended(), objection(), FULL, click("WATCHING"), objection())]
)
async def test_every_part_of_a_recommendation_reaches_every_surface(visitor, form_key, history):
    card = posted_card(card_view(history), NOW)
    # A card with an outcome gives ages in the past tense, but the desk keeps them running.
    texts = [piece for line in lines_of(card) for piece in line.text.split(" when revised")]
    texts += ["WATCHING · SPY BEARISH · by"]
    texts += [line.label for line in lines_of(card)]
    details = [each.detail for each in (*lines_of(card), *card.sections)]
    desk = await on_desk(visitor)

    assert (len(card.sections), len(card.updates)) == (8, 1)
    assert missing(texts, in_discord(card)) == []
    assert missing(texts + details, in_terminal(card)) == []
    assert missing([*texts, *details, "4h left"], desk) == []


async def test_every_surface_offers_the_cards_actions(visitor, form_key, history):
    card = posted_card(card_view(history), NOW)
    labels = ["Take", "Pass", "Watching", "Re-evaluate", "Deep dive"]

    assert [action.label for action in card.actions if action.enabled] == labels
    assert missing(labels, squeezed(str([each.label for each in buttons_for(card).children]))) == []
    assert missing([*labels, "3 left"], await on_desk(visitor)) == []
    assert (
        missing(["decide sig_SPY take|pass|watch", "reevaluate sig_SPY"], in_terminal(card)) == []
    )


PROMPTED = WhalePrompted(
    at=NOW,
    signal=a_signal(metadata={"description": "Put sweeps"}),
    deadline=NOW + timedelta(minutes=30),
)


@pytest.mark.parametrize("history", [[received(), PROMPTED]])
async def test_every_part_of_a_whale_prompt_reaches_every_surface(visitor, form_key):
    card = whale_card(PROMPTED)
    texts = [text for line in lines_of(card) for text in (line.label, line.text)]

    for shown in in_discord(card), in_terminal(card), await on_desk(visitor):
        assert missing([*texts, "Put sweeps", "screenshot", "skip"], shown) == []


def live(*trail, now=NOW, defcon="GREEN", halted=False):
    card = live_card(card_view(played(*trail)), now, a_regime(defcon=defcon), halted=halted)
    return card, {action.verb: action for action in card.actions}


def test_an_open_card_on_the_desk_warns_when_defcon_starts_to_block_it():
    made = recommended(a_signal("SPY", "BULLISH"))

    assert live(made, defcon="RED")[0].warnings[0].text == "DEFCON RED now blocks this side."
    assert live(made)[0].warnings == ()


def test_an_open_card_on_the_desk_says_that_its_stop_was_crossed():
    crossed = LevelCrossed(
        at=NOW, signal_id="sig_SPY", level="stop", level_price=103.0, quote=known(103.5)
    )

    card, _ = live(recommended(), click("WATCHING"), crossed)

    assert card.warnings[0].text == "Price crossed the stop of 103.00, Tue Mar 10 11:00 ET."


def test_the_desk_says_why_a_card_cannot_be_reevaluated():
    revisions = [event for n in (2, 3, 4) for event in (objection(), revised(n))]

    halted = live(recommended(), halted=True)[1]["reevaluate"]
    used_up = live(recommended(), *revisions)[1]["reevaluate"]

    assert (halted.enabled, halted.detail) == (False, "No re-evaluation while the desk is halted.")
    assert (used_up.enabled, used_up.detail) == (False, "No re-evaluations are left.")


@pytest.mark.parametrize(("answers", "hours"), [([click("PASS")], 0), ([], 5)])
def test_a_closed_card_on_the_desk_offers_only_a_deep_dive(answers, hours):
    card, actions = live(recommended(), *answers, now=NOW + timedelta(hours=hours))

    assert [verb for verb in actions if card.offers(verb)] == ["dive"]
    assert not any(line.countdown for line in card.lines)
