from datetime import date

import pytest

from shared.events.options import Dividend
from shared.market import open_market
from shared.market.dividends import coming_dividends
from shared.market.source import NoData
from tests.builders import NOW

SPY = {"2025-03-21": 1.70, "2025-06-20": 1.76, "2025-09-19": 1.83, "2025-12-19": 1.99}
UNTIL = date(2026, 7, 1)


def shown(dividends):
    return [(f"{each.ex_date:%m-%d}", each.amount, each.projected) for each in dividends]


@pytest.mark.parametrize(
    ("paid", "expected"),
    [
        (SPY, [("03-20", 1.99, True), ("06-18", 1.99, True)]),  # June 19 is a holiday.
        (SPY | {"2025-12-30": 15}, [("03-20", 1.99, True), ("06-18", 1.99, True)]),
        ({"2025-09-03": 0.5, "2025-12-03": 0.5}, [("03-11", 0.5, True), ("06-03", 0.5, True)]),
        ({"2025-03-03": 0.5, "2025-06-03": 0.5}, []),
        ({"2025-12-03": 4}, []),
    ],
    ids=["third Fridays", "a special one", "a little late", "stopped", "only one"],
)
def test_coming_dividends_are_projected_from_the_regular_ones(paid, expected):
    past = [Dividend(ex_date=date.fromisoformat(day), amount=paid[day]) for day in paid]

    assert shown(coming_dividends(past, NOW, UNTIL)) == expected


async def test_yahoos_dividends_cost_a_card_no_request(yahoo, market):
    paid = {date.fromisoformat(day): amount for day, amount in SPY.items()}
    yahoo.add("KO", days=400, dividends=paid, ex_dividend=date(2026, 3, 13), earnings=[UNTIL])
    await market.daily_bars("KO", "stock", NOW)
    await market.ticker_events("KO", NOW)
    before = len(yahoo.requests)

    found = await market.dividends("KO", NOW, UNTIL)

    assert shown(found) == [("03-13", 1.99, False), ("06-18", 1.99, True)]
    assert len(yahoo.requests) == before


@pytest.mark.parametrize(("backtest", "amount"), [(False, 0.53), (True, 0.51)])
async def test_a_backtest_sees_a_files_dividend_once_declared(tmp_path, clock, backtest, amount):
    (tmp_path / "KO.dividends.csv").write_text(
        "Ex/EFF Date,Type,Cash Amount,Declaration Date\n06/15/2026,Cash,$0.53,04/30/2026\n"
        "03/13/2026,Cash,$0.51,02/19/2026\n12/01/2025,Cash,$0.49,N/A\n"
    )

    first, second = await open_market(tmp_path, clock, backtest=backtest).dividends(
        "KO", NOW, UNTIL
    )

    assert first == Dividend(ex_date=date(2026, 3, 13), amount=0.51)
    assert (second.amount, second.projected) == (amount, backtest)


async def test_a_bad_file_of_dividends_is_refused_with_its_line(tmp_path, clock):
    (tmp_path / "KO.dividends.csv").write_text("Date,Dividends\n2026-03-13,half\n")

    with pytest.raises(NoData, match=r"KO.dividends.csv line 2: the amount 'half'"):
        await open_market(tmp_path, clock).dividends("KO", NOW, UNTIL)
