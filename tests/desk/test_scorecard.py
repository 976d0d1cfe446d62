"""Grades, real fills and the scorecard, through the desk's routes."""

import re
import subprocess
import sys
from datetime import date, timedelta

import msgspec
import pytest

from shared.events.alerts import AlertRefused
from shared.events.outcomes import FillRecorded, GradePending
from shared.render import plots
from shared.trading.confidence_intervals import Mean
from shared.views.scorecard import Scorecard
from tests.builders import NOW, a_signal, admitted, received
from tests.desk.visits import BEARER, showing
from tests.processes import committee, committee_json
from tests.shared.graded import baseline, carded, each, graded, scorecard_of, stopped, with_option
from tests.support import stored

FILL = {"entry": "2.35", "exit": "", "quantity": "2", "unit": "contracts"}


@pytest.fixture
def history():
    """The pending signal is the newest, so that no graded trade waits for it."""
    return [received(), admitted(at=NOW + timedelta(days=1))]


@pytest.fixture
async def desk(visitor):
    visitor.headers.update(BEARER)
    await showing(visitor, "/scorecard", "1 signal pending")
    return visitor


async def test_the_page_the_route_and_the_command_follow_the_same_grades(
    desk, real_bus, redis_url, namespace
):
    old = stopped(-1, at=NOW - timedelta(days=40))
    await real_bus.append(*old, *each([2, 2, 2, -1] * 5, carded))

    html = await showing(desk, "/scorecard", "21 signals graded")

    assert "and your Takes made money. Nobody clearly chose better or worse than chance." in html
    assert html.count("<polyline") == 6  # Three ways, and their drawdowns.
    assert "not option profit" in html
    assert "style=" not in html
    whole = await (await desk.get("/api/scorecard")).json()
    assert msgspec.convert(whole, Scorecard) == scorecard_of(*await stored(real_bus))
    assert (await (await desk.get("/api/scorecard?days=30")).json())["gates"] == {}
    server = {"REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace}
    assert committee_json("scorecard", **server) == whole
    assert "earned 25.0R" in committee("scorecard", "--days", 36_500, **server).stdout


async def test_the_command_saves_the_page_as_a_report(
    desk, real_bus, redis_url, namespace, tmp_path
):
    old = admitted(a_signal(id="old"), at=NOW - timedelta(days=40))
    waiting = GradePending(at=NOW, signal_id="old", reason="no bars for <SPY>", kind="bars")
    await real_bus.append(old, waiting, *each([2, 2, 2, -1], carded))
    page = await showing(desk, "/scorecard", "4 signals graded")
    server, file = {"REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace}, tmp_path / "r.html"

    assert f"Open {file}" in committee("scorecard", "--html", file, **server).stdout

    report, figure = file.read_text(), re.compile("<figure.*</figure>", re.DOTALL)
    assert figure.findall(report) == figure.findall(page) != []
    assert "No bars for &lt;SPY&gt;" in report
    assert "Grading has not reached it yet" in report
    assert (await desk.get("/static/shared/base.css")).status == 200


async def test_a_strategy_is_shown_as_text_beside_its_random_entries(desk, real_bus):
    signal = a_signal(id="named", alert_type="custom", strategy="<b>LDC</b>")
    await real_bus.append(*stopped(2, signal=signal), baseline(signal, 0.5))

    html = await showing(desk, "/scorecard", "+2.00R a trade against +0.50R")

    assert ("&lt;b&gt;LDC&lt;/b&gt;" in html, "<b>LDC" in html) == (True, False)
    assert "<summary>Signals by ticker" in html


def test_the_desk_starts_without_numpy():
    script = "import sys, services.desk.routes.scorecard; print('numpy' in sys.modules)"

    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


@pytest.mark.parametrize("days", ["0", "week", "36501"])
async def test_a_period_that_is_no_number_of_days_is_refused(desk, days):
    reply = await desk.get("/api/scorecard", params={"days": days})

    assert reply.status == 422
    assert "1 to 36,500" in (await reply.json())["error"]


async def test_a_signal_shows_why_it_is_pending_and_then_its_grade(desk, real_bus):
    await real_bus.append(GradePending(at=NOW, signal_id="sig_SPY", reason="no bars for <SPY>"))
    await showing(desk, "/history", "Grade pending: no bars for &lt;SPY&gt;")
    await showing(desk, "/signals/sig_SPY", "pending</span> no bars for &lt;SPY&gt;")

    await real_bus.append(graded(a_signal(), 2, "BIG_WIN", fill=100, exit=94))

    for path in ("/history?q=big_win", "/signals/sig_SPY"):
        html = await showing(desk, path, "big win +2.00R")
        assert "not option profit" in html
        assert "Grade pending: no" not in html.partition('id="trail"')[0]


async def test_a_fill_is_recorded_and_then_closed(desk):
    opened = await desk.post("/signals/sig_SPY/fill", data=FILL)
    assert "+2 SPY option at 2.35" in await opened.text()

    closed = await desk.post("/signals/sig_SPY/fill", data=FILL | {"exit": "$3,10"})

    assert "+$150.00</b>" in await closed.text()
    await showing(desk, "/scorecard", "+$150.00 on 1 closed trade")


@pytest.mark.parametrize(
    ("signal_id", "fields", "cause"),
    [
        ("sig_SPY", {"entry": ""}, "needs its entry"),
        ("sig_SPY", {"entry": "-1"}, "above 0"),
        ("sig_SPY", {"exit": "lots"}, "exit cannot be read"),
        ("sig_SPY", {"quantity": "1.5"}, "whole numbers"),
        ("sig_SPY", {"unit": "lots"}, "contracts or shares"),
        ("unread", {}, "not a trade idea"),
    ],
)
async def test_a_bad_fill_is_refused_with_its_cause(desk, real_bus, signal_id, fields, cause):
    await real_bus.append(AlertRefused(at=NOW, signal_id="unread", reason="there is no ticker"))

    reply = await desk.post(f"/signals/{signal_id}/fill", data=FILL | fields)

    assert (reply.status, cause in await reply.text()) == (422, True)
    assert await stored(real_bus, FillRecorded) == []


def test_a_curve_starts_at_zero_and_is_drawn_to_scale():
    days = [date(2026, 3, 2), date(2026, 3, 5)]

    plot = plots.totals([plots.Series("trader", "You", days, [-2, 8])])

    assert plot.lines == [("trader", "0.00,80.00 25.00,100.00 100.00,0.00")]
    assert [r for r, _ in plot.levels] == [-2, 0, 2, 4, 6, 8]


def test_years_are_drawn_in_few_points_that_keep_a_single_bad_day():
    days = [date(2020, 1, 1) + timedelta(n) for n in range(2000)]
    falls = [6 * (n == 1003) for n in range(2000)]

    plot = plots.drawdowns([plots.Series("trader", "You", days, falls, falls)])

    points = plot.lines[0][1].split()
    assert (len(points), points[-1], plot.levels[0]) == (203, "100.00,0.00", (-6, 100))
    assert "50.20,100.00" in points
    assert plot.ticks == [("2020", 0.05), ("2022", 36.6), ("2024", 73.1)]


def test_whiskers_share_a_scale_and_too_few_trades_have_none():
    enough, few = Mean(50, 0.6, 0, 1.2, "unclear"), Mean(2, 19)

    assert plots.axis_limit([enough, few]) == 1.5
    assert (plots.whisker(enough, 1.5), plots.whisker(few, 1.5)) == ((50, 70, 90), None)


async def test_an_options_grade_is_on_its_page_and_in_the_scorecard(desk, real_bus):
    *trail, grade = carded(0.3)
    await real_bus.append(*trail, with_option(grade, -12.4, "modelled"))

    for path in ("/scorecard", f"/signals/{grade.subject}"):
        html = await showing(desk, path, "Right on direction, lost on the option")
        assert all(text in html for text in ("-$12.40", "modelled", "+$6.20", "-$10.10"))
