import asyncio
from contextlib import suppress

import pytest

from services.assistant.response_files import worker as response_files
from services.assistant.sessions import lifecycle
from services.assistant.sessions.session import (
    CheckpointNotes,
    Session,
    checkpoint_events,
    header,
    session_of,
)
from shared.core.errors import Outage, UserError
from tests.assistant.answers import an_answer, session_file
from tests.builders import NOW
from tests.fakes.redis_proxy import LOADING, is_commit
from tests.processes import committee, committee_json
from tests.support import drained


def test_a_checkpoint_passes_on_the_last_five_snapshots_and_no_token():
    session = Session("first", NOW)
    for n in range(7):
        handover = CheckpointNotes(f"idea {n} OK-ABCDE-FGHIJ", cognitive_momentum="wary")
        events, _ = checkpoint_events(session, handover, NOW, "asked")
        session = session_of(events[1:])

    assert [each.hypothesis for each in session.snapshots] == [
        f"idea {n} [token]" for n in range(2, 7)
    ]
    assert header(session).lines[1:] == [
        "It inherits 5 snapshots.",
        "Hypothesis: idea 6 [token]",
        "Stance: wary",
    ]


async def test_of_two_checkpoints_at_once_one_is_refused(real_bus):
    first = await lifecycle.open_session(real_bus)

    both = (lifecycle.checkpoint(real_bus, first.id, CheckpointNotes(text)) for text in "ab")
    results = await asyncio.gather(*both, return_exceptions=True)

    assert {type(each) for each in results} == {Session, UserError}
    assert [s.status for s in await lifecycle.all_sessions(real_bus)] == ["CHECKPOINTED", "ACTIVE"]


async def test_the_default_session_is_the_active_one_that_was_last_used(real_bus, clock):
    older, newer = [await lifecycle.open_session(real_bus) for _ in range(2)]
    assert await lifecycle.last_used(real_bus) == newer

    clock.advance(seconds=1)
    await real_bus.append(an_answer("one", clock(), older.id))
    assert await lifecycle.last_used(real_bus) == older

    await lifecycle.close(real_bus, older.id)
    assert await lifecycle.last_used(real_bus) == newer


@pytest.mark.parametrize("step", ["before the commit", "after the commit", "between the files"])
async def test_a_checkpoint_is_whole_or_undone_after_a_crash(
    step, real_bus, proxy, proxied_bus, make_settings, start
):
    bus, settings = real_bus, make_settings()
    first = await lifecycle.open_session(bus)
    await response_files.write_sessions(bus, settings.data_dir, [first.id])
    commits_left = 0 if step == "before the commit" else 1

    async def refuse_later_commits(command):
        nonlocal commits_left
        commits_left -= is_commit(command)
        return LOADING if commits_left < 0 else None

    proxy.intercept = refuse_later_commits
    with suppress(Outage):
        successor = await lifecycle.checkpoint(proxied_bus, first.id, CheckpointNotes("gaps fill"))
    if step == "between the files":
        await response_files.write_sessions(bus, settings.data_dir, [successor.id])
    await start(bus, response_files.worker(settings))
    await drained(bus)

    files = [session_file(settings, each.id) for each in await lifecycle.all_sessions(bus)]
    if step == "before the commit":
        assert [file["status"] for file in files] == ["ACTIVE"]
    else:
        assert [file["status"] for file in files] == ["CHECKPOINTED", "ACTIVE"]
        assert files[0]["successor"] == files[1]["session_id"]
        assert files[1]["snapshots"][0]["hypothesis"] == "gaps fill"


async def test_a_sessions_file_follows_its_responses(real_bus, make_settings, start, clock):
    settings, session = make_settings(), await lifecycle.open_session(real_bus)
    await real_bus.append(an_answer("one", clock(), session.id, state_hash="abc"))
    clock.advance(seconds=3)
    await real_bus.append(an_answer("two", clock(), session.id), an_answer("x", clock(), "nobody"))

    await start(real_bus, response_files.worker(settings))
    await drained(real_bus)

    file = session_file(settings, session.id)
    assert (file["last_known_state_hash"], file["last_response_ts"]) == ("abc", clock().isoformat())
    assert len(list((settings.data_dir / "sessions").iterdir())) == 1


def test_the_commands_need_no_worker(redis_url, namespace, make_settings, monkeypatch):
    monkeypatch.setenv("REDIS_URL", redis_url)
    monkeypatch.setenv("COMMITTEE_NAMESPACE", namespace)

    assert "no session is active" in committee("session", "checkpoint").stderr
    first, other = (committee_json("session", "new")["session_id"] for _ in range(2))
    assert (
        "too long" in committee("session", "checkpoint", first, "--hypothesis", "x" * 1001).stderr
    )
    committee_json("session", "close", other)
    successor = committee_json("session", "checkpoint", "--question", "why?")["session_id"]

    expected = {first: "CHECKPOINTED", other: "CLOSED", successor: "ACTIVE"}
    assert {key: session_file(make_settings(), key)["status"] for key in expected} == expected
    assert {
        each["session_id"]: each["status"] for each in committee_json("session", "list")
    } == expected
