from datetime import time, timedelta

import msgspec
import pytest
from msgspec.structs import replace

from services.approvals.snapshot import build_snapshot
from shared.events.decisions import Recheck
from shared.events.options import Chain, Dividend, OptionIdea
from tests.builders import NOW, a_regime, known, unknown
from tests.committee.builders import (
    NO_PRICES,
    YESTERDAYS_CLOSE,
    call,
    due,
    long,
    said,
    short,
    strong,
)
from tests.committee.option_builders import analysis, card, days, quoted, tree_profit
from tests.options.binomial import tree_price, years_until

SCALP = long("SPY", score=85, price=600, stop=599.4, targets=(601.2,), timeframe="5m", hold="50m")


def account(size, **options):
    return {"risk": {"account_size": size}, "options": options}


def only(*kinds, **options):
    return {"options": {"kinds": kinds, **options}}


def chain(contracts, at=NOW, status="ok", **fields):
    return known(Chain(contracts=tuple(contracts), **fields), at=at, status=status)


def structures(made):
    return [each.structure for each in made.options.candidates]


def with_report(expiry, strike):
    """25% on ordinary days, and a report that moves the price by 8%."""
    return (0.25**2 + 0.08**2 / years_until(NOW, expiry)) ** 0.5


def test_a_scalp_gets_an_option_that_expires_today_and_gains_at_the_target():
    made = card(SCALP, quoted(0.2, days(0, 1, 3), 600, 1), price=600, rules=account(70_000))

    found = made.options.structure
    assert found.long.expiry == NOW.date()
    assert NOW < found.valuation.valued_at <= NOW + timedelta(minutes=50)
    assert tree_profit(found, 601.2, found.valuation.valued_at, 0.2) > 50
    assert made.options.contracts == 700 // found.max_loss_usd
    assert "In shares instead of the option, held to 5 shares" in made.seats.risk.size


def test_a_scalp_gets_no_48_day_spread_that_loses_at_the_target():
    contracts = quoted(0.15, days(48), 600, 1, spread=0.2)

    made = card(
        SCALP, contracts, price=600, rules=only("debit_spread") | {"risk": {"account_size": 25_000}}
    )

    assert (made.options.structure, made.options.contracts, made.action) == (None, None, "WATCHING")
    assert "even the best structure loses $" in made.options.reason
    assert "at the 601.20 target" in made.options.reason
    assert "pay no more" not in made.seats.risk.size
    assert "no option is sound for this plan" in made.seats.pivot.synthesis


@pytest.mark.parametrize("size", [25_000, 50_000, 500_000])
def test_at_90_percent_volatility_nothing_is_proposed_that_loses_at_the_target_on_any_day(size):
    made = card(contracts=quoted(0.9, days(38), spread_pct=4), rules=account(size))

    assert structures(made) or made.action != "TAKE"
    for found in structures(made):
        for day in 0, 7, 14:
            assert tree_profit(found, 106, NOW + timedelta(day), 0.9) > 0


def test_an_option_that_gains_only_if_the_move_is_quick_is_refused():
    contracts = quoted(0.9, days(17))

    made = card(contracts=contracts, rules=only("long", max_delta=0.5))

    assert made.options.structure is None
    assert "if the 106.00 target comes only when the hold ends" in made.options.reason


def test_a_day_trade_must_outrun_the_decay_of_trading_hours_and_not_only_of_the_calendar():
    signal, contracts = replace(SCALP, hold="5h"), quoted(0.2, days(1), 600, 1)
    rules = only("long", min_delta=0.45, max_delta=0.55)

    reason = card(signal, contracts, price=600, rules=rules).options.reason

    at_the_money = contracts[7]
    assert tree_price(at_the_money, 601.2, NOW + timedelta(hours=5), 0.2) > at_the_money.ask + 0.25
    assert "target comes only when the hold ends" in reason


def test_the_cost_of_waiting_keeps_the_cheapest_option_from_winning():
    best = card().options.structure
    cheap = card(rules=only("long", max_days=20, max_delta=0.4)).options.structure

    assert cheap.valuation.reward_to_risk > best.valuation.reward_to_risk
    assert cheap.valuation.unmoved_usd < -0.8 * cheap.max_loss_usd
    assert best.valuation.unmoved_usd > -0.2 * best.max_loss_usd


