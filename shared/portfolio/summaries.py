"""A card's summary from `committee fill`: one entry and one exit, with no contract named."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from hashlib import sha256

from msgspec.structs import replace

from shared.events.alerts import Signal
from shared.events.journal import Fill, JournalChanged
from shared.events.outcomes import FillRecorded
from shared.portfolio.cards import with_card
from shared.portfolio.fold import fold_fills
from shared.portfolio.position import Position
from shared.portfolio.symbols import instrument_of, symbol_of
from shared.portfolio.tolerances import DAYS_LATE, DAYS_WRITTEN_UP, gross, is_near
from shared.portfolio.trades import ZERO
from shared.trading.hours import new_york_date

_RETYPED_WITHIN = Decimal("0.05")  # Of the price.


def summary_change(
    event: FillRecorded, signal: Signal, find_fill: Callable[[str], Fill | None]
) -> JournalChanged:
    """It replaces any earlier summary of the same alert, or of a review of that alert."""
    entry = Fill(
        id="",
        symbol=symbol_of(signal),
        quantity=Decimal(repr(event.quantity)),
        price=Decimal(repr(event.entry)),
        multiplier=Decimal(repr(event.multiplier)),
        at=event.at,
        has_time=False,  # Only when it was written down is known.
        effect="open",
        is_summary=True,
    )
    entry = with_card(entry, signal)
    stem = "s" + sha256(str(entry.idea_id).encode()).hexdigest()[:11]
    entry_id, exit_id = f"{stem}-in", f"{stem}-out"
    # A correction must not move an old loss into today's limit.
    opened_at, closed_at = ((find_fill(each) or entry).at for each in (entry_id, exit_id))
    added = [replace(entry, id=entry_id, at=min(opened_at, closed_at))]
    if event.exit is not None:
        price = Decimal(repr(event.exit))
        added.append(
            replace(
                entry,
                id=exit_id,
                quantity=-entry.quantity,
                price=price,
                at=closed_at,
                effect="close",
            )
        )
    removed = (exit_id,) if event.exit is None and find_fill(exit_id) else ()
    return JournalChanged(at=event.at, by=event.by, added=tuple(added), removed=removed)


def fold_summaries(
    real: Sequence[Position], fills: Iterable[Fill]
) -> tuple[list[Position], list[Fill], dict[Position, list[Fill]]]:
    """The summaries that count as trades, their unmatched exits, and those that `real` replace.

    Real fills replace a summary's entry. Its exit counts until they, too, close the trade.
    """
    summaries = defaultdict(list)
    for fill in fills:
        summaries[fill.idea_id].append(fill)
    trades, unmatched, replaced = list[Position](), list[Fill](), dict[Position, list[Fill]]()
    for idea, summary in summaries.items():
        same = [each for each in real if each.idea_id == idea]
        same = same or [e for e in real if not e.card and is_summary_of(summary, e.entry)][:1]
        exit_fill = next((fill for fill in summary if fill.effect == "close"), None)
        if exit_fill and len(same) == 1 and same[0].held and _is_alike(summary[0], same[0].entry):
            _close_at(exit_fill, same[0])
        elif not same or (exit_fill and all(each.held for each in same)):
            found, left = fold_fills(summary)
            trades, unmatched = trades + found, unmatched + left
            continue
        replaced[same[0]] = summary
    return trades, unmatched, replaced


def is_summary_of(summary: Sequence[Fill], order: Sequence[Fill]) -> bool:
    """Whether a real opening order has the summary's ticker and size, at about its price."""
    entry, first = summary[0], order[0]
    size = sum(abs(fill.quantity) for fill in order if fill.symbol == first.symbol)
    days = (new_york_date(entry.at) - new_york_date(first.at)).days
    return (
        (abs(entry.quantity), entry.multiplier) == (size, first.multiplier)
        and instrument_of(entry.symbol).ticker == instrument_of(first.symbol).ticker
        and -DAYS_LATE <= days <= DAYS_WRITTEN_UP
        and not is_reentry(order, summary)
        and is_near([entry], gross(order), is_exact=days > DAYS_LATE)
    )


def is_reentry(order: Sequence[Fill], summary: Sequence[Fill]) -> bool:
    """Whether the order came after the summary's exit, and is not its entry typed out again."""
    if not (closed_at := next((fill.at for fill in summary if fill.effect == "close"), None)):
        return False
    first, entry = order[0], summary[0]
    days = (new_york_date(first.at) - new_york_date(closed_at)).days
    is_later = first.at >= closed_at if first.has_time else days > 0
    is_repeated = _size(order) == abs(entry.quantity) and _is_alike(entry, order, _RETYPED_WITHIN)
    return is_later and not (is_repeated and not days and not first.broker)


def _size(order: Sequence[Fill]) -> Decimal:
    """In shares, contracts or spreads."""
    symbols = {fill.symbol for fill in order}
    return min(sum((abs(f.quantity) for f in order if f.symbol == each), ZERO) for each in symbols)


def _is_alike(summary: Fill, order: Sequence[Fill], within: Decimal = Decimal("0.25")) -> bool:
    """Whether it is priced like the summary: one leg of its spread, for instance, is not."""
    price = sum(fill.quantity * fill.price for fill in order) / _size(order)
    is_close = abs(price - summary.price.copy_sign(summary.quantity)) <= summary.price * within
    return is_close and order[0].multiplier == summary.multiplier


def _close_at(exit_fill: Fill, position: Position) -> None:
    """Close as much as the summary's exit covers and the real closes do not."""
    held = min(map(abs, position.held.values()))
    first = position.entry[0]
    sold = (f for f in position.fills if f.symbol == first.symbol and f not in position.openings)
    count = min(held, abs(exit_fill.quantity) - sum(abs(fill.quantity) for fill in sold))
    if count <= 0 or any(position.multipliers[s] != exit_fill.multiplier for s in position.held):
        return
    legs = {symbol: -quantity * count / held for symbol, quantity in position.held.items()}
    paying = next((s for s in legs if legs[s] * exit_fill.quantity > 0), next(iter(legs)))
    price = exit_fill.price * count.copy_sign(exit_fill.quantity) / legs[paying]
    at = max(exit_fill.at, position.fills[-1].at)
    for symbol, quantity in legs.items():
        position.close(
            replace(
                exit_fill,
                symbol=symbol,
                quantity=quantity,
                price=price if symbol == paying else ZERO,
                at=at,
                is_net_priced=len(legs) > 1,
            )
        )
