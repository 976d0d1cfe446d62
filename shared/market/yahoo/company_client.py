"""Company data from yfinance. Every method blocks."""

import math
from typing import Any, Literal

from shared.core.clock import Clock
from shared.formats.text import one_line
from shared.market.company import Company, Entry, Estimate, InsiderTrade, Span
from shared.market.source import NoData
from shared.market.yahoo.session import YahooSession

_ITEMS = {
    "TotalRevenue": "Revenue",
    "GrossProfit": "Gross profit",
    "OperatingIncome": "Operating income",
    "NetIncome": "Net income",
    "DilutedEPS": "Diluted EPS",
    "OperatingCashFlow": "Operating cash flow",
    "FreeCashFlow": "Free cash flow",
    "CashAndCashEquivalents": "Cash and equivalents",
    "TotalDebt": "Total debt",
    "TotalAssets": "Total assets",
    "StockholdersEquity": "Shareholders' equity",
}
_PERIODS = {
    "0q": "next quarter to be reported",
    "+1q": "the quarter after that",
    "0y": "next fiscal year to be reported",
    "+1y": "the fiscal year after that",
}


class CompanyClient:
    def __init__(self, clock: Clock) -> None:
        self._request = YahooSession(clock).request

    def company(self, symbol: str) -> Company:
        with self._request(f"profile of {symbol}") as yf:
            info = yf.Ticker(symbol).info
            if not info.get("quoteType") or info["quoteType"] == "NONE":
                raise NoData(f"Yahoo has no profile of {symbol}")
            return Company(
                symbol=symbol,
                name=_text(info.get("longName") or info.get("shortName")),
                is_company=info["quoteType"] == "EQUITY",
                sector=_text(info.get("sector")),
                industry=_text(info.get("industry")),
                industry_key=_text(info.get("industryKey")),
                quoted_in=_text(info.get("currency")),
                reports_in=_text(info.get("financialCurrency")),
                numbers={k: n for k, v in info.items() if (n := _number(v)) is not None},
            )

    def statements(self, symbol: str) -> list[Entry]:
        """Up to five quarters and four years, latest first."""
        with self._request(f"statements of {symbol}") as yf:
            yf.data.YfData.cache_get.cache_clear()  # This cache never expires by itself.
            ticker = yf.Ticker(symbol)
            tables: list[tuple[Span, Any]] = [
                ("quarter", ticker.get_income_stmt(freq="quarterly")),
                ("year", ticker.get_income_stmt(freq="yearly")),
                ("year", ticker.get_cash_flow(freq="yearly")),
                ("instant", ticker.get_balance_sheet(freq="quarterly")),
            ]
            entries = [
                Entry(_ITEMS[row], span, end.date(), value)
                for span, table in tables
                for end, column in table.items()
                for row, cell in column.items()
                if row in _ITEMS and (value := _number(cell)) is not None
            ]
            return sorted(entries, key=lambda entry: entry.end, reverse=True)

    def estimates(self, symbol: str) -> list[Estimate]:
        with self._request(f"estimates for {symbol}") as yf:
            ticker = yf.Ticker(symbol)
            return [
                *_estimates("EPS", ticker.get_earnings_estimate()),
                *_estimates("Revenue", ticker.get_revenue_estimate()),
            ]

    def industry_leaders(self, key: str) -> list[str]:
        """The symbols of an industry's largest US-listed companies, largest first."""
        with self._request(f"list of the industry {key}") as yf:
            table = yf.Industry(key).top_companies
            return [] if table is None else [name for each in table.index if (name := _text(each))]

    def insider_trades(self, symbol: str) -> list[InsiderTrade]:
        """Latest first."""
        with self._request(f"insider trades in {symbol}") as yf:
            table = yf.Ticker(symbol).get_insider_transactions()
            rows = [] if table.empty else table.dropna(subset="Start Date").to_dict("records")
            trades = [
                InsiderTrade(
                    on=row["Start Date"].date(),
                    insider=_text(row.get("Insider")) or "an unnamed insider",
                    role=_text(row.get("Position")),
                    kind=_kind_of_trade(_text(row.get("Text")) or ""),
                    shares=shares,
                    value=_number(row.get("Value")) or None,
                )
                for row in rows
                if (shares := _number(row.get("Shares")))
            ]
            return sorted(trades, key=lambda trade: trade.on, reverse=True)


def _estimates(item: Literal["EPS", "Revenue"], table: Any) -> list[Estimate]:
    """Skips periods with no analysts, for which Yahoo gives zeros."""
    return [
        Estimate(
            item=item,
            period=_PERIODS[period],
            mean=mean,
            low=_number(row.get("low")),
            high=_number(row.get("high")),
            analysts=int(analysts),
            currency=_text(row.get("currency")),
            basis=_text(row.get("methodology")),
        )
        for period, row in table.to_dict("index").items()
        if period in _PERIODS
        and (analysts := _number(row.get("numberOfAnalysts")))
        and (mean := _number(row.get("avg"))) is not None
    ]


def _kind_of_trade(text: str) -> Literal["purchase", "sale", "other"]:
    if text.startswith("Sale"):
        return "sale"
    return "purchase" if text.startswith("Purchase") else "other"


def _number(value: Any) -> float | None:
    """What Yahoo lacks arrives as None, as NaN, or as the word `Infinity`."""
    return float(value) if isinstance(value, int | float) and math.isfinite(value) else None


def _text(value: Any) -> str | None:
    return one_line(value) or None if isinstance(value, str) else None