@pytest.mark.parametrize("signal", [long(), short()])
def test_the_best_three_are_of_different_kinds_and_on_the_side_of_the_trade(signal):
    found = structures(card(signal))

    assert sorted(each.kind for each in found) == ["credit_spread", "debit_spread", "long"]
    assert {each.valuation.delta > 0 for each in found} == {signal.direction == "BULLISH"}


def test_with_one_kind_allowed_the_three_differ_in_delta_or_life():
    found = structures(card(rules=only("long")))

    assert len(found) == 3
    for one, other in (found[:2], found[1:], found[::2]):
        is_other_delta = abs(one.valuation.delta - other.valuation.delta) > 14
        assert is_other_delta or one.long.expiry != other.long.expiry


def test_a_credit_spread_risks_its_width_less_its_credit_plus_all_fees():
    found = card(rules=only("credit_spread", fee_usd=2)).options.structure

    width = (found.short.strike - found.long.strike) * 100
    assert found.cost_usd == pytest.approx((found.long.ask - found.short.bid) * 100)
    assert found.max_loss_usd == pytest.approx(width + found.cost_usd + 8)
    assert found.max_gain_usd == pytest.approx(-found.cost_usd - 8)
    assert found.break_even == pytest.approx(found.short.strike + found.debit)


def test_no_exit_costs_more_than_the_worst_case():
    far_stop = long(price=100, stop=80, targets=(125,))

    for found in structures(card(far_stop, quoted(spread=0.05))):
        curves = found.valuation.payoff
        assert min(curves.now + curves.at_exit) >= -found.max_loss_usd


def test_the_payoff_curve_passes_through_the_cards_figures():
    valuation = card().options.structure.valuation

    at_exit = dict(zip(valuation.payoff.prices, valuation.payoff.at_exit, strict=True))
    assert (at_exit[97], at_exit[106]) == (valuation.at_stop_usd, valuation.at_target_usd)


def test_a_farther_target_is_valued_later_and_within_the_hold():
    near, far = (
        card(long(price=100, stop=97, targets=(target,))).options.structure.valuation
        for target in (103, 109)
    )

    assert NOW < near.valued_at < far.valued_at <= far.hold_ends


def test_a_strategy_sets_its_own_option_rules():
    own = {"min_days": 30, "min_delta": 0.5, "max_delta": 0.6, "kinds": "long", "fee_usd": 0}

    (found,) = structures(card(long(strategy="dip"), rules={"strategies": {"dip": own}}))

    assert (found.long.expiry, found.long.strike) == (*days(38), 100)
    assert found.max_loss_usd == found.cost_usd


def test_the_committee_weighs_the_options_reward_to_risk_and_not_the_stocks():
    signal = long(score=85, price=100, stop=97, targets=(106,))

    made = card(signal, quoted(0.9, days(17), spread_pct=4), rules=account(25_000))

    ratio = made.options.structure.valuation.reward_to_risk
    assert (card(signal).action, made.action) == ("TAKE", "WATCHING")
    assert f"The option's reward to risk is {ratio}:1, which is poor." in made.seats.risk.analysis


def test_with_no_chain_the_stocks_reward_to_risk_is_weighed_and_called_so():
    made = strong(chain=unknown())

    assert made.options.reason == "no usable chain, as the source is down"
    assert (
        "With no option priced, the underlying's reward to risk is 2:1" in made.seats.risk.analysis
    )
    assert call(made) == call(strong()) == ("TAKE", "MEDIUM")
    assert made.unknowns == ()


def test_a_trader_who_allows_no_contracts_gets_the_call_on_the_stock():
    made = card(rules={"risk": {"max_contracts": 0}})

    assert (made.options.reason, made.action) == ("max_contracts is 0", "TAKE")


def test_with_no_plan_there_is_no_structure():
    assert card(long(price=100), **NO_PRICES).options.reason == "there is no plan to build one on"


