"""A model server on loopback that speaks both Anthropic's and OpenAI's wire format.

    async with fake_models(lambda asked: Reply({"view": "Up."}, delay=1)) as server:
        settings = make_settings(COMMITTEE_LLM="openai:small", **server.env)

A script is given each `Asked`. It returns a `Reply`, a `Fault`, a `Raw`, HANG or HANG_UP; a dict
or a string is short for a `Reply` with that content.

As with the real services, thinking spends the request's limit on tokens, older models refuse an
effort, no schema's limits on length are enforced, and each vendor words its errors in its own way.
"""

import asyncio
import json
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

from aiohttp import web
from aiohttp.test_utils import TestServer

KEY = "sk-test-hunter2hunter2"
TAKE_NO_EFFORT = ("claude-haiku-4-5", "gpt-4o")


class Asked(NamedTuple):
    provider: str
    body: dict
    headers: dict

    @property
    def model(self):
        return self.body["model"]

    @property
    def system(self):
        return self.body.get("system") or self.body["messages"][0]["content"]

    @property
    def user(self):
        return "".join(part["text"] for part in self._parts if part["type"] == "text")

    @property
    def images(self):
        return [part for part in self._parts if part["type"] != "text"]

    @property
    def schema(self):
        if self.provider == "anthropic":
            return self.body["output_config"]["format"]["schema"]
        return self.body["response_format"]["json_schema"]["schema"]

    @property
    def effort(self):
        return self.body.get("output_config", {}).get("effort") or self.body.get("reasoning_effort")

    @property
    def _parts(self):
        content = self.body["messages"][-1]["content"]
        return [{"type": "text", "text": content}] if isinstance(content, str) else content


class Reply(NamedTuple):
    content: dict | str
    delay: float = 0
    end: str = "end_turn"  # Or max_tokens, or refusal: each is put in the provider's own words.
    tokens: tuple[int, int] | None = (1000, 100)  # The whole prompt, and the visible reply.
    thinking: int = 0  # Tokens.
    cache: tuple[int, int] = (0, 0)  # The prompt's tokens that were read from it, and written.
    served_by: str | None = None  # The model behind a gateway's alias.
    headers: dict | None = None


class Fault(NamedTuple):
    status: int
    message: str = f"Something is wrong, holder of {KEY}"  # Providers do quote keys back.
    code: str | int | None = None
    retry_after: str | None = "0"


class Raw(NamedTuple):
    body: bytes
    status: int = 200
    headers: dict | None = None


HANG, HANG_UP = object(), object()
RATE_LIMITED, OVERLOADED, BAD_KEY = Fault(429), Fault(529), Fault(401)
NO_CREDIT = Fault(402, retry_after=None)
ERROR_IN_A_200 = Fault(200, code=502)
REFUSAL = Reply("I cannot help with that.", end="refusal")
CUT_OFF = Reply('{"analysis": "The trend is', end="max_tokens")
NONSENSE = Reply("Buy low, sell high!")


def _gemini(status, name, message):
    error = {"code": status, "message": message, "status": name}
    return Raw(json.dumps([{"error": error}]).encode(), status)


def _xai(status, code, message):
    return Raw(json.dumps({"code": code, "error": message}).encode(), status)


