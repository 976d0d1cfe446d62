"""Follows every open trade, by looking at its prices and by reading the alerts about it.

Any number of replicas may run: a trade's trail of notices lets only one of them send each.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial

from services.monitor import findings
from services.monitor.alerts import NEWS_FOR, compare_rejected, match_exit
from services.monitor.blindness import (
    FAILED_LOOKS,
    announce_blindness,
    bars_of,
    is_gain_unseen,
    options_unseen,
    why_unseen,
)
from services.monitor.expiries import ExpiryCloses, expired_in_the_money
from services.monitor.followed import Finding, Followed, Found, Profit
from services.monitor.levels import levels_reached, may_have_split
from services.monitor.notices import notice_of, trails_of, untold, with_digest
from services.monitor.open_trades import followed_trades, lapsed_trade, regime_at, unlinked_takes
from services.monitor.prices import Prices
from services.monitor.profit import is_current, profit_of, quote_of
from services.monitor.worker import LONGEST_POLL_SECONDS
from shared.api.book import MAX_TAKES
from shared.api.regime import read_regime
from shared.bus import Bus, ConsumerConfig, Step, Transaction, Worker, consume, transact
from shared.bus.periodic import repeat
from shared.config.market_sources import market_source
from shared.config.rules import Rules
from shared.config.settings import Settings
from shared.events.alerts import ExitReceived
from shared.events.base import Event
from shared.events.book import CLEARED_TAKES_TRAIL, ReadMergedBook
from shared.events.decisions import TAKES_TRAIL
from shared.events.journal import JOURNAL_TRAIL
from shared.events.notices import BLINDNESS_TRAIL
from shared.events.regime import Regime
from shared.events.verdicts import SignalRejected
from shared.market.source import Market
from shared.portfolio.valuation import Marks
from shared.store.journal import read_journal
from shared.views.regime import REGIME_TRAILS

GROUP = "trade-alerts"
_REGIMES = 3000  # About a month of readings. An older trade with no card is compared with none.


async def run(
    bus: Bus,
    settings: Settings,
    market: Market,
    merged_book: ReadMergedBook,
    consumer_config: ConsumerConfig | None = None,
) -> None:
    config = consumer_config or ConsumerConfig()
    is_remote = market_source(settings.market_data).is_remote
    monitor = Monitor(bus, Prices(market, is_remote=is_remote), merged_book, lambda: settings.rules)
    seconds = min(settings.poll_seconds, LONGEST_POLL_SECONDS)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(consume(bus, monitor.worker, config))
        await repeat("look at open trades", monitor.look, seconds, config)


class Monitor:
    def __init__(
        self, bus: Bus, prices: Prices, merged_book: ReadMergedBook, rules: Callable[[], Rules]
    ) -> None:
        self._bus, self._prices, self._merged_book, self._rules = bus, prices, merged_book, rules
        self._closes = ExpiryCloses(prices.market)
        self._failed_looks: Counter[str] = Counter()
        self._gain_unseen_since: dict[str, datetime] = {}  # By trade.
        self._regimes: dict[datetime, Regime | None] = {}  # At each opening.
        reads = (ExitReceived, SignalRejected)
        self.worker = Worker(GROUP, reads, self._read_alerts, batch=100, low_priority=True)

    async def look(self) -> None:
        trades, now = await self._open_trades(Transaction(self._bus)), self._bus.clock()
        marks = Marks({}, self._prices.market.name)
        if trades:
            marks, _ = await asyncio.gather(
                self._prices.marks(trades, now), self._prices.refresh(trades, now)
            )
            unseen = (t.id for t in trades if is_gain_unseen(t, marks))
            self._gain_unseen_since = {id_: self._gain_unseen_since.get(id_, now) for id_ in unseen}
            await transact(self._bus, partial(self._decide, marks))
        await self._report_blindness(trades, marks, now)
        if lapsed := (await read_journal(self._bus)).recently_lapsed(now):
            await self._closes.refresh(lapsed, now)
            await transact(self._bus, self._report_expiries)

    async def _report_expiries(self, transaction: Transaction) -> Sequence[Event]:
        found, now = Found(), transaction.now()
        for trade in (await read_journal(self._bus)).recently_lapsed(now):
            for finding in expired_in_the_money(trade, self._closes.prices):
                trail = await self._bus.trail(trade.signal_id) if trade.signal_id else []
                found.append((lapsed_trade(trade, trail), finding))
        profit = Profit("Until then, the book and the profit count it as worthless.")
        return [notice_of(t, each, profit, now) for t, each in await _untold(transaction, found)]

    async def _decide(self, marks: Marks, transaction: Transaction) -> Sequence[Event]:
        """The trades are read again: one may have been closed while its prices were fetched."""
        trades, now = await self._open_trades(transaction), transaction.now()
        regime = (await read_regime(transaction)).in_force(now)
        found = [(t, each) for t in trades for each in self._findings(t, marks, regime, now)]
        new = await _untold(transaction, found)
        return with_digest([notice_of(t, each, profit_of(t, marks), now) for t, each in new], now)

    def _findings(
        self, trade: Followed, marks: Marks, regime: Regime, now: datetime
    ) -> Iterator[Finding]:
        quote, calendar = quote_of(trade, marks), self._prices.calendar(trade)
        rules, bars = self._rules().monitor, self._prices.bars(trade)
        yield from levels_reached(trade, quote, bars, now, self._prices.no_split_until(trade))
        if not is_current(trade, quote) or may_have_split(trade, quote, bars):
            quote = None
        if rules.gain_pct:
            yield from options_unseen(trade, self._gain_unseen_since.get(trade.id), now)
        yield from findings.time_up(trade, now)
        yield from findings.gain_reached(trade, profit_of(trade, marks), rules)
        yield from findings.expiry_near(trade, rules, now)
        yield from findings.short_legs_at_risk(trade, quote, calendar, rules, now)
        yield from findings.earnings_ahead(trade, calendar, rules, now)
        yield from findings.regime_turned(trade, regime)

    async def _report_blindness(
        self, trades: Sequence[Followed], marks: Marks, now: datetime
    ) -> None:
        # No rule needs the price of shares that are only a row in the positions file.
        priced = (t for t in trades if t.opened_at or any(leg.right for leg in t.legs))
        causes = {each.signal.ticker: why_unseen(each, marks, now) for each in priced}
        failed = {ticker: cause for ticker, cause in causes.items() if cause}
        self._failed_looks = Counter({each: self._failed_looks[each] + 1 for each in failed})
        unseen = {each: failed[each] for each, n in self._failed_looks.items() if n >= FAILED_LOOKS}
        held, seen = set(causes), causes.keys() - failed
        for trade in (each for each in trades if each.levels):
            ticker = trade.signal.ticker
            held.add(bars_of(ticker))
            failures, cause = self._prices.bar_failures(trade) or (None, None)
            if failures == 0:
                seen.add(bars_of(ticker))
            elif failures and failures >= FAILED_LOOKS and ticker not in failed:
                unseen[bars_of(ticker)] = cause or "no cause given"

        async def decide(transaction: Transaction) -> Sequence[Event]:
            trail = await transaction.trail(BLINDNESS_TRAIL, last=1)
            return announce_blindness(unseen, seen - unseen.keys(), held, trail, now)

        await transact(self._bus, decide)

    async def _read_alerts(self, step: Step[ExitReceived | SignalRejected]) -> Sequence[Event]:
        now = step.now()
        alerts = [e for e in step.events if isinstance(e, ExitReceived) or now - e.at < NEWS_FOR]
        if not alerts:
            return []
        trades, outputs, found = await self._open_trades(step), list[Event](), Found()
        for alert in alerts:
            if isinstance(alert, ExitReceived):
                matched, attached = match_exit(alert, trades, self._rules(), now)
                outputs.append(matched)
                found += attached
            else:
                found += compare_rejected(alert, trades)
        if new := await _untold(step, found):
            marks = await self._prices.marks([trade for trade, _ in new], now)
            outputs += [notice_of(t, each, profit_of(t, marks), step.now()) for t, each in new]
        return outputs

    async def _open_trades(self, transaction: Transaction) -> list[Followed]:
        journal = await read_journal(self._bus)
        transaction.guards.setdefault(JOURNAL_TRAIL, journal.length)
        book, now = await self._merged_book(), transaction.now()
        clicks = await self._bus.trails([TAKES_TRAIL, CLEARED_TAKES_TRAIL], MAX_TAKES)
        takes = unlinked_takes([e for each in clicks.values() for e in each.events], journal, now)
        ids = {each.signal_id for each in journal.open_trades if each.signal_id}
        trails = await self._bus.trails(ids | {take.subject for take in takes})
        # A signal's trail also has the events of its reviews.
        own = {name: [e for e in each.events if e.subject == name] for name, each in trails.items()}
        if new := {each.opened_at for each in journal.open_trades} - self._regimes.keys():
            history = await self._bus.trails(REGIME_TRAILS, _REGIMES, archived=False)
            events = [event for trail in history.values() for event in trail.events]
            self._regimes |= {at: regime_at(events, at) for at in new}
        return followed_trades(journal, book, takes, own, self._regimes, now)


async def _untold(transaction: Transaction, found: Found) -> Found:
    names = {name for trade, _ in found for name in trails_of(trade)}
    return untold(found, await transaction.trails(names)) if found else []
