"""Tools for the trader's record: the book, trades, fills and the scorecard."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from services.assistant.fills import NewFill, OrderId
from services.assistant.mcp.pages import (
    DATA_NOTE,
    Page,
    Paged,
    page_of,
    page_of_lines,
)
from services.assistant.mcp.tool import Call, Ticker, Tool, ToolFailed
from services.assistant.queries.memory import Cut, Days, Period, read_scorecard_text
from shared.api.book_report import book_report
from shared.api.journal import find_trade
from shared.formats.numbers import show_usd
from shared.formats.text import counted
from shared.portfolio.journal import Journal
from shared.portfolio.trades import ZERO, Trade
from shared.store.journal import read_journal
from shared.views.journal_text import describe_trade, fill_json, trade_json


async def book(call: Call, asked: Paged) -> Page[str]:
    """All that the trader holds, by lines: warnings, unfilled Takes, totals, worst case and Greeks,
    each holding with its mark, and the loss limits. A limit that is passed comes first."""
    desk = call.desk
    lines = await book_report(
        desk.bus, await desk.merged_book(), desk.market(), desk.settings.rules
    )
    return page_of_lines(lines, asked)


class Trades(Paged, frozen=True):
    state: Literal["open", "closed", "all"] = "open"
    ticker: Ticker | None = None


async def trades(call: Call, asked: Trades) -> Page[dict[str, Any]]:
    """The journal's trades, by default the open ones, newest first, with the legs still held and
    profit_usd, which is realised and after fees. `fills` has the fills, and `book` the marks."""
    journal = await read_journal(call.desk.bus)
    ticker = asked.ticker and call.desk.read_ticker(asked.ticker).ticker
    found, count, profit = _find_trades(journal, ticker, asked)
    listed = counted(count, "trade" if asked.state == "all" else f"{asked.state} trade")
    summary = [f"{listed} realised {show_usd(float(profit))} after fees."]
    if journal.unmatched:
        closes = counted(len(journal.unmatched), "closing fill")
        summary.append(f"Not counted: {closes} with no opening. See `fills`.")
    keyed = ((f"{t.opened_at.timestamp():018.6f}/{t.id}", t) for t in found)
    return page_of(keyed, asked, summary, newest_first=True, show=_trade_item, total=count)


def _find_trades(
    journal: Journal, ticker: str | None, asked: Trades
) -> tuple[Sequence[Trade], int, Decimal]:
    """Enough of the matching trades for the page, and the count and profit of them all."""
    held = journal.open_trades
    if ticker or asked.cursor or asked.state == "open":
        found = [
            trade
            for trade in (held if asked.state == "open" else journal.trades)
            if ticker in (None, trade.ticker) and not (asked.state == "closed" and trade.open)
        ]
        return found, len(found), sum((trade.profit_usd for trade in found), ZERO)
    closed = journal.latest_closed(asked.limit + 1)
    if asked.state == "all":
        return [*closed, *held], journal.trade_count, journal.profit_usd
    profit = journal.profit_usd - sum(trade.profit_usd for trade in held)
    return closed, journal.trade_count - len(held), profit


def _trade_item(trade: Trade) -> dict[str, Any]:
    return trade_json(trade) | {"fills": len(trade.fills)}


class Fills(Paged, frozen=True):
    trade_id: Annotated[str | None, Meta(description="From `trades`. Default: every fill.")] = None


async def fills(call: Call, asked: Fills) -> Page[dict[str, Any]]:
    """Recorded fills, newest first. Prices are dollars a share, and a sale's quantity is
    negative. To change one that you recorded, use `desk` DISPATCH CORRECT_FILL or REMOVE_FILL."""
    journal = await read_journal(call.desk.bus)
    trade = find_trade(journal, asked.trade_id) if asked.trade_id else None
    total = len(trade.fills) if trade else journal.fill_count(journal.tickers)
    if trade or asked.cursor:
        found = [*(trade.fills if trade else journal.fills.values())]
    else:
        found = journal.latest_fills(journal.tickers, asked.limit + 1)
    keyed = ((f"{fill.at.timestamp():018.6f}/{fill.id}/{fill.quantity}", fill) for fill in found)
    summary = [describe_trade(trade)] if trade else []
    return page_of(keyed, asked, summary, newest_first=True, show=fill_json, total=total)


class Order(NewFill, frozen=True, kw_only=True):
    order_id: OrderId


class Receipt(msgspec.Struct):
    summary: list[str]
    note: str = DATA_NOTE


async def record_fill(call: Call, asked: Order) -> Receipt:
    """Record one order that the trader says was filled at their broker, opening or closing. It
    places no order, and works during a halt. Never guess a price. The trader gets a notice. A gain
    that you record offsets no loss in the loss limits until the trader confirms it, and a change
    that would ease a limit is refused."""
    intent = {"type": "DISPATCH", "subtype": "FILL", "payload": msgspec.to_builtins(asked)}
    result = await call.desk.conversation.ask(intent, call.progress)
    if result.failed:
        raise ToolFailed("\n\n".join(result.paragraphs))
    return Receipt("\n".join(result.paragraphs).splitlines())


class Scorecard(Paged, frozen=True):
    days: Days | None = None
    by: Annotated[Cut | None, Meta(description="One table, with all of its rows.")] = None


async def scorecard(call: Call, asked: Scorecard) -> Page[str]:
    """Who makes money, by lines: the trader, the committee and the gates compared on graded
    signals, and real dollars from the journal. R is the underlying's move as a multiple of the
    risk to the stop, not option profit. By default it covers all time."""
    _, lines, _ = await read_scorecard_text(call.desk.bus, Period(asked.days, asked.by))
    return page_of_lines(lines, asked)


_AGAIN = "Call it again with no arguments"
TOOLS = [
    Tool(book, _AGAIN, reads_market=True),
    Tool(trades, _AGAIN),
    Tool(fills, "`trades` lists the ids"),
    Tool(record_fill, "Check `fills`, and retry with the same order_id", writes=True),
    Tool(scorecard, _AGAIN),
]
