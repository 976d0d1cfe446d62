"""Sectors and calendars from yfinance. Every method blocks, and gives plain values or NoData."""

from datetime import date
from typing import NamedTuple

from shared.core.clock import Clock
from shared.formats.text import one_line
from shared.market.bars import DAY
from shared.market.source import LIVE_TOLERANCE, NoData, NotListed, SourceFailed
from shared.market.yahoo.session import YahooSession, to_datetime
from shared.trading.hours import calendar_date, new_york_date

PAGE_ROWS = 100
MAX_PAGES = 60
_SUMMARY_URL = "https://query2.finance.yahoo.com/v10/finance/quoteSummary"
_PROFILE_QUERY = {"modules": "quoteType,assetProfile,defaultKeyStatistics", "formatted": "false"}


class Profile(NamedTuple):
    is_fund: bool
    sector: str | None
    name: str | None


class Calendar(NamedTuple):
    earnings: tuple[date, ...] = ()  # Two dates are the ends of an estimated range.
    is_estimate: bool = False
    ex_dividend: date | None = None


class ReferenceClient:
    def __init__(self, clock: Clock) -> None:
        self._clock, self._request = clock, YahooSession(clock).request

    def profile(self, symbol: str) -> Profile:
        """The first of the three requests behind `Ticker.info`. The others add nothing to this."""
        with self._request(f"profile of {symbol}") as yf:
            reply = yf.data.YfData().get_raw_json(f"{_SUMMARY_URL}/{symbol}", _PROFILE_QUERY)
            modules = reply["quoteSummary"]["result"][0].values()
            info = {key: value for module in modules for key, value in module.items() if value}
            kind = {"ETF": "ETF", "MUTUALFUND": "fund"}.get(info.get("quoteType", ""))
            sector = info.get("category" if kind else "sector")
            if sector and kind:
                sector = f"{sector} {kind}"
            name = one_line(info.get("longName") or info.get("shortName") or "")
            return Profile(kind is not None, one_line(sector) if sector else None, name or None)

    def calendar(self, symbol: str) -> Calendar:
        try:
            with self._request(f"calendar for {symbol}") as yf:
                dates = yf.Ticker(symbol).calendar
        except NotListed:  # As for every fund.
            return Calendar()
        return Calendar(
            earnings=tuple(dates.get("Earnings Date", ())),
            is_estimate=bool(dates.get("Is Earnings Date Estimate")),
            ex_dividend=dates.get("Ex-Dividend Date"),
        )

    def us_releases(self, days: int) -> list[tuple[date, str]]:
        """US economic releases for at least the next `days` days.

        Yahoo lists every country's, latest first: a list cut short would lack the nearest.
        """
        now = self._clock()
        first, end = new_york_date(now - LIVE_TOLERANCE), new_york_date(now) + (days + 2) * DAY
        releases: set[tuple[date, str]] = set()
        with self._request("economic calendar") as yf:
            calendars = yf.Calendars(start=str(first), end=str(end))
            for offset in range(0, MAX_PAGES * PAGE_ROWS, PAGE_ROWS):
                page = calendars.get_economic_events_calendar(limit=PAGE_ROWS, offset=offset)
                if not page.empty:
                    for name, at in page[page["Region"] == "US"]["Event Time"].dropna().items():
                        releases.add((calendar_date(to_datetime(at)), one_line(name).rstrip(" *")))
                if len(page) < PAGE_ROWS:
                    if offset == 0 and page.empty:  # The worldwide calendar is never empty.
                        raise SourceFailed("Yahoo's economic calendar came back empty")
                    return sorted(releases)
        raise NoData(f"Yahoo's economic calendar runs past {MAX_PAGES * PAGE_ROWS:,} rows")