BAD_KEYS = {
    "Gemini": _gemini(400, "INVALID_ARGUMENT", "Please pass a valid API key"),
    "Gemini, expired": _gemini(400, "INVALID_ARGUMENT", "API key expired. Please renew it."),
    "xAI": _xai(400, "invalid-argument", "Incorrect API key provided: sk***r2."),
}
NO_CREDITS = {
    "Gemini": _gemini(429, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted."),
    "xAI, new": _xai(403, "permission-denied", "Your newly created team doesn't have any credits"),
    "xAI": _xai(429, "resource-exhausted", "Your team has either used all available credits or"),
    "LiteLLM": Fault(400, "Budget has been exceeded! Current cost: 9.1, Max budget: 9.0"),
    "Alibaba": Fault(400, "Access denied, make sure your account is in good standing", "Arrearage"),
}
GEMINI_RATE_LIMIT = _gemini(
    429,
    "RESOURCE_EXHAUSTED",
    "You exceeded your current quota, check your plan and billing details",
)
_NO_EFFORT = {
    "anthropic": Fault(
        400, "output_config.effort: This model does not support the effort parameter"
    ),
    "openai": Fault(400, "Unrecognized request argument supplied: reasoning_effort"),
}


def in_turn(*replies):
    """A script that gives these one after another, and then the last for ever."""
    left = list(replies)
    return lambda _: left.pop(0) if len(left) > 1 else left[0]


class FakeModels:
    def __init__(self, script):
        self.script = script
        self.url = None
        self.requests = []
        self.lookups = []  # The headers of each model lookup.
        self.refusal = None  # If set, the `Raw` response to every lookup.
        self.released = asyncio.Event()

    @property
    def env(self):
        """The variables that point both SDKs here."""
        urls = {"ANTHROPIC_BASE_URL": self.url, "OPENAI_BASE_URL": f"{self.url}/v1"}
        return urls | {"ANTHROPIC_API_KEY": KEY, "OPENAI_API_KEY": KEY}

    async def look_up(self, request):
        self.lookups.append(request.headers)
        if self.refusal:
            return web.Response(body=self.refusal.body, status=self.refusal.status)
        return web.json_response({"id": request.match_info["model"]})

    async def answer(self, request):
        provider = "anthropic" if request.path.endswith("/messages") else "openai"
        self.requests.append(asked := Asked(provider, await request.json(), request.headers))
        is_refused = asked.effort and asked.model in TAKE_NO_EFFORT
        reply = _NO_EFFORT[provider] if is_refused else self.script(asked)
        if reply is HANG:
            await self.released.wait()
        if reply is HANG_UP:
            request.transport.close()
        match Reply(reply) if isinstance(reply, dict | str) else reply:
            case Reply() as reply:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.released.wait(), reply.delay)
                shape = _message if provider == "anthropic" else _completion
                return web.json_response(
                    shape(asked, _within_limit(asked, reply)), headers=reply.headers
                )
            case Fault(status, message, code, retry_after):
                error = {"type": "api_error", "message": message, "code": code}
                headers = {"retry-after": retry_after} if retry_after else {}
                return web.json_response({"error": error}, status=status, headers=headers)
            case Raw(body, status, headers):
                return web.Response(body=body, status=status, headers=headers)
        return web.Response(status=503)


def _within_limit(asked, reply):
    if reply.thinking < (limit := asked.body["max_tokens"]):
        return reply
    return reply._replace(content="", end="max_tokens", tokens=(reply.tokens[0], 0), thinking=limit)


def _text(reply):
    return reply.content if isinstance(reply.content, str) else json.dumps(reply.content)


def _message(asked, reply):
    thinking = {"type": "thinking", "thinking": "Let me see.", "signature": "x"}
    usage = reply.tokens and {
        "input_tokens": reply.tokens[0] - sum(reply.cache),
        "cache_read_input_tokens": reply.cache[0],
        "cache_creation_input_tokens": reply.cache[1],
        "output_tokens": reply.tokens[1] + reply.thinking,
    }
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": reply.served_by or asked.model,
        "content": [thinking, {"type": "text", "text": _text(reply)}],
        "stop_reason": reply.end,
        "usage": usage,
    }


def _completion(asked, reply):
    message = {"role": "assistant", "content": None, "refusal": None}
    message["refusal" if reply.end == "refusal" else "content"] = _text(reply)
    reason = {"end_turn": "stop", "refusal": "stop", "max_tokens": "length"}[reply.end]
    usage = reply.tokens and {
        "prompt_tokens": reply.tokens[0],
        "prompt_tokens_details": {
            "cached_tokens": reply.cache[0],
            "cache_write_tokens": reply.cache[1],
        },
        "completion_tokens": reply.tokens[1] + reply.thinking,
        "total_tokens": sum(reply.tokens) + reply.thinking,
    }
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": reply.served_by or asked.model,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": usage,
    }


@asynccontextmanager
async def fake_models(script=lambda _: NONSENSE):
    fake, app = FakeModels(script), web.Application(client_max_size=32 * 1024 * 1024)
    app.router.add_post("/v1/messages", fake.answer)
    app.router.add_post("/v1/chat/completions", fake.answer)
    app.router.add_get("/v1/models/{model}", fake.look_up)
    async with TestServer(app, host="127.0.0.1") as server:
        fake.url = str(server.make_url("")).rstrip("/")
        try:
            yield fake
        finally:
            fake.released.set()
