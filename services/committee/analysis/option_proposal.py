"""The card's option proposal: the best structures and their sizes, or why there is none."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import lru_cache

from msgspec.structs import replace

from services.committee.analysis.option_warnings import option_warnings
from services.committee.analysis.sizing import option_limit, size_option
from services.committee.evaluation import Evaluation, usable
from services.committee.phrasing import cause
from shared.config.rules import OptionRules
from shared.events.options import Chain, Dividend, IvRank, OptionIdea, PricingInputs, Volatility
from shared.events.recommendations import Plan
from shared.formats.numbers import show_price
from shared.options.contracts import is_american
from shared.options.parity import fit_to_quotes
from shared.options.search import Found, Series, read_series, search
from shared.options.straddle import straddle
from shared.options.thirty_day import thirty_day_iv
from shared.options.timing import Trade
from shared.options.underlying import Underlying
from shared.trading.hours import sessions_from
from shared.trading.option_expiries import expiry_window
from shared.views.iv_rank import rank_of
from shared.views.option_text import option_lines

RICH_RATIO = 1.25  # Implied volatility is normally somewhat above realised.
MAX_DRIFT = 0.02  # Or an ordinary day's move, if more. Beyond it, volatility has changed too.
_TRADING_DAYS = 252
# A card has only some expiries, and one that is far from 30 days is unlike the record's.
_NEAR_30_DAYS = timedelta(days=5)


def propose(evaluation: Evaluation, plan: Plan | None, rules: OptionRules) -> OptionIdea | None:
    """None for an asset that has no listed options."""
    if (fact := evaluation.context.chain) is None:
        return None
    if (chain := usable(fact)) is None:
        return _without_quotes(evaluation.signal.ticker, fact.note)
    idea = _idea(evaluation, plan, rules, chain, fact.at or evaluation.now)
    return _with_lines(evaluation.signal.ticker, idea)


@lru_cache(maxsize=1024)
def _without_quotes(ticker: str, note: str | None) -> OptionIdea:
    return _with_lines(ticker, _no_chain(cause(note)))


def _with_lines(ticker: str, idea: OptionIdea) -> OptionIdea:
    return replace(idea, lines=tuple(map(str, option_lines(ticker, idea))))


def _idea(
    evaluation: Evaluation, plan: Plan | None, rules: OptionRules, chain: Chain, at: datetime
) -> OptionIdea:
    if (mark := evaluation.latest) is None:
        return _no_chain("there is no price to pick strikes by")
    quoted = _as_quoted(evaluation, chain, at, mark.price, rules)
    if not (series := read_series(chain.contracts, quoted)):
        return _no_chain(f"its quotes do not fit {mark.text}")
    days_move = series[-1].term.iv / math.sqrt(_TRADING_DAYS)
    if abs(quoted.price / mark.price - 1) > max(MAX_DRIFT, days_move):
        near = show_price(round(quoted.price, 2))
        return _no_chain(f"its quotes fit a price near {near}, and not {mark.text}")
    if plan is None or not evaluation.limits.max_contracts:
        reason = "max_contracts is 0" if plan else "there is no plan to build one on"
        volatility = _volatility(evaluation, series[0], quoted)
        return OptionIdea(lines=(), reason=reason, volatility=volatility)

    now, asset = evaluation.now, evaluation.signal.asset
    report_on = evaluation.next_earnings.date if evaluation.next_earnings else None
    starts = max(now.replace(second=0, microsecond=0), next(sessions_from(asset, now)).opens)
    trade = Trade(plan.entry, plan.stop, plan.targets, starts, evaluation.hold_ends)
    limit = option_limit(evaluation.limits)
    limit_usd = None if limit is None else math.floor(limit * 100) / 100
    window = expiry_window(asset, now, evaluation.hold, rules)
    found = search(series, quoted, trade, window, rules, report_on=report_on, limit_usd=limit_usd)
    idea = OptionIdea(
        lines=(),
        reason=found.reason,
        limit_usd=limit_usd,
        volatility=_volatility(evaluation, _series_shown(series, found), quoted),
        inputs=_inputs(quoted, trade, rules, found, series),
    )
    idea = _with_structures(evaluation, idea, found)
    return replace(idea, warnings=tuple(option_warnings(evaluation, idea, found.report)))


def _no_chain(why: str) -> OptionIdea:
    return OptionIdea(lines=(), reason=f"no usable chain, as {why}")


def _as_quoted(
    evaluation: Evaluation, chain: Chain, at: datetime, price: float, rules: OptionRules
) -> Underlying:
    """The underlying when the options were quoted, which may be well before its latest price."""
    dividends = list(chain.dividends or ())
    if not dividends:  # A calendar has no amounts. Its dates still give a warning of assignment.
        events = evaluation.coming(evaluation.context.ticker_events)
        dividends = [
            Dividend(ex_date=each.date, amount=0) for each in events if each.type == "ex_dividend"
        ]
    ticker, rate = evaluation.signal.ticker, rules.rate_pct / 100
    given = Underlying(ticker, chain.price or price, at, rate, tuple(dividends))
    priced_at = at if chain.price else evaluation.context.quote.at
    is_known = chain.dividends is not None
    return fit_to_quotes(given, chain.contracts, priced_at, knows_dividends=is_known)


def _series_shown(series: Sequence[Series], found: Found) -> Series:
    expiry = found.structures[0].long.expiry if found.structures else None
    return next((each for each in series if each.term.expiry == expiry), series[0])


def _volatility(evaluation: Evaluation, series: Series, quoted: Underlying) -> Volatility:
    technicals, implied = usable(evaluation.context.technicals), series.term.iv
    realised = technicals.realised_vol_20 if technicals else None
    return Volatility(
        expiry=series.term.expiry,
        implied=round(implied, 4),
        realised=realised,
        rich=bool(realised and implied >= RICH_RATIO * realised),
        expected_move=pair.price if (pair := straddle(series.contracts, quoted.price)) else None,
        rank=_iv_rank(evaluation, quoted),
    )


def _iv_rank(evaluation: Evaluation, quoted: Underlying) -> IvRank | None:
    """Of the card's own quotes, or of the last record if they have no expiry near 30 days."""
    record, fact = evaluation.context.iv_rank, evaluation.context.chain
    if not (record and record.days >= record.days_needed and fact and fact.value):
        return record
    iv = thirty_day_iv(fact.value.contracts, quoted, _NEAR_30_DAYS)
    return rank_of(iv, record) if iv else record


