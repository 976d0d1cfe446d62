"""Market data: bars, quotes, option chains, calendars and company data."""

from collections.abc import Callable
from pkgutil import resolve_name

from shared.config.market_sources import MarketSetting, market_source
from shared.core.clock import Clock
from shared.market.source import Market


def open_market(setting: MarketSetting, clock: Clock, *, backtest: bool = False) -> Market:
    """The source that `COMMITTEE_MARKET_DATA` names. Opening reads nothing and needs no closing.

    Each one has its own cache, so a process should open one and keep it.
    """
    market_class: Callable[..., Market] = resolve_name(market_source(setting).market_class)
    return market_class(setting, clock, backtest=backtest)
