"""Cards on ACME whose options are priced by the tests' tree. The long is from 100, 98 to 104."""

from datetime import date, timedelta

from msgspec.structs import replace

from services.auditor.worker import audit
from shared.bus import Transaction
from shared.events.options import Candidate, Leg, PricingInputs, Structure
from shared.events.outcomes import SignalGraded
from shared.events.recommendations import Plan
from shared.market import open_market
from shared.options.contracts import occ_symbol
from shared.trading.hours import trading_hours
from tests.auditor.bars import BELL, LATER, TUESDAY, a_long, past, save
from tests.builders import a_context, admitted, known, recommended
from tests.option_cards import SPREAD, an_idea
from tests.options.binomial import chain_csv, tree_chain, tree_price

EXPIRY = date(2026, 4, 17)
STRIKES = (95, 100, 105)
IV, WIDTH, FEE = 0.30, 0.10, 0.65
LONG_CALL, CALL_SPREAD, PUT_SPREAD = ("call", 100), ("call", 100, 105), ("put", 95, 100)


def hours(days_on):
    """The session that many days after Tuesday."""
    return trading_hours("stock", TUESDAY + timedelta(days_on))


def midday(days_on):
    return hours(days_on).opens + timedelta(minutes=195)


def snapshot(price, at, iv=IV, expiry=EXPIRY):
    return at, tree_chain(price, at, [expiry], STRIKES, iv, spread=WIDTH)


def legs_of(shape, contracts):
    right, *strikes = shape
    return [next(c for c in contracts if (c.right, c.strike) == (right, k)) for k in strikes]


def worth(shape, price, at, iv=IV, expiry=EXPIRY):
    """One contract's middle, in dollars."""
    long, *short = legs_of(shape, snapshot(100, BELL, expiry=expiry)[1])
    values = [tree_price(leg, price, at, iv) for leg in (long, *short)]
    return 100 * (values[0] - sum(values[1:]))


def a_candidate(shape, at, expiry, iv_after_report):
    long, *short = legs = legs_of(shape, snapshot(100, at, expiry=expiry)[1])
    debit = round(long.ask - sum(each.bid for each in short), 2)
    priced = tuple(
        Leg(
            symbol=occ_symbol(leg, "ACME"),
            quantity=quantity,
            iv=IV,
            exit_iv=IV,
            iv_after_report=iv_after_report,
        )
        for leg, quantity in zip(legs, (1, -1), strict=False)
    )
    structure = Structure(
        long=long,
        short=short[0] if short else None,
        debit=debit,
        max_loss_usd=100 * (debit if debit > 0 else 5 + debit),
        break_even=100 + debit,
        bid_ask_pct=3,
        open_interest=1000,
        valuation=replace(SPREAD.structure.valuation, legs=priced),
    )
    return Candidate(structure=structure)


def a_card(*shapes, at=BELL, entry=100, expiry=EXPIRY, report_at=None, earnings="none", **alert):
    """Its trail, up to the recommendation. After a report, volatility is to fall to 18%."""
    signal = a_long(**{"fired_at": at, "targets": (104,), "entry": entry} | alert)
    candidates = [a_candidate(each, at, expiry, report_at and 0.18) for each in shapes]
    inputs = PricingInputs(
        spot=100,
        quoted_at=at,
        entry=entry,
        entered_at=at,
        stop=98,
        target=104,
        rate_pct=4,
        fee_usd=FEE,
        report_at=report_at,
    )
    sources = {f"{level}_source": "alert" for level in ("entry", "stop", "target")}
    made = recommended(
        signal,
        at=at,
        context=a_context(quote=known(100.0, at=at)),
        plan=Plan(entry=entry, stop=98, targets=(104,), **sources),
        options=replace(an_idea(*candidates, earnings=earnings), inputs=inputs),
    )
    return [admitted(signal, at), made]


def a_folder(tmp_path, bars, *snapshots):
    folder = save(tmp_path / "market", "ACME", past() + bars)
    if snapshots:
        (folder / "ACME.options.csv").write_text(chain_csv("ACME", *snapshots))
    return folder


async def grade_of(bus, folder, trail, now=LATER):
    await bus.append(*trail)
    bus.clock.now = now
    [done] = await audit(Transaction(bus), open_market(folder, bus.clock), ["sig_ACME"])
    return next(event for event in done.events if isinstance(event, SignalGraded))
