"""Fetch the pages of EDGAR that never change: a filing's header, and older lists of filings."""

from datetime import timedelta

from shared.market.edgar.client import Edgar
from shared.market.edgar.earnings_releases import Filing
from shared.market.edgar.filing_lists import Header, OlderPage, read_header, read_older_page

DATED_AHEAD = timedelta(days=5)  # An evening's filing bears the next business day's date.


async def older_filings(edgar: Edgar, ticker: str, page: OlderPage) -> list[Filing]:
    path, subject = f"/submissions/{page.name}", f"older list of {ticker}'s filings"
    # Cached by dates and name, since EDGAR reuses the name as the list grows.
    return await edgar.read("data", path, subject, read_older_page, cache_key=page)


async def filing_header(edgar: Edgar, ticker: str, accession: str) -> Header:
    path = f"{await filing_folder(edgar, ticker, accession)}/{accession}-index-headers.html"
    return await edgar.read(
        "www", path, "header with the filing's time", read_header, cache_key=path
    )


async def filing_folder(edgar: Edgar, ticker: str, accession: str) -> str:
    return f"/Archives/edgar/data/{await edgar.cik(ticker)}/{accession.replace('-', '')}"
