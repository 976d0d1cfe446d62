"""A card's entry, stop and targets, and whatever is wrong with the alert's own."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from services.committee.analysis.concerns import Concern, note
from services.committee.evaluation import Evaluation
from services.committee.phrasing import one_decimal
from shared.events.recommendations import LevelSource, Plan
from shared.formats.numbers import show_price
from shared.formats.text import join_words
from shared.trading.levels import stop_for, targets_for, valid_targets

FAR_ATRS = 2
FAR_PCT = 5  # Used when there is no ATR.


class Entry(Struct, frozen=True):
    price: float
    source: LevelSource


class Levels(NamedTuple):
    """The plan, if there can be one, and any problems with its inputs."""

    entry: Entry | None
    plan: Plan | None
    concerns: list[Concern]


def set_levels(evaluation: Evaluation) -> Levels:
    entry = _entry(evaluation)
    if entry is None:
        reason = "no price in the alert and no quote" if evaluation.has_alert else "no quote"
        return Levels(None, None, [_no_levels(f"there is {reason}, so there is no plan")])

    concerns = [*_far_from_quote(evaluation, entry), *_misplaced_levels(evaluation, entry)]
    signal, atr = evaluation.signal, evaluation.atr
    stop, stop_source = stop_for(signal, entry.price, atr)
    if stop is None:
        reason = "the ATR does not fit this price" if atr else "there is no ATR to set one"
        given = "no other" if signal.stop else "no"
        if "stop" in signal.unread_levels:
            given = "no readable"
        origin = "the alert" if evaluation.has_alert else "your request"
        problem = _no_levels(f"{origin} gives {given} stop and {reason}, so there is no plan")
        return Levels(entry, None, [*concerns, problem])

    targets, target_source = targets_for(signal, entry.price, stop, atr)
    if not targets:
        reason = f"no target above zero would pay for a stop at {show_price(stop)}"
        return Levels(entry, None, [*concerns, _no_levels(f"{reason}, so there is no plan")])

    plan = Plan(
        entry=entry.price,
        stop=stop,
        targets=targets,
        entry_source=entry.source,
        stop_source=stop_source,
        target_source=target_source,
    )
    return Levels(entry, plan, concerns)


def _entry(evaluation: Evaluation) -> Entry | None:
    signal, quote = evaluation.signal, evaluation.quote
    if signal.entry:
        return Entry(signal.entry, "alert")
    if signal.price is None:
        return Entry(quote.price, "quote") if quote else None
    # A stop or target belongs with the price it was set from, so only a bare price is replaced.
    replaceable = signal.stop is None and not signal.targets and quote == evaluation.latest
    if replaceable and quote and _is_far(evaluation, signal.price, quote.price):
        return Entry(quote.price, "quote")
    return Entry(signal.price, "alert")


def _misplaced_levels(evaluation: Evaluation, entry: Entry) -> Iterator[Concern]:
    signal, valid = evaluation.signal, valid_targets(evaluation.signal, entry.price)
    wrong = []
    if signal.stop and evaluation.sign * (entry.price - signal.stop) <= 0:
        wrong.append(f"stop at {show_price(signal.stop)}")
    wrong += [f"target at {show_price(each)}" for each in signal.targets if each not in valid]
    if wrong:
        yield Concern(
            "bad_levels",
            f"the alert's {join_words(wrong, most=3)} cannot belong to a {evaluation.side} from "
            f"{show_price(entry.price)} and {'was' if len(wrong) == 1 else 'were'} set aside",
            f"the alert's own levels do not fit a {evaluation.side}",
            "Check the alert's side and levels",
        )
    if valid != sorted(valid, reverse=evaluation.sign < 0):
        yield note(
            "targets_reordered",
            "the alert's targets were out of order, and are shown nearest first",
        )


def _far_from_quote(evaluation: Evaluation, entry: Entry) -> Iterator[Concern]:
    if (quote := evaluation.quote) is None:
        return
    for name, price in (("price", evaluation.signal.price), ("entry", evaluation.signal.entry)):
        if price and _is_far(evaluation, price, quote.price):
            gap = one_decimal(abs(price - quote.price) / quote.price * 100)
            where = "above" if price > quote.price else "below"
            text = f"the alert's {name} of {show_price(price)} is {gap}% {where} {quote.text}"
            yield Concern(
                "far_from_quote",
                f"{text}, so the plan starts from the quote" if entry.source == "quote" else text,
                f"the alert's {name} is far from the quote",
                "Check the price on your own screen",
            )
            return


def _is_far(evaluation: Evaluation, price: float, quote: float) -> bool:
    atr = evaluation.daily_atr  # A delayed quote is often many 5-minute ATRs away.
    return abs(price - quote) > (FAR_ATRS * atr if atr else quote * FAR_PCT / 100)


def _no_levels(text: str) -> Concern:
    return Concern(
        "no_levels", text, "there are no levels to trade", "Set your own entry and stop first"
    )
