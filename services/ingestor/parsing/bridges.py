"""Parses the command syntax of PineConnector, WunderTrading and Alertatron into fields."""

import re

from services.ingestor.parsing.loose_json import Pairs

# `LICENSE,buy,EURUSD,risk=1,sl=50`
_PINECONNECTOR = re.compile(r"(?:[0-9]{10,16}|REDACTED) *, *(\w{1,30}) *, *([^,=\n]{1,40})(,.*)?")
_UNITLESS_KEYS = ("price", "sl", "tp")  # A setting makes these pips, percent or a price.
# `keys(BTCUSD) { market(side=buy, amount=1); }`
_ALERTATRON = re.compile(r"\w\(([^()\s]{1,40})\)\s{0,9}\{([^{}]*+)\}")
_ALERTATRON_ORDER = re.compile(r"\b(?:market|limit|aggressive)\s{0,9}\(([^()]*+)\)", re.IGNORECASE)
_ARGUMENT = re.compile(r"\b(\w{1,30})\s{0,9}=\s{0,9}([^,]*)")
# `ENTER-LONG_Bybit_ETHUSDT_My bot_15M_ID`
_WUNDERTRADING = re.compile(
    r"((?:ENTER|EXIT)-(?:LONG|SHORT|ALL))_([^_\n]{1,30})_([^_\n]{1,30})_.*", re.IGNORECASE
)


def read_command(text: str) -> Pairs:
    """Return no fields if the text is in none of these formats."""
    return _pineconnector(text) or _wundertrading(text) or _alertatron(text)


def _pineconnector(text: str) -> Pairs:
    if not (found := _PINECONNECTOR.fullmatch(text)):
        return Pairs()
    pairs = Pairs([("action", found[1]), ("ticker", found[2])])
    for name, value in _arguments(found[3] or ""):
        if name.lower() in _UNITLESS_KEYS:
            pairs.append((name.lower().replace("price", "entry"), f"{value} (pips, % or price)"))
        else:
            pairs.append((name, value))
    return pairs


def _wundertrading(text: str) -> Pairs:
    if not (found := _WUNDERTRADING.fullmatch(text)):
        return Pairs()
    action, exchange, ticker = found.groups()
    pairs = Pairs([("action", action), ("exchange", exchange)])
    if ticker.upper() not in ("NONE", "MULTIPLE-PAIRS"):
        pairs.append(("pair", ticker))
    return pairs


def _alertatron(text: str) -> Pairs:
    """Read the first order of each block. Later ones are its stop and targets."""
    pairs = Pairs()
    for ticker, commands in _ALERTATRON.findall(text):
        orders = [_arguments(each) for each in _ALERTATRON_ORDER.findall(commands)]
        if len(orders) > 1 and orders[0] == [("position", "0")] and "side" in dict(orders[1]):
            del orders[0]  # It closes the old trade, and then opens a new one.
        order = orders[0] if orders else []
        pairs += [("ticker", ticker), *order]
        if dict(order).get("amount", "").endswith("%p"):  # A share of the open position.
            pairs.append(("reduce_only", "true"))
    return pairs


def _arguments(text: str) -> list[tuple[str, str]]:
    return [(name, value.strip(" \n\"'")) for name, value in _ARGUMENT.findall(text)]
