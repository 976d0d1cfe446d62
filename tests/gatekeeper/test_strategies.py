"""The trader's own strategies, from the text of rules.toml to the verdict."""

from datetime import datetime, timedelta

import pytest
from msgspec.structs import replace

from services.gatekeeper.decide import day_so_far, judge_all
from services.replay.record import Record
from services.replay.whatif import what_if
from services.replay.whatif_text import show_change
from shared.config.rules import Rules
from shared.config.rules_file import load_rules, overlay
from shared.core.errors import UserError
from shared.events.alerts import WhaleEvidence
from shared.events.verdicts import SignalAdmitted, SignalVerdict, WhaleRouted
from shared.trading.hours import NEW_YORK
from shared.trading.strategies import strategy_for
from tests.builders import NOW, a_regime, a_signal, received

TWO_TIMEFRAMES = """
[strategies.fast]
names = ["Dip Buyer"]
timeframes = ["5m", "60m"]
hold = "90m"

[strategies.slow]
names = "dip buyer"
timeframes = "1d"
hold = "3d"
style = "reversion"
"""


@pytest.fixture
def rules_of(tmp_path):
    def rules_of(text):
        (path := tmp_path / "rules.toml").write_text(text)
        return load_rules(path)

    return rules_of


def alert(strategy, ticker="SPY", direction="BULLISH", **fields):
    fields = {"alert_type": "custom", "score": None, "strategy": strategy} | fields
    return a_signal(ticker, direction, **fields)


def verdicts(rules, *signals, bias="NEUTRAL", defcon="GREEN", now=NOW, after=()):
    alerts = [
        received(replace(signal, id=f"sig_{n}")) for n, signal in enumerate(signals, len(after))
    ]
    day = day_so_far(now, a_regime(bias, defcon), after, rules)
    return [each for each in judge_all(alerts, day, rules) if isinstance(each, SignalVerdict)]


def outcomes(*args, **kwargs):
    return [getattr(each, "reason", "PASS") for each in verdicts(*args, **kwargs)]


def new_york(text):
    return datetime.fromisoformat(f"2026-{text}").replace(tzinfo=NEW_YORK)


def test_one_script_on_two_timeframes_is_two_strategies(rules_of):
    signals = [alert("DIP  buyer", timeframe=each) for each in ("1h", "1d", "15m", None)]

    fast, slow, other, unstated = verdicts(rules_of(TWO_TIMEFRAMES), *signals)

    stamps = [(v.signal.declared, v.signal.hold, v.signal.style) for v in (fast, slow)]
    assert stamps == [("fast", "90m", "trend"), ("slow", "3d", "reversion")]
    assert (type(fast), type(slow)) == (SignalAdmitted, SignalAdmitted)
    assert other.reason == "fast runs on 5m, 1h, and the alert is on 15m"
    assert unstated.gate == "timeframes"


def test_an_undeclared_strategy_keeps_its_name_and_is_gated_as_custom(rules_of):
    rules = rules_of("[strategies.custom]\ndaily_cap = 0\n[strategies.pullback]")

    undeclared, declared = verdicts(rules, alert("Breakout", timeframe="5m"), alert("PULLBACK"))

    assert (undeclared.signal.strategy_name, undeclared.signal.hold) == ("Breakout", "50m")
    assert undeclared.reason == "Daily cap of custom reached (0/0)"
    assert isinstance(declared, SignalAdmitted)
    assert declared.signal.strategy_name == "pullback"


def test_each_declared_strategy_has_its_own_duplicates_and_the_rest_share(rules_of):
    rules = rules_of("[strategies.a]\n[strategies.b]")
    sniper = alert(None, alert_type="sniper")

    assert outcomes(rules, *map(alert, ("a", "b", "A", "x", "y")), sniper) == [
        "PASS",
        "PASS",
        "Duplicate SPY_BULLISH (a) already processed today",
        "PASS",
        *["Duplicate SPY_BULLISH already processed today"] * 2,
    ]


def test_declaring_a_strategy_at_midday_does_not_admit_its_alert_again(rules_of):
    morning = verdicts(Rules(), alert("a"))

    assert verdicts(rules_of("[strategies.a]"), alert("a"), after=morning)[0].gate == "duplicate"


