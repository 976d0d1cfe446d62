"""The stop and the targets in force for a trade, as prices of the underlying."""

from datetime import datetime
from typing import Literal, NamedTuple

from shared.events.base import Direction
from shared.events.recommendations import RecommendationMade
from shared.portfolio.trades import Trade

LevelKind = Literal["stop", "target"]


class Level(NamedTuple):
    kind: LevelKind
    name: str  # As a notice says it: "stop", "target 2".
    key: str  # A moved level has a new one.
    price: float
    is_below: bool  # Price reaches it by falling.
    since: datetime  # Earlier prices do not count.


def card_levels(made: RecommendationMade, since: datetime) -> list[Level]:
    if (plan := made.plan) is None:
        return []
    is_long = made.signal.direction == "BULLISH"
    levels = [Level("stop", "stop", "stop", plan.stop, is_long, since)]
    for number, price in enumerate(plan.targets, 1):
        name = f"target {number}" if len(plan.targets) > 1 else "target"
        levels.append(Level("target", name, f"target:{number}", price, not is_long, since))
    return levels


def trade_levels(
    trade: Trade, made: RecommendationMade | None, since: datetime | None = None
) -> list[Level]:
    """Moved levels replace the card's, which apply only on its side.

    A split scales those from before its day.
    """
    direction = trade.direction or (made.signal.direction if made else None)
    levels = []
    if made and direction == made.signal.direction:
        levels = card_levels(made, since or trade.opened_at)
    for move in trade.moves:
        moved: dict[LevelKind, float | None] = {"stop": move.stop, "target": move.target}
        for kind, price in moved.items():
            if price:
                is_below = _is_below(trade, direction, kind, price)
                key = f"{kind}:{move.at.isoformat()}:{price}"
                levels = [level for level in levels if level.kind != kind]
                levels.append(Level(kind, kind, key, price, is_below, move.at))
    scaled = ((level, *trade.after_splits(level.price, level.since)) for level in levels)
    return [level._replace(price=price, since=at) for level, price, at in scaled]


def _is_below(trade: Trade, direction: Direction | None, kind: LevelKind, price: float) -> bool:
    """A trade with no side, such as a condor, reaches a level by moving away from its strikes."""
    if direction:
        return (kind == "stop") == (direction == "BULLISH")
    strikes = [leg.contract.strike for leg in trade.legs if leg.contract] or [price]
    return price <= (min(strikes) + max(strikes)) / 2
