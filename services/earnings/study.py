"""One run over one ticker: discover, measure, predict and attribute in order, then validate."""

import asyncio
from collections import defaultdict
from functools import partial

from services.earnings import decide, guidance, study_store
from services.earnings.context_bundle import bundle_error
from services.earnings.learner import attribute
from services.earnings.llm import QuarterFailed, StudyLlm
from services.earnings.predictor import Predictor
from shared.api.jobs import report_progress
from shared.bus import Step
from shared.config.rules import EarningsRules
from shared.core.errors import UserError
from shared.events.earnings_studies import (
    Move,
    QuarterMeasured,
    QuarterSkipped,
    Release,
    StudyArguments,
    study_trail,
)
from shared.events.jobs import JobRequested
from shared.formats.text import counted, one_line
from shared.market.company_data import DEADLINE_SECONDS, CompanyData
from shared.market.earnings_moves import measure_move
from shared.market.edgar.filings import releases
from shared.market.source import NoData
from shared.trading.hours import next_close


class StudyRun:
    """Progress is read from the trail, so a run continues wherever an earlier one stopped."""

    def __init__(
        self,
        step: Step[JobRequested],
        study: StudyArguments,
        data: CompanyData,
        rules: EarningsRules,
    ) -> None:
        self._step, self._bus, self._study, self._data = step, step.bus, study, data
        self._limit, self._after_days = study.quarters or rules.quarters, rules.attribute_after_days
        self._releases: list[Release] = []  # All that are known, oldest first.
        self._targets: list[Release] = []
        self._unlisted: list[str] = []  # Why a filing could not be listed.
        self._unmeasured: dict[Release, str] = {}
        self._failures: dict[Release, str] = {}

    async def discover(self) -> None:
        """Raises UserError if there is nothing to study, and NoData if EDGAR cannot say."""
        study, limit = self._study, self._limit
        await report_progress(self._step, "discovery", "started")
        wanted = 1 if study.live else limit
        search = partial(releases, self._data.edgar, study.ticker)
        self._targets, self._unlisted = await search(self._step.now(), wanted, study.accession)
        if not self._targets:
            raise UserError(f"{study.ticker} has no release to study: {'; '.join(self._unlisted)}")
        if not study.accession:  # First, in case EDGAR rate-limits the next search.
            await self._measure(self._targets)
        last = self._targets[-1]
        # Earlier releases, for their guidance, and any that ends the learner's window.
        until = min(self._step.now(), decide.attribution_time(last, self._after_days))
        listed, _ = await search(until, limit + guidance.MAX_RELEASES + 1)
        if first := decide.original_of(last, listed):
            raise UserError(f"that filing only follows up {first.accession}: study that one")
        quarters = await study_store.read_quarters(self._bus, study.ticker)
        recorded = [each.release for each in quarters]
        known = {each.accession: each for each in [*recorded, *listed, *self._targets]}
        self._releases = sorted(known.values(), key=lambda each: each.accepted_at)
        await report_progress(
            self._step, "discovery", "done", counted(len(self._targets), "release")
        )
        filed = last.accepted_at
        await self._measure([each for each in self._releases if each.accepted_at <= filed][-limit:])

    async def process_quarters(self, llm: StudyLlm) -> None:
        """Predict and attribute oldest first, since each quarter reads the earlier lessons."""
        predictor = Predictor(llm, self._data, self._releases, self._after_days)
        for release in self._releases[: self._releases.index(self._targets[-1]) + 1]:
            quarter = await study_store.read_quarter(self._bus, release)
            if quarter.feedback or not (quarter.prediction or release in self._targets):
                continue
            part = f"{decide.release_date(release)} ({release.accession})"
            await report_progress(self._step, part, "started")
            try:
                if not quarter.prediction:
                    await self._predict(predictor, release)
                await self._attribute(llm, release)
            except (QuarterFailed, NoData) as error:
                await self._skip(release, str(error))
                await report_progress(self._step, part, "failed", self._failures[release])
            else:
                await report_progress(self._step, part, "done")

    async def validate(self) -> list[str]:
        """Return the problems that make the stored study incomplete."""
        quarters_with = defaultdict(list)
        for release in self._targets:
            if problem := await self._problem(release):
                quarters_with[problem].append(decide.release_date(release))
        problems = (f"{', '.join(labels)}: {problem}" for problem, labels in quarters_with.items())
        return [*self._unlisted, *problems]

    async def _measure(self, wanted: list[Release]) -> None:
        for release in wanted:
            if self._step.now() >= next_close(release.accepted_at):
                try:
                    await self._move(release)
                except NoData as error:
                    if release in self._targets and not self._study.live:
                        await self._skip(release, str(error))

    async def _move(self, release: Release) -> Move:
        if move := (await study_store.read_quarter(self._bus, release)).move:
            return move
        if release not in self._unmeasured:
            try:
                async with asyncio.timeout(DEADLINE_SECONDS):
                    move = await measure_move(self._data.market, release, self._step.now())
            except (NoData, TimeoutError) as error:
                self._unmeasured[release] = str(error) or "its bars did not come in time"
            else:
                measured = QuarterMeasured(at=self._step.now(), release=release, move=move)
                await study_store.write_once(self._bus, measured)
                return move
        raise NoData(f"the move cannot be measured: {self._unmeasured[release]}")

    async def _predict(self, predictor: Predictor, release: Release) -> None:
        # A past quarter is predicted only once, so wait until its move can be measured.
        if not self._study.live and self._step.now() >= next_close(release.accepted_at):
            await self._move(release)
        await predictor.predict(release, is_live_run=self._study.live)

    async def _attribute(self, llm: StudyLlm, release: Release) -> None:
        quarter = await study_store.read_quarter(self._bus, release)
        if not quarter.prediction or quarter.feedback or await self._is_waiting(release):
            return
        move, following = await self._move(release), self._next_release(release)
        end = decide.window_end(release, move, following, self._after_days, self._step.now())
        await attribute(llm, self._data, release, quarter.prediction, move, end)

    async def _skip(self, release: Release, reason: str) -> None:
        self._failures[release] = reason = one_line(reason, 300)
        skip = QuarterSkipped(at=self._step.now(), release=release, reason=reason)
        await study_store.write_once(self._bus, skip)

    async def _problem(self, release: Release) -> str | None:
        quarter = await study_store.read_quarter(self._bus, release)
        if not quarter.prediction:
            return self._failures.get(release, "it is not predicted")
        if not quarter.feedback and not await self._is_waiting(release):
            return self._failures.get(release, "it is not attributed")
        stored = await study_store.read_bundle(self._bus, release)
        return bundle_error(stored.bundle, release.accepted_at) if stored else "it has no bundle"

    async def _is_waiting(self, release: Release) -> bool:
        trail = await self._bus.trail(study_trail(release.ticker))
        return decide.is_waiting(release, trail, self._next_release(release), self._step.now())

    def _next_release(self, release: Release) -> Release | None:
        return next(
            (each for each in self._releases if each.accepted_at > release.accepted_at), None
        )