def test_with_no_account_size_there_is_an_order_and_no_count():
    idea = card().options

    assert idea.structure
    assert {(each.contracts, each.risk_usd) for each in idea.candidates} == {(None, None)}


def test_if_nothing_sound_fits_the_limit_there_is_no_count_and_no_take():
    made = card(rules=account(3_000))

    assert (made.options.structure, made.options.contracts, made.action) == (None, None, "WATCHING")
    assert made.options.reason.endswith("a contract, over your limit of $30")


def test_fees_count_towards_the_limit_to_the_cent():
    rules = {"kinds": "long", "min_days": 30, "min_delta": 0.5, "max_delta": 0.6}
    loss = card(rules={"options": rules}).options.structure.max_loss_usd

    sizes = [round(loss * n * 100) - less for n, less in [(1, 1), (1, 0), (3, 1), (3, 0)]]

    assert [card(rules=account(size, **rules)).options.contracts for size in sizes] == [
        None,
        1,
        2,
        3,
    ]


@pytest.mark.parametrize(
    ("rules", "said"),
    [
        ({"max_days": 5}, "the hold ends on Mar 24, and max_days = 5 allows no option that lasts"),
        ({"min_days": 50, "max_days": 60}, "no quoted expiry from Apr 29 to May 9"),
        ({"min_delta": 0.59, "max_delta": 0.6}, "with a delta from 0.59 to 0.6"),
    ],
)
def test_rules_that_leave_nothing_are_named(rules, said):
    assert said in card(rules={"options": rules}).options.reason


@pytest.mark.parametrize("spoiled", [{"open_interest": 99}, {"open_interest": None}, {"spread": 2}])
def test_thin_or_wide_options_are_never_proposed(spoiled):
    reason = card(contracts=quoted(**spoiled)).options.reason

    assert reason.startswith("no option near 100.00 has open interest or volume of 100")


def test_a_later_expiry_is_tried_only_if_those_that_fit_do_not_trade():
    signal = long(score=85, price=100, stop=98, targets=(104,), timeframe="60m", hold="10h")
    liquid = quoted(expiries=days(3, 38))
    thin = [replace(c, open_interest=5) if c.expiry == liquid[0].expiry else c for c in liquid]

    for contracts, expiry in zip((liquid, thin), days(3, 38), strict=True):
        made = card(signal, chain=chain(contracts))
        assert {each.long.expiry for each in structures(made)} == {expiry}


def test_with_no_expiry_that_lasts_the_hold_the_call_is_not_take():
    lasting, too_short = (card(chain=chain(quoted(expiries=days(n)))) for n in (38, 3))

    assert lasting.action == "TAKE" != too_short.action
    assert too_short.options.reason.startswith("no quoted expiry from")


def test_a_poor_structure_is_not_set_beside_a_good_one():
    made = card(chain=chain(quoted(expiries=days(17, 38), spread=0.1, spread_pct=8)))

    assert min(each.valuation.reward_to_risk for each in structures(made)) >= 1


def test_the_days_volume_makes_a_new_strike_liquid():
    assert structures(card(contracts=[replace(c, open_interest=0, volume=500) for c in quoted()]))


@pytest.mark.parametrize(("bid", "ask"), [(-0.4, -0.4), (0.5, 0.5), (0.1, -0.1), (-2, -2)])
def test_an_old_or_crossed_quote_is_not_taken_for_a_bargain(bid, ask):
    odd = card(rules=account(25_000)).options.structure.long
    spoiled = replace(odd, bid=round(odd.bid + bid, 2), ask=round(odd.ask + ask, 2))

    made = card(contracts=[spoiled if c == odd else c for c in quoted()], rules=account(25_000))

    assert structures(made)
    assert spoiled not in [leg for each in structures(made) for leg in (each.long, each.short)]


