"""Call the models: three seats at once, and then PIVOT. That is four calls in two rounds."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from services.committee.analysis.prepare import Analysis
from services.committee.model_seats.instructions import REPLY_FORMATS, extras, for_pivot
from services.committee.model_seats.merge_replies import (
    action_limit,
    merge_case,
    merge_pivot,
    merge_risk,
    with_description,
    within_limit,
)
from services.committee.model_seats.reply_types import (
    CaseReply,
    ModelReply,
    PivotReply,
    R,
    RevisionReply,
    RiskReply,
    ScreenshotReply,
)
from services.committee.model_seats.seat_views import (
    seat_points,
    seat_view,
    unreviewed,
    with_marks,
    without_repeats,
)
from services.committee.statements.book import has_book_to_weigh
from services.committee.statements.sheet import fact_sheet
from shared.bus import Step
from shared.events.contexts import ContextBuilt
from shared.events.recommendations import (
    AgentOutputs,
    RecommendationMade,
    SeatName,
    SeatPoint,
    Usage,
)
from shared.llm.citations import Statement, ids_of, listed, plain_words
from shared.llm.client import Models
from shared.llm.messages import Question, total
from shared.llm.prompts import Prompt, load_prompt
from shared.llm.untrusted_text import quoted
from shared.store.images import Images

SEATS: tuple[SeatName, ...] = ("TORO", "URSA", "RISK", "PIVOT")
SCREENSHOT = "SCREENSHOT"
MAX_REPLY_TOKENS = 800

# The share of the deadline by which each round must be over, so that PIVOT always has time.
_SCREENSHOT_ENDS, _FIRST_ROUND_ENDS = 0.25, 0.65


def load_prompts(overrides: Path) -> dict[str, Prompt]:
    """Each agent's instructions: the ground rules, its own, and then the reply's format."""

    def load(name: str) -> Prompt:
        return load_prompt(name.lower(), Path(__file__).parents[1] / "prompts", overrides)

    ground_rules = load("committee")
    files = {SCREENSHOT: load(SCREENSHOT)} | {seat: ground_rules.then(load(seat)) for seat in SEATS}
    return {
        agent: prompt._replace(text=f"{prompt.text}\n\n{REPLY_FORMATS[agent]}")
        for agent, prompt in files.items()
    }


class DebateResult(NamedTuple):
    made: RecommendationMade
    answer_to_objection: tuple[SeatPoint, ...] | None = None  # None if the rules fill PIVOT's seat.


class _Briefing(NamedTuple):
    """What one seat is given."""

    parts: list[str]
    citable: list[Statement]  # In the card's wording.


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
        described, reading = await self._describe_screenshot()
        public, private = self._briefings(analysis, reading, previous)
        toro, ursa, risk = await asyncio.gather(
            self._ask("TORO", CaseReply, public, _FIRST_ROUND_ENDS),
            self._ask("URSA", CaseReply, public, _FIRST_ROUND_ENDS),
            self._ask("RISK", RiskReply, private, _FIRST_ROUND_ENDS),
        )
        views = {
            seat: seat_view(seat, answer, (private if seat == "RISK" else public).citable)
            for seat, answer in zip(SEATS, (toro, ursa, risk), strict=False)
            if answer
        }

        rules, heard = by_rules.seats, []
        cases = (rules.toro, toro and toro.reply), (rules.ursa, ursa and ursa.reply)
        for case, reply in cases:
            if reply and (view := views[case.agent]).points:
                heard.append(for_pivot(view, f"with {reply.conviction} conviction"))
            elif not self.anonymous:  # The rules' own words have prices.
                rating = f"{case.agent}, with {case.conviction} conviction"
                heard.append(quoted(rating, case.analysis))
        risk_reply, saw_private = risk.reply if risk else None, private != public
        if risk_reply:
            rating = f"who rates the danger {risk_reply.danger}"
            heard.append(for_pivot(views["RISK"], rating, saw_private=saw_private))
        limit = action_limit(analysis.concerns, risk_reply)
        if limit.action != "TAKE":  # The reason may be private.
            heard.append(f"Your call can be no bolder than {limit.action}.")

        kind: type[PivotReply] = RevisionReply if previous else PivotReply
        pivot = await self._ask("PIVOT", kind, public._replace(parts=[*public.parts, *heard]))
        reviewed = {s: view for s, view in views.items() if not (s == "RISK" and saw_private)}
        if pivot and pivot.reply:
            pivot = pivot._replace(reply=without_repeats(pivot.reply, reviewed.values()))
        pivot_reply = pivot.reply if pivot else None
        for seat, view in views.items():
            if pivot_reply and seat in reviewed:
                views[seat] = with_marks(view, pivot_reply.marks)
            else:
                views[seat] = unreviewed(view)
        if pivot:
            views["PIVOT"] = seat_view("PIVOT", pivot, public.citable)

        bull, bear = (merge_case(case, reply, views.get(case.agent)) for case, reply in cases)
        call = merge_pivot(rules.pivot, pivot_reply, views.get("PIVOT"), public.citable)
        answered = sum(bool(view.points) for view in views.values())
        made = replace(
            by_rules,
            at=self.step.now(),
            seats=AgentOutputs(
                toro=bull,
                ursa=bear,
                risk=merge_risk(rules.risk, views.get("RISK"), analysis),
                pivot=within_limit(call, limit, rules.pivot),
            ),
            made_by={0: "rules", len(SEATS): "models"}.get(answered, "mixed"),
            seat_results=tuple(view.result for view in views.values()),
            usage=total(each.usage for each in (described, toro, ursa, risk, pivot) if each),
        )
        if described:
            made = with_description(made, reading, described.failure)
        if call.points and isinstance(pivot_reply, RevisionReply):
            answer = seat_points([pivot_reply.answer_to_objection], public.citable)
            return DebateResult(made, answer)
        return DebateResult(made)

    def _briefings(
        self, analysis: Analysis, reading: str, previous: RecommendationMade | None
    ) -> tuple[_Briefing, _Briefing]:
        """One for all seats but RISK, and RISK's, which adds the private facts if it needs them.

        PIVOT cannot review a seat that saw them, which is too high a price for the size alone.
        """
        sheet = fact_sheet(analysis, anonymous=self.anonymous)
        objection = None if self.anonymous else self.step.event.objection
        added = dict(extras(reading, objection, previous))
        shown = [each for each in (*sheet.for_model, *added) if not each.is_private]
        citable = [*sheet.for_card, *added]
        parts = [f"FACT SHEET\n{listed(shown)}", *added.values()]
        public = _Briefing(parts, [each for each in citable if not each.is_private])
        private = [each for each in sheet.for_model if each.is_private]
        if private and has_book_to_weigh(analysis):
            return public, _Briefing([*parts, f"FOR RISK ALONE\n{listed(private)}"], citable)
        return public, public

    async def _describe_screenshot(self) -> tuple[ModelReply[ScreenshotReply] | None, str]:
        """The model's answer, and its description without figures, which may be empty."""
        signal, model = self.step.event.signal, self.models.model_for(SCREENSHOT)
        if self.anonymous or signal.whale is None or model is None:
            return None, ""
        image = await asyncio.to_thread(self.images.load, signal.whale.image)
        if image is None:
            cause = "it is not in this machine's data folder"
            return ModelReply(None, model, self.prompts[SCREENSHOT].hash, Usage(), cause), ""
        ask = f"The alert that it was sent to confirm is {signal.direction} on {signal.ticker}."
        answer = await self._ask(
            SCREENSHOT, ScreenshotReply, _Briefing([ask], []), _SCREENSHOT_ENDS, (image,)
        )
        description = answer.reply.description if answer and answer.reply else ""
        return answer, plain_words(description, [Statement("alert", ask)])

    async def _ask(
        self,
        agent: str,
        kind: type[R],
        briefing: _Briefing,
        deadline_share: float = 1,
        images: Sequence[bytes] = (),
    ) -> ModelReply[R] | None:
        """None if the agent has no model."""
        if self.models.model_for(agent) is None:
            return None
        prompt, text, ids = (
            self.prompts[agent],
            "\n\n".join(briefing.parts),
            ids_of(briefing.citable),
        )
        question = Question(agent, prompt, text, MAX_REPLY_TOKENS, tuple(images), ids=ids)
        left = max(0, self.started + self.seconds * deadline_share - time.monotonic())
        # Not under the agent's bare name, where earlier versions recorded replies of another form.
        answer = await self.models.ask(self.step, f"{agent} reply", question, kind, left)
        return ModelReply(answer.reply, answer.model, prompt.hash, answer.usage, answer.failure)
