from datetime import timedelta

import msgspec
import pytest

from services.assistant.allowed_requests import ALLOWED_REQUESTS, Help, explain
from services.assistant.decide import Accepted, Case, check_intent
from services.assistant.replies import Reply, answered
from shared.events.base import Requester
from shared.events.control import DeskHalted
from shared.events.intents import Intent, IntentReceived
from tests.builders import NOW

HALT = DeskHalted(at=NOW, by=Requester(surface="cli", user_id="trader"), reason="fat finger")


def arriving(name="READ:STATUS", payload=None, arrival="second", **fields):
    kind, _, subtype = name.partition(":")
    fields = {"session_id": "ours", "timestamp": NOW, "payload": payload or {}} | fields
    intent = Intent(type=kind, subtype=subtype, **fields)
    return IntentReceived(at=NOW, intent_id="one", arrival=arrival, intent=intent)


def approval(**fields):
    sound = {"token": "right", "token_revision": 2, "last_known_state_hash": "now"}
    return arriving("APPROVE", {"signal_id": "spy"}, **sound | fields)


def verdict(received, **facts):
    usual = {"now": NOW, "session_status": "ACTIVE", "revision": 2, "state_hash": "now"}
    return check_intent(Case(received, **usual | facts), ALLOWED_REQUESTS)


FIRST = arriving(arrival="first")
TOLD = answered(Reply(["All is well."]), at=NOW, intent_id="one", arrival="first")


@pytest.mark.parametrize(
    ("received", "facts", "error", "cause"),
    [
        (arriving(), {"earlier": [FIRST]}, "DUPLICATE_INTENT", "still being worked on"),
        (approval(), {"earlier": [FIRST, TOLD], "halt": HALT}, "DUPLICATE_INTENT", "All is well."),
        (arriving(), {"session_status": None}, "DOCTRINE_REJECT", "No session"),
        (arriving(), {"session_status": "CLOSED"}, "DOCTRINE_REJECT", "CLOSED"),
        (arriving(), {"session_status": "CHECKPOINTED"}, "DOCTRINE_REJECT", "CHECKPOINTED"),
        (arriving("DISPATCH:RESUME"), {}, "DOCTRINE_REJECT", "MORNING_BRIEF"),
        (arriving("READ"), {}, "DOCTRINE_REJECT", "needs a subtype"),
        (arriving("READ:TRAIL"), {}, "SCHEMA_ERROR", "signal_id"),
        (arriving("READ:TRAIL", {"signal_id": 7}), {}, "SCHEMA_ERROR", "got `int`"),
        (arriving("DISPATCH:MORNING_BRIEF"), {"halt": HALT}, "HALTED", "fat finger"),
        (approval(), {"halt": HALT}, "HALTED", "fat finger"),
        (approval(), {"revision": 0}, "DOCTRINE_REJECT", "No card"),
        (approval(token="none", token_revision=None), {}, "DOCTRINE_REJECT", "no approval_token"),
        (approval(token="wrong"), {}, "DOCTRINE_REJECT", "wrong token"),
        (approval(token_revision=3), {}, "DOCTRINE_REJECT", "wrong token"),
        (approval(token_revision=1), {}, "STATE_CONFLICT", "revision 2 has replaced"),
        (approval(), {"state_hash": "moved"}, "STATE_CONFLICT", "has changed"),
        (approval(last_known_state_hash=None), {"state_hash": None}, "STATE_CONFLICT", "needs"),
        (approval(), {"now": NOW + timedelta(minutes=6)}, "TIMEOUT", "waited too long"),
        (msgspec.structs.replace(approval(), waited_seconds=301), {}, "TIMEOUT", "waited too long"),
    ],
)
def test_each_check_refuses_with_its_own_error_and_cause(received, facts, error, cause):
    refusal = verdict(received, **facts)

    assert refusal.error_type == error
    assert cause in "\n".join(refusal.lines)


@pytest.mark.parametrize(
    ("received", "halt", "name"),
    [
        (approval(), None, ("APPROVE", "TAKE")),
        (arriving(), HALT, ("READ", "STATUS")),
        (arriving("DISPATCH:CHECKPOINT"), HALT, ("DISPATCH", "CHECKPOINT")),
        (arriving("DISPATCH:QUERY_MEMORY", {"ticker": "SPY"}), HALT, ("QUERY_MEMORY", "SIGNALS")),
        (
            arriving("DISPATCH:QUERY_MEMORY", {"subtype": "lessons"}),
            None,
            ("QUERY_MEMORY", "LESSONS"),
        ),
    ],
)
def test_a_valid_intent_passes_and_a_halt_stops_only_what_acts(received, halt, name):
    passed = verdict(received, earlier=[received], halt=halt)

    assert isinstance(passed, Accepted)
    assert passed.name == name


def test_another_session_that_reuses_an_id_is_not_given_the_first_answer():
    refusal = verdict(arriving(session_id="theirs"), earlier=[FIRST, TOLD])

    assert refusal.error_type == "DUPLICATE_INTENT"
    assert "All is well." not in refusal.lines


def test_every_payload_refuses_a_key_that_it_does_not_know():
    for allowed in ALLOWED_REQUESTS.values():
        with pytest.raises(msgspec.ValidationError, match="unknown field"):
            msgspec.convert({"tickr": "SPY"}, allowed.payload)


def test_the_help_names_every_intent_within_one_summary():
    summary = answered(explain(Help()), at=NOW, intent_id="one", arrival="a").response.summary

    assert "…" not in summary
    assert all(kind in summary and subtype in summary for kind, subtype in ALLOWED_REQUESTS)
    assert "{signal_id,approval_token,reason?,choice?}" in explain(Help("take")).lines[0]