def test_a_strategys_cap_is_in_addition_to_the_desks(rules_of):
    rules = rules_of("gates.daily_cap = 3\nstrategies.a.daily_cap = 1\nstrategies.b.daily_cap = 9")
    signals = [alert(name, f"T{n}") for n, name in enumerate("aabbb")]

    assert outcomes(rules, *signals) == [
        "PASS",
        "Daily cap of a reached (1/1)",
        "PASS",
        "PASS",
        "Daily cap reached (3/3)",
    ]


@pytest.mark.parametrize(
    ("keys", "fields", "expected"),
    [
        ('sides = "short"', {}, "a takes no longs"),
        ('sides = ["long", "short"]', {}, "PASS"),
        ('tickers = ["qqq"]', {}, "SPY is not among the tickers of a"),
        ('tickers = ["brk-b"]', {"ticker": "BRK.B"}, "PASS"),
        ('tickers = ["ES"]', {"ticker": "ES1!", "asset": "future"}, "PASS"),
        ('tickers = ["SPX"]', {"ticker": "US500", "asset": "index"}, "PASS"),
        ("min_score = 40", {"score": 45}, "PASS"),
        ("min_score = 70", {"score": 65}, "Score 65 below threshold 70"),
        ("min_score = 70", {}, "Score missing, so below threshold 70"),
        ("min_score = 70\nneeds_score = false", {}, "PASS"),
        ("min_score = 0", {}, "PASS"),
        ("", {"score": 45}, "Score 45 below threshold 60"),
        ("pre_qualified = true", {"score": 45}, "PASS"),
        ("min_confidence = 0.6", {"confidence": 0.5}, "Confidence 0.50 below threshold 0.60"),
        ("max_age_minutes = 90", {"fired_at": NOW - timedelta(hours=1)}, "PASS"),
    ],
)
def test_a_strategy_has_its_own_gates(rules_of, keys, fields, expected):
    assert outcomes(rules_of(f"[strategies.a]\n{keys}"), alert("a", **fields)) == [expected]


@pytest.mark.parametrize(
    ("hours", "inside", "outside"),
    [
        ('"9:45-16:00"', ["09:45:00", "16:00:02"], ["09:44:59", "16:01:00"]),
        ('["09:30-10:30", "15:00 - 16:00"]', ["10:00", "15:30"], ["12:00"]),
        ('"20:00-02:00"', ["23:00", "01:00"], ["03:00", "19:59"]),
    ],
)
@pytest.mark.parametrize("day", ["01-13", "07-14"])
def test_hours_are_new_yorks_all_year(rules_of, hours, inside, outside, day):
    rules = rules_of(f"[strategies.a]\nhours = {hours}")

    def gate(time):
        at = new_york(f"{day} {time}")
        return getattr(verdicts(rules, alert("a", fired_at=at), now=at)[0], "gate", None)

    assert {gate(time) for time in inside} == {None}
    assert {gate(time) for time in outside} == {"hours"}


def test_against_bias_lifts_the_bias_gate_and_not_defcon(rules_of):
    rules = rules_of("[strategies.dip]\nagainst_bias = true\n[strategies.chase]")

    dip, chase = verdicts(rules, alert("dip"), alert("chase"), bias="URSA_MAJOR")

    assert isinstance(dip, SignalAdmitted)
    assert chase.gate == "bias_alignment"
    assert verdicts(rules, alert("dip"), defcon="RED")[0].gate == "defcon"


@pytest.mark.parametrize(
    ("ticker", "asset", "is_blocked"),
    [
        ("AAPL", "stock", True),
        ("SPX", "index", True),
        ("ES1!", "future", True),
        ("GLD", "stock", False),
        ("SQQQ", "stock", False),
        ("CL1!", "future", False),
        ("EURUSD", "forex", False),
        ("BTCUSD", "crypto", False),
    ],
)
@pytest.mark.parametrize("regime", [{"defcon": "RED"}, {"bias": "URSA_MAJOR"}])
def test_the_regime_gates_only_what_follows_equities(ticker, asset, is_blocked, regime):
    [outcome] = outcomes(Rules(), alert(None, ticker, asset=asset), **regime)

    assert (outcome != "PASS") == is_blocked


def test_overriding_one_key_of_a_built_in_type_keeps_the_others(rules_of):
    rules = rules_of('[strategies.Sniper]\nsides = "short"\nnames = "My Script"')
    long = alert(None, alert_type="sniper")
    short = alert(None, direction="BEARISH", alert_type="sniper", score=10)

    assert outcomes(
        rules, long, short, alert("my script", "SPY", "BEARISH"), bias="TORO_MAJOR"
    ) == [
        "sniper takes no longs",
        "PASS",
        "Duplicate SPY_BEARISH already processed today",
    ]


