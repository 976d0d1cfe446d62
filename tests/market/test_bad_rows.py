"""A bad row loses only its own bar, is reported, and never causes a wrong price or grade."""

from datetime import timedelta

import pytest

from services.replay.market import BarsNeeded, data_warnings
from shared.market.source import NoData
from tests.builders import NOW
from tests.context.desk import trading_days
from tests.market.test_folder import CASES, every, market, save, table, utc

__all__ = ["market", "save"]

DAYS = trading_days(40)


def damaged(text, line, row):
    lines = text.splitlines()
    lines[line - 1] = row.format(lines[line - 1].split(",")[0])
    return "\n".join(lines)


async def test_cboes_vix_is_read_without_its_old_bad_row(market, save):
    save((CASES / "vix-with-an-old-bad-row.csv").read_text(), "VIX.csv")

    bars = await market.daily_bars("VIX", "index", utc("2027-01-02"))
    quote = await market.quote("VIX", "index", utc("2027-01-02"))

    assert [bar.close for bar in bars] == [15, 15.6, 16.4, 16.2, 15.9, 16.1]
    assert quote.price == 16.1
    assert quote.note.startswith("VIX.csv has 1 bad row, left out (line 3: the prices do not lie")


@pytest.mark.parametrize(
    "row",
    [
        "{},120,121,119,12",
        "{},120,121,119,#REF!",
        "{},120,121,119,",
        "{},0,121,119,120",
        "{},-2,-1,-3,-2",
        "{},1,120,1,121,1,119,1,120",
        "{0},120,121,119,120\n{0},130,131,129,130",
        "2026-02-31,120,121,119,120",
        "#REF!,120,121,119,120",
        "02/03/2026,120,121,119,120",
        "**{}**,120,121,119,120",
    ],
)
@pytest.mark.parametrize("order", [1, -1])
async def test_a_grade_sees_the_bars_up_to_a_bad_row_and_none_after(market, save, row, order):
    line = DAYS[::order].index(DAYS[20]) + 2
    save(damaged(table(*DAYS[::order]), line, row))

    bars = await market.daily_bars("SPY", "stock", NOW)
    earlier = await market.bars_after("SPY", "stock", utc(f"{DAYS[17]} 22:00"), NOW)
    later = await market.bars_after("SPY", "stock", utc(f"{DAYS[23]} 22:00"), NOW)

    def days(bars):
        return [bar.closes_at.date() for bar in bars]

    assert days(bars) == DAYS[:20] + DAYS[21:]
    assert days(earlier.daily) == DAYS[18:20]
    assert (days(later.before), days(later.daily)[0]) == (DAYS[21:24], DAYS[24])
    assert f" {line}" in (await market.quote("SPY", "stock", NOW)).note


async def test_a_bad_intraday_row_is_not_taken_for_a_quiet_five_minutes(market, save):
    stamps = [*every(5, "2026-03-06T09:30", 78), *every(5, "2026-03-09T09:30", 78)]
    save(damaged(table(*stamps), 84, "{},180,181,1.79,"))

    (seen,) = (await market.bars_after("SPY", "stock", utc("2026-03-09 13:30"), NOW)).intraday
    days = await market.daily_bars("SPY", "stock", NOW)

    assert seen[-1].closes_at == utc("2026-03-09 13:50")
    assert [day.closes_at for day in days] == [utc("2026-03-06 21:00")]


async def test_a_bad_last_row_leaves_the_price_before_it_under_its_own_time(market, save):
    save(damaged(table(*DAYS), 41, "{},138,140,137,13.9"))

    price, at, note, _ = await market.quote("SPY", "stock", NOW)

    assert (price, at.date()) == (138, DAYS[-2])
    assert "line 41" in note
    assert (await market.quote("SPY", "stock", at)).note is None


async def test_a_bad_first_row_is_not_taken_for_headings(market, save):
    save(damaged((CASES / "bars-without-header.csv").read_text(), 1, "{},00:00,n/a,2,1,2,9"))

    assert "line 1 has no open" in (await market.quote("SPY", "stock", utc("2027-01-02"))).note


async def test_an_undated_row_in_an_unsorted_file_may_be_any_day(market, save):
    save(table(DAYS[1], DAYS[0], "soon", DAYS[2]))

    with pytest.raises(NoData, match="line 4: 'soon' is not a date"):
        await market.quote("SPY", "stock", NOW)


async def test_a_bad_row_too_old_for_a_card_is_still_reported(doctor, market, save, tmp_path):
    save(damaged(table(*trading_days(310)), 3, "{},1,1,1,9"), "VIX.csv")
    need = BarsNeeded("VIX", "index", NOW - timedelta(days=9))

    found = await doctor(COMMITTEE_MARKET_DATA=tmp_path / "bars")

    assert (await market.quote("VIX", "index", NOW)).note is None
    assert "VIX.csv has 1 bad row" in found["market data"].text
    assert "VIX.csv has 1 bad row" in (await data_warnings(market, [need]))[0]
