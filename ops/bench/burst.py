"""How long a real alert waits behind a burst, under a real `committee up`.

The desk is that of the latency benchmark. A burst is distinct alerts whose scores are too low,
sent over 32 connections as fast as they are answered. The real alert is sent after the last.
Every alert that was acknowledged must then have a verdict.
"""

import asyncio
import json
import random
import statistics
import time
from collections.abc import Iterator

from yarl import URL

from ops.bench.latency import Desk, open_desk
from ops.bench.measuring import RUNS, report
from shared.core.clock import wall_clock
from shared.events.verdicts import SignalRejected
from tests.support import drained

CONNECTIONS = 32
TARGET_SECONDS = 3.5


def random_alerts(count: int, rng: random.Random) -> list[bytes]:
    """Bodies as a TradingView script sends them, each under an id of its own."""
    bodies = []
    for _ in range(count):
        name, price = f"tv-{rng.getrandbits(64):x}", rng.uniform(20, 600)
        sign = rng.choice([1, -1])
        alert = {
            "id": name,
            "ticker": "".join(rng.choices("ABCDEFGHIJKLMNOPQRSTUVWXYZ", k=4)),
            "exchange": "NASDAQ",
            "direction": "LONG" if sign > 0 else "SHORT",
            "strategy": "Range Breakout",
            "score": rng.randint(5, 25),
            "price": round(price, 2),
            "stop": round(price * (1 - sign * 0.02), 2),
            "target": round(price * (1 + sign * 0.05), 2),
            "interval": rng.choice(["5", "15", "60", "D"]),
            "timenow": f"{wall_clock():%Y-%m-%dT%H:%M:%SZ}",
        }
        bodies.append(json.dumps(alert).encode())
    return bodies


class Sender(asyncio.Protocol):
    """One connection, which sends its next request as soon as the last is answered."""

    def __init__(self, requests: Iterator[bytes]) -> None:
        self._requests, self._buffer = requests, b""
        self.statuses: list[int] = []
        self.closed = asyncio.Event()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._transport = transport

    def connection_lost(self, _: Exception | None) -> None:
        self.closed.set()

    def send_next(self) -> None:
        if request := next(self._requests, None):
            self._transport.write(request)
        else:
            self._transport.close()

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        head, gap, body = self._buffer.partition(b"\r\n\r\n")
        if gap and len(body) == int(head.partition(b"Content-Length: ")[2].partition(b"\r")[0]):
            self.statuses.append(int(head[9:12]))
            self._buffer = b""
            self.send_next()


async def send_all(url: URL, bodies: list[bytes]) -> None:
    head = f"POST {url.path_qs} HTTP/1.1\r\nHost: bench\r\nContent-Length: ".encode()
    requests = iter([b"%b%d\r\n\r\n%b" % (head, len(body), body) for body in bodies])
    connect = asyncio.get_running_loop().create_connection
    senders = [
        (await connect(lambda: Sender(requests), "127.0.0.1", url.port or 80))[1]
        for _ in range(CONNECTIONS)
    ]
    for sender in senders:
        sender.send_next()
    for sender in senders:
        await sender.closed.wait()
    if (accepted := sum(sender.statuses.count(202) for sender in senders)) != len(bodies):
        raise SystemExit(f"only {accepted:,} of {len(bodies):,} alerts were answered with 202")


async def measure(desk: Desk, bodies: list[bytes]) -> tuple[float, float]:
    """The seconds to store the burst, and then those from the real alert to its card."""
    await desk.start_day()
    before, began = await count_verdicts(desk), time.perf_counter()
    await send_all(URL(desk.url), bodies)
    stored = time.perf_counter() - began
    waited = await desk.card_ms(next(iter(desk.prices))) / 1000
    await drained(desk.bus, seconds=120)
    if (verdicts := await count_verdicts(desk) - before) != len(bodies) + 1:
        raise SystemExit(f"{len(bodies) + 1:,} alerts got {verdicts:,} verdicts")
    return stored, waited


async def count_verdicts(desk: Desk) -> int:
    connection = desk.bus.connection
    return int(await connection.call("XLEN", connection.prefix + SignalRejected.stream))


async def main(*, alerts: int = 5000) -> None:
    rng = random.Random(8)
    async with open_desk(history=40) as desk:
        rounds = [await measure(desk, random_alerts(alerts, rng)) for _ in range(RUNS)]
    stored, waited = map(statistics.median, zip(*rounds, strict=True))
    print(f"{alerts:,} alerts, {CONNECTIONS} connections, median of {RUNS}")
    report("The burst is stored in", f"{stored:.2f} s, {alerts / stored:,.0f} a second")
    target = f"under {TARGET_SECONDS}"
    report("A card behind it waits", f"{waited:.2f} s", target, met=waited < TARGET_SECONDS)
