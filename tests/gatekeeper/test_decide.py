from datetime import UTC, date, datetime, timedelta

import pytest

from services.gatekeeper.decide import day_so_far, judge, judge_all
from shared.config.rules import CardRules, GateRules, Rules
from shared.events.alerts import Breaker, BreakerReceived, Override, WhaleEvidence
from shared.events.notices import NoticeRequested
from shared.events.verdicts import BreakerStored, SignalAdmitted, SignalRejected, WhaleRouted
from tests.approvals.cards import TRADER
from tests.builders import NOW, a_regime, a_signal, admitted, received

PRE_QUALIFIED = ["sniper", "scout_early_warning", "exhaustion", "whale_flow_confirmed"]
A_FULL_DAY = [admitted(a_signal(f"T{n}")) for n in range(20)]


def verdict_on(signal, bias="NEUTRAL", defcon="GREEN", *, after=(), now=NOW, **gates):
    day = day_so_far(now, a_regime(bias, defcon), after, Rules())
    return judge(received(signal), day, Rules(gates=GateRules(**gates)))


def outcome(*args, **kwargs):
    """ "PASS", or the reason for the rejection."""
    verdict = verdict_on(*args, **kwargs)
    return "PASS" if isinstance(verdict, SignalAdmitted) else verdict.reason


def an_ict(confidence=0.9, ticker="XAUUSD", direction="BULLISH", **fields):
    fields = {"asset": "forex", "timeframe": "4h", "score": None} | fields
    return a_signal(ticker, direction, alert_type="ict", confidence=confidence, **fields)


@pytest.mark.parametrize(
    ("score", "expected"),
    [
        (75, "PASS"),
        (60, "PASS"),
        (59.9, "Score 59.9 below threshold 60"),
        (45, "Score 45 below threshold 60"),
        (0, "Score 0 below threshold 60"),
        (None, "Score missing, so below threshold 60"),
    ],
)
def test_a_scanner_signal_needs_a_score_of_60(score, expected):
    assert outcome(a_signal(score=score)) == expected


def test_the_sample_alert_costs_no_real_one_its_place():
    sample = a_signal(id="sample", strategy="sample_alert")

    assert outcome(a_signal(), after=[admitted(sample)], daily_cap=1) == "PASS"
    assert outcome(sample, after=[admitted(a_signal())]) == "PASS"
    assert outcome(sample, after=[admitted(sample)]).startswith("Duplicate")


def test_a_signal_older_than_30_minutes_is_rejected():
    assert outcome(a_signal(fired_at=NOW - timedelta(minutes=30))) == "PASS"
    assert outcome(a_signal(fired_at=NOW - timedelta(minutes=31))) == (
        "Signal age 31m exceeds 30m limit"
    )


def test_the_same_side_of_a_ticker_is_admitted_once_a_day():
    earlier = [admitted(a_signal("SPY", "BEARISH"))]

    assert outcome(a_signal("SPY", "BEARISH"), after=earlier) == (
        "Duplicate SPY_BEARISH already processed today"
    )
    assert outcome(a_signal("SPY", "BULLISH"), after=earlier) == "PASS"


def test_the_21st_signal_of_the_day_is_rejected():
    assert outcome(a_signal(), after=A_FULL_DAY[:19]) == "PASS"
    assert outcome(a_signal(), after=A_FULL_DAY) == "Daily cap reached (20/20)"


@pytest.mark.parametrize(
    ("defcon", "bias", "side", "expected"),
    [
        ("RED", "NEUTRAL", "BULLISH", "DEFCON RED: BULLISH signals blocked"),
        ("RED", "NEUTRAL", "BEARISH", "PASS"),
        (
            "ORANGE",
            "URSA_MINOR",
            "BULLISH",
            "DEFCON ORANGE + URSA_MINOR: blocking non-aligned BULLISH",
        ),
        ("ORANGE", "URSA_MINOR", "BEARISH", "PASS"),
        (
            "ORANGE",
            "TORO_MAJOR",
            "BEARISH",
            "DEFCON ORANGE + TORO_MAJOR: blocking non-aligned BEARISH",
        ),
        ("ORANGE", "NEUTRAL", "BULLISH", "PASS"),
        ("YELLOW", "URSA_MINOR", "BULLISH", "PASS"),
    ],
)
def test_defcon_blocks_a_side_whatever_its_score(defcon, bias, side, expected):
    assert outcome(a_signal("SPY", side, score=99), bias, defcon) == expected


