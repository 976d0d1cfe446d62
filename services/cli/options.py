"""`options`: the structures that a card would propose for an idea, with no desk running."""

import asyncio
import math
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any

import typer
from msgspec.structs import asdict, replace

from services.cli.arguments import Json
from services.cli.desk_record import load_desk_settings, read_from_desk
from services.cli.market_arguments import At, Ticker, read_at, read_underlying
from services.cli.output import say, say_json, say_table, say_wrapped
from services.committee.analysis.prepare import Analysis, prepare
from services.context.sources import Sources
from services.ingestor.parsing.fields import Fields
from services.ingestor.parsing.loose_json import Pairs
from services.ingestor.parsing.side_words import plain_side
from services.ingestor.parsing.times import read_timeframe
from shared.api.iv_rank import read_iv_rank
from shared.config.rules import Rules, fold_name
from shared.config.settings import Settings
from shared.config.strategies import BUILT_IN
from shared.core.clock import wall_clock
from shared.core.errors import UserError
from shared.events.alerts import Signal
from shared.events.contexts import Context, ContextBuilt, Fact
from shared.events.options import Candidate, OptionIdea
from shared.facts import FACTS
from shared.facts.option_chain import read_chain, slice_for_trade
from shared.facts.read import read_facts
from shared.formats.numbers import show_price
from shared.formats.text import one_line
from shared.formats.times import show_time_from
from shared.market import open_market
from shared.market.deadlines import with_long_deadlines
from shared.market.priority import reading_for
from shared.market.source import Market
from shared.trading.cfds import is_market_closed
from shared.trading.holding import show_hold
from shared.trading.strategies import stamp, strategy_for
from shared.views.option_text import option_lines, order_text, results_table
from shared.views.regime import NEVER_MEASURED

MAX_PRICE = 1e7
_FACTS_USED = ("quote", "technicals", "atr", "sector")
_WRONG_LEVELS = ("bad_levels", "no_levels")


async def options(
    ticker: Ticker,
    side: Annotated[str, typer.Argument(metavar="SIDE", help="long or short.")],
    stop: Annotated[
        float | None, typer.Option(metavar="PRICE", help="Default: from the ATR, as on a card.")
    ] = None,
    target: Annotated[
        float | None, typer.Option(metavar="PRICE", help="Default: from the ATR or the stop.")
    ] = None,
    entry: Annotated[
        float | None, typer.Option(metavar="PRICE", help="Default: the latest price.")
    ] = None,
    timeframe: Annotated[
        str | None, typer.Option(metavar="BAR", help="Such as 5m or 1w. The hold is ten bars.")
    ] = None,
    strategy: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use its hold, risk and option rules.")
    ] = None,
    at: At = None,
    as_json: Json = False,
) -> None:
    symbol, now = read_underlying(ticker), read_at(at, wall_clock())
    if (direction := plain_side(side)) is None:
        raise UserError(f"the side must be long or short, not '{one_line(side, 30)}'")
    for name, price in (("stop", stop), ("target", target), ("entry", entry)):
        if price is not None and not (math.isfinite(price) and 0 < price <= MAX_PRICE):
            raise UserError(f"--{name} must be a price over 0 and up to {MAX_PRICE:,.0f}")
    idea = Signal(
        id="options",
        ticker=symbol.ticker,
        asset=symbol.asset,
        direction=direction,
        alert_type="custom",
        fired_at=now,
        entry=entry,
        stop=stop,
        targets=(target,) if target else (),
        timeframe=timeframe,
    )
    settings = await load_desk_settings()
    market = open_market(settings.market_data, wall_clock)
    analysis = await _analyse(settings, market, idea, strategy)
    if as_json:
        say_json(_as_json(analysis, _proposal(analysis)))
    else:
        _print(analysis, _proposal(analysis))


async def propose(
    settings: Settings, market: Market, idea: Signal, strategy: str | None
) -> tuple[list[str], list[dict[str, object]]]:
    """The proposal in words, and its structures, best first: for the assistant."""
    analysis = await _analyse(settings, market, idea, strategy)
    found = _proposal(analysis)
    lines = [*_heading(analysis, found), *map(str, option_lines(idea.ticker, found))]
    return [*filter(None, lines)], [_structure_json(idea.ticker, c) for c in found.candidates]


async def _analyse(
    settings: Settings, market: Market, idea: Signal, strategy: str | None
) -> Analysis:
    now, rules = idea.fired_at, settings.rules  # Before the desk's record can replace them.
    signal = _with_strategy(replace(idea, timeframe=_timeframe(idea.timeframe)), strategy, rules)
    with with_long_deadlines(), reading_for("card"):
        context = await market_context(Sources(settings, market, api=None), signal, now)
    rank = await read_from_desk(settings, lambda bus: read_iv_rank(bus, signal.ticker, now))
    context = replace(context, iv_rank=rank)
    built = ContextBuilt(at=now, signal=signal, expires_at=now, context=context)
    return prepare(built, rules, now)


def _timeframe(typed: str | None) -> str | None:
    found = read_timeframe(Fields(Pairs([("timeframe", typed)])))
    if typed is not None and found is None:
        raise UserError(f"--timeframe must be such as 5m, 4h or 1w, not '{one_line(typed, 30)}'")
    return found


