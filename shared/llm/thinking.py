"""A model's reasoning effort and its token allowance for thinking."""

from typing import NamedTuple

from shared.config.llm import Effort
from shared.llm.results import Result

_DEFAULT: Effort = "low"  # Most default to high, which can outlast a card's deadline.
_TOKENS: dict[Effort, int] = {
    "none": 4000,  # Some models cannot stop thinking.
    "low": 4000,
    "medium": 8000,
    "high": 16_000,
    "xhigh": 32_000,
    "max": 32_000,
}
_MAX_TOKENS = 32_000
_GROWTH = 3


class Thinking(NamedTuple):
    effort: Effort | None  # None sends no such parameter.
    tokens: int  # Added to the reply's limit, since providers have one limit for both.


def initial_thinking(effort: Effort | None, *, is_local: bool) -> Thinking:
    """With no setting, a local server keeps its own: asking for `low` can switch thinking on."""
    return Thinking(effort or (None if is_local else _DEFAULT), _TOKENS[effort or _DEFAULT])


def fallback_thinking(thinking: Thinking, result: Result, reply_tokens: int) -> Thinking | None:
    """Return other settings to retry with, if the failure may be due to `thinking`."""
    if thinking.effort and result.is_parameter_error:
        return thinking._replace(effort=None)
    if result.outcome == "cut_off" and result.tokens and thinking.tokens < _MAX_TOKENS:
        # A reply that rambled up to the limit would only ramble for longer.
        is_short = len(result.text) < 4 * reply_tokens
        if is_short and result.tokens.output >= thinking.tokens:
            return thinking._replace(tokens=min(_GROWTH * thinking.tokens, _MAX_TOKENS))
    return None
