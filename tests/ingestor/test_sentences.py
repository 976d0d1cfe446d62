"""An indicator's fixed sentence, read with a strategy's `message` pattern."""

import json
import random
import re

import pytest

from services.ingestor.parsing import Patterns, split_bodies
from services.ingestor.parsing.past_alerts import read_past
from services.ingestor.parsing.pattern_match import Sentence
from services.ingestor.parsing.refusal import Refusal
from shared.config.message_pattern import compile_pattern
from shared.config.rules import StrategyRules
from tests.builders import NOW
from tests.ingestor.alerts import SECRET, a_body, accepted, parse, refusal

LDC = "LDC Open {direction} {_} | {ticker}@{price} | ({timeframe})"
OPEN = "LDC Open Long ▲ | MSFT@427.30 | (15)"
CLOSE = "LDC Close Long ▲ | MSFT@431.10 | (15)"


def ldc(message=LDC, **keys):
    return Patterns({"ldc": StrategyRules(message=message, **keys)})


@pytest.mark.parametrize(
    "body",
    [
        OPEN,
        f"\ufeff  {OPEN}\r\n",
        "ldc open LONG ▲\ufe0f|msft @ 427.30|( 15 )",
        "LDC Open Long | NASDAQ:MSFT@$427.30 | (15 min)",
        "LDC\u00a0Open Long 🟢🚀\r\n| MSFT@427,30\r\n| (15)",
        f"{OPEN} secret={SECRET}",
        f"{OPEN}\nSecret: {SECRET}",
        f"passphrase=an-old-one; {OPEN}",
        json.dumps(OPEN),
        json.dumps({"message": OPEN, "secret": SECRET}),
        json.dumps({"ticker": "MSFT", "data": {"text": OPEN}}),
        json.dumps(json.dumps({"content": OPEN})),
        "message=LDC+Open+Long+%E2%96%B2+%7C+MSFT%40427.30+%7C+(15)&secret=old",
    ],
)
def test_a_sentence_is_read_however_it_is_spaced_or_wrapped(body):
    parsed = parse(body, patterns=ldc(), secret=SECRET)

    signal = parsed.alert
    assert (signal.idea, signal.price, signal.timeframe) == ("MSFT BULLISH", 427.3, "15m")
    assert signal.strategy == "ldc"
    assert SECRET not in repr(parsed)


@pytest.mark.parametrize(
    ("pattern", "sentence", "fields"),
    [
        (
            "{direction} {exchange}:{ticker} entry {entry} SL {sl} TP {tp1}/{tp2} ({score}%)",
            "Strong Sell NYSE:BRK.B entry 1,234.50 SL 1,250.00 TP 1200/1180.5 (85%)",
            {"ticker": "BRK.B", "direction": "BEARISH", "entry": 1234.5, "stop": 1250}
            | {"targets": (1200, 1180.5), "score": 85},
        ),
        ("{ticker},{side},{price},{stop}", "SPY,buy,501,498", {"price": 501, "stop": 498}),
        ("{side} {ticker}: {price}, {stop}", "buy F: 1,234.5, 1,200.0", {"stop": 1200}),
        ("{ticker}: {side} {_}", "NYSE:F: buy now: really", {"ticker": "F"}),
        ("{side} {ticker} at {price}. {_}", "Buy ES1! at 6000.25. Go.", {"asset": "future"}),
        (
            "{side} {ticker} RSI {rsi} ({zone}) {time}",
            "Buy SPY RSI 28.4 (deep value) 2026-01-05 14:30",
            {"metadata": {"rsi": 28.4, "zone": "deep value", "time": "2026-01-05 14:30"}},
        ),
        ("Death cross on {ticker}{direction=short}{tf=D}", "Death cross on F", {"timeframe": "1d"}),
        ("Go {side} {ticker} {_}", "Go long F SL: 9.5 TP1 12, close above VWAP", {"stop": None}),
        ("Go {side} {ticker} {_}", "Go long F SL 2%, closed above the EMA", {"stop": None}),
        ("Chandelier Exit {side}! {ticker}", "Chandelier Exit Buy! F", {"direction": "BULLISH"}),
        ("Close Short, Open {side} {ticker}", "Close Short, Open Long F", {"direction": "BULLISH"}),
    ],
)
def test_values_go_through_the_parsers_of_json_fields(pattern, sentence, fields):
    signal = accepted(sentence, patterns=ldc(pattern))

    assert {name: getattr(signal, name) for name in fields} == fields


def test_a_sentence_with_no_side_takes_its_strategys_and_the_ticker_of_the_url():
    patterns = ldc("{_} OB formed", sides=("long",))

    assert accepted("Bullish OB formed", patterns=patterns, ticker="F").idea == "F BULLISH"
    assert "says 'bearish'" in refusal("Bearish OB formed", patterns=patterns, ticker="F")
    assert refusal("Bullish OB formed", patterns=patterns).endswith("to the webhook's URL")


