"""The part of a card that is posted."""

from msgspec.structs import replace

from services.discord_publisher.bot.embed import embed_for
from services.discord_publisher.bot.short_card import short_card
from shared.render.recommendation_card import recommendation_card
from tests.builders import NOW, a_context, recommended, unknown


def posted(made):
    return embed_for(short_card(recommendation_card(made, NOW)))


def test_the_levels_and_the_deadline_are_in_aligned_rows():
    *levels, deadline = posted(recommended())["fields"][0]["value"].replace("\xa0", " ").split("\n")

    assert levels == ["`Entry  ` 100.00", "`Stop   ` 103.00", "`Target ` 94.00"]
    assert deadline.startswith("`Expires` Tue Mar 10 15:00 ET (<t:")


def test_long_analyses_are_cut_between_words_and_a_warning_stays():
    usual = recommended().seats
    long = {
        name: replace(getattr(usual, name), analysis=name + " 612.40" * 500)
        for name in ("toro", "ursa", "risk")
    }
    made = recommended(seats=replace(usual, **long), context=a_context(quote=unknown()))

    embed = posted(made)

    seats = embed["fields"][-1]["value"].splitlines()
    assert [line.split()[0] for line in seats] == ["**TORO:**", "**URSA:**", "**RISK:**"]
    assert all(len(line) < 160 and line.endswith(" 612.40…") for line in seats)
    assert "⚠ Not known: quote" in embed["description"]
