"""How fast `committee project` writes the logs of a million events, and in how much memory.

The events are the demo's past weeks, as the real workers process them: alerts, cards, decisions
and grades. They are repeated under new ids, 100 signals a trading day, until there are enough.
All are in Redis, which takes about 2 GB for them.
"""

import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import count, islice

import msgspec

from ops.bench.measuring import RUNS, environment, peak_megabytes, report
from services.cli import output
from services.cli.demo import script
from services.cli.demo.history import ALERTS_A_DAY, WEEKS, simulate_history
from shared.bus import Bus
from shared.bus.history import history
from shared.config.settings import settings_from
from shared.events.base import Event
from shared.trading.hours import NEW_YORK
from tests.processes import COMMITTEE
from tests.support import temporary_server

COPIES = 100 // ALERTS_A_DAY  # Of each of the demo's signals, to make 100 a day.
TARGET_RATE, TARGET_MB = 20_000, 150

_DATE = re.compile(rb"(?<!\d)\d{4}-\d\d-\d\d(?!\d)")  # Not part of a filing's accession number.


async def demo_events() -> list[Event]:
    with tempfile.TemporaryDirectory() as folder:
        async with temporary_server() as url, Bus(url) as bus:
            settings = settings_from(environment(folder) | {"REDIS_URL": url})
            await simulate_history(
                settings, datetime(*script.DAY.timetuple()[:3], 9, tzinfo=NEW_YORK)
            )
            return [event async for page in history(bus) for event in page]


def repeated(events: list[Event]) -> Iterator[Event]:
    for period in count():
        for event in events:
            data = shift_dates(msgspec.json.encode(event), timedelta(weeks=WEEKS * period))
            for copy in range(COPIES):
                renamed = data.replace(b"past-", b"past-%d-%d-" % (period, copy))
                yield msgspec.json.decode(renamed, type=type(event))


def shift_dates(data: bytes, span: timedelta) -> bytes:
    return _DATE.sub(lambda day: str(date.fromisoformat(day[0].decode()) + span).encode(), data)


async def fill(url: str, total: int) -> None:
    events = islice(repeated(await demo_events()), total)
    async with Bus(url) as bus:
        while batch := list(islice(events, 500)):
            await bus.append(*batch)


def project(url: str) -> tuple[float, float]:
    """The seconds and the peak megabytes of the real command, into an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        env, peak = os.environ | environment(folder) | {"REDIS_URL": url}, 0.0
        began = time.perf_counter()
        with subprocess.Popen([COMMITTEE, "project"], env=env, stdout=subprocess.DEVNULL) as run:
            while run.poll() is None:
                peak = max(peak, peak_megabytes(run.pid))
                time.sleep(0.02)
        assert run.returncode == 0
        return time.perf_counter() - began, peak


async def main(*, events: int = 1_000_000) -> None:
    output.configure_logging()
    async with temporary_server() as url:
        await fill(url, events)
        seconds, peaks = zip(*(project(url) for _ in range(RUNS)), strict=True)
    rate, peak = events / statistics.median(seconds), statistics.median(peaks)
    measure = f"`project` over {events:,} events"
    report(measure, f"{rate:,.0f} a second", f"{TARGET_RATE:,}", met=rate >= TARGET_RATE)
    report(measure, f"{peak:.0f} MB at its peak", f"under {TARGET_MB}", met=peak < TARGET_MB)