def test_the_fields_beside_a_sentence_count_and_must_agree_with_it():
    assert accepted(json.dumps({"message": OPEN, "score": 81}), patterns=ldc()).score == 81
    assert "contradicts" in refusal(a_body(ticker="F", message=OPEN), patterns=ldc())
    assert "two alerts" in refusal(f"{OPEN}\n{OPEN.replace('MSFT', 'F')}", patterns=ldc())
    assert "two alerts" in refusal(a_body(text=OPEN, message=OPEN.lower()), patterns=ldc())


@pytest.mark.parametrize(
    ("pattern", "sentence"),
    [
        (LDC, CLOSE),
        (LDC, json.dumps({"message": CLOSE})),
        (LDC, json.dumps({"message": OPEN, "market_position": "flat"})),
        (LDC.replace("Open", "{_}"), CLOSE),
        (LDC.replace("Open", "Close"), CLOSE),
        (LDC.replace("Open", "{what}"), CLOSE.replace("Close Long", "Exit Buy")),
        ("{side} {ticker} @ {price} {_}", "Sell F @ 12 (TP1)"),
        ("{side} {ticker} @ {price} {_}", "Sell F @ 12 TP 12.5 hit"),
        ("{side} {ticker} @ {price} {_}", "Sell F @ 12 close 50%"),
        ("{side} {ticker} @ {price} {_}", "Sell F @ 12 stop"),
        ("{side} {ticker} @ {price} {_}", f"Sell F @ 12 {'x ' * 200} stopped out"),
        ("{side} {ticker} @ {price} pos {market_position}", "Sell F @ 12 pos flat"),
    ],
)
def test_an_exit_never_becomes_an_entry(pattern, sentence):
    assert refusal(sentence, patterns=ldc(pattern)).startswith("this is an exit")


@pytest.mark.parametrize(
    ("sentence", "cause"),
    [
        ("Buy F 12 puts TP 11", "a put leaves no single side"),
        ("Long F (PUT) TP 11", "a put leaves no single side"),
        ("Buy F TP 13 cancelled", "says to ignore it"),
        ("Buy F TP1 13", "expected {target} at '1 13'"),
    ],
)
def test_skipped_text_cannot_hide_what_changes_the_trade(sentence, cause):
    assert cause in refusal(sentence, patterns=ldc("{side} {ticker} {_} TP {target} {_}"))


def test_a_strategy_may_have_exit_in_its_name():
    entry = StrategyRules(message="Chandelier Exit {side} {ticker}")

    assert accepted("Chandelier Exit Long F", patterns=Patterns({"chandelier_exit": entry}))


@pytest.mark.parametrize(
    ("sentence", "cause"),
    [
        (OPEN.replace("Long", "Neutral"), "expected {direction} at 'Neutral ▲ | MSFT"),
        (OPEN.replace("@", " at "), "expected '@' at 'at 427.30 | (15)'"),
        (OPEN.removesuffix(")"), "expected ')' at the end"),
        (OPEN + " again", "expected the end at 'again'"),
        ("LDC Open Long MSFT", "expected '|' in 'MSFT'"),
        (OPEN.replace("427.30", "1,234"), "price '1,234' cannot be read"),
        (OPEN.replace("MSFT", "{{ticker}}"), "unfilled placeholder '{{ticker}}'"),
        (OPEN + " x" * 1000, "up to 2,000 characters"),
    ],
)
def test_a_refusal_says_where_the_sentence_left_the_pattern(sentence, cause):
    assert cause in refusal(sentence, patterns=ldc())


def test_without_a_pattern_the_refusal_points_to_the_setting():
    assert "`message` pattern" in refusal(OPEN)
    assert refusal("Moon on F", patterns=ldc()) == refusal("Moon on F")
    assert "`message`" not in refusal(a_body(direction=...))


def test_a_sentence_that_fits_in_two_ways_is_refused():
    reason = refusal("Buy F 12 15", patterns=ldc("Buy {ticker} {_} {price} {_}", sides=("long",)))

    assert reason.endswith("{price} could be '12' or '15'")


def test_an_alert_that_two_strategies_claim_is_refused_with_both_names():
    loose = StrategyRules(message="LDC {_} {direction} {_}| {ticker}@{_}")
    both = Patterns({"ldc": StrategyRules(message=LDC), "loose": loose})
    named = Patterns({"ldc": StrategyRules(message=LDC), "loose": StrategyRules()})

    assert "both [strategies.ldc] and [strategies.loose]" in refusal(OPEN, patterns=both)
    body = json.dumps({"strategy": "Loose", "message": OPEN})
    assert "both [strategies.ldc] and [strategies.loose]" in refusal(body, patterns=named)


