"""OpenAI's Chat Completions API, which OpenRouter, Ollama and llama.cpp also speak."""

from typing import Annotated, Any

import msgspec
import openai

from shared.config.llm import Effort, ProviderSettings, is_hosted_by
from shared.llm.provider import ContentPart, Provider, Request, TokenCount, text_of
from shared.llm.results import Result, Tokens, result_for_stop_reason


class _Message(msgspec.Struct):
    content: str | list[ContentPart] | None = None  # Mistral's thinking models answer in parts.
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _PromptDetails(msgspec.Struct):
    cached_tokens: TokenCount | None = None
    cache_write_tokens: TokenCount | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: TokenCount | None = None  # Includes images and cached tokens.
    completion_tokens: TokenCount | None = None
    total_tokens: TokenCount | None = None
    prompt_tokens_details: _PromptDetails | None = None

    @property
    def billed(self) -> Tokens | None:
        """Gemini and xAI count thinking in the total alone. A server that counts nothing says 0."""
        if not self.prompt_tokens or not (self.completion_tokens or self.total_tokens):
            return None
        output = max(self.completion_tokens or 0, (self.total_tokens or 0) - self.prompt_tokens)
        cache = self.prompt_tokens_details or _PromptDetails()
        read, written = cache.cached_tokens or 0, cache.cache_write_tokens or 0
        return Tokens(self.prompt_tokens, output, read, written)


class _Completion(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]
    usage: _Usage | None = None


def provider_parameters(base_url: str, max_tokens: int, effort: Effort | None) -> dict[str, Any]:
    """Return the request parameters that differ between servers."""
    if is_hosted_by(base_url, "openrouter.ai"):  # Or it may pick a host that ignores the schema.
        body = {"max_tokens": max_tokens, "provider": {"require_parameters": True}}
        return body | ({"reasoning": {"effort": effort}} if effort else {})
    is_openai = is_hosted_by(base_url, "openai.com", "azure.com")
    limit = {"max_completion_tokens" if is_openai else "max_tokens": max_tokens}
    return limit | ({"reasoning_effort": effort} if effort else {})


class OpenAiApi(Provider):
    _client: openai.AsyncOpenAI

    def __init__(self, settings: ProviderSettings) -> None:
        super().__init__(settings, openai, openai.AsyncOpenAI)
        self._completions = self._client.chat.completions.with_raw_response

    async def post(self, request: Request) -> Any:
        question, effort = request.question, request.thinking.effort
        parts: list[Any] = [
            {"type": "image_url", "image_url": {"url": f"data:{kind};base64,{data}"}}
            for kind, data in request.images()
        ]
        parts.append({"type": "text", "text": question.user})
        return await self._completions.create(
            model=request.model,
            messages=[
                {"role": "system", "content": question.prompt.text},
                {"role": "user", "content": parts if question.images else question.user},
            ],
            response_format={
                "type": "json_schema",
                "json_schema": {"name": "reply", "strict": True, "schema": request.schema},
            },
            extra_body=provider_parameters(
                self.settings.base_url, request.max_output_tokens, effort
            ),
        )

    def read(self, body: bytes) -> Result:
        completion = msgspec.json.decode(body, type=_Completion)
        choice, usage = completion.choices[0], completion.usage
        reason = "refusal" if choice.message.refusal else choice.finish_reason
        return result_for_stop_reason(
            reason, text_of(choice.message.content), usage.billed if usage else None
        )
