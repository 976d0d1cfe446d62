"""Whole studies: the worker, a real server, and EDGAR and a scripted model on loopback."""

import asyncio
import re
import signal
from contextlib import AsyncExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from services.earnings.poll_filings import FilingsPoller
from services.earnings.worker import worker
from shared.api.halt_switch import halt, resume
from shared.api.requests import Caller
from shared.bus import Step, transact
from shared.events.base import Requester
from shared.events.book import MergedBook
from shared.events.contexts import Book, Fact
from shared.events.earnings_studies import (
    AttributionDue,
    BundleAssembled,
    FilingsDue,
    QuarterAttributed,
    QuarterMeasured,
    QuarterPredicted,
    QuarterSkipped,
)
from shared.events.jobs import JobFinished, JobRequested
from shared.events.lessons import LessonLearned
from shared.events.notices import NoticeRequested
from shared.market import open_market
from shared.market.company_data import open_company_data
from shared.trading.hours import NEW_YORK
from shared.views.lessons import show_lesson
from tests.builders import NOW
from tests.earnings import studies
from tests.earnings.studies import (
    FILED,
    a_plan,
    a_point,
    a_prediction,
    a_review,
    job_result,
    quarter_of,
    request,
)
from tests.fakes.edgar import fake_edgar
from tests.fakes.models import HANG, NONSENSE, Fault, Reply, fake_models
from tests.processes import Running, committee
from tests.support import QUICK, arrival, drained, eventually, rewind, stop, stored, without_data

COMPLETE = "ORCHESTRATOR_COMPLETE ACME"
ME = Requester(surface="cli", user_id="me")


def filed(name):
    return datetime.fromisoformat(FILED[name]).replace(tzinfo=NEW_YORK)


async def empty_book():
    return MergedBook(file=Fact(source="positions", status="ok", value=Book(positions=())))


class Desk:
    def __init__(self, bus, sec, server, folder, open_worker):
        self.bus, self.sec, self.server, self.folder = bus, sec, server, folder
        self.script, self.work, self.task = server.script, open_worker, None
        self.acme, self.accessions = studies.add_acme(sec)
        self.market, self._numbers = open_market(folder, bus.clock), count()
        studies.write_bars(folder)

    async def restart(self, **options):
        if self.task:
            await stop(self.task)
        self.task = await self.work(self.market, **options)

    async def study(self, **arguments):
        if not self.task:
            await self.restart()
        await request(self.bus, job_id := f"job-{next(self._numbers)}", **arguments)
        return await job_result(self.bus, job_id)

    def prompts(self, stage, quarter=None):
        asked = [each for each in self.server.requests if self.script.stage_of(each) == stage]
        return [each.user for each in asked if not quarter or quarter == quarter_of(each)]

    async def names(self, kind):
        by_accession = {accession: name for name, accession in self.accessions.items()}
        return [by_accession[each.release.accession] for each in await stored(self.bus, kind)]


@pytest.fixture
async def desk(real_bus, make_settings, start, tmp_path):
    (tmp_path / "data").mkdir(exist_ok=True)
    script = studies.Script()
    async with fake_edgar() as sec, fake_models(script) as server, AsyncExitStack() as stack:

        async def open_worker(market, rules="", model="openai:small", config=QUICK, **changes):
            (tmp_path / "data/rules.toml").write_text(f"[earnings]\n{rules}")
            settings = make_settings(COMMITTEE_LLM=model, **server.env, **sec.env)
            data = await stack.enter_async_context(
                open_company_data(settings, market, real_bus.clock)
            )
            desk.poller = FilingsPoller(settings, data.edgar, empty_book)
            task = await start(
                real_bus, replace(worker(settings, data, QUICK.lease), **changes), config
            )
            stack.push_async_callback(stop, task)
            return task

        desk = Desk(real_bus, sec, server, tmp_path, open_worker)
        yield desk


def assert_no_lookahead(prompt, name):
    place = list(FILED).index(name)
    later = [*list(FILED)[place + 1 :], f"{name}-LESSON", f"{name}-PLANNING"]
    later += [str(close) for close in list(studies.CLOSES.values())[place + 1 :]]
    later += [f"${amount}" for amount in list(studies.REVENUES.values())[place:]]
    assert [marker for marker in later if marker in prompt] == []
    assert max(re.findall(r"\d{4}-\d\d-\d\d", prompt)) == FILED[name][:10]


