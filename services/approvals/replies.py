"""The replies to the trader, in plain text. Any warning comes first."""

from datetime import datetime

from services.approvals.option_check import option_price_line, option_warnings
from shared.events.contexts import Take
from shared.events.decisions import DecisionMade, Recheck
from shared.events.recommendations import RecommendationMade
from shared.events.requests import MAX_OBJECTIONS, CardRequest, DecisionRequested, RevisionRequested
from shared.formats.numbers import show_number, show_price, show_span
from shared.formats.text import counted
from shared.formats.times import show_time
from shared.trading.hours import is_closed_for
from shared.trading.levels import side_of
from shared.views.card import CardView, is_at_entry, regime_change
from shared.views.halt import NO_EVALUATION_WHILE_HALTED
from shared.views.option_choices import choices_of, chosen
from shared.views.option_text import order_text, position_text
from shared.views.recommendation_text import differences

_MAX_TICKERS = 10


def taken(
    made: RecommendationMade, request: DecisionRequested, check: Recheck, now: datetime
) -> str:
    lines = [f"Taken: {made.signal.named_idea}."]
    lines += [f"WARNING: {limit.text}." for limit in check.past_limits]
    if check.through_stop and made.plan:
        lines.append(f"WARNING: price is already through the stop of {show_price(made.plan.stop)}.")
    if check.defcon_block:
        lines.append(f"WARNING: DEFCON {check.regime.defcon} now blocks this side.")
    order = chosen(made, request.choice)
    if made.options and order and check.option:
        lines += option_warnings(made.options, order, check.option)
    if len(lines) > 1:
        lines.append(
            f"The Take is still recorded{', as an override' if check.past_limits else ''}."
        )
    if order:
        lines.append(f"Choice {request.choice or 1}: {order_text(made.signal.ticker, order)}.")
    if check.option:
        lines.append(option_price_line(check.option, request.at))
    lines.append(_price_line(made, check, now))
    lines += regime_change(made, check.regime)
    lines += _other_takes(check.takes_since)
    validity = "holds until" if now < made.expires_at else "came in time, but ran out"
    return "\n".join([*lines, f"The approval {validity} {show_time(made.expires_at)}."])


def passed(made: RecommendationMade) -> str:
    return f"Passed: {made.signal.named_idea}."


def watching(made: RecommendationMade, check: Recheck, remind_at: datetime) -> str:
    until = show_time(made.expires_at)
    lines = [f"Watching {made.signal.named_idea}. The card stays open until {until}."]
    if remind_at < made.expires_at:
        lines.append(f"You will be reminded {show_time(remind_at)}.")
    if (plan := made.plan) and not check.through_stop:
        levels = f"the stop of {show_price(plan.stop)}"
        if check.price is not None and not is_at_entry(made, check.price):
            levels = f"the entry of {show_price(plan.entry)} or {levels}"
        lines.append(f"You will hear once if price crosses {levels}.")
        if check.status == "unchecked":
            lines.append("That takes a current quote, and there is none just now.")
    elif plan:
        lines.append(f"WARNING: price is already through the stop of {show_price(plan.stop)}.")
    return "\n".join(lines)


def reminder(made: RecommendationMade, now: datetime) -> str:
    left = show_span(made.expires_at - now)
    return f"Take or pass: the card expires in {left}, {show_time(made.expires_at)}."


def revision_ordered(made: RecommendationMade, revision: int, left: int) -> str:
    more = {0: "That was the last re-evaluation.", 1: "1 re-evaluation is left."}
    return (
        f"The committee will re-evaluate {made.signal.named_idea}.\n"
        f"You can still answer this card until revision {revision} replaces it. "
        + more.get(left, f"{left} re-evaluations are left.")
    )


