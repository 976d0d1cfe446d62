"""What a card shows when models made the recommendation."""

import pytest
from msgspec.structs import replace

from services.discord_publisher.bot.buttons import buttons_for
from shared.events.alerts import WhaleEvidence
from shared.events.citations import Statement
from shared.events.options import OptionIdea
from shared.events.recommendations import SeatPoint, SeatResult, Usage
from shared.render.outcome_card import posted_card
from shared.render.recommendation_card import recommendation_card
from shared.views.card import card_view
from shared.views.recommendation_text import show_usage
from tests.approvals.cards import click, objection, played, priced, revised, settled, shown
from tests.builders import NOW, a_signal, recommended
from tests.discord_publisher.builders import as_read, body_of, facts, saying, section
from tests.fakes.discord import broken_limits

SEATS = ("TORO", "URSA", "RISK", "PIVOT")


def seat_result(seat, model="openai:small", **fields):
    return SeatResult(seat=seat, model=model, prompt_hash="0", **fields)


def test_a_failure_and_a_removed_claim_are_flagged_beside_their_seats():
    seat_results = (seat_result("TORO", failure="no reply in 30 s"), seat_result("URSA", removed=1))
    made = recommended(
        seat_results=(*seat_results, seat_result("RISK"), seat_result("PIVOT", removed=2)),
        made_by="mixed",
    )

    assert [text for _, text in section(made, "Committee")] == [
        "Little favours a rise.",
        "⚠ Rules replaced the model for TORO: no reply in 30 s",
        "The trend is down.",
        "⚠ 1 claim removed, with no fact to rest on",
        "The book is flat.",
    ]
    assert "2 claims removed" in section(made, "Pivot's Take")[1][1]
    assert facts(made)["Made by"] == "rules as TORO; openai:small as URSA, RISK, PIVOT"


@pytest.mark.parametrize(
    ("failure", "made_by"), [(None, "openai:small"), ("a bad key", "rules, as no model answered")]
)
def test_one_model_in_every_seat_is_named_once(failure, made_by):
    made = recommended(seat_results=tuple(seat_result(seat, failure=failure) for seat in SEATS))

    assert facts(made)["Made by"] == made_by


@pytest.mark.parametrize(
    ("usd", "text"),
    [
        (0.031249, "4 calls, $0.0312"),
        (0.00002, "4 calls, under $0.0001"),
        (None, "4 calls, 5,200 tokens in and 800 out"),
    ],
)
def test_usage_is_in_dollars_or_else_in_tokens(usd, text):
    assert show_usage(Usage(calls=4, input_tokens=5200, output_tokens=800, usd=usd)) == text


def test_a_revision_quotes_the_objection_and_says_why():
    made = revised()

    assert buttons_for(recommendation_card(made, NOW)).children[0].custom_id == "take2_sig_SPY"
    assert section(made, "Revision 2") == [
        ("Re-evaluated", "Tue Mar 10 11:00 ET"),
        ("Objection", "“CPI is tomorrow”"),
        ("Answer", "CPI it is."),
    ]


def with_points(*points):
    seats = recommended().seats
    cases = {name: replace(getattr(seats, name), points=points) for name in ("toro", "ursa")}
    return recommended(seats=replace(seats, **cases))


def test_a_seat_states_each_fact_once_and_sets_its_opinions_apart():
    stop, atr = Statement("stop", "The stop is 97.00."), Statement("atr", "The ATR is 2.00.")
    made = with_points(
        SeatPoint((stop,), "It is *tight*."), SeatPoint((stop, atr), fault="contradicts")
    )

    [embed] = body_of(recommendation_card(made, NOW))["embeds"]

    assert embed["fields"][1]["value"].splitlines()[:4] == [
        "**TORO:** The stop is 97.00.",
        r"*Opinion: It is \*tight\*.*",
        "The ATR is 2.00.",
        "⚠ Opinion withheld: PIVOT says that it contradicts the facts cited",
    ]


def test_a_cited_headline_is_quoted_with_its_source_time_and_link():
    url = "https://news.example/a"
    headline = Statement("news_1", "SPY soars", "Wire", NOW, url, is_quoted=True)

    card = recommendation_card(with_points(SeatPoint((headline,))), NOW)

    (line, _, _) = next(each.lines for each in card.sections if each.key == "seats")
    assert (line.text, line.url) == ("“SPY soars” (Wire, Tue Mar 10 11:00 ET)", url)


def test_a_full_card_leaves_out_its_last_points_before_it_cuts_a_sentence():
    points = [
        SeatPoint(tuple(Statement(f"{word}{n}", f"{word} " * 75 + str(n)) for n in range(6)))
        for word in ("first", "later", "worst")
    ]

    body = body_of(recommendation_card(with_points(*points), NOW))

    sent = "".join(field["value"] for field in body["embeds"][0]["fields"])
    assert broken_limits(body) == []
    assert [sent.count(word) for word in ("first", "worst", "…")] == [450, 0, 0]
    assert sent.count("More points are on the web desk.") == 1


@pytest.mark.parametrize("noise", ["*_`", "😀", "@everyone [a](https://a.example) "])
def test_the_fullest_card_fits_and_keeps_its_levels_size_options_labels_and_flags(noise):
    text = noise * 2000
    whale = WhaleEvidence(
        alert_id="w" * 80, fired_at=NOW, confirmed_at=NOW, image="a" * 64 + ".png", description=text
    )
    levels = {name: f"{name} 123.45, " * 12 + "end" for name in ("entry", "stop", "target", "size")}
    seats = saying(text).seats
    made = revised(
        signal=a_signal(whale=whale),
        text=text[:500],
        why=text,
        seats=replace(seats, risk=replace(seats.risk, **levels)),
        options=OptionIdea(lines=("Buy 580/570 " * 58 + "puts",)),
        seat_results=tuple(seat_result(seat, failure=text, removed=3) for seat in SEATS),
        usage=Usage(calls=8, usd=None),
        screenshot=text,
        unknowns=(text,) * 20,
    )
    take = click()
    trail = [*played(recommended(), shown(), objection(), made), take, priced(take, 104.0)]

    body = body_of(posted_card(card_view([*trail, *settled(*trail)]), NOW))

    [embed] = body["embeds"]
    sent = embed["description"] + "".join(field["value"] for field in embed["fields"])
    assert broken_limits(body) == []
    assert "@everyone" not in sent
    assert sent.count("3 claims removed, with no fact to rest on") == 4
    for part in (
        *levels.values(),
        *made.options.lines,
        *(f"Rules replaced the model for {seat}" for seat in SEATS),
        *("Model's reading", "Objection", "8 calls", "already through the stop of 102.00"),
    ):
        assert part in as_read(sent)
