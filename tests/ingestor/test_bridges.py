"""Alerts written for trading bridges, in the layouts that their manuals give."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ingestor.alerts import a_body, accepted, parse, refusal
from tests.ingestor.test_ambiguous_alerts import ORDERS, an_order

BOT = "0123456789abcdef01234567"
# Each takes the order, the position that it leaves and the one before, with their sizes.
STRATEGY_LAYOUTS = {
    "3Commas": '{"trigger_price":"231.5","tv_exchange":"NASDAQ","tv_instrument":"AAPL",'
    '"action":"@do","strategy_info":{"market_position":"@now","market_position_size":"@size",'
    '"prev_market_position":"@was","prev_market_position_size":"@old"},"order":{"amount":"5"}}',
    "WunderTrading": '{"code":"TV-STRATEGY_Alpaca_AAPL_Bot_15M_1","alertPrice":"231.5",'
    '"action":"@do","pos":"@now","posSize":"@size","prevPos":"@was","prevPosSize":"@old",'
    '"tvTicker":"AAPL","tvExchange":"NASDAQ"}',
    "TradersPost": '{"ticker":"AAPL","action":"@do","sentiment":"@now","signalPrice":231.5}',
    "OKX": '{"action":"@do","marketPosition":"@now","prevMarketPosition":"@was",'
    '"marketPositionSize":"@size","instrument":"AAPL","price":231.5}',
    "CrossTrade": "command=PLACE;\ninstrument=AAPL;\naction=@do;\nprice=231.5;\n"
    "market_position=@now;\nprev_market_position=@was;\nout_of_sync=flatten;",
    "Alertatron": "keys(AAPL) { market(side=@do, position=@signed, price=231.5); }\n#bot",
    "a position section": '{"ticker":"AAPL","order":"@do","price":231.5,'
    '"position":{"side":"@now","size":@size,"prev_side":"@was","prev_size":@old}}',
    "before and after": '{"ticker":"AAPL","action":"@do","price":231.5,'
    '"before":{"position":"@was"},"after":{"position":"@now"}}',
    "short keys": '{"sym":"AAPL","side":"@do","close":231.5,"mp":"@now","prev":"@was"}',
    "a signed size": '{"ticker":"AAPL","action":"@do","price":231.5,"position":@signed}',
    "a list": '{"ticker":"AAPL","action":"@do","price":231.5,"accounts":[{"net_pos":@signed}]}',
    "a message": '{"symbol":"AAPL","message":"FILL\\nAction: @do\\nPrice: 231.5\\nPosition: @now"}',
    "a remark": '{"symbol":"AAPL","action":"@do","content":"price=231.5 position=@now"}',
}
LAYOUTS = pytest.mark.parametrize("layout", STRATEGY_LAYOUTS)


def a_fill(layout, before, after):
    def named(size):
        return "long" if size > 0 else "short" if size else "flat"

    values = {"@do": "buy" if after > before else "sell", "@signed": after, "@size": abs(after)}
    values |= {"@now": named(after), "@was": named(before), "@old": abs(before)}
    body = STRATEGY_LAYOUTS[layout]
    for name, value in values.items():
        body = body.replace(name, str(value))
    return body


@LAYOUTS
def test_a_fill_that_closes_or_shrinks_a_position_is_an_exit(layout):
    for before, after in [(5, 0), (-5, 0), (5, 2), (-5, -2)]:
        assert "is an exit" in refusal(a_fill(layout, before, after))


@LAYOUTS
def test_a_fill_that_opens_reverses_or_adds_is_an_entry(layout):
    for before, after in [(0, 5), (0, -5), (5, -5), (-5, 2), (2, 5), (-2, -5)]:
        signal = accepted(a_fill(layout, before, after))

        assert (signal.ticker, signal.price) == ("AAPL", 231.5)
        assert signal.direction == ("BULLISH" if after > 0 else "BEARISH")


@given(
    st.lists(st.sampled_from(["strategy_info", "x", "data", "account", "risk", None]), max_size=4),
    st.sampled_from(["market_position", "pos", "p", "State", "posAfter", "lage", "result"]),
    st.sampled_from(["flat", "FLAT", " Flat "]),
)
def test_flat_is_an_exit_under_any_key_and_section(sections, key, flat):
    nested = {key: flat}
    for section in sections:
        nested = {section: nested} if section else {"items": [1, nested]}

    assert "is an exit" in refusal(an_order("sell", **nested))


@ORDERS
@pytest.mark.parametrize(
    "fields",
    [
        {"info": {"position_size": 0}},
        {"POSITIONQTY": "0.0"},
        {"position": {"qty": 0}},
        {"position": "closed"},
        {"position": "Flat (was long)"},
        {"position": "0 shares"},
        {"position_after": "cover"},
        {"extras": '{"market_position": "flat"}'},
        {"is_flat": True},
        {"state": "long"},
        {"market_position_size": 2, "prev_market_position_size": 5},
        {"strategy_info": {"previous_position": "long"}},
        {"position": "short", "broker": {"position": "flat"}},
        {"extras": {"reduceOnly": True}},
        {"reduce_only": 1},
        {"extras": {"comment": "Close Long"}},
        {"extras": {"action": "close"}},
        {"signal_code": "Long Exit"},
        {"phase": "EXIT"},
        {"offset": "close"},
        {"command": "CLOSEPOSITION"},
        {"update_sl": True},
        {"code": f"EXIT-ALL_Alpaca_SPY_Bot_15M_{BOT}"},
        {"alert_message": '{"market_position": "flat"}'},
        {"message": "Filled, and the position is now flat"},
        {"message": "Filled at 580. Now flat."},
        {"message": "x" * 300 + "\nPosition: 0"},
        {"description": "Order filled\nNew position size: 0"},
    ],
    ids=lambda fields: str(fields)[:60],
)
def test_an_exit_is_found_wherever_it_is_said(action, fields):
    assert "an exit" in refusal(an_order(action, **fields))


@ORDERS
@pytest.mark.parametrize(
    "fields",
    [
        {"strategy_info": {"prev_market_position": "flat", "prev_market_position_size": 0}},
        {"previous": {"state": "flat"}},
        {"trend": "flat", "ema_slope": "flat", "rsi": {"direction": "flat", "state": "long"}},
        {"positionIdx": 0, "position_id": 0, "open_positions": 0, "range_position": 0},
        {"positionSide": "BOTH", "vwap_position": "long"},
        {"risk": {"position_size": 100}},
        {"context": {"symbol": "QQQ", "direction": "long"}},
        {"source": "close", "on_reversal": "exit", "market": {"status": "closed"}},
        {"stop_loss": {"type": "stop_loss", "reduceOnly": True, "side": "long"}},
        {"close": 1, "reduce_only": 0},
        {"message": "Previous position: flat"},
        {"message": "VWAP is now flat, position 0.5% of equity"},
        {"message": "Action: wait for a retest\nPrice: 1,234\nSymbol: SPDR S&P 500"},
        {"note": "Side: short, stop 574 and tp 560", "details": "Price: 1\nPrice: 2"},
    ],
    ids=lambda fields: str(fields)[:60],
)
def test_what_only_looks_like_an_exit_loses_no_entry(action, fields):
    wanted = "BEARISH" if action == "sell" else "BULLISH"

    assert accepted(an_order(action, **fields)).direction == wanted


@pytest.mark.parametrize(
    "body",
    [
        '{"trigger_price":"231.5","tv_exchange":"NASDAQ","tv_instrument":"AAPL","action":"enter_long"}',
        '{"ticker":"AAPL","action":"buy","signalPrice":231.5}',
        '{"symbol":"AAPL","message":"SIGNAL\\nAction: buy\\nPrice: 231.5"}',
        '{"content":"**Ticker:** AAPL | **Side:** Buy | **Price:** $231.50"}',
        '{"symbol":"AAPL","action":"buy","text":"Breakout\\nPrice: 231.5"}',
        '{"symbol":"AAPL","price":231.5,"msg":"side=buy price=230"}',
        '{"symbol":"AAPL","order_info":{"action":"BuyLimit","price":231.5}}',
        '{"symbol":"AAPL","data":"buy","price":231.5,"tp":0,"reverse_order_close":true}',
        '{"tradingsymbol":"AAPL","transaction_type":"BUY","fill_price":231.5}',
        '{"symbol":"AAPL","tv_symbol":"AAPL1","type":"ORDER_TYPE_BUY","price":231.5}',
        f'{{"code":"ENTER-LONG_Alpaca_AAPL_Sell the rip_15M_{BOT}","price":"231.5"}}',
    ],
)
def test_an_entry_is_read_in_each_layout(body):
    signal = accepted(body)

    assert (signal.ticker, signal.direction, signal.price) == ("AAPL", "BULLISH", 231.5)


@pytest.mark.parametrize(
    ("body", "ticker", "direction"),
    [
        ("60123456789,sell,US30.cash,risk=1", "US30", "BEARISH"),
        ("60123456789 , buylimit , EURUSD , risk=1 , price=10", "EURUSD", "BULLISH"),
        (f"ENTER-SHORT_Bybit_ETHUSDT_Long shot_15M_{BOT}", "ETHUSDT", "BEARISH"),
        ("k(ETH-PERP) { cancel(which=all); market(side=buy, amount=1); }", "ETH-PERP", "BULLISH"),
        ("k(F) {\nmarket(position=0);\nmarket(side=sell, amount=1);\n}", "F", "BEARISH"),
        ("k(F) { market(side=buy, amount=1); limit(side=sell, reduceOnly=true); }", "F", "BULLISH"),
    ],
)
def test_a_command_is_read_with_no_price_and_stored_with_no_credential(body, ticker, direction):
    signal, stored = accepted(body), parse(body).body

    assert (signal.ticker, signal.direction, signal.price) == (ticker, direction, None)
    assert "60123456789" not in stored
    assert BOT not in stored


def test_a_level_whose_unit_is_set_in_the_terminal_is_no_price():
    signal = accepted("60123456789,buy,AAPL,sl=50,tp=100,sl_price=228")

    assert (signal.stop, signal.targets) == (228, ())
    assert signal.unread_levels == {"target": "100 (pips, % or price)"}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('{"tv_instrument":"AAPL","action":"exit_long"}', "an exit"),
        ('{"symbol":"AAPL","data":"close"}', "an exit"),
        ('{"symbol":"AAPL","action":"breakeven","market_position":"long"}', "an exit"),
        ('{"symbol":"AAPL","message":"EXIT\\nAction: sell\\nPrice: 231.5"}', "an exit"),
        ('{"symbol":"AAPL","direction":"SHORT","state":"flat"}', "an exit"),
        ("60123456789,closelong,AAPL", "an exit"),
        (f"EXIT-LONG_Bybit_ETHUSDT_Bot_15M_{BOT}", "an exit"),
        ("k(F) { market(position=0); }", "an exit"),
        ("k(F) { market(side=sell, amount=50%p); }", "an exit"),
        ("k(F) { market(amount=1, side=sell, reduceOnly=true); }", "an exit"),
        ("k(F) { market(position=-5); }", "no direction"),
        ("k(F) { stopOrder(side=sell, amount=1); }", "no direction"),
        ("60123456789,newsltplong,AAPL,sl=5", "no direction"),
        ('{"symbol":"AAPL","message":"Time to buy at 231.5"}', "no direction"),
        ('{"symbol":"AAPL","account":{"position":"long"}}', "no direction"),
        ('{"symbol":"AAPL","higher_timeframe":{"direction":"long"}}', "no direction"),
        (f"ENTER-LONG_Bybit_NONE_Bot_15M_{BOT}", "no ticker"),
        ('{"symbol":"AAPL","side":"buy","message":"Action: sell"}', "contradicts itself"),
        ('{"symbol":"AAPL","side":"buy","message":"Symbol: MSFT"}', "contradicts itself"),
        ('{"symbol":"AAPL","message":"Action: buy\\nPrice: 1,234"}', "thousands or decimals"),
        ('{"symbol":"F","side":"sell","x":{"pos":"{{strategy.market_position}}"}}', "placeholder"),
    ],
)
def test_what_opens_no_clear_trade_is_refused(body, cause):
    assert cause in refusal(body)


def test_a_remark_only_fills_gaps():
    signal = accepted(a_body(close=580, tp1=590, note="Price: 579\nTarget: 3\nStop: 574"))

    assert (signal.price, signal.targets, signal.stop) == (580, (590,), 574)


def test_a_remark_sets_nothing_that_the_gates_judge():
    text = "ID: 7\nScore: 4\nType: sniper\nTimestamp: 2026-03-10 09:00"
    plain, remarked = accepted(a_body()), parse(a_body(message=text))

    assert (remarked.sender_id, remarked.alert.metadata) == (None, {"message": text})
    assert (remarked.alert.score, remarked.alert.alert_type) == (None, "custom")
    assert remarked.alert.fired_at == plain.fired_at


@pytest.mark.parametrize(
    ("fields", "levels"),
    [
        ({"orderType": "limit", "limitPrice": 142}, (143.12, 142, None)),
        ({"order": {"order_type": "limit", "price": "142"}}, (143.12, 142, None)),
        ({"orderType": "stop", "stopPrice": 144}, (143.12, 144, None)),
        ({"orderType": "stop", "stopPrice": 144, "stopLoss": {"stopPrice": 9}}, (143.12, 144, 9)),
        ({"orderType": "market", "stopPrice": 140}, (143.12, None, 140)),
    ],
    ids=str,
)
def test_an_orders_own_price_is_its_entry_and_neither_the_market_nor_the_stop(fields, levels):
    signal = accepted(
        json.dumps({"ticker": "AMD", "action": "buy", "signalPrice": 143.12} | fields)
    )

    assert (signal.price, signal.entry, signal.stop) == levels
