from datetime import date, time, timedelta

import pytest
from msgspec.structs import replace

from shared.events.options import Dividend
from shared.options.parity import fit_to_quotes
from shared.options.pricing import greeks, implied_volatility
from shared.options.underlying import Underlying
from tests.options.binomial import pairs, tree, tree_chain
from tests.options.test_pricing import APRIL, STOCK, TODAY

AT, JUNE, STRIKES = STOCK.at, date(2026, 6, 26), range(96, 105, 2)
LATER = AT + timedelta(minutes=15)


def volatilities(contracts, underlying):
    return [implied_volatility(each, underlying) for each in contracts if each.bid]


@pytest.mark.parametrize("first", [TODAY, TODAY + timedelta(4), APRIL])
@pytest.mark.parametrize("latest_price", [99.2, 101.5])
def test_a_price_newer_than_the_quotes_is_replaced_by_theirs(first, latest_price):
    paid = (Dividend(ex_date=date(2026, 3, 20), amount=0.8),)
    strikes = [99.5, 100, 100.5]
    contracts = tree_chain(100, AT, [first, JUNE], strikes, 0.6, dividends=pairs(paid))

    fitted = fit_to_quotes(STOCK._replace(price=latest_price, dividends=paid), contracts, LATER)

    assert fitted.price == pytest.approx(100, abs=0.015)
    assert volatilities(contracts, fitted) == pytest.approx([0.6] * 12, abs=0.01)


def test_a_price_that_the_quotes_agree_with_is_kept_whatever_one_bad_quote_says():
    contracts = [
        replace(each, bid=each.bid + 0.6, ask=each.ask + 0.6)
        if (each.right, each.strike) == ("put", 100)
        else each
        for each in tree_chain(100, AT, [APRIL], STRIKES, 0.3)
    ]

    assert fit_to_quotes(STOCK, contracts, LATER) == STOCK._replace(yields=((APRIL, 0),))


@pytest.mark.parametrize(("strikes", "lopsided"), [([100], 0.6), (STRIKES, 0.2)])
def test_wide_quotes_do_not_move_the_price(strikes, lopsided):
    contracts = [
        replace(each, ask=each.ask + lopsided * (each.right == "put"))
        for each in tree_chain(100, AT, [APRIL], strikes, 0.3, spread=1)
    ]

    assert fit_to_quotes(STOCK, contracts, LATER).price == 100


@pytest.mark.parametrize("first", [TODAY + timedelta(4), APRIL])
def test_an_unknown_dividend_becomes_a_yield_and_leaves_the_price(first):
    paid = [(TODAY + timedelta(2), 0.4)]
    contracts = tree_chain(100, AT, [first, JUNE], [99, 100, 101], 0.4, dividends=paid)

    fitted = fit_to_quotes(STOCK, contracts, AT)

    assert fitted.price == 100
    assert volatilities(contracts, fitted) == pytest.approx([0.4] * 12, abs=0.005)


def test_with_the_dividends_known_the_same_gap_means_that_the_quotes_are_later_than_assumed():
    contracts = tree_chain(99.6, AT, [TODAY + timedelta(4)], [99, 100, 101], 0.4)

    fitted = fit_to_quotes(STOCK, contracts, AT, knows_dividends=True)

    assert fitted.price == pytest.approx(99.6, abs=0.015)


@pytest.mark.parametrize(("price", "priced_at"), [(6000, AT), (6030, LATER), (6000, LATER)])
def test_an_indexs_yield_is_told_apart_from_a_late_price(price, priced_at):
    market = {"american": False, "dividend_yield": 0.015, "root": "SPXW"}
    contracts = tree_chain(6000, AT, [APRIL, JUNE], range(5900, 6101, 50), 0.15, **market)

    fitted = fit_to_quotes(Underlying("SPX", price, AT, 0.04), contracts, priced_at)

    assert fitted.price == pytest.approx(6000, abs=0.1)
    assert dict(fitted.yields) == pytest.approx({APRIL: 0.015, JUNE: 0.015}, abs=0.0002)
    assert volatilities(contracts, fitted) == pytest.approx([0.15] * 20, abs=0.001)


def test_a_vix_option_is_priced_on_its_future_or_not_at_all():
    expiry, index = date(2026, 4, 15), Underlying("VIX", 15, AT, 0.04)
    future = {"american": False, "dividend_yield": 0.04, "settles": time(9, 30)}
    contracts = tree_chain(19, AT, [expiry], [18, 19, 20], 0.9, **future)
    _, delta = tree("call", 18, expiry, 19, AT, 0.9, **future)

    fitted = fit_to_quotes(index, contracts, AT)

    assert fitted.price == 15
    assert volatilities(contracts, fitted) == pytest.approx([0.9] * 6, abs=0.005)
    assert greeks(contracts[0], fitted, 0.9).delta == pytest.approx(delta, abs=0.005)
    assert volatilities(contracts[:3], fit_to_quotes(index, contracts[:3], AT)) == [None] * 3
