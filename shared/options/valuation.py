"""A chosen structure's full figures: its dollars, Greeks, chance of profit and payoff curves."""

from datetime import datetime

from shared.events.options import SHARES, Leg, Payoff, Structure, Valuation
from shared.formats.numbers import show_number, show_price
from shared.formats.times import show_day
from shared.options.contracts import is_american, occ_symbol, settles_at
from shared.options.legs import PricedLeg
from shared.options.pricing import chance_above
from shared.options.quotes import bid_ask, middle
from shared.options.structures import Position
from shared.options.timing import Movement, Trade, gap_price, likely_time
from shared.trading.hours import new_york_date

CURVE_POINTS = 13
CURVE_MARGIN = 0.4  # Beyond the stop and the last target, as a share of the range between them.


def describe(
    position: Position, trade: Trade, movement: Movement, valued_at: datetime
) -> Structure:
    contracts = [leg.contract for leg, _ in position.legs]
    return Structure(
        long=position.long.contract,
        short=position.short.contract if position.short else None,
        debit=position.debit,
        max_loss_usd=position.max_loss_usd,
        max_gain_usd=position.max_gain_usd,
        break_even=_break_even(position),
        bid_ask_pct=round(max(100 * bid_ask(each) / middle(each) for each in contracts), 1),
        open_interest=min(each.open_interest or 0 for each in contracts),
        valuation=_valuation(position, trade, movement, valued_at),
    )


def _valuation(
    position: Position, trade: Trade, movement: Movement, valued_at: datetime
) -> Valuation:
    at_target = position.profit_usd(trade.target, valued_at)
    at_stop, last = position.profit_usd(trade.stop, valued_at), trade.targets[-1]
    gap = gap_price(trade, movement, valued_at)
    at_gap, at_last = gap and position.profit_usd(gap, valued_at), None
    if last != trade.target:
        at_last = position.profit_usd(last, likely_time(trade, last, movement))
    by_leg = [[n * SHARES * each for each in leg.greeks(trade)] for leg, n in position.legs]
    delta, gamma, theta, vega = (round(sum(each), 2) for each in zip(*by_leg, strict=True))
    half_spreads = sum(bid_ask(leg.contract) for leg, _ in position.legs) / 2
    return Valuation(
        legs=tuple(_leg(leg, quantity, valued_at) for leg, quantity in position.legs),
        fees_usd=position.fees_usd,
        mid=round(position.debit - half_spreads, 3),
        valued_at=valued_at,
        at_target_usd=at_target,
        at_stop_usd=at_stop,
        at_last_target_usd=at_last,
        gap_price=gap,
        at_gap_usd=at_gap,
        hold_ends=trade.ends,
        at_late_target_usd=position.profit_usd(trade.target, trade.ends),
        unmoved_usd=position.profit_usd(trade.entry, trade.ends),
        reward_to_risk=round(at_target / -(at_gap or at_stop), 1),
        delta=delta,
        gamma=gamma,
        theta=theta,
        vega=vega,
        profit_chance=_profit_chance(position, trade),
        assignment=_assignment(position, trade),
        payoff=_payoff(position, trade, valued_at),
    )


def _leg(leg: PricedLeg, quantity: int, valued_at: datetime) -> Leg:
    after = leg.iv_after_report
    return Leg(
        symbol=occ_symbol(leg.contract, leg.quoted.ticker),
        quantity=quantity,
        iv=round(leg.iv, 5),
        exit_iv=round(leg.iv_at(valued_at), 5),
        iv_after_report=after and round(after, 5),
    )


def _break_even(position: Position) -> float:
    """At expiry, before fees, as a broker shows it."""
    main = position.main.contract
    return round(main.strike + abs(position.debit) * (1 if main.right == "call" else -1), 3)


def _profit_chance(position: Position, trade: Trade) -> float:
    level = _break_even(position)
    nearest, _ = min(position.legs, key=lambda each: abs(each[0].contract.strike - level))
    at_entry = nearest.quoted.moved(trade.entry, trade.starts)
    settles = settles_at(nearest.contract, at_entry.ticker)
    above = chance_above(level, at_entry, nearest.iv_at(trade.starts), settles)
    return round(above if trade.sign > 0 else 1 - above, 3)


def _assignment(position: Position, trade: Trade) -> str | None:
    """The holder of a call that is in the money exercises it on the eve of a dividend."""
    if (sold := position.short) is None or sold.contract.right != "call":
        return None
    call, today = sold.contract, new_york_date(trade.starts)
    due = [each for each in sold.quoted.dividends if today < each.ex_date <= call.expiry]
    if not due or not is_american(call, sold.quoted.ticker):
        return None
    ex_date, amount = min((each.ex_date, each.amount) for each in due)
    owed = f"${show_price(round(amount * SHARES, 2))} a contract" if amount else "the dividend"
    return (
        f"It goes ex-dividend on {show_day(ex_date)}. If the short {show_number(call.strike)} "
        f"call is in the money the day before, close it: you may be assigned, and owe {owed}."
    )


def _payoff(position: Position, trade: Trade, valued_at: datetime) -> Payoff:
    low, high = sorted((trade.stop, trade.targets[-1]))
    margin = CURVE_MARGIN * (high - low)
    low, high = max(low - margin, low / 2), high + margin
    grid = (round(low + (high - low) * n / (CURVE_POINTS - 1), 3) for n in range(CURVE_POINTS))
    bends = (leg.contract.strike for leg, _ in position.legs if low < leg.contract.strike < high)
    prices = tuple(sorted({*grid, *bends, trade.stop, trade.entry, trade.target}))
    return Payoff(
        prices=prices,
        now=tuple(position.profit_usd(price, trade.starts) for price in prices),
        at_exit=tuple(position.profit_usd(price, valued_at) for price in prices),
    )
