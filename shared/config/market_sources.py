"""The registry of market data sources. A new source is a `Market` subclass and an entry here."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from shared.config.external_services import TradierSettings, tradier_settings

# A key of `NAMED_SOURCES`, a source's own settings, which print as its key, or a folder of files.
MarketSetting = str | TradierSettings | Path


class MarketSource(NamedTuple):
    market_class: str  # As "module:Class", so that only the source in use is imported.
    is_remote: bool = False  # If so, slow reads are prefetched, and `doctor` fails when it is down.
    no_company_data: str | None = None  # Why there is none. Otherwise it comes from Yahoo.
    read_settings: Callable[[Mapping[str, str]], MarketSetting] | None = None  # If it has any.


NAMED_SOURCES = {
    "yahoo": MarketSource("shared.market.yahoo.market:YahooMarket", is_remote=True),
    "tradier": MarketSource(
        "shared.market.tradier.market:open_tradier", is_remote=True, read_settings=tradier_settings
    ),
    "off": MarketSource("shared.market.off:NoMarket", no_company_data="market data is off"),
}
_FOLDER = MarketSource(
    "shared.market.folder.market:FolderMarket",
    no_company_data="a folder of bars has no company data",
)


def market_source(setting: MarketSetting) -> MarketSource:
    return _FOLDER if isinstance(setting, Path) else NAMED_SOURCES[str(setting)]
