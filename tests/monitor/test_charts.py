import os
import subprocess
import sys
from datetime import date, timedelta
from itertools import combinations
from pathlib import Path

import pytest
from msgspec.structs import replace

from services.cli.wiring import Wiring
from shared.events.bus_events import EntryDeadLettered
from shared.events.lookups import ChartDrawn
from shared.market.roll_up import roll_up
from shared.market.source import Bar
from shared.render.chart import CANDLES, draw_chart, lay_out
from shared.store.images import Images
from shared.trading.hours import session
from tests.builders import NOW, a_signal, recommended
from tests.context.desk import Desk, trading_days
from tests.market.test_timeframes import intraday
from tests.support import arrival, drained, stored


def candles(count=80, price=100.0):
    return [
        Bar(*session(day), price, price * 1.02, price * 0.98, price * 1.01)
        for day in trading_days(count)
    ]


def chart(bars, entry, stop, *targets):
    plan = replace(recommended().plan, entry=entry, stop=stop, targets=targets)
    return lay_out(a_signal("W" * 24), plan, bars, "Yahoo")


def python(script, **variables):
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "MPL"))}
    env = kept | {"PYTHONPATH": str(Path(__file__).parents[2])} | variables
    return subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)


async def test_only_a_live_card_with_bars_of_its_own_gets_a_chart(
    real_bus, make_settings, tmp_path, start
):
    desk = Desk(real_bus, make_settings, tmp_path)
    desk.save_bars("SPY", range(40, 101))
    await desk.bus.append(
        recommended(a_signal("NOBARS")),
        recommended(a_signal(id="abroad", foreign_venue="LSE")),
        recommended(a_signal(id="expired"), expires_at=NOW),
        recommended(),
    )

    await start(Wiring(real_bus, desk.settings).run("monitor"))

    await arrival(desk.bus, ChartDrawn)
    await drained(desk.bus)
    (drawn,) = await stored(desk.bus, (ChartDrawn, EntryDeadLettered))
    assert drawn.signal_id == "sig_SPY"
    assert Images(desk.settings.data_dir).load(drawn.image).startswith(b"\x89PNG")


def test_a_chart_shows_nothing_of_the_one_before():
    first = draw_chart(a_signal(), None, candles(), "Yahoo")

    draw_chart(a_signal("QQQ"), recommended().plan, candles(30, price=500), "Other")

    assert draw_chart(a_signal(), None, candles(), "Yahoo") == first


def test_a_chart_has_sixty_candles_side_by_side_and_names_its_levels_and_source():
    figure = chart(candles(), 100, 103, 96, 40)

    (axes,) = figure.axes
    assert [round(body.get_center()[0]) for body in axes.patches] == list(range(CANDLES))
    labels = [label.get_text() for label in axes.texts]
    assert labels == ["▼ T2 40.00", "T1 96.00", "Entry 100.00", "Stop 103.00"]
    assert figure.texts[-1].get_text() == "Yahoo · last bar Mar 9, 2026, close 101.00"


@pytest.mark.parametrize(
    ("bars", "levels"),
    [
        (candles(), (100, 99.99, 100.01, 100.02, 100.03)),
        (candles(), (500, 400, 600, 700, 1e300)),
        (candles(), (102, 1e-300, 102.1, 103, 900)),
        (candles(price=0.00001234), (0.00001234, 0.00001321, 0.00001061)),
        (candles(1), (100, 103, 94)),
        ([Bar(*session(day), 5, 5, 5, 5) for day in trading_days(30)], (5, 4.9, 5.2)),
    ],
)
def test_no_text_overlaps_another_or_leaves_the_picture(bars, levels):
    figure = chart(bars, *levels)
    figure.canvas.draw()

    (axes,) = figure.axes
    texts = [*figure.texts, *axes.get_xticklabels(), *axes.get_yticklabels()]
    shapes = [*texts, *(label.get_bbox_patch() for label in axes.texts)]
    boxes = [shape.get_window_extent() for shape in shapes]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def bars_of(timeframe):
    if timeframe == "1w":
        return roll_up(candles(400), "stock", timeframe)
    minutes = intraday(1, 12, last=date(2026, 3, 9)).items()
    bars = [Bar(at, at + timedelta(minutes=1), *prices) for at, prices in minutes]
    return roll_up(bars[:-360], "stock", timeframe)


@pytest.mark.parametrize(
    ("timeframe", "caption", "labels", "last"),
    [
        ("5m", "5-minute", ["12:00", "14:00", "Mar 9"], "Mon Mar 9 09:55 ET"),
        ("1h", "Hourly", ["Feb 26", "Mar 2", "Mar 4", "Mar 6"], "Fri Mar 6 15:30 ET"),
        ("1w", "Weekly", ["Feb 2025", "Jun 2025", "Oct 2025", "Mar 2026"], "Mar 6, 2026"),
    ],
)
def test_a_chart_names_its_timeframe_and_has_an_axis_to_match(timeframe, caption, labels, last):
    signal = a_signal(timeframe=timeframe, hold="1d")

    figure = lay_out(signal, recommended().plan, bars_of(timeframe), "Yahoo", timeframe)

    assert sorted(each.get_text() for each in figure.axes[0].get_xticklabels()) == sorted(labels)
    assert figure.texts[1].get_text() == caption
    assert f"last bar {last}," in figure.texts[-1].get_text()


def test_daily_candles_for_an_intraday_alert_say_so():
    figure = lay_out(a_signal(timeframe="5m", hold="50m"), recommended().plan, candles(), "Yahoo")

    assert figure.texts[1].get_text() == "Daily, no 5-minute bars"


def test_a_chart_is_drawn_quietly_with_no_home_a_strange_config_and_dollars_in_its_text(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "matplotlibrc").write_text("text.usetex: True\nsavefig.dpi: 10\nno.such.key: 1\n")
    script = r"""
from shared.render.chart import draw_chart
from tests.monitor.test_charts import a_signal, candles
png = draw_chart(a_signal(r"$\nosuch{$"), None, candles(), "Yahoo")
print(int.from_bytes(png[16:20]), int.from_bytes(png[20:24]))
"""

    done = python(script, HOME=str(tmp_path / "file" / "home"))

    assert (done.stdout, done.stderr) == ("1200 810\n", "")


def test_with_market_data_off_matplotlib_is_never_loaded():
    script = """
import asyncio, sys
from services.monitor.charts import worker
from shared.bus import Step
from shared.config.settings import settings_from
from shared.market.off import NoMarket
from tests.builders import NOW, recommended
step = Step(None, "key", [recommended()])
step.now = lambda: NOW
print(asyncio.run(worker(settings_from({}), NoMarket()).handle(step)), "matplotlib" in sys.modules)
"""

    assert python(script).stdout == "[] False\n"
