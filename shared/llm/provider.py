"""The common interface over the Anthropic and OpenAI SDKs."""

import base64
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import ModuleType
from typing import Annotated, Any, NamedTuple

import msgspec

from shared.config.llm import ProviderSettings
from shared.llm.hosting import is_hosted_only
from shared.llm.messages import Question
from shared.llm.results import NOT_A_REPLY, Result, from_error, unreachable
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
        question = self.question
        text = f"{question.prompt.text}{question.user}{self.schema}".encode(errors="replace")
        return len(text) + _FRAMING_TOKENS + _IMAGE_TOKENS * len(question.images)

    @property
    def max_output_tokens(self) -> int:
        return self.question.max_tokens + self.thinking.tokens

    def images(self) -> list[tuple[str, str]]:
        """Each image's media type, and its bytes in base64."""
        return [
            (f"image/{_IMAGE_KINDS.get(image[:1], 'png')}", base64.b64encode(image).decode())
            for image in self.question.images
        ]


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

    def __init__(self, settings: ProviderSettings, sdk: ModuleType, client_type: type[Any]) -> None:
        """The two SDKs give their options and errors the same names."""
        self.settings, self._sdk = settings, sdk
        self._client = client_type(
            api_key=settings.key,
            base_url=settings.base_url,
            max_retries=0,
            timeout=sdk.Timeout(None, connect=5),
            http_client=sdk.DefaultAsyncHttpxClient(follow_redirects=False),
        )

    async def send(self, request: Request) -> Result:
        try:
            response = (await self.post(request)).http_response
        except self._sdk.APIStatusError as error:
            response = error.response
        except self._sdk.APIConnectionError as error:
            return unreachable(error)
        body = await response.aread()

        def error_result(status: int) -> Result:
            text, images = body.decode(errors="replace"), bool(request.question.images)
            return from_error(self.settings, status, text, response.headers, images=images)

        if response.status_code >= 300:
            return error_result(response.status_code)
        try:  # The SDKs do not check what they parse, so we read the body ourselves.
            envelope = msgspec.json.decode(body, type=_Envelope)
            if envelope.error:
                code = envelope.error.get("code") if isinstance(envelope.error, dict) else None
                if isinstance(code, int) and 400 <= code < 600:
                    return error_result(code)
                return Result("busy", "the provider sent an error in place of a reply")
            result = self._reject_leaked_key(self.read(body))
            return result._replace(is_charged=envelope.shows_a_charge(response.headers))
        except (ValueError, RecursionError):
            return NOT_A_REPLY

    def _reject_leaked_key(self, result: Result) -> Result:
        """Reject a reply that quotes the key: a gateway may return its error as a reply."""
        key = self.settings.key or ""
        if len(key) >= _MIN_KEY_CHARS and key in result.text:
            return Result("malformed", "the reply quotes the API key", result.tokens)
        return result

    @abstractmethod
    async def post(self, request: Request) -> Any:
        """Make the SDK's call, and return its raw response."""

    @abstractmethod
    def read(self, body: bytes) -> Result: ...

    async def close(self) -> None:
        await self._client.close()
