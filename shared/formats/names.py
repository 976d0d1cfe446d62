"""Plain names for ids and settings. Events, logs and JSON keep the ids, and people read these."""

import re

_BIASES = {
    "TORO_MAJOR": "strongly bullish",
    "TORO_MINOR": "mildly bullish",
    "URSA_MINOR": "mildly bearish",
    "URSA_MAJOR": "strongly bearish",
}
_NAMES = {
    **_BIASES,
    "cta_scanner": "CTA scanner",
    "scout_early_warning": "Scout early warning",
    "whale_hunter": "Whale Hunter",
    "whale_flow_confirmed": "confirmed whale flow",
    "vix_spike": "VIX spike",
    "vix_extreme": "extreme VIX",
    "spy_down_1pct": "SPY down 1%",
    "spy_down_2pct": "SPY down 2%",
    "spy_up_2pct": "SPY up 2%",
    "spy_recovery": "SPY recovery",
    "bias_alignment": "bias alignment",
    "account_size": "your account size",
    "max_contracts": "your contract limit",
    "max_days": "your limit on days to expiry",
    "BIG_WIN": "BIG WIN",
    "NOT_FILLED": "NOT FILLED",
    "daily_cap": "daily cap",
    "market_hours_only": "“market hours only”",
}
_ACRONYMS = frozenset({"cta", "defcon", "ict", "spy", "vix"})
_BIAS = "|".join(_BIASES)
# Stored sentences that would read badly with only the id replaced.
_PHRASES = (
    (re.compile(rf"(?<=ish) at (?:{_BIAS})\b"), ""),
    (re.compile(rf"\bin ({_BIAS})(?= requires)"), r"in a \1 market"),
    (re.compile(r"\bmarket_position is\b"), "the strategy's position is"),
    (re.compile(r"max_days = (\d+)"), r"your limit of \1 days to expiry"),
    (re.compile(r"set account_size in rules\.toml"), "enter your account size in Set-up"),
    (re.compile(r"\b([A-Z0-9.!-]+)_(BULLISH|BEARISH)\b"), r"\1 \2"),
)
_BREAKER = re.compile(
    r'(?<=")\w+(?=" circuit breaker)|(?<=Circuit breaker )\w+'
)  # Any sender's id.
# Code in backticks, a command, a link and a file's name have to stay as they are typed.
_ID = re.compile(r"`[^`]*`|\bcommittee regime [^\n.]*|(?<![\w/.=-])\w+_\w+(?![\w/-]|\.\w)")


def plain_name(name: str) -> str:
    """One id in words: `cta_scanner` is "CTA scanner". An unknown one loses its underscores."""
    words = (each.upper() if each in _ACRONYMS else each for each in re.split("[_ ]", name))
    return _NAMES.get(name) or " ".join(words).strip() or name


def plain_text(text: str) -> str:
    """A sentence with each of our ids in words. Names that the trader chose stay as they are."""
    text = text.replace("NEUTRAL, DEFCON", "neutral, DEFCON")
    if "_" not in text:
        return text
    for phrase, words in _PHRASES:
        text = phrase.sub(words, text)
    text = _BREAKER.sub(lambda found: plain_name(found[0]), text)
    return _ID.sub(lambda found: _NAMES.get(found[0], found[0]), text)
