"""The HTML report: what it draws, what it says, and that it needs nothing else."""

import random
import re
from collections import defaultdict
from datetime import timedelta

import pytest

from shared.config.rules import Rules
from shared.config.rules_file import overlay
from shared.render.report import Run, report_html
from tests.builders import NOW, admitted
from tests.shared.graded import another, baseline, carded, each, graded, scorecard_of, stopped

MARKUP = '<img src="x">'


def unanswered(*results):
    trail = each(results, carded, "TAKE", None)
    return scorecard_of(*(event for event in trail if event.stream != "decisions"))


def report(*cards, rules=({}, {}), ungraded=None):
    runs = [
        Run(f"{n}.toml", card, ungraded or {}, overlay(Rules(), rules[n]))
        for n, card in enumerate(cards)
    ]
    return report_html("Backtest", {}, runs, {})


@pytest.mark.parametrize("seed", range(5))
def test_curves_and_drawdowns_agree_with_a_walk_through_the_trades(seed):
    dice, events, by_time = random.Random(seed), [], defaultdict(float)
    for n in range(150):
        signal, r = another(ticker=f"T{n}"), dice.choice([-1, -1, -0.25, 0.5, 2])
        ended = NOW + timedelta(days=dice.randrange(30), minutes=5 * dice.randrange(4))
        events += [admitted(signal), graded(signal, r, at=ended)]
        by_time[ended] += r
    total = peak = 0
    totals, falls = {}, defaultdict(float)
    for ended, r in sorted(by_time.items()):
        day = ended.date()
        totals[day] = total = total + r
        peak = max(peak, total)
        falls[day] = max(falls[day], peak - total)

    card = scorecard_of(*events)

    curves = card.curves
    assert dict(zip(curves.days, curves.total_r["every_signal"], strict=True)) == totals
    assert curves.drawdown_r["every_signal"] == list(falls.values())
    assert card.ways["every_signal"].max_drawdown_r == max(falls.values())


def test_a_strategy_is_drawn_against_random_entries_on_its_paired_trades_only():
    first, second, unpaired = (
        another(ticker=ticker, alert_type="custom", strategy="Dip") for ticker in "ABC"
    )
    card = scorecard_of(
        *stopped(2, signal=first, at=NOW - timedelta(days=7)),
        *stopped(-1, signal=second),
        *stopped(9, signal=unpaired),
        baseline(first, 0.5),
        baseline(second, 0.25),
    )

    assert card.strategy_curves["Dip"].total_r == {"strategy": [2, 1], "random": [0.5, 0.75]}
    assert "The strategy <b>+1.0R</b>" in report(card)


def test_users_text_stays_text_and_nothing_is_fetched():
    card = scorecard_of(
        *stopped(2, signal=(s := another(alert_type="custom", strategy=MARKUP))), baseline(s, 1)
    )
    run = Run(
        MARKUP, card, {MARKUP: 1}, overlay(Rules(), {"strategies": {"a": {"names": [MARKUP]}}})
    )

    html = report_html(MARKUP, {"Alerts": MARKUP}, [run, run], {"Rows left out": [MARKUP]})

    assert all(f"<{tag}>&lt;img src=&#34;x&#34;&gt;</{tag}>" in html for tag in ("h1", "h3", "dd"))
    assert not re.search(r'<img|<script|<link|url\(|@import|href="[^#]', html)


def test_a_backtest_says_nothing_of_a_traders_answers():
    html = report(unanswered(2, -1, -1))

    assert "Who is making money: the gates or the committee?" in html
    assert not re.search("your Takes|Overriding|The delay|you took", html)


def test_rules_files_are_compared_and_the_account_size_is_not_given_away():
    strict = {"gates": {"min_score": 80}, "risk": {"account_size": 54321}}

    html = report(unanswered(2, -1), unanswered(2), rules=({}, strict))

    assert all(text in html for text in ("0.toml <b>+1.0R", "1.toml <b>+2.0R", "the luckiest"))
    assert '"differs"><th scope="row">gates.min_score</th><td>60</td><td>80</td>' in html
    assert ("risk.account_size" in html, "54321" in html) == (True, False)


def test_an_empty_report_accounts_for_every_ungraded_signal():
    reasons = {f"no bars for T{n}": 2 for n in range(13)}

    html = report(scorecard_of(admitted()), ungraded=reasons)

    assert "Nothing was graded, with 1 signal pending." in html
    assert "<dt>2 signals</dt><dd>No bars for T6</dd>" in html
    assert "<dt>6 signals</dt><dd>For 3 other reasons</dd>" in html


def test_a_run_with_failed_steps_says_so_above_its_figures():
    html = report_html("Backtest", {}, [Run("mine", unanswered(2), {}, Rules(), 3)], {})

    assert "incomplete:</b> 3 steps failed under mine" in html.partition("</header>")[0]
