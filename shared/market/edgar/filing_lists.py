"""Parse EDGAR's lists of filings and a filing's header. Raises ValueError if malformed."""

import html
import re
from datetime import UTC, date, datetime
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta

from shared.events.earnings_studies import ACCESSION_PATTERN
from shared.market.edgar.earnings_releases import REPORTS, Filing
from shared.trading.hours import NEW_YORK

FOREIGN = ("6-K", "20-F", "40-F")

_WANTED = {"8-K", "8-K/A", *REPORTS, *FOREIGN}
_RELEASE_TYPES = ("EX-99.1", "EX-99.01", "EX-99", "EX-99.A")  # The likeliest first.
_ACCEPTED = re.compile(r"<ACCEPTANCE-DATETIME>\s*([0-9]{14})\b")
# The first word only: some filing software types every exhibit 99.1 as "EX-99.1 CHARTER".
_FIELD = re.compile(r"^<(TYPE|FILENAME)> *(\S+)", re.MULTILINE)


class Columns(msgspec.Struct, rename="camel"):
    """Parallel arrays, newest first. `acceptanceDateTime` is left out: it can be hours off."""

    accession_number: list[str]
    form: list[str]
    filing_date: list[str]
    items: list[str | None]
    report_date: list[str | None] = []


class OlderPage(msgspec.Struct, frozen=True, rename="camel"):
    name: Annotated[str, Meta(pattern=r"\ACIK[0-9]{10}-submissions-[0-9]+\.json\Z")]
    filing_from: date
    filing_to: date


class _Lists(msgspec.Struct):
    recent: Columns
    files: list[OlderPage] = []


class _Submissions(msgspec.Struct):
    filings: _Lists


class Header(NamedTuple):
    accepted_at: datetime
    exhibits: tuple[str, ...]  # The files typed as a press release, the likeliest first.


def read_submissions(body: bytes) -> tuple[list[Filing], list[OlderPage]]:
    """The recent filings, oldest first, and the pages that hold the rest, newest first."""
    lists = msgspec.json.decode(body, type=_Submissions).filings
    older = sorted(lists.files, key=lambda page: page.filing_to, reverse=True)
    return _filings(lists.recent), older


def read_older_page(body: bytes) -> list[Filing]:
    return _filings(msgspec.json.decode(body, type=Columns))


def read_header(body: bytes) -> Header:
    """`<accession>-index-headers.html`: SGML, escaped, whose time is New York's."""
    page = html.unescape(body.decode(errors="replace"))
    if not (stamp := _ACCEPTED.search(page)):
        raise ValueError("no time of acceptance")
    accepted_at = datetime.strptime(stamp[1], "%Y%m%d%H%M%S").replace(tzinfo=NEW_YORK)
    documents = [dict(_FIELD.findall(each)) for each in page.split("<DOCUMENT>")[1:]]
    exhibits = tuple(
        each.get("FILENAME", "")
        for kind in _RELEASE_TYPES
        for each in documents
        if each.get("TYPE", "").upper() == kind
    )
    return Header(accepted_at.astimezone(UTC), exhibits)


def _filings(columns: Columns) -> list[Filing]:
    periods = columns.report_date or [None] * len(columns.form)
    rows = zip(
        columns.accession_number,
        columns.form,
        columns.filing_date,
        periods,
        columns.items,
        strict=True,
    )
    return [
        Filing(
            accession,
            form,
            date.fromisoformat(filed),
            date.fromisoformat(period) if period else None,
            frozenset((items or "").replace(",", " ").split()),
        )
        for accession, form, filed, period, items in reversed(list(rows))
        if form in _WANTED and re.match(ACCESSION_PATTERN, accession)
    ]
