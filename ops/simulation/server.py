"""A real Redis on the simulated clock.

Redis runs every command and script. Only its uses of its own clock are replaced: `TIME` in a
script, how long a pending entry has been idle, and the wait of a blocking read.
"""

import asyncio
import re
import socket
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from typing import Any

import hiredis
from redis.exceptions import ResponseError

from ops.simulation.clock import SimulatedTime
from shared.bus.connection import _script

_ROUND_TRIP_SECONDS = 0.0002
_TIME = re.compile(r"(redis\.)?call\('TIME'\)")
_PENDING_STREAMS = _script("pending_streams")[1]
_RETURN_CLAIMS = """
local claims, server = {}, redis
local redis = { call = function(name, ...)
  if name == 'XCLAIM' then claims[#claims + 1] = { ... } end
  return server.call(name, ...)
end }
return { (function() %s end)(), claims }
"""


class SimulatedRedis:
    """Each call blocks the event loop, so the server's speed cannot change the order of tasks."""

    def __init__(self, path: str, time: SimulatedTime) -> None:
        self._time, self._socket = time, socket.socket(socket.AF_UNIX)
        self._socket.connect(path)
        self.claims = 0  # Of batches whose lease had ended.
        self._reader = hiredis.Reader(replyError=ResponseError)
        self._delivered_at: defaultdict[tuple, dict[bytes, int]] = defaultdict(dict)
        self._blocked: defaultdict[str, dict[asyncio.Event, None]] = defaultdict(dict)  # By key.
        # These spare Redis the idle polls, which are most of the calls.
        self._read_to_end: defaultdict[str, set[str]] = defaultdict(set)  # Groups, by key.
        self._has_no_pending: set[str] = set()
        self.call("CONFIG", "SET", "appendonly", "no")
        self.call("CONFIG", "SET", "hash-max-listpack-value", 10**6)  # Larger ones are unordered.
        self.call("FLUSHALL")
        self._scripts = {}
        for file in (files("shared.bus") / "lua").iterdir():
            source, digest = _script(file.name.removesuffix(".lua"))
            source, reads_time = _TIME.subn("{ ARGV[#ARGV - 1], ARGV[#ARGV] }", source)
            claims = "'XCLAIM'" in source
            loaded = self.call("SCRIPT", "LOAD", _RETURN_CLAIMS % source if claims else source)
            self._scripts[digest] = loaded, reads_time, claims

    def close(self) -> None:
        self._socket.close()

    def call(self, *command: Any) -> Any:
        return self._send([command])[0]

    def wake_readers(self, key: str) -> None:
        self._read_to_end.pop(key, None)
        for reader in self._blocked.pop(key, ()):
            reader.set()

    async def exchange(self, commands: Sequence[tuple]) -> list[Any]:
        self._time.elapsed += _ROUND_TRIP_SECONDS
        match command := commands[0]:
            case "EVALSHA", digest, _, _, group, _ if digest == _PENDING_STREAMS:
                if group in self._has_no_pending or not (streams := self.call(*command)):
                    self._has_no_pending.add(group)
                    return [[]]
                return [streams]
            case "EVALSHA", digest, *arguments:
                return [self._run_script(digest, arguments)]
            case (("XREAD" | "XREADGROUP"), *_):
                return await self._read(command, commands[1:])
            case "XPENDING", key, group, "IDLE", idle_ms, first, last, count:
                pending = self.call("XPENDING", key, group, first, last, 10**6)
                return [[p for p in pending if self._idle_ms(key, group, p[0]) >= idle_ms][:count]]
            case "XCLAIM", key, group, consumer, idle_ms, *ids:
                ids = [each for each in ids if self._idle_ms(key, group, each.encode()) >= idle_ms]
                claimed = self.call("XCLAIM", key, group, consumer, 0, *ids) if ids else []
                self._deliver(key, group, claimed)
                self.claims += bool(claimed)
                return [claimed]
            case "BLPOP", key, _:
                while not (popped := self.call("LPOP", key)):
                    await self._wait((key,), 10**12)
                return [[key.encode(), popped]]
            case "LPUSH", key, _:
                self.wake_readers(key)
            case "INFO", *_:  # It differs on every run.
                return [b""]
        return self._send(commands)

    def _send(self, commands: Sequence[tuple]) -> list[Any]:
        self._socket.sendall(b"".join(map(hiredis.pack_command, commands)))
        replies = []
        while len(replies) < len(commands):
            if (reply := self._reader.gets()) is not False:
                replies.append(reply)
            elif data := self._socket.recv(1 << 16):
                self._reader.feed(data)
            else:
                raise RuntimeError("Redis has stopped")
        for reply in replies:
            if isinstance(reply, ResponseError):
                raise reply
        return replies

    def _run_script(self, digest: str, arguments: list) -> Any:
        loaded, reads_time, claims = self._scripts[digest]
        now = divmod(self._now_ms() * 1000, 10**6) if reads_time else ()
        reply = self.call("EVALSHA", loaded, *arguments, *now)
        if not claims:
            return reply
        for key, group, _, _, entry_id, _, idle_ms, *_ in reply[1]:
            times = self._delivered_at[key.decode(), group.decode()]
            times[entry_id] = self._now_ms() - int(idle_ms)
        return reply[0]

    async def _read(self, command: tuple, others: Sequence[tuple]) -> list[Any]:
        wait_ms = 0
        if "BLOCK" in command:
            at = command.index("BLOCK")
            command, wait_ms = command[:at] + command[at + 2 :], int(command[at + 1])
        keys = command[command.index("STREAMS") + 1 :]
        keys = keys[: len(keys) // 2]
        replies = self._read_now(command, others, keys)
        if wait_ms and not replies[0] and await self._wait(keys, wait_ms):
            return self._read_now(command, others, keys)
        return replies

    def _read_now(self, command: tuple, others: Sequence[tuple], keys: tuple) -> list[Any]:
        if command[0] == "XREAD":
            return self._send([command])
        group, count = command[2], int(command[5])
        if all(group in self._read_to_end[key] for key in keys):
            return [None, 0, [None] * len(keys)]  # No entries, so their floors do not matter.
        replies = self._send([command, *others])
        found = {key.decode(): entries for key, entries in replies[0] or ()}
        for key in keys:
            if entries := found.get(key, ()):
                self._deliver(key, group, entries)
            if len(entries) < count:
                self._read_to_end[key].add(group)
        return replies

    async def _wait(self, keys: tuple, wait_ms: int) -> bool:
        has_entries = asyncio.Event()
        for key in keys:
            self._blocked[key][has_entries] = None
        with suppress(TimeoutError):
            async with asyncio.timeout(wait_ms / 1000):
                await has_entries.wait()
        for key in keys:
            self._blocked[key].pop(has_entries, None)
        return has_entries.is_set()

    def _deliver(self, key: str, group: str, entries: list) -> None:
        now = self._now_ms()
        self._has_no_pending.discard(group)
        self._delivered_at[key, group].update((entry[0], now) for entry in entries if entry)

    def _idle_ms(self, key: str, group: str, entry_id: bytes) -> int:
        return self._now_ms() - self._delivered_at[key, group][entry_id]

    def _now_ms(self) -> int:
        return int(self._time.now().timestamp() * 1000)
