"""Says what a tuning found, in a trader's words."""

from collections import Counter
from collections.abc import Iterator

from services.replay.tune.candidates import MIN_TRADES
from services.replay.tune.trades import THRESHOLDS
from services.replay.tune.walk_forward import MIN_UNSEEN_BLOCKS, Change, Takes, Tuning, Unseen
from shared.config.weights import CONCERN_COSTS
from shared.formats.numbers import show_number
from shared.formats.text import counted, one_line
from shared.formats.times import show_date
from shared.views.scorecard_sections import GATES

_CLEAR_Z = 1.96


def findings(tuning: Tuning) -> Iterator[str]:
    unseen = tuning.unseen
    if tuning.verdict == "too few" or unseen is None:
        yield (
            f"Too few to tune on: {counted(tuning.cards, 'graded card')}. It takes {MIN_TRADES} to "
            f"fit, then {MIN_TRADES} more to test on, spread over {MIN_UNSEEN_BLOCKS} holding "
            "periods."
        )
    else:
        yield from _better(tuning) if tuning.verdict == "better" else _no_better(tuning)
        yield ""
        yield from _walk_forward(tuning, unseen)
    for each in tuning.costly_gates:
        name = GATES.get(each.gate, each.gate)
        yield ""
        yield (
            f"A gate rejects good trades. {name}: {each.rejected:,} alerts made "
            f"{each.mean_r:+.2f}R each, and those admitted {each.admitted_mean_r:+.2f}R. That is "
            "more than luck would give, in hindsight. They have no calls to test, so the gate is "
            "unchanged: loosen it in a copy of the rules, and backtest both."
        )
    if tuning.without_evidence:
        yield (
            f"{counted(tuning.without_evidence, 'older card')} recorded no evidence, "
            "and so cannot be decided again."
        )


def _better(tuning: Tuning) -> Iterator[str]:
    yield "Better: the record supports these changes, and tuning was ahead on unseen alerts."
    made = Counter(each.direction for fold in tuning.folds for each in fold.changes)
    for each in tuning.changes:
        yield f"  {show_change(each)}"
        yield f"    {made[each.direction]} of the {len(tuning.folds)} earlier fits moved it so."
    yield (
        f"They rest on {tuning.trades:,} graded alerts. Allowing for the {tuning.tried:,} patterns "
        f"tried, luck alone gives one like the strongest "
        f"{_how_often(tuning.p_value or 1)}."
    )


def _no_better(tuning: Tuning) -> Iterator[str]:
    yield "No better: no change that was tried clearly beats your rules."
    if tuning.p_value is None:
        yield (
            f"Of {counted(tuning.tried, 'pattern')} tried on {tuning.trades:,} graded alerts, "
            "none that the rules can act on is stronger than luck would give."
        )
    else:
        yield "One pattern stands out in hindsight, but unseen alerts did not confirm it."


def _walk_forward(tuning: Tuning, unseen: Unseen) -> Iterator[str]:
    yield (
        f"Walking forward from {show_date(tuning.folds[0].at)}: "
        f"{counted(len(tuning.folds), 'fit')}, each a best guess from earlier grades, decided "
        f"the next alerts. On those {unseen.trades:,} unseen cards:"
    )
    yield f"  Your rules: {_show_takes(unseen.current)}"
    if not (unseen.added.count or unseen.dropped.count):
        yield "  No fit changed a call."
    else:
        yield f"  Tuned:      {_show_takes(unseen.tuned)}"
        yield f"  Added:      {_show_takes(unseen.added)}"
        yield f"  Dropped:    {_show_takes(unseen.dropped)}"
    if tuning.verdict == "better":
        if unseen.z < _CLEAR_Z:
            yield "By itself, that difference could be luck."
        yield (
            "It comes from all the earlier fits' changes, and not only from those above. Still, it "
            "is a fairer guide than a backtest of the new rules on the same alerts."
        )
        if unseen.tuned.total_r <= 0:
            yield "The tuned TAKEs still lost money."
        elif unseen.tuned.total_r < unseen.current.total_r:
            yield "The tuned TAKEs made more a trade, but less in all."
    elif unseen.tuned.total_r > unseen.current.total_r:
        yield "That gain could be luck, or come only from trading more or less in that market."
    if unseen.uncalled:
        yield (
            f"The tuned gates also admit {counted(unseen.uncalled, 'alert')} that never had a "
            "card. They count as not taken."
        )
    yield "R is the underlying's move on the rules' TAKEs, and not option profit."


def show_change(change: Change) -> str:
    values = f"{show_number(change.current)} to {show_number(change.proposed)}"
    return f"[{one_line(change.table, 100)}] {change.key}: {values} ({_meaning(change)})"


def _meaning(change: Change) -> str:
    is_up = change.proposed > change.current
    if change.key in THRESHOLDS:
        return "reject more alerts"
    if change.key in CONCERN_COSTS:
        return f"mind this concern {'more' if is_up else 'less'}"
    if change.key.startswith(("in_", "any_")):
        when = f" in {change.key[3:].upper()}" if change.key.startswith("in_") else ""
        return f"take {'more' if is_up else 'fewer'}{when}"
    if change.proposed <= 0:
        return "count it the other way" if change.proposed else "ignore it"
    return f"count it {'more' if is_up else 'less'}"


def _show_takes(takes: Takes) -> str:
    if takes.mean_r is None:
        return "no TAKEs"
    return f"{counted(takes.count, 'TAKE')}, {takes.total_r:+,.1f}R, {takes.mean_r:+.2f}R each"


def _how_often(p_value: float) -> str:
    times = round(1 / p_value)
    return "less than once in 1,000 records" if times > 1000 else f"up to once in {times} records"
