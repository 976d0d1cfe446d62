"""Predict one quarter as of its filing: plan, fetch the data, then call the predictor."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import msgspec
from msgspec.structs import replace

from services.earnings import (
    decide,
    guidance,
    prompt_inputs,
    release_passages,
    sources,
    study_store,
)
from services.earnings.context_bundle import Bundle, bundle_error
from services.earnings.llm import PLANNER, PREDICTOR, QuarterFailed, StudyLlm
from services.earnings.reply_types import Plan, PredictionReply
from shared.events.base import Output, Timer, to_json
from shared.events.earnings_studies import (
    EARNINGS,
    AttributionDue,
    BundleAssembled,
    Prediction,
    QuarterPredicted,
    Release,
)
from shared.events.notices import NoticeRequested
from shared.market.company_data import CompanyData
from shared.market.edgar import filings
from shared.market.source import NoData
from shared.trading.hours import next_close


class Predictor:
    def __init__(
        self, llm: StudyLlm, data: CompanyData, releases: Sequence[Release], after_days: float
    ) -> None:
        self._llm, self._bus, self._data = llm, llm.model.step.bus, data
        self._releases, self._after_days = releases, after_days
        self._texts: dict[str, str | None] = {}

    async def predict(self, release: Release, *, is_live_run: bool) -> None:
        assembled = await self._assemble(release)
        prompt = prompt_inputs.for_predictor(msgspec.convert(assembled.bundle, Bundle))

        def read(reply: PredictionReply) -> Prediction:
            prediction = decide.prediction_from(reply, prompt.statements, self._llm.model.name)
            if isinstance(prediction, str):
                raise QuarterFailed(prediction)
            return prediction

        prediction = read(await self._llm.ask(release, PREDICTOR, prompt, PredictionReply, read))
        now = self._bus.clock()
        is_live = now < next_close(release.accepted_at)
        due = decide.attribution_time(release, self._after_days) if is_live_run or is_live else None
        predicted = QuarterPredicted(
            at=now, release=release, prediction=prediction, live=is_live, attribute_at=due
        )
        follow_ups: list[Output] = []
        if due:
            follow_ups = [Timer(AttributionDue(at=due, release=release)), _notice(predicted)]
        await study_store.write_once(self._bus, predicted, *follow_ups, based_on=assembled)

    async def _assemble(self, release: Release) -> BundleAssembled:
        """Build the context bundle, or reuse an interrupted run's if its inputs are unchanged."""
        filed = release.accepted_at
        quarters = await study_store.read_quarters(self._bus, release.ticker)
        text = await filings.press_release(self._data.edgar, release)
        self._texts[release.accession] = text
        earlier = [each for each in self._releases if each.accepted_at < filed]
        texts = [(each, await self._text_of(each)) for each in earlier[-guidance.MAX_RELEASES :]]
        feedback = decide.feedback_before(release, quarters)
        passages = await asyncio.to_thread(release_passages.split, text)
        chosen = await asyncio.to_thread(release_passages.choose, text, passages, feedback)
        bundle = Bundle(
            ticker=release.ticker,
            accession=release.accession,
            as_of=filed,
            content=text if chosen == passages else "\n\n".join(each.text for each in chosen),
            passages=tuple(chosen),
            passage_count=len(passages),
            guidance_history=await asyncio.to_thread(guidance.history, texts),
            u1_feedback=feedback,
        )
        stored = await study_store.read_bundle(self._bus, release)
        if stored and stored.bundle | {"fetched_data": {}} == to_json(bundle):
            return _validated(stored)

        prompt = prompt_inputs.for_planner(bundle)
        plan = await self._llm.ask(release, PLANNER, prompt, Plan)
        plan = decide.normalize_plan(plan)
        moves = [each.move for each in quarters if each.move]
        read = partial(sources.read, self._data, release.ticker, moves, filed)
        bundle = replace(bundle, fetched_data=await sources.fetch(plan, read))
        assembled = BundleAssembled(
            at=self._bus.clock(), release=release, plan=to_json(plan), bundle=to_json(bundle)
        )
        await study_store.write_once(self._bus, _validated(assembled), based_on=assembled)
        return assembled

    async def _text_of(self, earlier: Release) -> str | None:
        if earlier.accession not in self._texts:
            with suppress(NoData):
                self._texts[earlier.accession] = await filings.press_release(
                    self._data.edgar, earlier
                )
        return self._texts.setdefault(earlier.accession, None)


def _validated(assembled: BundleAssembled) -> BundleAssembled:
    if problem := bundle_error(assembled.bundle, assembled.release.accepted_at):
        raise QuarterFailed(problem)
    return assembled


def _notice(predicted: QuarterPredicted) -> NoticeRequested:
    release, prediction = predicted.release, predicted.prediction
    filed = decide.release_date(release)
    lines = [
        f"A model's forecast for the first close after the release of {filed}: "
        f"{decide.show_prediction(prediction)}.",
    ]
    if not predicted.live:
        lines.append("That close has passed. The model was not shown it, so this is only a study.")
    lines += prediction.reasons
    title = f"{release.ticker} earnings: {prediction.signal}"
    return NoticeRequested(at=predicted.at, topic=EARNINGS, title=title, text="\n".join(lines))
