from datetime import date
from fractions import Fraction

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from services.approvals.snapshot import build_snapshot
from services.cli.demo.chain import made_up_chain
from shared.events.contexts import Technicals
from shared.events.decisions import Recheck
from shared.events.options import Chain, OptionIdea
from tests.builders import NOW, a_contract, a_regime, known, unknown
from tests.committee.builders import (
    NO_PRICES,
    YESTERDAYS_CLOSE,
    call,
    due,
    long,
    recommend,
    short,
    strong,
)

CONTRACTS = (
    a_contract("call", 100, 3.20, 3.30),
    a_contract("call", 105, 1.30, 1.35, open_interest=900),
    a_contract("call", 110, 0.40, 0.45),
    a_contract("put", 100, 3.10, 3.20),
    a_contract("put", 95, 1.20, 1.25),
)


def card(signal=None, risk=None, contracts=CONTRACTS, realised=0.24, **facts):
    """AMD at 100: a long has its first target at 106, a short at 94."""
    usual = {
        "chain": known(Chain(contracts=tuple(contracts)), source="Yahoo"),
        "technicals": known(Technicals(close=100, atr_14=2, realised_vol_20=realised)),
        "sector": known("Technology"),
        "next_earnings": due(50),
    }
    return recommend(signal, risk, **usual | facts)


def legs(made):
    structure = made.options.structure
    return structure.long.strike, structure.short and structure.short.strike


def test_at_a_fair_volatility_a_long_is_the_call_at_the_money():
    made = card(risk={"account_size": 70_000})

    assert made.options.lines[:2] == (
        "Long Apr 17 100 call (38 days) for 3.30 at the ask.",
        "Maximum loss $330 a contract, break-even 103.30 at expiry. 2 contracts, risking $660.",
    )
    assert made.seats.risk.size.endswith("In options instead, 2 contracts, risking $660.")


def test_at_a_rich_volatility_a_short_is_a_put_spread_to_the_target():
    made = card(short(), realised=0.15)

    found = made.options.structure
    assert legs(made) == (100, 95)
    assert (found.max_loss_usd, found.max_gain_usd, found.break_even) == (200, 300, 98)
    assert made.options.lines[0].endswith("A spread, as volatility is rich.")
    assert (made.options.contracts, made.options.risk_usd) == (None, None)


def test_a_spread_replaces_a_call_that_is_over_the_budget():
    made = card(risk={"account_size": 25_000}, next_earnings=due(36))

    assert legs(made) == (100, 105)
    assert made.options.lines == (
        "Apr 17 100/105 call debit spread (38 days) for 2.00: long the 100 at 3.30, short the "
        "105 at 1.30. Picked to fit your limit.",
        "Maximum loss $200 a contract, maximum gain $300, break-even 102.00 at expiry. 1 "
        "contract, risking $200.",
        "Earnings on Apr 15 come before expiry: expect a gap and a volatility crush.",
        "Implied volatility 25%, 20-day realised 24%. Expected move ±6.40 (6.4%) by Apr 17.",
        "Bid-ask spread 3.8%, open interest 900 (worst of the legs). Quotes from Yahoo, Tue Mar"
        " 10 11:00 ET.",
    )


def test_zero_contracts_says_what_one_would_risk():
    made = card(risk={"account_size": 10_000})

    assert made.options.contracts == 0
    assert "One contract risks $200, over your limit of $100." in made.options.lines[1]
    assert "one contract risks $200, over your limit of $100." in made.seats.risk.size


@pytest.mark.parametrize(
    ("risk", "count", "why"),
    [
        ({"account_size": 500_000}, 3, "max_contracts"),
        ({"account_size": 500_000, "max_contracts": 0}, 0, "max_contracts"),
        ({"account_size": 500_000, "max_position_pct": 0.1}, 1, "the position cap"),
    ],
)
def test_a_cap_says_when_it_binds(risk, count, why):
    idea = card(risk=risk).options

    assert idea.contracts == count
    assert idea.lines[1].endswith(f"held there by {why}.")


def test_float_error_does_not_cost_a_contract():
    assert 330 // (1.10 * 100) < 3

    made = card(risk={"account_size": 33_000}, contracts=[a_contract("call", 100, 1.05, 1.10)])

    assert made.options.contracts == 3


@pytest.mark.parametrize(
    "spoiled", [{"open_interest": 99}, {"open_interest": None}, {"bid": 2.9}, {"bid": 3.4}]
)
def test_a_thin_wide_or_crossed_option_is_never_proposed(spoiled):
    idea = card(contracts=[replace(CONTRACTS[0], **spoiled), *CONTRACTS[2:]]).options

    assert idea.structure is None
    assert idea.lines[0].startswith("No structure: no call near 100.00 has open interest of 100")


