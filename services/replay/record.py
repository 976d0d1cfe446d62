"""The record of signals, calls and grades, from a backtest's folder or the desk's own history.

A folder keeps it as JSON Lines: a header with the rules, then the events as the desk stores them.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Union

import msgspec

from shared.bus import Bus
from shared.bus.history import history
from shared.config.rules import Rules
from shared.core.errors import UserError
from shared.events import EVENTS
from shared.events.base import Event
from shared.events.outcomes import Grade, SignalGraded
from shared.events.recommendations import RecommendationMade
from shared.events.verdicts import SignalVerdict
from shared.views.scorecard import STREAMS
from shared.views.scorecard_signals import Idea, evolve

RECORD_FILE = "record.jsonl"
VERSION = 1

# Nobody answers a backtest's cards, so their expiries say nothing about the trader.
_FOLDER_STREAMS = frozenset(STREAMS) - {"decisions"}


class _Header(msgspec.Struct):
    version: int
    events: int
    rules: msgspec.Raw
    rules_text: str = ""
    ended_at: datetime | None = None


@dataclass(frozen=True)
class Record:
    events: Sequence[Event]  # In the order in which they were stored.
    rules: Rules | None = None  # A backtest's. The desk's may have changed at any time.
    rules_text: str = ""  # A backtest's rules file, as it was written.
    ended_at: datetime | None = None  # Where a backtest's clock stopped.

    @cached_property
    def verdicts(self) -> list[SignalVerdict]:
        return [each for each in self.events if isinstance(each, SignalVerdict)]

    @cached_property
    def cards(self) -> dict[str, RecommendationMade]:
        """The last revision of each card, by signal id."""
        return {e.subject: e for e in self.events if isinstance(e, RecommendationMade)}

    @cached_property
    def grades(self) -> dict[str, Grade]:
        return {e.subject: e.grade for e in self.events if isinstance(e, SignalGraded)}

    def ideas(self) -> list[Idea]:
        """The scorecard's rows, oldest first."""
        return list(ideas_in(self.events).values())


def ideas_in(events: Iterable[Event]) -> dict[str, Idea]:
    ideas: dict[str, Idea] = {}
    for event in events:
        if idea := evolve(ideas.get(subject := event.subject), event):
            ideas[subject] = idea
    return ideas


def record_of_run(
    events: Iterable[Event], rules: Rules, rules_text: str, ended_at: datetime
) -> Record:
    kept = [each for each in events if each.stream in _FOLDER_STREAMS]
    return Record(kept, rules, rules_text, ended_at)


def encode_record(record: Record) -> bytes:
    rules = msgspec.Raw(msgspec.json.encode(record.rules))
    header = _Header(VERSION, len(record.events), rules, record.rules_text, record.ended_at)
    return msgspec.json.Encoder().encode_lines([header, *record.events])


async def read_record(source: Bus | Path, streams: Collection[str] = STREAMS) -> Record:
    if isinstance(source, Path):
        return read_folder(source, streams)
    return Record([event async for page in history(source, streams=streams) for event in page])


def read_folder(folder: Path, streams: Collection[str] = STREAMS) -> Record:
    path = folder / RECORD_FILE
    kinds = tuple(kind for kind in EVENTS if kind.stream in _FOLDER_STREAMS)
    try:
        with path.open("rb") as file:
            header = msgspec.json.decode(file.readline(), type=_Header)
            if header.version > VERSION:
                raise UserError(f"{folder} was written by a newer version of Committee")
            events = list(map(msgspec.json.Decoder(Union[kinds]).decode, file))  # noqa: UP007
        rules = msgspec.json.decode(header.rules, type=Rules)
    except FileNotFoundError:
        if runs := sorted(str(each.parent) for each in folder.glob(f"*/{RECORD_FILE}")):
            raise UserError(f"{folder} holds runs: name one of {', '.join(runs)}") from None
        raise UserError(
            f"{folder} has no {RECORD_FILE}, so it is not a backtest's folder or is from an "
            'older version: run "committee backtest" with it as --out'
        ) from None
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UserError(f"{path} is damaged ({error}): run the backtest again") from None
    if len(events) != header.events:
        found = f"it has {len(events):,} of {header.events:,} events"
        raise UserError(f"{path} is damaged ({found}): run the backtest again")
    kept = [each for each in events if each.stream in streams]
    return Record(kept, rules, header.rules_text, header.ended_at)
