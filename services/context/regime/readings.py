"""Read the regime from each source. A failed source gives an unavailable reading."""

import math
from datetime import datetime
from functools import partial

from msgspec.structs import replace

from services.context import trader_files
from services.context.decide import DEFCON_LINE, UPSTREAM
from services.context.regime.combine_readings import Poll, last_reading
from services.context.regime.spy_vix_rule import Spy, read_by_rule
from services.context.sources import Sources
from services.context.upstream_regime import fetch_composite
from shared.events.regime import RULE, Reading
from shared.market.deadlines import Call, NoAnswer, ask, together
from shared.market.series import Window, closes, once_per_window
from shared.market.source import Bar, Market, NoData, Quote
from shared.views.regime import RegimeView


async def poll_sources(sources: Sources, view: RegimeView, now: datetime) -> Poll:
    """Ask each configured source about the regime."""
    had_line = last_reading(view, DEFCON_LINE) is not None
    calls: dict[str, Call[Reading | NoAnswer | None]] = {}
    if api := sources.api:
        calls[UPSTREAM] = lambda: ask(fetch_composite(api, now), Reading)
    path = sources.settings.positions_file
    calls[DEFCON_LINE] = lambda: ask(trader_files.load_defcon(path, now, expected=had_line))
    if sources.settings.market_data != "off":
        calls[RULE] = partial(_read_by_rule, sources.market, last_reading(view, RULE), now)
    readings = [
        Reading(source=source, status="unavailable", note=answer.note)
        if isinstance(answer, NoAnswer)
        else answer
        for source, answer in zip(calls, await together(*calls.values()), strict=True)
        if answer is not None
    ]
    return Poll(now, readings)


async def _read_by_rule(market: Market, last: Reading | None, now: datetime) -> Reading | NoAnswer:
    bars, quote, vix = await together(
        lambda: ask(_spy_bars(market, now)),
        lambda: ask(market.quote("SPY", "stock", now), Quote),
        lambda: ask(market.quote("VIX", "index", now), Quote),
    )

    async def apply_rule() -> Reading:
        causes = [each.note for each in (bars, quote, vix) if isinstance(each, NoAnswer)]
        spy = Spy(bars, quote) if isinstance(bars, list) and isinstance(quote, Quote) else None
        if spy is None and isinstance(vix, NoAnswer):
            raise NoData("; ".join(dict.fromkeys(causes)))
        reading = read_by_rule(spy, vix if isinstance(vix, Quote) else None, last, now)
        return replace(reading, note=f"{reading.note} ({causes[0]})") if causes else reading

    return await ask(apply_rule(), Reading)


async def _spy_bars(market: Market, now: datetime) -> list[Bar]:
    """They reach no event and the rule reads only their closes, so only those are checked."""
    bars = await market.daily_bars("SPY", "stock", now)
    if not _has_finite_closes(bars):
        raise NoData("a close of SPY is not a number")
    return bars


@once_per_window
def _has_finite_closes(bars: Window) -> bool:
    return math.isfinite(sum(bars.column(closes)))