@pytest.mark.parametrize(
    ("signal", "price", "entry"),
    [(long(price=100, entry=98.5, stop=95.5, targets=(104.5,)), 100, 98.5), (long(), 101.5, 101.5)],
)
def test_the_limit_is_for_the_entry_and_not_for_the_price_of_older_quotes(signal, price, entry):
    earlier = NOW - timedelta(minutes=15)

    made = card(signal, price=price, chain=chain(quoted(at=earlier), earlier))

    assert made.options.inputs.spot == pytest.approx(100, abs=0.03)
    assert made.options.inputs.is_repriced
    assert f"The limit is modelled for your entry at {entry}0." in made.options.warnings[0]
    for found in structures(made):
        round_trip = 2.6 + 4 if found.short else 1.3 + 2  # Fees and spreads.
        assert tree_profit(found, entry, NOW, 0.25) == pytest.approx(-round_trip, abs=2)


def test_quotes_from_before_a_big_move_are_not_used():
    reason = card(price=104, chain=chain(quoted(), NOW - timedelta(minutes=15))).options.reason

    assert reason.startswith("no usable chain, as its quotes fit a price near")
    assert reason.endswith("and not the quote of 104.00")


def test_stale_quotes_are_dated_and_called_stale():
    made = card(chain=chain(quoted(at=YESTERDAYS_CLOSE), YESTERDAYS_CLOSE, "stale"))

    assert made.options.warnings[0].startswith("The quotes are stale (Mon Mar 9 16:00 ET)")


def test_after_the_close_the_trade_starts_at_the_open_and_is_not_paid_for_the_night():
    close, evening = NOW + timedelta(hours=5), NOW + timedelta(hours=8)
    quotes = chain(quoted(0.5, days(1, 3), 600, 5, at=close), close)
    signal = replace(SCALP, stop=594, targets=(612,), hold="3h", fired_at=evening)

    made = card(signal, price=600, now=evening, chain=quotes, market_closed=True)

    assert made.options.inputs.entered_at == NOW + timedelta(hours=22, minutes=30)
    assert made.options.warnings[0] == "The market is closed: check the price after the open."
    assert len(structures(made)) == 3
    assert all(each.debit >= each.quoted_debit for each in structures(made))


def test_an_am_settled_option_must_outlast_the_hold_by_its_last_close():
    market = {"american": False, "settles": time(9, 30), "root": "SPX", "spread": 0.2}
    contracts = quoted(0.2, days(10), 6000, 25, **market)

    def idea(hold):
        signal = long("SPX", asset="index", price=6000, stop=5940, targets=(6150,), hold=hold)
        return card(signal, contracts, price=6000).options

    assert idea("7d").inputs.is_european
    assert idea("7d").structure.valuation.legs[0].symbol.startswith("SPX260320")
    assert "lasts until the hold ends (Fri Mar 20 16:00 ET)" in idea("8d").reason


@pytest.mark.parametrize("report_in", [2, 13])
def test_the_term_structure_gives_the_volatility_before_and_after_earnings(report_in):
    made = card(contracts=quoted(with_report), next_earnings=due(report_in))

    for found in structures(made):
        valued_at = found.valuation.valued_at
        is_out = valued_at.date() > due(report_in).date
        left = 0 if is_out else 0.08**2 / years_until(valued_at, found.long.expiry)
        expected = tree_profit(found, 106, valued_at, (0.25**2 + left) ** 0.5)
        assert is_out == (report_in == 2)
        assert found.valuation.at_target_usd == pytest.approx(expected, abs=3)
    assert "to 25%" in made.options.warnings[0]


def test_with_one_expiry_the_fall_after_earnings_is_a_guess_and_says_so():
    rules = only("long", min_delta=0.5, max_delta=0.58)
    contracts = quoted(0.4, days(38))

    usual, reporting = (card(None, contracts, rules=rules, next_earnings=due(n)) for n in (99, 1))

    gains = [each.options.structure.valuation.at_late_target_usd for each in (usual, reporting)]
    assert gains[1] < gains[0] - 40
    assert reporting.options.warnings[0].endswith("from 40% to 34% (a guess).")


