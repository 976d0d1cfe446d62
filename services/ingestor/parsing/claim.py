"""A sentence that a strategy's pattern matches, and the checks that it is really an entry."""

from contextlib import suppress
from typing import Any, NamedTuple

from services.ingestor.parsing.exits import exit_in_sentence
from services.ingestor.parsing.fields import Fields
from services.ingestor.parsing.loose_json import Pairs
from services.ingestor.parsing.options import refuse_put_order
from services.ingestor.parsing.pattern_match import Match, Sentence
from services.ingestor.parsing.price_and_score import read_figure
from services.ingestor.parsing.refusal import IsExit, Refusal, quoted
from services.ingestor.parsing.side_words import (
    NO_SIGNAL,
    SIDE_KEYS,
    SIDES,
    all_words,
    buys_or_sells,
    plain_side,
)
from shared.config.message_pattern import FIELDS, Pattern

SEVERAL_SENTENCES = "the body holds two alerts' sentences: send one alert at a time"


class Claim(NamedTuple):
    strategy: str
    sentence: str
    pattern: Pattern
    match: Match

    @property
    def pairs(self) -> Pairs:
        values = ((name, _typed(name, value)) for name, value in self.match.values)
        return Pairs([*values, *self.pattern.constants])

    def spans_several(self) -> bool:
        """Whether a `{_}` ran on into a second alert: a line or paragraph reads otherwise alone."""
        pieces = {*self.sentence.splitlines(), *self.sentence.split("\n\n")} - {self.sentence}
        matches = (Sentence(piece).match(self.pattern) for piece in pieces)
        return any(match and match.values != self.match.values for match in matches)

    def refuse_unless_entry(self) -> None:
        """A loose pattern also fits the indicator's other sentences, such as its exits."""
        if self.spans_several():
            raise Refusal(SEVERAL_SENTENCES)
        values = self.match.values
        free = [*self.match.skipped, *(text for name, text in values if name not in FIELDS)]
        written = next(text for name, text in self.pairs if FIELDS.get(name) == "side")
        side = plain_side(written)
        if words := exit_in_sentence(self.sentence, free, side, self.strategy):
            raise IsExit(f"the sentence says {quoted(words)}", self.pairs, self.strategy)
        is_stated = any(FIELDS.get(name) == "side" for name, _ in values)
        for word in all_words(" ".join(free)):
            if word in NO_SIGNAL:
                raise Refusal(f"its sender says to ignore it: the sentence says {quoted(word)}")
            if not is_stated and SIDES.get(word, side) != side:
                made = f"the `message` of [strategies.{self.strategy}] makes it {side}"
                raise Refusal(f"{made}, but the sentence says {quoted(word)}")
        if is_stated:
            phrases = (self.sentence, *(" ".join(all_words(text)) for text in free))
            texts = (("message", phrase) for phrase in phrases)
            order = Fields(
                Pairs([("action" if buys_or_sells(written) else "dir", written), *texts])
            )
            refuse_put_order(order, order.stated(SIDE_KEYS))


def _typed(name: str, value: str) -> Any:
    """The alert's own figure is kept as a number, as it would be in JSON."""
    if name not in FIELDS:
        with suppress(ValueError):
            return read_figure(value)
    return value
