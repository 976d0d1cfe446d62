"""The fills for a change to what is held: a close, an option's end, or a split."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from math import gcd

from msgspec.structs import replace

from shared.core.errors import UserError
from shared.events.journal import Fill
from shared.options.contracts import is_cash_settled, occ_symbol
from shared.portfolio.direction import direction_of
from shared.portfolio.entries import LegEntry, order_fills
from shared.portfolio.fold import fold_fills
from shared.portfolio.journal import Journal
from shared.portfolio.symbols import instrument_of, show_symbol
from shared.portfolio.trades import ZERO, OpenLeg, Trade, as_holdings
from shared.portfolio.typed_values import MAX_PRICE, Typed, read_amount, read_quantity
from shared.trading.hours import new_york_date


def closing_fills(
    trade: Trade,
    order_id: str,
    when: tuple[datetime, bool],
    price: Typed,
    quantity: Typed | None,
    fees: Typed | None,
) -> list[Fill]:
    """A spread's price is a credit if closing it sells the dearer side, and else a debit."""
    if not trade.open:
        raise UserError(f"trade {trade.id} is closed")
    if trade.is_summary:
        raise UserError(
            f"this trade names no contract: use `committee fill {trade.signal_id}` with `--exit`"
        )
    is_spread = len(trade.legs) > 1
    if is_spread and not all(leg.contract for leg in trade.legs):
        raise UserError("this trade holds shares and options: record each leg's own fill")
    held = abs(trade.legs[0].quantity)
    if is_spread:
        held = Decimal(gcd(*(int(leg.quantity) for leg in trade.legs)))
    count = held if quantity is None else abs(read_quantity(quantity))
    if count > held:
        raise UserError(f"trade {trade.id} has only {held.normalize():,f} open")
    quoted = read_amount(price, "the price", MAX_PRICE)
    own_price = None if is_spread else quoted
    legs = [
        LegEntry(leg.symbol, -leg.quantity / held * count, own_price, None, leg.multiplier)
        for leg in trade.legs
    ]
    net = (-quoted if _is_asset(trade.legs) else quoted) if is_spread else None
    if new_york_date(when[0]) < new_york_date(trade.opened_at):
        raise UserError(f"trade {trade.id} was opened after that time")
    return [
        replace(fill, effect="close", signal_id=trade.signal_id, review_of=trade.review_of)
        for fill in order_fills(legs, order_id, *when, net, fees)
    ]


def ending_fills(journal: Journal, blank: Fill) -> list[Fill]:
    """Complete an option's end, for all that is held if its quantity is 0, and add its shares."""
    ticker, contract, *_ = instrument_of(blank.symbol)
    assert contract
    name = show_symbol(blank.symbol)
    every = (leg for trade in journal.open_or_lapsed for leg in trade.legs + trade.lapsed)
    legs = [leg for leg in every if leg.symbol == blank.symbol]
    if not (held := sum((leg.quantity for leg in legs), ZERO)):
        raise UserError(f"the journal holds no {name}")
    count = blank.quantity or abs(held)
    if count > abs(held) or count % 1:
        raise UserError(f"the quantity must be a whole number, up to the {abs(held):,} held")
    if blank.kind == ("assignment" if held > 0 else "exercise"):
        raise UserError(
            f"{name} is held long: record an exercise"
            if held > 0
            else f"{name} is held short: record an assignment"
        )
    end = replace(blank, quantity=count.copy_sign(-held), multiplier=legs[0].multiplier)
    if is_cash_settled(ticker):
        if blank.kind != "expiry" and not blank.price:
            raise UserError(f"{name} settles in cash: give what it was worth, as the price")
        return [end]
    if blank.price:
        raise UserError(f"{name} delivers shares at its strike, so it takes no price")
    if blank.kind == "expiry":
        return [end]
    shares = replace(
        end,
        id=f"{end.id}-2",
        symbol=ticker,
        quantity=end.quantity * end.multiplier * (-1 if contract.right == "call" else 1),
        price=Decimal(repr(contract.strike)),
        multiplier=Decimal(1),
        fees=ZERO,
        effect="unknown",
    )
    return [replace(end, id=f"{end.id}-1"), shares]


def split_fills(
    fills: Iterable[Fill], ticker: str, ratio: str, order_id: str, at: datetime
) -> list[Fill]:
    """More shares, and for a whole ratio more contracts at a lower strike, as the OCC does."""
    found = re.fullmatch(r"([1-9]\d{0,3}) ?(?::|/|-?for-?) ?([1-9]\d{0,3})", ratio.strip().lower())
    if not found or found[1] == found[2]:
        raise UserError("write the ratio as new shares to old: 4:1, or 1:10 for a reverse split")
    new, old, day = int(found[1]), int(found[2]), new_york_date(at)
    own = [f for f in fills if instrument_of(f.symbol).ticker == ticker and not f.is_summary]
    if any(fill.kind == "split" and new_york_date(fill.at) == day for fill in own):
        raise UserError(f"a split of {ticker} on that day is already recorded")
    held: dict[tuple[str, Decimal], Decimal] = defaultdict(Decimal)
    for position in fold_fills(fill for fill in own if new_york_date(fill.at) < day)[0]:
        for symbol, quantity in position.held.items():
            held[symbol, position.multipliers[symbol]] += quantity
    changes = []
    for (symbol, multiplier), quantity in held.items():
        if not (contract := instrument_of(symbol).contract):
            changes.append((symbol, round(quantity * new / old, 8) - quantity, multiplier))
        elif contract.expiry >= day:
            if new % old:
                raise UserError(
                    f"this split changes what {show_symbol(symbol)} delivers: "
                    "import your broker's file"
                )
            adjusted = replace(contract, strike=max(round(contract.strike * old / new, 2), 0.01))
            changes.append((symbol, -quantity, multiplier))
            changes.append((occ_symbol(adjusted, ticker), quantity * new / old, multiplier))
    if not changes:
        raise UserError(f"the journal held no {ticker} before that day")
    return [
        Fill(
            id=f"{order_id}-{n}",
            symbol=symbol,
            quantity=quantity,
            price=ZERO,
            multiplier=multiplier,
            at=at,
            has_time=False,
            kind="split",
        )
        for n, (symbol, quantity, multiplier) in enumerate(changes, 1)
    ]


def _is_asset(legs: Sequence[OpenLeg]) -> bool:
    """Whether closing it brings money in. A vertical's strikes say so; otherwise its cost does."""
    contracts = [contract for leg in legs if (contract := leg.contract)]
    is_vertical = len(legs) == 2 and len({(each.right, each.expiry) for each in contracts}) == 1
    if is_vertical and not sum(leg.quantity for leg in legs):
        return (direction_of(as_holdings(legs)) == "BULLISH") == (contracts[0].right == "call")
    if len(sides := {leg.quantity > 0 for leg in legs}) == 1:
        return sides.pop()
    return sum(leg.cost_usd for leg in legs) > 0
