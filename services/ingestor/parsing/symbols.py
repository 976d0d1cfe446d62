"""Normalizes a ticker to TradingView's spelling, and detects its asset class."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from services.ingestor.parsing.fields import Fields
from services.ingestor.parsing.foreign_exchanges import is_foreign, is_stock_cfd, is_unknown
from services.ingestor.parsing.options import OPTION_SYMBOL, SEND_THE_UNDERLYING
from services.ingestor.parsing.refusal import Incomplete, Refusal, refuse_placeholder
from shared.events.alerts import TICKER_PATTERN, Asset
from shared.formats.text import one_line
from shared.trading.cfds import cash_index
from shared.trading.futures import MONTH_CODES, is_unambiguous_root
from shared.trading.tickers import COIN_QUOTE, CURRENCY, asset_by_shape, normalize_ticker

TICKER_KEYS = ("ticker", "symbol", "tickerid", "sym", "tickersymbol", "syminfoticker")
# The first group that an alert uses gives its ticker: a bridge may add its own name for it.
_KEY_GROUPS = (
    TICKER_KEYS,
    ("instrument", "pair", "stock"),
    ("tvinstrument", "tvticker", "tvsymbol"),
    ("tradingsymbol", "instid", "paircode"),
)
_GROUPED_KEYS = [key for keys in _KEY_GROUPS for key in keys]
_EXCHANGE_KEYS = ("exchange", "tvexchange")
_VENUE_KEYS = (*_EXCHANGE_KEYS, "exch", "exchangename", "primaryexchange", "venue", "mic", "prefix")

_TICKER, _PREFIX = re.compile(TICKER_PATTERN), re.compile(r"[\w.]*")
_US_STOCK = re.compile(r"[A-Z]{1,5}(\.[ABC])?")
_DELAYED = re.compile(r"_DLY?$")  # TradingView's mark on an exchange whose feed is late.
_PAIR = re.compile(rf"([A-Z0-9]{{2,12}})[/_ -]({COIN_QUOTE}|{CURRENCY})(\.P)?")
# What a broker adds to a symbol to mark the account or the feed: US30.cash, EURUSDm, #US500.
_BROKER_SUFFIX = re.compile(r"([._ -](?!P$)[A-Z]{1,6}|CASH|[MZ+#])$")
# BTCUSDT.P is TradingView's spelling. Others: BTC-USDT-SWAP, BTCUSD_PERP, BTC-PERPETUAL.
_PERPETUAL = re.compile(
    r"([A-Z0-9]{2,}?)(?:[/_ -]?(USD[TC]?)[._ -]?(?:PERP|PERPETUAL|SWAP)|[._ -]?PERP(?:ETUAL)?)"
)
_SETTLED_PAIR = re.compile(r"(\w+)/(USD[TC]?):\w+$")  # CCXT's perpetual: BTC/USDT:USDT.
_VENUES: dict[Asset, str] = {
    "stock": "NASDAQ NYSE AMEX ARCA NYSEARCA BATS OTC LSE XETR TSX ASX NSE BMFBOVESPA",
    "index": "SP DJ TVC INDEX CBOEFTSE USI",
    "future": "CME CME_MINI CBOT CBOT_MINI NYMEX NYMEX_MINI COMEX COMEX_MINI ICEUS ICEEUR EUREX "
    "GLOBEX CFE",
    "forex": "FX FX_IDC FXCM OANDA FOREXCOM PEPPERSTONE SAXO ICMARKETS",
    "crypto": "BINANCE BINANCEUS COINBASE KRAKEN BITSTAMP BITFINEX BYBIT OKX KUCOIN BITGET MEXC "
    "BITMEX GEMINI DERIBIT CRYPTO CRYPTOCAP HYPERLIQUID PHEMEX BINGX GATEIO HTX",
}
_ASSET_AT = {venue: asset for asset, venues in _VENUES.items() for venue in venues.split()}


class Symbol(NamedTuple):
    ticker: str
    exchange: str | None
    asset: Asset
    foreign_venue: str | None


def read_symbol(fields: Fields, from_query: str | None) -> Symbol:
    leading = fields.leading(_GROUPED_KEYS)
    keys = next((keys for keys in _KEY_GROUPS if leading and leading[0].key in keys), ())
    fields.agreed("ticker", keys, lambda value: _split(value)[1], at_any_depth=True)
    stated = fields.leading(keys)
    written = [field.value for field in stated] or [from_query]
    if not written[0]:
        raise Incomplete("the alert has no ticker: add one to it, or ?ticker= to the webhook's URL")
    refuse_placeholder("?ticker=", written[0])
    try:
        prefix, ticker = max(map(_split, written))  # One spelling of it may name the exchange.
    except ValueError as error:
        raise Refusal(f"{'the ticker' if stated else '?ticker='} cannot be read: {error}") from None
    exchange = _exchange(prefix or fields.text(_EXCHANGE_KEYS) or "")
    asset = "index" if str(written[0]).startswith("^") else _asset(ticker, exchange)
    foreign_venue = _foreign_venue(fields, prefix, exchange, ticker) if asset == "stock" else None
    return Symbol(ticker, exchange or None, asset, foreign_venue)


@lru_cache(maxsize=256)
def _exchange(written: str) -> str:
    name = written.upper()
    return _DELAYED.sub("", name) if re.fullmatch(r"[\w .]{1,30}", name) else ""


def _foreign_venue(fields: Fields, prefix: str, exchange: str, ticker: str) -> str | None:
    """An unknown exchange counts as foreign. A key such as `venue` may hold other things."""
    if not (prefix or fields.has_any(_VENUE_KEYS)):
        return None
    named = (one_line(str(field.value), 30).upper() for field in fields.stated(_VENUE_KEYS))
    venue = next(filter(is_foreign, (prefix[:30], *named)), None)
    if venue:
        return _DELAYED.sub("", venue)
    return exchange if is_unknown(exchange, ticker) else None


def _split(value: Any) -> tuple[str, str]:
    """Return the exchange prefix, which may be empty, and the ticker."""
    if type(value) not in (str, int) or not str(value).isascii():
        raise ValueError("it is not one symbol")
    text = str(value)
    # On a chart with adjusted prices, Pine's `syminfo.tickerid` is `={"symbol":"NYSE:F",...}`.
    if text.startswith("={") and (inner := re.search(r'"symbol":"([^"]+)"', text)):
        text = inner[1]
    return _split_symbol(text[:80])


@lru_cache(maxsize=1024)
def _split_symbol(symbol: str) -> tuple[str, str]:
    exchange, _, ticker = _SETTLED_PAIR.sub(r"\1\2.P", symbol.upper()).rpartition(":")
    if OPTION_SYMBOL.search(ticker):
        raise ValueError(f"it is an option, so {SEND_THE_UNDERLYING}")
    ticker = _normalize(ticker.strip().lstrip("$#^"))
    if not _TICKER.match(ticker) or not _PREFIX.fullmatch(exchange.strip()):
        raise ValueError("it is not one symbol")
    return exchange.strip(), ticker


def _normalize(ticker: str) -> str:
    """Give each symbol one spelling, so that the duplicate gate recognises it."""
    if perpetual := _PERPETUAL.fullmatch(ticker):
        coin, quote = perpetual.groups()
        return f"{coin}{quote}.P" if quote else f"{coin}-PERP"
    for name in (ticker, _BROKER_SUFFIX.sub("", ticker)):
        joined = re.sub(r"[._/ -]", "", name)
        if cash_index(joined) or asset_by_shape(joined) == "forex":
            return joined
    if ticker.isalnum():  # Other spellings differ only in their punctuation.
        return ticker
    if ticker.endswith(".") and len(ticker) > 3:  # London's two-letter symbols do end in a dot.
        ticker = ticker[:-1]
    if pair := _PAIR.fullmatch(ticker):
        return "".join(pair.groups(""))
    if future := re.fullmatch(r"/([A-Z0-9]{1,2}[A-Z])|([A-Z0-9]{2,4})=F", ticker):
        return f"{future[1] or future[2]}1!"
    if future := re.fullmatch(r"([A-Z0-9]{1,4}) (0[1-9]|1[0-2])-([0-9]{2})", ticker):  # MES 12-26
        return f"{future[1]}{MONTH_CODES[int(future[2]) - 1]}20{future[3]}"
    return re.sub(rf"^({CURRENCY}{CURRENCY})=X$", r"\1", normalize_ticker(ticker))


@lru_cache(maxsize=1024)
def _asset(ticker: str, exchange: str) -> Asset:
    """Go by the ticker's pattern, except on exchanges that list only one asset class."""
    venue = _ASSET_AT.get(exchange)
    if cash_index(ticker) and (venue, ticker) != ("crypto", "SPXUSD"):  # SPX is also a coin.
        return "index"
    shape = asset_by_shape(ticker)
    if venue == "crypto" or (venue == "stock" and shape != "index" and "!" not in ticker):
        return venue
    if not exchange and is_unambiguous_root(ticker):
        return "future"
    if _US_STOCK.fullmatch(ticker) and is_stock_cfd(exchange, ticker):
        return shape or "stock"
    return shape or venue or "stock"
