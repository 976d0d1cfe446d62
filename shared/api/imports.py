"""Import a broker's export into the journal. It is one commit, so it is stored whole or not at all.

Brokers put the account number in the file's name, so that name is never stored or shown.
"""

import asyncio
import io
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from shared.api.journal.report import replaced_summaries
from shared.api.journal.writes import changes, link_to_takes, preview, recent_takes
from shared.api.requests import Caller
from shared.bus import Bus
from shared.core.errors import UserError
from shared.core.files import read_stream
from shared.events.base import Event
from shared.events.decisions import DecisionMade
from shared.events.journal import JOURNAL_TRAIL, Fill
from shared.formats.text import counted, join_words
from shared.formats.times import show_date
from shared.portfolio.brokers.plan import Plan, plan_import
from shared.portfolio.brokers.reader import Statement, read_statement
from shared.portfolio.brokers.rows import Skipped
from shared.portfolio.ledger import Ledger
from shared.store.journal import read_ledger
from shared.views.journal_text import describe_fill

MAX_IMPORT_BYTES = 16 * 1024 * 1024
MAX_ACCOUNT_CHARS = 30
FILE = "the file"


class ImportResult(NamedTuple):
    broker: str
    added: int
    known: int
    skipped: tuple[Skipped, ...]
    replaced: int  # Fills that were entered by hand.
    linked: int  # Cards that the added fills followed.
    replaced_fills: tuple[Fill, ...]
    doubtful: tuple[Fill, ...]  # Entered by hand and kept, though they resemble added fills.
    assumed: tuple[Fill, ...]  # Counted as known, though they may be another account's.
    repeated: tuple[str, ...]  # Other accounts that have some of the added fills too.
    note: str

    @property
    def summary(self) -> str:
        return self.details(
            f"{counted(self.added, 'fill')} added",
            f"{self.known:,} already known",
            f"{counted(len(self.skipped), 'row')} skipped",
        )

    def details(self, *counts: str) -> str:
        """The broker, these counts, and whatever else the import did."""
        parts = list(counts)
        if self.replaced:
            parts.append(f"{self.replaced:,} entered by hand replaced")
        if self.linked:
            parts.append(f"{counted(self.linked, 'card')} linked")
        text = f"{self.broker}: {', '.join(parts)}." if parts else f"From {self.broker}."
        if doubtful := [f"{fill.id} ({describe_fill(fill)})" for fill in self.doubtful]:
            text += (
                f" Entered by hand and kept, as the day, price or quantity differs: "
                f"{join_words(doubtful, 10)}. Remove any that now counts twice."
            )
        if self.assumed:
            text += (
                f" Taken as already known: {join_words(list(map(_dated, self.assumed)), 5)}. If "
                "this is a second account, import both accounts' files again, each with its own "
                "account name (`--account`)."
            )
        if self.repeated:
            text += (
                f" Some of these fills are also in {_accounts(self.repeated)}, and count in each. "
                "If you gave the wrong name, remove them (`committee journal remove`)."
            )
        return f"{text} {self.note}".rstrip()

    def as_json(self) -> dict[str, object]:
        skipped = [each._asdict() for each in self.skipped]
        return self._asdict() | {
            "skipped": skipped,
            "replaced_fills": [fill.id for fill in self.replaced_fills],
            "doubtful": [fill.id for fill in self.doubtful],
            "assumed": list(map(_dated, self.assumed)),
        }


def _dated(fill: Fill) -> str:
    return f"{show_date(fill.at)} ({describe_fill(fill)})"


def _accounts(names: Sequence[str]) -> str:
    return join_words([f'the account "{name}"' for name in names], 5)


async def import_file(
    bus: Bus,
    caller: Caller,
    data: bytes,
    file_name: str = "",
    account: str = "",
    is_new_account: bool = False,
) -> ImportResult:
    """Raises UserError if the file is too large, or is not a known broker's export."""
    text = await asyncio.to_thread(read_stream, io.BytesIO(data), FILE, MAX_IMPORT_BYTES)
    return await import_text(bus, caller, text, file_name, account, is_new_account)


async def import_text(
    bus: Bus, caller: Caller, text: str, file_name: str, account: str, is_new_account: bool
) -> ImportResult:
    if len(account) > MAX_ACCOUNT_CHARS or not account.isprintable():
        raise UserError(f"an account's name is one line of up to {MAX_ACCOUNT_CHARS} characters")
    statement = await asyncio.to_thread(read_statement, text, file_name, account)
    while True:
        # The work is done in threads, while other tasks may bring the shared ledger up to date.
        ledger = (await read_ledger(bus)).copy()
        plan = await asyncio.to_thread(_plan, statement, ledger, bus.clock())
        if plan.repeated and plan.is_new_name and not is_new_account:
            raise UserError(
                f'nothing was imported: "{account}" is a new name, and fills in this file are '
                f"already in {_accounts(plan.repeated)}. Use that name, or confirm that this is "
                "a new account (`--new-account`)"
            )
        takes = await recent_takes(bus, None) if plan.added else []
        events, result = await asyncio.to_thread(
            _decide, bus, caller, statement, ledger, plan, takes
        )
        if not events or await bus.commit(events, guards={JOURNAL_TRAIL: ledger.length}):
            return result


def _plan(statement: Statement, ledger: Ledger, now: datetime) -> Plan:
    return plan_import(statement, ledger.journal(now), ledger.ever_added)


def _decide(
    bus: Bus,
    caller: Caller,
    statement: Statement,
    ledger: Ledger,
    plan: Plan,
    takes: list[DecisionMade],
) -> tuple[list[Event], ImportResult]:
    before = ledger.journal(bus.clock())
    removed = [fill.id for fill in plan.replaced]
    added = link_to_takes(bus, caller, ledger, plan.added, takes, removed)
    cards = {fill.idea_id for fill in added if fill.signal_id}
    events = changes(bus, caller, [*added, *plan.completed], removed)
    replaced = tuple(plan.replaced)
    if events and any(fill.is_summary for fill in before.fills.values()):
        replaced += tuple(replaced_summaries(before, preview(ledger, events, bus.clock())))
    result = ImportResult(
        broker=statement.layout.name,
        added=len(added),
        known=plan.known,
        skipped=tuple(plan.skipped),
        replaced=len(replaced),
        linked=len(cards),
        replaced_fills=replaced,
        doubtful=tuple(plan.doubtful),
        assumed=tuple(plan.assumed),
        repeated=tuple(plan.repeated) if added else (),
        note=statement.layout.note,
    )
    return events, result
