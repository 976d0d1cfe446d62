"""Distinguishes an exit alert from an entry that only mentions its stop or target."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from services.ingestor.parsing.fields import Fields
from services.ingestor.parsing.sections import Field
from services.ingestor.parsing.side_words import (
    FILLER,
    LABEL_KEYS,
    MIXED_KEYS,
    NAME_KEYS,
    NOTE_KEYS,
    ORDER_KEYS,
    PAST_WORDS,
    SIDE_KEYS,
    SIDES,
    all_spaced,
    all_words,
    is_market_key,
    is_rule_key,
    spaced,
    words,
)
from shared.events.base import Direction

_EXIT_FLAGS = {"exit", "isexit", "close", "isclose", "closeposition", "closeall", "closeonly"}
_EXIT_FLAGS |= {"reduceonly", "flatten", "updatesl", "updatetp"}
_EXIT_KEYS = {*MIXED_KEYS, *LABEL_KEYS, *NOTE_KEYS, *NAME_KEYS}
_EXIT_KEYS |= {"offset", "openclose", "effect", "operation", "exitreason", "closereason"}
_READ_KEYS = (*SIDE_KEYS, *sorted(_EXIT_FLAGS), *sorted(_EXIT_KEYS))
# An entry's own stop and targets are orders that close it.
_BRACKET = re.compile(
    r"\b(stops?|stoploss|sl|tps?|targets?|(take)?profits?|trail\w*|exits?|brackets?|oco|plan"
    r"|levels|rules?)\b"
)
# Under these, `type` is the kind of an entry's own stop, target or trigger.
_ENTRY_SECTIONS = {"orders", "legs", "risk", "trigger", "settings"}
_NOW_FLAT = re.compile(
    r"(?P<lead>(\w+ ){0,2})\b(pos|position)( size)?( is| now|\W)+(flat|zero|0(\.0+)?(?![.,]?\d))\b"
    r"|(^|[.,;!-] ?|\b(we are|we.re|i am|i.m|strategy( is)?) )(now|go|going|went|back to) flat\b"
)
_EXIT_FILLER = FILLER | {*SIDES, "all", "half", "partial", "hit", "reached", "out", "s", "of"}
_EXIT = re.compile(
    r"\b(exit(ed|s|ing)?|clos(e|ed|ing)|(close|exit)(long|short|all|buy|sell|position)|flat(ten)?"
    r"|cover(ed)?|reduce|trim|liquidate|scale out|tp|sl|stc|take ?profits?|stop ?loss"
    r"|trailing stop|stopped|(stop|target) (hit|out|reached))\b"
)
_CERTAIN_EXIT = re.compile(
    r"(exit(ed|ing)?|flatten|stopped out|margin call|(taking|took) profits?"
    r"|(exit|clos(e|ed|ing)|cover|reduce) (buy|sell|position|trade|all|entry)|position closed"
    r"|(tp|sl|target|(trailing )?stop|stop loss|take profit) (was )?(hit|reached|triggered))\b"
)
# Only as a whole label: as an order type, or with a price, a stop belongs to an entry.
_BARE_EXIT = re.compile(
    r"((trail|hard|time|atr) )?stop|trail|(profit )?target|break ?even|liquidat(ed|ion)|covering"
    r"|[ls]x|x[ls]"
)
_HELD = r"(?P<held>long|short)"
_TRADE_CLOSED = (
    re.compile(
        r"\b(exit(ed|ing)?|clos(e|ed|ing)( out)?|cover(ed|ing)?|reduc(e|ed|ing)|trim(med|ming)?"
        r"|flatten(ed|ing)?|liquidat(e|ed|ing)|(stopped|scal(e|ed|ing)) out)"
        rf"( (the|my|our|all|of|half|part|partial|open|from))* ?{_HELD}s?\b"
        r"(?! (term|of|squeeze|interest|covering|sellers?|wick|candle|above|below|if)\b)"
    ),
    re.compile(
        rf"\b{_HELD}( position| trade)?( was| is)? (exit(ed)?|closed|covered|stopped|liquidated"
        r"|close(?!\W*[0-9])"  # With a number, it is the price of the bar.
        r"|(tp|sl|stop|target|stop loss|take profit) ?\d? (hit|reached|triggered))\b"
        r"(?! (above|below|over|under|if)\b)"
    ),
)
# `Long TP` is a level beside a buy, and the reason for a sell.
_TRADE_LEVEL = (
    re.compile(rf"\b{_HELD} (stop|sl|tp|target|take profit|trail(ing)?|cover)\d?\b"),
    re.compile(rf"\b(stop|sl|tp\d?|loss|profits?)( on| for)?( the| my)? {_HELD}$"),
)
_ORDER_TO_CLOSE = re.compile(r"exit( all)?|(sell|buy) to (close|cover)|(tp|sl|stop|target) hit")
# Levels and conditions, whose words are also an exit's: `TP1: 105`, `SL 2%`, `close above VWAP`.
_LEVEL = re.compile(
    r"\b(tp|sl|take ?profits?|stop ?loss|trailing stop|close(?!\W{0,9}[0-9.]{1,9}%))"
    r"( ?\d(?=[^\w.]{1,9}\d))?+\W{0,9}(at |price\W{1,9})?"
    r"(\d[0-9.,%]++(?!\W{0,9}(hit|reached))|above|below|over|under|if)"
    r"|\bclos(ed|ing) (above|below|over|under)\b|\b(bar|candle) closed?\b"
)
_OPENS = r"\b(go(ing)?|open(ed|ing)?|enter(ed|ing)?|now|(revers|flip)\w*( to)?)( an?)? "


class Order(NamedTuple):
    """What the rest of the alert says, as context for interpreting its text."""

    ticker: str
    side: Direction | None
    is_order: bool  # It buys or sells, where another alert only states a view.
    same_side: bool  # A position on the order's side is stated, perhaps only as a size.
    opens: bool  # That position is stated as the order's result.


def exit_evidence(fields: Fields, order: Order, position: Iterable[Field]) -> Iterator[Field]:
    """Yield fields that indicate an exit. Unknown sections are searched only for an order."""
    read = fields.stated(_READ_KEYS)
    yield from (field for field in read if _signals_exit(field, order))
    yield from (field for field in position if _text_says_exit(field.key, field.value, order))
    if order.is_order:
        seen = set(map(id, read))
        for field in fields.leaves:
            if id(field) not in seen and _signals_exit(field, order) and _is_about_order(field):
                yield field


def exit_in_sentence(
    sentence: str, free_texts: Sequence[str] = (), side: Direction | None = None, name: str = ""
) -> str | None:
    """Return the words that make an indicator's sentence an exit, if there are any.

    `free_texts` are the parts that a pattern accepts whatever they say. There, any word for an
    exit counts. `name` is the strategy's, which may well be `Chandelier Exit`.
    """
    text = all_spaced(sentence)
    if " " in (name := all_spaced(name)):
        text = text.replace(name, "")
    order = Order("", side, is_order=True, same_side=False, opens=False)
    for closed in (each for pattern in _TRADE_CLOSED for each in pattern.finditer(text)):
        if not (side and SIDES[closed["held"]] != side and _reverses(text, order)):
            return closed[0]
    if found := _CERTAIN_EXIT.match(" ".join(words(text))):
        return found[0]
    for free in map(all_spaced, free_texts):
        phrase = " ".join(all_words(_LEVEL.sub(" ", free)))
        bare = None if re.search(r"[0-9]\.?[0-9]", free) else _BARE_EXIT.fullmatch(phrase)
        if found := _EXIT.search(phrase) or _CERTAIN_EXIT.match(phrase) or bare:
            return found[0]
    return None


def _signals_exit(field: Field, order: Order) -> bool:
    key, value = field.key, field.value
    if key in _EXIT_FLAGS and str(value).lower() in ("true", "yes", "1" if key != "close" else ""):
        return True
    if not (phrase := " ".join(words(value))):
        return False
    if key in SIDE_KEYS and not field.is_remark:
        return bool(_EXIT.search(phrase) or (key in ORDER_KEYS and _BARE_EXIT.fullmatch(phrase)))
    if key in SIDE_KEYS or key in _EXIT_KEYS:
        return _text_says_exit(key, value, order)
    # Under any other key, only words that can mean nothing else: `close` may be a price source.
    if _ORDER_TO_CLOSE.fullmatch(phrase) or _says_now_flat(spaced(value)):
        return not order.opens
    found = _TRADE_CLOSED[0].match(phrase) or _TRADE_CLOSED[1].match(phrase)
    return bool(found and SIDES[found["held"]] != order.side and not _reverses(phrase, order))


def _is_about_order(field: Field) -> bool:
    """Whether the field describes this order, and not the market or another order."""
    section, name = words(field.section), words(field.name)
    is_a_part = name[-1:] == ("type",) and not _ENTRY_SECTIONS.isdisjoint(section)
    is_later = is_a_part or _BRACKET.search(" ".join(section)) or is_rule_key(field.name)
    is_earlier = not PAST_WORDS.isdisjoint(section + name) or "last" in name
    return not (is_later or is_earlier or is_market_key(field.section, field.name))


def _text_says_exit(key: str, value: Any, order: Order) -> bool:
    text = _without_ticker(value, order.ticker)
    names_a_trade = "long" in text or "short" in text  # Each of the patterns needs one.
    patterns = _TRADE_CLOSED + _TRADE_LEVEL if names_a_trade else ()
    for pattern in patterns:
        if not (found := pattern.search(text)):
            continue
        if order.side and SIDES[found["held"]] != order.side:
            return not _reverses(text, order)
        # Further on, it is an entry's plan or a name, as in `Chandelier Exit Long`.
        if pattern in _TRADE_CLOSED and not words(text[: found.start()]):
            return True
    if key in NAME_KEYS:  # A strategy may well be called `Trailing Stop`.
        return False
    # A note on a view may say what its sender holds, as in `Current position: flat`.
    if not order.opens and (order.is_order or key not in NOTE_KEYS) and _says_now_flat(text):
        return True
    if key in NOTE_KEYS and re.match(r"exit\b.*[0-9]", text):  # `Exit at 590` is a plan.
        return False
    if key in LABEL_KEYS + NOTE_KEYS:
        bare = _BARE_EXIT.fullmatch(text.strip(" .!"))
        return not order.opens and (bool(bare) or _is_exit(text))
    return _is_exit(text)


def _says_now_flat(text: str) -> bool:
    if "flat" not in text and "pos" not in text:
        return False
    return any(PAST_WORDS.isdisjoint(words(found["lead"])) for found in _NOW_FLAT.finditer(text))


def _without_ticker(value: Any, ticker: str) -> str:
    is_named = isinstance(value, str) and ticker in value  # Avoids compiling a pattern.
    if is_named and ticker.lower() not in SIDES and not _EXIT.match(ticker.lower()):
        value = re.sub(rf"\$?\b{re.escape(ticker)}\b", "", value[:200])
    return spaced(value)


def _reverses(text: str, order: Order) -> bool:
    opened = "long" if order.side == "BULLISH" else "short"
    return order.same_side or bool(re.search(rf"{_OPENS}{opened}\b(?! term)", text))


def _is_exit(text: str) -> bool:
    """`TP1 hit` and `Close Long` are exits. `Close above VWAP` and `Long, TP 105` are not."""
    phrase = " ".join(words(text))
    if _CERTAIN_EXIT.match(phrase):
        return True
    rest, exits = _EXIT.subn("", phrase)
    if not exits or not _EXIT_FILLER.issuperset(rest.split()):
        return False
    # With a price beside them, `TP` and `SL` are the levels of an entry.
    return "%" in text or not re.search(r"[0-9]\.?[0-9]", text)
