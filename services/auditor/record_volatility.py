"""Record each day's 30-day implied volatility for the tickers that the desk holds or has seen.

The auditor does it because it prices options anyway, and no card waits for it.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import partial
from itertools import chain
from operator import attrgetter

from shared.bus import Bus, ConsumerConfig, Transaction, transact
from shared.bus.periodic import repeat
from shared.config.market_sources import market_source
from shared.config.settings import Settings
from shared.core.log import log
from shared.events.alerts import Asset
from shared.events.base import Event
from shared.events.book import Holding, ReadMergedBook
from shared.events.decisions import TAKES_TRAIL, DecisionMade
from shared.events.lookups import VolatilityRecorded, volatility_trail
from shared.events.options import Dividend
from shared.events.verdicts import ADMISSIONS_TRAIL, REJECTIONS_TRAIL, SignalAdmitted, SignalVerdict
from shared.facts.option_chain import why_no_options
from shared.market.deadlines import NoAnswer, ask, with_long_deadlines
from shared.market.expiries import Expiries
from shared.market.origin import track_origin
from shared.market.source import Market, NoData
from shared.options.thirty_day import TENOR, thirty_day_iv
from shared.options.underlying import Underlying
from shared.trading.holding import hold_calendar_days
from shared.trading.hours import new_york_date, session, trading_hours

MAX_TICKERS = 40
SEEN_LATELY = timedelta(days=90)
# Around the close: late feeds and a restarted desk still get the session's quotes.
STARTS_BEFORE, ENDS_AFTER = timedelta(hours=1), timedelta(minutes=30)
ROUND_SECONDS = 900  # A ticker that failed is tried again in the next round.
PAUSE_SECONDS = 6  # Between tickers, which leaves a remote source's rate limit to the cards.
_SOONEST, _LATEST = timedelta(days=7), timedelta(days=75)  # The expiries that are of use.
_EVENTS_READ = 500


async def run(
    bus: Bus,
    settings: Settings,
    market: Market,
    merged_book: ReadMergedBook,
    consumer_config: ConsumerConfig | None = None,
) -> None:
    pause = PAUSE_SECONDS if market_source(settings.market_data).is_remote else 0

    async def record() -> None:
        if is_time_to_record(bus.clock()):
            book = await merged_book()
            rate_pct = settings.rules.options.rate_pct
            failed = await record_day(bus, market, rate_pct, book.holdings, pause)
            for ticker, cause in failed.items():
                log.debug("no volatility recorded", ticker=ticker, cause=cause)

    await repeat("volatility record", record, ROUND_SECONDS, consumer_config or ConsumerConfig())


def is_time_to_record(now: datetime) -> bool:
    hours = session(new_york_date(now))
    return hours is not None and -STARTS_BEFORE <= now - hours.closes <= ENDS_AFTER


async def record_day(
    bus: Bus, market: Market, rate_pct: float, positions: Sequence[Holding] = (), pause: float = 0
) -> dict[str, str]:
    """Record each ticker that has no record yet today, and return why any could not be."""
    if not await market.has_chains():
        return {}
    subjects = (TAKES_TRAIL, ADMISSIONS_TRAIL, REJECTIONS_TRAIL)
    trails = await bus.trails(subjects, _EVENTS_READ, archived=False)
    events = [event for trail in trails.values() for event in trail.events]
    tickers, day = tickers_to_record(positions, events, bus.clock()), new_york_date(bus.clock())
    last = await bus.trails(map(volatility_trail, tickers), last=1)
    failed = {}
    for ticker, asset in tickers.items():
        if _has_record(last[volatility_trail(ticker)].events, day):
            continue
        with with_long_deadlines():
            record = await ask(_measure(market, ticker, asset, rate_pct, bus.clock()))
        if isinstance(record, NoAnswer):
            failed[ticker] = record.note
        else:
            await transact(bus, partial(_once_a_day, record))
        if pause:
            await asyncio.sleep(pause)
    return failed


def tickers_to_record(
    positions: Sequence[Holding], events: Sequence[Event], now: datetime
) -> dict[str, Asset]:
    """Positions, Takes, admitted signals and rejected ones, newest first, up to the limit."""
    tickers: dict[str, Asset] = {
        each.ticker: each.asset for each in positions if each.asset != "future"
    }
    newest_first = sorted(events, key=attrgetter("at"), reverse=True)
    since = now - SEEN_LATELY
    taken = (
        each.card.signal
        for each in newest_first
        if isinstance(each, DecisionMade)
        and now - each.at <= max(SEEN_LATELY, timedelta(hold_calendar_days(each.card.signal)))
    )
    seen = [each for each in newest_first if isinstance(each, SignalVerdict) and each.at >= since]
    admitted = (each.signal for each in seen if isinstance(each, SignalAdmitted))
    for signal in chain(taken, admitted, (each.signal for each in seen)):
        if len(tickers) >= MAX_TICKERS:
            break
        if signal.ticker in tickers or signal.asset not in ("stock", "index"):
            continue
        if not (signal.foreign_venue or why_no_options(signal)):
            tickers[signal.ticker] = signal.asset
    return dict(list(tickers.items())[:MAX_TICKERS])


async def _measure(
    market: Market, ticker: str, asset: Asset, rate_pct: float, now: datetime
) -> VolatilityRecorded:
    day = new_york_date(now)
    wanted = Expiries(day + _SOONEST, day + _LATEST, around=day + TENOR)
    with track_origin(market.name) as origin:
        quotes = await market.chain(ticker, asset, now, wanted)
    if quotes.at < trading_hours(asset, day).opens:
        raise NoData("the option quotes are not of today's session")
    price = quotes.price or (await market.quote(ticker, asset, now)).price
    dividends: tuple[Dividend, ...] = ()
    if asset == "stock":
        with suppress(NoData):  # Put-call parity then stands in for them.
            dividends = tuple(await market.dividends(ticker, now, wanted.last))
    underlying = Underlying(ticker, price, quotes.at, rate_pct / 100, dividends)
    if not (iv := await asyncio.to_thread(thirty_day_iv, quotes.contracts, underlying)):
        raise NoData("no expiry near 30 days is quoted at the money")
    return VolatilityRecorded(
        at=now, ticker=ticker, day=day, iv=round(iv, 4), quoted_at=quotes.at, source=origin.source
    )


async def _once_a_day(record: VolatilityRecorded, transaction: Transaction) -> list[Event]:
    """Reading the trail in the transaction keeps two replicas from both recording a day."""
    last = await transaction.trail(record.subject, last=1)
    return [] if _has_record(last, record.day) else [record]


def _has_record(trail: Sequence[Event], day: date) -> bool:
    return any(isinstance(each, VolatilityRecorded) and each.day >= day for each in trail)
