"""Which trails must survive a loss of history, and the text of the alarm."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

from shared.events.base import Event
from shared.events.control import HALT_TRAIL, RULES_TRAIL, DeskHalted
from shared.events.decisions import PASSES_TRAIL, TAKES_TRAIL, DecisionMade
from shared.events.health_records import Reattached
from shared.events.model_calls import CallEvent, budget_trail
from shared.events.regime import PIN_TRAIL, REGIME_TRAIL, RegimePinned
from shared.events.verdicts import SignalAdmitted, day_trail
from shared.formats.text import counted, one_line
from shared.formats.times import show_time
from shared.views.halt import show_halt

FIX = (
    "Compare your last cards and Takes with decision_log.jsonl and your broker, and then end this "
    "alarm: committee acknowledge"
)

_TAKES, _ADMISSIONS = 50, 200  # How many of each are copied.
_TAKES_NAMED, _STREAMS_NAMED = 5, 8


def safety_trails(now: datetime) -> dict[str, int]:
    """The trails that limits depend on, and how many of the last events of each to copy."""
    return _safety_trails_on(now.astimezone(UTC).date())


@lru_cache(1)  # Every process asks each second.
def _safety_trails_on(today: date) -> dict[str, int]:
    trails = {HALT_TRAIL: 1, PIN_TRAIL: 1, REGIME_TRAIL: 1, TAKES_TRAIL: _TAKES}
    trails |= {PASSES_TRAIL: _TAKES, RULES_TRAIL: 1}
    for day in (today + timedelta(days=n) for n in (-1, 0, 1)):  # The trader's, in any time zone.
        trails[day_trail(day)] = _ADMISSIONS
        trails[budget_trail(day)] = trails[budget_trail(day, of_jobs=True)] = 1
    return trails


def describe(
    entries: Mapping[str, int], copied: Sequence[Event], segments: Reattached, now: datetime
) -> str:
    """The text of the alarm. `copied` are the lost events that were restored from a copy."""
    parts = [f"Noticed {show_time(now)}.", _show_entries(entries)]
    if kept := list(_show_copied(copied, now)):
        parts.append(f"Among them, and still counted from a copy: {'; '.join(kept)}.")
    if segments.recorded:
        parts.append("The archive can be read as before.")
    if segments.left_out:
        parts.append(
            f"The archive's last {counted(segments.left_out, 'segment')} did not fit this history: "
            "the files are kept, and are no longer read."
        )
    return " ".join([*parts, "The logs keep their lines."])


def _show_entries(entries: Mapping[str, int]) -> str:
    if not entries:
        return "No stream is known to have lost an entry, but the very latest may have gone."
    largest = sorted(entries, key=lambda stream: (stream != "decisions", -entries[stream]))
    named = [
        f"{f'{entries[stream]:,}' if entries[stream] else 'some'} of {stream}"
        for stream in largest[:_STREAMS_NAMED]
    ]
    if others := largest[_STREAMS_NAMED:]:
        named.append(f"{sum(entries[stream] for stream in others):,} of other streams")
    return f"Entries lost: {', '.join(named)}."


def _show_copied(events: Sequence[Event], now: datetime) -> Iterator[str]:
    decisions = [each for each in events if isinstance(each, DecisionMade)]
    if takes := [each for each in decisions if each.request.decision == "TAKE"]:
        named = [
            f"{each.card.signal.named_idea} {each.subject}" for each in takes[::-1][:_TAKES_NAMED]
        ]
        more = ", and earlier ones" if len(takes) > _TAKES_NAMED else ""
        count = ("at least " if len(takes) >= _TAKES else "") + counted(len(takes), "Take")
        yield f"{count} ({', '.join(named)}{more})"
    if passes := len(decisions) - len(takes):
        yield counted(passes, "passed card")
    for event in events:
        if isinstance(event, DeskHalted):
            yield one_line(f"the halt {show_halt(event)}", 200)
        elif isinstance(event, RegimePinned) and event.until > now:
            yield "the regime's pin"
    if admissions := sum(isinstance(each, SignalAdmitted) for each in events):
        yield f"{counted(admissions, 'admission')} under the daily cap"
    if any(isinstance(each, CallEvent) for each in events):
        yield "the day's spending on models"
