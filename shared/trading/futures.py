"""The common US futures: their specifications, and how their tickers are written."""

import re
from typing import NamedTuple

from shared.events.alerts import Signal


class Future(NamedTuple):
    root: str
    exchange: str
    point_usd: float  # What a move of 1.00 in the charted price is worth for one contract.
    tick: float
    micro: str | None = None  # The root of a smaller contract on the same price.


FUTURES = {
    future.root: future
    for future in (
        Future("ES", "CME", 50, 0.25, "MES"),
        Future("MES", "CME", 5, 0.25),
        Future("NQ", "CME", 20, 0.25, "MNQ"),
        Future("MNQ", "CME", 2, 0.25),
        Future("RTY", "CME", 50, 0.1, "M2K"),
        Future("M2K", "CME", 5, 0.1),
        Future("YM", "CBOT", 5, 1, "MYM"),
        Future("MYM", "CBOT", 0.5, 1),
        Future("VX", "CFE", 1000, 0.05, "VXM"),
        Future("VXM", "CFE", 100, 0.01),
        Future("CL", "NYMEX", 1000, 0.01, "MCL"),
        Future("QM", "NYMEX", 500, 0.025, "MCL"),
        Future("MCL", "NYMEX", 100, 0.01),
        Future("NG", "NYMEX", 10_000, 0.001, "MNG"),
        Future("MNG", "NYMEX", 1000, 0.001),
        Future("RB", "NYMEX", 42_000, 0.0001),
        Future("HO", "NYMEX", 42_000, 0.0001),
        Future("GC", "COMEX", 100, 0.1, "MGC"),
        Future("MGC", "COMEX", 10, 0.1),
        Future("SI", "COMEX", 5000, 0.005, "SIL"),
        Future("SIL", "COMEX", 1000, 0.005),
        Future("HG", "COMEX", 25_000, 0.0005, "MHG"),
        Future("MHG", "COMEX", 2500, 0.0005),
        Future("PL", "NYMEX", 50, 0.1),
        Future("PA", "NYMEX", 100, 0.5),
        Future("ZT", "CBOT", 2000, 1 / 256),
        Future("ZF", "CBOT", 1000, 1 / 128),
        Future("ZN", "CBOT", 1000, 1 / 64),
        Future("ZB", "CBOT", 1000, 1 / 32),
        Future("UB", "CBOT", 1000, 1 / 32),
        # Grains, soybean oil and livestock are charted in cents.
        Future("ZC", "CBOT", 50, 0.25),
        Future("ZS", "CBOT", 50, 0.25),
        Future("ZW", "CBOT", 50, 0.25),
        Future("ZL", "CBOT", 600, 0.01),
        Future("ZM", "CBOT", 100, 0.1),
        Future("LE", "CME", 400, 0.025),
        Future("HE", "CME", 400, 0.025),
        Future("6A", "CME", 100_000, 0.00005, "M6A"),
        Future("M6A", "CME", 10_000, 0.0001),
        Future("6B", "CME", 62_500, 0.0001, "M6B"),
        Future("M6B", "CME", 6250, 0.0001),
        Future("6C", "CME", 100_000, 0.00005),
        Future("6E", "CME", 125_000, 0.00005, "M6E"),
        Future("M6E", "CME", 12_500, 0.0001),
        Future("6J", "CME", 12_500_000, 0.0000005),
        Future("6S", "CME", 125_000, 0.00005),
        Future("BTC", "CME", 5, 5, "MBT"),
        Future("MBT", "CME", 0.1, 5),
        Future("ETH", "CME", 50, 0.5, "MET"),
        Future("MET", "CME", 0.1, 0.5),
    )
}

EQUITY_INDEX_ROOTS = {"ES", "MES", "NQ", "MNQ", "RTY", "M2K", "YM", "MYM"}

MONTH_CODES = "FGHJKMNQUVXZ"
_MONTH_AND_YEAR = rf"[{MONTH_CODES}](?:20[0-9]{{2}}|[0-9]{{1,2}})"
DATED_CONTRACT = rf"[A-Z0-9]{{0,3}}[A-Z]{_MONTH_AND_YEAR}"  # ESH2027, ESH27 or ESH7.

_CONTRACT_SUFFIX = re.compile(rf"(?:[0-9]!|{_MONTH_AND_YEAR})\Z")
_CURRENCY_ROOT = re.compile("M?6[ABCEJS]")
_US_EXCHANGE = re.compile(r"(?:CME|CBOT|NYMEX|COMEX)(?:_MINI)?|GLOBEX|CBOE|CFE")


def root_of(ticker: str) -> str:
    """`ES` for `ES`, `ES1!` or `ESH2027`."""
    return _CONTRACT_SUFFIX.sub("", ticker)


def is_unambiguous_root(ticker: str) -> bool:
    """Whether no US stock shares it. ES, CL and most other roots need an exchange."""
    return ticker in EQUITY_INDEX_ROOTS - {"ES"} or bool(_CURRENCY_ROOT.fullmatch(ticker))


def future_of(signal: Signal) -> Future | None:
    """None if it is not known. Other exchanges reuse these roots: Moscow's SI is the rouble."""
    exchange = str(signal.metadata.get("exchange", "CME"))
    if signal.asset != "future" or not _US_EXCHANGE.fullmatch(exchange):
        return None
    return FUTURES.get(root_of(signal.ticker))
