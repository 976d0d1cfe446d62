"""From a submission to its answer, with two replicas of the assistant throughout."""

import asyncio
import uuid
from dataclasses import replace

import msgspec
import pytest
import yaml

from services.approvals import worker as approvals
from services.assistant import dispatch
from services.assistant import worker as assistant
from services.assistant.intake.schema import MAX_PAYLOAD_BYTES
from services.assistant.intake.submit import submit
from services.assistant.mcp.conversation import Conversation
from services.assistant.queries.base import Sources
from services.assistant.respond import state_hash
from services.assistant.response_files import worker as response_files
from services.briefing import worker as briefing_worker
from services.cli.wiring import Wiring
from services.projector.log_lines import audit_line
from services.replay import worker as replay
from shared.api import halt_switch
from shared.api.approval_tokens import token_for
from shared.api.requests import Caller
from shared.bus import Worker, consume
from shared.bus.consumer import hosts_running
from shared.config.llm import no_model
from shared.config.rules import AssistantRules, Rules
from shared.core.errors import Outage
from shared.events.base import Requester
from shared.events.bus_events import EntryDeadLettered
from shared.events.decisions import DecisionMade
from shared.events.earnings_studies import StudyArguments
from shared.events.intents import IntentAnswered, IntentDispatched, IntentDue, intent_trail
from shared.events.jobs import JobFinished, JobRequested
from shared.events.notices import NoticeRequested
from shared.events.requests import DecisionRequested
from shared.events.research import ResearchArguments
from shared.events.sessions import SessionCheckpointed, SessionOpened
from tests.builders import a_signal, observed, recommended
from tests.option_cards import option_card
from tests.support import QUICK, arrival, drained, eventually, rewind, stored

OURS, THEIRS = str(uuid.UUID(int=1)), str(uuid.UUID(int=2))
TRADER = Requester(surface="cli", user_id="trader")
SPY = a_signal(id="spy")
FAST_HEARTBEAT = replace(QUICK, heartbeat=0)  # Or a clock jump would make workers look dead.


class Desk:
    def __init__(self, bus, settings, start):
        self.bus, self.settings, self.start = bus, settings, start

    async def describe_book(self):
        return ["No positions"]

    async def open(self):
        await self.bus.append(
            *(SessionOpened(at=self.bus.clock(), session_id=each) for each in (OURS, THEIRS))
        )
        sources = Sources(self.bus, self.settings, lambda: self.describe_book())
        for _ in range(2):
            await self.start(self.bus, assistant.worker(sources))
        return self

    async def run(self, worker):
        task = await self.start(self.bus, worker, FAST_HEARTBEAT)
        await eventually(lambda: hosts_running(self.bus, worker.group))
        return task

    async def send(self, name, payload=None, **fields):
        kind, _, subtype = name.partition(":")
        intent = {"intent_id": str(uuid.uuid4()), "session_id": OURS, "type": kind}
        intent |= {"subtype": subtype, "timestamp": self.bus.clock(), "payload": payload or {}}
        data = yaml.dump(intent | fields, Dumper=yaml.CSafeDumper).encode()
        secret = self.settings.desk_token()
        return await submit(self.bus, secret, data, name="a.yaml", arrival=uuid.uuid4().hex)

    async def answers(self, intent_id, count=1):
        async def enough():
            trail = await self.bus.trail(intent_trail(intent_id))
            found = [each for each in trail if isinstance(each, IntentAnswered)]
            return found if len(found) >= count else None

        return await eventually(enough)

    async def ask(self, name, payload=None, **fields):
        return (await self.answers(await self.send(name, payload, **fields)))[0].response

    def token(self, revision=1):
        return token_for(self.settings.desk_token(), "spy", revision)

    async def approve(self, subtype="TAKE", known=None, **payload):
        known = known or (await self.ask("READ:CARDS")).state_hash
        payload = {"signal_id": "spy", "approval_token": self.token()} | payload
        return await self.send(f"APPROVE:{subtype}", payload, last_known_state_hash=known)

    async def is_unchanged_by_a_rewind(self):
        await drained(self.bus)
        before = await stored(self.bus)
        await rewind(self.bus)
        await drained(self.bus)
        return await stored(self.bus) == before


