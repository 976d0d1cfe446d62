"""Why no structure is proposed, as a clause that says what would change it."""

from collections.abc import Sequence

from shared.config.rules import OptionRules
from shared.events.options import KIND_NAMES
from shared.formats.numbers import dollars, show_number, show_price
from shared.formats.times import show_day, show_time
from shared.options.legs import MAX_BID_ASK_PCT, MIN_INTEREST
from shared.options.ranking import Judge, least_gain
from shared.options.structures import Position
from shared.options.timing import Trade
from shared.trading.hours import new_york_date
from shared.trading.option_expiries import ExpiryWindow

_LIQUID = (
    f"open interest or volume of {MIN_INTEREST} and a bid-ask spread within {MAX_BID_ASK_PCT}%"
)


def no_liquidity(trade: Trade) -> str:
    return f"no option near {show_price(trade.entry)} has {_LIQUID}"


def no_expiry(trade: Trade, window: ExpiryWindow, rules: OptionRules) -> str:
    if window.first > window.latest:
        return (
            f"the hold ends on {show_day(new_york_date(trade.ends))}, and max_days = "
            f"{rules.max_days} allows no option that lasts until then"
        )
    span = f"from {show_day(window.first)} "
    span += "on" if rules.max_days is None else f"to {show_day(window.last)}"
    return f"no quoted expiry {span} lasts until the hold ends ({show_time(trade.ends)})"


def why_none(candidates: Sequence[Position], judge: Judge, limit_usd: float | None) -> str:
    """The obstacle that the most promising structure met, and what would remove it."""
    rules, target = judge.rules, show_price(judge.trade.target)
    by_risk = sorted(candidates, key=lambda each: each.max_loss_usd)
    if cheapest := next(filter(judge.is_sound, by_risk), None):
        return (
            f"the cheapest sound structure risks {dollars(cheapest.max_loss_usd)} a "
            f"contract, over your limit of {dollars(limit_usd or 0)}"
        )
    by_gain = sorted(candidates, key=lambda p: judge.gain(p) / p.max_loss_usd, reverse=True)
    if (best := next(filter(judge.is_allowed, by_gain), None)) is None:
        named = [name for kind, name in KIND_NAMES.items() if kind in rules.kinds]
        kinds = " or ".join(named) if len(named) < len(KIND_NAMES) else "structure"
        return (
            f"no {kinds} with a delta from {show_number(rules.min_delta)} to "
            f"{show_number(rules.max_delta)} has a fair price, {_LIQUID}"
        )
    report = best.long.report
    is_crushed = report is not None and report.at <= judge.trade.ends
    costs = "the spread, fees" + (
        ", time and the fall in volatility" if is_crushed else " and time"
    )
    remedy = "wait for the report" if is_crushed else "it needs a farther target or a shorter hold"
    if (gain := judge.gain(best)) < least_gain(best):
        outcome = f"{_outcome(gain)} at the {target} target"
    elif judge.loss(best) <= 0:
        outcome = "gains from the passing of time, and not from the move"
        remedy = "check the stop"
    elif judge.always_gains(best):
        stop = _outcome(-judge.loss(best))
        outcome = f"makes {dollars(gain)} at the {target} target, and {stop} if it fails"
        remedy = "wait for a better entry"
    else:
        worst, at = judge.worst_at_target(best)
        when = "at once" if at == judge.trade.starts else "only when the hold ends"
        when = "with the report" if report and at == report.at else when
        outcome = f"{_outcome(worst)} if the {target} target comes {when}"
    return f"after {costs}, even the best structure {outcome}: {remedy}"


def _outcome(usd: float) -> str:
    return f"loses {dollars(-usd)}" if usd < 0 else f"makes only {dollars(abs(usd))}"
