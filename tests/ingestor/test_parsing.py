import json
import re
from datetime import timedelta
from pathlib import Path

import pytest

from services.ingestor.parsing import MAX_BODY_BYTES, TEMPLATE
from shared.events.alerts import Breaker
from tests.builders import NOW
from tests.ingestor.alerts import a_body, accepted, parse, refusal

CASES = Path(__file__).parents[1] / "cases" / "alerts.jsonl"
DOCS = Path(__file__).parents[2] / "docs"
TIMES = {
    "@NOW_ISO@": NOW.isoformat(),
    "@NOW_EPOCH_S@": f"{NOW.timestamp():.0f}",
    "@NOW_EPOCH_MS@": f"{NOW.timestamp() * 1000:.0f}",
    "@HOUR_AGO_ISO@": (NOW - timedelta(hours=1)).isoformat(),
}
EARLIER = NOW - timedelta(minutes=10)


def filled(text, values):
    for name, value in values.items():
        text = text.replace(name, value)
    return text


def sentence(action, position):
    return (
        f"[Lux] MA (9, 21): order {action} @ 5 filled on BRK.B. New strategy position is {position}"
    )


@pytest.mark.parametrize(
    "case", [*map(json.loads, CASES.read_text("utf-8").splitlines())], ids=lambda case: case["name"]
)
def test_each_sample_is_read_or_refused_as_labelled(case):
    body, wanted = filled(case["body"], TIMES), case["expect"].get("accept")

    if wanted is None:
        assert case["expect"]["refuse"] in refusal(body).lower()
    elif wanted == {"alert_type": "circuit_breaker"}:
        assert isinstance(accepted(body), Breaker)
    else:
        signal = accepted(body)
        assert {name: getattr(signal, name) for name in wanted} == wanted
        assert signal.fired_at == NOW


def test_the_template_is_refused_until_tradingview_fills_it():
    values = {
        "{{ticker}}": "ES1!",
        "{{exchange}}": "CME_MINI_DL",
        "{{close}}": "6012.25",
        "{{interval}}": "240",
        "{{timenow}}": "2026-03-10T14:50:00Z",
    }

    signal = accepted(filled(TEMPLATE, values))

    assert (signal.ticker, signal.asset, signal.price) == ("ES1!", "future", 6012.25)
    assert (signal.timeframe, signal.fired_at) == ("4h", EARLIER)
    assert "placeholder" in refusal(TEMPLATE)


def test_the_manual_shows_the_template_and_bodies_that_are_accepted():
    formats = (DOCS / "reference" / "alert-formats.md").read_text("utf-8")
    examples = re.findall(r"`([^`]+)` \|$", formats.split("## Bodies")[1].split("##")[0], re.M)

    assert TEMPLATE in (DOCS / "alerts.md").read_text("utf-8")
    assert [accepted(example).ticker for example in examples] == ["SPY"] * 5