@pytest.fixture
def unopened(real_bus, make_settings, start):
    return Desk(real_bus, make_settings(), start)


@pytest.fixture
async def desk(unopened):
    return await unopened.open()


def idle(group, reads):
    """A worker that has a heartbeat, and does nothing."""

    async def handle(_):
        return []

    return Worker(group, (reads,), handle)


def approvals_without_quotes():
    """No monitor runs here, so the real worker would wait for a price at each click."""

    async def handle(step):
        return await approvals.settle_card(step, step.event.subject, Rules(), expect_quote=False)

    return Worker("approvals", (DecisionRequested,), handle)


async def fail(*_):
    raise RuntimeError("out of paper")


async def hang(*_):
    await asyncio.Event().wait()


async def test_five_bad_intents_get_five_typed_errors(desk):
    used = await desk.send("READ:HELP")
    await desk.answers(used)
    await desk.bus.append(recommended(SPY))

    asked = [
        await desk.send("DISPATCH:WHATIF", {"rules": {"gates": {"min_scor": 70}}}),
        await desk.send("READ:STATUS", session_id=str(uuid.uuid4())),
        await desk.send("READ:STATUS", {"filler": "a" * 2**21}),
        await desk.approve(known="0123456789ab"),
    ]
    answers = [(await desk.answers(each))[0].response for each in asked]
    answers.append(
        (await desk.answers(await desk.send("READ:HELP", intent_id=used), 2))[1].response
    )

    assert [(each.status, each.error_type) for each in answers] == [
        ("FAILED", "SCHEMA_ERROR"),
        ("FAILED", "DOCTRINE_REJECT"),
        ("FAILED", "PAYLOAD_TOO_LARGE"),
        ("STATE_CONFLICT", "STATE_CONFLICT"),
        ("FAILED", "DUPLICATE_INTENT"),
    ]
    assert await stored(desk.bus, JobRequested | DecisionRequested) == []


@pytest.mark.parametrize(("spare", "error"), [(1, "SCHEMA_ERROR"), (0, "PAYLOAD_TOO_LARGE")])
async def test_a_payload_just_under_the_limit_reaches_the_checks(desk, spare, error):
    filler = "a" * (MAX_PAYLOAD_BYTES - len('{"filler":""}') - spare)

    response = await desk.ask("READ:STATUS", {"filler": filler})

    assert (response.error_type, "`filler`" in response.summary) == (error, bool(spare))


async def test_the_morning_briefing_comes_through_an_intent(desk):
    sources = Wiring(desk.bus, desk.settings).briefing_sources()
    await desk.start(
        consume(desk.bus, briefing_worker.worker(desk.bus, desk.settings, sources), QUICK)
    )
    await eventually(lambda: hosts_running(desk.bus, "briefing"))

    [answer] = await desk.answers(await desk.send("DISPATCH:MORNING_BRIEF"))

    [job] = await stored(desk.bus, JobFinished)
    assert (answer.response.status, answer.response.summary) == ("COMPLETE", job.summary)
    assert answer.response.state_hash == await state_hash(desk.bus)
    report = (desk.settings.data_dir / answer.file).read_text()
    assert all(f"# {part}" in report for part in ("Health", "Alerts", "Violations"))
    assert await desk.is_unchanged_by_a_rewind()


async def test_a_what_if_is_tried_by_the_replay_worker(desk):
    await desk.run(replay.worker(desk.settings))

    response = await desk.ask("DISPATCH:WHATIF", {"rules": {"gates": {"min_score": 70}}})

    assert response.status == "COMPLETE"
    assert "60 to 70" in response.summary


async def test_research_is_asked_in_the_assistants_name_and_its_failure_is_reported(desk, clock):
    await desk.run(idle("research", JobRequested))
    intent_id = await desk.send("DISPATCH:RESEARCH", {"question": "Why?", "intake": "0" * 12})
    [job] = await arrival(desk.bus, JobRequested)

    cause = no_model("RESEARCH")
    await desk.bus.append(
        JobFinished(at=clock(), job_id=job.job_id, kind=job.kind, summary=cause, failure=cause)
    )

    arguments, [answer] = (
        msgspec.convert(job.arguments, ResearchArguments),
        await desk.answers(intent_id),
    )
    assert (job.kind, arguments.intake, arguments.by.surface) == ("research", "0" * 12, "assistant")
    assert (answer.response.error_type, answer.response.summary) == ("INFRA_ERROR", cause)


