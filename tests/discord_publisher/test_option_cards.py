"""The option order on a card, its picture, and the buttons for the other choices."""

import io

import pytest
from msgspec.structs import replace

from services.discord_publisher.bot.buttons import choice_buttons_for
from services.discord_publisher.terminal import render
from services.monitor import payoffs
from shared.events.decisions import DecisionMade
from shared.events.lookups import PayoffDrawn
from shared.render.outcome_card import posted_card
from shared.render.payoff_chart import lay_out
from shared.views.card import card_view
from shared.views.option_text import order_text
from tests.approvals.cards import click, played, settled
from tests.builders import NOW
from tests.discord_publisher.builders import as_read, body_of
from tests.option_cards import ASSIGNMENT, CALL, CREDIT, SPREAD, an_idea, an_order, option_card
from tests.support import arrival, eventually

CARD = option_card()


def card_after(*trail):
    return posted_card(card_view(played(*trail)), NOW)


def embed_text(card):
    [embed] = body_of(card)["embeds"]
    text = "\n".join([embed["description"], *(field["value"] for field in embed["fields"])])
    return as_read(text).replace("**", "").replace("\u200b", "")


def printed(card):
    return render(card, io.TextIOWrapper(io.BytesIO(), "ascii"))


def test_the_card_leads_with_the_order_and_the_dollars_of_all_of_it():
    text = embed_text(card_after(CARD))

    assert text.splitlines()[:3] == [
        "Order: BUY 2 SPY Mar 20 600/602 call spread @ 0.85 limit",
        "At target: +$120, modelled",
        "At stop: -$50, -$175 at worst",
    ]
    for part in (
        "Modelled: exit Wed Mar 11 11:00 ET, after bid-ask and fees",
        "delta +24, theta a day -$3.60, vega +$4.20",
        "break-even 600.85, 46% implied chance of profit",
        "IV rank 40 at 20% (120 days)",
        "15m old",
        ASSIGNMENT,
        "Choice 3: SELL 2 SPY Mar 20 600/598 put spread @ 0.90 limit: +$80 at target",
    ):
        assert text.count(part) == 1
    assert "decide sig_SPY take|pass|watch [--choice 2|3]" in printed(card_after(CARD))
    assert "?" not in printed(card_after(CARD))


@pytest.mark.parametrize(
    ("trail", "label"),
    [
        ([option_card("PASS")], "Not advised"),
        ([option_card("WATCHING")], "Not yet"),
        ([CARD, click("PASS")], "Not taken"),
        ([CARD, *settled(CARD, now=CARD.expires_at)], "Not taken"),
    ],
)
def test_only_a_take_reads_as_an_instruction(trail, label):
    card = card_after(*trail)

    assert f"{label}: 2 SPY Mar 20 600/602 call spread, 0.85 debit" in embed_text(card)
    for text in (embed_text(card), printed(card)):
        assert ("BUY" in text, "SELL" in text) == (False, False)


def test_a_taken_card_leads_with_what_was_taken_and_says_it_once():
    idea = an_idea(SPREAD, CALL, CREDIT, warnings=("A gap loses $80 a contract.",))

    text = embed_text(card_after(option_card("PASS", idea), click(choice=3)))

    assert "Note on choice 1: A gap loses" in text
    assert "Reward to risk: 1.3:1. The committee weighed that of choice 1." in text
    assert text.count("SELL 2 SPY Mar 20 600/598 put spread @ 0.90 limit") == 1
    assert ("600/602" in text, ASSIGNMENT in text) == (False, False)


def test_each_choice_shows_its_own_loss_on_an_earnings_gap():
    gaps = an_order("put", (598, 600), -0.9, 2, 40, -30, gap_price=590, at_gap_usd=-105)

    card = card_after(option_card(idea=an_idea(CALL, gaps)))

    assert "-$60 at stop, -$210 at an earnings gap, -$225 at worst" in embed_text(card)
    assert [dict(each.figures)["at an earnings gap"] for each in card.choices] == ["none", "-$210"]


def test_a_warning_of_assignment_that_two_choices_share_is_spelled_out_once():
    wider = an_order("call", (599, 602), 1.4, 1, 80, -40, assignment=ASSIGNMENT)

    text = embed_text(card_after(option_card(idea=an_idea(SPREAD, wider, CALL))))

    assert (text.count(ASSIGNMENT), text.count("same risk of assignment")) == (1, 1)


def test_with_no_sound_structure_it_says_why_and_offers_no_choice():
    card = card_after(option_card(idea=an_idea(reason="none gains at the target")))

    assert "No option order: none gains at the target" in embed_text(card)
    assert "contract" not in embed_text(card)
    assert choice_buttons_for(card).children == []


def test_with_no_account_size_there_is_no_count_and_dollars_are_for_one():
    text = embed_text(card_after(option_card(idea=an_idea(replace(SPREAD, contracts=None)))))

    assert (
        "BUY SPY Mar 20 600/602 call spread @ 0.85 limit, not sized\nAt target: +$60 a contract"
        in text
    )


def test_an_index_order_names_its_root():
    weekly = an_order("call", (6000,), 12.1, 1, 500, -300, root="SPXW")

    assert order_text("SPX", weekly) == "BUY 1 SPXW Mar 20 6000 call @ 12.10 limit"


@pytest.mark.parametrize(
    "order", [CALL, CREDIT, *(replace(SPREAD, contracts=n) for n in (None, 500))]
)
def test_the_picture_plots_the_whole_order_and_its_words_fit(order):
    figure = lay_out("SPY", order, CARD.options.inputs)

    [axes], payoff = figure.axes, order.structure.valuation.payoff
    curves = {line.get_label()[:4]: list(line.get_ydata()) for line in axes.lines}
    assert curves["Now"] == [usd * (order.contracts or 1) for usd in payoff.now]
    assert curves["Exit"] == [usd * (order.contracts or 1) for usd in payoff.at_exit]
    assert [text.get_text().split()[0] for text in axes.texts] == ["Stop", "Entry", "Target"]
    words = [each for each in (*axes.texts, *figure.texts) if each.get_text()]
    boxes = [each.get_window_extent() for each in (*words, *figure.legends)]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert all(box.x0 >= 0 and box.x1 <= figure.bbox.width for box in boxes)


async def test_a_button_takes_another_choice_whose_picture_replaces_the_first(
    real_bus, discord, card_of, settings, start
):
    def files():
        return [file["filename"] for file in discord.cards()[0]["attachments"]]

    await start(real_bus, payoffs.worker(settings))
    card = await card_of(CARD)
    [first] = await arrival(real_bus, PayoffDrawn)
    await eventually(lambda: files() == [f"payoff-{first.image[-16:]}"])

    assert card["components"][1]["components"][1]["label"] == "Full card, 3 orders"
    answer = await discord.click(await discord.full_card(card), "takec3")

    [made] = await arrival(real_bus, DecisionMade)
    _, second = await arrival(real_bus, PayoffDrawn, 2)
    await eventually(lambda: files() == [f"payoff-{second.image[-16:]}"])
    assert (made.choice, second.choice, "Choice 3: SELL 2" in answer) == (3, 3, True)
    assert (await discord.full_card(card))["components"] == []