def _inputs(
    quoted: Underlying, trade: Trade, rules: OptionRules, found: Found, series: Sequence[Series]
) -> PricingInputs:
    return PricingInputs(
        spot=quoted.price,
        quoted_at=quoted.at,
        entry=trade.entry,
        entered_at=trade.starts,
        stop=trade.stop,
        target=trade.target,
        rate_pct=rules.rate_pct,
        dividends=tuple((each.ex_date, each.amount) for each in quoted.dividends),
        yields=quoted.yields,
        is_european=not is_american(series[0].contracts[0], quoted.ticker),
        is_repriced=any(each.debit != each.quoted_debit for each in found.structures),
        fee_usd=rules.fee_usd,
        report_at=found.report.at if found.report else None,
        is_report_measured=bool(found.report and found.report.is_measured),
    )


def _with_structures(evaluation: Evaluation, idea: OptionIdea, found: Found) -> OptionIdea:
    if not found.structures:
        return idea
    candidates = tuple(size_option(evaluation.limits, each) for each in found.structures)
    first = candidates[0]
    idea = replace(
        idea,
        structure=first.structure,
        contracts=first.contracts,
        risk_usd=first.risk_usd,
        candidates=candidates,
    )
    if (report := evaluation.next_earnings) is None:
        return replace(idea, earnings="unknown" if evaluation.is_company else "none")
    is_before = report.date <= first.structure.long.expiry
    when = "before_expiry" if is_before else "after_expiry"
    return replace(idea, earnings=when, earnings_on=report.date)
