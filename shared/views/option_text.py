"""The wording of option orders and their figures, for cards, replies and `committee options`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shared.events.options import Candidate, IvRank, OptionIdea, Structure, Valuation, Volatility
from shared.formats.numbers import show_number, show_price
from shared.formats.text import counted
from shared.formats.times import show_day, show_time

_OCC_SUFFIX = len("260320C00600000")


class Row(NamedTuple):
    label: str
    text: str
    warning: bool = False

    def __str__(self) -> str:
        return f"{self.label}: {self.text}" if self.label else self.text


def option_lines(ticker: str, idea: OptionIdea) -> list[Row]:
    """The first order and all its figures, or why there is none."""
    if not idea.candidates:
        return [no_order(idea), *market_rows(idea)]
    first = idea.candidates[0]
    order = Row("Order", order_text(ticker, first))
    return [order, *result_rows(idea, first), *detail_rows(idea, first)]


def no_order(idea: OptionIdea) -> Row:
    return Row("No option order", idea.reason or "none is sound")


def structure_name(structure: Structure) -> str:
    """`Mar 20 600/602 call spread`. The leg that is worth more comes first, as at a broker."""
    long, valuation = structure.long, structure.valuation
    legs = (structure.short, long) if structure.debit < 0 else (long, structure.short)
    strikes = "/".join(show_number(leg.strike) for leg in legs if leg)
    year = (
        f" '{long.expiry:%y}" if valuation and valuation.valued_at.year < long.expiry.year else ""
    )
    kind = f"{long.right} spread" if structure.short else long.right
    return f"{show_day(long.expiry)}{year} {strikes} {kind}"


def order_text(ticker: str, candidate: Candidate) -> str:
    """`BUY 2 SPY Mar 20 600/602 call spread @ 0.85 limit`. With no size, it has no count."""
    structure = candidate.structure
    side = "SELL" if structure.debit < 0 else "BUY"
    return f"{side} {_position(ticker, candidate)} @ {show_price(structure.limit_price)} limit"


def position_text(ticker: str, candidate: Candidate) -> str:
    """The same trade, not worded as an instruction: `2 SPY Mar 20 600 call, 1.85 debit`."""
    return f"{_position(ticker, candidate)}, {show_premium(candidate.structure.debit)}"


def show_premium(debit: float) -> str:
    return f"{show_price(abs(debit))} {'credit' if debit < 0 else 'debit'}"


def show_result(usd: float) -> str:
    """`+$1,240`, or `-$3.60`: cents only where they matter."""
    digits = 2 if abs(usd) < 9.995 else 0
    return f"{'-' if round(usd, 2) < 0 else '+'}${abs(usd):,.{digits}f}"


def size_of(candidate: Candidate) -> int:
    """The number of contracts that its figures are shown for."""
    return candidate.contracts or 1


def size_text(candidate: Candidate) -> str:
    return counted(size_of(candidate), "contract")


def target_name(valuation: Valuation) -> str:
    """With several, the first is named as on the chart."""
    return "target" if valuation.at_last_target_usd is None else "T1"


def results(candidate: Candidate) -> dict[str, str]:
    """The whole order's dollars, by outcome."""
    structure = candidate.structure
    assert structure.valuation
    each = {
        f"at {target_name(structure.valuation)}": structure.valuation.at_target_usd,
        "at stop": structure.valuation.at_stop_usd,
        "at an earnings gap": structure.valuation.at_gap_usd,
        "at worst": -structure.max_loss_usd,
    }
    size = size_of(candidate)
    return {name: show_result(usd * size) for name, usd in each.items() if usd is not None}


def results_table(candidates: Sequence[Candidate]) -> list[dict[str, str]]:
    """Their results under the same names. An order that exits before earnings has no gap."""
    rows = [results(each) for each in candidates]
    fullest = max(rows, key=len)
    return [{name: row.get(name, "none") for name in fullest} for row in rows]


def results_text(candidate: Candidate) -> str:
    return ", ".join(f"{usd} {name}" for name, usd in results(candidate).items())


