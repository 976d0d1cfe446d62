"""Classify a provider's response as an outcome and a failure message.

A provider's error text may quote the API key, so it is matched against patterns and never copied.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from shared.config.llm import ProviderSettings
from shared.events.model_calls import Outcome
from shared.formats.numbers import read_retry_after


class Tokens(NamedTuple):
    input: int  # The whole prompt, including images and cached tokens.
    output: int  # The reply, and any thinking.
    cache_read: int = 0
    cache_write: int = 0


NO_TOKENS = Tokens(0, 0)


class Result(NamedTuple):
    outcome: Outcome
    failure: str | None = None
    tokens: Tokens | None = None  # None if we cannot know what was billed.
    text: str = ""
    retry_after: float | None = None
    is_parameter_error: bool = False  # The server may take the request without its optional ones.
    is_charged: bool = False  # The reply names a hosted model or a cost.


NOT_A_REPLY = Result("malformed", "the server's answer is not a model's reply")

_NO_CREDIT = (
    r"insufficient_quota|credit balance|insufficient credit|billing_|api usage limit"
    r"|(budget|key) limit exceeded|budget has been exceeded|credits are depleted"
    r"|have any credits|all available credits|insufficient balance|arrearage"
)
# Gemini and xAI refuse a key with a 400.
_BAD_KEY = (
    r"(pass a valid|incorrect|invalid) api.?key|api.?key.(not valid|invalid|expired)"
    r"|invalid auth(orization header| key)"
)
_MODERATED = r"moderation|flagged|request blocked: "  # OpenRouter blocking one prompt.
_NO_MODEL = r"model_not_found|not a valid model|(unknown|invalid|access to) model"
_GATEWAY_TIMEOUTS = (408, 504, 524)  # The model may have run to the end behind the gateway.
_TOO_LONG = r"context.(length|size|window)|too long"
_NO_EFFORT = r"effort|support thinking|think value"
_PARAMETER_ERRORS = {
    r"schema|response_format|output_config|grammar|requested parameters": (
        "the model or its server cannot keep to a JSON schema"
    ),
    r"max_(completion_)?tokens": "the server rejects the limit on tokens",
}


def result_for_stop_reason(reason: str | None, text: str, tokens: Tokens | None) -> Result:
    """A reply counts only if the model says that it finished it."""
    match reason:
        case "end_turn" | "stop":
            return Result("ok", None, tokens, text)
        case "max_tokens" | "length" | "model_context_window_exceeded":
            return Result("cut_off", "the reply was cut off", tokens, text)
        case "refusal" | "content_filter":
            return Result("refused", "the model refused to answer", tokens)
        case "error":  # OpenRouter's, when the host behind it fails after it has begun.
            return Result("busy", "the provider failed during the reply", tokens)
    return Result("malformed", "the model did not finish its reply", tokens)


def from_error(
    provider: ProviderSettings, status: int, body: str, headers: Mapping[str, str], *, images: bool
) -> Result:
    def mentions(pattern: str) -> bool:
        return bool(re.search(pattern, body[:4000], re.IGNORECASE))

    wait = _retry_after(headers)
    if status == 402 and wait is not None:  # OpenRouter: there is credit, held by other calls.
        return Result("busy", "the provider is limiting our spending", NO_TOKENS, retry_after=wait)
    if status == 402 or (status != 401 and mentions(_NO_CREDIT)):
        return Result("no_credit", f"the {provider.name} account has no credit", NO_TOKENS)
    if status == 403 and mentions(_MODERATED):
        return Result("refused", "the provider's moderation refused the prompt", NO_TOKENS)
    is_forbidden = status == 403 and not mentions(_NO_MODEL)
    if status == 401 or is_forbidden or (status == 400 and mentions(_BAD_KEY)):
        return Result("bad_key", f"the provider refused {provider.key_variable}", NO_TOKENS)
    # llama.cpp says this with a 500, but a 429 that mentions images is a rate limit.
    if images and status != 429 and (status == 413 or mentions(r"image|\bvision|multi-?modal")):
        return Result("rejected", "the model does not take this image", NO_TOKENS)
    if status in (400, 422, 500) and mentions(_NO_EFFORT):  # A gateway may say this with a 500.
        cause = "the model does not take this COMMITTEE_LLM_EFFORT"
        return Result("rejected", cause, NO_TOKENS, is_parameter_error=True)
    if status in (408, 409, 429) or status >= 500:
        state = {429: "is limiting our rate", 503: "is unavailable", 529: "is overloaded"}
        return Result(
            "busy",
            f"the provider {state.get(status, 'failed')} (HTTP {status})",
            None if status in _GATEWAY_TIMEOUTS else NO_TOKENS,
            retry_after=wait,
        )
    if mentions(_TOO_LONG):
        return Result("rejected", "the prompt is too long for the model", NO_TOKENS)
    for pattern, cause in _PARAMETER_ERRORS.items():
        if mentions(pattern):
            return Result("rejected", cause, NO_TOKENS, is_parameter_error=True)
    if mentions(_NO_MODEL) or (status == 404 and mentions(r"\bmodel\b")):
        return Result("rejected", "the provider has no such model: check COMMITTEE_LLM", NO_TOKENS)
    hint = f": check {provider.name.upper()}_BASE_URL" if status < 400 or status == 404 else ""
    cause = f"the provider rejected the request (HTTP {status}){hint}"
    return Result("rejected", cause, NO_TOKENS, is_parameter_error=status in (400, 422))


def unreachable(error: Exception) -> Result:
    if type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout"):
        return Result("unreachable", "the provider cannot be reached", NO_TOKENS)
    return Result("unreachable", "the connection to the provider broke")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the wait in seconds. The millisecond header wins, as it does in the SDKs."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if (wait := read_retry_after(headers.get(name, ""))) is not None:
            return wait / per_second
    return None
