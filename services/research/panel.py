"""Run the research rounds (specialists, verification, synthesis) until a stop rule applies."""

from collections.abc import Mapping, Sequence

from services.research import prompt_inputs
from services.research.claims import Claim
from services.research.conflicts import disputes, resolve_all
from services.research.decide import NextRound, plan_next_round, ranked
from services.research.llm import SYNTHESIS
from services.research.reply_types import Synthesis
from services.research.report import build_report, synthesis_of
from services.research.run_context import Run
from services.research.select_specialists import Seat, select
from services.research.specialists import ask_specialists
from services.research.verification import trigger, verify
from shared.api.jobs import report_progress
from shared.core.errors import UserError
from shared.events.research import Report


class IncompleteRun(UserError):
    """A run that counts as failed, so that it can be tried again, with the answers that it got."""

    def __init__(self, cause: str, report: Report) -> None:
        super().__init__(cause)
        self.report = report


async def run_panel(run: Run, max_rounds: int) -> Report:
    plan = run.plan
    seats = select(plan.objective, f"{plan.question}\n{plan.manifest.task.text}", plan.tickers)
    next_round = NextRound("", {seat: [] for seat in seats})
    while next_round.tasks:
        run.round += 1
        next_round = await _run_round(run, next_round.tasks, max_rounds)
    if not run.state.opinions:
        causes = dict.fromkeys(each.partition(" failed: ")[2] for each in run.failures)
        fullest = (a for a in causes if not any(b != a and b.startswith(a) for b in causes))
        cause = next_round.reason if run.llm.ran_out_of_time else "; ".join(fullest)
        raise UserError(f"no specialist gave a usable answer: {cause}")
    report = build_report(run, seats, next_round.reason, await run.llm.cost())
    if outage := run.llm.outage:
        raise IncompleteRun(f"the model failed most of its calls: {outage}", report)
    return report


async def _run_round(run: Run, tasks: Mapping[Seat, Sequence[str]], max_rounds: int) -> NextRound:
    state, llm = run.state, run.llm
    if await ask_specialists(run, tasks):
        triggered = _triggered(run)
        await verify(run, [claim for claim, _ in triggered], is_final=False)
        await _synthesise(run, triggered)
    # Check before deciding to stop, since a failed claim is a reason for another round.
    disputed = [claim for each in disputes(state) for claim in each.sides]
    overdue = [claim for claim, _ in _triggered(run)]
    rest = ranked(state.current, run.plan.question)
    await verify(run, [*disputed, *overdue, *rest], is_final=True)

    llm.plan_round()
    if llm.refusal:
        return NextRound(llm.refusal, {})
    if llm.ran_out_of_time:
        return NextRound("the time that [research] max_minutes allows ran out", {})
    conflicts = resolve_all(state)
    wanted = plan_next_round(state, conflicts, run.round, max_rounds)
    if wanted.tasks and not llm.calls_left():
        return NextRound(f"the run's cap allows no further round, though {wanted.reason}", {})
    return wanted


def _triggered(run: Run) -> list[tuple[Claim, str]]:
    found = []
    for claim in run.state.current:
        asked = run.state.opinions[claim.seat].wants_verification
        why = trigger(claim, run.plan.verify, by_author=asked)
        if why and claim.result is None:
            found.append((claim, why))
    return found


async def _synthesise(run: Run, triggers: Sequence[tuple[Claim, str]]) -> None:
    state, part = run.state, run.part(SYNTHESIS)
    if not state.valid_claims:
        return
    failure: str | None = run.llm.skip_reason()
    if run.llm.calls_left():
        await report_progress(run.step, part, "started")
        prompt = prompt_inputs.for_synthesiser(run.plan, state)
        answer = await run.llm.ask(part, SYNTHESIS, prompt, Synthesis)
        state.synthesis, failure = answer.reply or state.synthesis, answer.failure
    if failure:
        run.failures.append(f"{part} failed, so code ranked the findings: {failure}")
    await report_progress(run.step, part, "failed" if failure else "done", failure or "")

    async def record() -> dict[str, object]:
        return synthesis_of(run, triggers)

    await run.step.once(f"{part}, as recorded", record, dict[str, object])
