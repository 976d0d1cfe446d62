"""A card with three option orders: a debit spread, a long call and a credit spread."""

from datetime import date, timedelta

from shared.events.options import (
    Candidate,
    Chain,
    Contract,
    IvRank,
    Leg,
    OptionIdea,
    Payoff,
    PricingInputs,
    Structure,
    Valuation,
    Volatility,
)
from shared.events.recommendations import Plan
from shared.options.contracts import occ_symbol
from tests.builders import NOW, a_context, a_signal, known, recommended

EXPIRY = date(2026, 3, 20)
QUOTED_AT = NOW - timedelta(minutes=15)
ASSIGNMENT = "It goes ex-dividend on Mar 19, and the short call may be assigned."


def an_order(right, strikes, debit, contracts, at_target, at_stop, root=None, **fields):
    """The long leg's strike comes first."""
    legs = [Contract(right=right, expiry=EXPIRY, strike=each, root=root) for each in strikes]
    fees = 1.3 * len(legs)
    max_loss = round(100 * (debit if debit > 0 else abs(strikes[0] - strikes[1]) + debit) + fees, 2)
    usual = {
        "legs": tuple(
            Leg(symbol=occ_symbol(leg, "SPY"), quantity=n, iv=0.2, exit_iv=0.2)
            for leg, n in zip(legs, (1, -1), strict=False)
        ),
        "fees_usd": fees,
        "mid": debit - 0.02,
        "valued_at": NOW + timedelta(days=1),
        "at_target_usd": at_target,
        "at_stop_usd": at_stop,
        "hold_ends": NOW + timedelta(days=3),
        "at_late_target_usd": at_target - 10,
        "unmoved_usd": -12,
        "reward_to_risk": round(at_target / -at_stop, 1),
        "delta": 12,
        "gamma": 0.5,
        "theta": -1.8,
        "vega": 2.1,
        "profit_chance": 0.46,
        "payoff": Payoff(
            prices=(597, 600, 606),
            now=(at_stop + 2, -6, at_target + 2),
            at_exit=(at_stop, -8, at_target),
        ),
    }
    structure = Structure(
        long=legs[0],
        short=legs[1] if len(legs) > 1 else None,
        debit=debit,
        max_loss_usd=max_loss,
        break_even=strikes[0] + debit if debit > 0 else strikes[1] + debit,
        bid_ask_pct=2.5,
        open_interest=1200,
        valuation=Valuation(**usual | fields),
    )
    return Candidate(
        structure=structure, contracts=contracts, risk_usd=contracts and contracts * max_loss
    )


SPREAD = an_order("call", (600, 602), 0.85, 2, 60, -25, assignment=ASSIGNMENT)
CALL = an_order("call", (604,), 2.0, 1, 150, -80)
CREDIT = an_order("put", (598, 600), -0.9, 2, 40, -30)


def an_idea(*orders, **fields):
    first = orders and {"structure": orders[0].structure, "contracts": orders[0].contracts}
    inputs = PricingInputs(
        spot=600,
        quoted_at=QUOTED_AT,
        entry=600,
        entered_at=NOW,
        stop=597,
        target=606,
        rate_pct=4,
        fee_usd=0.65,
    )
    rank = IvRank(days=120, days_needed=60, iv=0.2, low=0.1, high=0.35, rank=40)
    volatility = Volatility(expiry=EXPIRY, implied=0.2, realised=0.17, rank=rank)
    usual = {"volatility": volatility, "limit_usd": 250}
    return OptionIdea(lines=(), candidates=orders, inputs=inputs, **usual | (first or {}) | fields)


def option_card(action="TAKE", idea=None, at=NOW, **fields):
    sources = {f"{level}_source": "alert" for level in ("entry", "stop", "target")}
    return recommended(
        a_signal("SPY", "BULLISH", price=600),
        action,
        at,
        context=a_context(
            quote=known(600.0),
            chain=known(Chain(contracts=()), at=QUOTED_AT),
        ),
        plan=Plan(entry=600, stop=597, targets=(606,), **sources),
        options=idea or an_idea(SPREAD, CALL, CREDIT),
        **fields,
    )
