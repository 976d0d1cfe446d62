"""Contract specifications of the common US futures."""

import re
from typing import NamedTuple

from shared.events.alerts import Signal


class Future(NamedTuple):
    root: str
    point_usd: float  # What a move of 1.00 in the charted price is worth for one contract.
    tick: float
    micro: str | None = None  # The root of a smaller contract on the same price.


FUTURES = {
    future.root: future
    for future in (
        Future("ES", 50, 0.25, "MES"),
        Future("MES", 5, 0.25),
        Future("NQ", 20, 0.25, "MNQ"),
        Future("MNQ", 2, 0.25),
        Future("RTY", 50, 0.1, "M2K"),
        Future("M2K", 5, 0.1),
        Future("YM", 5, 1, "MYM"),
        Future("MYM", 0.5, 1),
        Future("VX", 1000, 0.05, "VXM"),
        Future("VXM", 100, 0.01),
        Future("CL", 1000, 0.01, "MCL"),
        Future("QM", 500, 0.025, "MCL"),
        Future("MCL", 100, 0.01),
        Future("NG", 10_000, 0.001, "MNG"),
        Future("MNG", 1000, 0.001),
        Future("RB", 42_000, 0.0001),
        Future("HO", 42_000, 0.0001),
        Future("GC", 100, 0.1, "MGC"),
        Future("MGC", 10, 0.1),
        Future("SI", 5000, 0.005, "SIL"),
        Future("SIL", 1000, 0.005),
        Future("HG", 25_000, 0.0005, "MHG"),
        Future("MHG", 2500, 0.0005),
        Future("PL", 50, 0.1),
        Future("PA", 100, 0.5),
        Future("ZT", 2000, 1 / 256),
        Future("ZF", 1000, 1 / 128),
        Future("ZN", 1000, 1 / 64),
        Future("ZB", 1000, 1 / 32),
        Future("UB", 1000, 1 / 32),
        # Grains, soybean oil and livestock are charted in cents.
        Future("ZC", 50, 0.25),
        Future("ZS", 50, 0.25),
        Future("ZW", 50, 0.25),
        Future("ZL", 600, 0.01),
        Future("ZM", 100, 0.1),
        Future("LE", 400, 0.025),
        Future("HE", 400, 0.025),
        Future("6A", 100_000, 0.00005, "M6A"),
        Future("M6A", 10_000, 0.0001),
        Future("6B", 62_500, 0.0001, "M6B"),
        Future("M6B", 6250, 0.0001),
        Future("6C", 100_000, 0.00005),
        Future("6E", 125_000, 0.00005, "M6E"),
        Future("M6E", 12_500, 0.0001),
        Future("6J", 12_500_000, 0.0000005),
        Future("6S", 125_000, 0.00005),
        Future("BTC", 5, 5, "MBT"),
        Future("MBT", 0.1, 5),
        Future("ETH", 50, 0.5, "MET"),
        Future("MET", 0.1, 0.5),
    )
}

MONTH_CODES = "FGHJKMNQUVXZ"
_MONTH_AND_YEAR = rf"[{MONTH_CODES}](?:20[0-9]{{2}}|[0-9]{{1,2}})"
DATED_CONTRACT = rf"[A-Z0-9]{{0,3}}[A-Z]{_MONTH_AND_YEAR}"  # ESH2027, ESH27 or ESH7.

_CONTRACT = re.compile(rf"(\w+?)(?:[0-9]!|{_MONTH_AND_YEAR})?")
_US_EXCHANGE = re.compile(r"(?:CME|CBOT|NYMEX|COMEX)(?:_MINI)?|GLOBEX|CBOE|CFE")


def future_of(signal: Signal) -> Future | None:
    """None if it is not known. Other exchanges reuse these roots: Moscow's SI is the rouble."""
    exchange = str(signal.metadata.get("exchange", "CME"))
    if signal.asset != "future" or not _US_EXCHANGE.fullmatch(exchange):
        return None
    found = _CONTRACT.fullmatch(signal.ticker)
    return FUTURES.get(found[1]) if found else None
