import asyncio
import random
from datetime import timedelta
from typing import get_args

import pytest
from msgspec.structs import replace

from services.gatekeeper.worker import worker
from services.replay.record import Record
from services.replay.whatif import what_if
from services.replay.whatif_text import findings
from shared.bus import Bus
from shared.bus.history import last_seq
from shared.bus.sequential_runner import SequentialRunner
from shared.config.rules import GateRules, Rules
from shared.config.rules_file import overlay
from shared.events.alerts import AlertType, Override
from shared.events.outcomes import GradePending
from shared.events.recommendations import Evidence, EvidencePoint
from shared.events.regime import Bias, Defcon
from shared.events.verdicts import SignalAdmitted, SignalRejected, SignalVerdict
from tests.approvals.cards import TRADER
from tests.builders import NOW, a_regime, a_signal, admitted, observed, received, recommended
from tests.lessons.notes import graded
from tests.processes import committee, committee_json
from tests.replay.past import made_up_past
from tests.support import FakeClock, stored

ZONES = ("UTC", "America/New_York", "Asia/Tokyo")


def gates(**keys):
    return Rules(gates=GateRules(**keys))


def rejected(signal, reason="Score 50 below threshold 60"):
    return SignalRejected(at=NOW, regime=a_regime(), signal=signal, gate="score", reason=reason)


WEAK, STRONG = a_signal(id="weak", score=50), a_signal(id="strong")
A_DAY = [rejected(WEAK), admitted(STRONG), rejected(a_signal("AMD", score=55))]
NO_BARS = GradePending(at=NOW, signal_id="sig_AMD", reason="no bars", kind="bars")
GRADES = [graded(WEAK, "LOSS", -1), graded(STRONG, "WIN", 2), NO_BARS]


def test_a_signal_that_is_admitted_makes_a_duplicate_of_a_later_one():
    report = what_if(Record(A_DAY + GRADES), gates(min_score=50), Rules())

    assert [(f.signal_id, f.now, f.knock_on, f.r) for f in report.flips] == [
        ("weak", "admitted", False, -1),
        ("strong", "rejected", True, 2),
        ("sig_AMD", "admitted", False, None),
    ]
    assert report.flips[1].now_reason == "Duplicate SPY_BEARISH already processed today"
    assert (report.r_change, report.ungraded) == (-3, 1)


def test_a_signal_that_is_rejected_makes_room_under_the_cap():
    day = [admitted(STRONG), rejected(a_signal("AMD", score=90), "Daily cap reached (1/1)")]

    report = what_if(Record(day), gates(daily_cap=1, min_score=80), gates(daily_cap=1))

    assert [(f.now, f.knock_on) for f in report.flips] == [("rejected", False), ("admitted", True)]


def test_flips_that_the_rules_in_force_would_give_too_are_marked():
    report = what_if(Record(A_DAY), gates(min_score=50), gates(min_score=55))

    assert [flip.under_current_rules for flip in report.flips] == [False, False, True]


@pytest.mark.parametrize(
    ("results", "days_apart", "reading"),
    [
        ([2, 2, 2, -1] * 10, 7, "These rules did better (+1.25R a trade, +"),
        ([-1] * 40, 7, "These rules did worse (-1.00R a trade, -"),
        ([2, -1, 2, -1, -1] * 8, 7, "That could be luck (+0.20R a trade, -"),
        ([2, 2, 2, -1] * 10, 1, "That is too few to judge by (40 trades, worth 3 blocks)."),
    ],
)
def test_a_change_in_r_says_whether_it_could_be_luck(results, days_apart, reading):
    times = [NOW + timedelta(days=days_apart * n) for n in range(len(results))]
    signals = [a_signal(id=f"s{n}", score=50, fired_at=at) for n, at in enumerate(times)]
    verdicts = [replace(rejected(signal), at=signal.fired_at) for signal in signals]
    grades = [graded(each, r=r) for each, r in zip(signals, results, strict=True)]

    report = what_if(Record(verdicts + grades), gates(min_score=50), Rules())

    assert list(findings(report))[-1].startswith(reading)


