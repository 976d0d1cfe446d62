"""Seeded traders in a market with no edge, each with at most one planted habit."""

import random
from datetime import timedelta
from decimal import Decimal

from shared.events.journal import Fill, JournalChanged
from shared.portfolio.ledger import Ledger
from shared.views.real_dollars import score_real_trades
from shared.views.real_trades import PlanExit, real_trades_in
from tests.approvals.cards import TRADER
from tests.builders import NOW

BAR = timedelta(minutes=10)
ENTRY, STOP, TARGET, HOLD = 100, 98, 104, 12  # Price moves by 1 a bar, so it never gaps.


def a_fill(name, symbol, quantity, price, at=NOW, **fields):
    amounts = {"quantity": quantity, "price": price, "multiplier": 100 if len(symbol) > 9 else 1}
    exact = {key: Decimal(str(value)) for key, value in amounts.items()}
    return Fill(id=name, symbol=symbol, at=at, **exact | fields)


def changed(*fills):
    return JournalChanged(at=NOW, by=TRADER, added=fills)


def fold_journal(events, now):
    ledger = Ledger()
    ledger.apply(events)
    return ledger.journal(now)


def scored(fills, plans=None, since=None):
    journal = fold_journal([changed(*fills)], NOW + timedelta(days=3650))
    return score_real_trades(real_trades_in(journal).trades, plans or {}, since)


def trader(seed, habit=None, days=100):
    """Fills and plans. With no habit, the exits, pauses and sizes vary, and none of it matters."""
    rng, fills, plans = random.Random(seed), [], {}
    for day in range(days):
        at, has_lost = NOW + timedelta(days=day), False
        mood = rng.gauss(0, 0.03)  # A day's trades share a market.
        for number in range(2):
            name, is_hasty = f"s{day}-{number}", rng.random() < 0.7
            at += BAR if is_hasty else 6 * BAR
            shares = rng.choice([50, 80, 100, 100, 100, 120, 250, 300])
            is_bad = {"after_loss": has_lost and is_hasty, "oversizing": shares > 200}.get(habit)
            path, end = [ENTRY], None
            for bar in range(1, 2 * HOLD):
                drift = -0.2 if is_bad else 0
                if habit == "past_stop" and end and path[end] == STOP:
                    drift = -0.2
                if habit == "cutting_winners" and max(path) > ENTRY:
                    drift = 0.25
                path.append(path[-1] + (1 if rng.random() < 0.5 + mood + drift else -1))
                if not end and (path[-1] in (STOP, TARGET) or bar == HOLD):
                    end = bar
            first_gain = next((bar for bar in range(end) if path[bar] > ENTRY), end)
            out = rng.choice([end, first_gain, rng.randrange(1, 2 * HOLD)])
            card = name if rng.random() < 0.8 else None
            is_stop = path[end] == STOP
            plans[name] = PlanExit(at + end * BAR, is_stop, "AMD", True, ENTRY, TARGET, path[end])
            fills.append(a_fill(f"{name}a", "AMD", shares, ENTRY, at, signal_id=card))
            at, has_lost = at + out * BAR, path[out] < ENTRY
            fills.append(a_fill(f"{name}b", "AMD", -shares, path[out], at))
    return fills, plans
