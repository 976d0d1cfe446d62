"""The scorecard's answer in a sentence or two. It makes no claim that the tables do not."""

from shared.formats.text import capital, join_words
from shared.trading.confidence_intervals import MIN_BLOCKS, MIN_TRADES, Mean
from shared.views.scorecard import Scorecard

_TRADES = {
    "every_signal": "the signals",
    "every_card": "the cards",
    "committee": "the committee's TAKEs",
    "trader": "your Takes",
}
_CHOOSERS = {"gates": "the gates", "committee": "the committee", "trader": "you"}
_YOU = {"trader_over_committee": "you"}


def headline(card: Scorecard) -> str:
    """What made money, and then who deserves credit: a rising market pays any choice of longs."""
    means = {way: figure.mean_r for way, figure in card.ways.items()}
    money = _claims(means, _TRADES, "made money", "lost money")
    credit = _claims(card.edges, _CHOOSERS, "chose well", "chose badly")
    # This does not show skill: in a falling market, whoever takes fewer longs comes out ahead.
    lead = _claims(card.edges, _YOU, "are ahead of the committee", "are behind the committee")
    if money or lead or credit:
        money = money or ["Nobody has clearly made or lost money."]
        credit = credit or ["Nobody clearly chose better or worse than chance."]
        return " ".join(money + lead + credit)
    if all(each.sign == "too few" for each in means.values()):
        weeks = MIN_BLOCKS * card.ways["every_signal"].block_days // 7
        return (
            f"Too few trades to say: it takes at least {MIN_TRADES}, spread over "
            f"{weeks} weeks, and usually many more."
        )
    return "Nobody clearly, so far: their results could be luck."


def _claims(means: dict[str, Mean], names: dict[str, str], good: str, bad: str) -> list[str]:
    return [
        f"{capital(join_words(named))} {verb}."
        for sign, verb in (("positive", good), ("negative", bad))
        if (named := [name for key, name in names.items() if means[key].sign == sign])
    ]
