"""Two events and a worker, with no trading in them."""

import asyncio
import os
import sys
from typing import ClassVar

from shared.bus import Bus, Worker, consume
from shared.events.base import Event
from shared.events.bus_events import AnswerRecorded, EntryDeadLettered
from tests.builders import NOW
from tests.support import QUICK


class Ping(Event, frozen=True, kw_only=True, tag="ping.v1"):
    stream: ClassVar[str] = "pings"
    name: str

    @property
    def subject(self):
        return self.name


class Pong(Event, frozen=True, kw_only=True, tag="pong.v1"):
    stream: ClassVar[str] = "pongs"
    name: str

    @property
    def subject(self):
        return self.name

    @property
    def trails(self):
        return (self.name, "@pongs")


TOYS = (Ping, Pong, AnswerRecorded, EntryDeadLettered)


def ping(name, at=NOW):
    return Ping(at=at, name=name)


def pong(name, at=NOW):
    return Pong(at=at, name=name)


async def answer(step):
    return [pong(event.name) for event in step.events]


def echo(handle=answer, **options):
    return Worker("echo", (Ping,), handle, **options)


async def _die_of_poison(url, namespace):
    async def handle(step):
        if any(event.name == "poison" for event in step.events):
            os._exit(9)
        return await answer(step)

    async with Bus(url, namespace, events=TOYS) as bus:
        await consume(bus, echo(handle, batch=10), QUICK)


if __name__ == "__main__":
    asyncio.run(_die_of_poison(*sys.argv[1:]))
