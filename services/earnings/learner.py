"""Attribution: the learner compares a quarter's prediction with the actual move."""

from datetime import datetime
from functools import partial

import msgspec

from services.earnings import decide, prompt_inputs, sources, study_store
from services.earnings.context_bundle import Bundle, SourceData
from services.earnings.llm import LEARNER, StudyLlm
from services.earnings.reply_types import Review, SourceRequest
from shared.core.tasks import gather_or_cancel
from shared.events.earnings_studies import Move, Prediction, QuarterAttributed, Release
from shared.events.lessons import LessonLearned
from shared.market.company_data import CompanyData


async def attribute(
    llm: StudyLlm,
    data: CompanyData,
    release: Release,
    prediction: Prediction,
    move: Move,
    end: datetime,
) -> None:
    """Ask the learner for a lesson and store it. No data later than `end` is read."""
    step, bus = llm.model.step, llm.model.step.bus
    prompt = prompt_inputs.for_learner(release, prediction, move)
    request = await llm.ask(release, LEARNER, prompt_inputs.with_sources(prompt), SourceRequest)
    names = [each for each in decide.source_names(request.sources) if each in sources.FOR_LEARNER]

    async def read_sources() -> tuple[datetime, list[SourceData]]:
        quarters = await study_store.read_quarters(bus, release.ticker)
        moves = [each.move for each in quarters if each.move]
        read = partial(sources.read, data, release.ticker, moves, end)
        return end, await gather_or_cancel(read, [each for each in names if each != sources.BUNDLE])

    # Recorded with its time, since a resumed run may have a later `end`.
    known_at, results = await step.once(
        f"after/{release.accession}", read_sources, tuple[datetime, list[SourceData]]
    )
    stored = await study_store.read_bundle(bus, release) if sources.BUNDLE in names else None
    bundle = msgspec.convert(stored.bundle, Bundle) if stored else None
    prompt = prompt_inputs.with_results(prompt, results, bundle)
    review = await llm.ask(release, LEARNER, prompt, Review)
    lesson = decide.feedback_from(
        review, prompt.statements, release.ticker, prediction, move, known_at
    )
    now = bus.clock()
    await study_store.write_once(
        bus,
        QuarterAttributed(
            at=now, release=release, prediction=prediction, move=move, feedback=lesson
        ),
        LessonLearned(at=now, about=f"@lesson/{release.ticker}/{release.accession}", lesson=lesson),
    )
