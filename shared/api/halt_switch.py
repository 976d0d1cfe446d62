"""Halt and resume. The caller commits the change itself, so no worker needs to be running."""

from typing import NamedTuple

from shared.api.requests import Caller
from shared.bus import Bus, Transaction
from shared.core.errors import UserError
from shared.events.control import HALT_TRAIL, DeskHalted, DeskResumed, HaltEvent
from shared.events.notices import NoticeRequested
from shared.events.requests import MAX_REASON_CHARS
from shared.formats.text import flattened
from shared.views.halt import AFTER_A_HALT, WHILE_HALTED, active_halt, show_halt


class HaltResult(NamedTuple):
    halt: DeskHalted | None  # The one that is now in force.
    changed: bool

    @property
    def reply(self) -> str:
        if self.halt is None:
            return f"Resumed. {AFTER_A_HALT}" if self.changed else "The desk is not halted."
        if self.changed:
            return f"Halted. {WHILE_HALTED}"
        return f"Already halted {show_halt(self.halt)}. Nothing was changed."

    def as_json(self) -> dict[str, object]:
        return {"halted": self.halt is not None, **self._asdict(), "reply": self.reply}


async def read_halt(reader: Transaction | Bus) -> DeskHalted | None:
    """A transaction that reads this commits only if there was no halt or resume meanwhile."""
    return active_halt(await reader.trail(HALT_TRAIL, last=1))


async def halt(bus: Bus, caller: Caller, reason: object = None) -> HaltResult:
    text = _read_reason(reason)
    event = DeskHalted(at=bus.clock(), by=caller.by, request_id=caller.request_id, reason=text)
    return await _switch(bus, event, f"Halted {show_halt(event)}.\n{WHILE_HALTED}")


async def resume(bus: Bus, caller: Caller) -> HaltResult:
    event = DeskResumed(at=bus.clock(), by=caller.by, request_id=caller.request_id)
    return await _switch(bus, event, f"Resumed by {caller.by.label}.\n{AFTER_A_HALT}")


async def _switch(bus: Bus, event: HaltEvent, text: str) -> HaltResult:
    wanted = active_halt([event])
    title = "The desk is halted" if wanted else "The desk has resumed"
    notice = NoticeRequested(at=event.at, topic="halt", title=title, text=text)
    while True:
        transaction = Transaction(bus)
        halts, same_request = (await transaction.trails(event.trails, last=1)).values()
        current = active_halt(halts)
        if same_request:
            # Another replica received the same command, and a later one may have undone it.
            return HaltResult(current, changed=bool(current) == bool(wanted))
        if bool(current) == bool(wanted):
            return HaltResult(current, changed=False)
        if await bus.commit([event, notice], guards=transaction.guards):
            return HaltResult(wanted, changed=True)


def _read_reason(text: object) -> str | None:
    if text is None:
        return None
    if not isinstance(text, str) or len(text) > MAX_REASON_CHARS:
        raise UserError(
            f"the reason must be text of up to {MAX_REASON_CHARS} characters, so nothing was halted"
        )
    return flattened(text) or None
