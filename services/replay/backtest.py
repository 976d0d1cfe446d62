"""Sums up a backtest's run, and writes its folder: the logs, the record and the scorecard."""

import tempfile
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from services.projector.decide import LOGS, whole_logs
from services.replay.loop import Run
from services.replay.record import RECORD_FILE, Record, encode_record, record_of_run
from shared.config.rules import Rules
from shared.events.bus_events import EntryDeadLettered
from shared.events.model_calls import CallFinished, Spent
from shared.events.outcomes import GradePending
from shared.events.verdicts import SignalAdmitted, SignalRejected
from shared.views import scorecard
from shared.views.model_spending import add_spend
from shared.views.scorecard_text import scorecard_lines
from shared.views.scoring import score

SCORECARD_JSON, SCORECARD_TEXT = "scorecard.json", "scorecard.txt"
FILES = (*LOGS, RECORD_FILE, SCORECARD_JSON, SCORECARD_TEXT)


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


def save_run(run: Run, resent: list[int], rules: Rules, rules_text: str, out: Path) -> Result:
    """`out` changes only once every file is written."""
    record = record_of_run(run.events, rules, rules_text, run.ended_at)
    result = _summarize(run, record, resent)
    text = "".join(line + "\n" for line in format_scorecard(result))
    with tempfile.TemporaryDirectory(prefix=".backtest-", dir=out) as name:
        draft = Path(name)
        (draft / RECORD_FILE).write_bytes(encode_record(record))
        for log, lines in whole_logs(run.events).items():
            (draft / log).write_bytes(lines)
        (draft / SCORECARD_TEXT).write_bytes(text.encode())
        card = msgspec.json.format(msgspec.json.encode(result.scorecard))
        (draft / SCORECARD_JSON).write_bytes(card + b"\n")
        for file in FILES:
            (draft / file).replace(out / file)
    return result


def _summarize(run: Run, record: Record, resent: list[int]) -> Result:
    counts, spent = Counter(map(type, record.verdicts)), Spent()
    reasons: dict[str, str] = {}
    failures = []
    for event in run.events:
        if type(event) is GradePending and event.subject not in record.grades:
            reasons[event.subject] = event.reason
        elif type(event) is CallFinished:
            spent = add_spend(spent, calls=1, usd=event.counted_usd or 0)
        elif type(event) is EntryDeadLettered:
            failures.append(event)
    return Result(
        ended_at=run.ended_at,
        resent=resent,
        admitted=counts[SignalAdmitted],
        rejected=counts[SignalRejected],
        cards=len(record.cards),
        pending=dict(Counter(reasons.values()).most_common()),
        spent=spent,
        failures=failures,
        scorecard=score(record.ideas()),
    )


def format_scorecard(result: Result) -> list[str]:
    """Format the scorecard. An empty one says why, as `committee grade` cannot help a backtest."""
    if reason := next(iter(result.pending), None):
        empty = f"Nothing could be graded. The commonest reason: {reason}."
    else:
        empty = "Nothing could be graded: no alert with a side is from before last night."
    return scorecard_lines(result.scorecard, if_ungraded=empty)