def refusal(cause: str, request: CardRequest, card: CardView) -> str:
    if cause == "not_allowed":
        return "You are not one of the users who may decide. Nothing was changed."
    if card.made is None:
        return "This signal has no card to decide on. `committee review` requests one."
    match cause:
        case "no_card":
            return "The card came after your answer. Read it, and answer again."
        case "stale":
            return _stale_revision(card.seen_by(request), card.made, card)
        case "no_choice" if isinstance(request, DecisionRequested):
            return _no_choice(request, card.made)
        case "watching":
            return f"You are already watching {card.made.signal.named_idea}."
        case "halted" if isinstance(request, RevisionRequested):
            return NO_EVALUATION_WHILE_HALTED
        case "halted":
            until = show_time(card.made.expires_at)
            return f"Not taken: the desk is halted. Resume, and take it again before {until}."
        case "empty":
            return "Say what you object to: the committee needs something to answer."
        case "sitting":
            return "A re-evaluation is already running. Wait for its revision."
        case "used_up":
            return (
                f"All {MAX_OBJECTIONS} re-evaluations of {card.made.signal.named_idea} are used up."
            )
    if isinstance(card.final, DecisionMade):
        first = card.final.request
        done = "taken" if first.decision == "TAKE" else "passed"
        return f"Already {done} by {first.by.label}, {show_time(first.at)}. That is final."
    if card.final is None and card.answer_lost:
        return (
            "This card's answer was deleted from Redis, so it cannot be answered again. "
            "decision_log.jsonl may still have it."
        )
    return f"Too late: the card expired {show_time(card.made.expires_at)}."


def _no_choice(request: DecisionRequested, made: RecommendationMade) -> str:
    if not (choices := choices_of(made)):
        return "Not taken: this card has no option order. Take it without a choice."
    if chosen(made, request.choice):
        cause = f"the card was revised, so name revision {made.revision} with your choice"
    else:
        cause = f"this card has no choice {request.choice}"
    listed = (
        f"{number}: {position_text(made.signal.ticker, each)}"
        for number, each in enumerate(choices, 1)
    )
    return "\n".join([f"Not taken: {cause}. It offers:", *listed])


def _stale_revision(seen: int, made: RecommendationMade, card: CardView) -> str:
    idea = made.signal.named_idea
    old = next((each for each in card.revisions if each.revision == seen), None)
    if old is None:
        return f"Not done: {idea} has no revision {seen}. The latest is {made.revision}."
    return "\n".join(
        [
            f"Not done: revision {made.revision} of {idea} has replaced revision {seen}.",
            *(differences(old, made) or ["The call and the levels are as they were."]),
            "Read the new card, and answer that.",
        ]
    )


def _price_line(made: RecommendationMade, check: Recheck, now: datetime) -> str:
    quote = check.quote
    if quote.value is None or quote.at is None:
        return f"The price is unchecked: {quote.note or 'there is no quote'}."
    fallback = f"; {quote.fallback}" if quote.fallback else ""
    price = f"{show_price(quote.value)} ({quote.source}, {show_time(quote.at)}{fallback})"
    if check.status == "unchecked":
        cause = quote.note if quote.status == "ok" else "stale"
        return f"The price is unchecked: the last quote, {price}, is {cause}."
    subject = "The last price" if is_closed_for(made.signal.asset, now) else "Price"
    if check.card_price is None or check.moved_pct is None:
        return f"{subject} is {price}; the card had none."
    direction = "up" if check.moved_pct > 0 else "down"
    move = f"{direction} {show_number(abs(check.moved_pct))}%" if check.moved_pct else "unchanged"
    return f"{subject} is {price}, {move} from {show_price(check.card_price)} on the card."


def _other_takes(takes: tuple[Take, ...]) -> list[str]:
    if not takes:
        return []
    side = side_of(takes[0].direction)
    tickers = ", ".join(take.ticker for take in takes[:_MAX_TICKERS])
    if len(takes) > _MAX_TICKERS:
        tickers += f" and {len(takes) - _MAX_TICKERS} more"
    others = counted(len(takes), f"other {side}")
    return [f"Since this card you took {others}: {tickers}."]