@pytest.mark.parametrize(
    "body",
    [
        '\ufeff {"Ticker ": " spy ", "DIRECTION": "Long", "Price": "$1,234.50", "Stop Loss": 1200}',
        "{'symbol': 'SPY', 'side': 'buy', 'price': 1234.5, 'sl': 1200, 'adx': None, 'up': True}",
        "{ticker: AMEX:SPY, side: buy, price: 1234.5, sl: 1200, time: 2026-03-10T14:00:00Z}",
        '{"ticker":"SPY","rsi":?,"a":,"side":"buy","b":[na,],"price":1234.5,"sl":1200,"c":{{x}}}',
        '{“ticker": "SPY”,\xa0“side”: “buy”, “price”: 1234.5, “stopLoss”: 1200}',
        '{"ticker":"SPY","side":"buy","note":"a “dip”, so: buy","price":1234.5,"sl":1200,}',
        '[{"ticker":"SPY","metadata":{"side":"buy","price":1234.5,"sl":1200}}]',
        '{"ticker":"SPY","bar":{"close":1234.5},"sl":1200,"strategy":{"order_action":"buy"}}',
        json.dumps({"message": '{"ticker":"SPY","side":"buy","price":1234.5,"sl":1200}'}),
        "ticker=AMEX%3ASPY&side=buy&price=1234.5&stop+loss=1200",
        "ticker=SPY side=buy price=1,234.50 sl=1200",
        "ticker=SPY,side=buy,price=1234.5,sl=1200",
        "Ticker: SPY Side: Buy Note: dip Stop Price: 1200 Price: 1234.5",
        "Ticker: AMEX:SPY | Side: Buy | Price: 1234.5 | Stop Loss: 1200",
        "🚀 New setup\r\nTicker: SPY\r\n- Side: enter_long\r\nPrice : 1234,5\r\nStop Loss: 1200",
        "MA: order buy @ 5 filled on SPY. New strategy position is 5. price=1234.5; sl=1200",
    ],
)
def test_one_idea_reads_the_same_however_it_is_written(body):
    signal = accepted(body)

    assert (signal.ticker, signal.direction) == ("SPY", "BULLISH")
    assert (signal.price, signal.stop) == (1234.5, 1200)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"ticker":"SPY","side":"buy","note":"caf\xe9"}', "UTF-8"),
        ('{"ticker":"SPY","side":"buy"}'.encode("utf-16-le"), "UTF-8"),
        (" " * (MAX_BODY_BYTES + 1), "64 KiB"),
        ("[" * 60_000, "nested"),
        ('{"ticker":"SPY","side":"buy","x":' + "[" * 20 + "]" * 20 + "}", "nested"),
        ('{"ticker":"SPY","side":"bu', "cut off"),
        ('{"ticker":"SPY","side":"buy",', "cut off"),
        ('{"ticker":"SPY","side":"buy","price":238,45}', "malformed"),
        (a_body() + a_body(), "one alert at a time"),
        (b"[" + a_body() + b"," + a_body() + b"]", "one alert at a time"),
        ('{"ticker":"SPY","ticker":"QQQ","side":"buy"}', "contradicts itself on the ticker"),
        ('{"ticker":"SPY","side":"buy","price":1,"Price":2}', "contradicts itself on the price"),
        ("ticker=SPY,QQQ\nside=buy", "not one symbol"),
        (a_body(symbol="QQQ"), "contradicts itself on the ticker"),
        (a_body(ticker="SPY/QQQ"), "not one symbol"),
        (a_body(ticker=True), "not one symbol"),
        (a_body(ticker="NaN"), "no ticker"),
        (a_body(signal="SELL"), "contradicts itself on the direction"),
        (a_body(metadata={"side": "short"}), "contradicts itself on the direction"),
        (a_body(direction="buy put"), "no single side"),
        (a_body(direction="long/short"), "no single side"),
        (a_body(action="do not buy"), "no single side"),
        (a_body(direction=-1), "no direction"),
        (a_body(direction="{{strategy.order.action}}"), "placeholder"),
        (a_body(market_position="{{strategy.market_position}}"), "placeholder"),
        (a_body(stop='{{plot("Stop")}}'), "placeholder"),
        ('{"ticker":"SPY","side":"buy","price":{{close}}}', "placeholder"),
        (a_body(price="1,234"), "thousands or decimals"),
        (a_body(stop="1,234"), "thousands or decimals"),
        (a_body(price=-5), "price"),
        (a_body(price=True), "price"),
        (a_body(score=101), "from 0 to 100"),
        (a_body(timestamp="03/04/2026 10:00"), "timestamp"),
        (a_body(timestamp="2026-03-10"), "timestamp"),
        (a_body(timestamp="2027-03-10T15:00:00Z"), "future"),
        (a_body(direction=..., type="BUY", confidence=95), "from 0 to 1"),
        (a_body(direction=..., type="BUY", confidence=None), "needs a confidence"),
    ],
    ids=lambda value: str(value)[:60],
)
def test_what_would_need_a_guess_is_refused_with_its_cause(body, cause):
    assert cause in refusal(body)


@pytest.mark.parametrize(
    "fields",
    [
        *({"action": word} for word in ("close", "EXIT_LONG", "closeShort", "buy to cover", "TP1")),
        {"action": "sell", "signal": "Take Profit"},
        {"action": "sell", "type": "exit"},
        {"action": "sell", "message": "EXIT SPY at 512.30"},
        {"action": "sell", "comment": "Close entry(s) order Long"},
        {"action": "sell", "reduce_only": True},
        {"action": "sell", "sentiment": "flat"},
        {"action": "sell", "market_position": "long"},
        {"action": "sell", "position_size": "0"},
        {"action": "sell", "prev_market_position": "long"},
        {"action": "buy", "strategy.position_size": -3},
        {"market_position": "long", "prev_market_position": "long"},
    ],
    ids=str,
)
def test_an_exit_is_never_read_as_an_entry(fields):
    assert "exit" in refusal(a_body(direction=..., **fields))


