"""A desk with open trades, a market to move, and the notices that the monitor sends."""

from datetime import timedelta

from msgspec.structs import replace

from services.monitor.prices import Prices
from services.monitor.trades import Monitor
from shared.api.book import merge_book
from shared.api.journal import LegEntry, record_fills
from shared.api.requests import Caller
from shared.config.rules import Rules
from shared.events.contexts import Book
from shared.events.notices import NoticeRequested
from shared.events.posts import CardPosted, Post
from shared.market.source import Bar, ContractQuote
from shared.options.contracts import read_occ_symbol
from tests.builders import a_signal, known, recommended
from tests.context.cards import TRADER, Tape, decided
from tests.support import stored


class OptionTape(Tape):
    """Also has options, by their symbols, minute bars and a calendar."""

    def __init__(self, **prices):
        super().__init__(**prices)
        self.minutes, self.calendar, self.reads = [], [], 0
        self.days = self.window = None

    async def daily_bars(self, *arguments):
        return self.days or await super().daily_bars(*arguments)

    async def bars_after(self, *arguments):
        return self.window or await super().bars_after(*arguments)

    def add_bar(self, opens_at, low, high):
        self.minutes.append(Bar(opens_at, opens_at + timedelta(minutes=1), low, high, low, high))

    async def bars(self, ticker, asset, timeframe, as_of):
        self.reads += 1
        return list(self.minutes)

    async def ticker_events(self, ticker, as_of):
        self.reads += 1
        return self.calendar

    async def contract_quotes(self, wanted, as_of):
        mids = {each.symbol: self.prices.get(each.symbol) for each in wanted}
        return {
            symbol: ContractQuote(replace(read_occ_symbol(symbol), bid=mid, ask=mid), as_of)
            for symbol, mid in mids.items()
            if mid
        }


class Desk:
    def __init__(self, bus, clock):
        self.bus, self.clock, self.market = bus, clock, OptionTape(AAPL=100)
        self.positions, self._seen = (), 0
        self.restart()

    def restart(self, *, is_remote=False):
        prices = Prices(self.market, is_remote=is_remote)
        self.monitor = Monitor(self.bus, prices, self.book, Rules)

    async def book(self):
        file = known(Book(positions=self.positions), at=self.clock())
        return (await merge_book(self.bus, file)).book

    async def take(self, quote=None, **fields):
        """A long in AAPL from 100, with its stop at 97 and its target at 106."""
        signal = a_signal("AAPL", "BULLISH", **fields)
        made = recommended(signal, plan=replace(recommended().plan, stop=97, targets=(106,)))
        made = replace(made, context=replace(made.context, quote=quote or made.context.quote))
        post = Post(surface="discord", message_id="77")
        posted = CardPosted(at=made.at, signal_id=signal.id, post=post)
        await self.bus.append(made, posted, decided(made, "TAKE"))

    async def fill(self, *legs, **options):
        entries = [LegEntry(*leg) for leg in legs]
        return (await record_fills(self.bus, Caller(TRADER), entries, **options)).trades[0]

    async def look(self, minutes=1, **prices):
        """The notices that are new after a look, that much later and at those prices."""
        self.clock.advance(minutes=minutes)
        self.market.prices |= prices
        await self.monitor.look()
        return await self.new_notices()

    async def new_notices(self):
        notices = await stored(self.bus, NoticeRequested)
        new, self._seen = notices[self._seen :], len(notices)
        return new


def kinds(notices):
    return [each.trade.kind for each in notices]