async def test_each_quarter_sees_nothing_after_its_filing_and_every_earlier_lesson(desk):
    finished = await desk.study()

    assert (finished.failure, finished.result["completion"]) == (None, COMPLETE)
    assert [quarter_of(each) for each in desk.server.requests] == sorted([*FILED] * 4)
    for place, name in enumerate(FILED):
        [plan], [call] = desk.prompts("planner", name), desk.prompts("predictor", name)
        assert_no_lookahead(plan, name)
        assert_no_lookahead(call, name)
        for earlier in list(FILED)[:place]:
            assert all(f"{earlier}-{each}" in call for each in ("LESSON", "PLANNING", "NEXT"))
            assert all(f"{earlier}-{each}" in plan for each in ("PLANNING", "NEXT"))
    assert all(each in call for each in ("122.22", "$702", "+11.1%"))  # The markers do get in.
    assert not any(str(NOW.date()) in each.user for each in desk.server.requests)
    lessons = [each.lesson for each in await stored(desk.bus, LessonLearned)]
    assert lessons == [each.feedback for each in await stored(desk.bus, QuarterAttributed)]
    assert (lessons[0].kind, lessons[0].r) == ("earnings", None)
    assert lessons[0].predicted == "long, up +4.0%, medium confidence"
    assert lessons[0].actual == "+11.1% from the close of 2025-04-24 to that of 2025-04-25"

    def headings(stage):
        return re.findall("^## (.*)", desk.prompts(stage, "BRAVO")[0], re.M)

    assert headings("planner") == ["8-K", "Planner lessons", "Guidance history", "Sources"]
    assert headings("predictor") == [
        "8-K", "Guidance history", "Feedback from earlier quarters", "Fetched data",
    ]  # fmt: skip
    assert headings("review") == [
        "Prediction",
        "Actual returns",
        "Context bundle",
        "After the release",
    ]
    assert "LESSON" not in plan
    assert "CHARLIE" not in without_data(call)
    [review] = desk.prompts("review", "BRAVO")
    assert "Close on 2025-08-27: 122.22" in review
    assert not re.search("ALPHA|CHARLIE|133.33", review)

    again = await desk.study()
    await rewind(desk.bus)
    await drained(desk.bus)
    assert (again.result["completion"], len(desk.server.requests)) == (COMPLETE, 12)
    assert [each.text for each in await stored(desk.bus, NoticeRequested)] == [finished.summary]


async def test_the_learner_stops_short_of_the_next_release_and_may_read_the_bundle(desk):
    desk.script["wants"] = {"sources": ["Context Bundle", "prices", "tea leaves"]}
    await desk.restart(rules="attribute_after_days = 200")

    await desk.study(accession=desk.accessions["ALPHA"])

    [review], [learned] = desk.prompts("review"), await stored(desk.bus, LessonLearned)
    assert "Quarter ALPHA" in review
    assert "Close on 2025-07-23: 111.11" in review
    assert learned.lesson.known_at == filed("BRAVO") - timedelta(seconds=1)


async def test_an_old_release_studied_last_sees_nothing_of_those_studied_first(desk):
    await desk.study(quarters=2)
    finished = await desk.study(accession=desk.accessions["ALPHA"])

    assert finished.result["completion"] == COMPLETE
    assert await desk.names(QuarterPredicted) == ["BRAVO", "CHARLIE", "ALPHA"]
    for stage in ("planner", "predictor"):
        assert_no_lookahead(desk.prompts(stage, "ALPHA")[0], "ALPHA")


async def test_a_short_study_still_has_the_guidance_of_earlier_releases(desk):
    await desk.study(quarters=1)

    [call] = desk.prompts("predictor")
    assert all(f"{name}-NEXT" in call for name in FILED)
    assert await desk.names(QuarterMeasured) == ["CHARLIE"]


async def test_two_spellings_of_a_ticker_are_one_study(desk):
    desk.acme.ticker = "ACME-B"
    (desk.folder / "ACME.csv").rename(desk.folder / "ACME-B.csv")

    ends = [await desk.study(ticker=each, quarters=1) for each in ("acme-b", "ACME.B")]

    assert [each.result["completion"] for each in ends] == [f"{COMPLETE}.B"] * 2
    assert await desk.names(QuarterPredicted) == ["CHARLIE"]


