"""The plan's reward to risk, and whether price has already moved past its levels."""

import sys
from collections.abc import Iterator
from fractions import Fraction

from services.committee.analysis.concerns import Concern, note
from services.committee.analysis.sizing import exact
from services.committee.evaluation import Evaluation, Mark
from shared.events.recommendations import Plan
from shared.formats.numbers import show_number, show_price
from shared.formats.text import join_words

POOR_REWARD = 1
THIN_REWARD = 1.5

_HIGHEST_RATIO = Fraction(sys.float_info.max)


def payoff_concerns(evaluation: Evaluation, plan: Plan) -> Iterator[Concern]:
    yield from _price_moved(evaluation, plan)
    yield _reward(plan)


def _reward(plan: Plan) -> Concern:
    ratios = [_reward_to_risk(plan.entry, plan.stop, target) for target in plan.targets]
    text = f"reward to risk is {join_words([f'{show_number(ratio)}:1' for ratio in ratios])}"
    if ratios[-1] < POOR_REWARD:
        summary = "the plan risks more than it can make"
        return Concern("poor_reward", f"{text}, which is poor", summary, "Wait for a better entry")
    if ratios[-1] < THIN_REWARD:
        return Concern("thin_reward", f"{text}, which is thin", "thin reward")
    return note(text)


def _price_moved(evaluation: Evaluation, plan: Plan) -> Iterator[Concern]:
    if (mark := evaluation.latest) is None:
        return
    stop, target = plan.stop, plan.targets[0]
    if plan.entry_source == "quote":  # The alert's levels still count, even if set aside.
        stop = evaluation.signal.stop or stop
        target = min(evaluation.signal.targets or [target], key=lambda each: evaluation.sign * each)
    through = evaluation.sign * (mark.price - stop) <= 0
    past = evaluation.sign * (mark.price - target) >= 0

    if not mark.current:
        if through or past or plan.entry_source == "quote":
            role = "the levels rest on" if plan.entry_source == "quote" else "the plan does not fit"
            summary = "there is no current price"
            yield Concern("old_price", f"{role} {mark.text}", summary, "Check a live quote first")
    elif through:
        text = f"{mark.text} is already at or through the stop at {show_price(stop)}"
        yield Concern("through_stop", text, "price is already through the stop")
    elif past:
        text = f"{mark.text} is already at or past the target at {show_price(target)}"
        yield Concern("past_target", text, "price has already reached the target")
    else:
        yield from _chasing(plan, mark)


def _chasing(plan: Plan, mark: Mark) -> Iterator[Concern]:
    left = _reward_to_risk(mark.price, plan.stop, plan.targets[-1])
    if left < POOR_REWARD <= _reward_to_risk(plan.entry, plan.stop, plan.targets[-1]):
        yield Concern(
            "chasing",
            f"from {mark.text}, reward to risk is down to {show_number(left)}:1 at best",
            "price has run too far from the entry",
            f"Wait for it to come back to {show_price(plan.entry)}",
        )


def _reward_to_risk(entry: float, stop: float, target: float) -> float:
    """Rounded as it is shown, so that the text and the call cannot disagree."""
    ratio = (exact(target) - exact(entry)) / (exact(entry) - exact(stop))
    return float(round(min(ratio, _HIGHEST_RATIO), 1))
