"""The scorecard's tables: their titles, rows and notes."""

from typing import NamedTuple

from shared.formats.text import counted
from shared.trading.holding import show_hold
from shared.views.scorecard import Scorecard, TradeStats
from shared.views.scorecard_findings import BUT_LUCK, comparison
from shared.views.scorecard_numbers import show_evidence, show_r

# In the order in which the gatekeeper applies them.
GATES = {
    "halted": "Desk halted",
    "timeframes": "Not the strategy's timeframe",
    "tickers": "Not the strategy's ticker",
    "sides": "Not the strategy's side",
    "hours": "Outside the strategy's hours",
    "score": "Score too low",
    "age": "Too old",
    "market_hours": "Market closed",
    "duplicate": "Duplicate",
    "daily_cap": "Daily cap",
    "strategy_cap": "The strategy's daily cap",
    "defcon": "DEFCON",
    "bias_alignment": "Against the bias",
}
WAYS = {
    "every_signal": "Every signal",
    "every_card": "The gates: every card",
    "committee": "The committee: its TAKEs",
    "trader": "You: your Takes",
}


class Line(NamedTuple):
    """A row of a table. Its figure is always what the signals did, taken or not."""

    name: str
    figure: TradeStats
    was_skipped: bool = False  # If so, their loss is the trader's gain.
    note: str = ""

    @property
    def is_good(self) -> bool | None:
        """None if the evidence is not enough to say."""
        sign = self.figure.mean_r.sign
        return None if sign in ("unclear", "too few") else (sign == "positive") != self.was_skipped

    @property
    def reading(self) -> str:
        if self.is_good is None:
            return "could be luck" if self.figure.mean_r.is_borderline else self.figure.mean_r.sign
        good, bad = ("saved", "missed") if self.was_skipped else ("earned", "lost")
        return f"{good if self.is_good else bad} {abs(self.figure.total_r):,.1f}R"


class Section(NamedTuple):
    title: str
    lines: list[Line]
    notes: tuple[str, ...] = ()
    is_folded: bool = False  # It is long, so only its summary is shown until asked for.

    @property
    def clear_lines(self) -> list[Line]:
        return [line for line in self.lines if line.is_good is not None]

    @property
    def summary(self) -> str:
        clear = len(self.clear_lines) or "none"
        return f"{counted(len(self.lines), 'row')}, {clear} with a clear result"


def ways(card: Scorecard) -> Section:
    shown = [way for way in WAYS if way != "trader" or card.has_answers]
    return Section("Had you taken", [Line(WAYS[way], card.ways[way]) for way in shown])


def overrides(card: Scorecard) -> Section:
    lines = [
        Line("Taken against the committee", card.overrides["taken_against"]),
        Line("Its TAKEs that you declined", card.overrides["declined"], was_skipped=True),
        Line("Reviews that you took", card.overrides["reviews_taken"]),
        Line("Reviews that you left", card.overrides["reviews_left"], was_skipped=True),
    ]
    return Section("Overriding the committee and the gates", lines)


def gates(card: Scorecard) -> Section:
    stopped = (gate for gate in GATES | dict.fromkeys(card.gates) if gate in card.gates)
    lines = [Line(GATES.get(gate, gate), card.gates[gate], was_skipped=True) for gate in stopped]
    return Section("What each gate stopped", lines)


def delay(card: Scorecard) -> Section:
    slip, unchecked = card.delay.slip_r, card.delay.unchecked
    effect = {
        "positive": f"gained {card.delay.total_slip_r:,.1f}R",
        "negative": f"cost {-card.delay.total_slip_r:,.1f}R",
        "unclear": "made no clear difference",
        "too few": "has too few Takes to judge by",
    }[slip.sign]
    if slip.is_borderline:
        effect = f"looks like a {'gain' if (slip.value or 0) > 0 else 'cost'}, {BUT_LUCK}"
    note = (
        f"The move from the card's price to the price at your Take {effect}{show_evidence(slip)}."
    )
    if unchecked:
        note += f" {counted(unchecked, 'Take')} could not be measured."
    unanswered = Line("TAKEs that expired unanswered", card.delay.unanswered, was_skipped=True)
    return Section("The delay in answering", [unanswered], (note,))


def sections(card: Scorecard) -> list[Section]:
    """Every table after the strategies and the ways, except those with no rows."""
    calls = [
        Line(f"{action}, {conviction.lower()}", figure, was_skipped=action != "TAKE")
        for action, figures in card.by_conviction.items()
        for conviction, figure in figures.items()
    ]
    has_both = {"rules", "models"} <= card.by_made_by.keys()
    versus = (comparison(card, "models_over_rules"),) if has_both else ()
    found = [
        *([overrides(card), gates(card), delay(card)] if card.has_answers else [gates(card)]),
        Section("Signals by side", _lines(card.by_side)),
        Section("Signals by regime", _lines(card.by_bias) + _lines(card.by_defcon, "DEFCON ")),
        Section("Cards by call and conviction", calls),
        Section("TAKEs by rules and by models", _lines(card.by_made_by), versus),
        *long_cuts(card).values(),
    ]
    return [section for section in found if section.lines]


def long_cuts(card: Scorecard) -> dict[str, Section]:
    """By their keys in the JSON."""
    setups = [
        Line(f"{name}, {side}, {bias}", figure)
        for name, sides in card.by_strategy_side_regime.items()
        for side, figures in sides.items()
        for bias, figure in figures.items()
    ]
    holds = [Line(show_hold(hold), figure) for hold, figure in card.by_hold.items()]
    cuts = {
        "by_strategy_side_regime": ("Signals by strategy, side and regime (bias)", setups),
        "by_ticker": ("Signals by ticker", _lines(card.by_ticker)),
        "by_hold": ("Signals by planned holding time", holds),
        "by_alert_type": ("Signals by alert type", _lines(card.by_alert_type)),
    }
    return {
        cut: Section(title, lines, left_out(card, cut), is_folded=True)
        for cut, (title, lines) in cuts.items()
    }


def left_out(card: Scorecard, cut: str) -> tuple[str, ...]:
    if not (rest := card.left_out.get(cut)):
        return ()
    return (
        f"Left out: {counted(rest.rows, 'smaller row')}, with {counted(rest.trades, 'trade')} "
        f"and {show_r(rest.total_r, 1)} in all.",
    )


def _lines(figures: dict[str, TradeStats], prefix: str = "") -> list[Line]:
    return [Line(prefix + name, figure) for name, figure in figures.items()]
