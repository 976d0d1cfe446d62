"""Text for an option's grade."""

from shared.events.outcomes import OptionGrade, SignalGraded
from shared.formats.numbers import show_price, show_usd
from shared.views.scorecard import OptionTotals

BASES = {"quoted": "from quotes", "modelled": "modelled"}
RIGHT_BUT_LOST = "Right on direction, lost on the option"
WRONG_BUT_GAINED = "Wrong on direction, gained on the option"


def parts_of(result: OptionGrade | OptionTotals) -> list[tuple[str, float]]:
    return [
        ("direction", result.direction_usd),
        ("time", result.time_usd),
        ("volatility", result.volatility_usd),
        ("spread and fees", result.spread_usd),
    ]


def show_parts(result: OptionGrade | OptionTotals) -> str:
    return ", ".join(f"{name} {show_usd(usd)}" for name, usd in parts_of(result))


def show_structure(option: OptionGrade) -> str:
    return f"{option.name}, order {option.choice} on the card"


def show_prices(option: OptionGrade) -> str:
    into, out = (show_price(abs(price)) for price in (option.entry, option.exit))
    if option.kind == "credit_spread":
        return f"in for a credit of {into}, out for a debit of {out}"
    return f"in at {into}, out at {out}"


def disagreement(graded: SignalGraded) -> str:
    """A sentence if the underlying's trade and the option ended on opposite sides of zero."""
    r, usd = graded.grade.r or 0, graded.option.profit_usd if graded.option else 0
    if r * usd >= 0:
        return ""
    return f"{RIGHT_BUT_LOST if r > 0 else WRONG_BUT_GAINED}."


def show_option_grade(graded: SignalGraded) -> str:
    """Empty if there was no option to grade."""
    if not (option := graded.option):
        return f"The option has no grade: {graded.option_problem}." if graded.option_problem else ""
    result = f"{show_usd(option.profit_usd)} a contract, {BASES[option.basis]}"
    said = f"The {option.name}: {result} ({show_parts(option)})."
    return f"{said} {disagreement(graded)}".rstrip()
