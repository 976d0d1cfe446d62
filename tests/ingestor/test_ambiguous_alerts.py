"""Alerts that would make a card for something other than what their sender meant."""

import pytest

from tests.ingestor.alerts import a_body, accepted, refusal

ORDERS = pytest.mark.parametrize("action", ["sell", "buy"])


def an_order(action, **fields):
    """Text is written for a sell, and mirrored for a buy."""
    body = a_body(direction=..., action=action, **fields).decode()
    if action == "buy":
        for one, other in (("long", "short"), ("Long", "Short")):
            body = body.replace(one, "\0").replace(other, one).replace("\0", other)
    return body


@ORDERS
@pytest.mark.parametrize(
    "fields",
    [
        {"type": "put", "strike": 570},
        {"option_type": "PUT"},
        {"right": "P"},
        {"instrument": "put"},
        {"legs": [{"right": "P"}]},
        {"contract": "SPY260320P00570000"},
        {"message": "SPY 570 puts for Friday"},
        {"ticker": "SPY260320P00570000"},
        {"ticker": "OPRA:SPY260320C570.0"},
        {"ticker": "BTC-27MAR26-60000-P"},
    ],
    ids=str,
)
def test_an_order_for_an_option_is_no_view_of_the_underlying(action, fields):
    assert "send the underlying" in refusal(an_order(action, **fields))


def test_an_alert_about_a_put_needs_a_stated_view():
    assert accepted(a_body(direction="BEARISH", type="put")).direction == "BEARISH"
    assert accepted(a_body(direction="SHORT", note="buy 570 puts")).direction == "BEARISH"
    assert accepted(an_order("buy", type="call")).direction == "BULLISH"
    assert "send the underlying" in refusal(a_body(direction="LONG", type="put"))


@ORDERS
@pytest.mark.parametrize(
    "fields",
    [
        {"message": "Closing long position on SPY"},
        {"message": "SPY long exit at 580"},
        {"message": "SPY stop hit at 574.20"},
        {"comment": "Long stopped out at 574.20"},
        {"comment": "Long TP"},
        {"comment": "Stop"},
        {"comment": "Margin call"},
        *({key: "Exit Long"} for key in ("id", "alert_name", "strategy")),
        {"note": "take profit, closing long"},
        {"new_position": 0},
        {"new_position": "flat"},
        {"new_position": "long"},
    ],
    ids=str,
)
def test_an_order_that_ends_a_trade_is_an_exit(action, fields):
    assert "exit" in refusal(an_order(action, **fields))


@ORDERS
@pytest.mark.parametrize(
    "fields",
    [
        *({"message": text} for text in ("stop 574", "take profit 590", "close above 580")),
        *({"comment": text} for text in ("short squeeze", "long squeeze", "Short stop 574")),
        {"message": "Closing short-term gap, long-term trend intact"},
        {"message": "Off the put wall, put a stop at 574"},
        {"note": "Exit at 590"},
        {"message": "SPY short close=580.2"},
        {"order_type": "stop"},
        {"strategy": "Chandelier Exit Short"},
        {"strategy": "Trailing Stop"},
        {"message": "Close long and go short"},
        {"comment": "Close Long", "market_position": "short"},
        {"comment": "Stop", "new_position": "short"},
    ],
    ids=str,
)
def test_an_entry_may_mention_its_exit_plan_or_the_trade_that_it_reverses(action, fields):
    wanted = "BEARISH" if action == "sell" else "BULLISH"

    assert accepted(an_order(action, **fields)).direction == wanted


@pytest.mark.parametrize(
    ("fields", "venue"),
    [
        ({"ticker": "LSE_DLY:BA"}, "LSE"),
        ({"exchange": "TSX"}, "TSX"),
        ({"exchange": "Nasdaq Stockholm"}, "NASDAQ STOCKHOLM"),
        *(({"exchange": us}, None) for us in ("BATS", "NYSE Arca", "AMEX", "CBOE", "OTC_DLY")),
        *(({"exchange": us}, None) for us in ("SMART", "NasdaqGS", "XNYS", "", "N/A", "Stock")),
        ({"ticker": "BVMT_DLY:BA"}, "BVMT"),  # In no list, so it may be another company.
        *(({"ticker": f"{us}:BA"}, None) for us in ("CAPITALCOM", "EIGHTCAP", "PYTH", "MOOMOO")),
        ({"ticker": "GOLD", "exchange": "CAPITALCOM"}, "CAPITALCOM"),  # The metal, not NYSE:GOLD.
        ({"exchange": "Bolsa de Lima"}, "BOLSA DE LIMA"),
        ({"venue": "dark pool"}, None),
    ],
    ids=str,
)
def test_a_listing_abroad_keeps_its_ticker_and_names_its_venue(fields, venue):
    signal = accepted(a_body(**{"ticker": "BA"} | fields))

    assert (signal.ticker, signal.foreign_venue) == (
        "GOLD" if "GOLD" in str(fields) else "BA",
        venue,
    )


@pytest.mark.parametrize(
    ("fields", "stop", "targets", "unread"),
    [
        ({"stopLoss": {"type": "stop", "stopPrice": 1220, "limitPrice": 1219}}, 1220, (), {}),
        ({"stop": "1220 (swing low)", "takeProfit": {"limitPrice": 1300}}, 1220, (1300,), {}),
        ({"targets": "590, 600", "stop": 0}, None, (590, 600), {}),
        ({"stop": "2%"}, None, (), {"stop": "2%"}),
        ({"stop": "20 (pips)"}, None, (), {"stop": "20 (pips)"}),
        ({"stopLoss": {"percent": 2}}, None, (), {"stop": "percent 2"}),
        ({"sl_pct": 2}, None, (), {"stop": "sl_pct 2"}),
        ({"targets": [590, "3R"]}, None, (590,), {"target": "3R"}),
        ({"targets": "590,600,610"}, None, (), {"target": "590,600,610"}),
        ({"entry": "570-572"}, None, (), {"entry": "570-572"}),
    ],
    ids=str,
)
def test_a_level_is_read_or_kept_as_unread(fields, stop, targets, unread):
    signal = accepted(a_body(**fields))

    assert (signal.stop, signal.targets, signal.unread_levels) == (stop, targets, unread)


@pytest.mark.parametrize(("declared", "kind"), [("entry", "whale_hunter"), ("custom", "custom")])
def test_an_unknown_declared_type_leaves_the_kind_to_the_other_keys(declared, kind):
    assert accepted(a_body(alert_type=declared, strategy="Whale_Hunter")).alert_type == kind
