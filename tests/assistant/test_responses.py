import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from services.assistant.replies import Reply, answered
from services.assistant.response_files import worker as response_files
from services.assistant.sessions import lifecycle
from tests.assistant.answers import an_answer, front_matter
from tests.support import drained, eventually, rewind


@pytest.fixture
def folder(make_settings):
    return make_settings().data_dir / "responses"


@pytest.fixture
async def store(real_bus, make_settings, start):
    await start(real_bus, response_files.worker(make_settings()))

    async def store(*answers):
        for answer in answers:
            await real_bus.append(answer)
            await drained(real_bus)

    return store


async def test_a_response_is_front_matter_and_its_detail_a_file_apart(store, folder, clock):
    answer = an_answer("Two cards", clock(), "s", "one", "abc", detail="All", next_actions=["READ"])

    await store(answer)

    front = front_matter(folder / "one.md")
    assert Path(front.pop("detail_path")).read_text() == "All\n"
    assert front == {
        "response_id": answer.response.response_id,
        "intent_id": "one",
        "status": "COMPLETE",
        "timestamp": clock().isoformat(),
        "summary": "Two cards",
        "bead_id": "@intent/one",
        "next_actions": ["READ"],
        "state_hash": "abc",
        "session_id": "s",
    }


async def test_text_cannot_break_out_of_the_front_matter(store, folder, clock):
    lines = ["x", "---", "status: FAILED", "a ------- b '\"\\ é", "timestamp: '2999-01-01'"]

    await store(answered(Reply(lines), at=clock(), intent_id="a---b", arrival="1"))

    front = front_matter(folder / "a---b.md")
    assert (front["status"], front["intent_id"]) == ("COMPLETE", "a---b")
    assert front["summary"].split("\n") == lines


async def test_the_latest_is_not_set_back_nor_taken_by_an_id(store, folder, clock):
    earlier = clock() - timedelta(seconds=1)
    late = [an_answer(name, earlier, intent_id=name) for name in ("response", "response_")]

    await store(an_answer("newest", clock()), *late)

    names = ("response.md", "response_.md", "response__.md")
    summaries = [front_matter(folder / name)["summary"] for name in names]
    assert summaries == ["newest", "response", "response_"]


async def test_a_replaced_response_is_kept_and_a_rewind_rebuilds_every_file(
    store, folder, real_bus, clock
):
    def files():
        return {path: path.read_bytes() for path in folder.parent.rglob("[!.]*.*[dl]")}

    session = await lifecycle.open_session(real_bus)
    await store(an_answer("begun", clock(), session.id, "job", status="PARTIAL"))
    clock.advance(seconds=1)
    await store(an_answer("done", clock(), session.id, "job"))
    before = files()

    assert front_matter(folder / "job.md")["summary"] == "done"
    assert [front_matter(path)["summary"] for path in (folder / ".archive").iterdir()] == ["begun"]

    shutil.rmtree(folder.parent)
    await rewind(real_bus)
    await eventually(lambda: files() == before)
