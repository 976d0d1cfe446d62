"""How earlier cards have done: a fold of the scorecard's rows, kept ready for the next card.

It counts the trades that the scorecard counts, and gives the same intervals.
"""

import math
from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple, get_args

from shared.events.alerts import Signal
from shared.events.base import Event
from shared.events.lessons import CallRecord, Lesson, PastOutcomes, TakesRecord, TrackRecord
from shared.events.outcomes import WINS, GradePending, SignalGraded
from shared.events.recommendations import Action, Conviction
from shared.events.verdicts import SignalVerdict
from shared.formats.text import one_line
from shared.trading.confidence_intervals import Mean, day_of
from shared.trading.running_sample import RunningSample
from shared.views.lessons import ticker_of
from shared.views.scorecard import STREAMS
from shared.views.scorecard_signals import (
    MAX_NAME_CHARS,
    Idea,
    evolve,
    mark_extra_cards,
    strategy_of,
)

# Each strategy is judged alone. Among ten with no skill, one looks better in one desk of twenty.
ALPHA_OF_TAKES = 0.01

_ACTIONS, _CONVICTIONS = get_args(Action), get_args(Conviction)
_CallKey = tuple[str | None, str, str | None]  # Strategy, action and conviction. None for any.


class _Trade(NamedTuple):
    strategy: str
    action: str
    conviction: str
    ticker: str
    r: float
    won: bool


class _Hold:
    """The signals with one length of hold.

    Stops end first, so a trade counts only once no open signal of its hold is as old as it.
    """

    def __init__(self) -> None:
        self.open = defaultdict[int, int](int)  # By day.
        self.trades: dict[int, list[_Trade]] = {}
        self.days: list[int] = []  # The keys of `trades`, sorted.
        self.counted_before = -math.inf


