"""Facts about the trade: the plan's levels, and the option's figures for one contract."""

from collections.abc import Iterator

from services.committee.evaluation import Evaluation
from services.committee.phrasing import one_decimal, percent
from services.committee.statements.line import MAX_LISTED, Line, distance, plain, priced, stale
from shared.events.options import Candidate, OptionIdea, Structure, Volatility
from shared.events.recommendations import Plan
from shared.formats.numbers import dollars, show_number, show_price
from shared.formats.text import counted
from shared.formats.times import show_day
from shared.views.option_text import position_text, results_text, show_chance


def plan_lines(evaluation: Evaluation, plan: Plan | None) -> Iterator[Line]:
    if plan is None:
        yield plain("plan", "no entry, stop and target could be set")
        return
    entry, atr = plan.entry, evaluation.atr
    place = f"{distance(entry, mark.price)} the latest price" if (mark := evaluation.latest) else ""
    yield priced("entry", f"the entry{{}} is {place or 'unchecked'}", f" at {show_price(entry)}")
    text = f"the stop{{}} is {distance(plan.stop, entry, atr)} the entry"
    yield priced("stop", text, f" at {show_price(plan.stop)}")
    for number, target in enumerate(plan.targets[:MAX_LISTED], 1):
        name = f"target {number}" if len(plan.targets) > 1 else "the target"
        reward = one_decimal((target - entry) / (entry - plan.stop))
        text = f"{name}{{}} is {distance(target, entry, atr)} the entry, {reward} times the risk"
        yield priced(f"target_{number}", text, f" at {show_price(target)}")


def option_lines(evaluation: Evaluation, options: OptionIdea | None) -> Iterator[Line]:
    if options is None:
        return
    old = stale(evaluation.context.chain)
    if options.structure:
        yield from _structure(evaluation, options.structure, old)
    else:  # The reason may name the trader's limit, so it is among the private lines.
        yield plain("option", "no option is proposed")
    if options.volatility:
        yield from _volatility(options.volatility, old)
    for number, warning in enumerate(options.warnings, 1):
        yield Line(f"option_warning_{number}", warning)


def _structure(evaluation: Evaluation, structure: Structure, old: str) -> Iterator[Line]:
    one = Candidate(structure=structure)  # The number of contracts would reveal the account.
    kind = "long option" if structure.kind == "long" else structure.kind.replace("_", " ")
    days = counted((structure.long.expiry - evaluation.today).days, "day")
    yield Line(
        "option",
        f"the option is the {position_text(evaluation.signal.ticker, one)}, with {days} left{old}",
        f"the option is a {kind}, with {days} left{old}",
    )
    verb = "costs" if structure.debit > 0 else "brings in"
    cost = dollars(abs(structure.cost_usd))
    yield Line("option_cost", f"the option {verb} {cost} a contract, before fees{old}")
    loss = dollars(structure.max_loss_usd)
    yield Line("option_max_loss", f"the option's maximum loss is {loss} a contract{old}")
    if gain := structure.max_gain_usd:
        odds = f"{one_decimal(gain / structure.max_loss_usd)} times its maximum loss{old}"
        text = f"the option's maximum gain, at expiry, is {{}}{odds}"
        yield priced("option_max_gain", text, f"{dollars(gain)} a contract, ")
    if mark := evaluation.latest:
        text = f"the break-even{{}} at expiry is {distance(structure.break_even, mark.price)}"
        yield priced("break_even", f"{text} the price", f" of {show_price(structure.break_even)}")
    text = f"the option's bid-ask spread is {show_number(structure.bid_ask_pct)}%{{}}{old}"
    yield priced("option_liquidity", text, f", and open interest {structure.open_interest:,}")
    if valuation := structure.valuation:
        yield Line("option_results", f"one contract is modelled at {results_text(one)}{old}")
        chance = show_chance(valuation.profit_chance)
        yield plain("option_chance", f"the implied chance of a profit at expiry is {chance}{old}")
        verb = "loses" if valuation.theta < 0 else "gains"
        theta = dollars(round(abs(valuation.theta), 2))
        yield Line("option_theta", f"one contract {verb} {theta} a day as time passes{old}")
        if valuation.assignment:
            yield Line("option_assignment", valuation.assignment)


def _volatility(volatility: Volatility, old: str) -> Iterator[Line]:
    implied, realised = volatility.implied, volatility.realised
    if implied and realised:
        ratio = f"{one_decimal(implied / realised)}x realised"
        end = (", which is rich" if volatility.rich else "") + old
        yield Line(
            "implied_vs_realised",
            f"implied volatility is {percent(implied)}, or {ratio} ({percent(realised)}){end}",
            f"implied volatility is {ratio}{end}",
        )
    elif implied:
        text = f"implied volatility is {percent(implied)}{old}, and realised is unknown"
        yield Line("implied_vs_realised", text)
    if (rank := volatility.rank) and rank.rank is not None:
        on = f" on {show_day(rank.on)}" if rank.on else ""
        yield priced("iv_rank", f"IV rank is {rank.rank:.0f}{{}}", on)
    if move := volatility.expected_move:
        text = f"options price in a move of ±{show_price(move)} by {show_day(volatility.expiry)}"
        yield Line("expected_move", text + old)