@pytest.mark.parametrize("extra", [{"by": {"surface": "cli", "user_id": "a"}}, {"intake": "../a"}])
async def test_research_takes_no_asker_and_no_path(desk, extra):
    response = await desk.ask("DISPATCH:RESEARCH", {"question": "Why?"} | extra)

    assert (response.error_type, await stored(desk.bus, JobRequested)) == ("SCHEMA_ERROR", [])


async def test_an_earnings_study_is_asked_in_the_assistants_name_and_summarised(desk, clock):
    await desk.run(idle("earnings", JobRequested))
    intent_id = await desk.send("DISPATCH:EARNINGS", {"ticker": "ACME", "live": True})
    [job] = await arrival(desk.bus, JobRequested)

    await desk.bus.append(JobFinished(at=clock(), job_id=job.job_id, kind=job.kind, summary="Up."))

    study, [answer] = msgspec.convert(job.arguments, StudyArguments), await desk.answers(intent_id)
    assert (study.ticker, study.live, study.by.surface) == ("ACME", True, "assistant")
    assert (job.kind, answer.response.summary) == ("earnings", "Up.")
    refused = await desk.ask("DISPATCH:EARNINGS", {"ticker": "ACME", "accession": "../1"})
    assert refused.error_type == "SCHEMA_ERROR"


async def test_a_worker_that_throws_is_an_infra_error_and_no_hang(desk):
    await desk.run(Worker("briefing", (JobRequested,), fail))

    response = await desk.ask("DISPATCH:MORNING_BRIEF")

    assert response.error_type == "INFRA_ERROR"
    assert "out of paper" in response.summary
    assert [each.worker for each in await stored(desk.bus, EntryDeadLettered)] == ["briefing"]


@pytest.mark.parametrize("error", [RuntimeError, Outage])
async def test_a_query_that_breaks_is_answered_too(desk, error):
    async def read(*_):
        raise error("out of paper")

    desk.describe_book = read

    response = await desk.ask("READ:POSITIONS")

    assert (response.error_type, "out of paper" in response.summary) == ("INFRA_ERROR", True)


async def test_a_halted_desk_dispatches_nothing_and_can_still_be_read(desk):
    await halt_switch.halt(desk.bus, Caller(TRADER))

    assert (await desk.ask("DISPATCH:MORNING_BRIEF")).error_type == "HALTED"
    assert (await desk.ask("READ:POSITIONS")).status == "COMPLETE"
    assert await stored(desk.bus, JobRequested) == []


async def test_a_long_job_answers_partial_and_then_finally_once(desk, clock, monkeypatch):
    await desk.run(idle("briefing", JobRequested))
    intent_id = await desk.send("DISPATCH:MORNING_BRIEF")
    [job] = await arrival(desk.bus, JobRequested)

    monkeypatch.setattr(dispatch, "START_UP_SECONDS", 20)  # For the next heartbeat.
    clock.advance(minutes=5)
    [interim] = await desk.answers(intent_id)
    done = JobFinished(
        at=clock(), job_id=job.job_id, kind=job.kind, summary="Done", result={"a": 1}
    )
    await desk.bus.append(*await stored(desk.bus, IntentDue), done, done)
    await drained(desk.bus)

    assert (interim.response.status, interim.response.job_id) == ("PARTIAL", job.job_id)
    [_, final] = await desk.answers(intent_id)
    assert (final.response.status, final.detail) == ("COMPLETE", "a: 1\n")
    assert await desk.is_unchanged_by_a_rewind()


async def test_a_job_with_no_worker_says_so_and_stays_queued(desk):
    response = await desk.ask("DISPATCH:WHATIF", {"rules": {"gates": {"min_score": 70}}})
    assert (response.error_type, "stays queued" in response.summary) == ("INFRA_ERROR", True)

    await desk.run(replay.worker(desk.settings))
    await arrival(desk.bus, JobFinished)

    assert "60 to 70" in (await desk.ask("READ:JOB", {"job_id": response.job_id})).summary
    await drained(desk.bus)
    assert len(await stored(desk.bus, IntentAnswered)) == 2