@pytest.mark.parametrize(("action", "position"), [("sell", "20"), ("buy", "-0.5"), ("buy", "0")])
def test_a_strategy_order_that_only_shrinks_its_position_is_an_exit(action, position):
    assert "exit" in refusal(sentence(action, position))


def test_a_strategy_order_that_reverses_its_position_is_an_entry():
    signal = accepted(sentence("sell", "-2.5"))

    assert (signal.ticker, signal.direction, signal.price) == ("BRK.B", "BEARISH", None)
    assert signal.strategy == "[Lux] MA (9, 21)"


@pytest.mark.parametrize(
    "fields",
    [
        {"comment": "Close above VWAP"},
        {"message": "Short, TP 105"},
        {"signal": "bull trap"},
        {"action": "notify"},
        {"sentiment": "bullish", "position": "close to the high"},
        {"score": 70, "metadata": {"score": "4 of 5"}},
        {"position_size": 100},
        {"note": "{{plot_0}}", "interval": "{{interval}}"},
        {"confidence": "HIGH", "stop": "2%", "id": {"a": 1}},
        {"alert_type": "sniper", "score": "A+"},
        {"volume": 10**400, "note": "\ud800", "rsi": float("inf")},
    ],
    ids=lambda fields: ",".join(fields),
)
def test_an_odd_extra_field_does_not_lose_the_alert(fields):
    assert accepted(a_body(direction="SHORT", **fields)).direction == "BEARISH"


@pytest.mark.parametrize(
    ("written", "ticker", "asset"),
    [
        ("$aapl", "AAPL", "stock"),
        ("SPY.", "SPY", "stock"),
        ("LSE:BP.", "BP.", "stock"),
        ("BRK-B", "BRK.B", "stock"),
        ("BRK_B", "BRK.B", "stock"),
        ("MAERSK-B", "MAERSK.B", "stock"),
        ("NAN", "NAN", "stock"),
        ("AMEX:BTC", "BTC", "stock"),
        ("GBTC", "GBTC", "stock"),
        ('={"adjustment":"splits","symbol":"BATS:F"}', "F", "stock"),
        ("SPX", "SPX", "index"),
        ("CBOE:VIX", "VIX", "index"),
        ("NASDAQ_DLY:NDX", "NDX", "index"),
        ("^N225", "N225", "index"),
        ("ES1!", "ES1!", "future"),
        ("NQ=F", "NQ1!", "future"),
        ("NQ", "NQ", "future"),
        ("GLOBEX:ES", "ES", "future"),
        ("ES", "ES", "stock"),
        ("MNQH2026", "MNQH2026", "future"),
        ("XAUUSD", "XAUUSD", "forex"),
        ("OANDA:EUR_USD", "EURUSD", "forex"),
        ("OANDA:BTCUSD", "BTCUSD", "crypto"),
        ("PEPPERSTONE:AAPL", "AAPL", "stock"),
        ("FOREXCOM:TSLA", "TSLA", "stock"),
        *((f"FOREXCOM:{name}", name, "forex") for name in ("EURUSD", "GOLD", "USOIL", "COFFEE")),
        ("BTCUSDT.P", "BTCUSDT.P", "crypto"),
        ("eth/usdt", "ETHUSDT", "crypto"),
        *((way, "BTC-PERP", "crypto") for way in ("BTC-PERP", "btcperp", "BTC-PERPETUAL")),
        *((way, "BTCUSDT.P", "crypto") for way in ("BTC-USDT-SWAP", "BTC/USDT:USDT")),
        *((way, "BTCUSD.P", "crypto") for way in ("BTCUSD_PERP", "BTC-USD-PERP")),
        ("KRAKEN:SPXUSD", "SPXUSD", "crypto"),
        ("FOREXCOM:SPXUSD", "SPXUSD", "index"),
        *((way, "US500", "index") for way in ("PEPPERSTONE:US500", "BITGET:US500", "#US 500")),
        *((way, "US30", "index") for way in ("US30.cash", "US30Cash", "US30m", "FX:US30_SB")),
        *((name, name, "index") for name in ("NAS100", "USTEC", "DE40", "GER40", "JP225", "US30Y")),
        ("OANDA:SPX500_USD", "SPX500USD", "index"),
        ("OANDA:UK100GBP", "UK100GBP", "index"),
        *((way, "EURUSD", "forex") for way in ("EURUSD.r", "EURUSDm", "EURUSD+")),
        ("MES 12-26", "MESZ2026", "future"),
    ],
)
def test_a_symbol_has_one_spelling_and_a_kind(written, ticker, asset):
    signal = accepted(a_body(ticker=written))

    assert (signal.ticker, signal.asset) == (ticker, asset)


