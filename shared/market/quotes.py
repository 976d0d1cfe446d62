"""When a price is too old to count as current."""

from datetime import datetime, timedelta

from shared.events.alerts import Asset
from shared.formats.numbers import show_price
from shared.trading.hours import is_closed_for, last_close

MAX_COIN_MOVE = 10  # The largest ratio between two prices that are taken as one coin's.
QUOTE_LAG = timedelta(minutes=20)  # Free feeds run 15 minutes late.


def latest_trading(asset: Asset, now: datetime) -> datetime:
    """The newest time that a price can have: now, or the last close if the market is closed."""
    return last_close(now) if is_closed_for(asset, now) else now


def is_quote_stale(at: datetime, asset: Asset, now: datetime) -> bool:
    return at < latest_trading(asset, now) - QUOTE_LAG


def coin_note(ticker: str, price: float, other: str, other_price: float) -> str:
    return (
        f"the market data has {ticker} at {show_price(price)} and {other} at "
        f"{show_price(other_price)}, so it may be another coin's"
    )