def _with_strategy(idea: Signal, name: str | None, rules: Rules) -> Signal:
    """Unlike an alert's, a name that the rules lack is a mistake."""
    signal = replace(idea, strategy=name)
    if name is not None and fold_name(name) in BUILT_IN:
        signal = replace(idea, alert_type=fold_name(name))
    strategy = strategy_for(signal, rules)
    if signal.strategy is not None and not strategy.is_declared:
        known = ", ".join(rules.strategies) or "none"
        raise UserError(
            f"no strategy is named '{one_line(name or '', 60)}': the rules have {known}"
        )
    if signal.timeframe is None and len(strategy.own.timeframes) == 1:
        signal = replace(signal, timeframe=strategy.own.timeframes[0])
    return stamp(signal, strategy)


async def market_context(sources: Sources, signal: Signal, now: datetime) -> Context:
    """The facts that levels and options depend on. None of them is in Redis."""
    wanted = [each for each in FACTS if each.field in _FACTS_USED]
    facts, (ticker_events, macro_events, earnings), chain = await asyncio.gather(
        read_facts(wanted, sources.market, signal, now),
        sources.catalysts(signal, now),
        read_chain(sources.market, signal, sources.settings.rules, now),
    )
    not_read = Fact[Any](source="desk", status="unavailable")
    return Context(
        regime=NEVER_MEASURED,
        breakers=not_read,
        macro_events=macro_events,
        book=not_read,
        ticker_events=ticker_events,
        next_earnings=earnings,
        market_closed=is_market_closed(signal, now),
        chain=chain and slice_for_trade(chain, signal, facts["quote"], now),
        **dict[str, Any](facts),
    )


def _proposal(analysis: Analysis) -> OptionIdea:
    """A card would set a misplaced level aside. Here it is the question, so nothing is chosen."""
    problems = [each.text for each in analysis.concerns if each.kind in _WRONG_LEVELS]
    if analysis.entry is None:
        problems = [f"there is no price: {analysis.evaluation.context.quote.note}"]
    if problems or analysis.options is None:
        reason = "; ".join(problems).replace("the alert's", "your").replace("the alert", "the idea")
        return OptionIdea(lines=(), reason=reason)
    return analysis.options


def _as_json(analysis: Analysis, idea: OptionIdea) -> dict[str, object]:
    evaluation, plan = analysis.evaluation, analysis.plan
    ticker = evaluation.signal.ticker
    candidates = [_structure_json(ticker, each) for each in idea.candidates]
    return {
        "ticker": ticker,
        "price": evaluation.latest and evaluation.latest.price,
        "entry": plan and plan.entry,
        "stop": plan and plan.stop,
        "target": plan and plan.targets[0],
        "hold": evaluation.hold,
        "chosen": candidates[0] if candidates else None,
        "contracts": idea.contracts,
        "reason": idea.reason,
        "candidates": candidates,
        "warnings": idea.warnings,
        "volatility": idea.volatility,
        "iv_rank": idea.volatility.rank if idea.volatility else evaluation.context.iv_rank,
        "inputs": idea.inputs,
    }


def _structure_json(ticker: str, candidate: Candidate) -> dict[str, object]:
    structure = candidate.structure
    assert structure.valuation
    legs = [
        asdict(leg)
        | {key: getattr(quote, key) for key in ("right", "strike", "expiry", "bid", "ask")}
        for leg, quote in zip(structure.valuation.legs, structure.legs, strict=True)
    ]
    return {
        "kind": structure.kind,
        "order": order_text(ticker, candidate),
        "contracts": candidate.contracts,
        "limit_price": structure.limit_price,
        "cost_usd": structure.cost_usd,
        "max_loss_usd": structure.max_loss_usd,
        "max_gain_usd": structure.max_gain_usd,
        "break_even": structure.break_even,
        **asdict(structure.valuation),
        "legs": legs,
    }


def _print(analysis: Analysis, idea: OptionIdea) -> None:
    ticker = analysis.evaluation.signal.ticker
    say_wrapped(
        *_heading(analysis, idea),
        *map(str, option_lines(ticker, idea)),
    )
    if len(idea.candidates) > 1:
        table = results_table(idea.candidates)
        rows = [
            [order_text(ticker, each), *usd.values()]
            for each, usd in zip(idea.candidates, table, strict=True)
        ]
        say("")
        heading = ["The best, for the whole order", *table[0]]
        say_table([heading, *rows], heading=True, right=tuple(range(1, len(heading))))
    if idea.candidates and idea.limit_usd is None:
        say("", "For a count of contracts, set account_size in rules.toml.")


def _heading(analysis: Analysis, idea: OptionIdea) -> Iterator[str]:
    evaluation, plan = analysis.evaluation, analysis.plan
    if plan and idea.inputs and (chain := evaluation.context.chain):
        yield (
            f"{evaluation.signal.ticker} {evaluation.side} from {show_price(plan.entry)}, stop "
            f"{show_price(plan.stop)}, target {show_price(plan.targets[0])}, for up to "
            f"{show_hold(evaluation.hold)}."
        )
        quoted_at = show_time_from(idea.inputs.quoted_at, evaluation.now)
        yield f"Quotes from {chain.source}, {quoted_at}."
        yield ""
