"""Decides whether a watched card's price has crossed a level, and writes the notice."""

from datetime import datetime
from typing import Literal, NamedTuple

from shared.events.base import Event
from shared.events.contexts import Fact
from shared.events.decisions import DecisionMade
from shared.events.lookups import LevelCrossed
from shared.events.notices import NoticeRequested
from shared.events.recommendations import Plan, RecommendationMade
from shared.events.regime import Regime
from shared.formats.numbers import show_price
from shared.formats.times import show_time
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
    return _from_click(made, made.plan, card.watch) or _from_card(made, made.plan)


def _from_click(made: RecommendationMade, plan: Plan, click: DecisionMade) -> Watch | None:
    if click.card.revision != made.revision:  # The revised levels use a newer price.
        return None
    if not (click.recheck and click.recheck.status == "checked"):
        return None
    quote, origin = click.recheck.quote, "when you began to watch"
    return Watch(made, plan, quote.value, quote.at or click.at, origin) if quote.value else None


def _from_card(made: RecommendationMade, plan: Plan) -> Watch:
    price, at = card_price(made) or (plan.entry, made.signal.fired_at)
    return Watch(made, plan, price, at, "on the card")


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
        *_regime_lines(watch.made, regime),
        f"The card stays open until {show_time(watch.made.expires_at)}.",
    ]
    return [
        LevelCrossed(
            at=now, signal_id=signal.id, level=level, level_price=level_price, quote=quote
        ),
        NoticeRequested(
            at=now,
            topic="watch",
            title=f"{signal.idea} {what}",
            text="\n".join(lines),
            signal_id=signal.id,
            reply_to=card.posted.post.message_id if card.posted else None,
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


def _regime_lines(made: RecommendationMade, regime: Regime) -> list[str]:
    lines = regime_change(made, regime)
    if defcon_block(made.signal, regime):
        lines.append(f"WARNING: DEFCON {regime.defcon} blocks this side.")
    return lines
