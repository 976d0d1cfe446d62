"""What could make a proposal's figures wrong: old quotes, a distant entry, and earnings."""

from collections.abc import Iterator

from services.committee.evaluation import Evaluation
from shared.events.options import OptionIdea
from shared.formats.numbers import show_price
from shared.formats.times import show_time
from shared.options.crush import Report
from shared.options.legs import bid_ask


def option_warnings(
    evaluation: Evaluation, idea: OptionIdea, report: Report | None
) -> Iterator[str]:
    if (structure := idea.structure) is None or idea.inputs is None:
        return
    if evaluation.context.chain and evaluation.context.chain.status == "stale":
        quoted_at = show_time(idea.inputs.quoted_at)
        yield f"The quotes are stale ({quoted_at}): check the price before you order."
    elif evaluation.context.market_closed:
        yield "The market is closed: check the price after the open."
    spreads = sum(bid_ask(leg) for leg in (structure.long, structure.short) if leg)
    if abs(structure.debit - structure.quoted_debit) > max(spreads, 0.05 * structure.limit_price):
        yield (
            f"It was quoted at {show_price(abs(structure.quoted_debit))} with the price near "
            f"{show_price(round(idea.inputs.spot, 2))}. The limit is modelled for your entry at "
            f"{show_price(idea.inputs.entry)}."
        )
    if evaluation.is_day_trade:  # Companies report outside the session.
        return
    if idea.earnings == "unknown":
        yield "The earnings date is unknown, so no fall in volatility is counted: check it."
    elif idea.earnings == "before_expiry" and idea.earnings_on:
        yield f"Earnings on {evaluation.earnings_day(idea.earnings_on)} {_crush(idea, report)}."


def _crush(idea: OptionIdea, report: Report | None) -> str:
    valuation = idea.structure.valuation if idea.structure else None
    if not (report and valuation and (after := valuation.legs[0].iv_after_report)):
        return "may be out already: the quotes show no premium for them"
    fall = f"volatility from {valuation.legs[0].iv:.0%} to {after:.0%}"
    fall += "" if report.is_measured else " (a guess)"
    if report.at <= valuation.valued_at:
        return f"can gap past the stop. The figures allow for a fall in {fall}"
    return f"come after the planned exit. Holding through them risks a gap, and a fall in {fall}"
