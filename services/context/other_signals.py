"""Reads today's verdicts, to find the other strategies that fired on a signal's ticker."""

from datetime import datetime, timedelta
from functools import partial
from typing import get_args

from shared.bus import Bus
from shared.config.rules import GateRules
from shared.events.alerts import Signal
from shared.events.base import Direction
from shared.events.contexts import OtherSignal
from shared.events.verdicts import SignalVerdict, day_trail, rejections_trail
from shared.market.deadlines import together
from shared.views.agreement import other_signals

# The latest of each, so that a flood of alerts does not slow a card.
MAX_ADMISSIONS = 200
MAX_REJECTIONS = 25
_LONGEST_DAY = timedelta(hours=26)
_SIDES = get_args(Direction)


async def read_other_signals(
    bus: Bus, signal: Signal, rules: GateRules, now: datetime
) -> tuple[OtherSignal, ...]:
    """Today is the gates' day, on which duplicates are counted."""
    today = rules.day_of(now)
    since = now - _LONGEST_DAY
    rejections = [rejections_trail(signal.ticker, side) for side in _SIDES]
    admitted, rejected = await together(
        partial(bus.trails, [day_trail(today)], MAX_ADMISSIONS, archived=False),
        partial(bus.trails, rejections, MAX_REJECTIONS, archived=False),
    )
    verdicts = [
        event
        for trail in (admitted | rejected).values()
        for event in trail.events
        if event.at > since  # The quick tests first.
        and isinstance(event, SignalVerdict)
        and event.signal.ticker == signal.ticker
        and event.signal.strategy_name != signal.strategy_name
        and rules.day_of(event.at) == today
    ]
    return other_signals(signal, verdicts) if verdicts else ()
