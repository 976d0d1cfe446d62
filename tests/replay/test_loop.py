import json
import random
from datetime import timedelta

import pytest

from services.replay import loop
from shared.events.bus_events import EntryDeadLettered
from shared.events.decisions import CardExpired
from shared.events.lessons import LessonLearned
from shared.events.model_calls import CallFinished
from shared.events.outcomes import SignalGraded
from shared.events.recommendations import RecommendationMade
from shared.events.verdicts import SignalAdmitted, SignalRejected, Verdict
from shared.events.whales import WhaleExpired
from shared.market import deadlines
from tests.fakes.models import Reply, fake_models
from tests.replay.past import WARM_UP_DAYS, made_up_past, sessions, walk
from tests.replay.runs import backtest, only


@pytest.fixture
def replay(make_settings, tmp_path):
    """`await replay(past)` gives every event of a backtest."""
    runs = iter(range(9))

    async def replay(past, **variables):
        file, bars = past.save(tmp_path / f"run-{next(runs)}")
        run = await backtest(file, make_settings(COMMITTEE_MARKET_DATA=bars, **variables))
        assert not only(EntryDeadLettered, run.events)
        return run.events

    return replay


def changed_after(past, moment):
    """Every bar that had not closed by then is another, the one that was forming included."""
    dice, bars = random.Random(7), {}
    for ticker, old in past.bars.items():
        known = [bar for bar in old if bar.closes_at <= moment]
        spans = [bar[:2] for bar in old[len(known) :]]
        bars[ticker] = known + walk(dice, spans, known[-1].close * 0.9, 0.02)
    return past._replace(bars=bars)


@pytest.mark.parametrize(
    ("bars_a_day", "hours_in"),
    [(1, 6.49), (1, 6.5), (1, 18), (13, 3.2)],
    ids=["just before the bell", "at the bell", "at night", "within a half-hour bar"],
)
async def test_changing_every_bar_after_a_time_changes_nothing_before_it(
    replay, bars_a_day, hours_in
):
    past = made_up_past(days=16, a_day=3, tickers=3, bars_a_day=bars_a_day)
    for alert in past.alerts:  # Near levels, so that trades end within days.
        step = alert["price"] * (0.01 if alert["direction"] == "LONG" else -0.01)
        alert |= {"score": 90, "stop": alert["price"] - step, "target": alert["price"] + 2 * step}
    moment = sessions(WARM_UP_DAYS + 13)[-1].opens + timedelta(hours=hours_in)
    just_then = {"ticker": "SPY", "score": 90, "timenow": moment.isoformat()}  # With no price.
    past.alerts.extend(just_then | {"direction": side} for side in ("LONG", "SHORT"))

    real, other = await replay(past), await replay(changed_after(past, moment))

    before = [event for event in real if event.at <= moment]
    assert before == [event for event in other if event.at <= moment]
    cards = only(RecommendationMade, before)
    assert any(card.context.hindsight.on_ticker for card in cards)
    assert cards[-1].at == moment
    for kind in Verdict, RecommendationMade, SignalGraded, LessonLearned:
        assert only(kind, before)
        assert only(kind, real) != only(kind, other)


async def test_the_regime_at_an_alert_is_that_of_its_own_time(replay):
    past = made_up_past(days=3, a_day=2, tickers=9)
    for alert in past.alerts:
        alert["score"] = 90
    panic = past.bars["VIX"][WARM_UP_DAYS]
    past.bars["VIX"][WARM_UP_DAYS] = panic._replace(high=50, close=50)

    verdicts = only(Verdict, await replay(past))

    assert [each.regime.defcon == "RED" for each in verdicts] == [0, 0, 1, 1, 0, 0]
    assert [type(each) for each in verdicts[1:3]] == [SignalAdmitted, SignalRejected]


async def test_a_source_is_waited_for_however_long_it_really_takes(replay, monkeypatch):
    past = made_up_past(days=1, a_day=3, tickers=3)
    at_leisure = await replay(past)
    monkeypatch.setattr(deadlines, "DEADLINE_SECONDS", 1e-9)

    assert await replay(past) == at_leisure


