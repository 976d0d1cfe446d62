"""Ask the specialists for their opinions. Each may request more data or a search once."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from services.research import prompt_inputs
from services.research.claims import Resolver, usable_findings
from services.research.data_sources import topics_for
from services.research.reply_types import FirstOpinion, Opinion
from services.research.run_context import Run
from services.research.select_specialists import Seat
from shared.api.jobs import report_progress
from shared.core.tasks import gather_or_cancel


class _Answered(NamedTuple):
    opinion: Opinion
    cited: Resolver


async def ask_specialists(run: Run, tasks: Mapping[Seat, Sequence[str]]) -> bool:
    """Add each seat's opinion to the run, and return whether any gave one."""
    calls = run.llm.calls_left()
    if calls > len(tasks):
        calls -= 1  # Reserved for the synthesiser.
    seats, skip_reason = list(tasks), run.llm.skip_reason()

    async def ask(seat: Seat) -> _Answered | str:
        part, index = run.part(seat.name), seats.index(seat)
        opinion: _Answered | str = skip_reason
        if index < calls:
            await report_progress(run.step, part, "started")
            opinion = await _ask(run, seat, tasks[seat], may_ask=len(seats) + index < calls)
        failure = opinion if isinstance(opinion, str) else ""
        await report_progress(run.step, part, "failed" if failure else "done", failure)
        return opinion

    opinions = await gather_or_cancel(ask, seats)
    for seat, opinion in zip(seats, opinions, strict=True):
        if isinstance(opinion, str):
            run.failures.append(f"{run.part(seat.name)} failed: {opinion}")
        else:
            run.state.add_opinion(seat, *opinion)
    return not all(isinstance(each, str) for each in opinions)


async def _ask(run: Run, seat: Seat, tasks: Sequence[str], *, may_ask: bool) -> _Answered | str:
    """Return the seat's opinion, or the reason that there is none."""
    plan, name, agent = run.plan, run.part(seat.name), seat.specialist
    notes = prompt_inputs.second_round(run.state.claims_of(seat), tasks) if tasks else []
    evidence = await run.store.for_seat(seat, name, tasks)
    if missing := run.store.missing_for(seat):
        notes.insert(0, f"Unavailable, and so unknown: {', '.join(missing)}.")
    topics, has_documents = topics_for(agent, plan.objective), bool(plan.manifest.documents)
    offer = []
    if may_ask and (topics or has_documents):
        offer = [prompt_inputs.request_instructions(topics, has_documents=has_documents)]

    async def ask(
        call: str, prompt: prompt_inputs.PromptInput, kind: type[Opinion]
    ) -> _Answered | str:
        answer = await run.llm.ask(call, agent, prompt, kind)
        if answer.reply is None:
            return str(answer.failure)
        run.store.library.mark_read(prompt.shown)
        return _Answered(answer.reply, prompt.cited)

    prompt = prompt_inputs.for_specialist(plan, seat, evidence, [*notes, *offer])
    answers = [first := await ask(name, prompt, FirstOpinion if offer else Opinion)]
    if isinstance(first, str):
        return first
    if isinstance(wants := first.opinion, FirstOpinion):
        requested = [await run.store.more_data(seat, each) for each in wants.data_requests]
        requested += [await run.store.more_passages(name, w) for w in wants.document_requests]
        if {each for group in requested for each in group} - set(prompt.shown):
            notes.append("You now have what you asked for. Give your answer.")
            prompt = prompt_inputs.for_specialist(plan, seat, evidence, notes, requested)
            answers.insert(0, await ask(f"{name}, again", prompt, Opinion))
    usable = (each for each in answers if not isinstance(each, str) and usable_findings(*each))
    return next(usable, "it gave no finding that cites the evidence")
