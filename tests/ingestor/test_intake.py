import asyncio
import json
from urllib.parse import quote_plus

import msgspec
import pytest

from services.ingestor.store_alerts import Intake
from shared.events.alerts import AlertRefused, BreakerReceived, SignalReceived
from tests.builders import NOW
from tests.fakes.redis_proxy import is_commit
from tests.ingestor.alerts import SECRET, a_body
from tests.support import stored

AWKWARD = 'p@ss/w"ord+é 1'


@pytest.fixture
def submit(bus):
    return Intake(bus, SECRET).submit


async def test_an_unused_id_becomes_the_signal_id(bus, submit):
    outcome = await submit(a_body(id="tv-1"))

    (event,) = await bus.trail("tv-1")
    assert outcome == ("tv-1", False, None)
    assert (event.signal.ticker, event.at, event.receipt.origin) == ("SPY", NOW, "send")


@pytest.mark.parametrize("sender_id", ["@regime", "two words", "x" * 81])
async def test_an_id_that_does_not_fit_is_replaced(submit, sender_id):
    assert (await submit(a_body(id=sender_id))).signal_id.startswith("sig_")


@pytest.mark.parametrize(
    ("fields", "window"),
    [
        ({}, {"seconds": 60}),
        ({"id": "fixed", "time": NOW.isoformat()}, {"seconds": 60}),
        ({"timenow": NOW.isoformat()}, {"days": 30}),
        ({"idempotency_key": "k"}, {"days": 30}),
    ],
)
async def test_the_same_content_is_a_resend_until_its_window_ends(submit, clock, fields, window):
    first = await submit(a_body(**fields))
    clock.advance(**window)
    resent = await submit(a_body(**fields, secret=SECRET))
    clock.advance(seconds=1)
    later = await submit(a_body(**fields))

    assert resent == (first.signal_id, True, None)
    assert not later.duplicate
    assert later.signal_id != first.signal_id


async def test_a_hard_coded_id_or_key_on_other_content_is_a_new_signal(bus, submit):
    bodies = [a_body(id="fixed", idempotency_key="k", price=price) for price in (1, 2, 1, 2)]

    one, two, *resent = await asyncio.gather(*map(submit, bodies))

    assert one.signal_id == "fixed" != two.signal_id
    assert resent == [(one.signal_id, True, None), (two.signal_id, True, None)]
    assert [event.signal.price for event in await stored(bus)] == [1, 2]


async def test_the_querys_ticker_is_part_of_the_content(bus, submit):
    for ticker in ("SPY", "QQQ"):
        await submit(a_body(ticker=...), ticker=ticker)

    assert len(await stored(bus, SignalReceived)) == 2


async def test_racing_replicas_store_each_alert_once_and_give_an_id_to_one(bus):
    bodies = [a_body(id="fixed", price=price) for price in range(1, 121)]
    replicas = [Intake(bus, SECRET) for _ in range(3)]

    outcomes = await asyncio.gather(*(each.submit(body) for body in bodies for each in replicas))

    ids = [event.subject for event in await stored(bus)]
    assert len(ids) == len(set(ids)) == 120
    assert sorted(each.signal_id for each in outcomes if not each.duplicate) == sorted(ids)


async def test_alerts_that_arrive_together_share_one_commit(proxy, proxied_bus):
    submit, sent = Intake(proxied_bus, SECRET).submit, []

    async def record(command):
        sent.append(command)

    proxy.intercept = record

    await asyncio.gather(*(submit(a_body(price=price)) for price in range(1, 33)))

    assert sum(map(is_commit, sent)) == 1
    assert len(await stored(proxied_bus, SignalReceived)) == 32


async def test_a_refusal_is_stored_once_and_leaves_its_id_to_the_corrected_alert(bus, submit):
    refused, again = [await submit(a_body(id="tv-1", direction=...)) for _ in range(2)]
    corrected = await submit(a_body(id="tv-1"))

    (event,) = await stored(bus, AlertRefused)
    assert refused.error == again.error == event.reason
    assert corrected == ("tv-1", False, None)


async def test_a_circuit_breaker_is_stored_as_one(bus, submit):
    outcome = await submit(b'{"trigger": "vix_spike"}')

    (event,) = await stored(bus, BreakerReceived)
    assert (event.signal_id, event.breaker.trigger) == (outcome.signal_id, "vix_spike")


async def test_the_secret_is_stored_from_nowhere_in_a_body(bus):
    bodies = [
        a_body(secret=AWKWARD, note=f"use {AWKWARD}", metadata={AWKWARD: [AWKWARD]}),
        a_body(id=AWKWARD, strategy=AWKWARD).replace(b"/", b"\\/"),
        a_body(ticker="x" * 52 + AWKWARD),
        json.dumps(a_body(price=1, note=AWKWARD).decode()).encode(),
        f"ticker=QQQ&side=buy&note={quote_plus(AWKWARD)}".encode(),
        f'{{"secret": "{AWKWARD}", "tick'.encode(),
        b"\xff" + AWKWARD.encode(),
        b" " * 1994 + AWKWARD.encode() * 9000,
        a_body(price=2, passphrase="p@ss of another service"),
    ]

    await asyncio.gather(*map(Intake(bus, AWKWARD).submit, bodies))

    events = await stored(bus)
    assert (len(events), len(await stored(bus, SignalReceived))) == (9, 5)
    assert b"p@ss" not in msgspec.json.encode(events).replace(b"%40", b"@")


async def test_a_short_secret_leaves_the_prices_that_contain_it_alone(bus):
    await Intake(bus, "123").submit(a_body(secret=123, price=123.5, stop=91.123))

    (event,) = await stored(bus)
    assert (event.signal.price, event.signal.stop, event.signal.metadata) == (123.5, 91.123, {})
