"""The scorecard by strategy, side, regime, ticker and hold, and against random entries."""

from datetime import timedelta

import msgspec
import pytest

from shared.events.outcomes import GradePending
from shared.store import queries
from shared.store.read_models import ReadModels
from shared.trading.confidence_intervals import block_length
from shared.views import scorecard_strategies as strategies
from shared.views.scorecard import LeftOut
from shared.views.scorecard_text import scorecard_lines, scorecard_post
from tests.builders import NOW, a_regime, admitted
from tests.shared.graded import another, baseline, carded, each, graded, scorecard_of, stopped
from tests.shared.test_scorecard import BAD, GOOD, review_of, totals


def named(strategy, **fields):
    return another(alert_type="custom", strategy=strategy, **fields)


def trade(r, strategy="LDC", random_r=None, at=NOW, gate="score", regime=None, **fields):
    signal = named(strategy, **fields)
    events = stopped(r, gate, signal, at, regime)
    return events if random_r is None else [*events, baseline(signal, random_r)]


def test_trades_are_cut_by_strategy_side_regime_ticker_and_hold():
    card = scorecard_of(
        *trade(2, "ldc", ticker="ES", asset="future", direction="BULLISH", hold="6w"),
        *trade(-1, "anything", declared="Ldc", hold="90m", regime=a_regime("URSA_MAJOR")),
        *carded(0.5, signal=another(alert_type="sniper", ticker="ES")),
    )

    assert totals(card.by_strategy) == {"Ldc": (2, 1), "sniper": (1, 0.5)}
    assert totals(card.by_side) == {"long": (1, 2), "short": (2, -0.5)}
    assert totals(card.by_strategy_side_regime["Ldc"]["long"]) == {"NEUTRAL": (1, 2)}
    assert totals(card.by_strategy_side_regime["Ldc"]["short"]) == {"URSA_MAJOR": (1, -1)}
    assert totals(card.by_ticker) == {"ES": (1, 0.5), "SPY": (1, -1), "future:ES": (1, 2)}
    assert [*totals(card.by_hold).items()] == [("90m", (1, -1)), ("10d", (1, 0.5)), ("6w", (1, 2))]


def ungraded(days_ago, *kinds):
    signal, at = named("LDC", ticker="QQQ"), NOW - timedelta(days_ago)
    checks = [GradePending(at=at, signal_id=signal.id, kind=kind, reason="") for kind in kinds]
    return [admitted(signal, at), *checks]


def recent_trades():
    """Each ends two days after its signal."""
    return [
        *trade(2, at=NOW - timedelta(6)),
        *trade(-1, at=NOW - timedelta(5)),
        *trade(4, at=NOW - timedelta(4)),
        *trade(0.5, "Scalp", at=NOW - timedelta(3), hold="90m"),
    ]


@pytest.mark.parametrize("kinds", [(), ("card",), ("open",), ("open", "bars")])
def test_a_quick_result_waits_for_the_open_signals_of_its_hold_that_are_as_old(kinds):
    card = scorecard_of(*recent_trades(), *ungraded(5, *kinds))

    assert totals(card.by_strategy) == {"LDC": (1, 2), "Scalp": (1, 0.5)}
    assert (card.by_strategy["LDC"].wins, card.by_strategy["LDC"].pending) == (1, 3)
    assert (card.graded, card.deferred) == (4, 2)
    assert "leave out 2 recent trades" in scorecard_post(card, 0)


@pytest.mark.parametrize(("days_ago", "kinds"), [(5, ["bars"]), (15, ["open"]), (3, ["open"])])
def test_no_trade_waits_for_a_signal_that_cannot_be_graded_or_is_overdue_or_newer(days_ago, kinds):
    card = scorecard_of(*recent_trades(), *ungraded(days_ago, *kinds))

    assert (totals(card.by_strategy)["LDC"], card.deferred) == ((3, 5), 0)


def a_day_of_repeats():
    rejected = named("Breakout", ticker="QQQ")
    return [
        *carded(2, signal=named("Pullback")),
        *trade(4, "PULLBACK", gate="duplicate"),
        *trade(-1, "Breakout", gate="duplicate"),
        *trade(8, "Breakout", gate="duplicate"),
        *stopped(0.5, "score", rejected),
        *trade(16, "Breakout", ticker="QQQ"),
        *carded(32, signal=review_of(rejected)),
        *carded(0.25, signal=named("Breakout", ticker="QQQ")),
    ]


def test_a_strategy_keeps_its_rejections_and_duplicates_of_others_but_not_its_own_repeats():
    card = scorecard_of(*a_day_of_repeats())

    assert [*totals(card.by_strategy).values()] == [(3, -1 + 0.5 + 0.25), (1, 2)]


async def test_the_store_finds_a_repeat_of_a_signal_that_it_read_earlier(real_bus):
    read_models = ReadModels(real_bus)
    for event in (events := a_day_of_repeats()):
        await real_bus.append(event)
        await read_models.update()

    assert await read_models.read(queries.scorecard) == scorecard_of(*events)


