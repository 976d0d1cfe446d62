"""Fetch a company's earnings 8-Ks from EDGAR, with their times and press releases."""

import asyncio
import io
import re
from collections import defaultdict
from datetime import date, datetime
from typing import NamedTuple

from shared.core.errors import UserError
from shared.core.files import read_stream
from shared.events.earnings_studies import Release
from shared.formats.text import one_line
from shared.market.edgar.client import Edgar, NotOnEdgar
from shared.market.edgar.earnings_releases import Filing, late_news_day, may_be_late, one_a_quarter
from shared.market.edgar.exhibit_text import text_of
from shared.market.edgar.filing_lists import (
    FOREIGN,
    OlderPage,
    read_submissions,
)
from shared.market.edgar.pages import DATED_AHEAD, filing_folder, filing_header, older_filings
from shared.market.source import NoData
from shared.trading.hours import new_york_date

MAX_OLDER_PAGES = 40  # A large bank fills one a month.
MAX_EXHIBIT_BYTES = 8 * 2**20

_CAPTION_CHARS = 200  # A page of images with less text than this counts as empty.
_FILE_NAME = re.compile(r"\w[\w.-]{0,99}", re.ASCII)


class ReleaseSearch(NamedTuple):
    releases: list[Release]  # Oldest first.
    problems: list[str]  # Why a filing, or an older page of them, is left out.


async def releases(
    edgar: Edgar, ticker: str, as_of: datetime, most: int, accession: str | None = None
) -> ReleaseSearch:
    """The releases of the last `most` quarters accepted by `as_of`, or else the one named.

    A filing that fails is listed in `problems`. Raises NoData if there are no filings at all.
    """
    filings, older = await _submissions(edgar, ticker)
    filings = await _known_by(edgar, ticker, filings, as_of)
    found = ReleaseSearch([], [])

    def has_enough() -> bool:
        if accession:
            return any(each.accession == accession for each in filings)
        return len(one_a_quarter(filings)) > most  # The oldest may go on in the next page.

    pages = [page for page in older if page.filing_from <= new_york_date(as_of) + DATED_AHEAD]
    for count, page in enumerate(pages):
        if has_enough():
            break
        try:
            if count == MAX_OLDER_PAGES:
                raise NoData(f"the limit is {MAX_OLDER_PAGES} older pages")
            filings[:0] = await _known_by(
                edgar, ticker, await older_filings(edgar, ticker, page), as_of
            )
        except NoData as error:
            found.problems.append(f"filings up to {page.filing_to} were not read: {error}")
            break

    if accession:
        chosen = [each for each in filings if each.accession == accession and each.has_results][:1]
    else:
        chosen = one_a_quarter(filings)[-most:]
    if not chosen and not found.problems:
        named = f" numbered {one_line(accession, 30)}" if accession else ""
        raise NotOnEdgar(f"{ticker} has no earnings 8-K (item 2.02){named} on EDGAR")
    left_out = defaultdict(list)
    for filing in chosen:
        try:
            found.releases.append(await _release(edgar, ticker, filing, as_of))
        except NoData as error:
            left_out[str(error)].append(filing)
    found.problems.extend(_left_out(each, why) for why, each in left_out.items())
    return found


async def newest_accession(edgar: Edgar, ticker: str) -> tuple[str, date] | None:
    """The latest release and its filing date, in one request."""
    filings, _ = await _submissions(edgar, ticker)
    chosen = one_a_quarter(filings)
    return (chosen[-1].accession, chosen[-1].filed) if chosen else None


async def press_release(edgar: Edgar, release: Release) -> str:
    """The text of the filing's own exhibit, and never that of a later amendment."""
    accession = release.accession
    subject = f"press release of filing {accession}"
    if not (names := (await filing_header(edgar, release.ticker, accession)).exhibits):
        raise NotOnEdgar(f"filing {accession} has no press release (exhibit 99.1 or 99)")
    readable = [name for name in names if name.lower().endswith((".htm", ".html", ".txt"))]
    if not readable:
        raise NoData(f"the {subject} is not HTML or text: {one_line(names[0], 40)}")
    if not _FILE_NAME.fullmatch(name := readable[0]):
        raise NoData(f"the {subject} is not a file in that filing's folder")
    folder = await filing_folder(edgar, release.ticker, accession)
    body = await edgar.get("www", f"{folder}/{name}", subject)
    try:
        document = read_stream(io.BytesIO(body), name, MAX_EXHIBIT_BYTES)
    except UserError:
        limit = f"{MAX_EXHIBIT_BYTES / 2**20:g} MiB"
        raise NoData(f"the {subject} is not text, or is over {limit}") from None
    text = await asyncio.to_thread(text_of, document, is_html=not name.lower().endswith(".txt"))
    if not text or (len(text) < _CAPTION_CHARS and "<img" in document.lower()):
        raise NoData(f"the {subject} has no text to read: it is empty, or only pictures")
    return text


def _left_out(filings: list[Filing], why: str) -> str:
    first, last = filings[0], filings[-1]
    if first is last:
        return f"the {first.form} of {first.filed} ({first.accession}) is left out: {why}"
    return f"{len(filings)} filings from {first.filed} to {last.filed} are left out: {why}"


async def _release(edgar: Edgar, ticker: str, filing: Filing, as_of: datetime) -> Release:
    accepted_at = (await filing_header(edgar, ticker, filing.accession)).accepted_at
    if accepted_at > as_of:
        raise NoData("it had not been accepted by then")
    release = Release(ticker=ticker, accession=filing.accession, accepted_at=accepted_at)
    if may_be_late(filing, accepted_at):
        try:
            text = await press_release(edgar, release)
        except NoData:
            text = ""
        if day := late_news_day(filing, accepted_at, text):
            raise NoData(f"it reports news of {day}, so its time is not the release's")
    return release


async def _known_by(
    edgar: Edgar, ticker: str, filings: list[Filing], as_of: datetime
) -> list[Filing]:
    """The filings made by `as_of`. Near that day, the header's time decides and not the date."""
    day = new_york_date(as_of)

    async def is_known(filing: Filing) -> bool:
        if not (filing.has_results and day <= filing.filed <= day + DATED_AHEAD):
            return filing.filed < day
        try:
            return (await filing_header(edgar, ticker, filing.accession)).accepted_at <= as_of
        except NoData:
            return True  # Kept, so that `_release` reports the failure.

    return [each for each in filings if await is_known(each)]


async def _submissions(edgar: Edgar, ticker: str) -> tuple[list[Filing], list[OlderPage]]:
    path = f"/submissions/CIK{await edgar.cik(ticker):010}.json"
    filings, older = await edgar.read("data", path, f"list of {ticker}'s filings", read_submissions)
    forms = {each.form for each in filings}
    if "8-K" not in forms and forms.intersection(FOREIGN):
        raise NotOnEdgar(
            f"{ticker} is a foreign filer: it reports in 6-Ks, which do not say which are "
            "earnings, so its releases cannot be found"
        )
    return filings, older
