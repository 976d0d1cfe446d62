"""Ask the specialists for their opinions. Each may request more data or a document once."""

from collections.abc import Mapping, Sequence

from services.research import prompt_inputs
from services.research.data_sources import topics_for
from services.research.reply_types import FirstOpinion, Opinion
from services.research.run_context import Run
from services.research.select_specialists import Seat
from shared.api.jobs import report_progress
from shared.core.tasks import gather_or_cancel
from shared.llm.prose import is_prose


async def ask_specialists(run: Run, tasks: Mapping[Seat, Sequence[str]]) -> bool:
    """Add each seat's opinion to the run, and return whether any gave one."""
    calls = run.llm.calls_left()
    if calls > len(tasks):
        calls -= 1  # Reserved for the synthesiser.
    seats, skip_reason = list(tasks), run.llm.skip_reason()

    async def ask(seat: Seat) -> Opinion | str:
        part, index = run.part(seat.name), seats.index(seat)
        opinion: Opinion | str = skip_reason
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
            run.state.add_opinion(seat, opinion)
    return not all(isinstance(each, str) for each in opinions)


async def _ask(run: Run, seat: Seat, tasks: Sequence[str], *, may_ask: bool) -> Opinion | str:
    """Return the seat's opinion, or the reason that there is none."""
    plan, name, agent = run.plan, run.part(seat.name), seat.specialist
    notes = prompt_inputs.second_round(run.state.claims_of(seat), tasks) if tasks else []
    evidence = await run.store.evidence_for_seat(seat)
    if missing := run.store.missing_for(seat):
        notes.insert(0, f"Unavailable, and so unknown: {', '.join(missing)}.")
    topics, has_documents = topics_for(agent, plan.objective), bool(plan.manifest.documents)
    offer = []
    if may_ask and (topics or has_documents):
        offer = [prompt_inputs.request_instructions(topics, has_documents=has_documents)]

    prompt = prompt_inputs.for_specialist(plan, seat, evidence, [*notes, *offer])
    first = await run.llm.ask(name, agent, prompt, FirstOpinion if offer else Opinion)
    opinions = [first.reply]
    if isinstance(first.reply, FirstOpinion):
        requested = [await run.store.more_data(seat, each) for each in first.reply.data_requests]
        for wanted in first.reply.document_requests:
            document, is_cut = await run.store.whole_document(seat, wanted)
            requested.append(document)
            if is_cut:
                notes.append("The document was too long, so it is cut to the likeliest parts.")
        if more := list(filter(None, requested)):
            notes.append("You now have what you asked for. Give your answer.")
            prompt = prompt_inputs.for_specialist(plan, seat, evidence, notes, more)
            opinions.insert(0, (await run.llm.ask(f"{name}, again", agent, prompt, Opinion)).reply)
    usable = (o for o in opinions if o and any(is_prose(each.claim) for each in o.findings))
    return next(usable, first.failure or "it gave no finding")
