from msgspec.structs import asdict, replace

from shared.store import queries
from shared.store.read_models import ReadModels
from shared.views.scorecard_text import scorecard_lines, scorecard_post
from tests.builders import admitted
from tests.shared.graded import another, carded, scorecard_of, with_option


def traded(r, usd, basis="quoted", kind="long", **card):
    *trail, graded = carded(r, **card)
    return [*trail, with_option(graded, usd, basis, kind)]


def a_record():
    *unpriced, graded = carded(2)
    return [
        *traded(2, 120.5),
        *traded(0.2, -30, answer="PASS"),
        *traded(-1, -80, "modelled", "debit_spread"),
        *traded(-0.1, 12, "modelled", "credit_spread", call="PASS", answer="PASS"),
        *carded(2),  # It had no structure.
        *unpriced,
        replace(graded, option_problem="it had expired"),
    ]


async def test_dollars_are_summed_by_way_basis_and_kind(real_bus):
    await real_bus.append(*(events := a_record()))

    results = (await ReadModels(real_bus).read(queries.scorecard)).options

    assert results == scorecard_of(*events).options
    assert asdict(results.ways["cards"]) == {
        "trades": 4,
        "quoted": 2,
        "modelled": 2,
        "profitable": 2,
        "total_usd": 22.5,
        "quoted_usd": 90.5,
        "modelled_usd": -68,
        "direction_usd": 96.9,
        "time_usd": -40.4,
        "volatility_usd": -20.8,
        "spread_usd": -13.2,
        "right": 2,
        "right_but_lost": 1,
        "wrong": 2,
        "wrong_but_gained": 1,
    }
    cuts = results.ways | results.by_basis | results.by_kind
    assert {name: each.total_usd for name, each in cuts.items()} == {
        "cards": 22.5,
        "committee": 10.5,
        "trader": 40.5,
        "quoted": 90.5,
        "modelled": -68,
        "long": 90.5,
        "debit_spread": -80,
        "credit_spread": 12,
    }
    assert results.unpriced == 1


def test_the_text_says_what_rests_on_quotes():
    card = scorecard_of(*a_record())
    lines = scorecard_lines(card)

    assert max(map(len, lines)) <= 80
    for text in (" ".join(" ".join(lines).split()), scorecard_post(card, 0)):
        assert "+$22.50 in all, of which +$90.50 from quotes (2) and -$68.00 modelled (2)" in text
        assert "Right on direction, lost on the option: 1 of 2" in text
        assert "Wrong on direction, gained on the option: 1 of 2" in text
        assert "1 card whose option could not be priced" in text


def test_a_deferred_trade_has_no_dollars_yet():
    card = scorecard_of(admitted(another()), *traded(-1, -80))

    assert (card.deferred, card.options.ways["cards"].trades) == (1, 0)
    assert "options make" not in "".join(scorecard_lines(card))


def test_a_take_after_the_grade_is_not_credited_with_another_orders_dollars():
    *trail, take, graded = traded(2, 120.5)

    same, other = (scorecard_of(*trail, graded, replace(take, choice=n)).options for n in (1, 2))

    assert (same.ways["trader"].total_usd, same.unpriced) == (120.5, 0)
    assert (other.ways["trader"].trades, other.unpriced) == (0, 1)
