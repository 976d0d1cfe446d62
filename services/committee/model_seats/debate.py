"""Call the models: three seats at once, then PIVOT. That is four calls if no figure is wrong."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from services.committee.analysis.prepare import Analysis
from services.committee.model_seats import instructions
from services.committee.model_seats.anonymous_sheet import anonymous_sheet
from services.committee.model_seats.fact_sheet import fact_sheet
from services.committee.model_seats.merge_replies import (
    action_limit,
    merge_case,
    merge_pivot,
    merge_risk,
    with_description,
)
from services.committee.model_seats.reply_types import (
    CaseReply,
    ModelReply,
    PivotReply,
    R,
    RevisionReply,
    RiskReply,
    ScreenshotReply,
    drop_unverified,
    unverified_figures,
)
from services.committee.rules_seats.pivot import time_limit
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

# The share of the deadline by which each round must be over, so that PIVOT always has time.
_SCREENSHOT_ENDS, _FIRST_ROUND_ENDS = 0.25, 0.65


def load_prompts(overrides: Path) -> dict[str, Prompt]:
    """Each agent's instructions: the ground rules, then its own."""

    def load(name: str) -> Prompt:
        return load_prompt(name.lower(), Path(__file__).parents[1] / "prompts", overrides)

    ground_rules = load("committee")
    return {SCREENSHOT: load(SCREENSHOT)} | {seat: ground_rules.then(load(seat)) for seat in SEATS}


class DebateResult(NamedTuple):
    made: RecommendationMade
    answer_to_objection: str | None = None


@dataclass(frozen=True)
class Debate:
    """The model calls for one recommendation. Every answer is recorded under its step."""

    step: Step[ContextBuilt]
    models: Models
    prompts: Mapping[str, Prompt]
    images: Images
    started: float  # On the monotonic clock.
    seconds: float
    anonymous: bool = False  # Models get the anonymous sheet and what they said, and nothing else.

    async def run(
        self, analysis: Analysis, by_rules: RecommendationMade, previous: RecommendationMade | None
    ) -> DebateResult:
        if self.anonymous:
            public = private = anonymous_sheet(analysis)
            described, extras = None, []
        else:
            public = fact_sheet(analysis, with_positions=False)
            private = fact_sheet(analysis, with_positions=True)
            described = await self._describe_screenshot(public.known)
            reading = described.reply.description if described and described.reply else None
            extras = instructions.extras(reading, self.step.event.objection, previous)

        toro, ursa, risk = await asyncio.gather(
            self._ask("TORO", CaseReply, [public.text, *extras], public.known, _FIRST_ROUND_ENDS),
            self._ask("URSA", CaseReply, [public.text, *extras], public.known, _FIRST_ROUND_ENDS),
            self._ask("RISK", RiskReply, [private.text, *extras], private.known, _FIRST_ROUND_ENDS),
        )
        cases = merge_case(by_rules.seats.toro, toro), merge_case(by_rules.seats.ursa, ursa)
        risk_reply = risk.reply if risk else None
        limit = action_limit(analysis.concerns, risk_reply)

        if self.anonymous:  # The rules' own words, which replace a failed seat's, have prices.
            said = [c for c, each in zip(cases, (toro, ursa), strict=True) if each and each.reply]
            first_round, reason = instructions.model_replies(said, risk_reply), ""
        else:
            first_round = instructions.first_round(analysis, cases, risk_reply, public.known)
            reason = f": {limit.reason}"
        parts = [public.text, *extras, *first_round]
        if limit.action != "TAKE":
            parts.append(f"Your call can be no bolder than {limit.action}{reason}.")
        kind: type[PivotReply] = RevisionReply if previous else PivotReply
        pivot = await self._ask("PIVOT", kind, parts, public.known)
        pivot_reply = pivot.reply if pivot else None

        replies = zip(SEATS, (toro, ursa, risk, pivot), strict=True)
        checked = {seat: reply for seat, reply in replies if reply}
        answered = sum(each.reply is not None for each in checked.values())
        removed = any(each.removed for each in checked.values())
        made = replace(
            by_rules,
            at=self.step.now(),
            seats=AgentOutputs(
                toro=cases[0],
                ursa=cases[1],
                risk=merge_risk(by_rules.seats.risk, risk_reply, analysis.concerns),
                pivot=merge_pivot(
                    by_rules.seats.pivot,
                    pivot_reply,
                    limit,
                    time_limit(analysis.evaluation),
                    removed=removed,
                ),
            ),
            made_by={0: "rules", len(SEATS): "models"}.get(answered, "mixed"),
            seat_results=tuple(_seat_result(seat, each) for seat, each in checked.items()),
            usage=total(each.usage for each in (described, *checked.values()) if each),
        )
        answer = pivot_reply.answer_to_objection if isinstance(pivot_reply, RevisionReply) else None
        return DebateResult(with_description(made, described) if described else made, answer)

    async def _describe_screenshot(self, known: KnownFigures) -> ModelReply[ScreenshotReply] | None:
        signal, model = self.step.event.signal, self.models.model_for(SCREENSHOT)
        if signal.whale is None or model is None:
            return None
        image = await asyncio.to_thread(self.images.load, signal.whale.image)
        if image is None:
            cause = "it is not in this machine's data folder"
            return ModelReply(None, model, self.prompts[SCREENSHOT].hash, Usage(), cause)
        ask = f"The alert that it was sent to confirm is {signal.direction} on {signal.ticker}."
        return await self._ask(
            SCREENSHOT, ScreenshotReply, [ask], known, _SCREENSHOT_ENDS, (image,)
        )

    async def _ask(
        self,
        agent: str,
        kind: type[R],
        parts: Sequence[str],
        known: KnownFigures,
        deadline_share: float = 1,
        images: tuple[bytes, ...] = (),
    ) -> ModelReply[R] | None:
        """Ask, retry once if a figure is wrong, and drop what still is. None with no model."""
        if self.models.model_for(agent) is None:
            return None
        prompt = self.prompts[agent]

        async def ask(name: str, parts: Sequence[str]) -> ModelReply[R]:
            question = Question(agent, prompt, "\n\n".join(parts), MAX_REPLY_TOKENS, images)
            left = max(0, self.started + self.seconds * deadline_share - time.monotonic())
            answer = await self.models.ask(self.step, name, question, kind, left)
            return ModelReply(answer.reply, answer.model, prompt.hash, answer.usage, answer.failure)

        checked = await ask(agent, parts)
        if checked.reply and (wrong := unverified_figures(checked.reply, known)):
            again = await ask(
                f"{agent} repair", [*parts, *instructions.correction(checked.reply, wrong)]
            )
            is_no_worse = again.reply and len(unverified_figures(again.reply, known)) <= len(wrong)
            usage = total([checked.usage, again.usage])
            checked = (again if is_no_worse else checked)._replace(usage=usage)
        return drop_unverified(checked, known)


def _seat_result(seat: SeatName, checked: ModelReply[Any]) -> SeatResult:
    return SeatResult(
        seat=seat,
        model=checked.model,
        prompt_hash=checked.prompt_hash,
        failure=checked.failure,
        removed=checked.removed,
    )
