"""An entry may say much else about positions, stops and flat lines, and is still an entry."""

import pytest

from tests.ingestor.alerts import a_body, accepted, refusal
from tests.ingestor.test_ambiguous_alerts import ORDERS, an_order


@pytest.mark.parametrize(
    "fields",
    [
        {"current_position": "flat"},
        {"current_position": "short"},
        {"last_position": "short"},
        {"holdings": 0},
        {"account": {"position": 0}},
        {"portfolio": {"position": "flat"}},
        {"gamma": {"exposure": -1_200_000}},
        {"cot": {"net_position": -12_000}},
        {"risk": {"position_size": 0}},
        {"related": [{"ticker": "F", "position": "short"}, {"ticker": "T", "position": "long"}]},
        {"notes": "Current position: flat"},
        {"trigger_price": "above the high"},
    ],
    ids=str,
)
def test_a_view_is_accepted_whatever_positions_it_mentions(fields):
    assert accepted(a_body(**fields)).direction == "BULLISH"


@ORDERS
@pytest.mark.parametrize(
    "fields",
    [
        {"exposure": 0},
        {"vwap": {"position": 0}, "bollinger": {"position": -0.1}, "dealer": {"position": "long"}},
        {"gap": "flat", "vix": "flat", "mtf": {"4h": "flat"}},
        {"anything": "flat", "market_position": "short"},
        {"only_if": "flat", "eod_action": "exit", "initial_position": "flat"},
        {"orders": [{"type": "take_profit", "price": 560}, {"type": "stop_loss", "price": 590}]},
        {"stoploss": {"type": "trailing stop"}, "trigger": {"type": "close"}},
        {"kline": {"status": "closed"}},
    ],
    ids=lambda fields: str(fields)[:60],
)
def test_an_orders_indicators_rules_and_bracket_are_no_exit(action, fields):
    wanted = "BEARISH" if action == "sell" else "BULLISH"

    assert accepted(an_order(action, **fields)).direction == wanted


@pytest.mark.parametrize("action", ["sell_short", "sell_to_open"])
def test_the_size_of_an_order_that_says_it_opens_has_no_sign(action):
    assert accepted(an_order(action, position_size=100)).direction == "BEARISH"


@pytest.mark.parametrize(
    "body",
    [
        an_order("sell", market_side="flat"),
        an_order("sell", market={"position": 0}),
        an_order("sell", exit={"state": "flat"}),
        an_order("sell", positions={"SPY": "flat"}),
        an_order("sell", position="short", result="flat"),
        an_order("sell_short", position_size=0),
        a_body(direction="short", pos="flat"),
        a_body(direction="short", bot={"position": "flat"}),
        a_body(direction="short", bot={"market_position_size": 0}),
        a_body(direction="short", strategy_info={"position_size": 0}),
    ],
)
def test_a_position_that_is_left_flat_is_still_an_exit(body):
    assert "is an exit" in refusal(body)
