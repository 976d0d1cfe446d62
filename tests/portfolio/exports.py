"""Brokers' sample exports, and the ways in which a trader cuts them up and saves them again."""

import csv
import io
import json
import re
from datetime import datetime
from pathlib import Path

from shared.events.journal import JournalChanged
from shared.portfolio.brokers.plan import plan_import
from shared.portfolio.brokers.reader import read_statement
from shared.portfolio.ledger import Ledger
from tests.approvals.cards import TRADER

FOLDER = Path(__file__).parents[1] / "cases" / "brokers"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
LATER = datetime.fromisoformat("2026-12-01T15:00Z")


def sample(name):
    return (FOLDER / f"{name.removesuffix('.csv')}.csv").read_text("utf-8-sig")


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))


def written(rows, delimiter=","):
    csv.writer(out := io.StringIO(), delimiter=delimiter, lineterminator="\n").writerows(rows)
    return out.getvalue()


def export(name, *lines):
    """The broker's own header, and these rows."""
    starts = {"fidelity": "Run", "thinkorswim": "DATE", "ibkr_activity": "Trades"}.get(name, "")
    header = next(line for line in sample(name).splitlines() if line.startswith(starts))
    return "\n".join([header, *lines, ""])


def between(name, first, last):
    """The sample as the broker would export those months alone."""
    text = sample(name)
    month = r"(?:2026-?(\d\d)-?\d\d(?:[T;]|, )|(\d\d?)/\d\d?/(?:20)?26\b)"
    kept, is_kept = [], True
    for row in rows_of(text):
        cells = row[-1:] if name.startswith("webull") else row
        if found := next(filter(None, (re.match(month, cell) for cell in cells)), None):
            is_kept = first <= int(found[1] or found[2]) <= last
        elif row[:3] != ["", "", ""]:  # A later leg goes with its order.
            is_kept = True
        if is_kept:
            kept.append(row)
    return written(kept)


def resaved(text, delimiter=",", day_first=False):
    """As a spreadsheet saves it: padded, with its own dates and numbers, no seconds or zones."""
    rows = rows_of(text)
    width = max(map(len, rows))

    def cell(value):
        if found := re.fullmatch(r"(\d{4})-?(\d\d)-?(\d\d)(?:T|;|, )(\d\d):?(\d\d).*", value):
            year, month, day, hour, minute = found.groups()
            value = f"{month}/{day}/{year} {hour}:{minute}"
        if found := re.fullmatch(
            r"(\d\d?)/(\d\d?)/(?:20)?(\d\d)( \d\d:\d\d)?(?:[:\d EDST]*)", value
        ):
            month, day, year, clock = found.groups("")
            parts = (int(day), int(month)) if day_first else (int(month), int(day))
            return "{}/{}/20{}{}".format(*parts, year, clock)
        if found := re.fullmatch(r'="(\d+)"', value):
            return f"{int(found[1]):.5E}"
        if re.fullmatch(r"[-($]*[\d,]*\.?\d+\)?", value):
            number = f"{float(re.sub('[$,)]', '', value).replace('(', '-')):.12g}"
            return number.replace(".", ",") if delimiter == ";" else number
        return value.strip()

    return written([[*map(cell, row), *[""] * (width - len(row))] for row in rows], delimiter)


class Desk:
    """A journal that takes imports, with no bus."""

    def __init__(self, *texts):
        self.ledger = Ledger()
        for text in texts:
            self.add(text)

    @property
    def journal(self):
        return self.ledger.journal(LATER)

    @property
    def book(self):
        return {"open": self.journal.holdings, "cash": round(float(self.journal.cash_usd), 2)}

    def add(self, text, *names):
        statement = read_statement(text, *names)
        self.plan = plan = plan_import(statement, self.journal, self.ledger.ever_added)
        self.change(*plan.added, *plan.completed, removed=[fill.id for fill in plan.replaced])
        return plan

    def change(self, *added, removed=()):
        self.ledger.apply([JournalChanged(at=LATER, by=TRADER, added=added, removed=removed)])
