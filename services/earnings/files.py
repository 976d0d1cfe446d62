"""Write each study to the `earnings` folder. The files can be rebuilt from events."""

import asyncio
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

import msgspec

from services.earnings.study_store import read_bundle, read_quarters
from shared.bus import Bus, Step, Worker
from shared.bus.history import history
from shared.config.settings import Settings
from shared.core.errors import Outage, disk_errors
from shared.core.files import make_data_dir, write_if_changed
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
)
from shared.events.lessons import Lesson
from shared.trading.hours import new_york_date
from shared.views.earnings_study import Quarter, is_hit, move_direction
from shared.views.lessons import show_point, study_points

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
    return data_dir / "earnings" / _safe_name(ticker)


async def project(bus: Bus, data_dir: Path, ticker: str) -> None:
    """Write a ticker's files. Events are read under the lock, so stale files never win."""
    folder = folder_of(data_dir, ticker)
    with disk_errors(f"the files in {folder} cannot be written", Outage):
        make_data_dir(data_dir)
        folder.mkdir(parents=True, exist_ok=True)
        async with FileLock(folder):
            quarters = await read_quarters(bus, ticker)
            bundles = [await read_bundle(bus, each.release) for each in quarters]
            await asyncio.to_thread(_save, folder, ticker, quarters, bundles)


def _tickers(events: Iterable[Event]) -> list[str]:
    return sorted({each.release.ticker for each in events if isinstance(each, READS)})


def _save(
    folder: Path, ticker: str, quarters: list[Quarter], bundles: list[BundleAssembled | None]
) -> None:
    files = {"event.json": _json({"ticker": ticker, "filings": list(map(_filing, quarters))})}
    for quarter, assembled in zip(quarters, bundles, strict=True):
        name, about = _quarter_folder(quarter.release), msgspec.structs.asdict(quarter.release)
        if assembled:
            files["guidance.md"] = f"{assembled.bundle.get('guidance_history', '')}\n".encode()
            files[f"{name}/fetch_plan.json"] = _json(assembled.plan)
            files[f"{name}/context_bundle.json"] = _json(assembled.bundle)
        if prediction := quarter.prediction:
            result = about | {"live": quarter.live} | msgspec.to_builtins(prediction)
            files[f"{name}/prediction/result.json"] = _json(result)
        if prediction and quarter.move and quarter.feedback:
            feedback = _feedback(prediction, quarter.move, quarter.feedback)
            result = about | {"move": quarter.move, "feedback": feedback}
            files[f"{name}/attribution/result.json"] = _json(result)
    for name, data in files.items():
        write_if_changed(folder / name, data)


def _filing(quarter: Quarter) -> dict[str, object]:
    return {
        "accession": quarter.release.accession,
        "filed_8k": quarter.release.accepted_at,
        "folder": _quarter_folder(quarter.release),
        "move": quarter.move,
        "skipped": quarter.skipped,
    }


def _feedback(prediction: Prediction, move: Move, lesson: Lesson) -> dict[str, object]:
    def lines(part: str) -> list[str]:
        points = study_points(lesson, part)
        return [show_point(each) if each.facts else each.inference for _, each in points]

    return {
        "prediction_comparison": {
            "predicted_signal": prediction.signal,
            "predicted_direction": prediction.direction,
            "predicted_move_pct": prediction.move_pct,
            "actual_direction": move_direction(move.pct),
            "actual_move_pct": move.pct,
            "correct": is_hit(prediction, move),
        },
        "what_worked": lines("what_worked"),
        "what_failed": lines("what_failed"),
        "why": " ".join(lines("why")),
        "predictor_lessons": lines("lessons"),
        "planner_lessons": lines("planner_lessons"),
        "points": lesson.points,
    }


def _quarter_folder(release: Release) -> str:
    return _safe_name(f"{new_york_date(release.accepted_at)}_{release.accession}")


def _safe_name(text: str) -> str:
    """Escape text into one safe path component."""
    name = quote(text, safe="")
    return name if name[:1].isalnum() else f"_{name}"


def _json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"