async def test_a_live_run_takes_no_older_release_for_a_newest_that_cannot_be_read(desk):
    desk.sec.failures[desk.accessions["CHARLIE"]] = (403, "")

    finished = await desk.study(live=True)

    assert "HTTP 403" in finished.failure
    assert desk.server.requests == []


async def test_a_second_filing_of_the_same_evening_is_not_another_quarter(desk):
    transcript = desk.acme.reports("2025-04-24 17:20", "The call.")

    finished = await desk.study(accession=transcript)

    assert f"only follows up {desk.accessions['ALPHA']}" in finished.failure
    assert (desk.server.requests, await stored(desk.bus, QuarterMeasured)) == ([], [])


async def test_a_source_that_answers_with_later_data_gives_nothing(desk):
    honest = desk.market.bars_after
    desk.market.bars_after = lambda ticker, asset, since, _: honest(
        ticker, asset, *[NOW if since == filed("BRAVO") else since] * 2
    )

    await desk.study(accession=desk.accessions["BRAVO"])

    [assembled], [call] = await stored(desk.bus, BundleAssembled), desk.prompts("predictor")
    prices = assembled.bundle["fetched_data"]["trend"]["sources"][1]
    assert prices["cause"] == "CSV files answered with data from a later time"
    assert "prices: it could not answer" in call
    assert_no_lookahead(call, "BRAVO")


async def test_the_next_tier_is_read_only_if_the_last_gave_nothing(desk):
    desk.script["planner"] = a_plan(
        [("Trend", [["prices"], ["filings"]]), ("trend", [["oracle", "estimates"], [], ["prices"]])]
        + [("more", [["market"]])] * 9
    )

    await desk.study(quarters=1)

    [assembled] = await stored(desk.bus, BundleAssembled)
    bundle, fetched = assembled.bundle, assembled.bundle["fetched_data"]
    assert bundle["schema"] == "context_bundle.v1"
    assert bundle["8k_content"].startswith("Quarter CHARLIE")
    assert {key: each["tier"] for key, each in fetched.items()} == {
        "trend": 1, "trend_2": 2, "more": None, "more_2": None, "more_3": None, "more_4": None,
    }  # fmt: skip
    assert [each["source"] for each in fetched["trend"]["sources"]] == ["prices"]
    assert [each["cause"] for each in fetched["trend_2"]["sources"]] == [
        "there is no such source", "market data is off", None,
    ]  # fmt: skip


async def test_points_print_what_they_cite_and_no_figure_that_the_model_typed(desk):
    desk.script["predictor"] = a_prediction(
        reasons=[
            a_point("Demand is firm. Revenue rose 94%.", "p1"),
            a_point("An analyst upgraded it."),
            a_point("Margins are a record.", "p94"),
        ]
    )
    desk.script["review"] = lambda asked: (
        a_review(asked)
        | {
            "what_worked": [
                a_point(each, "move") for each in ("It rose 94%.", "Pure luck.", "Extra.")
            ],
            "predictor_lessons": [a_point("Trust the outlook. It gains 94% by March 3.", "p1")],
        }
    )

    await desk.study(quarters=2)

    done, _ = await stored(desk.bus, QuarterAttributed)
    passage = "“Quarter BRAVO: revenue rose 12%. Outlook We see BRAVO-NEXT at $5 million.”"
    cited = f"{passage} (8-K of 2025-07-24, passage 1) Opinion:"
    assert (done.prediction.reasons, done.prediction.removed) == ((f"{cited} Demand is firm.",), 2)
    assert done.feedback.what_worked == ("Pure luck.",)
    later = desk.prompts("predictor", "CHARLIE")[0]
    for text in (show_lesson(done.feedback), later):
        assert f"{cited} Trust the outlook." in text
        assert not re.search("94%|March 3", text)
    assert "Worked: ACME moved +10.0% from the close of 2025-07-23" in show_lesson(done.feedback)


