"""Decides what an import adds to the journal, what it replaces, and what it must skip."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from hashlib import sha256
from typing import NamedTuple

from msgspec.structs import replace

from shared.events.journal import Fill
from shared.formats.text import join_words
from shared.portfolio.brokers.accounts import is_same_account, with_account
from shared.portfolio.brokers.duplicates import compare
from shared.portfolio.brokers.hand_entries import (
    find_replacements,
    possible_doubles,
)
from shared.portfolio.brokers.reader import Imported, Statement
from shared.portfolio.brokers.rows import ENDINGS, Skipped
from shared.portfolio.fold import fold_fills
from shared.portfolio.journal import Journal
from shared.portfolio.position import Position
from shared.portfolio.summaries import is_summary_of
from shared.portfolio.symbols import instrument_of, show_symbol
from shared.portfolio.trades import Trade


class Plan(NamedTuple):
    added: list[Fill]
    completed: list[Fill]  # Earlier fills, now with their fees, own prices or account.
    replaced: list[Fill]  # Entered by hand, and to be removed.
    doubtful: list[Fill]  # Entered by hand and kept, though they resemble added fills.
    known: int
    skipped: list[Skipped]
    assumed: list[Fill]  # Those of the known that may be another account's.
    repeated: list[str]  # Other account names, under which some of the new fills already are.
    is_new_name: bool  # No earlier fill from this broker has the file's account name.


def plan_import(statement: Statement, journal: Journal, imported: Mapping[str, Fill]) -> Plan:
    """`imported` is every fill that was ever added, as it was first recorded."""
    broker = statement.layout.broker
    current = journal.fills
    earlier = [_with_account(f, current.get(f.id)) for f in imported.values() if f.broker == broker]
    new, completed, pairs = compare(statement.fills, earlier)
    rows: dict[str, list[Imported]] = defaultdict(list)
    for row in _with_ids(new, imported):
        rows[instrument_of(row.fill.symbol).ticker].append(row)
    full = {
        old.id: replace(old, price=fill.price, fees=fill.fees)
        for first, fill in completed
        if (old := journal.fill(first.id)) and _money(old) == _money(first) != _money(fill)
    }
    # An earlier fill with no account joins the first that claims it, so the next one's is new.
    for first, fill in pairs:
        old = full.get(first.id) or current.get(first.id)
        if old and (claimed := _with_account(old, fill)) != old:
            full[old.id] = claimed
    sure = {id(fill) for first, fill in pairs if _is_certain(first, fill)}
    new_rows = {(row.line, row.fill.symbol) for row in new}
    known = [row.fill for row in statement.fills if (row.line, row.fill.symbol) not in new_rows]
    assumed = [fill for fill in known if id(fill) not in sure]
    count = len(statement.fills) - len(new)
    paired = {first.id for first, _ in pairs}
    repeated = _repeated_names(new, [fill for fill in earlier if fill.id not in paired])
    is_new_name = set(map(_name, earlier)).isdisjoint(_name(row.fill) for row in new)
    skipped = list(statement.skipped)
    plan = Plan([], list(full.values()), [], [], count, skipped, assumed, repeated, is_new_name)
    summaries = [trade for trade in journal.trades_of(rows) if trade.is_summary]
    for ticker, each in rows.items():
        held = [fill for fill in journal.fills_of([ticker]) if not fill.is_summary]
        _plan_ticker(each, held, summaries, plan)
    plan.skipped.sort()
    return plan


def _with_account(fill: Fill, other: Fill | None) -> Fill:
    if not (fill.origin and other and other.origin) or fill.origin == other.origin:
        return fill
    return replace(fill, origin=with_account(fill.origin, other.origin))


def _name(fill: Fill) -> str | None:
    return fill.origin.account_name if fill.origin else None


def _repeated_names(new: Sequence[Imported], earlier: Iterable[Fill]) -> list[str]:
    """The names of the accounts in which rows would be known, had the file been given no name."""
    unnamed = [
        row._replace(fill=replace(row.fill, origin=replace(origin, account_name=None)))
        for row in new
        if (origin := row.fill.origin) and origin.account_name
    ]
    others: dict[str, list[Fill]] = defaultdict(list)
    for fill in earlier if unnamed else ():
        if (name := _name(fill)) and name != _name(new[0].fill):
            others[name].append(fill)
    return sorted(name for name, fills in others.items() if compare(unnamed, fills).new != unnamed)


def _is_certain(old: Fill, new: Fill) -> bool:
    """Whether an id or the account shows that two matching fills are one."""
    if not (old.origin and new.origin):
        return False
    has_ids = (old.origin.ref and new.origin.ref) or (old.order and new.order)
    return bool(has_ids or is_same_account(old.origin, new.origin))


def _money(fill: Fill) -> object:
    return fill.symbol, fill.quantity, fill.price, fill.fees


def _with_ids(rows: Iterable[Imported], taken: Mapping[str, Fill]) -> Iterator[Imported]:
    counts: Counter[str] = Counter()
    for row in rows:
        fill, fill_id = row.fill, None
        name = f"{fill.broker} {fill.symbol} {fill.quantity} {fill.price} {fill.at.timestamp()}"
        while not fill_id or fill_id in taken:
            counts[name] += 1
            fill_id = "i" + sha256(f"{name} {counts[name]}".encode()).hexdigest()[:11]
        yield Imported(row.line, replace(fill, id=fill_id), row.reverses)


def _plan_ticker(
    rows: list[Imported], held: list[Fill], summaries: list[Trade], plan: Plan
) -> None:
    """Fold the ticker's fills with the new ones, leaving out each close that has no opening."""
    closes = _entered_closes(fold_fills(held)[0]) if any(not f.broker for f in held) else {}
    surplus: set[str] = set()  # Of those, the ones that close what the file also closes.
    while True:
        added, replaced = _replace_entries([row.fill for row in rows], held, surplus)
        kept = [fill for fill in held if fill.id not in replaced]
        positions, unmatched = fold_fills([*kept, *added.values()])
        parts = Counter(fill.id for position in positions for fill in position.fills)
        unopened = {fill.id for fill in unmatched}
        unopened |= {row.fill.id for row in rows if row.reverses and parts[row.fill.id] < 2}
        refused = [row for row in rows if row.fill.id in unopened]
        left = {key: fill for key, fill in closes.items() if key not in replaced}
        displaced = (left.keys() - _entered_closes(positions)) | (left.keys() & unopened)
        symbols = {row.fill.symbol for row in refused} | {left[key].symbol for key in displaced}
        if more := {key for key, fill in left.items() if fill.symbol in symbols} - surplus:
            surplus |= more
            continue
        if not refused:
            break
        plan.skipped.extend(Skipped(r.line, _no_opening(r.fill, left.values())) for r in refused)
        rows = [row for row in rows if row.fill.id not in unopened]
    for position in positions:
        for part in position.fills:  # An option's end takes its side from what was held.
            if part.kind in ENDINGS and (fill := added.get(part.id)) and fill.symbol == part.symbol:
                added[fill.id] = replace(fill, quantity=fill.quantity.copy_sign(part.quantity))
    _link_summaries(positions, added, summaries)
    plan.added.extend(added.values())
    plan.replaced.extend(replaced.values())
    if entered := [fill for fill in kept if not fill.broker]:
        plan.doubtful.extend(possible_doubles(entered, list(added.values())))


