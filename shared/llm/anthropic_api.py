"""Anthropic's Messages API."""

from typing import Any

import anthropic
import msgspec

from shared.config.llm import ProviderSettings
from shared.llm.provider import ContentPart, Provider, Request, TokenCount, text_of
from shared.llm.results import Result, Tokens, result_for_stop_reason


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
    _client: anthropic.AsyncAnthropic

    def __init__(self, settings: ProviderSettings) -> None:
        super().__init__(settings, anthropic, anthropic.AsyncAnthropic)
        self._messages = self._client.messages.with_raw_response

    async def post(self, request: Request) -> Any:
        content: list[Any] = [
            {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}
            for kind, data in request.images()
        ]
        content.append({"type": "text", "text": request.question.user})
        schema = anthropic.transform_schema(request.schema)
        config: Any = {"format": {"type": "json_schema", "schema": schema}}
        if effort := request.thinking.effort:
            config["effort"] = "low" if effort == "none" else effort  # Anthropic has no "none".
        return await self._messages.create(
            model=request.model,
            system=request.question.prompt.text,
            messages=[{"role": "user", "content": content}],
            max_tokens=request.max_output_tokens,
            output_config=config,
        )

    def read(self, body: bytes) -> Result:
        message = msgspec.json.decode(body, type=_Message)
        tokens = message.usage.billed if message.usage else None
        return result_for_stop_reason(message.stop_reason, text_of(message.content), tokens)
