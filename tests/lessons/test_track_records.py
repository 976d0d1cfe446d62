"""How calls like a card's have done, and that the scorecard says the same."""

import random
from datetime import timedelta
from operator import attrgetter

import pytest
from msgspec.structs import replace

from services.context import past_outcomes
from services.context.past_outcomes import follow_history, read_past_outcomes
from services.projector.log_lines import recommendation_line
from shared.bus import Bus
from shared.events.alerts import Override
from shared.events.outcomes import GradePending
from shared.render.recommendation_card import recommendation_card
from shared.store.read_models import ReadModels
from shared.views.scorecard_text import scorecard_lines
from shared.views.track_records import TrackRecords
from tests.approvals.cards import TRADER
from tests.builders import NOW, a_context, a_signal, admitted, recommended
from tests.shared.graded import another, graded, scorecard_of

DIP = a_signal(declared="dip")


def trade(r, call="TAKE", conviction="MEDIUM", days_ago=7, days_held=2, **fields):
    signal, at = another(**{"declared": "dip"} | fields), NOW - timedelta(days=days_ago)
    made = recommended(signal, call, at)
    pivot = replace(made.seats.pivot, conviction=conviction)
    made = replace(made, seats=replace(made.seats, pivot=pivot))
    return [admitted(signal, at), made, graded(signal, r, at=at + timedelta(days=days_held))]


def weekly(results, *args, **fields):
    trades = (trade(r, *args, days_ago=7 * n, **fields) for n, r in enumerate(results, 1))
    return [event for events in trades for event in events]


def folded(events):
    records = TrackRecords()
    for event in sorted(events, key=attrgetter("at")):
        records.apply(event)
    return records


def card_says(past):
    """Of a TAKE with MEDIUM conviction."""
    made = recommended(DIP, context=a_context(hindsight=past))
    lines = recommendation_card(made, NOW).sections[-1].lines
    text = recommendation_line(made)["track_record"]["text"]
    assert text == " ".join(f"{line.text}." for line in lines)
    return lines


@pytest.mark.parametrize(
    ("events", "start"),
    [
        (list, "Too few to know: no earlier TAKE from dip has a result yet"),
        (lambda: weekly([2, -1, None]), "Too few to know: 2 TAKE cards from dip"),
        (
            lambda: [event for _ in range(12) for event in trade(2)],
            "Too few to know: 12 TAKE cards from dip, too close in time",
        ),
        (
            lambda: weekly([2, -1] * 10) + weekly([2] * 10, "TAKE", "HIGH"),
            "20 TAKE cards of MEDIUM conviction from dip: +0.50R a trade on the underlying (-0.",
        ),
        (
            lambda: weekly([2] * 5) + weekly([-1] * 10, "TAKE", "HIGH", declared="DIP"),
            "Too few just like it. 15 TAKE cards of any conviction from dip: +0.00R",
        ),
        (
            lambda: weekly([2]) + weekly([-1] * 14, declared="other") + weekly([2] * 20, "PASS"),
            "Too few just like it. 15 TAKE cards of MEDIUM conviction from all strategies: -0.80R",
        ),
    ],
)
def test_a_card_names_the_narrowest_record_that_can_be_judged(events, start):
    assert card_says(folded(events()).past_outcomes(DIP))[0].text.startswith(start)


@pytest.mark.parametrize(
    ("takes", "others", "words", "warns"),
    [
        ([2, -1] * 10, [2] * 3, "Too few to know whether the committee's TAKEs", False),
        ([2, -1] * 10, [2, 2, -1] * 7, "have not beaten the rest: a difference of -0.50R", True),
        ([2, 2, -1] * 7, [2, -1] * 10, "have not beaten the rest by more than luck could", True),
        ([-1] * 30, [2] * 30, "did worse than the rest: a difference of -3.00R", True),
        ([2] * 30, [-1] * 30, "did better than the rest: a difference of +3.00R", False),
    ],
)
def test_the_card_and_the_scorecard_say_whether_takes_beat_the_rest(takes, others, words, warns):
    events = weekly(takes) + weekly(others, "PASS") + weekly([2] * 30, declared="other")

    _, line = card_says(folded(events).past_outcomes(DIP))

    assert (words in line.text, line.warning) == (True, warns)
    scorecard = " ".join(" ".join(scorecard_lines(scorecard_of(*events))).split())
    assert line.text.replace(" from dip", "") in scorecard


