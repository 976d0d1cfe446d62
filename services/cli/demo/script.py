"""The demo day's rules, positions, decisions and alerts. Times are New York's."""

from datetime import date, time

from shared.events.base import Requester
from shared.events.requests import Decision

DAY = date(2026, 3, 10)
TRADER = Requester(surface="cli", user_id="the made-up trader")

RULES = """
[risk]
account_size = 50000
max_position_pct = 20

[strategies.Pullback]
hold = "3d"
style = "reversion"

[strategies.Breakout]
hold = "5d"

[backup]
keep = 0
"""

ALERTS: list[tuple[time, dict[str, object]]] = [
    (time(9, 41), {"ticker": "ACME", "direction": "LONG", "strategy": "CTA Scanner", "score": 84}),
    (time(9, 48), {"ticker": "CRUX", "direction": "LONG", "strategy": "CTA Scanner", "score": 45}),
    (time(9, 55), {"ticker": "FERN", "direction": "SHORT", "strategy": "CTA Scanner", "score": 65}),
    (time(10, 2), {"ticker": "ACME", "direction": "LONG", "strategy": "Sniper", "price": 142.6}),
    (time(10, 9), {"ticker": "DYNA", "action": "sell", "market_position": "flat"}),
    (time(10, 16), {"signal": "WHALE", "ticker": "DYNA", "lean": "BULLISH", "price": 231.4}),
    (
        time(10, 30),
        {"ticker": "BOLT", "direction": "LONG", "strategy": "Sniper", "timeframe": "60"}
        | {"entry_price": 88.1, "stop_loss": 86.4, "target_1": 91.5, "target_2": 94},
    ),
    (time(11, 15), {"ticker": "DYNA", "direction": "SHORT", "strategy": "exhaustion"}),
    (time(12, 6), {"type": "circuit_breaker", "trigger": "vix_extreme"}),
    (time(12, 20), {"ticker": "DYNA", "direction": "LONG", "strategy": "Sniper", "price": 223.15}),
    (time(12, 28), {"signal": "WHALE", "ticker": "CRUX", "lean": "BEARISH", "price": 54.75}),
    (
        time(12, 34),
        {"ticker": "EMBR", "direction": "SHORT", "strategy": "CTA Scanner", "score": 82},
    ),
]


POSITIONS = """
## Active Positions

| Ticker | Type | Strike | Exp | Qty | Avg Cost | Current | P/L |
|---|---|---|---|---|---|---|---|
| DYNA | CALL | 230 | 04/17 | 2 | 6.10 | 7.05 | +$190 |
| CRUX | PUT SPREAD | 55/50 | 05/15 | 4 | 1.55 | 1.80 | +$100 |
| SPY | PUT | 570 | 04/17 | 1 | 8.27 | 7.60 | -$67 |
"""

# Each decision is made a minute after its card.
DECISIONS: dict[str, Decision] = {"demo-1": "TAKE", "demo-7": "WATCHING", "demo-8": "PASS"}
# The Takes that are filled, and the stop that the trader then sets. The sell-off goes through it.
STOPS = {"demo-1": 140.0}
HEDGE = "SPY260417P00570000"  # Bought the day before, with no card.
