"""A simulated assistant, which asks for jobs and records fills while the rules change."""

import asyncio
import json
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

from ops.chaos.evidence import SentIntent
from ops.chaos.plan import Plan
from shared.core.files import write_atomically
from tests.earnings.studies import add_acme, write_bars
from tests.fakes.edgar import FakeEdgar


def add_companies(plan: Plan, edgar: FakeEdgar, bars: Path) -> None:
    """One company for each round of intents, with three earnings releases and daily bars."""
    bars.mkdir()
    for n in range(plan.intent_rounds):
        company, _ = add_acme(edgar)
        company.ticker = company_of_round(n)
        write_bars(bars)
        (bars / "ACME.csv").rename(bars / f"{company.ticker}.csv")


async def send_intents(plan: Plan, data: Path, session_id: str) -> list[SentIntent]:
    """The last round comes as the faults end. Each changes the rules, though no verdict."""
    rng, sent, began = plan.rng("intents"), [], time.monotonic()
    (inbox := data / "intents/acting").mkdir(parents=True, exist_ok=True)
    for n in range(plan.intent_rounds):
        due = began + plan.seconds * n / (plan.intent_rounds - 1)
        await asyncio.sleep(due - time.monotonic())
        write_atomically(data / "rules.toml", plan.rules(min_score=50 + n % 20).encode())
        for kind, subtype, payload in intents_of_round(n):
            intent_id = str(uuid.UUID(int=rng.getrandbits(128), version=4))
            fields = {"intent_id": intent_id, "session_id": session_id, "payload": payload}
            fields |= {"type": kind, "subtype": subtype, "timestamp": datetime.now(UTC).isoformat()}
            (inbox / f"{intent_id}.json").write_text(json.dumps(fields))
            sent.append(SentIntent(intent_id, subtype, payload))
    return sent


def intents_of_round(n: int) -> list[tuple[str, str, dict]]:
    ticker = company_of_round(n)
    study = ("DISPATCH", "EARNINGS", {"ticker": ticker, "quarters": 2})
    legs = [{"symbol": ticker, "quantity": n + 1, "price": 10}]
    fill = ("DISPATCH", "FILL", {"legs": legs, "order_id": f"order-{n}"})
    return [
        *(study, study),  # Two jobs race for the same quarters.
        *(fill, fill),  # One order is reported twice.
        ("DISPATCH", "RESEARCH", {"question": f"Is {ticker} worth holding?", "tickers": [ticker]}),
        ("DISPATCH", "WHATIF", {"rules": {"gates": {"min_score": 80}}}),
        ("READ", "STATUS", {}),
    ]


def company_of_round(n: int) -> str:
    return "CO" + "".join(chr(ord("A") + int(digit)) for digit in str(n))
