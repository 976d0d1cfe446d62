"""Compare an option order's price at the click with the card's limit, and word the result."""

from datetime import datetime, timedelta
from functools import partial

from shared.events.contexts import Fact
from shared.events.decisions import OptionRecheck
from shared.events.options import SHARES, Candidate, Contract, OptionIdea
from shared.formats.numbers import show_price, show_span
from shared.formats.text import counted
from shared.formats.times import show_time
from shared.views.option_text import show_premium, show_result, size_of

MAX_DELAY = timedelta(minutes=1)  # An older quote is not the price at the click.
MAX_GAIN_LOST = 0.25  # Paying this share of the gain at the target turns 2:1 into 1:1.


def recheck_option(
    idea: OptionIdea, order: Candidate, legs: Fact[tuple[Contract, ...]], clicked_at: datetime
) -> OptionRecheck:
    structure = order.structure
    result = partial(OptionRecheck, limit=structure.debit, source=legs.source, at=legs.at)
    if legs.status != "ok" or not legs.value or legs.at is None:
        return result(status="unchecked", note=legs.note or "there is no quote")
    if idea.inputs and legs.at <= idea.inputs.quoted_at:
        return result(status="unchecked", note="there is no newer quote than the card's")
    long, *short = legs.value
    price = round((long.ask or 0) - sum(leg.bid or 0 for leg in short), 4)
    width = abs(long.strike - short[0].strike) if short else 0
    if not price > (0 if structure.debit > 0 else -width):  # It could not lose.
        return result(status="unchecked", note="the legs' quotes contradict each other")

    if idea.inputs and idea.inputs.is_repriced and legs.at < idea.inputs.entered_at - MAX_DELAY:
        # The limit allows for a move in the underlying that these quotes may not have seen yet.
        return result(status="delayed", price=price)

    extra_usd = (price - structure.debit) * SHARES
    max_loss = round(structure.max_loss_usd + extra_usd, 2)
    gain = structure.valuation.at_target_usd if structure.valuation else None
    return result(
        status="delayed" if clicked_at - legs.at > MAX_DELAY else "checked",
        price=price,
        at_target_usd=None if gain is None else round(gain - extra_usd, 2),
        max_loss_usd=max_loss,
        spoils_gain=gain is not None and extra_usd >= MAX_GAIN_LOST * gain,
        over_limit=idea.limit_usd is not None and max_loss * size_of(order) > idea.limit_usd,
    )


def option_warnings(idea: OptionIdea, order: Candidate, check: OptionRecheck) -> list[str]:
    if check.price is None:
        return []
    size, valuation, warnings = size_of(order), order.structure.valuation, []
    start = f"WARNING: at {show_premium(check.price)}"
    if check.spoils_gain and valuation and check.at_target_usd is not None:
        now, was = (
            show_result(size * usd) for usd in (check.at_target_usd, valuation.at_target_usd)
        )
        warnings.append(f"{start} the order comes to {now} at the target, not {was}.")
    if check.over_limit and idea.limit_usd and check.max_loss_usd:
        fit = int(idea.limit_usd // check.max_loss_usd)
        advice = f"{counted(fit, 'contract')} would fit" if fit else "Not one contract fits"
        warnings.append(
            f"{start} the order risks ${size * check.max_loss_usd:,.2f}, "
            f"over your limit of ${idea.limit_usd:,.2f}. {advice}."
        )
    return warnings


def option_price_line(check: OptionRecheck, clicked_at: datetime) -> str:
    if check.price is None or check.at is None:
        return f"The option's price is unchecked: {check.note}."
    gap = round(check.price - check.limit, 4)
    versus = f"{show_price(abs(gap))} {'worse' if gap > 0 else 'better'} than" if gap else "at"
    quote = (
        f"{show_premium(check.price)} ({check.source}, {show_time(check.at)}), {versus} the limit"
    )
    if check.status == "checked":
        return f"The option is {quote}."
    late = show_span(clicked_at - check.at)
    if check.max_loss_usd is None:
        late += ", and predates the card"
    return f"The option was {quote}. That quote is delayed by {late}: check it at your broker."
