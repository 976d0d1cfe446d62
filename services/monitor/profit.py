"""A trade's profit now, as its notices state it."""

from decimal import Decimal

from msgspec.structs import replace

from services.monitor.followed import Followed, Profit
from shared.events.book import Holding
from shared.formats.numbers import exact, show_price, show_usd
from shared.formats.times import show_time
from shared.market.quotes import latest_trading
from shared.portfolio.valuation import Mark, Marks
from shared.portfolio.worst_case import worst_case


def quote_of(trade: Followed, marks: Marks) -> Mark | None:
    return None if trade.why_unpriced else marks.prices.get(trade.signal.ticker)


def is_current(trade: Followed, mark: Mark | None) -> bool:
    """Whether the price is recent, and from the trade's own life."""
    if not (mark and mark.at) or mark.status == "stale":
        return False
    asset, opened_at = trade.signal.asset, trade.opened_at
    return opened_at is None or mark.at >= latest_trading(asset, opened_at)


def profit_of(trade: Followed, marks: Marks) -> Profit:
    ticker, quote = trade.signal.ticker, quote_of(trade, marks)
    price = f"There is no price for {ticker}."
    if quote and quote.at:
        price = f"{ticker} is at {show_price(quote.price)} ({marks.source}, {show_time(quote.at)})."
    used = [marks.prices.get(leg.symbol) if leg.right else quote for leg in trade.legs]
    profits = [_profit(leg, mark) for leg, mark in zip(trade.legs, used, strict=True)]
    if not profits or None in profits:
        return Profit(f"{price} {_without_marks(trade, quote)}")
    open_usd = float(sum(filter(None, profits)))
    total = round(open_usd + trade.realised_usd, 2)
    if trade.is_unfilled:
        text = (
            f"No fill is recorded. At the card's price and size, the profit is {show_usd(total)}."
        )
    elif trade.realised_usd:
        parts = f"{show_usd(open_usd)} open, {show_usd(trade.realised_usd)} realised after fees"
        text = f"Profit now: {show_usd(total)} ({parts})."
    else:
        text = f"Profit now: {show_usd(total)}."
    if old := [mark.at for mark in used if mark and mark.at and mark.status == "stale"]:
        return Profit(f"{price} {text} It uses a price from {show_time(min(old))}.", total)
    if not any(leg.right for leg in trade.legs):
        return Profit(f"{price} {text}", total)
    # A delayed quote from before the entry would show a gain that the trade never had.
    most = max_gain(trade.legs) if all(is_current(trade, mark) for mark in used) else None
    text += " Options are at the middle of their quotes."
    return Profit(f"{price} {text}", total, open_usd / most if most else None)


def _profit(leg: Holding, mark: Mark | None) -> Decimal | None:
    cost = Decimal(0) if leg.cost is None and leg.cost_is_shared else leg.cost
    if mark is None or cost is None or leg.multiplier is None:
        return None
    return (exact(mark.price) - cost) * leg.quantity * leg.multiplier


def max_gain(legs: tuple[Holding, ...]) -> float | None:
    """It is the worst case for whoever holds the other side."""
    other_side = worst_case(replace(leg, quantity=-leg.quantity) for leg in legs)
    return None if other_side.unlimited or other_side.unknown else float(other_side.loss_usd)


def _without_marks(trade: Followed, quote: Mark | None) -> str:
    if trade.is_unfilled:
        text = "No fill is recorded, so the profit in dollars is unknown."
    else:
        text = "The open profit is unknown, for lack of a quote or a cost."
    if trade.realised_usd:
        text += f" Realised so far: {show_usd(trade.realised_usd)}."
    if quote and trade.made and (plan := trade.made.plan):
        r = (quote.price - plan.entry) / (plan.entry - plan.stop)
        text += f" From the card's entry of {show_price(plan.entry)}, the price is at {r:+.2f}R."
    return text
