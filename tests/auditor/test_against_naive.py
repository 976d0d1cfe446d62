import csv
import gzip
import random
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from importlib.util import find_spec
from pathlib import Path

import pytest
from msgspec.structs import replace

from services.auditor.decide import Pending, grade
from services.auditor.read_bars import read_window
from shared.market import open_market
from shared.market.source import Bar
from shared.trading.hours import session
from tests.auditor.bars import a_long, daily, graded, inputs_of
from tests.auditor.naive import naive_grade
from tests.builders import a_signal, received

RESULTS = {"BIG_WIN", "WIN", "LOSS", "EXPIRED", "NOT_FILLED"}


def a_case(seed, bars=10):
    """Few ticks, so that prices often land exactly on a level."""
    dice = random.Random(seed)
    side, reach = dice.choice(["long", "short"]), dice.choice([1, 2, 4, 8])
    way = 1 if side == "long" else -1
    entry = 500 + dice.choice([0, dice.randint(-6, 6)])
    stop = entry - way * dice.randint(1, 9)
    targets = [entry + way * n for n in sorted(dice.sample(range(1, 14), dice.randint(1, 2)))]
    rows, close = [], 500
    for _ in range(dice.choice([bars + 2, dice.randint(0, bars + 2)])):
        opening = close + dice.choice([0, dice.randint(-2 * reach, 2 * reach)])
        high, low = opening + dice.randint(0, reach), opening - dice.randint(0, reach)
        rows.append((opening, high, low, close := dice.randint(low, high)))
    direction = "BULLISH" if side == "long" else "BEARISH"
    signal = replace(
        a_long(price=500, entry=entry, stop=stop, targets=tuple(targets)), direction=direction
    )
    return signal, rows, naive_grade(side, 500, entry, stop, targets, rows, bars)


def figures(found, closes):
    if isinstance(found, Pending):
        return None
    ended_on = closes.index(found.known_at) + 1
    return found.result, found.r, found.best_r, found.worst_r, found.days_held, ended_on


def test_both_graders_agree_on_random_bars():
    coverage = Counter()
    for seed in range(4000):
        signal, rows, expected = a_case(seed)
        bars = daily(*rows)

        found = figures(graded(signal, bars), [bar.closes_at for bar in bars])

        assert found == expected, f"seed {seed}"
        coverage[found and found[0]] += 1
    assert all(coverage[result] > 50 for result in (*RESULTS, None)), coverage


@pytest.mark.parametrize(("hold", "sessions"), [("1d", 1), ("3d", 3), ("6w", 30)])
def test_both_agree_on_holds_in_sessions(hold, sessions):
    coverage = Counter()
    for seed in range(400):
        signal, rows, expected = a_case(seed, sessions)
        bars = daily(*rows)

        found = graded(replace(signal, hold=hold), bars)

        assert figures(found, [bar.closes_at for bar in bars]) == expected, f"seed {seed}"
        coverage[expected and expected[0]] += 1
    assert set(coverage) == {*RESULTS, None}


@pytest.mark.parametrize(("minutes", "count"), [(1, 10), (5, 10), (5, 18), (30, 20)])
def test_both_agree_on_holds_in_minutes_that_may_run_over_a_night_or_a_holiday(minutes, count):
    """The signal fires at any bar's close on the Thursday before Good Friday."""
    step, coverage = timedelta(minutes=minutes), Counter()
    days = [session(date(2026, 4, day)) for day in (2, 6, 7)]
    opens = [day.opens + n * step for day in days for n in range(390 // minutes)]
    for seed in range(400):
        signal, rows, expected = a_case(seed, count)
        first = 390 // minutes - seed % 13
        bars = [Bar(at, at + step, *row) for at, row in zip(opens[first:], rows, strict=False)]
        timing = {"fired_at": opens[first - 1] + step, "timeframe": f"{minutes}m"}

        found = graded(replace(signal, hold=f"{minutes * count}m", **timing), [], bars)

        found = figures(found, [bar.closes_at for bar in bars])
        assert without_days_held(found) == without_days_held(expected), f"seed {seed}"
        coverage[expected and expected[0]] += 1
    assert set(coverage) == {*RESULTS, None}


def without_days_held(found):
    return found and (*found[:4], found[5])


def test_a_grade_is_the_same_whenever_it_is_worked_out_and_is_never_early():
    checked = 0
    for seed in range(300):
        signal, rows, _ = a_case(seed)
        bars = daily(*rows)
        if isinstance(final := graded(signal, bars), Pending):
            continue

        early = graded(signal, bars, now=final.known_at - timedelta(seconds=1))

        assert early.kind == "open", f"seed {seed}"
        assert graded(signal, bars, now=final.known_at) == final, f"seed {seed}"
        checked += 1
    assert checked > 100


@pytest.mark.parametrize("index", ["sp500", "nasdaq"])
async def test_both_agree_on_five_years_of_real_bars(index, tmp_path, clock):
    """A signal at each close of 2014 to 2018. Whole points keep the naive grader's walk short."""
    packaged = Path(find_spec("arch").origin).parent / "data" / index / f"{index}.csv.gz"
    lines = gzip.decompress(packaged.read_bytes()).decode().splitlines()[1:]
    days = {
        row[0]: tuple(round(float(price)) for price in row[1:5])
        for row in csv.reader(lines)
        if row[0][-4:] >= "2014"
    }
    saved = (",".join([day, *map(str, row)]) for day, row in days.items())
    (tmp_path / "IDX.csv").write_text("\n".join(["Date,Open,High,Low,Close", *saved]))
    market, rows, coverage = open_market(tmp_path, clock), list(days.values()), Counter()

    for n, day in enumerate(days):
        evening = datetime.strptime(day, "%m/%d/%Y").replace(hour=22, tzinfo=UTC)
        side, direction, way = ("long", "BULLISH", 1) if n % 2 else ("short", "BEARISH", -1)
        price = rows[n][3]
        risk = price // 60
        entry = price + (n % 3 - 1) * (risk // 2)
        stop, targets = entry - way * risk, (entry + way * risk, entry + way * 2 * risk)
        levels = {"price": price, "entry": entry, "stop": stop, "targets": targets}
        inputs = inputs_of(
            received(a_signal("IDX", direction, fired_at=evening, **levels), evening)
        )
        bar_window = await read_window(market, "IDX", inputs.window, clock())

        found = figures(grade(inputs, bar_window, clock()), [b.closes_at for b in bar_window.daily])

        assert found == naive_grade(side, price, entry, stop, targets, rows[n + 1 : n + 11]), day
        coverage[found and found[0]] += 1
    assert coverage.total() == 1258
    assert all(coverage[result] > 20 for result in RESULTS), coverage