def test_a_quick_stop_counts_only_once_the_slower_trades_of_its_day_have_ended():
    stop, (*opened, win) = trade(-1, days_held=1), trade(2, days_held=6)

    assert folded(stop + opened).past_outcomes(DIP).calls == ()
    assert folded(stop + opened).past_outcomes(DIP).on_ticker is None
    record = folded([*stop, *opened, win]).past_outcomes(DIP).on_ticker
    assert (record.count, record.wins, record.mean_r) == (2, 1, 0.5)


def a_history(dice):
    events = []
    for _ in range(400):
        fields = {"hold": dice.choice(["2h", "3d", "3d", "6w"]), "declared": dice.choice("ab")}
        if dice.random() < 0.1:
            fields["override"] = Override(by=TRADER, of=f"rejected{dice.randrange(15)}")
        r = dice.choice([-1, -1, 2, None, round(dice.gauss(0, 1), 2)])
        call = dice.choice(["TAKE", "PASS"]), dice.choice(["HIGH", "MEDIUM", "MEDIUM"])
        held = dice.uniform(0.1, {"2h": 0.2, "3d": 4, "6w": 40}[fields["hold"]])
        *opened, grade = trade(r, *call, dice.uniform(0, 700), held, **fields)
        stuck = GradePending(at=grade.at, signal_id=grade.subject, reason="No bars", kind="bars")
        events += [*opened, stuck if dice.random() < 0.05 else grade]
    return sorted(events, key=attrgetter("at"))


@pytest.mark.parametrize("seed", range(2))
def test_at_every_time_the_figures_are_the_scorecards(seed):
    events, records, compared = a_history(random.Random(seed)), TrackRecords(), 0
    checks = [n for n, event in enumerate(events) if event.stream == "outcomes"][::30]
    for n, event in enumerate(events):
        records.apply(event)
        past = records.past_outcomes(a_signal(declared="a"))
        if n not in checks:
            continue
        card = scorecard_of(*events[: n + 1])
        assert past == folded(events[: n + 1]).past_outcomes(a_signal(declared="a"))
        if "a" in card.takes_by_strategy:
            assert past.takes == card.takes_by_strategy["a"]
        for each in records.past_outcomes(a_signal(declared="new")).calls:
            if each.conviction:
                found = card.by_conviction[each.action][each.conviction].mean_r
                expected = found.count, found.value, found.low, found.high
                assert (each.count, each.mean_r, each.low_r, each.high_r) == pytest.approx(
                    expected, abs=1.5e-4
                )
                compared += 1
    assert compared > 20


async def test_the_desk_reads_the_grades_that_it_has_stored_and_then_each_new_one(real_bus):
    await real_bus.append(*trade(2, days_ago=20))
    before = await read_past_outcomes(real_bus, DIP, NOW)
    await real_bus.append(*trade(-1))

    after = await read_past_outcomes(real_bus, DIP, NOW)

    assert [each.calls[0].count for each in (before, after)] == [1, 2]


async def test_after_a_restart_the_record_starts_from_the_store(redis_url, namespace, tmp_path):
    events, signal = a_history(random.Random(5)), a_signal(declared="a")
    async with Bus(redis_url, namespace, archive=tmp_path / "archive") as bus:
        await bus.append(*events[:900])
        await ReadModels(bus).update()
        # Only the store now has the earliest cards.
        await bus.connection.call("XTRIM", bus.connection.prefix + "recommendations", "MAXLEN", 9)
        await bus.append(*events[900:])

        await follow_history(bus)

        assert await read_past_outcomes(bus, signal, NOW) == folded(events).past_outcomes(signal)


async def test_a_card_does_not_wait_for_a_long_history_and_says_so(real_bus, monkeypatch):
    monkeypatch.setattr(past_outcomes, "LOAD_SECONDS", 0)
    monkeypatch.setattr(past_outcomes, "MIN_WAIT_SECONDS", 0)
    await real_bus.append(*trade(2))

    [line] = card_says(await read_past_outcomes(real_bus, DIP, NOW))
    await follow_history(real_bus)

    assert line.text == "Unknown: earlier grades are still being read after a restart"
    assert (await read_past_outcomes(real_bus, DIP, NOW)).on_ticker.count == 1
