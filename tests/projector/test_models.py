import json
import re
from pathlib import Path

import duckdb
from msgspec.structs import replace

from services.projector.decide import CALL_LOG, COMMITTEE_LOG, DECISION_LOG
from services.projector.worker import catch_up, project
from shared.events.decisions import RevisionRefused
from shared.events.options import OptionIdea
from shared.events.recommendations import SeatResult, Usage
from shared.events.requests import RevisionRequested
from shared.views.model_spending import JobBudget
from tests.approvals.cards import TRADER, click, played
from tests.builders import NOW, recommended
from tests.fakes.models import Fault, fake_models, in_turn
from tests.llm.questions import FOR_A_JOB, GOOD, PRICED, card_client, job_client
from tests.projector.logs import contents, lines_of, render
from tests.support import stored


async def test_each_request_to_a_model_has_a_line(real_bus, make_settings, tmp_path):
    (rules := tmp_path / "rules.toml").write_text(PRICED)
    async with fake_models(in_turn(Fault(504), GOOD)) as server:
        settings = make_settings(COMMITTEE_LLM="openai:small", COMMITTEE_RULES=rules, **server.env)
        async with card_client(real_bus, settings) as ask:
            await ask()

    lost, answered = lines_of(CALL_LOG, *await stored(real_bus))

    assert (lost["outcome"], lost["cost_usd"], lost["input_tokens"]) == ("busy", None, None)
    assert lost["counted_usd"] > answered["counted_usd"]
    assert isinstance(answered.pop("latency_ms"), int)
    assert answered == {
        "timestamp": "2026-03-10T15:00:00Z",
        "call_id": "2026-03-10/2",
        "signal_id": "sig_SPY",
        "job_id": None,
        "documents": [],
        "agent": "TORO",
        "model": "openai:small",
        "prompt_hash": "abc123",
        "input_tokens": 1000,
        "output_tokens": 100,
        "cost_usd": 0.003,
        "counted_usd": 0.003,
        "price": "own",
        "outcome": "ok",
        "failure": None,
    }


async def test_the_documented_queries_tell_who_used_which_document_and_what_each_run_cost(
    real_bus, make_settings, tmp_path, clock, monkeypatch
):
    (rules := tmp_path / "rules.toml").write_text(PRICED)
    async with fake_models(in_turn(GOOD)) as server:
        settings = make_settings(COMMITTEE_LLM="openai:small", COMMITTEE_RULES=rules, **server.env)
        async with card_client(real_bus, settings) as ask:
            await ask()
        clock.advance(days=31)  # The older month's file has no job and no document in it.
        async with job_client(real_bus, settings, JobBudget(9, 1)) as ask:
            await ask("one", FOR_A_JOB._replace(documents=("10-K.pdf", "call.txt")))
            await ask("one", FOR_A_JOB._replace(agent="verifier", documents=("10-K.pdf",)))
            await ask("two")
    (logs := tmp_path / "logs").mkdir()
    await project(real_bus, logs)
    page = (Path(__file__).parents[2] / "docs/reference/logs.md").read_text()
    monkeypatch.chdir(logs)

    with duckdb.connect() as db:
        view, used, cost = re.search(r"```sql\n(.*);\n```", page, re.S)[1].split(";")
        db.execute(view)

        assert db.sql(used).fetchall() == [
            ("one", "10-K.pdf", "fundamental", 1),
            ("one", "10-K.pdf", "verifier", 1),
            ("one", "call.txt", "fundamental", 1),
        ]
        assert db.sql(cost).fetchall() == [("one", 2, 0.006), ("two", 1, 0.003)]
    assert len(list(logs.glob("agent_calls*"))) == 2
    assert "@job" not in (logs / CALL_LOG).read_text()


def test_a_committee_line_says_who_sat_and_what_it_cost():
    made = recommended(
        revision=2,
        seat_results=(
            SeatResult(seat="TORO", model="openai:a", prompt_hash="1", removed=2),
            SeatResult(
                seat="PIVOT", model="openai:b", prompt_hash="2", failure="the reply was cut off"
            ),
        ),
        usage=Usage(calls=3, input_tokens=900, output_tokens=100, usd=None),
        options=OptionIdea(lines=("No usable chain.",)),
    )

    [line] = lines_of(COMMITTEE_LOG, made)

    assert line["models"] == {"TORO": "openai:a", "PIVOT": "openai:b"}
    assert (line["revision"], line["model_calls"], line["tokens"]) == (2, 3, 1000)
    assert (line["cost_usd"], line["struck"]) == (None, {"TORO": 2})
    assert line["fallback_seats"] == {"PIVOT": "the reply was cut off"}
    assert set(line["options"]) == set(OptionIdea.__struct_fields__) - {"lines"}


def test_a_decision_names_its_revision_and_an_objection_is_no_decision():
    objection = RevisionRequested(
        at=NOW, request_id="r", by=TRADER, signal_id="sig_SPY", objection="Too tight"
    )
    refused = RevisionRefused(at=NOW, request=objection, reply="No.", cause="decided")

    story = played(recommended(), replace(click("PASS"), revision=1))

    assert [line["revision"] for line in lines_of(DECISION_LOG, *story, objection, refused)] == [1]


async def test_logs_of_the_version_before_are_brought_up_to_date_with_no_backups(bus, tmp_path):
    folder, story = tmp_path / "logs", played(recommended(), click("PASS"))
    await bus.append(*story)
    await project(bus, folder)
    current = contents(folder)
    (folder / CALL_LOG).unlink()
    for log in (COMMITTEE_LOG, DECISION_LOG):
        (folder / log).write_bytes(re.sub(rb'(.*),"revision":.*', rb"\1}", current[log]))
    sizes = {log: len(lines) for log, lines in contents(folder).items()}
    (folder / ".logs.json").write_text(json.dumps({"format": 2, "cursor": {}, "sizes": sizes}))

    await catch_up(bus, folder)

    assert contents(folder) == current
    assert current[DECISION_LOG] == render(story)[DECISION_LOG]
    assert list(folder.glob("*.bak")) == []
