"""Adds the option's grade to a signal's. A failure here never costs the signal its R."""

import asyncio

from msgspec.structs import replace

from services.auditor.decide import graded_bars
from services.auditor.options.card_option import card_option
from services.auditor.options.grade import CannotPrice, grade_option
from services.auditor.options.moments import entry_and_exit
from services.auditor.options.read_quotes import recorded, snapshots_near
from services.auditor.ungraded_signals import Ungraded
from shared.bus import Bus
from shared.core.errors import Outage
from shared.core.log import log
from shared.events.outcomes import SignalGraded, quotes_trail
from shared.market.source import BarWindow, Market


async def with_option_grade(
    graded: SignalGraded, item: Ungraded, bar_window: BarWindow, bus: Bus | None, market: Market
) -> SignalGraded:
    """With no bus there are no recorded quotes, as in a backtest."""
    signal = graded.signal
    try:
        if graded.grade.r is None or (option := card_option(item.card)) is None:
            return graded
        bars = graded_bars(item.inputs, bar_window)
        entry, exit_ = entry_and_exit(item.inputs, graded.grade, bars)
        quotes = recorded(await bus.trail(quotes_trail(signal.id)), option) if bus else []
        quotes += await snapshots_near(market, option, signal.asset, (entry, exit_), graded.at)
        # In a thread, since the pricing library takes a while to load.
        found = await asyncio.to_thread(grade_option, option, entry, exit_, quotes, bars)
    except Outage:
        raise
    except CannotPrice as error:
        return replace(graded, option_problem=str(error))
    except Exception as error:
        log.exception("option grading failed", signal_id=signal.id)
        return replace(graded, option_problem=f"pricing failed with {type(error).__name__}")
    return replace(graded, option=found)
