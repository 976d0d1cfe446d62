"""Store a submission once. A refusal is answered here, and a halt is applied here."""

import asyncio

from services.assistant.decide import TO_RESUME, TRADER
from services.assistant.intake.schema import Parsed, Refused, is_halt, read_intent, safe_name
from services.assistant.replies import Reply, answered, failure
from shared.api import halt_switch
from shared.api.requests import Caller
from shared.bus import Bus, Transaction, transact
from shared.bus.archive.segments import ArchiveUnreadable
from shared.events.base import Event
from shared.events.intents import IntentAnswered, IntentEvent, IntentReceived, intent_trail

_FIXES = {
    "SCHEMA_ERROR": "Fix the intent and send it with a new intent_id",
    "DOCTRINE_REJECT": "READ:HELP, with a new intent_id",
    "PAYLOAD_TOO_LARGE": "Send a smaller payload with a new intent_id",
    "INFRA_ERROR": "Let the desk's user read the file, and send it again",
}


async def submit(bus: Bus, secret: str, data: bytes, *, name: str, arrival: str) -> str:
    """Store one submission once per `arrival`, and return the id under which it is answered."""
    parsed = await asyncio.to_thread(read_intent, data, secret)
    return await store(bus, parsed, name=name, arrival=arrival)


async def store(
    bus: Bus, parsed: Parsed | Refused, *, name: str, arrival: str, waited_seconds: float = 0
) -> str:
    intent_id = parsed.intent_id or safe_name(name)
    try:
        await _store_under(bus, intent_id, parsed, arrival, waited_seconds)
    except ArchiveUnreadable:
        if not is_halt(parsed):
            raise
        # Only the archive could say whether it is a resend, and in doubt it is safer to halt.
        intent_id = f"{intent_id}-{arrival}"
        await _store_under(bus, intent_id, parsed, arrival, waited_seconds)
    return intent_id


async def _store_under(
    bus: Bus, intent_id: str, parsed: Parsed | Refused, arrival: str, waited_seconds: float
) -> None:
    def answer(reply: Reply, session_id: str | None) -> IntentAnswered:
        return answered(
            reply, at=bus.clock(), intent_id=intent_id, arrival=arrival, session_id=session_id
        )

    async def decide(transaction: Transaction) -> list[Event]:
        earlier = await transaction.trail(intent_trail(intent_id))
        if any(isinstance(each, IntentEvent) and each.arrival == arrival for each in earlier):
            return []
        if isinstance(parsed, Refused):
            cause = f"The intent was not read, and nothing was done: {parsed.cause}."
            refusal = failure(parsed.error_type, cause, _FIXES[parsed.error_type])
            return [answer(refusal, parsed.session_id)]
        intent = parsed.intent
        received = IntentReceived(
            at=transaction.now(),
            intent_id=intent_id,
            arrival=arrival,
            intent=intent,
            waited_seconds=waited_seconds,
        )
        if intent.type != "HALT":
            return [received]
        return [received, answer(await _halt(bus, received, earlier), intent.session_id)]

    await transact(bus, decide)


async def _halt(bus: Bus, received: IntentReceived, earlier: list[Event]) -> Reply:
    """Only an earlier halt makes this one a resend: an id that was merely reused still halts."""
    halts = {
        e.arrival for e in earlier if isinstance(e, IntentReceived) and e.intent.type == "HALT"
    }
    if answers := [e for e in earlier if isinstance(e, IntentAnswered) and e.arrival in halts]:
        now = "halted" if await halt_switch.read_halt(bus) else "not halted"
        cause = f"This halt was sent before, so nothing was done. The desk is {now}."
        return failure(
            "DUPLICATE_INTENT",
            f"{cause} The first answer: {answers[0].response.summary}",
            "To halt again, send HALT with a new intent_id",
        )
    # With this id, a crash before the answer halts only once.
    caller = Caller(TRADER, request_id=f"halt-{received.intent_id}")
    halt_result = await halt_switch.halt(bus, caller, received.intent.payload.get("reason"))
    return Reply([halt_result.reply], next_actions=[TO_RESUME])
