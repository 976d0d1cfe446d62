"""Fills and trades in plain text, and as JSON."""

from decimal import Decimal
from math import gcd

from shared.events.journal import Fill, JournalChanged, JournalEvent, StopMoved, TradeNoted
from shared.formats.numbers import as_number, show_price, show_usd
from shared.formats.text import counted, join_words, one_line
from shared.formats.times import show_date, show_time
from shared.portfolio.symbols import instrument_of, show_symbol
from shared.portfolio.trades import OpenLeg, Trade
from shared.trading.hours import new_york_date


def show_quantity(quantity: Decimal, sign: str = "") -> str:
    return format(quantity.normalize(), f"{sign},f")


def describe_fill(fill: Fill) -> str:
    """`Bought 2 AAPL 21 Jan 2028 250 call at 4.00, fees $1.30`."""
    what = f"{show_quantity(abs(fill.quantity))} {_name(fill.symbol, fill)}"
    if fill.kind == "split":
        text = f"Split: {show_quantity(fill.quantity, '+')} {show_symbol(fill.symbol)}"
    elif fill.kind != "trade" and instrument_of(fill.symbol).contract:
        text = f"{fill.kind.capitalize()} of {what}"
        text += f", settled at {show_price(float(fill.price))}" if fill.price else ""
    elif fill.is_net_priced:
        text = f"{'Bought' if fill.quantity > 0 else 'Sold'} {what}"
        text += f", with the order's net price of {_show_average(fill.price)}" if fill.price else ""
    else:
        text = (
            f"{'Bought' if fill.quantity > 0 else 'Sold'} {what} at {show_price(float(fill.price))}"
        )
        text += "" if fill.kind == "trade" else f", by {fill.kind}"
    return text + (f", fees ${fill.fees:,.2f}" if fill.fees else "")


def describe_legs(trade: Trade) -> str:
    """What it holds, or for a closed trade what it opened with. A spread has one net price."""
    legs: tuple[OpenLeg | Fill, ...] = trade.legs or trade.entry
    names = [
        f"{show_quantity(each.quantity, '+')} {_name(each.symbol, trade.entry[0])}" for each in legs
    ]
    if len({leg.symbol for leg in legs}) > 1 and all(
        instrument_of(leg.symbol).contract for leg in legs
    ):
        spreads = gcd(*(int(leg.quantity) for leg in legs)) or 1
        net = sum((leg.quantity * leg.price for leg in legs), Decimal(0)) / spreads
        return f"{', '.join(names)} at {_show_average(abs(net))} {'credit' if net < 0 else 'debit'}"
    return ", ".join(
        f"{name} at {_show_average(leg.price)}" for name, leg in zip(names, legs, strict=True)
    )


def show_fill_time(fill: Fill) -> str:
    return show_time(fill.at, year=True) if fill.has_time else show_date(new_york_date(fill.at))


def fill_line(fill: Fill) -> str:
    return f"{fill.id}: {describe_fill(fill)} ({show_fill_time(fill)})."


def describe_trade(trade: Trade) -> str:
    state = f"open: {describe_legs(trade)}" if trade.open else "closed"
    levels = {"stop": trade.stop, "target": trade.target} if trade.open else {}
    details = {
        "Card": trade.signal_id,
        "Tags": ", ".join(trade.tags),
        "Note": one_line(trade.note, 200).rstrip("."),
    }
    sentences = [
        f"Trade {trade.id} ({trade.ticker}) is {state}.",
        f"Realised {show_usd(float(trade.profit_usd))} after fees.",
        *(f"Your {name} is {show_price(price)}." for name, price in levels.items() if price),
        *(f"{name}: {value}." for name, value in details.items() if value),
        assumption(trade),
    ]
    return " ".join(sentences).strip()


def assumption(trade: Trade) -> str:
    """What the trade's profit assumes, in whole sentences. Empty if nothing."""
    if not trade.lapsed:
        return ""
    names = join_words([show_symbol(leg.symbol) for leg in trade.lapsed])
    return (
        f"Assumed worthless, as no closing fill is recorded: {names}. The profit is wrong "
        "if that expired in the money: record the expiry, assignment or exercise."
    )


def lapse_warning(trade: Trade) -> str:
    names = join_words([show_symbol(leg.symbol) for leg in trade.lapsed])
    return f"Expired with no closing fill: {names}. If in the money, you may hold more than this."


def describe_journal_event(event: JournalEvent) -> str:
    match event:
        case JournalChanged(added=[fill], removed=[]):
            text = describe_fill(fill)
        case JournalChanged():
            text = f"{counted(len(event.added), 'fill')} added and {len(event.removed)} removed"
        case StopMoved():
            levels = {"stop": event.stop, "target": event.target}
            moved = [f"{name} to {show_price(price)}" for name, price in levels.items() if price]
            text = f"Moved the {' and '.join(moved)} on trade {event.trade_id}"
        case TradeNoted():
            text = f"Note on trade {event.trade_id}"
    return f"{text}, by {event.by.label}"


def fill_json(fill: Fill) -> dict[str, object]:
    return {
        "id": fill.id,
        "symbol": fill.symbol,
        "quantity": as_number(fill.quantity),
        "price": float(fill.price),
        "fees_usd": float(fill.fees),
        "cash_usd": _cents(fill.cash_usd),
        "multiplier": as_number(fill.multiplier),
        "at": fill.at,
        "has_time": fill.has_time,
        "kind": fill.kind,
        "broker": fill.broker,
        "signal_id": fill.signal_id,
    }


def trade_json(trade: Trade) -> dict[str, object]:
    return {
        "id": trade.id,
        "ticker": trade.ticker,
        "open": trade.open,
        "legs": [_leg_json(leg) for leg in trade.legs],
        "profit_usd": _cents(trade.profit_usd),
        "signal_id": trade.signal_id,
        "fees_usd": _cents(trade.fees_usd),
        "opened_at": trade.opened_at,
        "closed_at": trade.closed_at,
        "assumed": assumption(trade) or None,
        "is_summary": trade.is_summary,
        "stop": trade.stop,
        "target": trade.target,
        "note": trade.note,
        "tags": list(trade.tags),
        "fills": [fill_json(fill) for fill in trade.fills],
    }


def _leg_json(leg: OpenLeg) -> dict[str, object]:
    price = round(float(leg.price), 8)
    return {"symbol": leg.symbol, "quantity": as_number(leg.quantity), "price": price}


def _cents(amount: Decimal) -> float:
    return float(round(amount, 2)) + 0.0


def _name(symbol: str, fill: Fill) -> str:
    is_unnamed = fill.is_summary and fill.multiplier != 1 and not instrument_of(symbol).is_future
    return f"{symbol} option" if is_unnamed else show_symbol(symbol)


def _show_average(price: Decimal) -> str:
    return show_price(round(float(price), 4) if abs(price) >= 1 else float(f"{price:.5g}"))
