"""Coins share symbols, so a source may answer for another coin than the one that is held."""

import re
from collections.abc import Sequence
from datetime import datetime

from shared.events.book import Holding
from shared.market.deadlines import NoAnswer, ask
from shared.market.quotes import MAX_COIN_MOVE, coin_note
from shared.market.source import Market
from shared.trading.tickers import COIN_QUOTE

# No source gives these symbols to another coin, and a cost from years ago may be far from today's.
_MAJOR = re.compile(
    "(BTC|ETH|SOL|XRP|BNB|ADA|DOGE|LTC|BCH|LINK|DOT|AVAX|TRX|XLM|XMR|ATOM|SHIB)"
    rf"({COIN_QUOTE}|USD[TC]?)?(\.P|-PERP)?"
)


async def another_coin(
    market: Market, held: Sequence[Holding], price: float, now: datetime
) -> str | None:
    """A note, if the holdings' own prices are far from the quote and from all its daily bars."""
    ticker = held[0].ticker
    own = [each for leg in held if not leg.right for each in (leg.file_price, leg.own_cost) if each]

    def fits(prices: Sequence[float]) -> bool:
        return any(min(prices) / MAX_COIN_MOVE <= p <= max(prices) * MAX_COIN_MOVE for p in own)

    if not own or fits([price]) or _MAJOR.fullmatch(ticker):
        return None
    bars = await ask(market.daily_bars(ticker, "crypto", now))
    if not isinstance(bars, NoAnswer) and fits([price, *(bar.close for bar in bars)]):
        return None
    return coin_note(ticker, price, "your position", own[0])
