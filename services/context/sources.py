"""Read breakers and calendars. A failed source raises nothing here."""

from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import aclosing, asynccontextmanager, nullcontext
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from services.context import decide, trader_files
from services.context.calendars import catalysts
from services.context.calendars.catalysts import Catalysts
from services.context.calendars.countries import US, economies_of
from services.context.calendars.parse_file import CalendarFile
from services.context.decide import UPSTREAM
from services.context.upstream_regime import fetch_breakers
from shared.config.settings import Settings
from shared.core.clock import Clock
from shared.events.alerts import Breaker, Signal
from shared.events.contexts import CATALYST_DAYS, Catalyst, Fact
from shared.facts.read import fact_or_unavailable, listed_abroad
from shared.market.deadlines import NoAnswer, ask, together
from shared.market.origin import track_origin
from shared.market.source import Market
from shared.net.upstream import Upstream

if TYPE_CHECKING:
    from services.context.earnings.edgar_moves import EdgarMoves
    from services.context.news import NewsFeeds


@dataclass(frozen=True)
class Sources:
    settings: Settings
    market: Market
    api: Upstream | None
    edgar_moves: "EdgarMoves | None" = None  # None on a simulated clock.
    news: "NewsFeeds | None" = None  # Likewise, so a backtest sees none.

    async def breakers(self, own: Iterable[Breaker], now: datetime) -> Fact[decide.Breakers]:
        theirs = None
        if self.api:
            call = fetch_breakers(self.api, now)
            theirs = await fact_or_unavailable(UPSTREAM, call, Fact[decide.Breakers])
        return decide.merge_breakers(own, theirs, now)

    async def catalysts(
        self, signal: Signal, now: datetime
    ) -> tuple[Fact[Catalysts], Fact[Catalysts], Catalyst | None]:
        """The ticker's own events, the economy's, and the ticker's next earnings."""
        found = await self._calendar_files()
        (own, earnings), economy = await together(
            partial(self._ticker_events, found, signal, now),
            partial(self._economic_events, found, economies_of(signal), now),
        )
        return own, economy, earnings

    async def macro_events(self, now: datetime) -> Fact[Catalysts]:
        return await self._economic_events(await self._calendar_files(), (US,), now)

    async def _calendar_files(self) -> Sequence[CalendarFile]:
        found = await ask(trader_files.load_calendars(self.settings.calendar_dir))
        if isinstance(found, NoAnswer):
            return [CalendarFile("calendar", fault=f"the calendar folder: {found.note}")]
        return found

    async def _ticker_events(
        self, calendars: Sequence[CalendarFile], signal: Signal, now: datetime
    ) -> tuple[Fact[Catalysts], Catalyst | None]:
        ticker, days = signal.ticker, catalysts.days_listed(signal, now)
        if signal.foreign_venue:
            return listed_abroad(signal), None
        if signal.asset != "stock":
            return catalysts.of_other_asset(calendars, ticker, now, days), None
        fact, from_market = catalysts.of_stock(calendars, ticker, now, days), list[Catalyst]()
        if fact.status != "ok" or not catalysts.next_earnings(calendars, ticker, now):
            with track_origin(self.market.name) as origin:
                answer = await ask(self.market.ticker_events(ticker, now), list[Catalyst])
            if isinstance(answer, NoAnswer):
                fact = catalysts.without_market(fact, answer.note)
            else:
                fact = catalysts.with_market(fact, answer, origin.source, now, days)
                from_market = answer
        return fact, catalysts.next_earnings(calendars, ticker, now, from_market)

    async def _economic_events(
        self, calendars: Sequence[CalendarFile], economies: Sequence[str], now: datetime
    ) -> Fact[Catalysts]:
        fact = catalysts.events_for_economies(calendars, now, economies)
        if not catalysts.market_has_more(fact, economies, now):
            return fact
        with track_origin(self.market.name) as origin:
            answer = await ask(self.market.macro_events(now, CATALYST_DAYS), list[Catalyst])
        if isinstance(answer, NoAnswer):
            return catalysts.without_market(fact, answer.note)
        return catalysts.with_us_releases(fact, answer, origin.source, economies, now)


@asynccontextmanager
async def open_sources(settings: Settings, market: Market, clock: Clock) -> AsyncIterator[Sources]:
    from services.context.earnings.edgar_moves import EdgarMoves
    from services.context.news import NewsFeeds
    from shared.market.edgar.client import Edgar

    async with (
        Upstream(settings.upstream) if settings.upstream else nullcontext() as api,
        Edgar(settings, clock) as edgar,
        aclosing(EdgarMoves(edgar, market)) as edgar_moves,
        aclosing(NewsFeeds(settings, market, edgar)) as news,
    ):
        yield Sources(settings, market, api, edgar_moves, news)
