"""Reading the logs that events give, and those in a folder."""

import json

from services.projector.decide import LOGS, render_chunks


def render(events):
    chunks = list(render_chunks(events))
    return {log: b"".join(each.lines for each in chunks if each.log == log) for log in LOGS}


def lines_of(log, *events):
    return [json.loads(line) for line in render(events)[log].splitlines()]


def contents(folder):
    return {log: (folder / log).read_bytes() for log in LOGS if (folder / log).exists()}
