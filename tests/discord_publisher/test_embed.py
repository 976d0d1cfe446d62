import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from services.discord_publisher.bot.embed import embed_for
from shared.render.discord_markdown import escape
from shared.render.notice_card import notice_card
from shared.render.recommendation_card import recommendation_card
from tests.builders import NOW, a_context, a_signal, known, recommended
from tests.discord_publisher.builders import a_notice, as_read, body_of, saying
from tests.fakes.discord import broken_limits

awkward = st.text(st.sampled_from("*_\\@<:/.#>1a \n\t😀\x1b\u2028\ud800") | st.characters())
long_and_awkward = st.builds(lambda text, times: text * times, awkward, st.integers(1, 1500))


def with_analyses(toro, ursa, risk):
    seats = recommended().seats
    seats = replace(
        seats,
        toro=replace(seats.toro, analysis=toro),
        ursa=replace(seats.ursa, analysis=ursa),
        risk=replace(seats.risk, analysis=risk),
    )
    fields = embed_for(recommendation_card(recommended(seats=seats), NOW))["fields"]
    committee = [field["value"] for field in fields if field["name"].startswith("📊 Committee")]
    return committee, [field for field in fields if field["value"] not in committee]


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ("**a** ~~b~~ ||c|| `d`", r"\*\*a\*\* \~\~b\~\~ \|\|c\|\| \`d\`"),
        ("_a_ __b__ TORO_MAJOR", r"\_a\_ \_\_b\_\_ TORO_MAJOR"),
        ("# a\n> b\n-# c\n1. d", "\\# a\n\\> b\n\\-# c\n1\\. d"),
        ("@everyone <@1> <#2> <t:3>", "@\u200beveryone \\<@\u200b1> \\<#2> \\<t:3>"),
        ("[win](https://a.example)", "\\[win\\](https:\u200b//a.example)"),
        ("discord.gg/a www.a.example", "discord.\u200bgg/a www.\u200ba.example"),
        (":rocket: \\*", r"\:rocket: \\\*"),
        ("BRK.B fell -1.5% to 412.30 at 10:30:00", "BRK.B fell -1.5% to 412.30 at 10:30:00"),
    ],
)
def test_markdown_links_and_mentions_are_escaped(text, sent):
    assert escape(text) == sent


@pytest.mark.parametrize(
    ("side", "title", "colour"),
    [("BULLISH", "🟢 SPY — BULLISH", 0x00FF00), ("BEARISH", "🔴 SPY — BEARISH", 0xFF0000)],
)
def test_a_card_has_the_colour_of_its_side_whatever_the_call(side, title, colour):
    embed = embed_for(recommendation_card(recommended(a_signal("SPY", side), "PASS"), NOW))

    assert (embed["title"], embed["color"]) == (title, colour)


@given(awkward.filter(lambda text: "\u200b" not in text))
def test_escaped_text_reads_as_it_was_written(text):
    assert as_read(escape(text)) == text
    assert len(escape(text)) <= 2 * len(text)


@settings(max_examples=20)
@given(long_and_awkward, st.integers(0, 20))
@example("", 0)
@example("😀" * 9000, 20)
@example("*" * 9000, 20)
@example("a" * 513 + " " + "_" * 513, 1)
def test_no_text_takes_a_message_past_discords_limits(text, unknowns):
    signal = a_signal("A" + "_" * 23, id="x" * 80, timeframe=text)
    context = a_context(quote=known(1e300, source=text))
    made = saying(text, signal, context=context, unknowns=(text,) * unknowns, made_by=text)
    made = replace(made, earnings=(text,) * 5)

    assert broken_limits(body_of(recommendation_card(made, NOW))) == []
    assert broken_limits(body_of(notice_card(a_notice(text, text, text)))) == []


def test_analyses_too_long_for_one_field_carry_on_in_the_next_with_every_number_whole():
    prices = " ".join(f"{i}.25" for i in range(1000, 1180))

    committee, _ = with_analyses(prices, f"{prices} down", f"{prices} flat")

    assert len(committee) > 3
    assert " ".join(committee).split() == (
        f"**TORO:** {prices} **URSA:** {prices} down **RISK:** {prices} flat".split()
    )


def test_unknowns_are_listed_and_those_that_do_not_fit_are_counted():
    made = recommended(unknowns=tuple(f"source {i}" for i in range(15)))

    *_, unknowns = embed_for(recommendation_card(made, NOW))["fields"]

    assert unknowns["value"].endswith("• source 11\n• and 3 more")


def test_a_long_analysis_is_cut_and_the_others_stay_whole():
    committee, others = with_analyses("612.40 " * 2000, "Down.", "Flat.")

    assert "\n".join(committee).endswith(" 612.40…\n**URSA:** Down.\n**RISK:** Flat.")
    assert others == with_analyses("Up.", "Down.", "Flat.")[1]
