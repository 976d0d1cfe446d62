"""Brokers' names for their index CFDs, which follow a cash index and trade on while it is shut."""

import re
from datetime import datetime

from shared.events.alerts import Signal
from shared.trading.hours import is_closed_for

# By the cash index's ticker.
_NAMES = {
    "SPX": "US500 SPX500 SP500 USA500 SPXUSD",
    "NDX": "US100 NAS100 USTEC USTEC100 USTECH USTECH100 NDX100 NDQ100 NSDQ100 NQ100 USA100 UT100 "
    "NSXUSD",
    "DJI": "US30 DJ30 DJI30 WS30 USA30 DOW30",
    "RUT": "US2000 RUSS2000 RUS2000",
    "DAX": "DE30 DE40 GER30 GER40 DEU30 DEU40 DAX30 DAX40",
    "UKX": "UK100 FTSE100",
    "NI225": "JP225 JPN225 NIKKEI225",
    "PX1": "FR40 FRA40 CAC40",
    "SX5E": "EU50 EUSTX50 STOXX50 ESTX50",
    "XJO": "AU200 AUS200",
    "HSI": "HK33 HK50 HKG33",
    "IBC": "ES35 ESP35 SPA35",
    "SMI": "CH20 SWI20",
    "AEX": "NL25 NETH25",
    "FTSEMIB": "IT40 ITA40",
    "NIFTY": "IN50",
    "XIN9": "CN50 CHINA50",
    "TX60": "CA60",
    "SIMSCI": "SG30",
}
_INDEX_OF = {name: index for index, names in _NAMES.items() for name in names.split()}
_CURRENCY = re.compile(r"(USD|EUR|GBP|JPY|AUD|HKD|CHF|CAD|SGD)\Z")


def cash_index(ticker: str) -> str | None:
    """`SPX` for `US500` or `SPX500USD`. None for a ticker that is no known CFD."""
    return _INDEX_OF.get(ticker) or _INDEX_OF.get(_CURRENCY.sub("", ticker))


def is_cfd(signal: Signal) -> bool:
    return signal.asset == "index" and cash_index(signal.ticker) is not None


def is_market_closed(signal: Signal, at: datetime) -> bool:
    """A CFD is taken as always open, as a future is."""
    return is_closed_for(signal.asset, at) and not is_cfd(signal)
