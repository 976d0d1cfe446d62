"""What other strategies said about a signal's ticker on the same day."""

from collections.abc import Callable, Iterable, Iterator

from shared.config.rules import fold_name
from shared.events.alerts import Signal
from shared.events.contexts import OtherSignal
from shared.events.verdicts import SignalRejected, SignalVerdict
from shared.formats.text import one_line
from shared.formats.times import show_time
from shared.trading.levels import side_of

MAX_OTHER_SIGNALS = 6


def other_signals(signal: Signal, verdicts: Iterable[SignalVerdict]) -> tuple[OtherSignal, ...]:
    """One for each other strategy and side: its admitted alert, or else its latest.

    If there are too many, those that were admitted, and then those that disagree, are kept.
    """
    found: dict[tuple[str, str], OtherSignal] = {}
    for verdict in sorted(verdicts, key=lambda v: (not isinstance(v, SignalRejected), v.at)):
        other, name = verdict.signal, fold_name(verdict.signal.strategy_name)
        is_another = name != fold_name(signal.strategy_name) and not other.is_sample
        if is_another and _listing(other) == _listing(signal):
            found[name, other.direction] = OtherSignal(
                signal_id=other.id,
                strategy=one_line(other.strategy_name, 60),
                direction=other.direction,
                timeframe=other.timeframe,
                fired_at=(other.whale or other).fired_at,
                rejected_by=verdict.gate if isinstance(verdict, SignalRejected) else None,
            )
    ranked = sorted(
        found.values(),
        key=lambda each: (bool(each.rejected_by), each.direction == signal.direction),
    )
    return tuple(sorted(ranked[:MAX_OTHER_SIGNALS], key=lambda each: each.fired_at))


def agreement_lines(
    signal: Signal, others: Iterable[OtherSignal], quote: Callable[[str], str] = str
) -> Iterator[tuple[bool, str]]:
    """Whether each agrees, and its description. `quote` marks the sender's own text."""
    for other in others:
        chart = f" ({other.timeframe})" if other.timeframe else ""
        # The rejection comes first, because a long line may be cut short.
        idea = f"{'a rejected' if other.rejected_by else 'a'} {side_of(other.direction)}"
        gate = f" ({other.rejected_by.replace('_', ' ')} gate)" if other.rejected_by else ""
        text = f"{idea} from {quote(other.strategy + chart)}, {show_time(other.fired_at)}{gate}"
        yield other.direction == signal.direction, text


def _listing(signal: Signal) -> tuple[str, str, str | None]:
    return signal.ticker, signal.asset, signal.foreign_venue
