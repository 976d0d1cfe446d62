"""Yahoo's names for the tickers in signals."""

import re

from shared.events.alerts import Asset
from shared.market.source import NoData
from shared.trading.cfds import cash_index
from shared.trading.futures import FUTURES, MONTH_CODES

_INDICES = {
    "SPX": "^GSPC",
    "DJIA": "^DJI",
    "COMP": "^IXIC",
    "DXY": "DX-Y.NYB",
    "USDX": "DX-Y.NYB",
    "US05Y": "^FVX",
    "US10Y": "^TNX",
    "US30Y": "^TYX",
    "DAX": "^GDAXI",
    "UKX": "^FTSE",
    "NI225": "^N225",
    "NIFTY": "^NSEI",
    "SX5E": "^STOXX50E",
    "PX1": "^FCHI",
    "XJO": "^AXJO",
    "IBC": "^IBEX",
    "SMI": "^SSMI",
    "FTSEMIB": "FTSEMIB.MI",
}
_UNLISTED_INDEX = re.compile("XIN9|TX60|SIMSCI|US[0-9]{2}Y")
_EXCHANGE_SUFFIXES = {"CME": "CME", "CBOT": "CBT", "NYMEX": "NYM", "COMEX": "CMX"}
# On Yahoo these symbols belong to older, unrelated coins, and the well-known one has a number.
_NUMBERED_COINS = {
    "APT": 21794,
    "ARB": 11841,
    "COMP": 5692,
    "GRT": 6719,
    "HYPE": 32196,
    "IMX": 10603,
    "PEPE": 24478,
    "POL": 28321,
    "STX": 4847,
    "SUI": 20947,
    "TAO": 22974,
    "TON": 11419,
    "UNI": 7083,
}
_PAIR = re.compile(r"(.{2,}?)[-_]?(?:USD[TC]?|(EUR|GBP|BTC|ETH))(?:\.P|[-_]?PERP)?")


def yahoo_symbol(ticker: str, asset: Asset) -> str:
    """Raises NoData if Yahoo has only a related instrument, whose prices would mislead."""
    match asset:
        case "stock":
            # Other endings, such as .L and .TO, name an exchange and are Yahoo's own.
            return re.sub(r"[._]([ABC])$", r"-\1", ticker)
        case "index":
            return _index(ticker)
        case "future":
            return _future(ticker)
        case "forex":
            return _currency_pair(ticker)
        case "crypto":
            return _coin(ticker)


def option_symbol(ticker: str, asset: Asset) -> str:
    """Yahoo has the prices of the S&P 500 under one symbol, and its options under another."""
    symbol = yahoo_symbol(ticker, asset)
    return "^SPX" if symbol == "^GSPC" else symbol


def _index(ticker: str) -> str:
    index = cash_index(ticker) or ticker
    if index not in _INDICES and _UNLISTED_INDEX.fullmatch(index):
        raise NoData(f"no Yahoo symbol is known for {ticker}")
    return _INDICES.get(index, f"^{index}")


def _future(ticker: str) -> str:
    if found := re.fullmatch(rf"(\w+?)([{MONTH_CODES}])(?:20)?(\d\d)", ticker):
        root, month, year = found.groups()
        if root in FUTURES and (suffix := _EXCHANGE_SUFFIXES.get(FUTURES[root].exchange)):
            return f"{root}{month}{year}.{suffix}"
    elif found := re.fullmatch(r"(\w+?)(?:1!)?", ticker):
        return f"{found[1]}=F"
    raise NoData(f"Yahoo has no symbol for the contract {ticker}")


def _currency_pair(ticker: str) -> str:
    if ticker.startswith(("XAU", "XAG", "XPT", "XPD")):
        raise NoData(f"Yahoo has no spot price for {ticker}, and its futures trade at other prices")
    return re.sub(r"[-._]", "", ticker) + "=X"


def _coin(ticker: str) -> str:
    ticker = ticker.removesuffix("-PERP")
    coin, currency = found.groups("USD") if (found := _PAIR.fullmatch(ticker)) else (ticker, "USD")
    return f"{coin}{_NUMBERED_COINS.get(coin, '')}-{currency}"
