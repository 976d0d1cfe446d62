"""Map countries and tickers to economies, each identified by its currency."""

import re
from typing import NamedTuple

from shared.events.alerts import Signal
from shared.trading.cfds import cash_index
from shared.trading.futures import root_of

US, WORLD = "USD", "WORLD"


class _Economy(NamedTuple):
    label: str
    names: str  # As calendars give its country, without spaces or punctuation.
    markets: str = ""  # Its exchanges, indices and futures.


_ECONOMIES = {
    US: _Economy("US", "USA UNITEDSTATES UNITEDSTATESOFAMERICA AMERICA AMERICAS NORTHAMERICA"),
    "EUR": _Economy(
        "Eurozone",
        "EU EZ EA EMU EUROAREA EUROPE EUROPEANUNION",
        "6E M6E FDAX FDXM FESX FGBL DAX SX5E PX1 IBC AEX FTSEMIB"
        " XETR XETRA FWB FRA IBIS EURONEXT AMS EPA MIL BME FRANKFURT PARIS AMSTERDAM MILAN MADRID",
    ),
    "GBP": _Economy(
        "UK", "GB GBR UNITEDKINGDOM GREATBRITAIN BRITAIN", "6B M6B UKX FTSE LSE LON LONDON"
    ),
    "JPY": _Economy("Japan", "JP JPN", "6J NKD NIY NI225 TSE TYO JPX TOKYO"),
    "CHF": _Economy("Switzerland", "CH CHE SWISS", "6S SMI SIX SWX SWISS"),
    "CAD": _Economy("Canada", "CA CAN", "6C MCD TX60 TSX TSXV TORONTO"),
    "AUD": _Economy("Australia", "AU AUS", "6A M6A XJO ASX"),
    "NZD": _Economy("New Zealand", "NZ NZL", "6N NZX"),
    "CNY": _Economy("China", "CN CHN CNH CHINAMAINLAND", "HSI XIN9 HKEX SSE SZSE"),
    "HKD": _Economy("Hong Kong", "HK HKG"),
    "INR": _Economy("India", "IN IND", "NIFTY BANKNIFTY SENSEX NSE BSE"),
    "KRW": _Economy("South Korea", "KR KOR KOREA", "KOSPI KRX"),
    "SGD": _Economy("Singapore", "SG SGP", "SIMSCI SGX"),
    "MXN": _Economy("Mexico", "MX MEX", "6M BMV"),
    "BRL": _Economy("Brazil", "BR BRA", "6L IBOV BMFBOVESPA"),
    "ZAR": _Economy("South Africa", "ZA ZAF", "6Z JSE"),
    "TRY": _Economy("Turkey", "TR TUR TURKIYE", "BIST"),
    "SEK": _Economy("Sweden", "SE SWE", "OMXSTO"),
    "NOK": _Economy("Norway", "NO NOR", "OSL"),
    "PLN": _Economy("Poland", "PL POL", "GPW"),
}
_EURO_MEMBERS = {"Germany": "DE DEU", "France": "FR FRA", "Italy": "IT ITA", "Spain": "ES ESP"}
_EVERYWHERE = ("ALL", "GLOBAL", "WORLD", "WW", "WL", "INTERNATIONAL")
_UNSTATED = ("", "NONE", "NA", "NULL", "TBD", "UNKNOWN", "DOMESTIC", "NATIONAL")


def _letters(text: str) -> str:
    return re.sub("[^A-Z]", "", text.upper())


_EURO_MEMBER_BY_NAME = {
    name: label
    for label, codes in _EURO_MEMBERS.items()
    for name in (label.upper(), *codes.split())
}
_BY_NAME = dict.fromkeys(_EURO_MEMBER_BY_NAME, "EUR") | {
    name: currency
    for currency, economy in _ECONOMIES.items()
    for name in (currency, _letters(economy.label), *economy.names.split())
}
_BY_MARKET = {
    market: currency for currency, each in _ECONOMIES.items() for market in each.markets.split()
}


def economy_named(country: str) -> str | None:
    """None for a blank. A country that is not listed here keeps its name."""
    if (name := _letters(country)) in _UNSTATED:
        return None
    parts = map(_letters, re.split(r"[/,;&+()]| - | and ", country))  # As in `US/EU`.
    named = {_BY_NAME[part] for part in (name, *parts) if part in _BY_NAME}
    return WORLD if name in _EVERYWHERE or len(named) > 1 else next(iter(named), name)


def is_country(text: str) -> bool:
    return _letters(text) in _BY_NAME


def economies_of(signal: Signal) -> tuple[str, ...]:
    """A pair's two currencies. For anything else the US, and its home if that is elsewhere."""
    pair = _letters(signal.ticker)
    if signal.asset == "forex" and len(pair) == 6:
        legs = (leg for leg in (pair[:3], pair[3:]) if not leg.startswith("X"))  # XAU is gold.
        return tuple(_BY_NAME.get(leg, leg) for leg in legs) or (US,)
    markets = re.findall("[A-Z]+", (signal.foreign_venue or "").upper())
    if signal.asset in ("index", "future"):
        markets = [signal.ticker, cash_index(signal.ticker) or root_of(signal.ticker)]
    return (US, *[_BY_MARKET[each] for each in markets if each in _BY_MARKET][:1])


def label_of(economy: str) -> str:
    return _ECONOMIES[economy].label if economy in _ECONOMIES else economy


def labelled(event: str, country: str) -> str:
    """`CPI m/m` of `CHF` is `Switzerland CPI m/m`. A member of the eurozone keeps its own name."""
    if (economy := economy_named(country)) is None or economy == WORLD:
        return event
    label = _EURO_MEMBER_BY_NAME.get(_letters(country)) or label_of(economy)
    return event if event.upper().startswith(f"{label.upper()} ") else f"{label} {event}"
