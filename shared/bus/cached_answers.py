"""Asks another process for data that is only displayed, and caches its answer in Redis.

Nothing here is an event: every key expires, and none is backed up.
"""

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Callable

from shared.bus.bus import Bus

CACHE_PREFIX = "~cache:"

_ASK_AGAIN_SECONDS = 60
_KEEP_SECONDS = 600
_BLOCK_SECONDS = 5
_MAX_WAITING = 100
_POLL_SECONDS = 0.01
_PICK_UP_SECONDS = 1


async def cached_answer(bus: Bus, topic: str, question: str) -> bytes | None:
    """The last answer, or None if there is none yet. It asks for a new one, and does not wait."""
    queue = _queue(bus, topic)
    answer, is_due = await bus.connection.calls(
        ("GET", _answer_key(queue, question)),
        ("SET", f"{queue}:asked:{question}", 1, "NX", "EX", _ASK_AGAIN_SECONDS),
    )
    if is_due:
        await _ask(bus, queue, question)
    return bytes(answer) if answer else None


async def fresh_answer(bus: Bus, topic: str, question: str, seconds: float) -> bytes | None:
    """Ask a question that was never asked before, and wait.

    None if no process picks it up within a second, or if the answer takes `seconds` more.
    """
    queue = _queue(bus, topic)
    key = _answer_key(queue, question)
    await _ask(bus, queue, question)
    answer = await _wait_for(bus, key, _PICK_UP_SECONDS)
    if answer or await bus.connection.call("LREM", queue, 1, question):
        return answer
    return await _wait_for(bus, key, seconds)


async def answer_next(bus: Bus, topic: str, answer: Callable[[str], Awaitable[bytes]]) -> None:
    """Answer the newest question, if one comes within a few seconds."""
    queue = _queue(bus, topic)
    if popped := await bus.connection.call("BLPOP", queue, _BLOCK_SECONDS):
        question = popped[1].decode()
        found = await answer(question)
        await bus.connection.call("SET", _answer_key(queue, question), found, "EX", _KEEP_SECONDS)


async def _ask(bus: Bus, queue: str, question: str) -> None:
    await bus.connection.calls(
        ("LPUSH", queue, question),
        ("LTRIM", queue, 0, _MAX_WAITING - 1),
        ("EXPIRE", queue, _ASK_AGAIN_SECONDS),
    )


async def _wait_for(bus: Bus, key: str, seconds: float) -> bytes | None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        await asyncio.sleep(_POLL_SECONDS)
        if answer := await bus.connection.call("GETDEL", key):
            return bytes(answer)
    return None


def _answer_key(queue: str, question: str) -> str:
    return f"{queue}:answer:{hashlib.sha256(question.encode()).hexdigest()}"


def _queue(bus: Bus, topic: str) -> str:
    return f"{bus.connection.prefix}{CACHE_PREFIX}{topic}"