class TrackRecords:
    """Apply events in the order in which they became known. Reading changes no later answer."""

    def __init__(self, ideas: Mapping[str, Idea] | None = None) -> None:
        """`ideas` are rows of the scorecard to start from, by signal id and oldest first."""
        self._ideas: dict[str, Idea] = {}  # Until they are graded, except for reviews of an alert.
        self._reviews = defaultdict[str, list[Idea]](list)
        self._holds = defaultdict[float, _Hold](_Hold)
        self._last_ended: datetime | None = None
        self._last_ended_day = 0
        self._calls = defaultdict[_CallKey, RunningSample](RunningSample)
        self._takes = defaultdict[str, RunningSample](lambda: RunningSample(groups=2))
        self._tickers = defaultdict[str, RunningSample](RunningSample)
        self._wins = Counter[str]()  # By ticker.
        self._has_news = bool(ideas)  # A signal was graded, or cannot be, since the last count.
        for key, idea in (ideas or {}).items():
            self._keep(key, idea, None)

    def apply(self, event: Event) -> None:
        if event.stream not in STREAMS:
            return
        if isinstance(event, GradePending):
            self._has_news |= event.kind not in ("open", "card")
        elif isinstance(event, SignalGraded):
            self._has_news = True
        elif isinstance(event, SignalVerdict):
            self._count_ended()
        key = event.subject
        if known := self._ideas.get(key):
            self._include(known, -1)
        if idea := evolve(known, event):
            self._keep(key, idea, known)

    def _keep(self, key: str, idea: Idea, known: Idea | None) -> None:
        if idea.review_of:
            self._mark_reviews(idea, known, self._reviews[idea.review_of])
        self._include(idea, 1)
        self._ideas[key] = idea
        if ended := idea.ended_at:
            if self._last_ended is None or ended > self._last_ended:
                self._last_ended, self._last_ended_day = ended, day_of(ended)
            if not idea.review_of:
                del self._ideas[key]

    def past_outcomes(self, signal: Signal, notes: tuple[Lesson, ...] = ()) -> PastOutcomes:
        self._count_ended()
        strategy = strategy_of(signal).casefold()
        takes = self._takes.get(strategy) or RunningSample(groups=2)
        return PastOutcomes(
            on_ticker=self._on_ticker(signal),
            notes=notes,
            calls=tuple(each for action in _ACTIONS for each in self._of_call(strategy, action)),
            takes=takes_record(takes.mean(), *takes.sizes),
        )

    def _on_ticker(self, signal: Signal) -> TrackRecord | None:
        sample = self._tickers.get(ticker := one_line(ticker_of(signal), MAX_NAME_CHARS))
        if not (sample and self._last_ended and (found := sample.mean()).count):
            return None
        return TrackRecord(
            of=signal.ticker,
            count=found.count,
            wins=self._wins[ticker],
            mean_r=found.value or 0.0,
            too_few=found.low is None,
            known_at=self._last_ended,
            low_r=found.low,
            high_r=found.high,
        )

    def _of_call(self, strategy: str, action: str) -> list[CallRecord]:
        """For each conviction, the narrowest group that has an interval. Narrow ones come first.

        With no such group, it is the strategy's own count for the call.
        """
        records: list[CallRecord] = []
        left = list(_CONVICTIONS)
        for scope in (strategy, None):
            for conviction in (*left, None):
                sample = self._calls.get((scope, action, conviction))
                if sample and (found := sample.mean()).low is not None:
                    records.append(_call_record((scope, action, conviction), found))
                    if conviction is None:
                        return records
                    left.remove(conviction)
                    if not left:
                        return records
        if (own := self._calls.get(key := (strategy, action, None))) and own.mean().count:
            records.append(_call_record(key, own.mean()))
        return records

    def _mark_reviews(self, idea: Idea, known: Idea | None, reviews: list[Idea]) -> None:
        """Only one review of an alert counts, and an event about one may change which."""
        if known is None:
            reviews.append(idea)
        others = [each for each in reviews if each is not idea]
        for each in others:
            self._include(each, -1)
        mark_extra_cards(reviews)
        for each in others:
            self._include(each, 1)

    def _include(self, idea: Idea, times: int) -> None:
        """Add a signal as it is now or, with `times` of -1, remove it."""
        path, day = idea.signal_path, idea.day
        hold = self._holds[path.hold_days]
        if idea.result == "PENDING":
            hold.open[day] += times * (idea.has_started is not False)
        elif path.is_card and idea.r is not None:
            names = path.strategy.casefold(), path.action, path.conviction, idea.ticker
            trade = _Trade(*names, idea.r, idea.result in WINS)
            if day not in hold.trades:
                hold.trades[day] = []
                insort(hold.days, day)
            (hold.trades[day].append if times > 0 else hold.trades[day].remove)(trade)
            if day < hold.counted_before:
                self._count(trade, day, path.hold_days, times)

    def _count_ended(self) -> None:
        """As of the last grade, so that a reader need not follow every new alert."""
        if self._has_news:
            self._has_news = False
            for hold_days, hold in self._holds.items():
                self._count_ended_days(hold_days, hold)

    def _count_ended_days(self, hold_days: float, hold: _Hold) -> None:
        """A signal stops holding others back once any trade has ended after its hold."""
        oldest = self._last_ended_day - hold_days
        hold.open = defaultdict(int, {day: n for day, n in hold.open.items() if n and day > oldest})
        old, new = hold.counted_before, min(hold.open, default=math.inf)
        first, last = bisect_left(hold.days, min(old, new)), bisect_left(hold.days, max(old, new))
        for day in hold.days[first:last]:
            for trade in hold.trades[day]:
                self._count(trade, day, hold_days, 1 if new > old else -1)
        hold.counted_before = new

    def _count(self, trade: _Trade, day: int, hold_days: float, times: int) -> None:
        figures = day, trade.r, hold_days, times
        for scope in (trade.strategy, None):
            self._calls[scope, trade.action, trade.conviction].add(*figures)
            self._calls[scope, trade.action, None].add(*figures)
        self._takes[trade.strategy].add(*figures, group=int(trade.action != "TAKE"))
        self._tickers[trade.ticker].add(*figures)
        self._wins[trade.ticker] += times * trade.won


def takes_record(difference: Mean, takes: int, others: int) -> TakesRecord:
    if difference.p_value is None or difference.value is None:
        return TakesRecord(verdict="too few", takes=takes, others=others)
    is_clear = difference.p_value < ALPHA_OF_TAKES
    return TakesRecord(
        verdict="not better" if not is_clear else "better" if difference.value > 0 else "worse",
        takes=takes,
        others=others,
        difference_r=difference.value,
        low_r=difference.low,
        high_r=difference.high,
    )


def _call_record(key: _CallKey, found: Mean) -> CallRecord:
    scope, action, conviction = key
    return CallRecord(
        action=action,
        conviction=conviction,
        is_own_strategy=scope is not None,
        count=found.count,
        mean_r=None if found.low is None else found.value,
        low_r=found.low,
        high_r=found.high,
    )
