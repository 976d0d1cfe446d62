"""How long `committee whatif` takes over a long history, from its start to its exit.

The gates judge made-up signals, each of which is then given a grade, and the command finds them on
a running embedded server. The last run puts all in one day with no cap, to check linearity.
"""

import random
import tempfile
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from ops.bench.measuring import environment, report
from services.gatekeeper.admissions import Admissions
from services.gatekeeper.decide import add_admission, admission_date, judge
from services.gatekeeper.filters import Day
from shared.bus import Bus
from shared.bus.server.embedded import EmbeddedServer
from shared.config.rules import GateRules, Rules
from shared.events.base import Event
from shared.events.outcomes import Grade, Levels, SignalGraded
from shared.events.verdicts import SignalAdmitted
from tests.builders import NOW, a_regime, a_signal, received
from tests.processes import committee_json

TARGET_SECONDS = 10
LEVELS = Levels(entry=100, stop=98, targets=(104,), source="atr")


def random_history(count: int, rules: Rules, gap: timedelta, tickers: int) -> Iterator[Event]:
    rng, days, ids = random.Random(count), {}, set()
    for n in range(count):
        at, side = NOW + n * gap, rng.choice(("BULLISH", "BEARISH"))
        fields = {"id": f"sig_{n}", "score": rng.randrange(30, 100), "fired_at": at}
        signal = a_signal(f"T{rng.randrange(tickers)}", side, price=100, **fields)
        day = Day(at, a_regime(), days.setdefault(admission_date(at, rules), Admissions()), ids)
        yield (verdict := judge(received(signal, at), day, rules))
        if isinstance(verdict, SignalAdmitted):
            add_admission(verdict, day, rules)
        result, r = rng.choice((("WIN", 2), ("LOSS", -1), ("LOSS", -1)))
        grade = Grade(result=result, r=r, levels=LEVELS, known_at=at)
        yield SignalGraded(at=at, signal=signal, grade=grade)


async def measure(folder: Path, count: int, cap: int, gap: timedelta, tickers: int) -> None:
    (folder / "rules.toml").write_text(f"[gates]\ndaily_cap = {cap}\n")
    (folder / "tried.toml").write_text(f"[gates]\ndaily_cap = {cap}\nmin_score = 50\n")
    async with EmbeddedServer(folder) as server, Bus(server.url) as bus:
        events = list(random_history(count, Rules(gates=GateRules(daily_cap=cap)), gap, tickers))
        for first in range(0, len(events), 1000):
            await bus.append(*events[first : first + 1000])
        began = time.perf_counter()
        found = committee_json("whatif", "--rules", folder / "tried.toml", **environment(folder))
        seconds = time.perf_counter() - began
    name = f"{found['signals']:,} signals, cap {cap:,}"
    figure = f"{seconds:.2f} s, {len(found['flips']):,} flips"
    report(name, figure, f"under {TARGET_SECONDS}", met=seconds < TARGET_SECONDS)


async def main(*, signals: int = 100_000) -> None:
    typical, one_day = (20, timedelta(minutes=30), 40), (1_000_000, timedelta(0), 10**6)
    for count, shape in (signals // 10, typical), (signals, typical), (signals, one_day):
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            await measure(Path(folder), count, *shape)
