"""The `earnings` folder: each study as files, which its events can always write again."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

import msgspec

from shared.bus import Bus, Step, Worker
from shared.bus.history import history
from shared.config.settings import Settings
from shared.core.data_dir import make_data_dir
from shared.core.errors import Outage
from shared.core.files import write_atomically
from shared.core.locks import FileLock
from shared.events.base import Event, Output
from shared.events.earnings_studies import (
    BundleAssembled,
    Move,
    Prediction,
    QuarterAttributed,
    QuarterEvent,
    QuarterMeasured,
    QuarterPredicted,
    QuarterSkipped,
    Release,
    bundle_trail,
    study_trail,
)
from shared.events.lessons import Lesson
from shared.trading.hours import new_york_date
from shared.views.earnings_study import Quarter, is_hit, move_direction, quarters_of

GROUP = "study-files"
READS = (QuarterMeasured, QuarterSkipped, BundleAssembled, QuarterPredicted, QuarterAttributed)


def worker(settings: Settings) -> Worker:
    async def handle(step: Step[QuarterEvent]) -> list[Output]:
        for ticker in _tickers(step.events):
            await project(step.bus, settings.data_dir, ticker)
        return []

    async def rebuild(bus: Bus) -> None:
        pages = history(bus, streams=[QuarterEvent.stream])
        for ticker in {each async for page in pages for each in _tickers(page)}:
            await project(bus, settings.data_dir, ticker)

    return Worker(GROUP, READS, handle, batch=50, on_rewind=rebuild, low_priority=True)


def folder_of(data_dir: Path, ticker: str) -> Path:
    return data_dir / "earnings" / _as_a_name(ticker)


async def project(bus: Bus, data_dir: Path, ticker: str) -> None:
    """The events are read under the lock, so a slow replica cannot put older files over newer."""
    folder = folder_of(data_dir, ticker)
    try:
        make_data_dir(data_dir)
        folder.mkdir(parents=True, exist_ok=True)
        async with FileLock(folder):
            quarters = quarters_of(await bus.trail(study_trail(ticker)))
            bundles = await _bundles(bus, quarters)
            await asyncio.to_thread(_save, folder, _render(ticker, quarters, bundles))
    except OSError as error:  # A full disk is no fault of any event.
        raise Outage(f"the files in {folder} cannot be written: {error.strerror}") from error


def _tickers(events: Iterable[Event]) -> list[str]:
    return sorted({each.release.ticker for each in events if isinstance(each, READS)})


async def _bundles(bus: Bus, quarters: Sequence[Quarter]) -> dict[str, BundleAssembled]:
    """The last of each quarter, oldest quarter first."""
    subjects = [bundle_trail(each.release.ticker, each.release.accession) for each in quarters]
    return {
        event.release.accession: event
        for trail in (await bus.trails(subjects, last=1)).values()
        for event in trail.events
        if isinstance(event, BundleAssembled)
    }


def _render(
    ticker: str, quarters: Sequence[Quarter], bundles: Mapping[str, BundleAssembled]
) -> dict[str, bytes]:
    files = {"event.json": _json({"ticker": ticker, "filings": list(map(_filing, quarters))})}
    for quarter in quarters:
        name, about = _name_of(quarter.release), msgspec.structs.asdict(quarter.release)
        if assembled := bundles.get(quarter.release.accession):
            files["guidance.md"] = f"{assembled.bundle.get('guidance_history', '')}\n".encode()
            files[f"{name}/fetch_plan.json"] = _json(assembled.plan)
            files[f"{name}/context_bundle.json"] = _json(assembled.bundle)
        if said := quarter.prediction:
            result = about | {"live": quarter.live} | msgspec.structs.asdict(said)
            files[f"{name}/prediction/result.json"] = _json(result)
        if said and quarter.move and quarter.feedback:
            feedback = _feedback(said, quarter.move, quarter.feedback)
            result = about | {"move": quarter.move, "feedback": feedback}
            files[f"{name}/attribution/result.json"] = _json(result)
    return files


def _filing(quarter: Quarter) -> dict[str, object]:
    return {
        "accession": quarter.release.accession,
        "filed_8k": quarter.release.accepted_at,
        "folder": _name_of(quarter.release),
        "move": quarter.move,
        "skipped": quarter.skipped,
    }


def _feedback(said: Prediction, move: Move, lesson: Lesson) -> dict[str, object]:
    return {
        "prediction_comparison": {
            "predicted_signal": said.signal,
            "predicted_direction": said.direction,
            "predicted_move_pct": said.move_pct,
            "actual_direction": move_direction(move.pct),
            "actual_move_pct": move.pct,
            "correct": is_hit(said, move),
        },
        "what_worked": lesson.what_worked,
        "what_failed": lesson.what_failed,
        "why": lesson.why,
        "predictor_lessons": lesson.lessons,
        "planner_lessons": lesson.planner_lessons,
    }


def _save(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        if not (path := folder / name).is_file() or path.read_bytes() != data:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, data)


def _name_of(release: Release) -> str:
    return _as_a_name(f"{new_york_date(release.accepted_at)}_{release.accession}")


def _as_a_name(text: str) -> str:
    """One plain part of a path, whatever slashes or dots the text has."""
    name = quote(text, safe="")
    return name if name[:1].isalnum() else f"_{name}"


def _json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"
