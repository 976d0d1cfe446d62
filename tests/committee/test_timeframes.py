"""From files of bars to a card's default levels, on each timeframe."""

import pytest

from shared.events.contexts import Atr
from tests.builders import known
from tests.committee.builders import bars, levels, long, recommend, short
from tests.context.desk import Desk
from tests.market.test_timeframes import intraday


@pytest.fixture
def desk(bus, make_settings, tmp_path):
    desk = Desk(bus, make_settings, tmp_path)
    desk.save_bars("AMD", [100] * 100)  # Each day, and so each week, has a range of 2.
    return desk


async def card(desk, **fields):
    context = await desk.context("AMD", price=100, **fields)
    facts = {"atr": context.atr, "technicals": context.technicals, "quote": known(100)}
    return recommend(long(price=100, **fields), **facts)


@pytest.mark.parametrize(
    ("timeframe", "hold", "expected", "stop"),
    [
        ("5m", "50m", (100, 99.7, (100.6, 100.9)), "99.70 (1.5 × the 5-minute ATR of 0.20)"),
        ("1d", "10d", (100, 97, (106, 109)), "97.00 (1.5 × the daily ATR of 2.00)"),
        ("1w", "10w", (100, 97, (106, 109)), "97.00 (1.5 × the weekly ATR of 2.00)"),
        ("5m", None, (100, 97, (106, 109)), "97.00 (1.5 × the daily ATR of 2.00)"),  # Stored so.
    ],
)
async def test_default_levels_come_from_the_atr_of_the_timeframe(
    desk, tmp_path, timeframe, hold, expected, stop
):
    rows = (f"{at},{','.join(map(str, bar))}\n" for at, bar in intraday(5).items())
    (tmp_path / "bars" / "AMD.5m.csv").write_text("Date,Open,High,Low,Close,Vol\n" + "".join(rows))

    made = await card(desk, timeframe=timeframe, hold=hold)

    assert (levels(made), made.seats.risk.stop) == (expected, stop)


async def test_with_only_daily_bars_the_atr_is_scaled_and_the_card_says_so(desk):
    made = await card(desk, timeframe="5m", hold="50m")

    assert levels(made) == (100, 99.66, (100.68, 101.02))  # 2 * sqrt(5 / 390) is 0.2265.
    assert "the 5-minute ATR of 0.23, estimated from daily bars" in made.seats.risk.stop
    assert any("only daily bars could be had (AMD.csv cannot" in line for line in made.unknowns)


def test_a_quote_a_few_five_minute_atrs_away_does_not_replace_the_alerts_price():
    signal, atr = long(price=100, timeframe="5m", hold="50m"), Atr(timeframe="5m", value=0.05)

    made = recommend(signal, atr=known(atr), technicals=bars(), quote=known(100.13))

    assert made.plan.entry == 100


@pytest.mark.parametrize(
    ("atr", "expected"),
    [(2.1, (5800, 5803.25, (5793.75, 5790.5))), (0.05, (5800, 5800.25, (5799.75, 5799.5)))],
)
def test_a_futures_levels_are_whole_ticks(atr, expected):
    signal = short("ES1!", asset="future", price=5800, timeframe="1m", hold="10m")

    made = recommend(signal, atr=known(Atr(timeframe="1m", value=atr)), quote=known(5800))

    assert levels(made) == expected