@pytest.mark.parametrize(
    ("bias", "side", "score", "passes"),
    [
        ("TORO_MAJOR", "BEARISH", 65, False),
        ("TORO_MAJOR", "BEARISH", 80, True),
        ("TORO_MAJOR", "BEARISH", 85, True),
        ("TORO_MINOR", "BULLISH", 60, True),
        ("URSA_MINOR", "BULLISH", 79.5, False),
        ("NEUTRAL", "BULLISH", 60, True),
        ("NEUTRAL", "BEARISH", 60, True),
    ],
)
def test_going_against_the_bias_takes_a_score_of_80(bias, side, score, passes):
    refusal = f"Counter-bias {side} in {bias} requires score ≥80, got {score}"

    assert outcome(a_signal("SPY", side, score=score), bias) == ("PASS" if passes else refusal)


@pytest.mark.parametrize("kind", PRE_QUALIFIED)
@pytest.mark.parametrize("score", [40, None])
def test_a_pre_qualified_alert_skips_the_score_and_bias_filters(kind, score):
    assert outcome(a_signal("SPY", "BEARISH", alert_type=kind, score=score), "TORO_MAJOR") == "PASS"


@pytest.mark.parametrize("kind", PRE_QUALIFIED)
def test_a_pre_qualified_alert_meets_every_other_filter(kind):
    signal = a_signal("SPY", "BULLISH", alert_type=kind, score=None)

    assert verdict_on(signal, now=NOW + timedelta(hours=1)).gate == "age"
    assert verdict_on(signal, after=[admitted(signal)]).gate == "duplicate"
    assert verdict_on(signal, after=A_FULL_DAY).gate == "daily_cap"
    assert verdict_on(signal, defcon="RED").gate == "defcon"


def test_the_first_failing_filter_gives_the_reason():
    def gate(score=65, minutes_old=0, after=(), defcon="GREEN"):
        fired_at = NOW - timedelta(minutes=minutes_old)
        signal = a_signal("T0", "BULLISH", score=score, fired_at=fired_at)
        return verdict_on(signal, "URSA_MAJOR", defcon, after=after).gate

    heard = [*A_FULL_DAY, admitted(a_signal("T0", "BULLISH"))]
    assert gate(score=10, minutes_old=99, after=heard, defcon="RED") == "score"
    assert gate(minutes_old=99, after=heard, defcon="RED") == "age"
    assert gate(after=heard, defcon="RED") == "duplicate"
    assert gate(after=A_FULL_DAY, defcon="RED") == "daily_cap"
    assert gate(defcon="RED") == "defcon"
    assert gate() == "bias_alignment"


def test_a_whale_alert_is_routed_away_from_the_committee():
    whale = a_signal(alert_type="whale_hunter", score=None)

    assert isinstance(verdict_on(whale, after=A_FULL_DAY), WhaleRouted)


def test_a_circuit_breaker_is_stored_as_context():
    breaker = Breaker(trigger="vix_spike", fired_at=NOW)
    alert = BreakerReceived(at=NOW, signal_id="cb", breaker=breaker)

    verdict = judge(alert, day_so_far(NOW, a_regime(), [], Rules()), Rules())

    assert verdict == BreakerStored(at=NOW, regime=a_regime(), signal_id="cb", breaker=breaker)


def test_an_ict_alert_needs_a_confidence_of_070():
    assert outcome(an_ict(0.70)) == "PASS"
    assert outcome(an_ict(0.69)) == "Confidence 0.69 below threshold 0.70"


def test_an_ict_alert_is_a_duplicate_only_on_the_same_timeframe():
    earlier = [admitted(an_ict(timeframe="4h"))]

    assert outcome(an_ict(timeframe="1h"), after=earlier) == "PASS"
    assert outcome(an_ict(timeframe="4h"), after=earlier) == (
        "Duplicate XAUUSD_BULLISH_4h already processed today"
    )


