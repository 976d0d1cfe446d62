import pytest

from tests.committee.builders import NO_PRICES, long, recommend, short

ACCOUNT = {"account_size": 25_000}
UNCAPPED = ACCOUNT | {"max_position_pct": 100}


def test_a_long_stock_gets_the_whole_shares_that_its_risk_allows():
    made = recommend(risk=UNCAPPED)

    assert (made.plan.risk_usd, made.plan.shares) == (250, 83)
    assert "That is 83 shares, risking $249." in made.seats.risk.size


def test_float_error_does_not_cost_a_share():
    assert 250 // (1.10 - 1.00) < 2500

    assert recommend(long(price=1.10, stop=1.00), UNCAPPED, **NO_PRICES).plan.shares == 2500


def test_the_position_cap_says_when_it_binds():
    made = recommend(risk=ACCOUNT)

    assert made.plan.shares == 12
    assert made.seats.risk.size == (
        "Risk up to $250 (1% of the account), at $3.00 a share to the stop. "
        "Held to 12 shares by the 5% position cap of $1,250, risking $36. "
        "In options instead, pay no more than $250 in all."
    )


@pytest.mark.parametrize(
    ("price", "stop", "why"),
    [(1000, 700, "one share would risk more"), (2000, 1990, "one share costs more than the 5%")],
)
def test_zero_shares_says_why(price, stop, why):
    made = recommend(long(price=price, stop=stop), ACCOUNT, **NO_PRICES)

    assert made.plan.shares == 0
    assert why in made.seats.risk.size


@pytest.mark.parametrize("signal", [short(), long(asset="crypto"), long(asset="index")])
def test_any_other_idea_gets_dollars_and_no_shares(signal):
    made = recommend(signal, ACCOUNT)

    assert (made.plan.risk_usd, made.plan.shares) == (250, None)
    assert made.seats.risk.size.startswith("Risk up to $250 (1% of the account)")


def test_with_no_account_size_there_is_risk_per_share_and_no_size():
    made = recommend()

    assert (made.plan.risk_usd, made.plan.shares) == (None, None)
    assert made.seats.risk.size.startswith("Not sized: risk is $3.00 a share to the stop.")


@pytest.mark.parametrize("signal", [long(), short(), long(asset="index")])
def test_with_no_structure_there_is_a_most_to_pay_and_no_count_of_contracts(signal):
    size = recommend(signal, ACCOUNT).seats.risk.size

    assert size.endswith("pay no more than $250 in all.")
    assert "contract" not in size


def future(ticker, price, stop, account=25_000, **fields):
    signal = long(ticker, asset="future", price=price, stop=stop, **fields)
    return recommend(signal, {"account_size": account}, **NO_PRICES)


def test_a_future_over_the_limit_gets_no_contract_and_its_micro_is_offered():
    made = future("ES1!", 6000, 5980)

    assert made.plan.contracts == 0
    assert made.seats.risk.size == (
        "Risk up to $250 (1% of the account), at $1,000 a contract to the stop (20.00 × $50). "
        "That is 0 contracts: one would risk more. "
        "In micros instead, 2 MES contracts, risking $200."
    )


@pytest.mark.parametrize(
    ("ticker", "price", "stop", "said"),
    [
        ("ESH2027", 6000, 5980, "1 ES contract, risking $1,000"),
        ("MNQ1!", 21_000, 20_950, "3 MNQ contracts, risking $300, held there by max_contracts"),
        ("CLZ6", 70.40, 70, "2 CL contracts, risking $800"),
        ("M2KH27", 2200, 2100, "2 M2K contracts, risking $1,000"),
        ("ZN1!", 110.5, 110, "2 ZN contracts, risking $1,000"),
        ("6J1!", 0.0067, 0.00667, "2 6J contracts, risking $750"),
        ("ES1!", 6000, 5993.4, "2 ES contracts, risking $675"),  # 6.60 is 27 ticks.
    ],
)
def test_a_future_is_sized_by_its_point_value(ticker, price, stop, said):
    made = future(ticker, price, stop, account=100_000)

    assert made.seats.risk.size.endswith(f"That is {said}.")
    assert made.plan.contracts == int(said[0])


@pytest.mark.parametrize(("ticker", "sent"), [("FDAX1!", {}), ("SI1!", {"exchange": "RUS"})])
def test_a_future_of_unknown_point_value_is_not_sized(ticker, sent):
    made = future(ticker, 6000, 5980, metadata=sent)

    assert (made.plan.risk_usd, made.plan.contracts) == (None, None)
    assert made.seats.risk.size.startswith("Not sized")


@pytest.mark.parametrize(("ticker", "shares"), [("VOD.L", None), ("SHOP.TO", None), ("BRK.B", 83)])
def test_shares_that_are_not_priced_in_dollars_are_not_counted(ticker, shares):
    assert recommend(long(ticker), UNCAPPED).plan.shares == shares
