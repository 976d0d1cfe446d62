"""The source that is used when market data is off: it has no data."""

from shared.market.source import Market, NoData


class NoMarket(Market):
    name = "market data"

    def __init__(self, *_: object, backtest: bool = False) -> None:
        pass

    def unsupported(self, what: str) -> NoData:
        return NoData("market data is off")
