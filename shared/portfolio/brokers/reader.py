"""The one reader: turns any broker's export into fills, and lists the rows that it cannot read."""

from contextlib import suppress
from decimal import Decimal
from itertools import chain
from typing import NamedTuple

from shared.core.errors import UserError
from shared.events.journal import Fill, Origin
from shared.events.options import SHARES
from shared.formats.dates import detect_day_first, read_date
from shared.formats.tables import decimal_mark
from shared.options.contracts import is_cash_settled
from shared.portfolio.brokers.accounts import account_in_file_name
from shared.portfolio.brokers.rows import (
    ENDINGS,
    ZERO,
    Execution,
    Layout,
    NotUnderstood,
    Row,
    Skipped,
    date_text,
)
from shared.portfolio.brokers.tables import Tables, find_tables
from shared.portfolio.symbols import instrument_of
from shared.portfolio.typed_values import DATE_ONLY_TIME, MAX_PRICE
from shared.trading.hours import new_york_time

MAX_FILLS = 50_000


class Imported(NamedTuple):
    """A fill that has no id yet, and its line in the file."""

    line: int
    fill: Fill
    reverses: bool = False  # It closes a position, and opens the opposite one.


class Statement(NamedTuple):
    layout: Layout
    fills: list[Imported]  # Oldest first.
    skipped: list[Skipped]


def read_statement(text: str, file_name: str = "", account_name: str = "") -> Statement:
    """Raises UserError if the file as a whole cannot be read."""
    try:
        tables = find_tables(text)
    except ValueError as error:
        raise UserError(f"the file is not a table: {error}") from None
    _set_notation(tables)
    layout, skipped = tables.layout, tables.skipped
    read: list[list[Execution]] = []
    for table, rows in zip(layout.tables, tables.rows, strict=True):
        read.append([])
        for row in rows:
            try:
                read[-1] += table.read(row)
            except NotUnderstood as error:
                skipped.append(Skipped(row.line, str(error)))
    executions = layout.combine(read, skipped)
    if len(executions) > MAX_FILLS:
        raise UserError(f"the file has over {MAX_FILLS:,} fills: export a shorter period")
    if executions and layout.is_newest_first and executions[0].when.day >= executions[-1].when.day:
        executions.reverse()
    fills, account = [], account_in_file_name(file_name)
    name = " ".join(account_name.casefold().split()) or None
    for each in executions:
        try:
            fill = _as_fill(each, layout, tables.accounts.get(each.line) or account, name)
            fills.append(Imported(each.line, fill, each.effect == "reverse"))
        except NotUnderstood as error:
            skipped.append(Skipped(each.line, str(error)))
    return Statement(layout, sorted(fills, key=lambda each: each.fill.at), skipped)


def _set_notation(tables: Tables) -> None:
    rows = list(chain(*tables.rows))
    figures = ((row.line, row[name]) for row in rows for name in ("price", "amount"))
    try:
        tables.notation.decimal = decimal_mark(figures, tables.delimiter)
    except ValueError:
        raise UserError("the prices may be thousands or decimals: save them as 1234.50") from None
    tables.notation.day_first = _is_day_first(rows, tables.layout)


def _is_day_first(rows: list[Row], layout: Layout) -> bool:
    """A day over 12 shows the order. Failing that, trades are on weekdays."""
    written = {
        date_text(row["date"]).partition(" ")[0] for row in rows if " of " not in row["date"]
    }
    written = {each for each in written if not each[:4].isdigit()}
    try:
        if (day_first := detect_day_first(written)) is not None:
            return day_first
    except ValueError:
        raise UserError(
            "some dates have the day first and some the month: export the file again"
        ) from None
    readings = []
    for each in written:
        with suppress(ValueError):
            readings.append([read_date(each, day_first=first) for first in (False, True)])
    if all(month_first == day_first for month_first, day_first in readings):
        return False
    fits = [all(days[first].weekday() < 5 for days in readings) for first in (False, True)]
    if fits[0] != fits[1]:
        return fits[1]
    if layout.has_chosen_dates:
        raise UserError("the dates may have the day or the month first: export them as yyyyMMdd")
    return any("." in each for each in written)


def _as_fill(each: Execution, layout: Layout, account: str | None, name: str | None) -> Fill:
    instrument = instrument_of(each.symbol)
    contract, quantity = instrument.contract, each.quantity
    multiplier = each.multiplier or Decimal(SHARES if contract else 1)
    if not quantity or multiplier < 0 or (contract and quantity % 1):
        raise NotUnderstood("the quantity is 0, or part of a contract")
    if each.kind in ENDINGS and not contract and each.net is None:
        raise NotUnderstood("the symbol is not an option's")
    price, fees = _price_and_fees(each, quantity * multiplier)
    day, has_time = each.when.day, each.when.has_time
    if contract and each.kind in ENDINGS:
        if each.kind != "expiry" and not price and is_cash_settled(instrument.ticker):
            raise NotUnderstood("the cash settlement is not given: enter it by hand, as a close")
        if day > contract.expiry:  # It was booked after the weekend.
            day, has_time = contract.expiry, False
    elif contract and day > contract.expiry:
        raise NotUnderstood("the contract had expired by that date")
    is_ending = bool(contract) and each.kind in ENDINGS
    return Fill(
        id="",
        symbol=each.symbol,
        quantity=quantity,
        price=price,
        multiplier=multiplier,
        at=each.when.at if has_time else new_york_time(day, DATE_ONLY_TIME),
        fees=fees,
        has_time=has_time,
        kind=each.kind,
        effect="close" if is_ending else "unknown" if each.effect == "reverse" else each.effect,
        order=each.order,
        broker=layout.broker,
        origin=Origin(
            layout=layout.name,
            ref=each.ref,
            lost_zone=has_time and layout.has_zones and not each.when.has_zone,
            lacks=each.lacks,
            account=account,
            account_name=name,
        ),
    )


def _price_and_fees(each: Execution, units: Decimal) -> tuple[Decimal, Decimal]:
    """The fees are whatever makes the cash come out as the broker states it."""
    price, fees = each.price, each.fees
    if each.net is not None:
        gross = each.net + each.fees
        if not each.has_side:  # Cash that is received closes a long, and cash paid a short.
            units = abs(units) * (-1 if gross > 0 else 1)
        if price is None:
            price = round(-gross / units, 8).normalize() + 0
        fees = -units * price - each.net
        # Allow for a rounded price, and for fees that have no column.
        if abs(fees - each.fees) > 2 + abs(units) / 50 + abs(gross) / 100:
            raise NotUnderstood("the amount is not the quantity times the price")
    if not 0 <= (price := price or ZERO) <= MAX_PRICE:
        raise NotUnderstood("the price is negative or too large")
    return price, fees
