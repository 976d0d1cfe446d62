"""Works out the scorecard. It loads NumPy, so workers import it only when they need it."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TypeVar, cast, get_args

import msgspec
from msgspec.structs import asdict, replace

from shared.events.recommendations import Action, Conviction
from shared.trading.confidence_intervals import (
    Mean,
    adjust_for_multiple_tests,
    difference,
    mean,
    round_statistic,
)
from shared.views.real_dollars import score_real_trades
from shared.views.scorecard import (
    WHAT_R_IS,
    Delay,
    OptionResults,
    OptionTotals,
    Scorecard,
    TradeStats,
)
from shared.views.scorecard_curves import curves_of
from shared.views.scorecard_cuts import cuts_of
from shared.views.scorecard_groups import Group, PathPredicate
from shared.views.scorecard_signals import (
    Cell,
    Idea,
    SignalPath,
    mark_extra_cards,
    mark_strategy_repeats,
)

_MAX_LIKELY_SLIP_R = 0.5
# For each family of tests, the chance of a false claim by luck alone.
_ALPHA_OF_WAYS, _ALPHA_OF_OTHERS = 0.05, 0.02

_Part = TypeVar("_Part")

_WAYS: dict[str, PathPredicate] = {
    "every_signal": lambda c: c.is_idea,
    "every_card": lambda c: c.is_card and not c.is_review,
    "committee": lambda c: c.is_card and c.action == "TAKE",
    "trader": lambda c: c.is_card and c.answer == "TAKE",
}


def score(
    ideas: Sequence[Idea],
    since: datetime | None = None,
    cells: Sequence[Cell] = (),
) -> Scorecard:
    """Of the `ideas` (oldest first) that reached the gates at `since` or later.

    `cells` adds signals of that period that are already grouped: no review.
    """
    no_fills, no_dollars = score_real_trades((), {})
    mark_extra_cards(ideas)
    mark_strategy_repeats(ideas)
    ideas = [idea for idea in ideas if not since or idea.at >= since]
    signals = Group.of(ideas, cells)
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
        deferred=signals.deferred,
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
        by_bias={bias: each.figure() for bias, each in alerts.split_by("bias").items()},
        by_defcon={level: each.figure() for level, each in alerts.split_by("defcon").items()},
        by_conviction={action: _by_conviction(cards, action) for action in get_args(Action)},
        by_made_by=advised.by(lambda c: c.made_by, ("rules", "models", "mixed")),
        delay=_delay(taken, unanswered.figure()),
        fills=no_fills,
        real_dollars=no_dollars,
        options=_options({"cards": cards, "committee": advised, "trader": taken}),
        curves=curves_of(ways),
        **cuts_of(signals.where(lambda c: c.counts_for_strategy))._asdict(),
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
    """Adjust in families, so that a hundred rows do not weaken the few main tests.

    A comparison is never in a family with rows: in a rising market the rows all pass, and would
    lower the bar for a claim of skill.
    """

    def adjusted(family: _Part) -> _Part:
        return _with_means(family, adjust_for_multiple_tests(means_in(family), _ALPHA_OF_OTHERS))

    rows = replace(card, edges={}, against_random={})
    # A row with the same trades as a strategy or one of the ways gets the same result.
    judged = adjust_for_multiple_tests(means_in(rows), _ALPHA_OF_OTHERS)
    judged |= adjust_for_multiple_tests(means_in(card.by_strategy), _ALPHA_OF_OTHERS)
    judged |= adjust_for_multiple_tests(means_in(card.ways), _ALPHA_OF_WAYS)
    # The whole record is a single test, so it is not adjusted for its own subsets.
    whole = card.ways["every_signal"].mean_r
    judged[whole] = whole
    return replace(
        _with_means(rows, judged),
        edges=adjusted(card.edges),
        against_random=adjusted(card.against_random),
    )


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
    differed = cards.where(
        lambda c: _was_not_taken(c) if c.action == "TAKE" else c.answer == "TAKE"
    )
    return {
        "gates": edge(
            alerts, lambda c: c.is_admitted and not c.is_review, lambda c: c.is_stopped_by_rule
        ),
        "committee": edge(cards, lambda c: c.action == "TAKE", lambda c: c.action != "TAKE"),
        "trader": edge(cards, lambda c: c.answer == "TAKE", _was_not_taken),
        "trader_over_committee": mean(differed.sample(negated=lambda c: c.action == "TAKE")),
        "models_over_rules": edge(
            advised, lambda c: c.made_by == "models", lambda c: c.made_by == "rules"
        ),
    }


def _by_conviction(cards: Group, action: str) -> dict[str, TradeStats]:
    called = cards.where(lambda c: c.action == action)
    return called.by(lambda c: c.conviction, get_args(Conviction))


def _delay(taken: Group, unanswered: TradeStats) -> Delay:
    sample = taken.slips()
    slip_r = mean(sample, _MAX_LIKELY_SLIP_R)
    return Delay(slip_r, round_statistic(sample.total), taken.signals - sample.size, unanswered)


def _options(ways: dict[str, Group]) -> OptionResults:
    trades = {name: way.trades() for name, way in ways.items()}
    by_basis, by_kind = map(trades["cards"].split_by, ("option_basis", "option_kind"))
    unpriced = by_basis.pop("unpriced", None)

    def totals(groups: dict[str, Group]) -> dict[str, OptionTotals]:
        return {name: group.option_totals() for name, group in groups.items() if name}

    return OptionResults(
        totals(trades), totals(by_basis), totals(by_kind), unpriced.signals if unpriced else 0
    )
