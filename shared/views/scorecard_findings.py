"""The scorecard's sentences. Each claim is limited by its confidence interval."""

from shared.formats.text import counted
from shared.formats.times import show_date
from shared.trading.confidence_intervals import MIN_BLOCKS, MIN_TRADES
from shared.views.scorecard import Scorecard
from shared.views.scorecard_numbers import show_evidence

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
_EDGES = {
    "gates": ("What the gates let through", "what they stopped"),
    "committee": ("The committee's TAKEs", "its other cards"),
    "trader": ("The cards you took", "those you left"),
    "models_over_rules": ("The models' TAKEs", "the rules' TAKEs"),
}
BUT_LUCK = "but among so many figures that could be luck"


def question(card: Scorecard) -> str:
    return QUESTION if card.has_answers else "Who is making money: the gates or the committee?"


def findings(card: Scorecard) -> list[str]:
    """Whether each of the three chooses well, and whether the trader beats the committee."""
    found = [comparison(card, "gates"), comparison(card, "committee")]
    if not card.has_answers:
        return found
    edge = card.edges["trader_over_committee"]
    verdict = {
        "positive": "you came out ahead",
        "negative": "you came out behind",
        "unclear": "neither is clearly ahead",
        "too few": "there are too few trades to say who is ahead",
    }[edge.sign]
    if edge.is_borderline:
        verdict = f"you look {'ahead' if (edge.value or 0) > 0 else 'behind'}, {BUT_LUCK}"
    return [
        *found,
        comparison(card, "trader"),
        f"Where you and the committee differed, {verdict}{show_evidence(edge)}.",
    ]


def comparison(card: Scorecard, name: str) -> str:
    (first, second), edge = _EDGES[name], card.edges[name]
    claim = {
        "positive": f"{first} did better than {second}",
        "negative": f"{first} did worse than {second}",
        "unclear": f"{first} did not clearly differ from {second}",
        "too few": f"{first} against {second}: too few to compare",
    }[edge.sign]
    if edge.is_borderline:
        way = "better" if (edge.value or 0) > 0 else "worse"
        claim = f"{first} looked {way} than {second}, {BUT_LUCK}"
    return f"{claim}{show_evidence(edge)}."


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