def test_an_alert_that_says_it_is_custom_gains_nothing_from_a_built_in_name(rules_of):
    rules = rules_of('[strategies.sniper]\nhold = "2d"')

    assert verdicts(rules, alert("sniper", score=10))[0].gate == "score"


def test_a_declared_strategy_is_laid_over_the_alerts_built_in_type(rules_of):
    rules = rules_of('[strategies.a]\nmin_score = 50\nhold = "2d"')
    weak, strong = (alert("a", alert_type="sniper", score=each) for each in (40, 55))

    rejected, admitted = verdicts(rules, weak, strong, bias="URSA_MAJOR")

    assert rejected.reason == "Score 40 below threshold 50"
    assert (type(admitted), admitted.signal.hold) == (SignalAdmitted, "2d")


def test_a_screenshot_is_asked_for_once_and_only_for_the_strategys_tickers(rules_of):
    rules = rules_of('[strategies.flow]\nneeds_screenshot = true\ntickers = "SPY"')
    whale = WhaleEvidence(
        alert_id="w", fired_at=NOW, confirmed_at=NOW, image="0" * 64 + ".png", description=""
    )
    confirmed = alert("flow", alert_type="whale_flow_confirmed", whale=whale)

    asked, other, admitted = verdicts(rules, alert("flow"), alert("flow", "QQQ"), confirmed)

    assert (type(asked), other.gate, type(admitted)) == (WhaleRouted, "tickers", SignalAdmitted)


def test_a_strategys_risk_replaces_only_the_keys_that_it_sets(rules_of):
    rules = rules_of("risk.account_size = 9000\nstrategies.a.risk_per_trade_pct = 0.25")

    own, desk = (strategy_for(alert(name), rules).risk for name in "ab")

    assert (own.account_size, own.risk_per_trade_pct, desk) == (9000, 0.25, rules.risk)


