"""One quarter as of its filing: the planner, the fetch and the predictor."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import msgspec
from msgspec.structs import replace

from services.earnings import decide, guidance, prompt_inputs, sources, study_store
from services.earnings.context_bundle import Bundle, flaw_in
from services.earnings.llm import PLANNER, PREDICTOR, Asking, QuarterFailed
from services.earnings.reply_types import Call, Plan
from shared.events.base import Output, Timer, to_json
from shared.events.earnings_studies import (
    EARNINGS,
    AttributionDue,
    BundleAssembled,
    QuarterPredicted,
    Release,
)
from shared.events.notices import NoticeRequested
from shared.market.company_data import CompanyData
from shared.market.edgar import filings
from shared.market.source import NoData
from shared.trading.earnings import first_close_after


class Predicting:
    def __init__(
        self, asking: Asking, data: CompanyData, releases: Sequence[Release], after_days: float
    ) -> None:
        self._asking, self._bus, self._data = asking, asking.model.step.bus, data
        self._releases, self._after_days = releases, after_days
        self._texts: dict[str, str | None] = {}

    async def predict(self, release: Release, *, is_live_run: bool) -> None:
        assembled = await self._assemble(release)
        sheet = prompt_inputs.for_predictor(msgspec.convert(assembled.bundle, Bundle))
        call = await self._asking.ask(PREDICTOR, sheet, Call)
        prediction = decide.prediction_from(call, sheet.known, self._asking.model.name)
        if isinstance(prediction, str):
            raise QuarterFailed(prediction)
        now = self._bus.clock()
        is_ahead = now < first_close_after(release.accepted_at)
        due = (
            decide.attribution_time(release, self._after_days) if is_live_run or is_ahead else None
        )
        predicted = QuarterPredicted(
            at=now, release=release, prediction=prediction, live=is_ahead, attribute_at=due
        )
        also: list[Output] = []
        if due:
            also = [Timer(AttributionDue(at=due, release=release)), _notice(predicted)]
        await study_store.write_once(self._bus, predicted, *also, resting_on=assembled)

    async def _assemble(self, release: Release) -> BundleAssembled:
        """A stopped run's bundle serves again, unless there is more to know by now."""
        filed, quarters = (
            release.accepted_at,
            await study_store.read_quarters(self._bus, release.ticker),
        )
        text = await filings.press_release(self._data.edgar, release)
        self._texts[release.accession] = text
        earlier = [each for each in self._releases if each.accepted_at < filed]
        bundle = Bundle(
            ticker=release.ticker,
            accession=release.accession,
            as_of=filed,
            content=guidance.bounded(text),
            guidance_history=guidance.history(
                [(each, await self._text(each)) for each in earlier[-guidance.MAX_RELEASES :]]
            ),
            u1_feedback=decide.feedback_before(release, quarters),
        )
        stored = await study_store.read_bundle(self._bus, release)
        if stored and stored.bundle | {"fetched_data": {}} == to_json(bundle):
            return _checked(stored)

        sheet = prompt_inputs.for_planner(bundle)
        plan = decide.tidy(await self._asking.ask(PLANNER, sheet, Plan), sheet.known)
        moves = [each.move for each in quarters if each.move]
        read = partial(sources.read, self._data, release.ticker, moves, filed)
        bundle = replace(bundle, fetched_data=await sources.fetch(plan, read))
        assembled = BundleAssembled(
            at=self._bus.clock(), release=release, plan=to_json(plan), bundle=to_json(bundle)
        )
        await study_store.write_bundle(self._bus, _checked(assembled))
        return assembled

    async def _text(self, earlier: Release) -> str | None:
        if earlier.accession not in self._texts:
            with suppress(NoData):
                self._texts[earlier.accession] = await filings.press_release(
                    self._data.edgar, earlier
                )
        return self._texts.setdefault(earlier.accession, None)


def _checked(assembled: BundleAssembled) -> BundleAssembled:
    if flaw := flaw_in(assembled.bundle, assembled.release.accepted_at):
        raise QuarterFailed(flaw)
    return assembled


def _notice(predicted: QuarterPredicted) -> NoticeRequested:
    release, prediction = predicted.release, predicted.prediction
    lines = [
        f"A model's forecast for the first close after the release of {decide.label(release)}: "
        f"{decide.show_prediction(prediction)}.",
        *prediction.reasons,
    ]
    if not predicted.live:
        lines.append("That close has passed. The model was not shown it, so this is only a study.")
    title = f"{release.ticker} earnings: {prediction.signal}"
    return NoticeRequested(at=predicted.at, topic=EARNINGS, title=title, text="\n".join(lines))