@pytest.mark.parametrize(
    ("spelled", "ways"),
    {
        "1m": [1, "1m", "M1"],
        "15m": ["15", 15.0, "15M", "15 mins"],
        "90m": ["90"],
        "1h": ["60", "1H", "H1", "hourly"],
        "1d": ["D", "1D", "DAILY", 1440],
        "1w": ["W"],
        "1mo": ["1M", "M"],
        "15s": ["15S"],
        None: ["100R", "0", "", True, "5ms"],
    }.items(),
)
def test_a_timeframe_has_one_spelling(spelled, ways):
    assert {accepted(a_body(interval=way)).timeframe for way in ways} == {spelled}


@pytest.mark.parametrize(
    ("fields", "fired_at"),
    [
        ({"timenow": "2026-03-10T14:50:00Z", "timestamp": "junk"}, EARLIER),
        ({"timestamp": "2026-03-10T10:50:00-04:00"}, EARLIER),
        ({"created_at": "2026-03-10 14:50:00"}, EARLIER),
        ({"timestamp": "Tue, 10 Mar 2026 14:50:00 GMT"}, EARLIER),
        ({"timestamp": EARLIER.timestamp()}, EARLIER),
        ({"timestamp": f"{EARLIER.timestamp():.0f}000"}, EARLIER),
        ({"time": "2026-03-10T14:50:00Z"}, NOW),
        ({"timestamp": "2026-03-10T16:00:00"}, NOW),
    ],
)
def test_the_firing_time_is_never_the_bars_nor_after_the_arrival(fields, fired_at):
    assert accepted(a_body(**fields)).fired_at == fired_at


def test_an_ict_payload_takes_its_ticker_from_the_query():
    body = json.dumps(
        {"type": "SELL", "price": 1.2345, "confidence": 0.95, "idempotency_key": "k1"}
        | {"rule_provenance": ["a", "b"], "ict_model": "CHOCH", "timeframe": "4H"}
    )

    signal = accepted(body, ticker="FX:EURUSD")

    assert (signal.alert_type, signal.direction, signal.confidence) == ("ict", "BEARISH", 0.95)
    assert (signal.ticker, signal.asset, signal.timeframe) == ("EURUSD", "forex", "4h")
    assert signal.metadata == {
        "rule_provenance": ["a", "b"],
        "ict_model": "CHOCH",
        "exchange": "FX",
    }
    assert "?ticker=" in refusal(body)


def test_the_query_only_fills_what_the_body_lacks():
    own = accepted(a_body(strategy="Sniper v2"), ticker="QQQ", alert_type="exhaustion")

    assert (own.ticker, own.alert_type) == ("SPY", "sniper")
    assert accepted(a_body(), alert_type="exhaustion").alert_type == "exhaustion"


@pytest.mark.parametrize("fields", [{"alert_type": "moon"}, {"strategy": "My Sniper Clone"}])
def test_an_unknown_name_skips_no_gate(fields):
    assert accepted(a_body(**fields)).alert_type == "custom"


def test_a_scouts_score_out_of_six_is_not_a_score_out_of_a_hundred():
    signal = accepted(a_body(strategy="Scout Sniper", score=5))

    assert (signal.score, signal.metadata) == (None, {"score": 5})


def test_zero_is_no_price_and_targets_come_nearest_first():
    signal = accepted(a_body(direction="SHORT", entry_price=0, tp1=90, tp2="95", targets=[85, 0]))

    assert (signal.price, signal.entry, signal.targets) == (None, None, (95, 90, 85))


def test_a_breaker_keeps_its_trigger_even_when_it_names_a_ticker():
    breaker = accepted('{"trigger":"SPY_DOWN_2PCT","ticker":"SPY","severity":"HIGH"}')

    assert breaker == Breaker(trigger="spy_down_2pct", severity="HIGH", fired_at=NOW)


def test_an_oversized_body_is_kept_only_in_part():
    assert len(parse("x" * 100_000).body) == 2000


@pytest.mark.parametrize(
    "name", ["Secret", "secret_key", "passphrase", "PASSWORD", "Token", "apiKey"]
)
def test_a_field_named_like_a_secret_is_hidden_in_the_stored_body(name):
    assert "hunter2" not in parse(a_body(**{name: "hunter2"})).body
