import asyncio

import pytest

from services.assistant.intake.submit import submit
from shared.api import halt_switch
from shared.api.requests import Caller
from shared.core.errors import Outage
from shared.events.base import Requester
from shared.events.control import DeskHalted
from shared.events.intents import IntentAnswered, IntentReceived
from tests.assistant.intent_files import SECRET, SESSION, a_halt, an_id, an_intent
from tests.fakes.redis_proxy import LOADING, commits
from tests.support import stored

TRADER = Requester(surface="cli", user_id="trader")


async def send(bus, text, arrival="first", name="intent.yaml"):
    return await submit(bus, SECRET, text.encode(), name=name, arrival=arrival)


async def test_an_arrival_is_stored_once_and_a_resend_again(bus):
    ids = await asyncio.gather(*(send(bus, an_intent(), arrival) for arrival in "aaab"))

    assert ids == [an_id()] * 4
    assert sorted(event.arrival for event in await stored(bus, IntentReceived)) == ["a", "b"]


async def test_a_refusal_goes_to_the_session_that_sent_it(bus):
    await send(bus, an_intent(more="payload: ["))

    [answer] = await stored(bus)
    assert (answer.intent_id, answer.session_id) == (an_id(), SESSION)
    assert (answer.response.status, answer.response.error_type) == ("FAILED", "SCHEMA_ERROR")


async def test_with_no_id_the_answer_is_under_a_safe_form_of_the_name(bus):
    assert await send(bus, "?", name="../my plan\udcff.yaml") == "_my_plan_.yaml"


async def test_a_halt_is_applied_recorded_and_answered_however_long_its_reason(bus):
    await send(bus, a_halt(reason="why " * 5_000))

    assert (await halt_switch.read_halt(bus)).reason.startswith("why why")
    assert len(await stored(bus, IntentReceived)) == 1
    [answer] = await stored(bus, IntentAnswered)
    assert answer.response.summary.startswith("Halted.")


@pytest.mark.parametrize("already_halted", [False, True])
async def test_a_resent_halt_does_not_undo_a_resume(bus, already_halted):
    if already_halted:
        await halt_switch.halt(bus, Caller(TRADER))
    await send(bus, a_halt())
    await halt_switch.resume(bus, Caller(TRADER))

    await send(bus, a_halt())
    await send(bus, a_halt(), arrival="second")

    assert await halt_switch.read_halt(bus) is None
    _, second = await stored(bus, IntentAnswered)
    assert second.response.error_type == "DUPLICATE_INTENT"
    assert "The desk is not halted. The first answer:" in second.response.summary


async def test_a_halt_under_the_id_of_something_else_still_halts(bus):
    await send(bus, an_intent())
    await send(bus, a_halt(), arrival="second")

    assert await halt_switch.read_halt(bus)


async def test_a_crash_between_a_halt_and_its_answer_halts_once(real_bus, proxy, proxied_bus):
    async def refuse_the_answer(command):
        return LOADING if commits(IntentAnswered, command) else None

    proxy.intercept = refuse_the_answer
    with pytest.raises(Outage):
        await send(proxied_bus, a_halt())
    assert (await halt_switch.resume(real_bus, Caller(TRADER))).changed
    await send(real_bus, a_halt())

    assert (
        len(await stored(real_bus, DeskHalted)) == len(await stored(real_bus, IntentAnswered)) == 1
    )


async def test_an_unknown_type_is_rejected(bus):
    await send(bus, an_intent(kind="RESUME"))

    [answer] = await stored(bus)
    assert (answer.session_id, answer.response.error_type) == (SESSION, "DOCTRINE_REJECT")


async def test_a_file_that_would_outgrow_an_event_is_refused(bus):
    quotes = '"' * 600_000  # Each takes two bytes in JSON.

    await send(bus, an_intent(more=f"payload:\n  x: a{quotes}\n"))

    [answer] = await stored(bus)
    assert (answer.intent_id, answer.response.error_type) == (an_id(), "PAYLOAD_TOO_LARGE")