def test_the_regime_applies_to_an_ict_alert_only_on_a_stock():
    stock = {"ticker": "AAPL", "asset": "stock"}

    assert outcome(an_ict(0.75), "URSA_MAJOR", "RED") == "PASS"
    assert verdict_on(an_ict(0.99, **stock), defcon="RED").gate == "defcon"
    assert outcome(an_ict(0.75, **stock), "URSA_MAJOR").endswith("requires score ≥80, got 75")
    assert outcome(an_ict(0.80, **stock), "URSA_MAJOR") == "PASS"
    assert (
        outcome(an_ict(0.57, **stock), "URSA_MAJOR", min_confidence=0.5, counter_bias_score=57)
        == "PASS"
    )


def test_a_custom_alert_needs_no_score_unless_it_goes_against_the_bias():
    unscored = a_signal("SPY", "BEARISH", alert_type="custom", score=None)

    assert outcome(unscored) == "PASS"
    assert outcome(unscored, "TORO_MINOR").endswith("requires score ≥80, got no score")
    assert outcome(a_signal(alert_type="custom", score=45)) == "Score 45 below threshold 60"


def test_a_closed_market_rejects_stocks_only_when_the_rules_say_so():
    evening = datetime(2026, 3, 10, 21, 0, tzinfo=UTC)
    stock = a_signal(fired_at=evening)

    assert outcome(stock, now=evening) == "PASS"
    assert verdict_on(stock, now=evening, market_hours_only=True).gate == "market_hours"
    assert outcome(a_signal(), market_hours_only=True) == "PASS"
    assert outcome(an_ict(fired_at=evening), now=evening, market_hours_only=True) == "PASS"


def test_the_day_is_counted_in_the_traders_zone():
    late = datetime(2026, 3, 11, 2, 0, tzinfo=UTC)
    signal = a_signal(fired_at=late)

    assert verdict_on(signal, now=late).day == date(2026, 3, 11)
    assert verdict_on(signal, now=late, day_timezone="America/New_York").day == date(2026, 3, 10)


def test_a_card_lasts_as_the_rules_say_and_an_ict_card_half_its_candle():
    def lifetime(signal):
        rules = Rules(cards=CardRules(expire_minutes=1.5))
        return (
            judge(received(signal), day_so_far(NOW, a_regime(), [], Rules()), rules).expires_at
            - NOW
        )

    assert lifetime(a_signal(timeframe="4h")) == timedelta(seconds=90)
    assert lifetime(an_ict(timeframe="4h")) == timedelta(hours=2)
    assert lifetime(an_ict(timeframe=None)) == timedelta(seconds=90)


def test_a_batch_is_judged_in_order_and_reaching_the_cap_posts_one_notice():
    alerts = [received(a_signal(ticker)) for ticker in ("A", "A", "B", "C", "D")]

    events = judge_all(alerts, day_so_far(NOW, a_regime(), A_FULL_DAY[:18], Rules()), Rules())

    assert [type(event) for event in events] == [
        SignalAdmitted,
        SignalRejected,
        SignalAdmitted,
        NoticeRequested,
        SignalRejected,
        SignalRejected,
    ]


def test_an_override_passes_every_gate_and_counts_against_nothing():
    mine = a_signal("T0", "BULLISH", score=10, override=Override(by=TRADER))
    day = day_so_far(NOW, a_regime("NEUTRAL", "RED"), A_FULL_DAY[:19], Rules())

    first, second, _notice = judge_all([received(mine), received(a_signal())], day, Rules())

    assert (type(first), type(second)) == (SignalAdmitted, SignalAdmitted)
    assert first.trails == (mine.id, "@admissions")


def test_the_trader_is_notified_when_a_whale_that_they_confirmed_is_rejected():
    evidence = WhaleEvidence(alert_id="w", fired_at=NOW, confirmed_at=NOW, image="", description="")
    signal = a_signal("XLF", "BULLISH", alert_type="whale_flow_confirmed", whale=evidence)

    _, notice = judge_all(
        [received(signal)], day_so_far(NOW, a_regime(defcon="RED"), [], Rules()), Rules()
    )

    assert notice.text.startswith("DEFCON RED: BULLISH signals blocked")