async def test_guidance_on_the_last_page_of_a_long_release_reaches_a_users_own_prompt(desk, clock):
    filler = [f"Plant {n} had revenue, earnings and margin of ${n} million." for n in range(5000)]
    text = "</p><p>".join(["Sales set a record.", *filler, "We expect to lose $77 million."])
    desk.acme.reports("2026-01-22 16:05", text)
    clock.now = datetime(2026, 1, 22, 16, 10, tzinfo=NEW_YORK)
    own = desk.folder / "data/prompts/earnings/predictor.md"
    own.parent.mkdir(parents=True)
    own.write_text("Give `reasons` as short sentences, and copy figures exactly.")

    def predict(asked):
        [name] = re.findall(r"\[(p\d+)\][^\n]*lose \$77", asked.user)
        assert (asked.system, f"'{name}'" in str(asked.schema)) == (own.read_text(), True)
        return a_prediction(reasons=["A plain sentence.", a_point("That is bad news.", name)])

    desk.script["predictor"] = predict
    await desk.study(live=True)

    [call], [notice] = desk.prompts("predictor"), await stored(desk.bus, NoticeRequested)
    assert all(each in call for each in ("Sales set a record.", "It was searched", "`facts`"))
    assert len(call) < 22_000
    assert re.search(r"lose \$77 million.” \(8-K of .*\) Opinion: That is bad news.$", notice.text)


