"""One quarter in hindsight: the learner holds the prediction against what happened."""

from datetime import datetime
from functools import partial

import msgspec

from services.earnings import decide, prompt_inputs, sources, study_store
from services.earnings.context_bundle import Bundle, Reading
from services.earnings.llm import LEARNER, Asking
from services.earnings.reply_types import Review, Wants
from shared.core.tasks import gather_or_cancel
from shared.events.earnings_studies import Move, Prediction, QuarterAttributed, Release
from shared.events.lessons import LessonLearned
from shared.market.company_data import CompanyData


async def attribute(
    asking: Asking,
    data: CompanyData,
    release: Release,
    prediction: Prediction,
    move: Move,
    end: datetime,
) -> None:
    """Nothing later than `end` is read."""
    step, bus = asking.model.step, asking.model.step.bus
    sheet = prompt_inputs.for_learner(release, prediction, move)
    wants = await asking.ask(LEARNER, prompt_inputs.offering(sheet), Wants)
    names = [each for each in decide.source_names(wants.sources) if each in sources.AFTER]

    async def look() -> tuple[datetime, list[Reading]]:
        moves = [
            each.move for each in await study_store.read_quarters(bus, release.ticker) if each.move
        ]
        read = partial(sources.read, data, release.ticker, moves, end)
        return end, await gather_or_cancel(read, [each for each in names if each != sources.BUNDLE])

    # Recorded with its time, since a resumed run may have a later `end`.
    known_at, readings = await step.once(
        f"after/{release.accession}", look, tuple[datetime, list[Reading]]
    )
    stored = await study_store.read_bundle(bus, release) if sources.BUNDLE in names else None
    bundle = msgspec.convert(stored.bundle, Bundle) if stored else None
    sheet = prompt_inputs.with_findings(sheet, readings, bundle)
    review = await asking.ask(LEARNER, sheet, Review)
    lesson = decide.feedback_from(review, sheet.known, release.ticker, prediction, move, known_at)
    now = bus.clock()
    await study_store.write_once(
        bus,
        QuarterAttributed(
            at=now, release=release, prediction=prediction, move=move, feedback=lesson
        ),
        LessonLearned(at=now, about=f"@lesson/{release.ticker}/{release.accession}", lesson=lesson),
    )
