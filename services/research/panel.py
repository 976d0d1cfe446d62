"""A run: specialists, checks and a synthesis, round after round, until the stop rules end it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from services.research import prompt_inputs
from services.research.claims import Claim, Minutes
from services.research.conflicts import Settled, disputes, settle_all
from services.research.data_sources import Library
from services.research.decide import Next, next_step, ranked
from services.research.estimates import guesses
from services.research.evidence import Citable
from services.research.llm import SYNTHESIS, Asking
from services.research.reply_types import Opinion, Outline
from services.research.report import Proceedings, synthesis_of, write_up
from services.research.run_plan import Assignment
from services.research.select_specialists import Seat, select
from services.research.specialists import Hearing
from services.research.verification import Verification
from services.research.verification_triggers import trigger
from shared.api.jobs import report_progress
from shared.bus import Step
from shared.core.tasks import gather_or_cancel
from shared.events.jobs import JobRequested
from shared.events.research import Report
from shared.llm.fact_check import KnownFigures
from shared.market.company_data import CompanyData

Errands = Mapping[Seat, Sequence[str]]


class Panel:
    def __init__(
        self,
        step: Step[JobRequested],
        assignment: Assignment,
        asking: Asking,
        data: CompanyData,
        data_dir: Path,
    ) -> None:
        self._step, self._assignment, self._asking = step, assignment, asking
        self._library = Library(step, assignment, data, data_dir)
        self._hearing = Hearing(assignment, self._library, asking)
        self._verification = Verification(assignment, self._library, asking)
        self._minutes = Minutes()
        self._failures: list[str] = []
        self._round = 0

    async def sit(self, rounds: int) -> Report:
        assignment, library = self._assignment, self._library
        task = f"{assignment.question}\n{assignment.manifest.task.text}"
        seats = select(assignment.objective, task, assignment.tickers)
        following = Next("", {seat: [] for seat in seats})
        while following.errands:
            self._round += 1
            following = await self._hold_round(following.errands, rounds)
        proceedings = Proceedings(
            assignment=assignment,
            minutes=self._minutes,
            conflicts=self._conflicts(),
            known=self._known(),
            seats=seats,
            failures=self._failures,
            gaps=library.gaps,
            sources=[each.source for each in library.exhibits],
            rounds=self._round,
            stopped_because=following.because,
            cut_short=self._asking.refusal,
            models=sorted(self._asking.models),
            usage=await self._asking.cost(),
        )
        return write_up(proceedings, self._step.now())

    async def _hold_round(self, errands: Errands, rounds: int) -> Next:
        minutes = self._minutes
        if await self._hear(errands):
            triggered = self._triggered()
            await self._check("triggered checks", [claim for claim, _ in triggered])
            await self._synthesise(triggered)
        # Before any stop, since a claim that falls here is a reason to go on.
        disputed = [claim for each in disputes(minutes, self._known()) for claim in each.sides]
        overdue = [claim for claim, _ in self._triggered()]
        rest = ranked(minutes.current, self._assignment.question)
        await self._check("verifier", [*disputed, *overdue, *rest], is_final=True)

        self._asking.plan_round()
        following = next_step(minutes, self._conflicts(), self._round, rounds)
        if refusal := self._asking.refusal:
            return Next(refusal, {})
        if self._asking.ran_out_of_time:
            return Next("the time that [research] max_minutes allows ran out", {})
        if following.errands and not self._asking.calls_left():
            return Next(f"the run's cap allows no further round, though {following.because}", {})
        return following

    async def _hear(self, errands: Errands) -> bool:
        """Whether anyone had something to say."""
        calls = self._asking.calls_left()
        if calls > len(errands):
            calls -= 1  # The synthesiser's.
        seats, why_not = list(errands), self._asking.why_not()

        async def hear(seat: Seat) -> Opinion | str:
            part, place = self._part(seat.name), seats.index(seat)
            heard: Opinion | str = why_not
            if place < calls:
                await report_progress(self._step, part, "started")
                asked = errands[seat]
                notes = prompt_inputs.second_round(self._minutes.of(seat), asked) if asked else []
                may_ask = len(seats) + place < calls
                heard = await self._hearing.hear(seat, part, notes, may_ask=may_ask)
            await self._end(part, heard if isinstance(heard, str) else None)
            return heard

        opinions = await gather_or_cancel(hear, seats)
        for seat, heard in zip(seats, opinions, strict=True):
            if isinstance(heard, str):
                self._failures.append(f"{self._part(seat.name)} failed: {heard}")
            else:
                self._minutes.enter(seat, heard)
        return not all(isinstance(each, str) for each in opinions)

    def _triggered(self) -> list[tuple[Claim, str]]:
        found = []
        for claim in self._minutes.current:
            asked = self._minutes.opinions[claim.seat].wants_verification
            why = trigger(claim, self._assignment.verify, by_author=asked)
            if why and claim.ruling is None:
                found.append((claim, why))
        return found

    async def _check(self, name: str, claims: Sequence[Claim], *, is_final: bool = False) -> None:
        unchecked = list({claim.id: claim for claim in claims if claim.ruling is None}.values())
        if not unchecked:
            return
        await report_progress(self._step, self._part(name), "started")
        await self._verification.check(unchecked, is_final=is_final)
        self._minutes.refute_repeats()
        verified = sum(claim.is_verified for claim in unchecked)
        fallen = sum(claim.has_fallen for claim in unchecked)
        note = f"{verified} of {len(unchecked)} verified, {fallen} withdrawn"
        await report_progress(self._step, self._part(name), "done", note)

    async def _synthesise(self, triggers: Sequence[tuple[Claim, str]]) -> None:
        minutes, part = self._minutes, self._part(SYNTHESIS)
        if not minutes.standing:
            return
        failure: str | None = self._asking.why_not()
        if self._asking.calls_left():
            await report_progress(self._step, part, "started")
            sheet = prompt_inputs.for_synthesiser(self._assignment, minutes)
            answer = await self._asking.ask(part, SYNTHESIS, sheet, Outline)
            minutes.outline, failure = answer.reply or minutes.outline, answer.failure
        if failure:
            self._failures.append(f"{part} failed, so code ranked the findings: {failure}")
        await self._end(part, failure)

        async def synthesis() -> dict[str, object]:
            return synthesis_of(self._assignment, minutes, self._known(), triggers)

        await self._step.once(f"{part}, as recorded", synthesis, dict[str, object])

    async def _end(self, part: str, failure: str | None) -> None:
        await report_progress(self._step, part, "failed" if failure else "done", failure or "")

    def _part(self, name: str) -> str:
        return name if self._round == 1 else f"{name}, round {self._round}"

    def _known(self) -> KnownFigures:
        return Citable(self._library.exhibits, self._minutes, self._assignment.today)

    def _conflicts(self) -> list[Settled]:
        estimates = guesses(self._minutes, self._assignment.tickers)
        return settle_all(self._minutes, self._known(), estimates)
