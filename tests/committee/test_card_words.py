"""What a card says first, and that it says nothing twice and shows no raw id."""

import random
import re
from collections import Counter

import pytest
from msgspec.structs import replace

from services.committee.model_seats.merge_replies import ActionLimit, within_limit
from shared.events.citations import Statement
from shared.events.limits import Limit
from shared.events.recommendations import SeatPoint
from shared.formats.names import plain_text
from shared.render.notice_card import notice_card
from shared.render.recommendation_card import recommendation_card
from shared.trading.call import BEST_ACTIONS
from tests.builders import NOW, a_regime, known
from tests.committee.builders import UPTREND, due, held, holding, long, recommend, short, strong
from tests.committee.option_builders import card as with_options
from tests.committee.option_builders import days, quoted
from tests.committee.random_inputs import RandomInputs
from tests.committee.test_option_sweep import random_trade
from tests.discord_publisher.builders import a_notice

RAW_ID = re.compile(r"\b[A-Za-z0-9]+_\w+")
ACCOUNT = {"account_size": 100_000}
LEVELS = {"score": 85, "price": 100, "stop": 97, "targets": (106,)}
PAST_LIMIT = Limit(name="daily_loss", status="passed", used=900, limit=750, text="you lost $900")


def top(made):
    return [(each.label, each.text) for each in recommendation_card(made, NOW).summary]


def all_lines(card):
    return [*card.summary, *card.figures, *(e for each in card.sections for e in each.lines)]


def varied():
    for seed in range(300):
        inputs = RandomInputs(seed)
        inputs.text = lambda: "outside text"
        yield recommend(inputs.signal(), inputs.limits(), **inputs.facts())
    yield from (random_trade(random.Random(seed))[0] for seed in range(4))


def test_varied_cards_are_brief_say_nothing_twice_and_show_no_raw_id():
    for number, made in enumerate(varied()):
        card = recommendation_card(made, made.at)
        texts = [each.text for each in all_lines(card)]

        counts = Counter(each.lower().rstrip(".") for each in texts if len(each.split()) > 3)
        assert max(counts.values()) == 1, (number, counts.most_common(1))
        assert not RAW_ID.findall(" ".join(texts)), number
        assert len(" ".join(each.text for each in card.summary).split()) <= 85, number
        warned = " ".join(each.text for each in card.summary if each.warning).lower()
        for each in made.findings:
            if each.seat == "RISK" and BEST_ACTIONS[each.kind] != "TAKE":
                words = (each.text[:20], each.summary)
                assert any(plain_text(e).lower() in warned for e in words), (number, each)


@pytest.mark.parametrize(
    ("signal", "risk", "expected"),
    [
        (long(**LEVELS), ACCOUNT, ["BUY 50 AMD shares at 100.00", "+$300", "-$150"]),
        (long(**LEVELS), {}, ["Long AMD at 100.00, not sized", "+$6.00 a share", "-$3.00 a share"]),
        (
            long("ES1!", asset="future", **LEVELS | {"stop": 97.1, "targets": (106.2,)}),
            ACCOUNT,
            ["BUY 3 ES1! contracts at 100.00", "+$900", "-$450"],  # In whole ticks of $12.50.
        ),
        (
            short("SAP", foreign_venue="XETR", price=100, stop=103, targets=(94,)),
            ACCOUNT,
            ["Short SAP at 100.00, not sized", "+6.00 a share", "-3.00 a share"],
        ),
    ],
)
def test_a_card_leads_with_the_order_and_its_dollars(signal, risk, expected):
    assert [text for _, text in top(strong(signal, risk=risk))[:3]] == expected


def test_a_limit_that_rests_on_an_assistants_fills_rules_out_a_take():
    made = strong(long(**LEVELS), risk=ACCOUNT, limits=(replace(PAST_LIMIT, status="unknown"),))

    assert made.action == "WATCHING"
    assert "your loss limits cannot be checked" in str(top(made)).lower()


def test_a_bad_day_keeps_every_warning_in_a_few_lines():
    made = strong(
        long(**LEVELS),
        risk=ACCOUNT,
        limits=(PAST_LIMIT,),
        ticker_events=known((due(2),)),
        regime=a_regime(status="stale"),
        **holding(held("AMD")),
    )

    assert top(made)[4:] == [
        ("Worst risk", "You are past your daily loss limit"),
        ("", "Earnings are in 2 days (Mar 12): a gap can jump any stop"),
        ("", "You already hold this ticker"),
        ("", "Stale: regime"),
    ]


@pytest.mark.parametrize("days_off", [0, 2, 9, 20, 30])
def test_the_day_of_earnings_is_said_once_and_before_the_buttons(days_off):
    report = due(days_off, "Earnings (estimated)")
    made = with_options(contracts=quoted(0.3, days(38)), ticker_events=known((report,)))
    card, day = recommendation_card(made, NOW), f"{report.date:%b} {report.date.day}"

    [line] = [e for e in all_lines(card) if day in e.text and "earnings" in e.text.lower()]

    assert line in card.summary
    assert (line.warning, "estimated" in line.text) == (True, True)


def overruled(made, action, limit=None):
    points = (SeatPoint((Statement("atr", "The ATR is 2.00."),), "The move is not over."),)
    pivot = replace(made.seats.pivot, action=action, points=points)
    pivot = within_limit(pivot, limit or ActionLimit("TAKE"), made.seats.pivot)
    return replace(made, seats=replace(made.seats, pivot=pivot))


def test_when_models_overrule_the_rules_the_top_gives_their_reason_once():
    take, watching = strong(long(**LEVELS)), strong(short(score=85))
    opinion = "Opinion: The move is not over."

    passed, taken = overruled(take, "PASS"), overruled(watching, "TAKE")
    held = overruled(take, "TAKE", ActionLimit("WATCHING", "RISK rates the danger high"))

    assert top(passed)[4:] == [("Why PASS", opinion), ("", "The rules alone say TAKE")]
    assert [label for label, _ in top(taken)[3:5]] == ["Why TAKE", "Worst risk"]
    assert top(held)[4] == ("Why WATCHING", "RISK rates the danger high")
    assert [e.text for e in all_lines(recommendation_card(passed, NOW))].count(opinion) == 1


def test_a_fact_that_several_models_cite_is_stated_once():
    made, fact = strong(technicals=UPTREND), Statement("atr", "The ATR is 2.00.")
    seats = {
        name: replace(getattr(made.seats, name), points=(SeatPoint((fact,), f"So says {name}."),))
        for name in ("toro", "ursa", "risk", "pivot")
    }

    lines = all_lines(recommendation_card(replace(made, seats=replace(made.seats, **seats)), NOW))

    assert [each.text for each in lines].count(fact.text) == 1
    assert sum(each.opinion for each in lines) == 4


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("Duplicate SPY_BEARISH already processed", "Duplicate SPY BEARISH already processed"),
        ("BULLISH in URSA_MINOR requires 80", "BULLISH in a mildly bearish market requires 80"),
        ("cta_scanner takes no shorts", "CTA scanner takes no shorts"),
        ("Circuit breaker vix_extreme stored", "Circuit breaker extreme VIX stored"),
        ("Circuit breaker oil_shock stored", "Circuit breaker oil shock stored"),
        ("Run `committee pin TORO_MAJOR`", "Run `committee pin TORO_MAJOR`"),
        ("See https://a.example/vix_spike", "See https://a.example/vix_spike"),
    ],
)
def test_a_notice_or_a_reason_has_plain_names_and_keeps_what_is_typed(stored, shown):
    assert notice_card(a_notice(stored)).lines[0].text == shown
