"""An assistant that asks for the desk's status and for what-if jobs."""

import asyncio
import json
import uuid

from ops.chaos.evidence import SentIntent
from ops.simulation.processes import CONFIG, HostBus, Process
from services.assistant.intake.submit import submit
from shared.bus.consumer import Consumer
from shared.events.sessions import SessionOpened

_INTENTS = (
    ("READ", "STATUS", {}),
    ("DISPATCH", "WHATIF", {"rules": {"gates": {"min_score": 80}}}),
)


async def send_intents(process: Process, sent: list[SentIntent]) -> None:
    rng, bus = process.host.faults.rng, HostBus(process.host)

    def new_id() -> str:
        return str(uuid.UUID(int=rng.getrandbits(128), version=4))

    async def send(fields: dict) -> None:
        data, name = json.dumps(fields).encode(), fields["intent_id"]
        await process.complete(lambda: submit(process.bus, "secret", data, name=name, arrival=name))

    await bus.append(opened := SessionOpened(at=bus.clock(), session_id=new_id()))
    for kind, subtype, payload in _INTENTS:
        await asyncio.sleep(rng.uniform(0, 7200))
        await Consumer(bus, "replay", (), CONFIG.lease).beat()  # A job needs a running worker.
        sent.append(intent := SentIntent(new_id(), subtype, payload))
        fields = {
            "type": kind,
            "session_id": opened.session_id,
            "timestamp": bus.clock().isoformat(),
        }
        await send(fields | intent._asdict())