def ending(*trades):
    """Signals that all began together, from pairs of an R and the day of the exit."""
    signals = [another() for _ in trades]
    grades = [
        graded(signal, r, "EXPIRED" if abs(r) < 1 else None, exited_at=NOW + timedelta(day))
        for signal, (r, day) in zip(signals, trades, strict=True)
    ]
    return scorecard_of(*map(admitted, signals), *grades).ways["every_signal"]


def test_a_trade_can_make_money_without_reaching_its_target():
    found = ending((2, 1), (0.5, 2), (0, 3), (-1, 4), (-0.25, 5))

    assert (found.wins, found.win_rate.value) == (1, 0.2)
    assert (found.profitable, found.profitable_rate.value) == (2, 0.4)
    assert found.profit_factor == 2.5 / 1.25


def test_with_no_loss_there_is_no_profit_factor():
    card = scorecard_of(*trade(2))

    assert b'"profit_factor":null' in msgspec.json.encode(card.by_strategy)
    assert "no loss" in "".join(scorecard_lines(card))


@pytest.mark.parametrize(
    ("trades", "drawdown"),
    [
        ([(-1, 2), (2, 1), (-1, 4), (2, 5), (0.5, 3), (-1, 6)], 1.5),
        ([(-1, 1), (-1, 2), (3, 3)], 2),
        ([(-1, 1), (2, 1), (-1, 1), (2, 2)], 0),
    ],
)
def test_drawdown_follows_the_exits_from_zero_and_nets_those_on_one_bar(trades, drawdown):
    assert ending(*trades).max_drawdown_r == drawdown


def test_invented_names_are_limited_by_size_and_the_rest_are_added_up():
    invented = [event for n in range(40) for event in trade(n, f"S{n:02}", ticker=f"T{n:02}")]

    card = scorecard_of(*invented, *each([-1, -1], trade, "Zed"), *trade(1, declared="Zeta"))

    assert [*card.by_strategy][:3] == ["Zeta", "Zed", "S00"]
    assert card.left_out["by_strategy"] == LeftOut(22, 22, sum(range(18, 40)))
    assert (len(card.by_ticker), card.left_out["by_ticker"].rows) == (20, 21)
    assert "Left out: 22 smaller rows, with 22 trades and +627.0R" in "".join(scorecard_lines(card))


def test_long_and_unprintable_names_fit_a_terminal_and_a_post():
    names = [f"{n}\x1b[2J\n" + "x" * 200 for n in range(25)]
    card = scorecard_of(*(e for name in names for e in each(GOOD, trade, name, 0)))

    lines = scorecard_lines(card)

    assert all(line.isprintable() and len(line) <= 80 for line in lines)
    assert len(scorecard_post(card, 0)) < 3500


def test_a_strategy_is_compared_with_random_entries_on_the_trades_that_have_them():
    card = scorecard_of(
        *each(GOOD, trade, "Edge", 0),
        *each([-1] * 9, trade, "Edge", ticker="QQQ"),
        *each(GOOD, trade, "Tide", 1.3),
        *each(GOOD, trade, "Maybe", 1.1),
        *each(BAD, trade, "Poor", 0.2),
        *trade(2, "New"),
    )
    edge = card.against_random["Edge"]
    lines = {line.name: line for line in strategies.table(card).lines}

    assert (edge.strategy_r, edge.random_r, edge.difference.count) == (1.25, 0, 40)
    assert strategies.headline(card) == (
        "Better than random entries: Edge. Worse than random entries: Poor. "
        "No better than random entries so far: Tide."
    )
    assert lines["Tide"].reading == "earned 50.0R"
    assert "+1.25R a trade against +1.30R, on 40 trades." in lines["Tide"].note
    assert lines["Maybe"].note.startswith("Not clearly better")
    assert lines["New"].note.startswith("No random entries yet")
    assert lines["Poor"].note in scorecard_post(card, 0)


def test_the_same_weeks_are_less_evidence_for_a_longer_hold():
    holds = ("90m", "10d", "6w", "52w")

    card = scorecard_of(*(e for hold in holds for e in each(GOOD[:36], trade, hold, hold=hold)))

    assert [card.by_hold[hold].mean_r.blocks for hold in holds] == [36, 18, 6, 1]
    assert card.by_strategy["52w"].mean_r.sign == "too few"


def test_a_stray_long_hold_does_not_set_the_blocks_but_many_do():
    assert block_length({1.4: 1000, 364: 1}) == 7
    assert block_length({1.4: 1000, 70: 100}) == 70


def test_a_folded_table_shows_only_its_clear_rows():
    card = scorecard_of(*each(GOOD, trade, ticker="GOOD"), *trade(2, ticker="ONCE"))

    folded = "\n".join(scorecard_lines(card, how_to_unfold="Ask."))

    assert "Signals by ticker: 2 rows, 1 with a clear result" in folded
    assert ("GOOD (earned" in folded, "ONCE" in folded) == (True, False)
    assert "  ONCE (too few)" in scorecard_lines(card)
