"""The trade's reward to risk, and whether price has already moved past its levels."""

import sys
from collections.abc import Iterator, Sequence
from statistics import fmean

from services.committee.analysis.concerns import Concern, note
from services.committee.evaluation import Evaluation, Mark
from shared.events.options import OptionIdea, Valuation
from shared.events.recommendations import Plan
from shared.formats.numbers import exact, show_number, show_price
from shared.formats.text import join_words

POOR_REWARD = 1
THIN_REWARD = 1.5
REWARD_TOPIC = "reward_to_risk"


def payoff_concerns(
    evaluation: Evaluation, plan: Plan, options: OptionIdea | None
) -> Iterator[Concern]:
    """The reward to risk is the option's, unless none could be priced or the rules allow none."""
    ratios = _rewards_to_risk(plan.entry, plan.stop, plan.targets)
    yield from _price_moved(evaluation, plan, ratios[-1])
    if options is None or not evaluation.limits.max_contracts:
        yield _reward(ratios[-1], f"reward to risk is {_show(ratios)}")
    elif options.inputs is None:
        text = f"with no option priced, the underlying's reward to risk is {_show(ratios)}"
        yield _reward(ratios[-1], text)
    elif options.structure and (valuation := options.structure.valuation):
        own = _option_ratios(valuation)
        text = f"the option's reward to risk is {_show(own)}"
        text += " against an earnings gap" if valuation.at_gap_usd else ""
        yield _reward(fmean(own), text)  # As if half were sold at each target.
    else:
        text = f"no option is sound, though the underlying's reward to risk is {_show(ratios)}"
        remedy = "Trade the underlying, or look again later"
        yield Concern("no_sound_option", text, "no option is sound for this plan", remedy)


def _option_ratios(valuation: Valuation) -> list[float]:
    """At the first target, and at the last if there are several."""
    if valuation.at_last_target_usd is None:
        return [valuation.reward_to_risk]
    loss = -(valuation.at_gap_usd or valuation.at_stop_usd)
    return [valuation.reward_to_risk, round(valuation.at_last_target_usd / loss, 1)]


def _show(ratios: Sequence[float]) -> str:
    return join_words([f"{show_number(ratio)}:1" for ratio in ratios])


def _reward(ratio: float, text: str) -> Concern:
    if ratio < POOR_REWARD:
        summary = "the plan risks more than it can make"
        remedy = "Wait for a better entry"
        return Concern("poor_reward", f"{text}, which is poor", summary, remedy, REWARD_TOPIC)
    if ratio < THIN_REWARD:
        return Concern("thin_reward", f"{text}, which is thin", "thin reward", topic=REWARD_TOPIC)
    return note(REWARD_TOPIC, text)


def _price_moved(evaluation: Evaluation, plan: Plan, planned: float) -> Iterator[Concern]:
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
    elif planned >= POOR_REWARD and mark.price != plan.entry:
        yield from _chasing(plan, mark)


def _chasing(plan: Plan, mark: Mark) -> Iterator[Concern]:
    (left,) = _rewards_to_risk(mark.price, plan.stop, plan.targets[-1:])
    if left < POOR_REWARD:
        yield Concern(
            "chasing",
            f"from {mark.text}, reward to risk is down to {show_number(left)}:1 at best",
            "price has run too far from the entry",
            f"Wait for it to come back to {show_price(plan.entry)}",
        )


def _rewards_to_risk(entry: float, stop: float, targets: Sequence[float]) -> list[float]:
    """Rounded as they are shown, so that the text and the call cannot disagree."""
    start = exact(entry)
    risk = start - exact(stop)
    tenths = [((exact(target) - start) * 10 / risk).to_integral_value() for target in targets]
    return [min(float(each / 10), sys.float_info.max) for each in tenths]
