from datetime import UTC, date, datetime, timedelta

import pytest

from shared.events.earnings_studies import Release
from shared.formats.times import show_date
from shared.market import open_market
from shared.market.earnings_moves import measure_move, move_of
from shared.market.source import Bar, NoData
from shared.trading.hours import NEW_YORK, next_close, trading_hours


def new_york(text):
    return datetime.fromisoformat(text).replace(tzinfo=NEW_YORK)


def a_bar(day, price):
    return Bar(*trading_hours("stock", day), price, price, price, price)


def a_release(accepted):
    return Release(ticker="ACME", accession="0009000001-26-000001", accepted_at=new_york(accepted))


# A price of its own for every date, even those on which nothing traded.
CLOSES = {date(2025, 1, 1) + timedelta(days=count): 100.0 + count for count in range(365)}
BARS = [a_bar(day, close) for day, close in CLOSES.items()]


@pytest.mark.parametrize(
    ("accepted", "timing", "from_day", "to_day"),
    [
        ("01-29 07:00", "before_open", "01-28", "01-29"),
        ("01-29 09:29:59", "before_open", "01-28", "01-29"),
        ("01-29 09:30", "during_day", "01-28", "01-29"),
        ("01-29 15:59:59", "during_day", "01-28", "01-29"),
        ("01-29 16:00", "after_close", "01-29", "01-30"),
        ("01-29 21:30", "after_close", "01-29", "01-30"),  # Already the 30th in UTC.
        ("07-30 15:30", "during_day", "07-29", "07-30"),
        ("07-30 16:05", "after_close", "07-30", "07-31"),
        ("03-07 16:05", "after_close", "03-07", "03-10"),  # The clocks change in between.
        ("02-03 07:00", "before_open", "01-31", "02-03"),  # A Monday.
        ("02-01 08:00", "closed_day", "01-31", "02-03"),  # A Saturday.
        ("04-17 16:05", "after_close", "04-17", "04-21"),  # Before Good Friday.
        ("04-18 12:00", "closed_day", "04-17", "04-21"),
        ("01-21 07:00", "before_open", "01-17", "01-21"),  # After a holiday.
        ("01-08 16:05", "after_close", "01-08", "01-10"),  # Before a day of mourning.
        ("07-03 12:59", "during_day", "07-02", "07-03"),  # A half day.
        ("07-03 13:05", "after_close", "07-03", "07-07"),
    ],
)
def test_a_move_runs_between_the_closes_around_its_release(accepted, timing, from_day, to_day):
    first, last = date.fromisoformat(f"2025-{from_day}"), date.fromisoformat(f"2025-{to_day}")

    move = move_of(new_york(f"2025-{accepted}"), BARS, "a file")

    assert (move.timing, move.from_day, move.to_day) == (timing, first, last)
    assert (move.from_close, move.to_close) == (CLOSES[first], CLOSES[last])
    assert move.pct == pytest.approx(100 * (CLOSES[last] / CLOSES[first] - 1), abs=0.005)
    assert move.known_at == trading_hours("stock", last).closes


def test_a_move_into_a_half_day_is_known_at_its_early_close():
    assert next_close(new_york("2025-11-26 16:05")) == datetime(2025, 11, 28, 18, tzinfo=UTC)


@pytest.mark.parametrize("day", [date(2025, 1, 29), date(2025, 1, 30)])
@pytest.mark.parametrize("prices", [[], [0.0], [float("nan")]])
def test_a_missing_close_is_not_replaced_by_another_day(day, prices):
    bars = [bar for bar in BARS if bar.closes_at.date() != day]

    with pytest.raises(NoData, match=f"^there is no close for {show_date(day)} in a file$"):
        move_of(new_york("2025-01-29 16:05"), bars + [a_bar(day, p) for p in prices], "a file")


@pytest.mark.parametrize("has_volume", [True, False])
def test_a_morning_report_that_was_filed_after_the_close_is_not_measured_a_day_late(has_volume):
    def measured(*last_days):
        rows = [(100, 1)] * 10 + list(last_days)
        days = (date(2025, 1, 19) + timedelta(days=count) for count in range(12))
        bars = [
            Bar(*trading_hours("stock", day), p, p + 1, p - 1, p, volume if has_volume else None)
            for day, (p, volume) in zip(days, rows, strict=True)
        ]
        return move_of(new_york("2025-01-29 16:05"), bars, "a file").pct

    assert measured((100, 2), (108, 5)) == 8  # The eve of a report is busy too.
    assert measured((100, 5), (101, 2)) == 1  # Busier, but with no gap.
    with pytest.raises(NoData, match="reacted more on Jan 29, 2025"):
        measured((108, 5), (109, 2))


def test_a_halving_is_a_move_only_if_the_source_knows_of_splits():
    at = new_york("2025-01-29 16:05")
    bars = [a_bar(date(2025, 1, 29), 100), a_bar(date(2025, 1, 30), 51)]

    with pytest.raises(NoData, match="as in a split"):
        move_of(at, bars, "a file")
    assert move_of(at, bars, "Yahoo", may_hide_splits=False).pct == -49


async def test_no_split_changes_a_move_and_a_later_one_not_its_prices(yahoo, market, clock):
    acme = yahoo.add("ACME", price=25)
    acme.splits = {date(2026, 2, 3): 2, date(2026, 3, 5): 4}
    acme.bars[date(2026, 2, 3)] = (26, 28, 26, 27.5, 1000)

    move = await measure_move(market, a_release("2026-02-02 16:05"), clock())

    assert (move.from_close, move.to_close, move.pct, move.source) == (100, 110, 10, "Yahoo")


async def test_a_move_is_unknown_until_its_session_has_closed(tmp_path, clock):
    rows = ["Date,Open,High,Low,Close", "2025-01-29,50,50,50,50", "2025-01-30,47,47,46,46"]
    (tmp_path / "ACME.csv").write_text("\n".join(rows))
    market, release = open_market(tmp_path, clock), a_release("2025-01-29 16:05")

    with pytest.raises(NoData, match="not known until the close of Thu Jan 30 16:00 ET"):
        await measure_move(market, release, new_york("2025-01-30 15:59:59"))
    assert (await measure_move(market, release, new_york("2025-01-30 16:00"))).pct == -8
    with pytest.raises(NoData, match="no close for Jan 31, 2025 in CSV files"):
        await measure_move(market, a_release("2025-01-30 16:05"), clock())
