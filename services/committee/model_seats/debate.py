"""Models sit: three seats at once, then PIVOT. Four calls in two rounds, if no figure is wrong."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from services.committee.analysis.prepare import Papers
from services.committee.model_seats import instructions
from services.committee.model_seats.fact_sheet import fact_sheet
from services.committee.model_seats.merge_replies import ceiling, seat_case, seat_pivot, seat_risk
from services.committee.model_seats.reply_types import (
    Argument,
    Caution,
    Description,
    Heard,
    R,
    Ruling,
    SecondRuling,
    doubts,
    vet,
)
from services.committee.model_seats.screenshot import with_reading
from shared.bus import Step
from shared.events.contexts import ContextBuilt
from shared.events.recommendations import (
    AgentOutputs,
    RecommendationMade,
    SeatName,
    SeatResult,
    Usage,
)
from shared.llm.client import Models
from shared.llm.fact_check import KnownFigures
from shared.llm.messages import Question, total
from shared.llm.prompts import Prompt, load_prompt
from shared.store.images import Images

SEATS: tuple[SeatName, ...] = ("TORO", "URSA", "RISK", "PIVOT")
SCREENSHOT = "SCREENSHOT"
MAX_REPLY_TOKENS = 600

# The share of the deadline by which each round must be over, so that PIVOT always gets its turn.
_SCREENSHOT_ENDS, _FIRST_ROUND_ENDS = 0.25, 0.65


def load_prompts(overrides: Path) -> dict[str, Prompt]:
    """Each agent's instructions: the ground rules, then its own."""

    def load(name: str) -> Prompt:
        return load_prompt(name.lower(), Path(__file__).parents[1] / "prompts", overrides)

    ground_rules = load("committee")
    return {SCREENSHOT: load(SCREENSHOT)} | {seat: ground_rules.then(load(seat)) for seat in SEATS}


class Debated(NamedTuple):
    made: RecommendationMade
    answer_to_objection: str | None = None


@dataclass(frozen=True)
class Debate:
    """One sitting's dealings with the models. Every answer is recorded under its step."""

    step: Step[ContextBuilt]
    models: Models
    prompts: Mapping[str, Prompt]
    images: Images
    began: float  # On the monotonic clock.
    seconds: float

    async def hold(
        self, papers: Papers, by_rules: RecommendationMade, previous: RecommendationMade | None
    ) -> Debated:
        public = fact_sheet(papers, with_positions=False)
        private = fact_sheet(papers, with_positions=True)
        seen = await self._look_at_screenshot(public.known)
        reading = seen.reply.description if seen and seen.reply else None
        asides = instructions.asides(reading, self.step.event.objection, previous)

        toro, ursa, risk = await asyncio.gather(
            self._hear("TORO", Argument, [public.text, *asides], public.known, _FIRST_ROUND_ENDS),
            self._hear("URSA", Argument, [public.text, *asides], public.known, _FIRST_ROUND_ENDS),
            self._hear("RISK", Caution, [private.text, *asides], private.known, _FIRST_ROUND_ENDS),
        )
        cases = seat_case(by_rules.seats.toro, toro), seat_case(by_rules.seats.ursa, ursa)
        caution = risk.reply if risk else None
        limit = ceiling(papers.concerns, caution)

        parts = [
            public.text,
            *asides,
            *instructions.first_round(papers, cases, caution, public.known),
        ]
        if limit.action != "TAKE":
            parts.append(f"Your call can be no bolder than {limit.action}: {limit.reason}.")
        kind: type[Ruling] = SecondRuling if previous else Ruling
        pivot = await self._hear("PIVOT", kind, parts, public.known)
        ruling = pivot.reply if pivot else None

        heard = {s: each for s, each in zip(SEATS, (toro, ursa, risk, pivot), strict=True) if each}
        struck = any(each.struck for each in heard.values())
        made = replace(
            by_rules,
            at=self.step.now(),
            seats=AgentOutputs(
                toro=cases[0],
                ursa=cases[1],
                risk=seat_risk(by_rules.seats.risk, caution, papers.concerns),
                pivot=seat_pivot(by_rules.seats.pivot, ruling, limit, struck=struck),
            ),
            made_by=_made_by(sum(each.reply is not None for each in heard.values())),
            chairs=tuple(_chair(seat, each) for seat, each in heard.items()),
            usage=total(each.usage for each in (seen, *heard.values()) if each),
        )
        answer = ruling.answer_to_objection if isinstance(ruling, SecondRuling) else None
        return Debated(with_reading(made, seen) if seen else made, answer)

    async def _look_at_screenshot(self, known: KnownFigures) -> Heard[Description] | None:
        signal, model = self.step.event.signal, self.models.model_for(SCREENSHOT)
        if signal.whale is None or model is None:
            return None
        image = await asyncio.to_thread(self.images.load, signal.whale.image)
        if image is None:
            cause = "it is not in this machine's data folder"
            return Heard(None, model, self.prompts[SCREENSHOT].hash, Usage(), cause)
        ask = f"The alert that it was sent to confirm is {signal.direction} on {signal.ticker}."
        return await self._hear(SCREENSHOT, Description, [ask], known, _SCREENSHOT_ENDS, (image,))

    async def _hear(
        self,
        agent: str,
        kind: type[R],
        parts: Sequence[str],
        known: KnownFigures,
        ends: float = 1,
        images: tuple[bytes, ...] = (),
    ) -> Heard[R] | None:
        """Ask, allow one repair, and strike what is still wrong. None if no model has the seat."""
        if self.models.model_for(agent) is None:
            return None
        prompt = self.prompts[agent]

        async def ask(name: str, parts: Sequence[str]) -> Heard[R]:
            text = "\n\n".join(parts)
            question = Question(agent, prompt.text, text, prompt.hash, MAX_REPLY_TOKENS, images)
            left = max(0, self.began + self.seconds * ends - time.monotonic())
            answer = await self.models.ask(self.step, name, question, kind, left)
            return Heard(answer.reply, answer.model, prompt.hash, answer.usage, answer.failure)

        heard = await ask(agent, parts)
        if heard.reply and (wrong := doubts(heard.reply, known)):
            again = await ask(
                f"{agent} repair", [*parts, *instructions.correction(heard.reply, wrong)]
            )
            is_no_worse = again.reply and len(doubts(again.reply, known)) <= len(wrong)
            usage = total([heard.usage, again.usage])
            heard = (again if is_no_worse else heard)._replace(usage=usage)
        return vet(heard, known)


def _made_by(models_seated: int) -> str:
    return {0: "rules", len(SEATS): "models"}.get(models_seated, "mixed")


def _chair(seat: SeatName, heard: Heard[Any]) -> SeatResult:
    return SeatResult(
        seat=seat,
        model=heard.model,
        prompt_hash=heard.prompt_hash,
        failure=heard.failure,
        struck=heard.struck,
    )
