"""Find the columns of a file of option quotes. Raises ValueError with the cause."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from shared.formats.dates import is_date
from shared.formats.tables import (
    Header,
    columns_of,
    find_header,
    missing_headings,
    normalize_heading,
)

_HEADINGS = {
    "quoted at": (
        "quoted ?(at)?|quote ?(date ?time|timestamp)|as ?of",
        "date ?time|timestamp",
        "(quote ?)?date",
        "(quote ?)?time",
    ),
    "time": ("(quote ?)?time",),
    "expiry": ("(expiry|expiration|expires?|exp) ?(date)?",),
    "type": ("(option ?)?type|right|call ?put|put ?call|c ?p",),
    "strike": ("strike ?(price)?",),
    "bid": ("bid ?(price)?",),
    "ask": ("(ask|offer) ?(price)?",),
    "open interest": ("open ?int(erest)?|oi",),
    "volume": ("volume|vol",),
    "price": (
        "(underlying|stock|spot|und) ?(last ?)?(price|last|close|mid)",
        "spot|underlying",
    ),
    "symbol": ("(contract|option|occ) ?(symbol|name)", "contract|option", "symbol"),
    "size": ("contract ?size|multiplier",),
}
_REQUIRED = ("quoted at", "expiry", "type", "strike", "bid", "ask", "open interest")
_NEEDS = "Quoted At, Expiry, Type, Strike, Bid, Ask and Open Interest"
_IN_SYMBOL = ("expiry", "type", "strike")
_SIDE = "calls?|puts?|c|p"
_OF_EITHER_SIDE = {
    name: tuple(f"(({_SIDE}) )?({each})( ({_SIDE}))?" for each in _HEADINGS[name])
    for name in ("strike", "bid", "ask")
}
_SIDE_WORD = re.compile(rf"\b({_SIDE})\b")
_TIME_LABEL = re.compile(r"(date|as of|quoted( at)?|(last )?updated):? ", re.IGNORECASE)


class Side(NamedTuple):
    """One contract of each row. A file with calls beside puts has two."""

    columns: dict[str, int]
    implied: dict[str, str]  # The cells that the file gives once, and not in each row.


def find_sides(text: str) -> tuple[Header, list[Side]]:
    headings = _OF_EITHER_SIDE | {"strike": _OF_EITHER_SIDE["strike"] + _HEADINGS["symbol"]}
    header = find_header(text, headings, tuple(headings), _NEEDS)
    written = [normalize_heading(cell) for cell in header.written]
    stated = _stated_time(header.titles) | _stated_price(header.titles)
    if sum(bool(re.fullmatch(_OF_EITHER_SIDE["bid"][0], each)) for each in written) < 2:
        sides = [Side(columns_of(written, _HEADINGS), stated)]
    else:
        sides = _side_by_side(written, header.titles, stated)
    for columns, implied in sides:
        given = {*columns, *implied, *(_IN_SYMBOL if "symbol" in columns else ())}
        given |= {"open interest"} if "volume" in columns else set()
        if missing := [name for name in _REQUIRED if name not in given]:
            raise missing_headings(missing, _NEEDS)
    return header, sides


def _side_by_side(
    written: Sequence[str], titles: Sequence[str], stated: dict[str, str]
) -> list[Side]:
    """Assign each heading to the side that it names, or by its position if it appears twice."""
    named = [_side_named(heading) for heading in written]
    above = (_side_named(title.lower()) for title in titles if len(title) <= len("calls"))
    left = next(filter(None, (*named, *above)), None)
    sides = []
    for position, right in enumerate("pc" if left == "p" else "cp"):
        own = []
        for index, (heading, side) in enumerate(zip(written, named, strict=True)):
            if side:  # Cboe heads its column of symbols "Calls".
                bare = _SIDE_WORD.sub("", heading).strip() or "symbol"
                own.append(bare if side == right else "")
            else:
                is_own = written.count(heading) != 2 or written[:index].count(heading) == position
                own.append(heading if is_own else "")
        # With no label at all, only a Type column can say which side is which.
        sides.append(Side(columns_of(own, _HEADINGS), stated | ({"type": right} if left else {})))
    return sides


def _side_named(heading: str) -> str | None:
    words = _SIDE_WORD.findall(heading)
    return words[0][0] if len(words) == 1 else None


def _stated_time(titles: Sequence[str]) -> dict[str, str]:
    """A time above the table, as in Cboe's `Date: March 10, 2026 at 3:59 PM EDT`."""
    for title in titles:
        label = _TIME_LABEL.match(title)
        if label or re.search(r"\d:\d\d", title):  # Any other bare date may be the expiry.
            text = title[label.end() :] if label else title
            if is_date(text):
                return {"quoted at": text}
    return {}


def _stated_price(titles: Sequence[str]) -> dict[str, str]:
    """The underlying's price above the table, as in Cboe's `Last: 580.14`."""
    found = (re.fullmatch(r"last: *(.+)", title, re.IGNORECASE) for title in titles)
    return next(({"price": each[1]} for each in found if each), {})