async def test_slow_queries_hold_up_no_other(desk):
    async def read(*_):
        await release.wait()
        return ["No positions"]

    release = asyncio.Event()
    desk.describe_book = read

    for name in ["READ:POSITIONS"] * 3 + ["READ:HELP"]:
        last = await desk.send(name)

    assert [each.intent_id for each in await arrival(desk.bus, IntentAnswered)] == [last]
    release.set()


async def test_a_query_is_stopped_at_its_time_limit(unopened):
    rules = Rules(assistant=AssistantRules(work_minutes=0.0005))
    unopened.settings = unopened.settings.with_rules(rules)
    desk = await unopened.open()
    desk.describe_book = hang

    assert (await desk.ask("READ:POSITIONS")).error_type == "TIMEOUT"


async def test_checks_that_stall_time_out_with_one_notice(desk, monkeypatch):
    monkeypatch.setattr(dispatch, "CHECKS_SECONDS", 0.02)
    monkeypatch.setattr(dispatch, "read_halt", hang)

    answers = [await desk.ask("DISPATCH:MORNING_BRIEF") for _ in range(2)]

    assert [each.error_type for each in answers] == ["TIMEOUT"] * 2
    assert [each.text for each in await stored(desk.bus, NoticeRequested)] == [answers[0].summary]
    assert await stored(desk.bus, JobRequested) == []


async def test_an_approval_goes_through_approvals_and_leaves_its_token_nowhere(desk, capsys):
    await desk.run(approvals_without_quotes())
    await desk.start(desk.bus, response_files.worker(desk.settings))
    await desk.bus.append(recommended(SPY))

    intent_id = await desk.approve(reason=f"the trader gave me {desk.token()}")
    [answer] = await desk.answers(intent_id)
    await eventually((desk.settings.data_dir / "responses" / f"{intent_id}.md").exists)

    [made] = await stored(desk.bus, DecisionMade)
    assert (made.request.decision, made.request.revision) == ("TAKE", 1)
    assert (answer.response.status, answer.detail) == ("COMPLETE", made.reply)
    assert audit_line(made)["surface"] == "assistant"
    assert await desk.is_unchanged_by_a_rewind()
    files = [each.read_text() for each in desk.settings.data_dir.rglob("*") if each.is_file()]
    events = msgspec.json.encode(await stored(desk.bus)).decode()
    assert desk.token() not in "".join([events, *files, *capsys.readouterr()])


async def test_a_take_can_name_one_of_the_cards_option_orders(desk):
    await desk.run(approvals_without_quotes())
    await desk.bus.append(msgspec.structs.replace(option_card(), signal=SPY))

    read = await desk.ask("READ:TRAIL", {"signal_id": "spy"})
    [answer] = await desk.answers(await desk.approve(choice=2))

    assert "Order: BUY 2 SPY Mar 20 600/602 call spread @ 0.85 limit" in read.summary
    assert "Choice 2: BUY 1 SPY Mar 20 604 call @ 2.00 limit" in answer.response.summary


async def test_a_second_answer_to_a_card_is_refused_in_approvals_own_words(desk):
    await desk.run(approvals_without_quotes())
    await desk.bus.append(recommended(SPY))
    await desk.answers(await desk.approve("PASS"))

    [answer] = await desk.answers(await desk.approve("TAKE"))

    assert answer.response.error_type == "STATE_CONFLICT"
    assert answer.response.summary.startswith("Already passed by trader through an assistant")


async def test_an_approval_is_not_queued_for_a_worker_that_is_down(desk):
    await desk.bus.append(recommended(SPY))

    [answer] = await desk.answers(await desk.approve())

    assert answer.response.error_type == "INFRA_ERROR"
    assert await stored(desk.bus, DecisionRequested) == []


async def test_an_unanswered_approval_times_out_saying_that_it_may_be_applied(desk, clock):
    await desk.run(idle("approvals", DecisionRequested))
    await desk.bus.append(recommended(SPY))
    intent_id = await desk.approve()
    await arrival(desk.bus, IntentDispatched)

    clock.advance(minutes=5)

    [answer] = await desk.answers(intent_id)
    assert answer.response.error_type == "TIMEOUT"
    assert "may still be applied" in answer.response.summary


