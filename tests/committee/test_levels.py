import pytest

from tests.builders import known, unknown
from tests.committee.builders import NO_PRICES, bars, levels, long, recommend, short, strong


def sources(made):
    return made.plan.entry_source, made.plan.stop_source, made.plan.target_source


def test_the_alerts_own_levels_are_kept_as_sent():
    made = recommend(long(price=100.1, entry=100.005, stop=98.5, targets=(103, 106)))

    assert levels(made) == (100.005, 98.5, (103, 106))
    assert sources(made) == ("alert", "alert", "alert")
    assert made.seats.risk.target == "103.00, then 106.00 (alert)"


def test_an_alert_with_no_levels_gets_them_from_the_quote_and_atr():
    made = recommend(short(), quote=known(100.00000762))

    assert levels(made) == (100, 103, (94, 91))
    assert sources(made) == ("quote", "atr", "atr")
    assert made.seats.risk.stop == "103.00 (1.5 × the daily ATR of 2.00)"


def test_whatever_the_alert_leaves_out_is_filled_in():
    assert levels(recommend(long(price=101, stop=99))) == (101, 99, (107, 110))
    assert levels(recommend(long(price=101, targets=(108,)))) == (101, 98, (108,))


def test_with_a_stop_but_no_atr_the_targets_are_multiples_of_the_risk():
    made = recommend(long(price=50, stop=49), **NO_PRICES)

    assert levels(made) == (50, 49, (52, 53))
    assert made.seats.risk.target == "52.00, then 53.00 (2 and 3 × risk)"


def test_with_no_quote_the_last_close_is_used_under_its_own_name():
    made = strong(quote=unknown())

    assert made.seats.risk.entry.startswith("100.00 (last daily close, Tue Mar 10")
    assert made.seats.pivot.action == "WATCHING"


def test_no_price_at_all_means_no_plan():
    made = recommend(**NO_PRICES)

    assert made.plan is None
    assert made.seats.risk.analysis.startswith("There is no price in the alert and no quote")
    assert made.seats.risk.entry == made.seats.risk.stop == "Not set"


def test_a_stop_is_never_invented_from_a_price_alone():
    made = recommend(long(price=50, targets=(55,)), **NO_PRICES)

    assert made.plan is None
    assert made.seats.risk.entry == "50.00 (alert)"
    assert "no stop and there is no ATR" in made.seats.risk.analysis


def test_levels_on_the_wrong_side_are_named_and_set_aside():
    made = strong(long(score=85, price=100, stop=102, targets=(96, 108)))

    assert levels(made) == (100, 97, (108,))
    assert "stop at 102.00 and target at 96.00 cannot belong to a long" in made.seats.risk.analysis
    assert made.seats.pivot.action == "WATCHING"


def test_targets_sent_farthest_first_are_put_in_order_and_that_is_said():
    made = recommend(short(price=100, stop=102, targets=(90, 95, 95)))

    assert made.plan.targets == (95, 90)
    assert "out of order" in made.seats.risk.analysis


def test_a_bare_price_far_from_the_quote_is_replaced_by_it():
    made = strong(long(score=85, price=120))

    assert levels(made) == (100, 97, (106, 109))
    assert "120.00 is 20% above the quote of 100.00" in made.seats.risk.analysis
    assert made.seats.pivot.action == "WATCHING"


def test_an_entry_far_from_the_quote_is_kept_and_called_out():
    made = strong(long(score=85, price=100, entry=95, stop=92, targets=(120,)))

    assert made.plan.entry == 95
    assert "entry of 95.00 is 5% below the quote" in made.seats.risk.analysis
    assert made.seats.pivot.action == "WATCHING"


def test_no_level_is_at_or_below_zero():
    assert recommend(short(), technicals=bars(atr=25)).plan.targets == (25,)
    assert recommend(short(), technicals=bars(atr=40)).plan is None
    assert recommend(long(), technicals=bars(atr=70)).plan is None


@pytest.mark.parametrize(
    ("asset", "price", "atr", "stop"),
    [
        ("stock", 4.27, 0.2137, 3.95),
        ("stock", 0.4271, 0.02137, 0.395),
        ("forex", 1.08425, 0.00613, 1.0751),
        ("forex", 149.523, 1.1137, 147.85),
        ("crypto", 0.00001234, 0.000001137, 0.00001063),
        ("stock", 10, 0.002, 9.99),  # No order is priced in tenths of a cent.
    ],
)
def test_computed_levels_are_as_fine_as_the_price_needs(asset, price, atr, stop):
    made = recommend(long(asset=asset, price=price), quote=known(price), technicals=bars(atr=atr))

    assert made.plan.stop == stop
