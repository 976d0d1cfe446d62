"""Words for how earlier calls have done. Cards and the scorecard share them."""

from shared.events.lessons import CallRecord, TakesRecord
from shared.events.recommendations import RecommendationMade
from shared.formats.text import clip, counted
from shared.trading.confidence_intervals import MIN_TRADES
from shared.views.scorecard_numbers import show_r
from shared.views.scorecard_signals import strategy_of

_MAX_NAME_CHARS = 30


def record_of_call(made: RecommendationMade) -> CallRecord | None:
    """The record that fits a card's call. None if no card with that call has been graded."""
    pivot = made.seats.pivot
    for each in made.context.hindsight.calls:
        if each.action == pivot.action and each.conviction in (pivot.conviction, None):
            return each
    return None


def show_call_record(record: CallRecord | None, action: str, strategy: str) -> str:
    """It names the cards that it covers, and says why if they are not just those like this one."""
    if record is None:
        return f"Too few to know: no earlier {action} from {strategy} has a result yet"
    cards = counted(record.count, f"{action} card")
    if record.mean_r is None:
        overlap = ", too close in time" if record.count >= MIN_TRADES else ""
        return f"Too few to know: {cards} from {strategy}{overlap}"
    conviction = f"{record.conviction} conviction" if record.conviction else "any conviction"
    source = strategy if record.is_own_strategy else "all strategies"
    is_wider = not (record.is_own_strategy and record.conviction)
    return (
        f"{'Too few just like it. ' if is_wider else ''}"
        f"{cards} of {conviction} from {source}: "
        f"{show_r(record.mean_r)} a trade on the underlying ({_range(record)})"
    )


def show_takes_record(record: TakesRecord, strategy: str | None = None) -> str:
    """A sentence, with no full stop."""
    takes = f"committee's TAKEs from {strategy}" if strategy else "committee's TAKEs"
    counts = f"{counted(record.takes, 'TAKE')}, {counted(record.others, 'other')}"
    if record.difference_r is None:
        overlap = ", too close in time" if min(record.takes, record.others) >= MIN_TRADES else ""
        return f"Too few to know whether the {takes} beat the rest ({counts}{overlap})"
    claims = {"better": "did better than the rest", "worse": "did worse than the rest"}
    beyond_luck = " by more than luck could" if record.difference_r > 0 else ""
    claim = claims.get(record.verdict, f"have not beaten the rest{beyond_luck}")
    difference = f"a difference of {show_r(record.difference_r)} a trade"
    return f"The {takes} {claim}: {difference} ({_range(record)}; {counts})"


def _range(record: CallRecord | TakesRecord) -> str:
    return f"{record.low_r:+,.2f} to {record.high_r:+,.2f}"


def card_texts(made: RecommendationMade) -> tuple[str | None, str | None]:
    """What a card says of calls like it, and of its strategy's TAKEs. Older cards say neither."""
    past, strategy = made.context.hindsight, clip(strategy_of(made.signal), _MAX_NAME_CHARS)
    if (takes := past.takes) is None:
        return past.problem and f"Unknown: {past.problem}", None
    record = record_of_call(made)
    on_calls = show_call_record(record, made.action, strategy)
    if takes.verdict == "too few" and (record is None or record.mean_r is None):
        return on_calls, None  # Once is enough.
    return on_calls, show_takes_record(takes, strategy)


def track_record_json(made: RecommendationMade) -> dict[str, object] | None:
    if not (texts := list(filter(None, card_texts(made)))):
        return None
    takes = made.context.hindsight.takes
    return {"text": ". ".join(texts) + ".", "call": record_of_call(made), "takes": takes}
