"""Anthropic's Messages API."""

from typing import Any

import anthropic
import msgspec

from shared.config.llm import ProviderSettings
from shared.llm.provider import ContentPart, Provider, Request, Response, TokenCount, text_of
from shared.llm.results import Result, Tokens, result_for_stop_reason, unreachable


class _Usage(msgspec.Struct):
    input_tokens: TokenCount | None = None  # Excludes cache reads and writes.
    output_tokens: TokenCount | None = None  # Includes thinking.
    cache_read_input_tokens: TokenCount | None = None
    cache_creation_input_tokens: TokenCount | None = None

    @property
    def billed(self) -> Tokens | None:
        read, written = self.cache_read_input_tokens or 0, self.cache_creation_input_tokens or 0
        prompt = (self.input_tokens or 0) + read + written
        if not prompt or self.output_tokens is None:  # Zero means uncounted.
            return None
        return Tokens(prompt, self.output_tokens, read, written)


class _Message(msgspec.Struct):
    content: list[ContentPart]
    stop_reason: str | None = None
    usage: _Usage | None = None


class AnthropicApi(Provider):
    def __init__(self, settings: ProviderSettings) -> None:
        super().__init__(settings)
        self._client = anthropic.AsyncAnthropic(
            api_key=settings.key,
            base_url=settings.base_url,
            max_retries=0,
            timeout=anthropic.Timeout(None, connect=5),
            http_client=anthropic.DefaultAsyncHttpxClient(follow_redirects=False),
        )
        self._messages = self._client.messages.with_raw_response

    async def post(self, request: Request) -> Response | Result:
        content: list[Any] = [
            {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}
            for kind, data in request.images()
        ]
        content.append({"type": "text", "text": request.question.user})
        schema = anthropic.transform_schema(request.schema)
        config: Any = {"format": {"type": "json_schema", "schema": schema}}
        if effort := request.thinking.effort:
            config["effort"] = "low" if effort == "none" else effort  # Anthropic has no "none".
        try:
            raw = await self._messages.create(
                model=request.model,
                system=request.question.system,
                messages=[{"role": "user", "content": content}],
                max_tokens=request.max_output_tokens,
                output_config=config,
            )
            response = raw.http_response
        except anthropic.APIStatusError as error:
            response = error.response
        except anthropic.APIConnectionError as error:
            return unreachable(error)
        return Response(response.status_code, response.headers, await response.aread())

    def read(self, body: bytes) -> Result:
        message = msgspec.json.decode(body, type=_Message)
        tokens = message.usage.billed if message.usage else None
        return result_for_stop_reason(message.stop_reason, text_of(message.content), tokens)
