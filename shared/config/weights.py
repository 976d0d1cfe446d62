"""The `[weights]` table: what each point of evidence weighs, and what each concern costs."""

from typing import TYPE_CHECKING, Annotated

import msgspec
from msgspec import Meta

# The defaults are judgement. They were not fitted to outcomes.
POINT_WEIGHTS: dict[str, float] = {
    "strong_alert": 3,
    "good_alert": 2,
    "fair_alert": 1,
    "prequalified_alert": 2,
    "major_bias": 2,
    "minor_bias": 1,
    "moving_average": 1,
    "long_trend": 3,  # As much as all three averages, which it replaces.
    "stretched": 2,
    "very_stretched": 4,
    "rsi": 1,
    "breakout": 1,
    "volume": 1,
    "relative_strength": 1,
    "calm_vix": 1,
    "high_vix": 1,
    "defcon_yellow": 1,
    "defcon_orange": 2,
    "defcon_red": 3,
    "stress_breaker": 2,
    "easing_breaker": 1,
    # These are for the alert's side, whichever it is.
    "any_alert": 0,
    "in_toro_major": 0,
    "in_toro_minor": 0,
    "in_neutral": 0,
    "in_ursa_minor": 0,
    "in_ursa_major": 0,
    "in_green": 0,
    "in_yellow": 0,
    "in_orange": 0,
    "in_red": 0,
}
CONCERN_COSTS: dict[str, float] = {
    "poor_reward": 2,
    "side_crowded": 3,
    "ticker_overlap": 1,
    "sector_heavy": 1,
    "side_leaning": 1,
    "thin_reward": 1,
    "stop_in_noise": 1,
    "target_behind_level": 1,
    "event_near": 1,
    "macro_imminent": 1,
}
DEFAULT_WEIGHTS = POINT_WEIGHTS | CONCERN_COSTS | {"take_edge": 4}
MAX_WEIGHT = 20

_KINDS: dict[str, object] = {
    **dict.fromkeys(POINT_WEIGHTS, Annotated[float, Meta(ge=-MAX_WEIGHT, le=MAX_WEIGHT)] | None),
    **dict.fromkeys(CONCERN_COSTS, Annotated[float, Meta(ge=0, le=MAX_WEIGHT)] | None),
    "take_edge": Annotated[float, Meta(gt=0, le=100)] | None,
}

if TYPE_CHECKING:

    class WeightRules(msgspec.Struct, frozen=True): ...

else:  # A key that is None is left to the desk's table, or to the default.
    WeightRules = msgspec.defstruct(
        "WeightRules",
        [(name, kind, None) for name, kind in _KINDS.items()],
        module=__name__,
        frozen=True,
        omit_defaults=True,
        cache_hash=True,
    )


def merge_weights(*tables: WeightRules | None) -> dict[str, float]:
    """Every weight: the defaults, with each table's keys replacing those before it."""
    weights = dict(DEFAULT_WEIGHTS)
    for table in filter(None, tables):
        weights |= msgspec.to_builtins(table)
    return weights
