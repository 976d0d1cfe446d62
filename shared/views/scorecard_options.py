"""The scorecard's part on options. It reports sums, and claims no edge."""

from shared.events.options import KIND_NAMES
from shared.formats.numbers import show_usd
from shared.formats.text import capital, counted
from shared.views.option_grade_text import (
    BASES,
    RIGHT_BUT_LOST,
    WRONG_BUT_GAINED,
    show_parts,
)
from shared.views.scorecard import OptionTotals, Scorecard
from shared.views.scorecard_sections import WAYS

QUESTION = "What did the options make?"
HOW_TO_READ = (
    "Each card counts one contract, whether or not you took it, so costly options weigh most. "
    "A modelled result lacked a quote near its entry or its exit. That is likelier after a large "
    "move, so neither part stands for the whole. These are sums, not your fills, and may be luck."
)
_WAYS = {"cards": "All cards", "committee": WAYS["committee"], "trader": WAYS["trader"]}


def summary(card: Scorecard) -> list[str]:
    """Empty until a card with a structure has been graded."""
    totals, unpriced = card.options.ways["cards"], card.options.unpriced
    sentences = []
    if totals.trades:
        cards = counted(totals.trades, "card")
        sentences += [f"One contract on {cards}, after the spread and fees: {_dollars(totals)}."]
    for label, count, among, ending in (
        (RIGHT_BUT_LOST, totals.right_but_lost, totals.right, "above"),
        (WRONG_BUT_GAINED, totals.wrong_but_gained, totals.wrong, "below"),
    ):
        if among:
            sentences += [f"{label}: {count:,} of {among:,} that ended {ending} 0R."]
    if unpriced:
        sentences += [f"Left out: {counted(unpriced, 'card')} whose option could not be priced."]
    return sentences


def rows(card: Scorecard) -> list[tuple[str, OptionTotals]]:
    results = card.options
    by_basis = results.by_basis if len(results.by_basis) > 1 else {}
    found = [
        *((_WAYS[way], totals) for way, totals in results.ways.items()),
        *((f"All cards, {BASES[basis]}", totals) for basis, totals in by_basis.items()),
        *((f"{capital(KIND_NAMES[kind])}s", totals) for kind, totals in results.by_kind.items()),
    ]
    return [(name, totals) for name, totals in found if totals.trades]


def listing(card: Scorecard) -> list[str]:
    """The main figures of the table, for a notice."""
    results = card.options
    if not (totals := results.ways["cards"]).trades:
        return []
    named = {f"{capital(KIND_NAMES[kind])}s": each for kind, each in results.by_kind.items()}
    return [
        f"• {capital(show_parts(totals))}.",
        *(
            f"• {name} — {show_usd(each.total_usd)} ({show_basis(each)})."
            for name, each in named.items()
        ),
        "These sums may be luck.",
    ]


def show_basis(totals: OptionTotals) -> str:
    counts = {"quoted": totals.quoted, "modelled": totals.modelled}
    return ", ".join(f"{count:,} {BASES[basis]}" for basis, count in counts.items() if count)


def _dollars(totals: OptionTotals) -> str:
    total = show_usd(totals.total_usd)
    if not (totals.quoted and totals.modelled):
        return f"{total} in all, {BASES['quoted' if totals.quoted else 'modelled']}"
    return (
        f"{total} in all, of which {show_usd(totals.quoted_usd)} from quotes ({totals.quoted:,}) "
        f"and {show_usd(totals.modelled_usd)} modelled ({totals.modelled:,})"
    )
