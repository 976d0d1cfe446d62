"""The card's option proposal: the structure, its size and its warnings."""

from collections.abc import Iterator

from msgspec.structs import replace

from services.committee.analysis.concerns import Concern, note
from services.committee.analysis.options.structures import Choice, NoChoice, choose
from services.committee.analysis.sizing import Size, count_contracts
from services.committee.evaluation import Evaluation, stale_label
from services.committee.phrasing import cause, dollars, percent, sentence
from shared.events.options import OptionIdea, Structure, Volatility
from shared.events.recommendations import Plan
from shared.formats.numbers import show_number, show_price
from shared.formats.text import one_line
from shared.formats.times import show_day, show_time
from shared.market.sectors import FUND_SECTORS


def propose(evaluation: Evaluation, plan: Plan | None) -> tuple[OptionIdea | None, list[Concern]]:
    """The concerns are all notes: the call is on the idea, however it is traded."""
    if evaluation.context.chain is None:
        return None, []
    choice = choose(evaluation, plan)
    if isinstance(choice, NoChoice):
        return _levels_only(evaluation, plan, choice), []

    structure, volatility = choice.structure, choice.volatility
    size = count_contracts(evaluation.limits, structure)
    idea = OptionIdea(
        lines=(),
        structure=structure,
        contracts=size.contracts,
        risk_usd=size.risk_usd,
        volatility=volatility,
    )
    idea = _with_earnings(evaluation, idea, structure)
    lines = (
        _legs(evaluation, choice, size),
        f"{_payoff(structure, choice.target, evaluation.sign)} {sentence(size.text)}",
        _drift_warning(choice),
        _earnings_warning(evaluation, idea),
        _volatility(evaluation, volatility),
        _liquidity(evaluation, structure),
    )
    return replace(idea, lines=tuple(filter(None, lines))), list(_concerns(idea, choice))


def _levels_only(evaluation: Evaluation, plan: Plan | None, none: NoChoice) -> OptionIdea:
    lacking = "structure" if none.volatility else "usable chain"
    lines = [f"No {lacking}: {cause(none.cause)}{'; levels only' if plan else ''}."]
    if none.volatility:
        lines += [_volatility(evaluation, none.volatility), _origin(evaluation)]
    return OptionIdea(lines=tuple(lines), volatility=none.volatility)


def _with_earnings(evaluation: Evaluation, idea: OptionIdea, structure: Structure) -> OptionIdea:
    if earnings := evaluation.next_earnings:
        if earnings.date <= structure.long.expiry:
            return replace(idea, earnings="before_expiry", earnings_on=earnings.date)
        return replace(idea, earnings="after_expiry", earnings_on=earnings.date)
    signal, sector = evaluation.signal, evaluation.context.sector.value or ""
    is_fund = signal.ticker in FUND_SECTORS or sector.endswith((" ETF", " fund"))
    return replace(idea, earnings="none" if is_fund or signal.asset == "index" else "unknown")


def _legs(evaluation: Evaluation, choice: Choice, size: Size) -> str:
    long, short, debit = choice.structure.long, choice.structure.short, choice.structure.debit
    expiry, days = show_day(long.expiry), (long.expiry - evaluation.today).days
    strike, cost = show_number(long.strike), show_price(debit)
    if short is None:
        return f"Long {expiry} {strike} {long.right} ({days} days) for {cost} at the ask."
    why = ""
    if choice.picked_for_limit:
        why = " Picked to fit your limit." if size.contracts else " It is the cheapest sound one."
    elif choice.volatility.rich:
        why = " A spread, as volatility is rich."
    return (
        f"{expiry} {strike}/{show_number(short.strike)} {long.right} debit spread ({days} days) "
        f"for {cost}: long the {strike} at {show_price(long.ask or 0)}, "
        f"short the {show_number(short.strike)} at {show_price(short.bid or 0)}.{why}"
    )


def _payoff(structure: Structure, target: float, sign: int) -> str:
    gain = f", maximum gain {dollars(structure.max_gain_usd)}" if structure.max_gain_usd else ""
    far = ", past the first target" if sign * (structure.break_even - target) > 0 else ""
    return (
        f"Maximum loss {dollars(structure.max_loss_usd)} a contract{gain}, "
        f"break-even {show_price(structure.break_even)} at expiry{far}."
    )


def _drift_warning(choice: Choice) -> str | None:
    if choice.quoted_near is None:
        return None
    near = show_price(round(choice.quoted_near, 2))
    return f"These quotes fit a price near {near}, so the cost has moved: price and size it again."


def _earnings_warning(evaluation: Evaluation, idea: OptionIdea) -> str | None:
    if idea.earnings == "unknown":
        return "The earnings date is unknown: check that it is not before expiry."
    if (earnings := evaluation.next_earnings) is None:
        return None
    due = evaluation.earnings_day(earnings.date)
    if idea.earnings == "after_expiry":
        return f"Earnings on {due} come after expiry."
    return f"Earnings on {due} come before expiry: expect a gap and a volatility crush."


def _volatility(evaluation: Evaluation, volatility: Volatility) -> str:
    implied, realised, move = volatility.implied, volatility.realised, volatility.expected_move
    stale = stale_label(evaluation.context.technicals.status == "stale")
    text = f"Implied volatility {percent(implied)}, 20-day realised {percent(realised)}{stale}"
    text += ": rich." if volatility.rich else "."
    if move and (mark := evaluation.latest):
        text += (
            f" Expected move ±{show_price(move)} ({percent(move / mark.price)}) "
            f"by {show_day(volatility.expiry)}."
        )
    return text


def _liquidity(evaluation: Evaluation, structure: Structure) -> str:
    return (
        f"Bid-ask spread {show_number(structure.bid_ask_pct)}%, open interest "
        f"{structure.open_interest:,}{' (worst of the legs)' if structure.short else ''}. "
        f"{_origin(evaluation)}"
    )


def _origin(evaluation: Evaluation) -> str:
    if (fact := evaluation.context.chain) is None or fact.at is None:
        return "The time of the quotes is unknown."
    stale = ": stale, so price it again" if fact.status == "stale" else ""
    return f"Quotes from {one_line(fact.source, 20)}, {show_time(fact.at)}{stale}."


def _concerns(idea: OptionIdea, choice: Choice) -> Iterator[Concern]:
    structure, expiry = choice.structure, show_day(choice.structure.long.expiry)
    if idea.earnings == "before_expiry":
        yield note(f"the {expiry} options span the earnings report")
    if choice.volatility.rich and structure.short is None:
        yield note(f"the {expiry} {structure.long.right} is dear, and no liquid spread offsets it")
