# ruff: noqa: N999
"""How long `committee import` takes, from its start to its exit, on a running embedded server.

The file is a made-up tastytrade history of options that are opened and closed, with one Take on
record, so that trades are also compared with cards. It is then imported again.
"""

import random
import tempfile
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from ops.bench.measuring import environment, report
from shared.bus import Bus
from shared.bus.server.embedded import EmbeddedServer
from tests.builders import NOW, a_signal, received, recommended
from tests.context.cards import decided
from tests.portfolio.exports import export
from tests.processes import committee_json

TARGET_SECONDS = 5
TICKERS = ("AAPL", "AMD", "AMZN", "INTC", "KO", "META", "MSFT", "NVDA", "QQQ", "SPY")


def random_rows(count: int) -> Iterator[str]:
    rng = random.Random(count)
    for n in range(count // 2):
        opened = NOW - timedelta(days=n // 20, seconds=rng.randrange(3600))
        expiry, strike = opened + timedelta(days=30), rng.randrange(50, 500) * 1000
        symbol = f"{rng.choice(TICKERS):6}{expiry:%y%m%d}{rng.choice('CP')}{strike:08}"
        size, closed = rng.randint(1, 9), opened + timedelta(hours=rng.choice((2, 26)))
        for at, action, sign in (closed, "SELL_TO_CLOSE", 1), (opened, "BUY_TO_OPEN", -1):
            value = sign * size * rng.randrange(5, 2000)
            yield (
                f"{at:%Y-%m-%dT%H:%M:%S%z},Trade,,{action},{symbol},Equity Option,,"
                f'"{value:,.2f}",{size},,-1.00,-0.13,100,,,,,,{400_000_001 + 2 * n + (sign > 0)},'
                f'"{value - 1.13:,.2f}",USD'
            )


async def main(*, fills: int = 20_000) -> None:
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        file = (folder := Path(name)) / "history.csv"
        file.write_text(export("tastytrade", *random_rows(fills)))
        async with EmbeddedServer(folder) as server, Bus(server.url) as bus:
            card = recommended(a_signal("AAPL", "BULLISH"))
            await bus.append(received(card.signal), card, decided(card, "TAKE"))
            for key in "added", "known":
                began = time.perf_counter()
                found = committee_json("import", file, **environment(folder))
                seconds = time.perf_counter() - began
                is_met = seconds < TARGET_SECONDS and found[key] == fills
                measure, target = f"{found[key]:,} fills {key}", f"under {TARGET_SECONDS}"
                report(measure, f"{seconds:.2f} s", target, met=is_met)
