"""Infer a question's objective and tickers when the user has not given them."""

import re

from shared.events.research import Objective
from shared.trading.tickers import normalize_ticker

MAX_TICKERS = 5

_SYMBOL = re.compile(
    r"(?<![\w$&./-])(?:\$([A-Za-z]{1,5}(?:[.-][A-Za-z]{1,2})?)|([A-Z]{2,5}(?:[.-][A-Z]{1,2})?))"
    r"(?![\w&])"
)
_PAIRS = re.compile(r"(?<=[A-Z]{2})/(?=[A-Z]{2})")
# Some of these are tickers too. A dollar sign says so: $AI.
_WORDS = """
    AI AGI API AR ARR ATH ATM ATR BOJ CAGR CAPEX CEO CFO CIO COO CPI CPU CTO DCF DEFCON DOJ
    DTE EBIT ECB EMA EOD EPS ESG ET ETF ETFS EU EUR EV EVS FAQ FCF FDA FED FOMC FOMO FTC FX FY GAAP
    GBP GDP GPU GPUS HR IMO IPO IRA IRR IRS ITM IV JPY KPI LEAP LEAPS LLC LLM MACD ML MVP NAV NYSE
    OEM OK OPEC OPEX OTC OTM PCE PDF PE PEG PM PMI PPI QE QOQ QT REIT ROA ROE ROI ROIC RSI SAAS SEC
    SMA SPAC SQL TAM TTM UI UK US USA USD UX VC VR VS VWAP WACC YOY YTD
    ALL AM AN AND ANY ARE AS AT BE BUT BUY BY CALL CALLS CAN DO DOES FOR GO GOOD HOLD HOW IF IN IS
    IT LONG ME MY NEW NO NOT NOW OF ON OR OUT PUT PUTS RISK SELL SHORT SO STILL STOCK THE THIS TO
    TODAY TOO UP VERY WE WHAT WHEN WHY WILL WITH WORTH YOU
"""
_NOT_TICKERS = frozenset(_WORDS.split())

EQUITY = re.compile(r"\b(?:stocks?|equit(?:y|ies)|shares|tickers?|etfs?)\b", re.IGNORECASE)
# The first that fits wins.
_CUES: tuple[tuple[Objective, str], ...] = (
    ("invest", r"invest(?:ing|ments?)?|portfolio|earnings|valuation|(?:over|under)valued"),
    ("invent", r"invent\w*|brainstorm\w*|novel|new (?:product|idea|way|kind)s?|come up with"),
    ("build", r"build\w*|implement\w*|architect\w*|design|develop|automate"),
    ("decide", r"should (?:i|we)|decide|decision|choose|whether|which (?:one|is better)"),
)


def tickers_in(question: str) -> tuple[str, ...]:
    """Each symbol that is written in capitals or after a dollar sign, in order."""
    found = (
        normalize_ticker(marked or bare)
        for marked, bare in _SYMBOL.findall(_PAIRS.sub(" ", question))
        if bare not in _NOT_TICKERS
    )
    return tuple(dict.fromkeys(found))


def objective_of(question: str, *, has_tickers: bool) -> Objective:
    if has_tickers or EQUITY.search(question):
        return "invest"
    fitting = (name for name, cue in _CUES if re.search(rf"\b(?:{cue})\b", question, re.IGNORECASE))
    return next(fitting, "explore")
