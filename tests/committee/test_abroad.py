from tests.committee.builders import NO_PRICES, held, holding, long, recommend

IN_LONDON = long("BA", foreign_venue="LSE", price=1250, stop=1220)


def test_a_price_in_another_currency_is_not_sized_in_dollars():
    made = recommend(IN_LONDON, risk={"account_size": 100_000}, **NO_PRICES)

    assert (made.plan.stop, made.plan.shares) == (1220, None)
    assert "$" not in made.seats.risk.size


def test_a_listing_abroad_does_not_overlap_with_its_us_namesake():
    book = holding(held("BA"), same_ticker=(held("BA"),))

    assert "already hold" in recommend(long("BA"), **book).seats.risk.analysis
    assert "already hold" not in recommend(IN_LONDON, **book, **NO_PRICES).seats.risk.analysis
