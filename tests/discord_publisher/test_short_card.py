"""The part of a card that is posted."""

import re

from msgspec.structs import replace

from services.discord_publisher.bot.embed import embed_for
from services.discord_publisher.bot.short_card import short_card
from shared.events.citations import Statement
from shared.events.recommendations import SeatPoint
from shared.render.recommendation_card import recommendation_card
from tests.builders import NOW, a_context, recommended, unknown
from tests.committee.builders import UPTREND, strong
from tests.discord_publisher.builders import as_read
from tests.option_cards import option_card


def posted(made):
    return embed_for(short_card(recommendation_card(made, NOW)))


def test_the_levels_and_the_deadline_are_in_aligned_rows():
    rows = fields(recommended())["Setup"].replace("\xa0", " ").split("\n")

    assert rows[:3] == ["`Entry   ` 100.00", "`Stop    ` 103.00", "`Target  ` 94.00"]
    assert rows[4].startswith("`Expires ` Tue Mar 10 15:00 ET (<t:")


def fields(made):
    return {each["name"][2:]: as_read(each["value"]) for each in posted(made)["fields"]}


def with_seats(**changes):
    usual = recommended().seats
    return replace(
        usual, **{name: replace(getattr(usual, name), **new) for name, new in changes.items()}
    )


def test_the_three_analyses_pivots_take_and_the_invalidation_are_posted():
    shown = fields(strong(technicals=UPTREND))

    assert list(shown) == ["Setup", "Committee", "Pivot's Take", "Invalidation"]
    assert re.findall(r"\*\*(\w+):", shown["Committee"]) == ["TORO", "URSA", "RISK"]
    assert "kills the long." in shown["Invalidation"]


def test_a_sentence_is_posted_whole_or_not_at_all():
    late_no = "A break of 612.40 " + "on rising volume " * 10 + "has not happened."
    seats = with_seats(
        toro={"analysis": f"{late_no} Nor has a retest."}, ursa={"analysis": "no " * 500}
    )

    made = recommended(seats=seats, context=a_context(quote=unknown()))

    assert fields(made)["Committee"].splitlines()[:2] == [
        f"**TORO:** {late_no}",
        "**URSA:** Too long to post: press Full card.",
    ]
    assert "⚠ Not known: quote" in posted(made)["description"]


def test_a_models_seat_keeps_its_first_opinion_and_its_warnings():
    facts = tuple(Statement(f"f{n}", f"Fact {n} is {'long ' * 20}.") for n in range(3))
    points = (SeatPoint(facts, "It will not hold."), SeatPoint(facts, fault="contradicts"))

    shown = fields(recommended(seats=with_seats(toro={"points": points})))

    assert shown["Committee"].splitlines()[:3] == [
        f"**TORO:** {facts[0].text}",
        "*Opinion: It will not hold.*",
        "⚠ Opinion withheld: PIVOT says that it contradicts the facts cited",
    ]


def test_a_card_from_an_older_release_keeps_its_order_and_size():
    idea = replace(option_card().options, candidates=(), lines=("Buy 2 of the 580/570 puts.",))

    shown = fields(recommended(options=idea))

    assert "Buy 2 of the 580/570 puts." in shown["Options"]
    assert "Size" in shown["Setup"]
