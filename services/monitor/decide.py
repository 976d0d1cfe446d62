"""Decides whether a watched card's price has crossed a level, and writes the notice."""

from datetime import datetime
from typing import Literal, NamedTuple

from shared.events.alerts import Signal
from shared.events.base import Event
from shared.events.contexts import Fact
from shared.events.lookups import LevelCrossed
from shared.events.notices import NoticeRequested
from shared.events.recommendations import Plan, RecommendationMade
from shared.events.regime import Regime
from shared.formats.numbers import show_price
from shared.formats.times import show_time
from shared.market.quotes import QUOTE_LAG
from shared.trading.cfds import is_market_closed
from shared.trading.regime import defcon_block
from shared.views.card import CardView, card_price, is_at_entry, is_through_stop, regime_change


class Watch(NamedTuple):
    """A watched card, and the baseline from which its price is followed."""

    made: RecommendationMade
    plan: Plan
    price: float
    at: datetime
    origin: str  # Where the baseline is from, as the notice says it.


def watch_on(card: CardView, now: datetime) -> Watch | None:
    """None unless the card is watched and open, has levels, and has no crossing yet."""
    made = card.made
    if not (made and made.plan and card.watch and card.is_open(now)) or card.crossed:
        return None
    click, check = card.watch, card.watch.recheck
    is_current = click.card.revision == made.revision  # Revised levels use a newer price.
    if is_current and check and check.status == "checked" and check.price:
        origin = "when you began to watch"
        return Watch(made, made.plan, check.price, check.quote.at or click.at, origin)
    price, at = card_price(made) or (made.plan.entry, made.signal.fired_at)
    return Watch(made, made.plan, price, at, "on the card")


def is_price_settled(signal: Signal, now: datetime) -> bool:
    """Whether the market is closed, and has been for long enough that a late feed has its close."""
    is_closed = all(is_market_closed(signal, at) for at in (now, now - 2 * QUOTE_LAG))
    return is_closed and not signal.foreign_venue


def announce_crossing(
    card: CardView, quote: Fact[float], regime: Regime, now: datetime
) -> list[Event]:
    watch, price = watch_on(card, now), quote.value
    if not (watch and price and quote.status == "ok" and quote.at and quote.at >= watch.at):
        return []
    if (level := _level_crossed(watch, price)) is None:
        return []
    signal = watch.made.signal
    level_price = watch.plan.stop if level == "stop" else watch.plan.entry
    what = f"{'reached' if price == level_price else 'crossed'} the {level}"
    lines = [
        f"Price went from {show_price(watch.price)} {watch.origin} to {show_price(price)} "
        f"({quote.source}, {show_time(quote.at)}), and {what} of {show_price(level_price)}.",
        *regime_change(watch.made, regime),
    ]
    if defcon_block(signal, regime):
        lines.append(f"WARNING: DEFCON {regime.defcon} blocks this side.")
    lines.append(f"The card stays open until {show_time(watch.made.expires_at)}.")
    return [
        LevelCrossed(
            at=now, signal_id=signal.id, level=level, level_price=level_price, quote=quote
        ),
        NoticeRequested(
            at=now,
            topic="watch",
            title=f"{signal.named_idea} {what}",
            text="\n".join(lines),
            signal_id=signal.id,
            reply_to=card.message_id,
            ping=True,
        ),
    ]


def _level_crossed(watch: Watch, price: float) -> Literal["entry", "stop"] | None:
    made, entry, baseline = watch.made, watch.plan.entry, watch.price
    if is_through_stop(made, price):
        return None if is_through_stop(made, baseline) else "stop"
    if is_at_entry(made, baseline):
        return None
    return "entry" if baseline < entry <= price or price <= entry < baseline else None
