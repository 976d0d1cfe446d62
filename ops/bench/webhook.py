"""Stored webhooks a second: `committee run ingestor` beside a bare handler that does one XADD.

Each side is one process on the same embedded server, and gets the same distinct alerts over 32
connections. After each round, every alert that was acknowledged is looked for in the stream.
"""

import asyncio
import json
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from aiohttp import web
from redis.asyncio import Redis

from ops.bench.measuring import RUNS, SECRET, environment, report, set_fsync
from shared.bus import Bus
from shared.bus.server.embedded import EmbeddedServer
from shared.core.clock import wall_clock
from tests.processes import Running
from tests.support import free_port

CONNECTIONS = 32
TARGET = 1.0
ROUTE = "/api/signals/webhook"
OURS, BARE = "ingestor", "bare aiohttp, one XADD"
STREAMS = {OURS: "committee:alerts", BARE: "bare:alerts"}


def serve_bare(url: str, port: int) -> None:
    """The baseline: no authentication, parsing or deduplication."""
    client = Redis.from_url(url, socket_timeout=None)

    async def receive(request: web.Request) -> web.Response:
        await client.xadd(STREAMS[BARE], {"data": await request.read()})
        return web.Response(status=202)

    app = web.Application()
    app.router.add_post(ROUTE, receive)
    web.run_app(app, host="127.0.0.1", port=port, access_log=None, print=partial(print, flush=True))


def random_alerts(count: int, rng: random.Random) -> dict[str, bytes]:
    """Bodies as a TradingView script sends them, each under an id of its own."""
    bodies = {}
    for _ in range(count):
        name, price = f"tv-{rng.getrandbits(64):x}", rng.uniform(20, 600)
        sign = rng.choice([1, -1])
        alert = {
            "id": name,
            "ticker": "".join(rng.choices("ABCDEFGHIJKLMNOPQRSTUVWXYZ", k=4)),
            "exchange": "NASDAQ",
            "direction": "LONG" if sign > 0 else "SHORT",
            "strategy": "Range Breakout",
            "score": rng.randint(30, 95),
            "price": round(price, 2),
            "stop": round(price * (1 - sign * 0.02), 2),
            "target": round(price * (1 + sign * 0.05), 2),
            "interval": rng.choice(["5", "15", "60", "D"]),
            "timenow": f"{wall_clock():%Y-%m-%dT%H:%M:%SZ}",
        }
        bodies[name] = json.dumps(alert).encode()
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


async def rate(port: int, bodies: list[bytes]) -> float:
    head = f"POST {ROUTE}?secret={SECRET} HTTP/1.1\r\nHost: bench\r\nContent-Length: ".encode()
    requests = iter([b"%b%d\r\n\r\n%b" % (head, len(body), body) for body in bodies])
    connect = asyncio.get_running_loop().create_connection
    senders = [
        (await connect(lambda: Sender(requests), "127.0.0.1", port))[1] for _ in range(CONNECTIONS)
    ]
    began = time.perf_counter()
    for sender in senders:
        sender.send_next()
    for sender in senders:
        await sender.closed.wait()
    seconds = time.perf_counter() - began
    if (accepted := sum(sender.statuses.count(202) for sender in senders)) != len(bodies):
        raise SystemExit(f"only {accepted:,} of {len(bodies):,} alerts were answered with 202")
    return len(bodies) / seconds


async def check_stored(bus: Bus, side: str, sent: dict[str, bytes]) -> None:
    newest = await bus.connection.call("XREVRANGE", STREAMS[side], "+", "-", "COUNT", len(sent))
    records = [json.loads(fields[-1]) for _, fields in newest]
    if missing := sent.keys() - {record.get("signal", record)["id"] for record in records}:
        raise SystemExit(f"{side}: {len(missing):,} acknowledged alerts are not in the stream")


async def measure(url: str, folder: str, count: int, fsync: str) -> dict[str, float]:
    ports, rng = {OURS: free_port(), BARE: free_port()}, random.Random(8)
    env = environment(folder) | {"REDIS_URL": url, "COMMITTEE_LISTEN": str(ports[OURS])}
    serve = ("-m", "ops.bench.webhook", url, str(ports[BARE]))
    rates: dict[str, list[float]] = {side: [] for side in ports}
    with (
        Running("run", "ingestor", **env) as ours,
        Running(*serve, program=sys.executable) as bare,
    ):
        await asyncio.gather(ours.says("listening"), bare.says("Running on"))
        async with Bus(url) as bus:
            await set_fsync(bus, fsync)
            for size in (count // 10, *[count] * RUNS):  # The first round only warms up.
                sent = random_alerts(size, rng)
                for side, port in ports.items():
                    rates[side].append(await rate(port, list(sent.values())))
                    await check_stored(bus, side, sent)
    return {side: statistics.median(found[1:]) for side, found in rates.items()}


async def main(*, alerts: int = 6000, fsync: str = "always") -> None:
    with tempfile.TemporaryDirectory() as folder:
        async with EmbeddedServer(Path(folder)) as server:
            rates = await measure(server.url, folder, alerts, fsync)
    print(f"{alerts:,} alerts, {CONNECTIONS} connections, appendfsync {fsync}, median of {RUNS}")
    for side, median in rates.items():
        print(f"  {side:<24} {median:>7,.0f} stored/s")
    ratio = rates[OURS] / rates[BARE]
    figure = f"{ratio:.2f} times the bare handler"
    report("Stored webhooks", figure, f"{TARGET:.1f}", met=ratio >= TARGET)


if __name__ == "__main__":  # The baseline server, which `measure` starts.
    serve_bare(sys.argv[1], int(sys.argv[2]))
