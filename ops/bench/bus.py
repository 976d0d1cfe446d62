"""Five hops of 400-byte events: the bus, trails included, beside FastStream in batch mode.

Each side gets one process, five consumer groups and the same embedded server. A hop decodes an
event, builds the next and stores it. The clock runs from a full first stream to a full last one.
FastStream publishes each batch in one pipeline, which is three times as fast as its default.
"""

import asyncio
import statistics
import tempfile
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from faststream.redis import RedisBroker, StreamSub

from ops.bench.measuring import RUNS, report, set_fsync
from shared.bus import Bus, Step, Worker, consume
from shared.bus.server.embedded import EmbeddedServer
from shared.core.clock import wall_clock
from shared.events.base import Event

HOPS = 5
EVENT_BYTES = 400
BATCHES = (100, 250, 500)
TARGET = 3.0


class Message(Event, frozen=True, kw_only=True):
    name: str
    padding: str

    @property
    def subject(self) -> str:
        return self.name


KINDS: list[Any] = [
    msgspec.defstruct(
        f"Hop{hop}", [], bases=(Message,), tag=f"hop{hop}.v1", namespace={"stream": f"hop{hop}"}
    )
    for hop in range(HOPS + 1)
]
Runner = Callable[[str, list[Message], int], AbstractAsyncContextManager[None]]


def messages(count: int) -> list[Message]:
    now = wall_clock()
    bare = len(msgspec.json.encode(KINDS[0](at=now, name=f"{0:012}", padding="")))
    padding = "x" * (EVENT_BYTES - bare)
    return [KINDS[0](at=now, name=f"{n:012}", padding=padding) for n in range(count)]


def forward(message: Message, hop: int) -> Any:
    return KINDS[hop + 1](at=message.at, name=message.name, padding=message.padding)


@asynccontextmanager
async def our_bus(url: str, load: list[Message], batch: int) -> AsyncIterator[None]:
    async def handle(hop: int, step: Step[Message]) -> list[Message]:
        return [forward(message, hop) for message in step.events]

    async with Bus(url, "bench", events=KINDS) as bus:
        for start in range(0, len(load), 1000):
            await bus.append(*load[start : start + 1000])
        workers = [Worker("hop", (KINDS[n],), partial(handle, n), batch) for n in range(HOPS)]
        running = [asyncio.create_task(consume(bus, worker)) for worker in workers]
        yield
        assert len(await bus.trail(load[-1].name)) == HOPS + 1
        for task in running:
            task.cancel()
        await asyncio.wait(running)


@asynccontextmanager
async def faststream(url: str, load: list[Message], batch: int) -> AsyncIterator[None]:
    # No logger and no pydantic: msgspec does the decoding, as it does for the bus.
    broker = RedisBroker(url, logger=None, apply_types=False, serializer=None)
    client = await broker.connect()

    async def publish(hop: int, outputs: list[Message]) -> None:
        async with client.pipeline(transaction=False) as pipeline:
            for message in outputs:
                await broker.publish(
                    msgspec.json.encode(message), stream=f"bench:hop{hop}", pipeline=pipeline
                )
            await pipeline.execute()

    def subscribe(hop: int) -> None:
        stream = StreamSub(
            f"bench:hop{hop}", group="hop", consumer="one", batch=True, max_records=batch
        )

        @broker.subscriber(stream=stream)
        async def handle(bodies: list[Any]) -> None:
            inputs = msgspec.convert(bodies, list[KINDS[hop]])  # type: ignore[valid-type]
            await publish(hop + 1, [forward(message, hop) for message in inputs])

    for hop in range(HOPS):
        await client.xgroup_create(f"bench:hop{hop}", "hop", id="0", mkstream=True)
        subscribe(hop)
    await publish(0, load)
    starting = asyncio.create_task(broker.start())
    yield
    await starting
    await broker.stop()


async def rate(url: str, runner: Runner, load: list[Message], batch: int) -> float:
    """Events a second through all five hops."""
    async with Bus(url) as observer:
        await observer.connection.call("FLUSHALL")
        async with runner(url, load, batch):
            began = time.perf_counter()
            while await observer.connection.call("XLEN", f"bench:hop{HOPS}") < len(load):
                await asyncio.sleep(0.01)
            return len(load) / (time.perf_counter() - began)


async def main(*, events: int = 10_000, fsync: str = "always") -> None:
    runners: dict[str, Runner] = {"bus, with trails": our_bus, "FastStream, pipelined": faststream}
    load = messages(events)
    rates: dict[tuple[str, int], list[float]] = {(n, b): [] for n in runners for b in BATCHES}
    with tempfile.TemporaryDirectory() as folder:
        async with EmbeddedServer(Path(folder)) as server:
            async with Bus(server.url) as bus:
                await set_fsync(bus, fsync)
            for _ in range(RUNS):  # Interleaved, so that background load affects every side.
                for (name, batch), found in rates.items():
                    found.append(await rate(server.url, runners[name], load, batch))

    print(f"{events:,} events, {HOPS} hops, appendfsync {fsync}, median of {RUNS}")
    medians = {key: statistics.median(found) for key, found in rates.items()}
    for (name, batch), median in medians.items():
        print(f"  {name:<22} batch {batch:>4} {median:>9,.0f} events/s")
    ours, theirs = (max(medians[name, batch] for batch in BATCHES) for name in runners)
    ratio = ours / theirs
    report(
        "The bus", f"{ratio:.2f} times FastStream at its best", f"{TARGET:g}", met=ratio >= TARGET
    )