async def test_timers_fire_at_their_own_times_and_nothing_is_printed_or_drawn(
    replay, capsys, tmp_path
):
    past = made_up_past(days=1, a_day=2, tickers=2)
    past.alerts[0] |= {"score": 90}
    past.alerts[1] |= {"alert_type": "whale"}

    events = await replay(past)

    [card], [expiry] = only(RecommendationMade, events), only(CardExpired, events)
    assert expiry.at == card.expires_at
    [whale] = only(WhaleExpired, events)
    assert whale.at - whale.signal.fired_at == timedelta(minutes=30)
    assert card.signal.ticker not in capsys.readouterr().out
    assert not (tmp_path / "data").exists()


async def test_todays_positions_defcon_line_and_calendar_are_not_those_of_the_past(
    replay, tmp_path
):
    past = made_up_past(days=1, a_day=1, tickers=1)
    past.alerts[0] |= {"score": 90}
    (calendar := tmp_path / "data" / "calendar").mkdir(parents=True)
    earnings = {"date": past.alerts[0]["timenow"][:10], "ticker": "ZAA", "type": "earnings"}
    (calendar / "earnings.json").write_text(json.dumps([earnings]))
    (tmp_path / "data" / "SESSION-STATE.md").write_text("DEFCON: RED\n")

    [card] = only(RecommendationMade, await replay(past))

    for fact in card.context.book, card.context.ticker_events, card.context.macro_events:
        assert fact.status == "unavailable"
        assert "a replay cannot know" in fact.note


@pytest.mark.parametrize(
    ("rules", "calls"),
    [
        ("daily_calls = 6", range(6, 7)),
        ("daily_usd = 2\n[llm.prices]\nsmall = { input = 100, output = 0 }", range(4, 21)),
    ],
)
async def test_a_whole_run_gets_only_one_days_caps_on_models(replay, tmp_path, rules, calls):
    past = made_up_past(days=5, a_day=1, tickers=3)
    for alert in past.alerts:
        alert["score"] = 90
    (file := tmp_path / "rules.toml").write_text(f"[llm]\n{rules}")

    async with fake_models(lambda _: Reply("No opinion.")) as server:
        events = await replay(
            past, COMMITTEE_LLM="openai:small", COMMITTEE_RULES=file, **server.env
        )

    finished = only(CallFinished, events)
    assert len(server.requests) == len(finished)
    assert len(finished) in calls
    assert len({call.day for call in finished}) > 1
    assert sum(call.counted_usd or 0 for call in finished) <= 2
    assert len(only(RecommendationMade, events)) == len(only(SignalAdmitted, events)) > 3


async def test_a_step_that_fails_is_a_dead_letter_and_the_other_signals_go_on(
    make_settings, tmp_path, monkeypatch
):
    past = made_up_past(days=1, a_day=2, tickers=2)
    for alert, ticker in zip(past.alerts, ("ZAA", "SPY"), strict=True):
        alert |= {"ticker": ticker, "price": None, "score": 90}
    file, bars = past.save(tmp_path)
    build_context = loop.build_context

    async def with_a_bug(bus, sources, signal, *rest):  # No input is known to make a step fail.
        if signal.ticker == "ZAA":
            raise ZeroDivisionError("a bug")
        return await build_context(bus, sources, signal, *rest)

    monkeypatch.setattr(loop, "build_context", with_a_bug)

    events = (await backtest(file, make_settings(COMMITTEE_MARKET_DATA=bars))).events

    failed, other = only(SignalAdmitted, events)
    [letter] = only(EntryDeadLettered, events)
    assert (letter.subject, letter.error) == (failed.subject, "ZeroDivisionError: a bug")
    assert [each.subject for each in only(RecommendationMade, events)] == [other.subject]
    assert len(only(SignalGraded, events)) == 2