def test_quotes_from_before_a_big_move_are_not_used():
    assert card(quote=known(104.0)).options.lines == (
        "No usable chain: its quotes do not fit the quote of 104.00; levels only.",
    )


def test_quotes_from_before_a_smaller_move_say_which_price_they_fit():
    assert card(quote=known(101.8)).options.lines[2] == (
        "These quotes fit a price near 100.10, so the cost has moved: price and size it again."
    )


def test_stale_quotes_are_dated_and_called_stale():
    chain = known(Chain(contracts=CONTRACTS), status="stale", at=YESTERDAYS_CLOSE)

    source = card(chain=chain).options.lines[-1]

    assert source.endswith("Mon Mar 9 16:00 ET: stale, so price it again.")


def test_a_missing_chain_is_reported_and_does_not_change_the_call():
    made = strong(chain=unknown())

    assert made.options.lines == ("No usable chain: the source is down; levels only.",)
    assert call(made) == call(strong()) == ("TAKE", "MEDIUM")
    assert made.unknowns == ()


def test_with_no_plan_there_is_no_structure():
    idea = card(long(price=100), **NO_PRICES).options

    assert idea.lines[0] == "No structure: there is no plan to build one on."


@pytest.mark.parametrize(
    ("facts", "state", "said"),
    [
        ({"next_earnings": due(38)}, "before_expiry", "Earnings on Apr 17 come before expiry"),
        ({"next_earnings": due(39)}, "after_expiry", "Earnings on Apr 18 come after expiry"),
        ({"next_earnings": None}, "unknown", "The earnings date is unknown"),
        ({"next_earnings": None, "sector": known("Large Blend ETF")}, "none", "Implied vol"),
    ],
)
def test_earnings_are_set_against_the_expiry(facts, state, said):
    idea = card(**facts).options

    assert idea.earnings == state
    assert idea.lines[2].startswith(said)


def test_an_expiry_before_earnings_is_preferred():
    both = [*CONTRACTS, *(replace(each, expiry=date(2026, 4, 2)) for each in CONTRACTS)]

    assert card(contracts=both).options.structure.long.expiry.day == 17
    assert card(contracts=both, next_earnings=due(30)).options.structure.long.expiry.day == 2


def test_a_take_freezes_the_structure_and_its_size():
    made = card(risk={"account_size": 25_000})
    recheck = Recheck(status="checked", card_price=100.0, quote=known(100.0), regime=a_regime())

    snapshot = build_snapshot(made, recheck, NOW)

    assert msgspec.convert(snapshot.reasoning_context["options"], OptionIdea) == made.options


def hundredths(least, most):
    return st.integers(least, most).map(lambda n: n / 100)


@given(
    signal=st.sampled_from([long(), short()]),
    price=hundredths(2_000, 30_000),
    iv=hundredths(10, 90),
    earnings_in=st.integers(0, 70),
    risk=st.fixed_dictionaries(
        {
            "account_size": hundredths(500_000, 50_000_000),
            "risk_per_trade_pct": hundredths(10, 500),
            "max_position_pct": hundredths(10, 2_000),
            "max_contracts": st.integers(0, 20),
        }
    ),
)
def test_a_proposal_is_as_large_as_risk_allows_and_no_larger(signal, price, iv, earnings_in, risk):
    contracts = made_up_chain(price, iv, NOW.date())
    made = card(signal, risk, contracts, quote=known(price), next_earnings=due(earnings_in))

    idea, found = made.options, made.options.structure
    assert len(idea.lines) <= 5
    assert len("\n".join(idea.lines)) <= 700
    assert found.long.right == ("call" if signal.direction == "BULLISH" else "put")
    loss = round(found.long.ask * 100) - round(found.short.bid * 100 if found.short else 0)
    pct = min(risk["risk_per_trade_pct"], risk["max_position_pct"])
    limit = Fraction(str(risk["account_size"])) * Fraction(str(pct)) / 100
    assert (found.max_loss_usd, idea.risk_usd) == (loss, idea.contracts * loss)
    assert idea.contracts <= risk["max_contracts"]
    assert idea.risk_usd <= limit
    assert idea.contracts == risk["max_contracts"] or idea.risk_usd + loss > limit
    assert idea.lines[1].split(". ")[-1].lower() in made.seats.risk.size


@pytest.mark.parametrize(("hold", "is_said"), [("10d", False), ("10w", True)])
def test_risk_says_when_the_options_expire_before_the_hold_ends(hold, is_said):
    said = card(long(hold=hold)).seats.risk.analysis

    assert ("The Apr 17 options expire before the hold ends on May 20." in said) == is_said