@pytest.mark.parametrize(
    ("keys", "fields", "at", "expires"),
    [
        ("", {"timeframe": "1d"}, "03-13 16:00", "03-16 13:30"),  # From Friday's close.
        ("", {"timeframe": "1w"}, "04-02 16:00", "04-06 13:30"),  # Over Good Friday.
        ("", {"timeframe": "1d"}, "03-10 15:00", "03-11 12:30"),
        ("", {"timeframe": "1d"}, "11-25 16:00", "11-30 10:00"),  # Over a half day.
        ("", {"timeframe": "1d", "asset": "crypto"}, "03-13 20:00", "03-14 00:00"),
        ("", {"timeframe": "1d", "asset": "forex"}, "03-13 17:00", "03-15 21:00"),
        ("", {}, "03-13 16:00", "03-13 20:00"),
        ("", {"timeframe": "1h"}, "03-13 15:00", "03-13 19:00"),
        ("", {"timeframe": "5m"}, "03-10 11:00", "03-10 11:50"),  # Its hold is ten bars.
        ('hold = "90m"', {"timeframe": "5m"}, "03-10 11:00", "03-10 12:30"),
        ('hold = "3d"', {"timeframe": "5m"}, "03-10 11:00", "03-10 15:00"),
        ("expire_minutes = 60", {"timeframe": "5m"}, "03-10 11:00", "03-10 12:00"),
        ("expire_minutes = 60", {"timeframe": "1d"}, "03-13 16:00", "03-16 10:30"),
        ("expire_candles = 2", {"timeframe": "5m"}, "03-10 11:00", "03-10 11:10"),
        ("expire_candles = 1", {"timeframe": "1d"}, "03-13 16:00", "03-16 16:00"),
        ("expire_candles = 1", {"timeframe": "1w"}, "03-13 16:00", "03-20 16:00"),
    ],
)
def test_a_cards_expiry_fits_its_alert(rules_of, keys, fields, at, expires):
    signal = alert("a", fired_at=new_york(at), **fields)
    now = new_york(at).astimezone(NOW.tzinfo)

    [verdict] = verdicts(rules_of(f"[strategies.a]\n{keys}"), signal, now=now)

    assert verdict.expires_at == new_york(expires)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('a.holt = "3d"', "unknown key [strategies.a] holt (did you mean hold?)"),
        ("a.colour = 1", "unknown key [strategies.a] colour"),
        ("a.risk.max_contracts = 1", "unknown table [strategies.a.risk] (a strategy's keys,"),
        ('a.hold = "3 days"', "[strategies.a] hold must be a time in quotes, such as"),
        ("a.hold = 3", "[strategies.a] hold must be a time in quotes, such as"),
        ('a.hold = "53w"', "[strategies.a] hold must be at most a year"),
        ('a.style = "dip"', '[strategies.a] style must be "reversion" or "trend", not "dip"'),
        ('a.sides = ["up"]', '[strategies.a] sides must be "long" or "short", not "up"'),
        ('a.hours = "9am-4pm"', "[strategies.a] hours must be New York times in quotes"),
        ('a.hours = "9:45-3:30"', "on the 24-hour clock"),
        ("a_b = {}\na-b = {}", "[strategies.a_b] and [strategies.a-b] have the same name"),
        ("a.timeframes = [5]", "[strategies.a] timeframes must be a timeframe such as"),
        ('a.tickers = "SPY, QQQ"', '[strategies.a] tickers must be a ticker such as "SPY"'),
        ("a.min_score = 101", "[strategies.a] min_score must be a number from 0 to 100"),
        ("a.message = 1", "[strategies.a] message must be a pattern in quotes, or a list"),
        ('a.message = "Dip on {ticker}"', "[strategies.a] message: it gives no side"),
        ('a.message = ["Dip {side}", "{side}"]', "[strategies.a] message 2: it has only"),
        (
            'a.message = "Dip {side}"\nb.message = "Dip {side}"',
            '[strategies.a] and [strategies.b] both claim an alert that reads "Dip {side}"',
        ),
        ("a = {expire_minutes = 1, expire_candles = 1}", "[strategies.a] sets both"),
        ('hold = "3d"', "[strategies] hold must be a table of keys"),
        ('"" = {}', "[strategies.] needs a name of 1 to 60"),
        ("scout = {}", "write [strategies.scout_early_warning]"),
        ("CTA = {}", "write [strategies.cta_scanner]"),
        ("whale = {}", "write [strategies.whale_hunter]"),
        ("WhaleHunter = {}", "write [strategies.whale_hunter]"),
        ("review = {}", "[strategies.review] has a name that the desk uses"),
        ("a = {}\nA = {}", "[strategies.a] and [strategies.A] have the same name"),
        (
            'a = {}\nb = {names = "A", timeframes = "5m"}',
            '[strategies.a] and [strategies.b] both claim an alert named "a" on the 5m chart',
        ),
        (
            'a.timeframes = "60m"\nb = {names = "a", timeframes = "1h"}',
            'both claim an alert named "a" on the 1h chart',
        ),
        ("\n".join(f"s{n} = {{}}" for n in range(101)), "has 101 entries, and the limit is 100"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named_with_its_file_and_place(rules_of, text, message):
    with pytest.raises(UserError, match=r"rules\.toml: ") as error:
        rules_of(f"[strategies]\n{text}")

    assert message in str(error.value)


def test_an_overlay_changes_one_key_of_a_strategy_and_keeps_the_rest(rules_of):
    tried = overlay(rules_of(TWO_TIMEFRAMES), {"strategies": {"Slow": {"hold": "5d"}}})

    assert tried == rules_of(TWO_TIMEFRAMES.replace('"3d"', '"5d"'))


def test_a_what_if_finds_each_signals_strategy_afresh(rules_of):
    declared = rules_of('[strategies.b]\nhold = "2d"')
    signals = alert("a"), alert("b")

    added = what_if(Record(verdicts(Rules(), *signals)), declared, Rules())
    removed = what_if(Record(verdicts(declared, *signals)), Rules(), declared)

    assert [(f.strategy, f.now, f.under_current_rules) for f in (*added.flips, *removed.flips)] == [
        ("b", "admitted", False),
        ("b", "rejected", False),
    ]
    assert list(map(show_change, added.changes)) == [
        '[strategies.b]: unset to "declared"',
        '[strategies.b] hold: unset to "2d", which cannot flip a verdict',
    ]


@pytest.mark.parametrize("sent", ["Dip Buyer", "dip-buyer", " DIP  BUYER", "dip_buyer"])
def test_a_name_matches_however_its_words_are_separated(rules_of, sent):
    rules = rules_of('[strategies.dip_buyer]\nsides = "short"')

    assert outcomes(rules, alert(sent)) == ["dip_buyer takes no longs"]
