"""A company's recent 8-Ks, with their items in plain words."""

from datetime import datetime

from shared.events.contexts import NewsItem
from shared.market.edgar.client import Edgar, NotOnEdgar
from shared.market.edgar.earnings_releases import Filing
from shared.market.edgar.filing_lists import read_submissions
from shared.market.edgar.pages import DATED_AHEAD, filing_folder, filing_header, older_filings
from shared.market.source import NoData
from shared.trading.hours import new_york_date
from shared.views.news_text import FILING_WINDOW

MAX_FILINGS = 3
_FORMS = {"8-K": "8-K", "8-K/A": "Amended 8-K"}
_EXHIBITS = "9.01"  # Nearly every filing has them.
_ITEMS = {
    "1.01": "material agreement signed",
    "1.02": "material agreement ended",
    "1.03": "bankruptcy or receivership",
    "1.04": "mine safety order",
    "1.05": "material cybersecurity incident",
    "2.01": "acquisition or sale of assets completed",
    "2.02": "financial results",
    "2.03": "new debt or other obligation",
    "2.04": "debt or other obligation accelerated or increased",
    "2.05": "restructuring or exit costs",
    "2.06": "material impairment",
    "3.01": "delisting notice, listing rule not met, or listing moved",
    "3.02": "unregistered sale of shares",
    "3.03": "change to shareholders' rights",
    "4.01": "change of auditor",
    "4.02": "earlier financial statements cannot be relied on",
    "5.01": "change of control",
    "5.02": "change of directors or officers, or of their pay",
    "5.03": "change of charter, bylaws or fiscal year",
    "5.04": "trading suspended in employee benefit plans",
    "5.05": "code of ethics changed or waived",
    "5.06": "no longer a shell company",
    "5.07": "results of a shareholder vote",
    "5.08": "shareholders' nominations of directors",
    "7.01": "disclosure to investors (Regulation FD)",
    "8.01": "other events",
}


async def recent_reports(edgar: Edgar, ticker: str, as_of: datetime) -> list[NewsItem] | None:
    """Newest first. None for a ticker that files no 8-Ks, such as a fund or a foreign company."""
    try:
        path = f"/submissions/CIK{await edgar.cik(ticker):010}.json"
    except NotOnEdgar:
        return None
    filings, older = await edgar.read("data", path, f"list of {ticker}'s filings", read_submissions)
    first, last = new_york_date(as_of - FILING_WINDOW), new_york_date(as_of) + DATED_AHEAD
    for page in older:
        if page.filing_from <= last and page.filing_to >= first:
            filings[:0] = await older_filings(edgar, ticker, page)
    if not (reports := [each for each in filings if each.form in _FORMS]):
        return None
    found: list[NewsItem] = []
    for filing in reversed(reports):
        if first <= filing.filed <= last and len(found) < MAX_FILINGS:
            item = await _item(edgar, ticker, filing)
            if as_of - FILING_WINDOW <= item.at <= as_of:
                found.append(item)
    return sorted(found, key=lambda each: each.at, reverse=True)


async def _item(edgar: Edgar, ticker: str, filing: Filing) -> NewsItem:
    accession = filing.accession
    try:
        at = (await filing_header(edgar, ticker, accession)).accepted_at
    except NoData as error:
        raise NoData(f"an 8-K is listed, but {error}") from None
    items = dict.fromkeys(
        _ITEMS.get(each, "other items") for each in sorted(filing.items - {_EXHIBITS})
    )
    folder = await filing_folder(edgar, ticker, accession)
    return NewsItem(
        title=f"{_FORMS[filing.form]}: {'; '.join(items) or 'statements or exhibits'}",
        publisher=Edgar.name,
        at=at,
        url=f"https://www.sec.gov{folder}/{accession}-index.htm",
    )