def test_no_spread_is_credited_with_the_decay_of_a_premium_for_a_later_report():
    signal = long(price=100, stop=98, targets=(104,), hold="1d")

    made = card(signal, quoted(with_report, days(3)), next_earnings=due(2))

    assert structures(made)
    for found in structures(made):
        at = found.valuation.valued_at
        true_volatility = (0.25**2 + 0.08**2 / years_until(at, *days(3))) ** 0.5
        assert tree_profit(found, 104, at, true_volatility) > 0.85 * found.valuation.at_target_usd


def test_a_report_that_is_due_today_is_out_if_the_quotes_hold_no_premium_for_it():
    out, coming = (card(None, quoted(v), next_earnings=due(0)).options for v in (0.25, with_report))

    assert "may be out already" in out.warnings[0]
    assert (out.inputs.report_at, coming.inputs.report_at.date()) == (None, *days(1))


def test_quotes_from_before_a_report_do_not_price_an_entry_after_it():
    close, evening = NOW + timedelta(hours=5), NOW + timedelta(hours=8)

    made = card(now=evening, chain=chain(quoted(with_report), close), next_earnings=due(0))

    assert made.options.reason.startswith("earnings come between these quotes and your entry")


def test_on_the_eve_of_a_report_the_stop_is_not_trusted_to_limit_the_loss():
    close, evening = NOW + timedelta(hours=5), NOW + timedelta(hours=8)

    made = card(now=evening, chain=chain(quoted(with_report), close), next_earnings=due(1))

    valuation = made.options.structure.valuation
    assert valuation.valued_at.date() == days(2)[0]
    assert valuation.gap_price == pytest.approx(92.3, abs=0.2)
    assert valuation.at_gap_usd < valuation.at_stop_usd
    assert valuation.reward_to_risk == round(valuation.at_target_usd / -valuation.at_gap_usd, 1)
    assert "are taken to come after the close" in made.options.warnings[0]
    assert made.options.warnings[-1].startswith("The stop may not hold: a gap to 92.")


@pytest.mark.parametrize(
    ("facts", "state"),
    [
        ({"next_earnings": due(38)}, "before_expiry"),
        ({"next_earnings": due(39)}, "after_expiry"),
        ({"next_earnings": None}, "unknown"),
        ({"next_earnings": None, "sector": known("Large Blend ETF")}, "none"),
    ],
)
def test_earnings_are_set_against_the_expiry(facts, state):
    idea = card(contracts=quoted(expiries=days(38)), **facts).options

    assert idea.earnings == state
    assert len(idea.warnings) == (state in ("before_expiry", "unknown"))


@pytest.mark.parametrize("is_amount_known", [True, False])
def test_only_a_short_call_is_warned_of_assignment_before_a_dividend(is_amount_known):
    (ex_date,) = days(9)
    amounts = (Dividend(ex_date=ex_date, amount=0.5),) if is_amount_known else None
    facts = {
        "chain": chain(quoted(dividends=((ex_date, 0.5),)), price=100, dividends=amounts),
        "ticker_events": known((due(9, "Ex-dividend", "ex_dividend"),)),
    }

    warnings = {each.kind: each.valuation.assignment for each in structures(card(**facts))}

    assert (warnings["long"], warnings["credit_spread"]) == (None, None)
    assert warnings["debit_spread"].startswith("It goes ex-dividend on Mar 19.")
    assert ("owe $50.00 a contract" in warnings["debit_spread"]) == is_amount_known


def test_a_model_may_cite_the_results_of_one_contract_and_of_the_order():
    found = analysis(rules=account(200_000))
    gain, facts = found.options.structure.valuation.at_target_usd, said(found)

    assert f"+${gain:.0f} at T1" in facts["option_results"]
    assert f"+${gain * found.options.contracts:,.0f} at T1" in facts["order_size"]


def test_a_take_freezes_the_structure_and_its_size():
    made = card(rules=account(25_000))
    recheck = Recheck(status="checked", card_price=100.0, quote=known(100.0), regime=a_regime())

    snapshot = build_snapshot(made, recheck, NOW, None)

    frozen = msgspec.convert(snapshot.reasoning_context["options"], OptionIdea)
    assert (frozen.structure, frozen.contracts) == (made.options.structure, made.options.contracts)
