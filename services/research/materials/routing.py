"""Classify documents by keyword, and route each kind to the specialists who read it."""

import re

from services.research.materials.manifest import Document, Kind, Manifest

_KEYWORDS: dict[Kind, str] = {
    "industry": r"industry|market (?:analysis|size|share|report|outlook|research)|supply chain"
    r"|addressable market|value chain",
    "risk": r"risks?|lawsuits?|litigation|complaint|class action|plaintiffs?|investigation"
    r"|fraud|short (?:seller|report)|downgrade|recall|news",
    "insiders": r"insiders?|proxy|def ?14 ?a|form ?4|beneficial owner(?:ship|s)?|13 ?[dg]"
    r"|executive compensation",
    "competitors": r"competitors?|competition|peers?|comps|comparables?|sector|rivals?",
    "earnings": r"earnings|transcript|conference call|guidance|quarterly results",
    "filing": r"10 ?[kq]|8 ?k|20 ?f|annual report|prospectus|securities and exchange commission",
    "model": r"financials?|dcf|valuation|cash flows?|balance sheet|income statement|ebitda"
    r"|revenues?|gross margin|eps",
    "technical": r"technicals?|charts?|moving average|rsi|macd|resistance|price history|ohlcv?"
    r"|open high low close",
}
_PATTERNS = {kind: re.compile(rf"\b(?:{keywords})\b") for kind, keywords in _KEYWORDS.items()}
_TITLE_CHARS = 200

_READS: dict[str, set[Kind]] = {
    "systems": {"industry"},
    "inversion": {"risk"},
    "incentives": {"insiders"},
    "screener": {"competitors"},
    "fundamental": {"earnings", "filing", "model"},
    "technical": {"technical"},
}
# What each specialist's passages are searched for, besides the question.
SEARCH_WORDS = {
    "systems": "demand supply customers suppliers capacity bottleneck pricing industry regulation",
    "inversion": "risk lawsuit investigation default covenant breach doubt going concern weakness "
    "restatement impairment terminated resigned recall concentration subsequent",
    "allocator": "return capital dividend buyback dilution debt maturity liquidity",
    "incentives": "compensation bonus insider sold purchased ownership related party award",
    "epistemic": "assume estimate uncertain believe unaudited restated doubt weakness subsequent",
    "screener": "competitors peers market share compared rivals",
    "fundamental": "revenue margin cash flow debt guidance outlook income backlog impairment "
    "covenant going concern subsequent",
    "technical": "price volume trend support resistance average",
}
_READ_ALL = ("epistemic", "verifier")
_READ_UNCLASSIFIED = ("systems", "inversion", "fundamental")


def kinds_of(name: str, text: str) -> tuple[Kind, ...]:
    """Classify by one keyword in the name or title, or three different keywords in the body."""
    title, body = _words(f"{name} {text[:_TITLE_CHARS]}"), _words(text)
    return tuple(
        kind
        for kind, keywords in _PATTERNS.items()
        if keywords.search(title) or len({each.rstrip("s") for each in keywords.findall(body)}) >= 3
    )


def documents_for(manifest: Manifest, agent: str) -> tuple[Document, ...]:
    return tuple(each for each in manifest.documents if _is_for(agent, each.kinds))


def _is_for(agent: str, kinds: tuple[Kind, ...]) -> bool:
    if agent in _READ_ALL:
        return True
    return bool(_READS.get(agent, set()) & set(kinds)) if kinds else agent in _READ_UNCLASSIFIED


def _words(text: str) -> str:
    return re.sub(r"[\W_]+", " ", text.lower())