def _entered_closes(positions: Sequence[Position]) -> dict[str, Fill]:
    """The fills that were entered by hand, and that open nothing."""
    openings = {fill.id for position in positions for fill in position.openings}
    return {f.id: f for each in positions for f in each.fills if not (f.broker or f.id in openings)}


def _replace_entries(
    new: Sequence[Fill], held: Sequence[Fill], surplus: Set[str]
) -> tuple[dict[str, Fill], dict[str, Fill]]:
    """The new fills, with the card and the place of any entry that they replace; those entries."""
    added, replaced = {fill.id: fill for fill in new}, dict[str, Fill]()
    entered = [fill for fill in held if not fill.broker]
    earlier = (fill for fill in held if new and fill.broker == new[0].broker)
    for entries, fills in find_replacements(entered, new, earlier, surplus):
        replaced |= {entry.id: entry for entry in entries}
        card = next((entry for entry in entries if entry.signal_id), entries[0])
        for fill in (fill for fill in fills if fill.id in added):
            # Some brokers call every sale of shares a Sell, but the trader knows of a short one.
            is_shares = not instrument_of(fill.symbol).contract
            added[fill.id] = replace(
                fill,
                replaces=entries[0].id,
                signal_id=card.signal_id,
                review_of=card.review_of,
                effect=card.effect if is_shares and fill.effect == "close" else fill.effect,
            )
    return added, replaced


def _link_summaries(
    positions: Sequence[Position], added: dict[str, Fill], summaries: list[Trade]
) -> None:
    """Give a trade the card of the summary that describes it, which then stops counting."""
    for position in positions if summaries else ():
        entry = [fill.id for fill in position.entry if fill.id in added]
        same = (each.entry[0] for each in summaries if is_summary_of(each.fills, position.entry))
        if entry and not position.card and (old := next(same, None)):
            summaries = [trade for trade in summaries if trade.signal_id != old.signal_id]
            for each in entry:
                added[each] = replace(
                    added[each], signal_id=old.signal_id, review_of=old.review_of, replaces=old.id
                )


def _no_opening(fill: Fill, entered_closes: Iterable[Fill]) -> str:
    if ids := [each.id for each in entered_closes if each.symbol == fill.symbol]:
        return (
            f"it closes {show_symbol(fill.symbol)}, which you already closed by hand "
            f"({join_words(ids, 3)}): remove that entry if it is the same, then import again"
        )
    verb = "splits" if fill.kind == "split" else "closes"
    return (
        f"it {verb} {show_symbol(fill.symbol)}, which has no opening in the journal: "
        "import the earlier file, then this one again"
    )
