"""Generates the alerts, and sends each one until it is acknowledged."""

import asyncio
import itertools
import json
import time
from contextlib import suppress
from typing import NamedTuple

import aiohttp

from ops.chaos.deployment import SECRET
from ops.chaos.evidence import Sent
from ops.chaos.plan import Plan

# Of the cap. The rest are weak.
_SHARES = {"fit": 1, "ict": 0.3, "whale": 0.4, "repeat": 0.5, "old": 0.2, "malformed": 0.5}
_TIMEOUT_SECONDS = 120
_SHORT_CARD_MARGIN_SECONDS = 100  # A 2m candle's card lasts a minute, and must end within the run.


class Alert(NamedTuple):
    kind: str
    ticker: str
    body: str
    copies: int  # Two are sent at the same moment, one to each ingestor.


def alerts_for(plan: Plan, shares: dict[str, float] = _SHARES) -> list[Alert]:
    """Mostly weak alerts, with enough good ones to reach the cap about three quarters through."""
    rng, cap = plan.rng("alerts"), plan.daily_cap
    kinds = [kind for kind, share in shares.items() for _ in range(round(share * cap))]
    kinds += ["weak"] * (plan.alerts - len(kinds))
    rng.shuffle(kinds)
    alerts, last_good = [], "T0"
    for n, kind in enumerate(kinds):
        ticker = last_good if kind == "repeat" else f"T{n}"
        last_good = ticker if kind == "fit" else last_good
        has_time = plan.seconds * (1 - n / len(kinds)) > _SHORT_CARD_MARGIN_SECONDS
        fields = {"ticker": ticker, "direction": "LONG", "price": 100, "stop": 98, "target": 105}
        fields |= {
            "weak": {"score": 45},
            "old": {"score": 75, "timenow": "2020-01-02T15:00:00Z"},
            "ict": {"alert_type": "ict", "confidence": 0.9, "tf": "2m" if has_time else "4h"},
            "whale": {"alert_type": "whale_hunter"},
            "malformed": rng.choice([{"direction": "sideways"}, {"price": "{{close}}"}]),
        }.get(kind, {"score": 75})
        body = json.dumps(fields | {"idempotency_key": f"key-{n}"})
        alerts.append(Alert(kind, ticker, body, copies=2 if rng.random() < 0.1 else 1))
    return alerts


async def send_alerts(plan: Plan, origins: list[str]) -> list[Sent]:
    alerts, began = alerts_for(plan), time.monotonic()
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(total=3)
    ) as session:
        sending = []
        for n, alert in enumerate(alerts):
            await asyncio.sleep(began + plan.seconds * n / len(alerts) - time.monotonic())
            sending.append(asyncio.create_task(_send(session, alert, origins[:: (-1) ** n])))
        return await asyncio.gather(*sending)


async def _send(session: aiohttp.ClientSession, alert: Alert, origins: list[str]) -> Sent:
    orders = [origins, origins[::-1]][: alert.copies]
    answers = await asyncio.gather(
        *(_send_until_acknowledged(session, alert.body, each) for each in orders)
    )
    return Sent(alert.kind, alert.ticker, tuple(answers))


async def _send_until_acknowledged(
    session: aiohttp.ClientSession, body: str, origins: list[str]
) -> str | None:
    """Resend until acknowledged, as a real sender would. Returns the stored signal id."""
    deadline, ingestors = time.monotonic() + _TIMEOUT_SECONDS, itertools.cycle(origins)
    while time.monotonic() < deadline:
        url = f"{next(ingestors)}/api/signals/webhook?secret={SECRET}"
        with suppress(aiohttp.ClientError, TimeoutError):
            async with session.post(url, data=body) as reply:
                if reply.status in (200, 202, 422):
                    return (await reply.json())["signal_id"]
        await asyncio.sleep(0.5)
    return None
