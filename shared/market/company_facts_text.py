"""Format ratios, estimates, peers and insider trades, one fact per line."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta

from shared.formats.numbers import show_count, show_money
from shared.llm.untrusted_text import sanitize_line
from shared.market.company import Company, Estimate, InsiderTrade

INSIDER_WINDOW = timedelta(days=182)
MAX_TRADES = 8
FROM_THE_PRICE = "from the share price"  # Marks a line that reveals the current price.
_YAHOO_MAX_TRADES = 150

_EARNINGS_MULTIPLES = {
    "trailingPE": "Price to earnings (P/E), trailing year",
    "forwardPE": "Price to earnings (P/E), forward",
}
# Yahoo divides a value in the currency of the listing by a figure in that of the accounts.
_ONE_CURRENCY_MULTIPLES = {
    "priceToSalesTrailing12Months": "Price to sales, trailing year",
    "priceToBook": "Price to book, latest quarter",
    "enterpriseToEbitda": "Enterprise value to EBITDA, trailing year",
}
_FRACTIONS = {
    "grossMargins": "Gross margin, trailing year",
    "operatingMargins": "Operating margin, as last reported",
    "profitMargins": "Net margin, trailing year",
    "returnOnEquity": "Return on equity, trailing year",
    "shortPercentOfFloat": "Short interest, of the float",
}
_GROWTH = {
    "revenueGrowth": "Revenue growth, latest quarter on the year",
    "earningsGrowth": "Earnings growth, latest quarter on the year",
}
_OTHER_RATIOS = {"currentRatio": "Current ratio, latest quarter", "beta": "Beta"}
_TARGETS = {
    "targetMeanPrice": "mean",
    "targetMedianPrice": "median",
    "targetLowPrice": "lowest",
    "targetHighPrice": "highest",
}
_BASES = {"gaap": " (GAAP)", "normalized": " (adjusted)"}


def ratios(company: Company) -> list[str]:
    """Yahoo writes zero for a ratio that it does not have, such as a bank's gross margin."""
    numbers, lines = company.numbers, []
    if price := numbers.get("currentPrice"):
        lines.append(f"Share price: {_price(price, company)}")
    if cap := numbers.get("marketCap"):
        lines.append(f"Market cap: {show_money(cap, company.valued_in)}")
    multiples = _EARNINGS_MULTIPLES
    if company.quoted_in == company.reports_in:
        multiples = multiples | _ONE_CURRENCY_MULTIPLES
        if eps := numbers.get("trailingEps"):
            lines.append(f"EPS, trailing year: {show_money(eps, company.reports_in)}")
    lines += [f"{name}: {n:.1f}x" for k, name in multiples.items() if (n := numbers.get(k, 0)) > 0]
    for names, form in ((_FRACTIONS, ".1%"), (_GROWTH, "+.1%"), (_OTHER_RATIOS, ".2f")):
        lines += [
            f"{name}: {n:{form}}" for key, name in names.items() if (n := numbers.get(key, 0))
        ]
    if percent := numbers.get("debtToEquity"):
        lines.append(f"Debt to equity, latest quarter: {percent:.1f}% ({percent / 100:.2f}x)")
    return lines


def estimates(company: Company, expected: Sequence[Estimate]) -> list[str]:
    lines = []
    for each in expected:
        name = f"{each.item} estimate{_BASES.get(each.basis or '', '')}, {each.period}"
        spread = ""
        if each.low is not None and each.high is not None:
            low, high = (show_money(end, each.currency) for end in (each.low, each.high))
            spread = f"low {low}, high {high}, "
        mean = show_money(each.mean, each.currency)
        lines.append(f"{name}: {mean} ({spread}analysts: {each.analysts})")
    price = company.numbers.get("currentPrice")
    for key, which in _TARGETS.items():
        if target := company.numbers.get(key):
            gap = f", {target / price - 1:+.1%} {FROM_THE_PRICE}" if price else ""
            lines.append(f"Analysts' price target, {which}: {_price(target, company)}{gap}")
    return lines


def peers(company: Company, others: Mapping[str, Company | None]) -> list[str]:
    sector, industry = (
        sanitize_line(each or "unknown", 50) for each in (company.sector, company.industry)
    )
    return [
        f"Sector: {sector}; industry: {industry}",
        _size_line(company),
        *(
            f"Peer {_size_line(peer)}"
            if peer
            else f"Peer {sanitize_line(symbol, 20)}: could not be read"
            for symbol, peer in others.items()
        ),
    ]


def insiders(company: Company, trades: Sequence[InsiderTrade], today: date) -> list[str]:
    """Purchases and sales only: grants, gifts and exercises imply no view of the price."""
    since = today - INSIDER_WINDOW
    if len(trades) >= _YAHOO_MAX_TRADES:  # The list was cut, perhaps within its oldest day.
        since = max(since, trades[-1].on + timedelta(days=1))
    lines = []
    if held := company.numbers.get("heldPercentInsiders"):
        lines.append(f"Shares held by insiders: {held:.2%}")
    for kind in ("purchase", "sale"):
        recent = [each for each in trades if each.kind == kind and each.on >= since]
        total = f"{len(recent)}, in all {_trade_size(recent, company)}" if recent else "none listed"
        lines.append(f"Insider {kind}s since {since}: {total}")
    for each in [each for each in trades if each.kind != "other"][:MAX_TRADES]:
        who = sanitize_line(each.insider, 40) + (
            f" ({sanitize_line(each.role, 40)})" if each.role else ""
        )
        lines.append(f"{each.kind.title()} on {each.on} by {who}: {_trade_size([each], company)}")
    return lines


def _trade_size(trades: Sequence[InsiderTrade], company: Company) -> str:
    """Shares and value. Yahoo names no currency, so the value is given only if it must be USD."""
    shares = f"{show_count(sum(each.shares for each in trades))} shares"
    values = [each.value for each in trades if each.value]
    if len(values) == len(trades) and company.quoted_in == company.reports_in == "USD":
        return f"{shares} for {show_money(sum(values), 'USD')}"
    return shares


def _size_line(company: Company) -> str:
    cap, multiple = company.numbers.get("marketCap"), company.numbers.get("trailingPE", 0)
    name = sanitize_line(company.symbol, 20) + (
        f" ({sanitize_line(company.name, 40)})" if company.name else ""
    )
    size = show_money(cap, company.valued_in) if cap else "unknown"
    return f"{name}: market cap {size}" + (
        f", trailing P/E {multiple:.1f}x" if multiple > 0 else ""
    )


def _price(value: float, company: Company) -> str:
    """Format a price in whole currency units, so that pence are never read as pounds."""
    in_hundredths = company.quoted_in != company.valued_in
    return show_money(value / 100 if in_hundredths else value, company.valued_in)
