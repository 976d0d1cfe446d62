import ast
import math
from pathlib import Path

import pytest

from shared.api.decisions import decide, reevaluate
from shared.api.fills import record_fill
from shared.api.requests import Caller
from shared.core.errors import UserError
from shared.events import EVENTS
from shared.events.base import Requester
from shared.events.control import HaltEvent
from shared.events.outcomes import FillRecorded
from shared.events.regime import RegimePinned, RegimeUnpinned
from shared.events.requests import DecisionRequested, Request
from tests.builders import a_signal, received, recommended
from tests.support import stored

ROOT = Path(__file__).parents[2]
ME = Caller(Requester(surface="cli", user_id="me"))


def test_only_the_api_builds_the_event_of_a_command():
    commands = Request | HaltEvent | RegimePinned | RegimeUnpinned | FillRecorded
    names = {kind.__name__ for kind in EVENTS if issubclass(kind, commands)}

    builders = {
        path.parent.relative_to(ROOT).as_posix()
        for path in [*ROOT.glob("services/**/*.py"), *ROOT.glob("shared/api/*.py")]
        if any(f"{name}(" in path.read_text() for name in names)
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] in names
    }

    assert builders == {"shared/api"}


async def test_a_resent_command_is_stored_once_with_its_reason_on_one_line(bus):
    await bus.append(recommended())

    answers = [await decide(bus, ME, "sig_SPY", "PASS", "Too\n late") for _ in range(2)]

    [request] = await stored(bus, DecisionRequested)
    assert (answers, request.reason) == ([None, None], "Too late")


@pytest.mark.parametrize(
    ("command", "arguments", "cause"),
    [
        (decide, ("nobody", "TAKE"), "no signal has the id nobody"),
        (decide, ("@takes", "TAKE"), "no signal has the id @takes"),
        (decide, ("sig_SPY", "TAKE", "x" * 501), "up to 500 characters"),
        (reevaluate, ("sig_SPY", " "), "1 to 500 characters"),
        (record_fill, ("sig_SPY", 0, None, 1, False), "entry"),
        (record_fill, ("sig_SPY", math.nan, None, 1, False), "entry"),
        (record_fill, ("sig_SPY", 3, -1, 1, False), "exit"),
        (record_fill, ("sig_SPY", 3, math.inf, 1, False), "exit"),
        (record_fill, ("sig_SPY", 3, 0, 0, False), "quantity"),
        (record_fill, ("sig_SPY", 3, 0, 1.5, False), "whole numbers"),
    ],
)
async def test_bad_input_is_refused_and_nothing_is_stored(bus, command, arguments, cause):
    await bus.append(received())

    with pytest.raises(UserError, match=cause):
        await command(bus, ME, *arguments)

    assert await stored(bus) == [received()]


async def test_a_fill_of_a_future_is_worth_its_point_value(bus):
    await bus.append(
        received(a_signal("ES1!", id="es", asset="future")),
        received(a_signal("FDAX1!", id="dax", asset="future")),
    )

    assert (await record_fill(bus, ME, "es", 6000, 5980, 2, False))[0].profit_usd == -2000
    with pytest.raises(UserError, match="point value of FDAX1! is not known"):
        await record_fill(bus, ME, "dax", 6000, 5980, 2, False)
