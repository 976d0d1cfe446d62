"""An assistant that asks for jobs of every kind and reports fills, as in the chaos run."""

import json
import uuid
from functools import partial

from ops.chaos.evidence import SentIntent
from ops.chaos.intents import intents_of_round
from ops.simulation.processes import Host, HostBus, Process
from services.assistant.intake.submit import submit
from shared.events.sessions import SessionOpened


async def send_intents(host: Host, sent: list[SentIntent]) -> None:
    def new_id() -> str:
        return str(uuid.UUID(int=host.faults.rng.getrandbits(128), version=4))

    async def send(fields: dict, process: Process) -> None:
        data, name = json.dumps(fields).encode(), fields["intent_id"]
        await submit(process.bus, "secret", data, name=name, arrival=name)

    await HostBus(host).append(opened := SessionOpened(at=host.time.now(), session_id=new_id()))
    for kind, subtype, payload in intents_of_round(0):
        sent.append(intent := SentIntent(new_id(), subtype, payload))
        now = host.time.now().isoformat()
        fields = {"type": kind, "session_id": opened.session_id, "timestamp": now}
        await host.request("assistant", partial(send, fields | intent._asdict()))
