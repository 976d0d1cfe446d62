"""The quick ways to read and measure bars give what the plain ones do."""

import os
import random
from datetime import timedelta

import pytest

from shared.facts.technicals import technicals_fact
from shared.market.bars import closed_by
from shared.market.folder.bars import read_bars
from shared.market.folder.market import FolderMarket
from shared.market.indicators import average_true_range, relative_strength_index
from shared.market.series import Series
from shared.market.swings import find_swings
from tests.builders import NOW
from tests.replay.past import sessions, walk


def measures(bars, at):
    atr = average_true_range(bars)
    swings = [find_swings(bars, side, atr or 0) for side in ("high", "low")]
    return atr, relative_strength_index(bars), swings, technicals_fact(bars, "test", "stock", at)


def test_a_window_on_a_series_is_measured_as_if_no_other_bars_existed():
    dice = random.Random(3)
    bars = walk(dice, sessions(2500), 100, 0.015)
    series = Series(bars)
    # From too few bars, across the end of a block, and then back and forth in time.
    ends = [*range(1, 40), *range(290, 310), *range(2340, 2360), *dice.sample(range(1, 2500), 80)]

    for end in ends:
        at = bars[end - 1].closes_at + timedelta(hours=1)
        known = bars[:end][-300:]

        assert (window := closed_by(series, at)) == known
        assert measures(window, at) == measures(known, at), end


@pytest.mark.parametrize("minutes", [5, 60, 390])
@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("asset", ["stock", "future"])
def test_a_plain_file_reads_as_the_same_file_with_quotes_does(minutes, newest_first, asset):
    dice, step = random.Random(minutes), timedelta(minutes=minutes)
    opens = [day.opens + n * step for day in sessions(6) for n in range(-(-390 // minutes))]
    rows = [
        [bar.opens_at.isoformat(), *map(str, bar[2:6]), dice.choice(["120", "1.5K", ""])]
        for bar in walk(dice, [(at, at + step) for at in opens], 100, 0.01)
    ][:: -1 if newest_first else 1]

    def read(quote):
        lines = (",".join(quote + cell + quote for cell in row) for row in rows)
        return read_bars("\n".join(["Date,Open,High,Low,Close,Volume", *lines]), asset, NOW)

    assert read("") == read('"')
    assert len(read("").own) == len(rows)


async def test_a_running_desk_measures_a_revised_or_added_bar(tmp_path):
    *bars, added = walk(random.Random(5), sessions(320), 100, 0.015)
    revised = [*bars[:-1], bars[-1]._replace(high=bars[-1].high + 20)]
    at, market = added.closes_at + timedelta(hours=1), FolderMarket(tmp_path, lambda: NOW)

    for number, saved in enumerate([bars, revised, [*revised, added]]):
        rows = (f"{bar.opens_at.date()},{','.join(map(str, bar[2:7]))}\n" for bar in saved)
        (file := tmp_path / "ACME.csv").write_text(
            "Date,Open,High,Low,Close,Volume\n" + "".join(rows)
        )
        os.utime(file, (at.timestamp() + number,) * 2)

        read = await market.daily_bars("ACME", "stock", at)

        assert measures(read, at) == measures(saved[-300:], at)