def test_a_quick_stop_does_not_count_until_the_slower_trades_of_its_day_have_ended():
    slow = A_DAY[2].signal
    review = replace(rejected(a_signal("KO", override=Override(by=TRADER))), gate="halted")
    events = [review, A_DAY[0], A_DAY[2], graded(WEAK), replace(NO_BARS, kind="open")]
    won = graded(slow, "WIN", 2, known_at=NOW + timedelta(days=5))

    early = what_if(Record(events), gates(min_score=50), Rules())
    later = what_if(Record([*events, won]), gates(min_score=50), Rules())

    assert (early.r_change, early.deferred, early.mean_r_change.count) == (0, 1, 0)
    assert "Change in R: unknown, as no flip counts yet." in findings(early)
    assert (later.r_change, later.deferred) == (1, 0)


def test_other_weights_list_the_calls_that_would_change():
    evidence = Evidence(points=(EvidencePoint("any_alert", 1),))
    signals = [a_signal(ticker, strategy="dip") for ticker in ("AMD", "MU", "SPY", "IBM")]
    cards = [
        recommended(signals[0], "WATCHING", evidence=evidence),
        recommended(signals[1], "WATCHING", evidence=replace(evidence, concerns=("chasing",))),
        recommended(signals[2], "WATCHING"),
        recommended(signals[3], "WATCHING", evidence=evidence, made_by="models"),
    ]
    record = Record([*map(admitted, signals), *cards, *map(graded, signals)])
    current = overlay(Rules(), {"strategies": {"dip": {"hold": "3d"}}})
    tried = overlay(current, {"strategies": {"dip": {"weights": {"any_alert": 5}}}})

    report = what_if(record, tried, current)

    assert [(c.ticker, c.was, c.now) for c in report.calls.changed] == [("AMD", "WATCHING", "TAKE")]
    assert (report.calls.cards, report.calls.skipped, report.calls.r_change) == (2, 2, -1)
    assert [change.key for change in report.changes] == ["[strategies.dip.weights] any_alert"]
    assert what_if(record, current, tried).calls.r_change == 1


def test_on_a_backtests_folder_it_agrees_with_backtests_under_those_rules(tmp_path):
    alerts, bars = made_up_past(days=8, a_day=5, tickers=6).save(tmp_path)
    files = {"base": "", "strict": "[gates]\nmin_score = 80", "keen": "[weights]\nany_alert = 3"}
    for name, text in files.items():
        (tmp_path / f"{name}.toml").write_text(text)
    rules = [word for name in files for word in ("--rules", f"{name}.toml")]
    words = ("backtest", str(alerts), "--out", "out", *rules)
    base, strict, keen = committee_json(*words, COMMITTEE_MARKET_DATA=str(bars))["runs"]

    runs = committee_json("whatif", "--from", "out/base", *rules)["runs"]
    card = committee_json("scorecard", "--from", "out/base")

    def takes_r(run):
        return run["scorecard"]["ways"]["committee"]["total_r"]

    net = sum(1 if flip["now"] == "admitted" else -1 for flip in runs[1]["flips"])
    assert (runs[0]["flips"], runs[0]["calls"]) == ([], None)
    assert net == strict["admitted"] - base["admitted"] != 0
    assert (
        0 != runs[2]["calls"]["r_change"] == pytest.approx(takes_r(keen) - takes_r(base), abs=0.01)
    )
    assert card == base["scorecard"]


def any_rules(dice, min_score):
    return gates(
        min_score=min_score,
        min_confidence=dice.choice((0.5, 0.8)),
        max_age_minutes=dice.choice((10, 30)),
        daily_cap=dice.choice((2, 5, 50)),
        counter_bias_score=dice.choice((60, 90)),
        day_timezone=dice.choice(ZONES),
        market_hours_only=dice.random() < 0.3,
    )


