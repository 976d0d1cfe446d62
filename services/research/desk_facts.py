"""What the desk knows about a ticker: next earnings, the implied move, the position and news."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import date, datetime

from shared.events.alerts import Asset, Signal, bare_signal
from shared.events.base import Record
from shared.events.book import Holding, MergedBook, ReadMergedBook
from shared.events.citations import Statement
from shared.events.contexts import Catalyst
from shared.facts.option_chain import read_expiries
from shared.facts.recent_news import read_filings, read_headlines
from shared.formats.numbers import show_price
from shared.formats.times import show_date
from shared.market.deadlines import NoAnswer, ask, with_long_deadlines
from shared.market.edgar.client import Edgar
from shared.market.expiries import Expiries
from shared.market.source import Market
from shared.options.straddle import straddle
from shared.portfolio.holdings import show_holding
from shared.views.news_text import NewsFact

NextEarnings = Callable[[Signal, datetime], Awaitable[Catalyst | None]]

_MAX_HOLDINGS = 8


class DeskFacts(Record, frozen=True):
    statements: list[Statement]
    gaps: list[str]


@dataclass(frozen=True)
class Desk:
    market: Market
    edgar: Edgar
    next_earnings: NextEarnings
    merged_book: ReadMergedBook

    async def facts(self, ticker: str, asset: Asset, now: datetime) -> DeskFacts:
        signal, found = bare_signal(ticker, asset, now), DeskFacts([], [])
        with with_long_deadlines():
            if report := await self.next_earnings(signal, now):
                found.statements.append(_earnings(ticker, report))
                await self._add_implied_move(found, signal, report.date, now)
            elif asset == "stock":
                found.gaps.append(f"The desk knows no coming earnings date for {ticker}")
            if position := _position(ticker, await self.merged_book()):
                found.statements.append(position)
            _add_news(found, "filings", ticker, await read_filings(self.edgar, ticker, asset, now))
            _add_news(found, "news", ticker, await read_headlines(self.market, ticker, asset, now))
        return found

    async def _add_implied_move(
        self, found: DeskFacts, signal: Signal, report_on: date, now: datetime
    ) -> None:
        ticker = signal.ticker
        fact = await read_expiries(self.market, signal, now, Expiries.first_after(report_on))
        pair, contracts = None, fact.value.contracts if fact.value else ()
        if fact.value and not (price := fact.value.price):
            quote = await ask(self.market.quote(ticker, signal.asset, now))
            price = None if isinstance(quote, NoAnswer) else quote.price
        if contracts and price:
            pair = straddle([c for c in contracts if c.expiry == contracts[0].expiry], price)
        if pair is None:
            cause = fact.note or "no straddle is quoted near the price"
            found.gaps.append(f"The implied move of {ticker} is unknown: {cause}")
            return
        text = (
            f"{ticker} options imply a move of ±{show_price(pair.price)} "
            f"({pair.price / pair.forward:.1%}) by {show_date(contracts[0].expiry)}, the first "
            "quoted expiry after earnings. That covers all the days until then."
        )
        source = f"{ticker} option quotes, {fact.source}"
        found.statements.append(Statement("implied_move", text, source, fact.at))
        if fact.status == "stale":
            found.gaps.append(f"The implied move of {ticker} is stale: {fact.note}")


def _add_news(found: DeskFacts, kind: str, ticker: str, news: NewsFact | None) -> None:
    if news is None:
        return
    if news.status != "ok":
        found.gaps.append(f"{ticker} recent {kind}, {news.status}: {news.note}")
    for number, item in enumerate(news.value or (), 1):
        source = f"{ticker} {kind}, {item.publisher}"
        found.statements.append(
            Statement(f"{kind}_{number}", item.title, source, item.at, item.url, is_quoted=True)
        )


def _earnings(ticker: str, report: Catalyst) -> Statement:
    estimated = ", an estimated date" if "estimated" in report.event else ""
    text = f"{ticker} next reports earnings on {show_date(report.date)}{estimated}."
    return Statement("earnings_date", text, "The desk's calendar")


def _position(ticker: str, book: MergedBook) -> Statement | None:
    """Return None if the position is unknown, which is not the same as flat."""
    held = [_holding(each) for each in book.holdings if each.ticker == ticker]
    is_whole = book.file.value is not None and not book.file.value.has_skipped_rows
    if extra := len(held[_MAX_HOLDINGS:]):
        held[_MAX_HOLDINGS:] = [f"and {extra} more"]
    if held:
        caveat = "" if is_whole else " There may be more, as the book is not fully known."
        text = f"Position in {ticker}: {'; '.join(held)}.{caveat}"
    elif is_whole:
        text = f"The book holds no position in {ticker}."
    else:
        return None
    # A row of the positions file may be the trader's own words.
    return Statement("position", text, "Your book", is_quoted=True, is_private=True)


def _holding(holding: Holding) -> str:
    cost = "" if holding.own_cost is None else f" at {show_price(holding.own_cost)}"
    unfilled = " (taken, with no fill recorded)" if holding.source == "take" else ""
    return f"{show_holding(holding)}{cost}{unfilled}"
