"""The scorecard's tables and sentences. Each claim is limited by its confidence interval."""

from typing import NamedTuple

from shared.formats.numbers import show_usd
from shared.formats.text import counted
from shared.formats.times import show_date
from shared.trading.confidence_intervals import MIN_BLOCKS, MIN_TRADES, Mean, Rate
from shared.trading.holding import show_hold
from shared.views.scorecard import Scorecard, TradeStats

QUESTION = "Who is making money: the gates, the committee or you?"
WHAT_A_RANGE_IS = (
    "Ranges are 95% intervals. Among so many, one that only just clears zero could be luck."
)
HOW_TO_READ = (
    "A trade made money if it ended above 0R, and hit its target if it reached the first one. "
    "Profit factor is gains over losses. Drawdown is the deepest fall in total R, taking trades in "
    "the order in which they ended. Pending and unfilled signals are not trades. "
    "Trades that overlap win and lose together, so evidence is counted in blocks as long as their "
    f"hold, and at least a week: under {MIN_BLOCKS} blocks or {MIN_TRADES} trades is too few. "
    f"{WHAT_A_RANGE_IS}"
)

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
_EDGES = {
    "gates": ("What the gates let through", "what they stopped"),
    "committee": ("The committee's TAKEs", "its other cards"),
    "trader": ("The cards you took", "those you left"),
    "models_over_rules": ("The models' TAKEs", "the rules' TAKEs"),
}
_BUT_LUCK = "but among so many figures that could be luck"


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


def findings(card: Scorecard) -> list[str]:
    """Whether each of the three chooses well, and whether the trader beats the committee."""
    edge = card.edges["trader_over_committee"]
    verdict = {
        "positive": "you came out ahead",
        "negative": "you came out behind",
        "unclear": "neither is clearly ahead",
        "too few": "there are too few trades to say who is ahead",
    }[edge.sign]
    if edge.is_borderline:
        verdict = f"you look {'ahead' if (edge.value or 0) > 0 else 'behind'}, {_BUT_LUCK}"
    return [
        *(_comparison(card, edge) for edge in ("gates", "committee", "trader")),
        f"Where you and the committee differed, {verdict}{show_evidence(edge)}.",
    ]


def nothing_graded(card: Scorecard) -> str:
    """What to do about an empty scorecard."""
    if waiting := card.results["PENDING"]:
        return (
            f"Nothing is graded yet, with {counted(waiting, 'signal')} pending. A grade can take "
            "as long as the trade's hold, and needs market data. `committee grade` grades what it "
            "can now, and says why the rest must wait."
        )
    if card.since:
        return f"No signal has come since {show_date(card.since)}. Try a longer period."
    return (
        "There is no signal to grade yet. Send alerts, and each is graded when its trade ends. "
        "`committee backtest FILE --out DIR` scores past alerts now, and `committee up --demo` "
        "shows a made-up scorecard."
    )


def coverage(card: Scorecard) -> str:
    since = f" since {show_date(card.since)}" if card.since else ""
    text = (
        f"{counted(card.graded, 'signal')} graded{since}, {card.results['NOT_FILLED']:,} of them "
        f"never filled; {card.results['PENDING']:,} pending."
    )
    if not card.deferred:
        return text
    return (
        f"{text} The figures leave out {counted(card.deferred, 'recent trade')} until signals that "
        "are as old have ended too, because losses tend to end first."
    )


def ways(card: Scorecard) -> Section:
    return Section("Had you taken", [Line(WAYS[way], card.ways[way]) for way in WAYS])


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
        effect = f"looks like a {'gain' if (slip.value or 0) > 0 else 'cost'}, {_BUT_LUCK}"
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
    versus = (_comparison(card, "models_over_rules"),) if has_both else ()
    found = [
        overrides(card),
        gates(card),
        delay(card),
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
        "by_strategy_side_regime": ("Signals by strategy, side and regime", setups),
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


def real_fills(card: Scorecard) -> str | None:
    fills, each = card.fills, card.fills.mean_usd
    still_open = f"{counted(fills.open, 'fill')} still open." if fills.open else None
    if each.value is None:
        return still_open
    span = ""
    if each.low is not None and each.high is not None:
        span = f" ({show_usd(each.low)} to {show_usd(each.high)})"
    doubt = {"too few": " That is too few to judge by.", "unclear": " That could be luck."}
    return (
        f"{show_usd(fills.total_usd)} on {counted(fills.closed, 'closed trade')}, before fees: "
        f"{show_usd(each.value)} a trade{span}, and {show_rate(fills.win_rate)} made money."
        f"{doubt.get(each.sign, '')} {still_open or ''}"
    ).rstrip()


def show_r(value: float | None, places: int = 2) -> str:
    return "" if value is None else f"{round(value, places) + 0.0:+,.{places}f}R"


def show_range(found: Mean) -> str:
    return "" if found.low is None else f"{found.low:+,.2f} to {found.high:+,.2f}"


def show_rate_range(found: Rate) -> str:
    return "" if found.low is None else f"{found.low * 100:.0f} to {found.high:.0%}"


def show_rate(found: Rate) -> str:
    span = "" if found.low is None else f" ({show_rate_range(found)})"
    return "" if found.value is None else f"{found.value:.0%}{span}"


def show_profit_factor(figure: TradeStats) -> str:
    return "no loss" if figure.profit_factor is None else f"{figure.profit_factor:,.2f}"


def show_drawdown(figure: TradeStats) -> str:
    return f"{figure.max_drawdown_r:,.1f}R"


def show_count(found: Mean) -> str:
    """The number of trades, and of blocks if there are too few of those."""
    trades = counted(found.count, "trade")
    return (
        f"{trades}, worth {counted(found.blocks, 'block')}" if found.has_too_few_blocks else trades
    )


def _comparison(card: Scorecard, name: str) -> str:
    (first, second), edge = _EDGES[name], card.edges[name]
    claim = {
        "positive": f"{first} did better than {second}",
        "negative": f"{first} did worse than {second}",
        "unclear": f"{first} did not clearly differ from {second}",
        "too few": f"{first} against {second}: too few to compare",
    }[edge.sign]
    if edge.is_borderline:
        way = "better" if (edge.value or 0) > 0 else "worse"
        claim = f"{first} looked {way} than {second}, {_BUT_LUCK}"
    return f"{claim}{show_evidence(edge)}."


def show_evidence(found: Mean) -> str:
    trades = show_count(found)
    if found.low is None:
        return f" ({trades})"
    return f" ({show_r(found.value)} a trade, {show_range(found)}, {trades})"


def _lines(figures: dict[str, TradeStats], prefix: str = "") -> list[Line]:
    return [Line(prefix + name, figure) for name, figure in figures.items()]
