"""Works one batch ahead of a backtest, in a second process, on what needs only the bars.

That is an admitted signal's market facts, and a rejected signal's grade. Whatever the process
does not deliver, the run works out itself with the same functions, so results never depend on it.
"""

import asyncio
import gc
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from services.auditor.in_advance import grade_in_advance
from services.ingestor.parsing.past_alerts import PastAlert
from services.replay.market import bars_needed, data_warnings, open_past_market
from shared.config.market_sources import MarketSetting
from shared.core.log import log
from shared.events.contexts import Fact
from shared.events.outcomes import BaselineMeasured, GradePending, SignalGraded
from shared.events.verdicts import SignalAdmitted, SignalRejected, SignalVerdict, Verdict
from shared.facts import FACTS
from shared.facts.read import read_facts
from shared.market.deadlines import without_deadlines
from shared.market.source import Market

MIN_ALERTS = 2000  # A shorter run is nearly over by the time that the process has started.
BATCH = 200

_Request = tuple[datetime, list[SignalAdmitted | SignalRejected | None]]


class Prepared(NamedTuple):
    encoded_facts: dict[str, msgspec.Raw] | None = None
    grading: list[SignalGraded | GradePending | BaselineMeasured] | None = None

    def facts(self) -> dict[str, Fact[Any]] | None:
        if (encoded := self.encoded_facts) is None:
            return None
        wanted = (each for each in FACTS if each.field in encoded)
        return {f.field: msgspec.json.decode(encoded[f.field], type=f.type) for f in wanted}


def is_worth_starting(alerts: int, setting: MarketSetting) -> bool:
    """Never for a remote source, which would get each request twice and might answer otherwise."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return alerts >= MIN_ALERTS and isinstance(setting, Path) and cores > 1


@contextmanager
def second_core(
    alerts: list[PastAlert], setting: MarketSetting, now: datetime
) -> Iterator[Connection]:
    """Start the process. It is in a session of its own, so that Ctrl-C reaches only the run."""
    ours, theirs = Pipe()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    with ours, process:
        try:
            with suppress(OSError):
                ours.send((setting, now, bars_needed(alerts)))
            yield ours
        finally:
            process.kill()


def prepare_ahead(
    verdicts: Sequence[Verdict], ends_at: datetime, helper: Connection | None
) -> Iterator[Prepared]:
    """One for each verdict. The process sends an empty message whenever it is free for a batch."""
    has_asked = False
    for first in range(0, len(verdicts), BATCH):
        batch, following = verdicts[first : first + BATCH], verdicts[first + BATCH :][:BATCH]
        answer = b""
        try:
            if helper and has_asked:
                answer = helper.recv_bytes()
            if helper and following and (has_asked := has_asked or helper.poll()):
                helper.recv_bytes()
                signals = [e if isinstance(e, SignalVerdict) else None for e in following]
                helper.send_bytes(msgspec.json.encode((ends_at, signals)))
        except (EOFError, OSError):  # It was killed, perhaps for lack of memory.
            helper = None
        try:
            prepared = msgspec.json.decode(answer, type=list[Prepared])
        except msgspec.DecodeError:
            prepared = [Prepared()] * len(batch)
        yield from prepared


async def _serve(run: Connection) -> None:
    """It ends with an EOFError once the run has gone."""
    setting, now, needs = run.recv()
    market = open_past_market(setting, now)
    await data_warnings(market, needs)  # Load the bars before the run relies on this process.
    while True:
        run.send_bytes(b"")
        ends_at, verdicts = msgspec.json.decode(run.recv_bytes(), type=_Request)
        prepared = [await _prepare(each, market, ends_at) for each in verdicts]
        run.send_bytes(msgspec.json.encode(prepared))


async def _prepare(verdict: SignalVerdict | None, market: Market, ends_at: datetime) -> object:
    """A step that fails or logs is left to the run, which reports it."""
    facts = grading = None
    logged = log.calls
    with suppress(Exception), without_deadlines():
        if isinstance(verdict, SignalAdmitted):
            facts = await read_facts(FACTS, market, verdict.signal, verdict.at)
        elif verdict:
            grading = await grade_in_advance([verdict], market, ends_at)
    return Prepared() if log.calls > logged else (facts, grading)


if __name__ == "__main__":
    gc.disable()  # As in the run.
    asyncio.run(_serve(Connection(sys.stdin.fileno())))