def test_timeframes_tell_apart_two_strategies_with_one_sentence():
    patterns = Patterns(
        {name: StrategyRules(message=LDC, timeframes=(name,)) for name in ("15m", "1d")}
    )

    assert accepted(OPEN, patterns=patterns).strategy == "15m"
    assert accepted(OPEN.replace("15", "D"), patterns=patterns).strategy == "1d"
    assert accepted(OPEN.replace("15", "240"), patterns=patterns).strategy == "15m"


def test_a_pattern_of_a_built_in_entry_gives_its_type():
    patterns = Patterns({"sniper": StrategyRules(message=LDC)})

    assert accepted(OPEN, patterns=patterns).alert_type == "sniper"


def test_an_unknown_alert_type_is_the_strategys_name():
    assert accepted(a_body(alert_type="Pullback")).strategy_name == "Pullback"
    assert accepted(a_body(), alert_type="pullback").strategy_name == "pullback"
    assert accepted(a_body(alert_type="entry")).strategy_name == "custom"


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("Go {side} {tikcer}", "unknown placeholder {tikcer} (did you mean {ticker}?)"),
        ("Go {side} {stpo}", "did you mean {stop}?"),
        ("Go {side} {time_frame}", "did you mean {timeframe}?"),
        ("Go {side} {stop_los}", "did you mean {stop_loss}?"),
        ("Go {side} {{ticker}}", "single braces"),
        ("Go {side} {ticker", "the { at character 11"),
        ("Go {side} {}", "{} is not a placeholder"),
        ("Go {side} {ticker}{price}", "nothing separates {ticker} from {price}"),
        ("Go {side} {price} {price}", "appears twice"),
        ("Go {side} {stop}%", "write {stop_pct}"),
        ("Go {side} {timeframe}h", "reads its own unit"),
        ("Go {side} {strategy}", "would rename"),
        ("Go {side} secret={_}", "leave the secret out"),
        ("Go {ticker}", "gives no side"),
        ("Go {direction=up}", "long or short"),
        ("{side} {ticker}", "only placeholders"),
        (" ", "empty"),
        ("{side} " + "x" * 500, "500 characters"),
        ("{side}" + ",{_}" * 30, "30 placeholders"),
    ],
)
def test_a_bad_pattern_names_its_cause(pattern, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        compile_pattern(pattern)


def test_the_names_of_common_figures_are_not_taken_for_slips():
    names = "rsi adx atr top zscore stop_pct target_pct stoch slope size trend volume sma tsi"

    assert compile_pattern("{side}," + ",".join(f"{{{name}}}" for name in names.split()))


def test_a_file_is_split_into_its_sentences():
    tall = OPEN.replace(" | ", "\n| ")

    assert split_bodies(f"{OPEN}\n{CLOSE}\n", ldc()) == [(1, OPEN), (2, CLOSE)]
    assert split_bodies(tall, ldc()) == [(1, tall)]
    assert split_bodies(f"{tall}\n\n{tall}", ldc()) == [(1, tall), (5, tall)]


def test_a_backtest_reads_the_sentences_of_an_alert_log():
    log = f"Description,Time\n{OPEN},2024-03-05T15:00:00Z\n{CLOSE},2024-03-05T16:00:00Z\n"

    [entry], [left_out] = read_past(log, NOW, None, ldc())

    assert (entry.alert.strategy, left_out.line) == ("ldc", 3)


def test_matching_agrees_with_trying_every_split():
    def splits(parts, words):
        if not parts:
            yield from [()] if not words else ()
        elif parts[0] == "{_}":
            for skipped in range(len(words) + 1):
                yield from splits(parts[1:], words[skipped:])
        elif words and (parts[0] == words[0] or (parts[0][0] == "{" and words[0].isdigit())):
            value = ((words[0], len(words)),) if parts[0][0] == "{" else ()
            yield from (value + rest for rest in splits(parts[1:], words[1:]))

    rng, outcomes = random.Random(17), set()
    for _ in range(1500):
        parts = rng.sample(["a", "b", "{_}", "{_}", "{_}", "{price}", "{stop}"], rng.randint(1, 6))
        words = rng.choices(["a", "b", "1", "2"], k=rng.randint(0, 6))
        readings = set(splits(parts, words))  # Each value with its distance from the end.
        pattern = compile_pattern(" ".join(["go", *parts]), ("long",))
        try:
            match = Sentence(" ".join(["go", *words])).match(pattern)
        except Refusal:
            assert len(readings) > 1, (parts, words)
        else:
            expected = [[value for value, _ in reading] for reading in readings]
            assert expected == ([list(dict(match.values).values())] if match else [])
        outcomes.add(min(len(readings), 2))
    assert outcomes == {0, 1, 2}


def test_a_pattern_that_would_stall_a_backtracking_matcher_is_answered():
    stalling = "{side} " + "{_} a " * 28 + "!"

    assert "expected '!'" in refusal("buy " + "a " * 990, patterns=ldc(stalling))
