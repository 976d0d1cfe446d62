"""Bars, quotes, option chains and calendars from outside."""

from pathlib import Path
from typing import Literal

from shared.core.clock import Clock
from shared.market.source import Market


def open_market(setting: Literal["yahoo", "off"] | Path, clock: Clock) -> Market:
    """The source that `COMMITTEE_MARKET_DATA` names. Opening reads nothing and needs no closing.

    Each one has its own cache, so a process should open one and keep it.
    """
    # Imported here, so that the pure rules which use `source` load no I/O along with it.
    from shared.market.folder.market import FolderMarket
    from shared.market.off import NoMarket
    from shared.market.yahoo.market import YahooMarket

    if isinstance(setting, Path):
        return FolderMarket(setting, clock)
    return YahooMarket(clock) if setting == "yahoo" else NoMarket()
