"""The common interface over the Anthropic and OpenAI SDKs."""

import base64
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import msgspec

from shared.config.llm import ProviderSettings
from shared.llm.hosting import is_hosted_only
from shared.llm.messages import Question
from shared.llm.results import NOT_A_REPLY, Result, from_error
from shared.llm.thinking import Thinking

TokenCount = Annotated[int, msgspec.Meta(ge=0, le=10**9)]

_FRAMING_TOKENS = 1000  # What a provider adds around a prompt.
_IMAGE_TOKENS = 10_000
_MIN_KEY_CHARS = 12  # A shorter key is a placeholder, such as "none", and may be a word.
_IMAGE_KINDS = {b"\xff": "jpeg", b"G": "gif", b"R": "webp"}


class Request(NamedTuple):
    model: str  # As the provider names it.
    question: Question
    schema: dict[str, Any]
    thinking: Thinking

    @property
    def max_input_tokens(self) -> int:
        """An upper bound, since no token is shorter than a byte."""
        text = f"{self.question.system}{self.question.user}{self.schema}".encode(errors="replace")
        return len(text) + _FRAMING_TOKENS + _IMAGE_TOKENS * len(self.question.images)

    @property
    def max_output_tokens(self) -> int:
        return self.question.max_tokens + self.thinking.tokens

    def images(self) -> list[tuple[str, str]]:
        """Each image's media type, and its bytes in base64."""
        return [
            (f"image/{_IMAGE_KINDS.get(image[:1], 'png')}", base64.b64encode(image).decode())
            for image in self.question.images
        ]


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


class ContentPart(msgspec.Struct):
    type: str
    text: str = ""


def text_of(content: str | list[ContentPart] | None) -> str:
    if isinstance(content, list):
        return "".join(part.text for part in content if part.type == "text")
    return content or ""


class _Envelope(msgspec.Struct):
    error: Any = None
    model: Any = None
    usage: Any = None

    def shows_a_charge(self, headers: Mapping[str, str]) -> bool:
        """Whether the reply names a hosted model or a cost, which reveals a paid gateway."""
        stated = self.usage.get("cost") if isinstance(self.usage, dict) else None
        costs = f"{stated} {headers.get('x-litellm-response-cost')}"
        return bool(re.search(r"[1-9]", costs)) or is_hosted_only(str(self.model))


class Provider(ABC):
    """An API client that neither retries nor follows redirects: one `send` is one request."""

    _client: Any  # The SDK's.

    def __init__(self, settings: ProviderSettings) -> None:
        self.settings = settings

    async def send(self, request: Request) -> Result:
        response = await self.post(request)
        if isinstance(response, Result):
            return response
        if response.status >= 300:
            return self._error_result(request, response)
        try:  # The SDKs do not check what they parse, so we read the body ourselves.
            envelope = msgspec.json.decode(response.body, type=_Envelope)
            if error := envelope.error:
                code = error.get("code") if isinstance(error, dict) else None
                if isinstance(code, int) and 400 <= code < 600:
                    return self._error_result(request, response._replace(status=code))
                return Result("busy", "the provider sent an error in place of a reply")
            result = self._reject_leaked_key(self.read(response.body))
            return result._replace(is_charged=envelope.shows_a_charge(response.headers))
        except (ValueError, RecursionError):
            return NOT_A_REPLY

    def _reject_leaked_key(self, result: Result) -> Result:
        """Reject a reply that quotes the key: a gateway may return its error as a reply."""
        key = self.settings.key or ""
        if len(key) >= _MIN_KEY_CHARS and key in result.text:
            return Result("malformed", "the reply quotes the API key", result.tokens)
        return result

    def _error_result(self, request: Request, response: Response) -> Result:
        status, headers, body = response
        images = bool(request.question.images)
        text = body.decode(errors="replace")
        return from_error(self.settings, status, text, headers, images=images)

    @abstractmethod
    async def post(self, request: Request) -> Response | Result:
        """Return the HTTP response, whatever its status, or a failed result if there is none."""

    @abstractmethod
    def read(self, body: bytes) -> Result: ...

    async def close(self) -> None:
        await self._client.close()
