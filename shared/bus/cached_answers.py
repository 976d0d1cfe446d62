"""Asks another process for data that is only displayed, and caches its answer in Redis.

Nothing here is an event: every key expires, and none is backed up.
"""

from collections.abc import Awaitable, Callable

from shared.bus.bus import Bus

CACHE_PREFIX = "~cache:"

_ASK_AGAIN_SECONDS = 60
_KEEP_SECONDS = 600
_BLOCK_SECONDS = 5
_MAX_WAITING = 100


async def cached_answer(bus: Bus, topic: str, question: str) -> bytes | None:
    """The last answer, or None if there is none yet. It asks for a new one, and does not wait."""
    queue = _queue(bus, topic)
    answer, is_due = await bus.connection.calls(
        ("GET", f"{queue}:answer:{question}"),
        ("SET", f"{queue}:asked:{question}", 1, "NX", "EX", _ASK_AGAIN_SECONDS),
    )
    if is_due:
        await bus.connection.calls(
            ("LPUSH", queue, question),
            ("LTRIM", queue, 0, _MAX_WAITING - 1),
            ("EXPIRE", queue, _ASK_AGAIN_SECONDS),
        )
    return bytes(answer) if answer else None


async def answer_next(bus: Bus, topic: str, answer: Callable[[str], Awaitable[bytes]]) -> None:
    """Answer the newest question, if one comes within a few seconds."""
    queue = _queue(bus, topic)
    if popped := await bus.connection.call("BLPOP", queue, _BLOCK_SECONDS):
        question = popped[1].decode()
        found = await answer(question)
        await bus.connection.call("SET", f"{queue}:answer:{question}", found, "EX", _KEEP_SECONDS)


def _queue(bus: Bus, topic: str) -> str:
    return f"{bus.connection.prefix}{CACHE_PREFIX}{topic}"
