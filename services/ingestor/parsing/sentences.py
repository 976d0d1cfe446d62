"""Reads an indicator's fixed sentence with the `message` patterns of the trader's strategies."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice

from services.ingestor.parsing.body import read_body
from services.ingestor.parsing.claim import SEVERAL_SENTENCES, Claim
from services.ingestor.parsing.exits import exit_in_sentence
from services.ingestor.parsing.fields import Fields
from services.ingestor.parsing.loose_json import Pairs
from services.ingestor.parsing.pattern_match import Mismatch, Sentence
from services.ingestor.parsing.refusal import IsExit, Refusal, quoted
from services.ingestor.parsing.sections import normalize_key
from services.ingestor.parsing.side_words import (
    NOTE_KEYS,
    STRATEGY_KEYS,
)
from services.ingestor.parsing.times import read_timeframe
from services.ingestor.secret import without_secrets
from shared.config.message_pattern import compile_pattern
from shared.config.rules import StrategyRules, fold_name
from shared.config.strategies import names_of
from shared.formats.text import printable
from shared.trading.strategies import runs_on

MAX_SENTENCE_CHARS = 2000
MAX_SENTENCES = 4  # The texts of one alert that are tried.

_SENTENCE_KEYS = {"message", "msg", "text", "content", "body", "alert", "alertmessage", "comment"}
_SENTENCE_KEYS |= set(NOTE_KEYS)
_JSON_OBJECT = re.compile(r"\[?\s*+\{(?!\{)")
_HINT = "A strategy's `message` pattern in rules.toml can read an indicator's own sentence"


class Patterns:
    """The patterns of these strategies. Raises ValueError if one is not valid."""

    def __init__(self, strategies: Mapping[str, StrategyRules]) -> None:
        self._strategies = strategies
        self._patterns = [
            (name, compile_pattern(text, entry.sides))
            for name, entry in strategies.items()
            for text in entry.messages
        ]

    def read(self, text: str) -> tuple[Pairs, Claim | None]:
        """Return a body's fields, and the claim of the strategy whose pattern read them."""
        if not self._patterns:
            return read_body(text), None
        others = Pairs()
        if not (claims := [each for whole in _whole(text) for each in self._claims(whole)]):
            pairs = read_body(text)
            found = {inner: each for inner in _inner(pairs) if (each := self._claims(inner))}
            if not found:
                return pairs, None
            if len(found) > 1:
                raise Refusal(SEVERAL_SENTENCES)
            [(inner, claims)] = found.items()
            others = _without(pairs, inner)
        claim = self._only_claim(claims, Fields(others))
        claim.refuse_unless_entry()
        return Pairs(claim.pairs + others), claim

    def matches(self, text: str) -> bool:
        """Whether the whole text is some strategy's sentence."""
        try:
            claims = [each for whole in _whole(text) for each in self._claims(whole)]
            return bool(claims) and not claims[0].spans_several()
        except Refusal:
            return True

    def exit_in(self, text: str) -> IsExit | None:
        """The evidence, if a text that no pattern matched is an exit."""
        words = exit_in_sentence(_first_sentence(text)[:MAX_SENTENCE_CHARS])
        return IsExit(f"the sentence says {quoted(words)}") if words else None

    def explain(self, text: str, reason: str) -> str:
        """Add to the reason for refusing a text that no pattern matched."""
        if not _first_sentence(text):
            return reason
        near = self.mismatch(text) if self._patterns else None
        return f"{reason}. {near.cause if near and near.has_begun else _HINT}"

    def mismatch(self, text: str) -> Mismatch:
        """Say where a body that no pattern matches leaves the one that it follows furthest."""
        if len(first := _first_sentence(text)) > MAX_SENTENCE_CHARS:
            limit = f"A `message` pattern reads up to {MAX_SENTENCE_CHARS:,} characters"
            return Mismatch(True, 0, limit)
        sentence = Sentence(_cleaned(first))
        miss, name = max((sentence.mismatch(pattern), name) for name, pattern in self._patterns)
        return miss._replace(cause=f"The `message` of {_table(name)} {miss.cause}")

    def _claims(self, text: str) -> list[Claim]:
        """Each strategy's claim, by the first of its patterns that matches."""
        folded = text.casefold() if len(text) <= MAX_SENTENCE_CHARS else ""
        if not (candidates := [each for each in self._patterns if each[1].keyword in folded]):
            return []
        sentence = Sentence(_cleaned(text))
        claims: dict[str, Claim] = {}
        for name, pattern in candidates:
            try:
                if name not in claims and (match := sentence.match(pattern)):
                    claims[name] = Claim(name, sentence.text, pattern, match)
            except Refusal as cause:
                raise Refusal(f"the `message` of {_table(name)} fits twice: {cause}") from None
        return list(claims.values())

    def _only_claim(self, claims: list[Claim], others: Fields) -> Claim:
        """Strategies may share a sentence if their `timeframes` tell them apart.

        If none runs on its timeframe, the first claims it, and the gates reject it.
        """
        stated, named = read_timeframe(others), fold_name(others.text(STRATEGY_KEYS) or "")

        def runs(name: str, claim: Claim) -> bool:
            return runs_on(self._strategies[name], read_timeframe(Fields(claim.pairs)) or stated)

        running = list(islice((each for each in claims if runs(each.strategy, each)), 2))
        claim = (running or claims)[0]
        rivals = [each.strategy for each in running[1:]]
        for name, entry in self._strategies.items() if named else ():
            if name != claim.strategy and named in names_of(name, entry) and runs(name, claim):
                rivals.append(name)
        if rivals:
            both = f"{_table(claim.strategy)} and {_table(rivals[0])}"
            raise Refusal(f"both {both} claim it: change one so that only the other does")
        return claim


NO_PATTERNS = Patterns({})


def _table(name: str) -> str:
    return f"[strategies.{name}]"


def _whole(body: str) -> list[str]:
    """The body as one sentence, unless it is a JSON object. A relay may have quoted it."""
    if (text := body.strip().lstrip("\ufeff")).startswith('"'):
        with suppress(ValueError):
            text = json.loads(text).strip()
    return [] if not text or _JSON_OBJECT.match(text) else [text]


def _first_sentence(body: str) -> str:
    with suppress(Refusal):
        return next(iter(_whole(body) or _inner(read_body(body))), "")
    return ""


def _inner(pairs: Pairs) -> list[str]:
    """The texts of fields such as `message`."""
    return list(dict.fromkeys(islice(_texts(pairs), MAX_SENTENCES)))


def _texts(pairs: Pairs) -> Iterator[str]:
    for key, value in pairs:
        if isinstance(value, Pairs):
            yield from _texts(value)
        elif value and isinstance(value, str) and normalize_key(key[:80]) in _SENTENCE_KEYS:
            yield value


def _without(pairs: Pairs, text: str) -> Pairs:
    return Pairs(
        (key, _without(value, text) if isinstance(value, Pairs) else value)
        for key, value in pairs
        if value != text
    )


def _cleaned(text: str) -> str:
    return printable(without_secrets("\n".join(text.splitlines())))