def any_alert(dice, now):
    signal = a_signal(
        dice.choice(("SPY", "AMD", "MU")),
        dice.choice(("BULLISH", "BEARISH")),
        id=f"sig_{dice.randrange(120)}",  # So that some are added again.
        alert_type=dice.choice(get_args(AlertType)),
        asset=dice.choice(("stock", "forex")),
        score=dice.choice((None, 50, 70, 95)),
        confidence=dice.choice((None, 0.6, 0.9)),
        timeframe=dice.choice((None, "15m", "1h")),
        fired_at=now - timedelta(minutes=dice.choice((0, 0, 0, 20, 45))),
        override=Override(by=TRADER) if dice.random() < 0.1 else None,
    )
    return received(signal, at=now)


async def really_judged(redis_url, namespace, seed, rules):
    """The real worker's verdicts on some days of alerts, which the seed alone decides."""
    dice, clock = random.Random(seed), FakeClock()
    async with Bus(redis_url, namespace, clock) as bus:
        await (gatekeeper := SequentialRunner(bus, [worker(rules)])).join()
        for _ in range(16):
            clock.advance(hours=dice.uniform(0, 6))
            regime = observed(dice.choice(get_args(Bias)), dice.choice(get_args(Defcon)), clock.now)
            await bus.append(regime, *(any_alert(dice, clock.now) for _ in range(10)))
            await gatekeeper.drain()
        return await stored(bus, SignalVerdict)


@pytest.mark.parametrize("seed", range(8))
async def test_the_flips_are_what_the_real_gatekeeper_does_differently(redis_url, namespace, seed):
    dice = random.Random(seed)
    current, tried = (any_rules(dice, score) for score in dice.sample((40, 60, 80), 2))
    recorded = await really_judged(redis_url, namespace, seed, current)
    otherwise = await really_judged(redis_url, f"{namespace}-tried", seed, tried)

    differ = [
        (new.subject, new.at, getattr(new, "reason", None))
        for old, new in zip(recorded, otherwise, strict=True)
        if isinstance(old, SignalAdmitted) != isinstance(new, SignalAdmitted)
    ]
    flips = what_if(Record(recorded), tried, current).flips
    assert [(flip.signal_id, flip.at, flip.now_reason) for flip in flips] == differ != []
    assert what_if(Record(recorded), current, current).flips == []
    assert what_if(Record(otherwise), tried, tried).flips == []


async def test_the_command_lists_the_flips_and_writes_nothing(
    real_bus, redis_url, namespace, tmp_path
):
    await real_bus.append(*A_DAY, *GRADES)
    before = await last_seq(real_bus), await real_bus.connection.call("KEYS", f"{namespace}:*")
    text = "[gates]\r\nmin_score = 50\r\n[risk]\r\nmax_contracts = 9\r\n"
    (tmp_path / "tried.toml").write_text(text, encoding="utf-16")
    words, env = ("whatif", "--rules", "tried.toml"), {"REDIS_URL": redis_url}
    env["COMMITTEE_NAMESPACE"] = namespace

    report, printed = await asyncio.gather(
        asyncio.to_thread(committee_json, *words, **env),
        asyncio.to_thread(committee, *words, **env),
    )

    assert [flip["signal_id"] for flip in report["flips"]] == ["weak", "strong", "sig_AMD"]
    assert "[risk] max_contracts: 3 to 9, which cannot flip a verdict" in printed.stdout
    assert "Change in R: -3.00 from 2 graded, with 1 ungraded left out" in printed.stdout
    assert await last_seq(real_bus) == before[0]
    assert set(await real_bus.connection.call("KEYS", f"{namespace}:*")) == set(before[1])
    assert not list(tmp_path.glob("data/*"))


def test_a_bad_file_is_refused_by_its_cause(tmp_path):
    (tmp_path / "tried.toml").write_text("[gates]\nmin_scor = 50\n")

    done = committee("whatif", "--rules", "tried.toml")

    assert (done.returncode, done.stdout) == (1, "")
    assert "did you mean [gates] min_score?" in done.stderr
