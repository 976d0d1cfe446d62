"""The strategies' trades, cut by strategy, side, regime, ticker and hold.

Senders choose the names, so each cut has a limit. It keeps the rows with the most trades, and never
looks at results: to keep the best rows would be to pick the lucky ones.
"""

from collections.abc import Collection
from typing import NamedTuple

from shared.events.lessons import TakesRecord
from shared.trading.confidence_intervals import difference, round_statistic
from shared.views.scorecard import AgainstRandom, Curves, LeftOut, TradeStats
from shared.views.scorecard_curves import curves_against_random
from shared.views.scorecard_groups import Group, Key
from shared.views.track_records import takes_record

MAX_ROWS = {
    "by_strategy": 20,
    "by_strategy_side_regime": 30,
    "by_ticker": 20,
    "by_hold": 10,
}
MAX_CURVES = 6


class Cuts(NamedTuple):
    """The `Scorecard` fields of the same names."""

    by_strategy: dict[str, TradeStats]
    against_random: dict[str, AgainstRandom]
    strategy_curves: dict[str, Curves]
    by_side: dict[str, TradeStats]
    by_strategy_side_regime: dict[str, dict[str, dict[str, TradeStats]]]
    by_ticker: dict[str, TradeStats]
    by_hold: dict[str, TradeStats]
    left_out: dict[str, LeftOut]
    takes_by_strategy: dict[str, TakesRecord]


def cuts_of(signals: Group) -> Cuts:
    left_out: dict[str, LeftOut] = {}

    def largest(cut: str, groups: dict[Key, Group], first: Collection[Key] = ()) -> list[Key]:
        rs = {key: group.rs() for key, group in groups.items()}
        keys = sorted(groups, key=lambda key: (key not in first, -len(rs[key]), str(key)))
        if rest := [rs[key] for key in keys[MAX_ROWS[cut] :]]:
            total = round_statistic(float(sum(each.sum() for each in rest)))
            left_out[cut] = LeftOut(len(rest), sum(map(len, rest)), total)
        return keys[: MAX_ROWS[cut]]

    paths = signals.paths()
    # Names match without regard to case. The spelling in the rules wins, and then capitals.
    spellings = sorted({(not path.is_declared, path.strategy) for path in paths}, reverse=True)
    preferred = {name.casefold(): name for _, name in spellings}
    names = {name: preferred[name.casefold()] for _, name in spellings}
    declared = {names[name] for is_undeclared, name in spellings if not is_undeclared}
    strategies = signals.split(lambda c: names[c.strategy])
    shown = largest("by_strategy", strategies, first=declared)

    sides = signals.split(lambda c: (names[c.strategy], c.side))
    setups = {
        (name, side, bias): group
        for name, side in sorted(sides, key=lambda key: (key[0].casefold(), key[1]))
        for bias, group in sides[name, side].split_by("bias").items()
    }
    kept = set(largest("by_strategy_side_regime", setups))
    by_setup: dict[str, dict[str, dict[str, TradeStats]]] = {}
    for name, side, bias in filter(kept.__contains__, setups):
        by_setup.setdefault(name, {}).setdefault(side, {})[bias] = setups[name, side, bias].figure()

    tickers, holds = signals.split_by_ticker(), signals.split(lambda c: c.hold)
    lengths = dict(sorted({(path.hold, path.hold_days) for path in paths}))
    return Cuts(
        by_strategy={name: strategies[name].figure() for name in shown},
        against_random={name: strategies[name].against_random() for name in shown},
        strategy_curves={
            name: curves_against_random(strategies[name]) for name in shown[:MAX_CURVES]
        },
        by_side=signals.by(lambda c: c.side),
        by_strategy_side_regime=by_setup,
        by_ticker={ticker: tickers[ticker].figure() for ticker in largest("by_ticker", tickers)},
        by_hold={
            hold: holds[hold].figure()
            for hold in sorted(largest("by_hold", holds), key=lengths.__getitem__)
        },
        left_out=left_out,
        takes_by_strategy={name: found for name in shown if (found := _takes(strategies[name]))},
    )


def _takes(signals: Group) -> TakesRecord | None:
    takes = signals.where(lambda c: c.is_card and c.action == "TAKE").sample()
    others = signals.where(lambda c: c.is_card and c.action != "TAKE").sample()
    found = difference(takes, others)
    return takes_record(found, takes.size, others.size) if found.count else None
