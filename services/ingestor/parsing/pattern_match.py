"""Matches a sentence against a `message` pattern, with no backtracking.

A sentence of n tokens has n + 1 gaps, and a set of gaps is one integer, with a bit for each.
Each part of a pattern turns the gaps at which it may start into those at which it may end, in a
few integer operations. So a match costs the same whatever the sentence and the pattern say.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from services.ingestor.parsing.refusal import Refusal, quoted
from services.ingestor.parsing.side_words import FILLER, plain_side
from shared.config.message_pattern import TOKEN, Kind, Part, Pattern

_MAY_HOLD: dict[Kind, Callable[[str], object]] = {
    "side": lambda token: plain_side(token) or token in FILLER or token in "_-",
    "symbol": re.compile(r"[a-z0-9.:!_/^$#=-]+").fullmatch,
    "number": re.compile(r"[0-9.,'’$€£%/+−-]+|e|nan?").fullmatch,
    "text": lambda token: token not in "{}",
}


class Mismatch(NamedTuple):
    has_begun: bool  # Some of the fixed text matched.
    parts_matched: int
    cause: str


class Match(NamedTuple):
    values: list[tuple[str, str]]  # By placeholder.
    skipped: list[str]


class Sentence:
    def __init__(self, text: str) -> None:
        self.text = text
        self._tokens = list(TOKEN.finditer(text))
        self._end = 1 << len(self._tokens)
        self._at: dict[str, int] = defaultdict(int)  # For each token, the gaps before it.
        self._spaces = 1 | self._end
        self._breaks = 0  # Where a pattern's space may be missing: `SL:105`, but not `TP1`.
        for index, token in enumerate(self._tokens):
            self._at[token[0].casefold()] |= 1 << index
            if text[token.start() - 1].isspace():
                self._spaces |= 1 << index
            if not token[0][0].isalnum():
                self._breaks |= 0b11 << index

    def match(self, pattern: Pattern) -> Match | None:
        """Raises Refusal if the sentence fits the pattern in two ways.

        The reading that keeps the pattern's spaces, and has one word for each value, comes first.
        """
        if not self._forward(pattern)[-1] & self._end:
            return None
        for keep_spaces, one_word in ((True, True), (False, True), (False, False)):
            gaps = self._forward(pattern, keep_spaces, one_word)
            if gaps[-1] & self._end:
                break
        early = self._read_back(pattern, gaps, one_word, _lowest)
        late = self._read_back(pattern, gaps, one_word, _highest)
        found = Match([], [])
        for part, one, other in zip(pattern.parts, early, late, strict=True):
            text = self._between(other)
            if part.kind == "skip":
                found.skipped.append(text)
            elif part.kind != "fixed":
                found.values.append((part.text, text))
                # `Strong Buy` and its own `Buy` are one reading.
                counts = self._sides if part.kind == "side" else -1
                if (one ^ other) & counts:
                    either = quoted(self._between(one))
                    raise Refusal(f"{_show(part)} could be {either} or {quoted(text)}")
        return found

    def mismatch(self, pattern: Pattern) -> Mismatch:
        """Say where a sentence that does not match parts from the pattern."""
        gaps = self._forward(pattern)
        matched = len(gaps) - 1 if gaps[-1] else len(gaps) - 2
        rest = pattern.parts[matched:]
        wanted = "the end" if not rest else _show(rest[0])
        after_skip = matched and pattern.parts[matched - 1].kind == "skip"
        gap = (_lowest if after_skip else _highest)(gaps[matched])
        found = self._between(self._end - (1 << gap))
        where = f"{'in' if after_skip else 'at'} {quoted(found)}" if found else "at the end"
        has_begun = any(part.kind == "fixed" for part in pattern.parts[:matched])
        return Mismatch(has_begun, matched, f"expected {wanted} {where}")

    def _forward(
        self, pattern: Pattern, keep_spaces: bool = False, one_word: bool = False
    ) -> list[int]:
        """The gaps at which each part may start, then those at which the last may end.

        The list stops at the first empty set.
        """
        gaps, previous = [1], "fixed"
        for part in pattern.parts:
            if part.after_space:
                # Only a space can separate two placeholders.
                is_needed = keep_spaces or "fixed" not in (previous, part.kind)
                spaces = self._spaces if is_needed else self._spaces | self._breaks
                if not gaps[-1] & spaces:
                    return [*gaps, 0]
                gaps[-1] &= spaces
            gaps.append(self._ends(part, gaps[-1], one_word))
            if not gaps[-1]:
                break
            previous = part.kind
        return gaps

    def _ends(self, part: Part, starts: int, one_word: bool) -> int:
        if part.kind == "fixed":
            return (starts & self._at.get(part.text.casefold(), 0)) << 1
        if part.kind == "skip":
            return (self._end << 1) - (starts & -starts)
        more = self._continues(part.kind, one_word)
        ends = _extend((starts & self._fits[part.kind]) << 1, more)
        if part.kind == "side":  # `Strong` and `Open` may surround a side, but are none.
            return _extend(((starts | (ends & more)) & self._sides) << 1, more)
        return ends

    def _continues(self, kind: Kind, one_word: bool) -> int:
        is_one_word = one_word or kind in ("symbol", "number")
        return self._fits[kind] & ~self._spaces if is_one_word else self._fits[kind]

    @cached_property
    def _fits(self) -> dict[Kind, int]:
        """For each kind of value, the gaps before the tokens that it may hold."""
        return {
            kind: sum(gaps for token, gaps in self._at.items() if may_hold(token))
            for kind, may_hold in _MAY_HOLD.items()
        }

    @cached_property
    def _sides(self) -> int:
        return sum(gaps for token, gaps in self._at.items() if plain_side(token))

    def _read_back(
        self, pattern: Pattern, gaps: list[int], one_word: bool, choose: Callable[[int], int]
    ) -> list[int]:
        """Each part's tokens. Walks back from the end, and starts each where `choose` says."""
        spans, end = [], len(self._tokens)
        for part, starts in zip(reversed(pattern.parts), reversed(gaps[:-1]), strict=True):
            before = (1 << end) - 1
            if part.kind == "fixed":
                start = end - 1
            elif part.kind == "skip":
                start = choose(starts & (before | 1 << end))
            else:
                first = _highest(before & ~self._continues(part.kind, one_word) | 1)
                if part.kind == "side":
                    before = (2 << _highest(before & self._sides)) - 1
                start = choose(starts & self._fits[part.kind] & (before >> first << first))
            spans.append((1 << end) - (1 << start))
            end = start
        return spans[::-1]

    def _between(self, span: int) -> str:
        """The text from the first to the last of these tokens."""
        if not span:
            return ""
        return self.text[self._tokens[_lowest(span)].start() : self._tokens[_highest(span)].end()]


def _extend(gaps: int, steps: int) -> int:
    """Add the gaps that are reached by crossing tokens in `steps`: a carry runs through them."""
    return gaps | ((steps + (gaps & steps)) ^ steps)


def _lowest(gaps: int) -> int:
    return (gaps & -gaps).bit_length() - 1


def _highest(gaps: int) -> int:
    return gaps.bit_length() - 1


def _show(part: Part) -> str:
    return quoted(part.text) if part.kind == "fixed" else f"{{{part.text}}}"