def greeks(candidate: Candidate) -> dict[str, str]:
    """The whole order's. Delta is in shares, and vega is for one point of volatility."""
    valuation, size = candidate.structure.valuation, size_of(candidate)
    assert valuation
    delta = valuation.delta * size
    return {
        "delta": f"{delta:+,.{1 if abs(delta) < 10 else 0}f}",
        "theta a day": show_result(valuation.theta * size),
        "vega": show_result(valuation.vega * size),
    }


def show_chance(chance: float) -> str:
    return "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{chance:.0%}"


def result_rows(idea: OptionIdea, candidate: Candidate) -> list[Row]:
    """What the order makes or loses, and what that assumes."""
    valuation, inputs = candidate.structure.valuation, idea.inputs
    assert valuation
    start = f"entry at {show_price(inputs.entry)}, " if inputs and inputs.is_repriced else ""
    assumes = f"{start}exit {show_time(valuation.valued_at)}, after bid-ask and fees"
    return [Row(f"For {size_text(candidate)}", results_text(candidate)), Row("Modelled", assumes)]


def detail_rows(idea: OptionIdea, candidate: Candidate) -> list[Row]:
    structure, size = candidate.structure, size_of(candidate)
    valuation = structure.valuation
    assert valuation
    rows = [Row("Assignment", valuation.assignment, warning=True)] if valuation.assignment else []
    later = f"{show_result(valuation.unmoved_usd * size)} if unmoved at end of hold"
    if valuation.at_last_target_usd is not None:
        later = f"{show_result(valuation.at_last_target_usd * size)} at last target, {later}"
    figures = ", ".join(f"{name} {value}" for name, value in greeks(candidate).items())
    break_even, chance = show_price(structure.break_even), show_chance(valuation.profit_chance)
    spread = show_number(structure.bid_ask_pct)
    note = "Note"
    if candidate != idea.candidates[0]:
        note, ratio = "Note on choice 1", show_number(valuation.reward_to_risk)
        rows.append(Row("Reward to risk", f"{ratio}:1. The committee weighed that of choice 1."))
    return [
        *rows,
        Row("Later", later),
        Row(f"Greeks of {size}" if size > 1 else "Greeks", figures),
        Row("At expiry", f"break-even {break_even}, {chance} implied chance of profit"),
        Row("Liquidity", f"bid-ask {spread}%, open interest {structure.open_interest:,}"),
        *market_rows(idea, note),
    ]


def market_rows(idea: OptionIdea, note: str = "Note") -> Iterator[Row]:
    """Volatility, and the warnings, whose figures are those of the first order."""
    if idea.volatility and (text := _volatility(idea.volatility)):
        yield Row("Volatility", text)
    yield from (Row(note, text, warning=True) for text in idea.warnings)


def _position(ticker: str, candidate: Candidate) -> str:
    valuation = candidate.structure.valuation
    # SPX and SPXW can share a date and a strike, and settle at different times.
    root = valuation.legs[0].symbol[:-_OCC_SUFFIX] if valuation else ticker
    name = ticker if root == ticker.replace(".", "") else root
    count = "" if candidate.contracts is None else f"{candidate.contracts} "
    return f"{count}{name} {structure_name(candidate.structure)}"


def _volatility(volatility: Volatility) -> str:
    implied, realised, move = volatility.implied, volatility.realised, volatility.expected_move
    parts = (
        implied and f"{implied:.0%} implied{' (rich)' if volatility.rich else ''}",
        realised and f"{realised:.0%} realised",
        volatility.rank and f"IV rank {_iv_rank(volatility.rank)}",
        move and f"move ±{show_price(move)} by {show_day(volatility.expiry)}",
    )
    return ", ".join(part for part in parts if part)


def _iv_rank(iv_rank: IvRank) -> str:
    if iv_rank.rank is not None:
        on = f" on {show_day(iv_rank.on)}" if iv_rank.on else ""
        return f"{iv_rank.rank:.0f} at {iv_rank.iv:.0%}{on} ({counted(iv_rank.days, 'day')})"
    if iv_rank.days < iv_rank.days_needed:
        return f"unknown ({iv_rank.days} of {iv_rank.days_needed} days)"
    return "unknown"