async def test_after_a_replica_is_killed_only_the_call_in_flight_is_repeated(
    desk, clock, redis_url, namespace
):
    env = {"REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace, **desk.sec.env}
    env |= {"COMMITTEE_LLM": "openai:small", "COMMITTEE_MARKET_DATA": str(desk.folder)}
    desk.script["review"] = lambda asked: HANG if quarter_of(asked) == "BRAVO" else a_review(asked)
    with Running("earnings", "ACME", **env, **desk.server.env) as command:
        await eventually(lambda: desk.prompts("review", "BRAVO"), 60)
        [job], clock.now = await stored(desk.bus, JobRequested), datetime.now(UTC)
        await command.stop(signal.SIGKILL)
    desk.script["review"] = a_review

    rival = await desk.study()  # On a second replica, where a dead worker's claim lapses sooner.

    assert rival.result["completion"] == COMPLETE
    assert (await job_result(desk.bus, job.job_id)).result["completion"] == COMPLETE
    again = await asyncio.to_thread(committee, "earnings", "ACME", **env, **desk.server.env)
    assert again.stdout.splitlines()[-1] == COMPLETE
    assert len(desk.server.requests) == 13
    assert await desk.names(QuarterPredicted) == await desk.names(BundleAssembled) == [*FILED]


async def test_a_halted_desk_begins_no_study(desk):
    await halt(desk.bus, Caller(ME))

    finished = await desk.study()

    assert (finished.failure, desk.sec.requests) == ("the desk is halted", [])


async def test_a_cap_stops_the_run_and_the_next_goes_on(desk):
    await desk.restart(rules="max_calls = 5")

    first, second = await desk.study(quarters=2), await desk.study(quarters=2)

    assert "max_calls" in first.failure
    assert "completion" not in first.result
    assert (second.result["completion"], len(desk.server.requests)) == (COMPLETE, 8)
    assert await stored(desk.bus, QuarterSkipped) == []


async def test_a_failed_quarter_is_skipped_and_later_finished_without_a_second_prediction(desk):
    desk.script["review"] = lambda asked: (
        NONSENSE if quarter_of(asked) == "BRAVO" else a_review(asked)
    )
    first = await desk.study(quarters=2)
    desk.script["review"] = a_review
    second = await desk.study(quarters=2)

    assert "2025-07-24: the learner gave no answer" in first.failure
    assert second.result["completion"] == COMPLETE
    assert await desk.names(QuarterAttributed) == ["CHARLIE", "BRAVO"]
    assert len(desk.prompts("predictor")) == 2


async def test_two_replicas_pay_for_each_quarter_once(desk):
    await desk.restart(rules="quarters = 2")
    await desk.work(desk.market, rules="quarters = 2")
    for number in range(6):  # More than one replica takes at once.
        await request(desk.bus, f"twin-{number}")

    ends = await arrival(desk.bus, JobFinished, 6)

    assert {each.result["completion"] for each in ends} == {COMPLETE}
    assert len(desk.server.requests) == 8
    for kind in (QuarterMeasured, QuarterPredicted, QuarterAttributed):
        assert await desk.names(kind) == ["BRAVO", "CHARLIE"]


async def test_a_request_and_a_poll_on_two_replicas_pay_once_for_a_call_longer_than_a_lease(
    desk, clock
):
    clock.now = filed("CHARLIE") + timedelta(minutes=5)
    desk.script["predictor"] = Reply(a_prediction(), delay=1.3 * QUICK.lease)
    for _ in range(2):
        await desk.work(desk.market, rules='tickers = ["ACME"]', concurrency=1)

    await request(desk.bus, "asked", live=True)
    due = Step(desk.bus, "poll", [FilingsDue(at=clock.now)])
    await transact(desk.bus, lambda _: desk.poller.handle(due))

    ends = await arrival(desk.bus, JobFinished, 2)
    assert [each.failure for each in ends] == [None, None]
    assert list(map(desk.script.stage_of, desk.server.requests)) == ["planner", "predictor"]
    assert len(await stored(desk.bus, NoticeRequested)) == 1


async def test_another_job_goes_on_from_a_replica_that_stopped_and_never_resumes(desk):
    desk.script["review"] = HANG
    await desk.restart()
    await request(desk.bus, "first", quarters=1)
    await eventually(lambda: desk.prompts("review"))
    await stop(desk.task)
    desk.script["review"] = a_review
    only_second = replace(QUICK, should_skip=lambda event: getattr(event, "job_id", "") == "first")

    await desk.work(desk.market, config=only_second)
    await request(desk.bus, "second", quarters=1)

    assert (await job_result(desk.bus, "second")).result["completion"] == COMPLETE
    assert len(desk.server.requests) == 5


async def test_a_replica_whose_lease_was_taken_over_waits_and_pays_for_no_more(desk, capsys):
    desk.script["planner"] = HANG
    await desk.restart()
    await request(desk.bus, "slow", quarters=1)
    await eventually(lambda: desk.prompts("planner"))
    desk.script["planner"], redis = a_plan([]), desk.bus.connection
    seconds, _ = await redis.call("TIME")
    ends_ms = (int(seconds) + 60) * 1000

    await redis.call("HSET", f"{redis.prefix}leases", "@study/ACME", f"{ends_ms} another")
    await eventually(lambda: "has taken over" in capsys.readouterr().out)
    assert len(desk.server.requests) == 1
    await redis.call("DEL", f"{redis.prefix}leases")

    assert (await job_result(desk.bus, "slow")).result["completion"] == COMPLETE


@pytest.mark.parametrize(
    ("stage", "status", "cause"),
    [("planner", 401, "refused OPENAI_API_KEY"), ("predictor", 500, "500"), ("review", 500, "500")],
)
async def test_a_study_whose_model_fails_says_why_and_can_be_tried_again(
    desk, clock, stage, status, cause
):
    working, desk.script[stage] = desk.script[stage], Fault(status)
    first = await desk.study(quarters=1)
    desk.script[stage], failed_calls = working, len(desk.prompts(stage))
    clock.advance(minutes=16)  # A refused key pauses its provider.
    second = await desk.study(quarters=1)

    assert cause in first.failure
    assert "completion" not in first.result
    assert second.result["completion"] == COMPLETE
    assert len(desk.server.requests) == failed_calls + 4


async def test_a_live_prediction_is_posted_and_attributed_by_a_timer_across_a_restart(desk, clock):
    clock.now = filed("CHARLIE") + timedelta(minutes=5)
    finished = await desk.study(live=True)
    [predicted], [notice] = [await stored(desk.bus, k) for k in (QuarterPredicted, NoticeRequested)]
    assert (finished.result["completion"], predicted.live) == (COMPLETE, True)
    assert "up +4.0%" in notice.text

    clock.advance(days=34)
    await desk.study(quarters=1)
    assert await stored(desk.bus, QuarterAttributed) == []
    await stop(desk.task)
    clock.advance(days=2)
    await desk.restart()

    [done] = await arrival(desk.bus, QuarterAttributed)
    assert done.feedback.known_at - done.release.accepted_at == timedelta(days=35)


async def test_a_late_live_run_does_not_see_the_reaction_or_count_as_live(desk, clock):
    clock.now = filed("BRAVO") + timedelta(days=2)

    await desk.study(live=True)

    [predicted] = await stored(desk.bus, QuarterPredicted)
    assert (predicted.live, await stored(desk.bus, QuarterAttributed)) == (False, [])
    assert_no_lookahead(desk.prompts("predictor")[0], "BRAVO")


async def test_the_next_release_closes_the_window_of_a_quarter_that_still_waits(desk, clock):
    await desk.restart(rules="attribute_after_days = 200")
    for name in ("BRAVO", "CHARLIE"):
        clock.now = filed(name) + timedelta(minutes=5)
        await desk.study(live=True, accession=desk.accessions[name])

    [call] = desk.prompts("predictor", "CHARLIE")
    assert "BRAVO-LESSON" in call
    assert_no_lookahead(call, "CHARLIE")
    assert await desk.names(QuarterAttributed) == ["BRAVO"]


async def test_a_timer_outlasts_a_halt_missing_bars_and_a_failing_model(desk, clock):
    clock.now = filed("CHARLIE") + timedelta(minutes=5)
    await desk.study(live=True)
    await halt(desk.bus, Caller(ME), "away")
    clock.advance(days=36)
    await arrival(desk.bus, AttributionDue)
    await drained(desk.bus)
    await resume(desk.bus, Caller(ME))

    (desk.folder / "ACME.csv").unlink()
    clock.advance(days=1)
    assert "move cannot be measured" in (await arrival(desk.bus, JobFinished, 2))[-1].failure
    studies.write_bars(desk.folder)
    desk.script["wants"] = NONSENSE
    clock.advance(days=1)
    assert "learner gave no answer" in (await arrival(desk.bus, JobFinished, 3))[-1].failure
    desk.script["wants"] = {"sources": []}
    clock.advance(days=1)

    assert len(await arrival(desk.bus, QuarterAttributed)) == 1


async def test_a_timers_job_that_is_stopped_says_so_once(desk, clock):
    clock.now = filed("CHARLIE") + timedelta(minutes=5)
    await desk.study(live=True)
    await desk.restart(model="")

    for ended, days in enumerate((36, 1), 2):
        clock.advance(days=days)
        await arrival(desk.bus, JobFinished, ended)

    [_, notice] = await stored(desk.bus, NoticeRequested)
    assert all(each in notice.text for each in ("ACME", "No model is set", "tried again"))


async def test_with_no_model_moves_are_still_measured_and_the_quarters_share_one_problem(desk):
    await desk.restart(model="")

    finished = await desk.study()

    assert "No model is set for earnings" in finished.failure
    assert "completion" not in finished.result
    moves = [round(each.move.pct, 1) for each in await stored(desk.bus, QuarterMeasured)]
    assert moves == [11.1, 10.0, 9.1]
    assert finished.result["problems"] == [
        "2025-04-24, 2025-07-24, 2025-10-23: it is not predicted"
    ]


async def test_a_filing_with_no_press_release_is_skipped_and_the_others_go_on(desk):
    desk.accessions["BARE"] = desk.acme.reports("2025-01-23 16:05", None)

    finished = await desk.study()

    assert "has no press release" in finished.failure
    assert await desk.names(QuarterSkipped) == ["BARE"]
    assert await desk.names(QuarterAttributed) == [*FILED]


@pytest.mark.parametrize(("status", "finished_ones"), [(404, ["ALPHA", "BRAVO"]), (429, [])])
async def test_one_filing_that_is_refused_leaves_the_others_their_moves(
    desk, status, finished_ones
):
    desk.sec.failures[desk.accessions["CHARLIE"]] = (status, "")

    finished = await desk.study()

    assert desk.accessions["CHARLIE"] in finished.result["problems"][0]
    assert await desk.names(QuarterMeasured) == ["ALPHA", "BRAVO"]
    assert await desk.names(QuarterAttributed) == finished_ones


@pytest.mark.parametrize(
    ("failures", "arguments", "cause"),
    [
        ({"submissions": (403, "")}, {}, "HTTP 403"),
        ({"submissions": (429, "")}, {}, "HTTP 429"),
        ({"ex991": (429, "")}, {}, "HTTP 429"),
        ({}, {"ticker": "NOPE"}, "no company with the ticker NOPE"),
        ({}, {"accession": "0000000001-25-000001"}, "no earnings 8-K"),
        ({}, {"ticker": "../A"}, "'../A' is not a ticker"),
        ({}, {"quarters": 0}, "the request cannot be read"),
    ],
)
async def test_a_study_that_cannot_be_done_says_why(desk, failures, arguments, cause):
    desk.sec.failures |= failures

    finished = await desk.study(**arguments)

    assert cause in finished.failure
    assert [each.text for each in await stored(desk.bus, NoticeRequested)] == [finished.summary]
    assert desk.server.requests == []
