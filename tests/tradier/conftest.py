import pytest

from shared.market import open_market
from shared.market.origin import track_origin
from tests.fakes.tradier import fake_tradier
from tests.market import conftest

yahoo = conftest.yahoo


@pytest.fixture
def tradier(clock, yahoo):
    """Yahoo's fake is always there too, since any read may go to it."""
    with fake_tradier(clock) as tradier:
        yield tradier

    asked = {(request.method, request.path.split("/")[2]) for request in tradier.requests}
    assert asked <= {("GET", "markets")}


@pytest.fixture
def new_market(tradier, make_settings, clock):
    """Each call gives what one more process would have."""
    return lambda **variables: open_market(
        make_settings(**tradier.env | variables).market_data, clock
    )


@pytest.fixture
def market(new_market):
    return new_market()


async def traced(read):
    """The read's result, its source, and why that was not Tradier."""
    with track_origin("nobody") as origin:
        answer = await read
    return answer, origin.source, origin.fallback