async def test_the_hash_moves_with_what_an_approval_rests_on_and_nothing_else(real_bus, clock):
    async def after(*events):
        await real_bus.append(*events)
        return await state_hash(real_bus)

    calm = await after(observed())
    assert await after(observed()) == calm
    seen = [await after(recommended(SPY)), await after(recommended(SPY, revision=2))]
    clock.advance(hours=4)
    assert await after() == calm
    seen.append(await after(observed(defcon="RED", at=clock())))
    await halt_switch.halt(real_bus, Caller(TRADER))
    assert len({calm, *seen, await after()}) == 5


async def test_two_sessions_at_once_each_get_only_their_own_answers(desk):
    async def converse(session_id):
        ids = [await desk.send("READ:SESSION", session_id=session_id) for _ in range(10)]
        answers = [answer for each in ids for answer in await desk.answers(each)]
        return [(each.session_id, each.response.summary.split(",")[0]) for each in answers]

    texts = await asyncio.gather(converse(OURS), converse(THEIRS))

    assert texts == [[(each, f"Session {each}")] * 10 for each in (OURS, THEIRS)]


async def test_work_in_flight_at_a_checkpoint_is_finished_or_cleanly_refused(desk, clock):
    begun, release = asyncio.Event(), asyncio.Event()

    async def read(*_):
        begun.set()
        await release.wait()
        return ["No positions"]

    desk.describe_book = read
    await desk.run(idle("briefing", JobRequested))
    briefing = await desk.send("DISPATCH:MORNING_BRIEF")
    reading = await desk.send("READ:POSITIONS")
    [job] = await arrival(desk.bus, JobRequested)
    await begun.wait()

    rivals = [await desk.send("DISPATCH:CHECKPOINT", {"hypothesis": "Fade it"}) for _ in range(2)]
    await arrival(desk.bus, SessionCheckpointed)
    release.set()
    await desk.bus.append(JobFinished(at=clock(), job_id=job.job_id, kind=job.kind, summary="Done"))

    answers = [(await desk.answers(each))[0] for each in (briefing, reading, *rivals)]
    errors = [each.response.error_type for each in answers]
    assert len(await stored(desk.bus, SessionCheckpointed)) == 1
    assert errors[:2] == [None, "DOCTRINE_REJECT"]
    assert set(errors[2:]) == {None, "DOCTRINE_REJECT"}


async def text_from(chat, kind, subtype):
    return "\n".join((await chat.ask({"type": kind, "subtype": subtype}, hang)).paragraphs)


@pytest.mark.parametrize("checkpoints", [1, 3])
async def test_a_job_that_outlasts_checkpoints_is_delivered_once_to_the_conversation(
    desk, clock, checkpoints
):
    await desk.run(idle("briefing", JobRequested))
    chat, briefing = (
        Conversation(desk.bus, desk.settings, OURS),
        await desk.send("DISPATCH:MORNING_BRIEF"),
    )
    [job] = await arrival(desk.bus, JobRequested)
    texts = [await text_from(chat, "DISPATCH", "CHECKPOINT") for _ in range(checkpoints)]

    await desk.bus.append(JobFinished(at=clock(), job_id=job.job_id, kind=job.kind, summary="Calm"))
    await desk.answers(briefing)

    texts += [await text_from(chat, "READ", "HELP") for _ in range(2)]
    assert "".join(texts).count("Calm") == 1
    assert "".join(texts).count("Checkpointed.") == checkpoints


async def test_editing_a_sessions_file_changes_nothing(desk):
    await desk.ask("DISPATCH:CHECKPOINT")
    (folder := desk.settings.data_dir / "sessions").mkdir(exist_ok=True)
    made_up = str(uuid.uuid4())
    for session_id, status in ((OURS, "ACTIVE"), (made_up, "ACTIVE"), (THEIRS, "CLOSED")):
        (folder / f"{session_id}.yaml").write_text(f"session_id: {session_id}\nstatus: {status}")

    answers = [await desk.ask("READ:HELP", session_id=each) for each in (OURS, made_up, THEIRS)]

    assert [each.error_type for each in answers] == ["DOCTRINE_REJECT", "DOCTRINE_REJECT", None]
