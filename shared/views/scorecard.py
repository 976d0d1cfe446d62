"""The gates, the committee and the trader, compared on graded signals."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from itertools import accumulate
from typing import TypeVar, cast, get_args

import msgspec
from msgspec.structs import asdict, replace

from shared.events.recommendations import Action, Conviction
from shared.events.regime import Bias, Defcon
from shared.trading.confidence_intervals import (
    Mean,
    Rate,
    adjust_for_multiple_tests,
    difference,
    mean,
    rate,
    round_statistic,
    sample_of,
)
from shared.views.scorecard_figures import Cell, Group, PathPredicate, TradeStats
from shared.views.scorecard_signals import Idea, SignalPath, mark_extra_cards

STREAMS: tuple[str, ...] = ("verdicts", "recommendations", "decisions", "whales", "outcomes")

WHAT_R_IS = "R is the underlying's move in units of the risk to the stop, not option profit."

_MAX_LIKELY_SLIP_R = 0.5
# For each family of tests, the chance of a false claim by luck alone.
_ALPHA_OF_WAYS, _ALPHA_OF_EDGES, _ALPHA_OF_ROWS = 0.05, 0.025, 0.025


class Delay(msgspec.Struct, frozen=True):
    slip_r: Mean  # From the card's price to the price at a Take. Negative is a cost.
    total_slip_r: float
    unchecked: int  # Takes with no price at the click, or no stop to measure by.
    unanswered: TradeStats  # Cards that said TAKE.


class Fills(msgspec.Struct, frozen=True):
    """What the trader says they really made, in dollars. It is never mixed with R."""

    closed: int
    open: int
    win_rate: Rate
    mean_usd: Mean
    total_usd: float


class Curves(msgspec.Struct, frozen=True):
    """Each way's R so far, at the end of each day on which a card's trade ended."""

    days: list[date]
    total_r: dict[str, list[float]]


class Scorecard(msgspec.Struct, frozen=True):
    about: str
    since: datetime | None
    results: dict[str, int]  # Of every signal, repeats included.
    ways: dict[str, TradeStats]  # every_signal, every_card, committee, trader.
    edges: dict[str, Mean]  # In R a trade: what one way has over another.
    overrides: dict[str, TradeStats]
    gates: dict[str, TradeStats]  # What each one stopped.
    by_alert_type: dict[str, TradeStats]
    by_bias: dict[str, TradeStats]
    by_defcon: dict[str, TradeStats]
    by_conviction: dict[str, dict[str, TradeStats]]  # By call, and then by conviction.
    by_made_by: dict[str, TradeStats]  # Of the cards that said TAKE.
    delay: Delay
    fills: Fills
    curves: Curves

    @property
    def graded(self) -> int:
        return sum(self.results.values()) - self.results["PENDING"]


_Part = TypeVar("_Part")

_WAYS: dict[str, PathPredicate] = {
    "every_signal": lambda c: c.is_idea,
    "every_card": lambda c: c.is_card and not c.is_review,
    "committee": lambda c: c.is_card and c.action == "TAKE",
    "trader": lambda c: c.is_card and c.answer == "TAKE",
}
_CHARTED = ("every_card", "committee", "trader")


def score(
    ideas: Sequence[Idea], since: datetime | None = None, cells: Sequence[Cell] = ()
) -> Scorecard:
    """Of the `ideas` (oldest first) that reached the gates at `since` or later.

    `cells` adds signals of that period that are already grouped: no review, Take or fill.
    """
    mark_extra_cards(ideas)
    ideas = [idea for idea in ideas if not since or idea.at >= since]
    signals = Group([*cells, *Group.of(ideas).cells])
    ways = {name: signals.where(test) for name, test in _WAYS.items()}
    alerts, cards = ways["every_signal"], signals.where(lambda c: c.is_card)
    advised, taken = ways["committee"], ways["trader"]
    against = taken.where(lambda c: c.action != "TAKE")
    declined = advised.where(lambda c: c.answer in ("PASS", "WATCHED"))
    unanswered = advised.where(lambda c: c.answer == "UNANSWERED")
    card = Scorecard(
        about=WHAT_R_IS,
        since=since,
        results=signals.results(),
        ways={name: way.figure() for name, way in ways.items()},
        edges=_edges(alerts, cards),
        overrides={
            "taken_against": against.figure(),
            "declined": declined.figure(),
            "reviews_taken": taken.where(lambda c: c.is_review).figure(),
            "reviews_left": cards.where(lambda c: c.is_review and _was_not_taken(c)).figure(),
        },
        gates=signals.by(lambda c: c.gate),
        by_alert_type=alerts.by(lambda c: c.alert_type),
        by_bias=alerts.by(lambda c: c.bias, get_args(Bias)),
        by_defcon=alerts.by(lambda c: c.defcon, get_args(Defcon)),
        by_conviction={action: _by_conviction(cards, action) for action in get_args(Action)},
        by_made_by=advised.by(lambda c: c.made_by, ("rules", "models", "mixed")),
        delay=_delay(ideas, unanswered.figure()),
        fills=_fills(ideas),
        curves=_curves(ways),
    )
    return _adjust_for_multiple_tests(card)


def means_in(part: object) -> Iterator[Mean]:
    """Every mean in a scorecard, or in a part of one."""
    if isinstance(part, Mean):
        yield part
    elif isinstance(part, dict | msgspec.Struct):
        for each in (part if isinstance(part, dict) else asdict(part)).values():
            yield from means_in(each)


def _adjust_for_multiple_tests(card: Scorecard) -> Scorecard:
    """Adjust in three families, so that dozens of rows do not weaken the few main tests."""
    rows = replace(card, edges={})
    # A row with the same trades as one of the ways gets that way's result.
    judged = adjust_for_multiple_tests(means_in(rows), _ALPHA_OF_ROWS)
    judged |= adjust_for_multiple_tests(means_in(card.ways), _ALPHA_OF_WAYS)
    # The whole record is a single test, so it is not adjusted for its own subsets.
    whole = card.ways["every_signal"].mean_r
    judged[whole] = whole
    edges = _with_means(card.edges, adjust_for_multiple_tests(card.edges.values(), _ALPHA_OF_EDGES))
    return replace(_with_means(rows, judged), edges=edges)


def _with_means(part: _Part, judged: dict[Mean, Mean]) -> _Part:
    changed: object = part
    if isinstance(part, Mean):
        changed = judged[part]
    elif isinstance(part, dict):
        changed = {name: _with_means(each, judged) for name, each in part.items()}
    elif isinstance(part, msgspec.Struct):
        changed = replace(part, **_with_means(asdict(part), judged))
    return cast("_Part", changed)


def _was_not_taken(signal_path: SignalPath) -> bool:
    return signal_path.is_settled and signal_path.answer != "TAKE"


def _edges(alerts: Group, cards: Group) -> dict[str, Mean]:
    """The ways share trades, so each is compared with what it skipped, and not with another."""

    def edge(among: Group, chosen: PathPredicate, left: PathPredicate) -> Mean:
        return difference(among.where(chosen).sample(), among.where(left).sample())

    advised = cards.where(lambda c: c.action == "TAKE")
    # Where the trader and the committee agree they earn the same, so only the rest counts.
    gained = cards.where(lambda c: c.answer == "TAKE" and c.action != "TAKE")
    forgone = advised.where(_was_not_taken)
    return {
        "gates": edge(
            alerts, lambda c: c.is_admitted and not c.is_review, lambda c: c.is_stopped_by_rule
        ),
        "committee": edge(cards, lambda c: c.action == "TAKE", lambda c: c.action != "TAKE"),
        "trader": edge(cards, lambda c: c.answer == "TAKE", _was_not_taken),
        "trader_over_committee": mean(gained.less(forgone).sample()),
        "models_over_rules": edge(
            advised, lambda c: c.made_by == "models", lambda c: c.made_by == "rules"
        ),
    }


def _by_conviction(cards: Group, action: str) -> dict[str, TradeStats]:
    called = cards.where(lambda c: c.action == action)
    return called.by(lambda c: c.conviction, get_args(Conviction))


def _delay(ideas: Iterable[Idea], unanswered: TradeStats) -> Delay:
    taken = [idea for idea in ideas if _WAYS["trader"](idea.signal_path)]
    days = [idea.day for idea in taken if idea.slip_r is not None]
    sample = sample_of(days, [idea.slip_r for idea in taken if idea.slip_r is not None])
    slip_r = mean(sample, _MAX_LIKELY_SLIP_R)
    return Delay(slip_r, round_statistic(sample.total), len(taken) - sample.size, unanswered)


def _fills(ideas: Iterable[Idea]) -> Fills:
    recorded = [(idea.day, idea.fill.profit_usd) for idea in ideas if idea.fill]
    closed = [(day, profit) for day, profit in recorded if profit is not None]
    profits = [profit for _, profit in closed]
    sample = sample_of([day for day, _ in closed], profits)
    return Fills(
        closed=len(closed),
        open=len(recorded) - len(closed),
        win_rate=rate(sample.hits(day for day, profit in closed if profit > 0)),
        mean_usd=mean(sample, swing=2 * max(map(abs, profits), default=0)),
        total_usd=round_statistic(sample.total),
    )


def _curves(ways: dict[str, Group]) -> Curves:
    daily: defaultdict[int, dict[str, float]] = defaultdict(lambda: dict.fromkeys(_CHARTED, 0.0))
    for way in _CHARTED:
        for cell in ways[way].cells:
            for trade in cell.trades:
                daily[trade.ended][way] += trade.r
    days = sorted(daily)
    sums = {way: accumulate([daily[day][way] for day in days]) for way in _CHARTED}
    totals = {way: list(map(round_statistic, so_far)) for way, so_far in sums.items()}
    return Curves(list(map(date.fromordinal, days)), totals)
