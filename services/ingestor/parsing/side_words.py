"""The keys and words that senders use for a trade's side, and word splitting."""

import re
from functools import lru_cache
from typing import Any

from shared.events.base import Direction

ORDER_KEYS = (
    *("action", "orderaction", "side", "orderside", "tradeaction", "transactiontype"),
    *("command", "cmd"),
)
SIDE_KEYS = ("direction", "dir", "tradedirection", "tradeside", "lean", *ORDER_KEYS)
# These hold a side in some senders' alerts, and a name or a kind in others'.
MIXED_KEYS = (
    *("signal", "type", "signaltype", "alerttype", "order", "ordertype", "trade", "event", "data"),
)
# The order's own label or comment.
LABEL_KEYS = (
    *("comment", "ordercomment", "orderid", "message", "alertmessage", "orderalertmessage"),
    *("status", "reason", "intent", "positioneffect", "id", "alertname", "signalname"),
    *("label", "tag", "msg", "text", "alert"),
)
NOTE_KEYS = ("note", "notes", "comments", "description", "details", "remark", "remarks")
STRATEGY_KEYS = ("strategy", "strategyname")
NAME_KEYS = (*STRATEGY_KEYS, "name", "title", "setup")

SIDES: dict[str, Direction] = {
    **dict.fromkeys(("buy", "long", "bull", "bullish", "up"), "BULLISH"),
    **dict.fromkeys(("sell", "short", "bear", "bearish", "down"), "BEARISH"),
}
FILLER = {"strong", "weak", "go", "enter", "entry", "open", "to", "new", "signal", "alert", "now"}
FILLER |= {"market", "limit", "order", "position", "trade", "type"}
NO_SIGNAL = {"ignore", "ignored", "cancelled", "canceled", "dismissed", "expired", "no trade"}
NO_SIGNAL |= {"invalidated"}

_OPENING_WORDS = {"long", "short", "open", "enter", "entry"}

PAST_WORDS = {"prev", "previous", "prior", "before", "initial", "existing"}
# In a key, these show that its value describes the chart or the market, and not an order.
_MARKET_WORDS = re.compile(
    r"\b(trend\w*|supertrend|slope|regime|bias|mood|momentum|volume|vol|volatility|curve|sector"
    r"|[ehsw]?ma|vwap|macd|rsi|adx|atr|obv|cloud|bands?|squeeze|indicators?|factors?|pattern|candle"
    r"|bb|bollinger|keltner|stoch\w*|ichimoku|kijun|tenkan|cvd|delta|gamma|dealers?|cot|range|gap"
    r"|base|kline|vix|dxy|[hlm]tf|timeframes?|daily|weekly|market(?! (pos|side))"
    r"|session|fees?|commission)\b"
)
_RULE = re.compile(r"^(on|only|opposite)\b|\b(if|when|eod|end of day|sizing)\b")

_WORD = re.compile(r"[^\W\d_]+")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_RUN_TOGETHER = re.compile(
    r"\b(enter|entry|open|go|buy|sell)(long|short|limit)\b|\b(long|short)(entry)\b"
)
_SEPARATOR = re.compile(r"_|-(?<=\w-)(?=\w)")


def plain_side(value: Any) -> Direction | None:
    """The side of `BUY`, `Strong Sell` or `enter_long`; None if the value says anything more."""
    return _plain_side(value[:200]) if isinstance(value, str) else None


def buys_or_sells(value: Any) -> bool:
    """Unlike `long` and `short`, these words may close a trade."""
    return not {"buy", "sell"}.isdisjoint(words(value))


def says_it_opens(value: Any) -> bool:
    """`sell_short` and `buy to open` cannot close a trade, as a bare `sell` may."""
    return bool(plain_side(value)) and not _OPENING_WORDS.isdisjoint(words(value))


def is_market_key(section: str, name: str) -> bool:
    return bool(_MARKET_WORDS.search(" ".join(words(section) + words(name))))


def is_rule_key(name: str) -> bool:
    """Whether the key is a rule for later, as in `"on_reversal": "exit"`."""
    return bool(_RULE.search(" ".join(words(name))))


def words(value: Any) -> tuple[str, ...]:
    return all_words(value[:200]) if isinstance(value, str) else ()


@lru_cache(maxsize=256)
def all_words(text: str) -> tuple[str, ...]:
    """Like `words`, for a text of any length."""
    return tuple(_WORD.findall(all_spaced(text)))


def spaced(value: Any) -> str:
    """Turn `closeLong` or `CLOSE_LONG` into `close long`, and a non-string into nothing."""
    return all_spaced(value[:200]) if isinstance(value, str) else ""


@lru_cache(maxsize=1024)  # Each check asks again about the same few values.
def _plain_side(text: str) -> Direction | None:
    sides = {SIDES.get(word) for word in all_words(text) if word not in FILLER}
    return sides.pop() if len(sides) == 1 else None


@lru_cache(maxsize=1024)
def all_spaced(text: str) -> str:
    """Like `spaced`, for a text of any length."""
    if not text.islower() and text.lower() not in SIDES:
        text = _CAMEL_CASE.sub(" ", text)
    text = _SEPARATOR.sub(" ", text).lower()
    return " ".join(_RUN_TOGETHER.sub(r"\1\3 \2\4", text).split())
