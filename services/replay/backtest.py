"""Runs past alerts through the pipeline, and writes the logs and a scorecard."""

import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import NamedTuple

import msgspec

from services.auditor.baseline import baseline_ends
from services.ingestor.parsing.past_alerts import PastAlert
from services.projector import worker as projector
from services.projector.decide import LOGS
from services.replay.record import RECORD_FILE, encode_record, read_record, record_of_run
from services.replay.simulation import Simulation
from shared.bus import Bus
from shared.bus.history import history
from shared.bus.server.process import temporary_server
from shared.config.settings import Settings
from shared.core.clock import ManualClock
from shared.events.alerts import Asset
from shared.events.bus_events import EntryDeadLettered
from shared.events.model_calls import CallFinished, Spent
from shared.events.outcomes import GradePending, SignalGraded
from shared.events.recommendations import RecommendationMade
from shared.events.verdicts import SignalAdmitted, SignalRejected, SignalVerdict
from shared.market.source import Market
from shared.trading.holding import hold_of
from shared.trading.hours import NEW_YORK, new_york_date
from shared.views import scorecard
from shared.views.model_spending import add_spend
from shared.views.scorecard_signals import Idea, evolve
from shared.views.scorecard_text import scorecard_lines
from shared.views.scoring import score

SCORECARD_JSON, SCORECARD_TEXT = "scorecard.json", "scorecard.txt"
MARGIN = timedelta(days=7)  # A trade may start after its alert, and is measured the night after.


class Result(NamedTuple):
    ended_at: datetime
    resent: list[int]  # The lines that the ingestor took for resends.
    admitted: int
    rejected: int
    cards: int
    pending: dict[str, int]  # How many signals each reason leaves ungraded.
    spent: Spent
    failures: list[EntryDeadLettered]
    scorecard: scorecard.Scorecard


def end_of_run(last_alert: datetime, last_trade_ends: datetime, now: datetime) -> datetime:
    """Never past the start of today, so that a second run stops where the first did."""
    today = datetime.combine(new_york_date(now), time(), NEW_YORK)
    return max(last_alert, min(last_trade_ends + MARGIN, today))


async def run_backtest(
    alerts: Sequence[PastAlert],
    settings: Settings,
    market: Market,
    out: Path,
    now: datetime,
    on_alert: Callable[[], None],
) -> Result:
    """Run alerts, oldest first. `out` changes only once the run is over."""
    clock, resent = ManualClock(alerts[0].at), []
    with tempfile.TemporaryDirectory(prefix=".backtest-", dir=out) as name:
        draft = Path(name)
        async with temporary_server() as url, Bus(url, clock=clock) as bus:
            async with Simulation(bus, clock, replace(settings, data_dir=draft), market) as desk:
                for alert in alerts:
                    await desk.advance_to(alert.at)
                    if (await desk.submit(alert.body, ticker=alert.ticker)).duplicate:
                        resent.append(alert.line)
                    on_alert()
                ends_at = await _last_trade_ends(bus, alerts[-1].at)
                await desk.advance_to(end_of_run(alerts[-1].at, ends_at, now))
            await projector.project(bus, draft, monthly=False)
            result = await _summarize(bus, sorted(resent))
            record = record_of_run((await read_record(bus)).events, settings.rules)
        (draft / RECORD_FILE).write_bytes(encode_record(record))
        _publish(draft, result, out)
    return result


async def _last_trade_ends(bus: Bus, last_alert: datetime) -> datetime:
    """When every signal's hold will be over, and those of the random entries after it."""
    latest: dict[tuple[Asset, str], datetime] = {}
    async for page in history(bus, streams={SignalAdmitted.stream, SignalRejected.stream}):
        verdicts = (event for event in page if isinstance(event, SignalVerdict))
        latest |= {(each.signal.asset, hold_of(each.signal)): each.at for each in verdicts}
    ends = (baseline_ends(asset, at, hold) for (asset, hold), at in latest.items())
    return max(ends, default=last_alert)


async def _summarize(bus: Bus, resent: list[int]) -> Result:
    counts, spent = Counter[type](), Spent()
    ideas: dict[str, Idea] = {}
    reasons: dict[str, str] = {}
    failures = []
    # Nobody was there to answer the cards, so their expiries say nothing of the trader.
    streams = {*scorecard.STREAMS, "calls", "dead"} - {"decisions"}
    async for page in history(bus, streams=streams):
        for event in page:
            if idea := evolve(ideas.get(event.subject), event):
                ideas[event.subject] = idea
            counts[type(event)] += 1
            match event:
                case GradePending():
                    reasons[event.subject] = event.reason
                case SignalGraded():
                    reasons.pop(event.subject, None)
                case CallFinished():
                    spent = add_spend(spent, calls=1, usd=event.counted_usd or 0)
                case EntryDeadLettered():
                    failures.append(event)
    return Result(
        ended_at=bus.clock(),
        resent=resent,
        admitted=counts[SignalAdmitted],
        rejected=counts[SignalRejected],
        cards=counts[RecommendationMade],
        pending=dict(Counter(reasons.values()).most_common()),
        spent=spent,
        failures=failures,
        scorecard=score(list(ideas.values())),
    )


def format_scorecard(result: Result) -> list[str]:
    """Format the scorecard. An empty one says why, as `committee grade` cannot help a backtest."""
    if reason := next(iter(result.pending), None):
        empty = f"Nothing could be graded. The commonest reason: {reason}."
    else:
        empty = "Nothing could be graded: no alert with a side is from before last night."
    return scorecard_lines(result.scorecard, if_ungraded=empty)


def _publish(draft: Path, result: Result, out: Path) -> None:
    """Move the results to `out`, except the checkpoint, whose stream ids are wall-clock times."""
    card, text = result.scorecard, "".join(line + "\n" for line in format_scorecard(result))
    (draft / SCORECARD_TEXT).write_bytes(text.encode())
    (draft / SCORECARD_JSON).write_bytes(msgspec.json.format(msgspec.json.encode(card)) + b"\n")
    for name in (*LOGS, RECORD_FILE, SCORECARD_JSON, SCORECARD_TEXT):
        (draft / name).replace(out / name)
