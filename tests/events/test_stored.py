"""What one release stored, every later one opens whole. Add to `stored.jsonl`; never edit it."""

import json
from pathlib import Path

import msgspec
import pytest

from shared.events import EVENTS
from shared.events.base import Event, tag_of
from shared.views.event_text import describe_event

SAMPLES = Path(__file__).with_name("stored.jsonl").read_text("utf-8").splitlines()
KINDS = {tag_of(kind): kind for kind in EVENTS}


def holds_all_of(new, old):
    """Fields may have been added, at any depth. None may be lost or changed."""
    if isinstance(old, dict):
        return all(key in new and holds_all_of(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds_all_of, new, old))
    return new == old


def concrete_kinds(base=Event):
    for kind in base.__subclasses__():
        if kind.__module__.startswith("shared.") and not kind.__subclasses__():
            yield kind
        yield from concrete_kinds(kind)


def test_every_kind_of_event_is_registered_and_has_a_sample():
    assert set(concrete_kinds()) == set(EVENTS)
    assert {json.loads(line)["type"] for line in SAMPLES} == set(KINDS)


@pytest.mark.parametrize("line", SAMPLES, ids=lambda line: json.loads(line)["type"])
async def test_a_stored_event_decodes_whole_and_has_a_description(real_bus, line):
    stored = json.loads(line)

    event = msgspec.json.decode(line, type=KINDS[stored["type"]])
    await real_bus.append(event)

    assert holds_all_of(json.loads(msgspec.json.encode(event)), stored)
    assert await real_bus.trail(event.subject) == [event]
    assert describe_event(event)
