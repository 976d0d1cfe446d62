"""`brief`, and the watchdog's daily briefing, which is handed what it needs of context here."""

import asyncio
from collections.abc import Iterator
from datetime import datetime
from functools import partial

from services.briefing.files import path_of
from services.briefing.position_changes import name_of
from services.briefing.text import plain
from services.briefing.today import Catalysts
from services.briefing.worker import BriefingInputs, BriefingWorker
from services.cli.output import say_json, say_wrapped
from services.cli.process import command
from services.cli.wiring import open_bus
from services.context.book.exposure import measure_exposure
from services.context.decide import MAX_TAKES, takes_since
from services.context.sources import Sources, read_positions
from shared.bus import Bus, ConsumerConfig
from shared.config.rules import RiskRules
from shared.config.settings import Settings, load_settings
from shared.core.errors import UserError
from shared.events.alerts import Signal
from shared.events.contexts import Book
from shared.events.decisions import TAKES_TRAIL
from shared.formats.numbers import show_number
from shared.market import open_market
from shared.market.deadlines import with_long_deadlines
from shared.market.sectors import UNKNOWN
from shared.market.source import Market

MAX_TICKERS = 40
_LOOKUPS_AT_ONCE = 4


@command
async def brief(as_json: bool) -> None:
    settings = load_settings().checked()
    async with open_bus(settings) as bus:
        market = open_market(settings.market_data, bus.clock)
        briefing, finished = await briefing_worker(bus, settings, market).brief_now()
    path = None if finished.failure else str(path_of(settings.data_dir, briefing.day))
    if as_json:
        whole = {"day": briefing.day, "covers": briefing.covers, "sections": briefing.sections}
        say_json(whole | {"summary": finished.summary, "file": path})
    else:
        say_wrapped(*plain(briefing), *(["", f"Saved as {path}"] if path else []))
    if finished.failure:
        raise UserError(finished.failure)


async def keep_briefing(
    bus: Bus, settings: Settings, market: Market, consumer_config: ConsumerConfig | None = None
) -> None:
    await briefing_worker(bus, settings, market).run(consumer_config)


def briefing_worker(bus: Bus, settings: Settings, market: Market) -> BriefingWorker:
    return BriefingWorker(bus, settings, partial(_look, bus, Sources(settings, market, None)))


async def _look(bus: Bus, sources: Sources) -> BriefingInputs:
    settings, now = sources.settings, bus.clock()
    no_market = open_market("off", bus.clock)  # A briefing shows no sectors, so waits for none.
    book = await read_positions(settings.positions_file, no_market, now)
    takes = takes_since(book, await bus.trail(TAKES_TRAIL, last=MAX_TAKES), now)
    rows = book.value.positions if book.value else ()
    held = [each.ticker for each in rows if not each.expired]
    held += [each.ticker for each in takes if not each.foreign_venue]
    tickers = list(dict.fromkeys(held))
    unasked = None
    if book.value is None:
        unasked = "The book is unknown, and so are the events of what you hold"
    elif len(tickers) > MAX_TICKERS:
        unasked = f"Only the first {MAX_TICKERS} of {len(tickers)} tickers were looked up"
    with with_long_deadlines():  # It takes many requests, and is then cached for what follows.
        await sources.macro_events(now)
    macro, own = await _catalysts(sources, tickers[:MAX_TICKERS], now)
    oversized = list(_oversized(book.value or Book(), settings.rules.risk))
    return BriefingInputs(book, takes, oversized, macro, own, unasked)


async def _catalysts(
    sources: Sources, tickers: list[str], now: datetime
) -> tuple[Catalysts, dict[str, Catalysts]]:
    """The economy's and each ticker's, as a card on that ticker would have them."""
    slots = asyncio.Semaphore(_LOOKUPS_AT_ONCE)

    async def ask(ticker: str) -> tuple[Catalysts, Catalysts, object]:
        signal = Signal(
            id="briefing",
            ticker=ticker,
            direction="BULLISH",
            alert_type="custom",
            fired_at=now,
            asset="future" if ticker.endswith("!") else "stock",
        )
        async with slots:
            return await sources.catalysts(signal, now)

    answers = await asyncio.gather(*map(ask, tickers or ["SPY"]))  # Any gives the economy's.
    return answers[0][1], {each: own for each, (own, *_) in zip(tickers, answers, strict=False)}


def _oversized(book: Book, limits: RiskRules) -> Iterator[str]:
    if limits.account_size is None:
        return
    for position in book.positions:
        usd = measure_exposure([position], position.ticker, UNKNOWN).total_usd
        if (pct := 100 * usd / limits.account_size) > limits.max_position_pct:
            limit = show_number(limits.max_position_pct)
            yield f"{name_of(position)} is {pct:.1f}% of the account, over your limit of {limit}%"
