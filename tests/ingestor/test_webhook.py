import asyncio
import gzip
import json
import logging

import aiohttp
import pytest

from services.ingestor import webhook
from services.ingestor.parsing import MAX_BODY_BYTES
from services.ingestor.worker import run
from shared.bus import Bus
from shared.core.errors import UserError
from shared.events.alerts import AlertRefused, SignalReceived
from tests.ingestor.alerts import SECRET, a_body
from tests.ingestor.test_sentences import CLOSE, LDC, OPEN
from tests.support import eventually, stored

HOOK = "/api/signals/webhook"
SIGNED = f"{HOOK}?secret={SECRET}"


class Caller:
    def __init__(self, session, address):
        self.session, self.address = session, address

    async def __call__(self, path, data=None, **headers):
        method, url = "GET" if data is None else "POST", f"http://{self.address}{path}"
        async with self.session.request(method, url, data=data, headers=headers) as reply:
            return reply.status, await reply.json()

    async def raw(self, request):
        """Send bytes as they are, and return the status line."""
        reader, writer = await asyncio.open_connection(self.address.host, self.address.port)
        writer.write(request.encode())
        line = await reader.readline()
        writer.close()
        return line.decode()


@pytest.fixture
async def serve(start, make_settings):
    async def serve(bus, **variables):
        bound = []
        settings = make_settings(COMMITTEE_LISTEN="127.0.0.1:0", WEBHOOK_SECRET=SECRET, **variables)
        await start(run(bus, settings, bound.append))
        return Caller(session, *await eventually(lambda: bound))

    async with aiohttp.ClientSession() as session:
        yield serve


@pytest.fixture
async def call(real_bus, serve):
    return await serve(real_bus)


async def test_an_alert_is_stored_before_it_is_answered_and_a_resend_is_not(bus, serve):
    call = await serve(bus)

    assert await call(SIGNED, a_body(id="a")) == (202, {"signal_id": "a", "duplicate": False})
    assert await call(SIGNED, a_body(id="a")) == (200, {"signal_id": "a", "duplicate": True})
    assert [event.receipt.origin for event in await stored(bus)] == ["webhook"]
    assert await call("/healthz") == (200, {"status": "ok"})


async def test_the_alias_takes_a_ticker_and_a_type_from_its_query(real_bus, call):
    path = f"/api/webhook/receive?secret={SECRET}&ticker=QQQ&alert_type=sniper"

    await call(path, b'{"side": "buy"}', **{"Content-Type": "application/x-www-form-urlencoded"})

    (event,) = await stored(real_bus)
    assert (event.signal.ticker, event.signal.alert_type) == ("QQQ", "sniper")


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (a_body(), {"Authorization": f"bearer {SECRET}"}, 202),
        (a_body(Passphrase=SECRET), {}, 202),
        (json.dumps(a_body(secret=SECRET).decode()), {}, 202),
        (f"{{“ticker”: “SPY”, “side”: “buy”, “secret”: “{SECRET}”}}", {}, 202),
        (f"ticker=SPY&side=buy&secret={SECRET}", {}, 202),
        (f"MA: order buy @ 1 filled on F. New strategy position is 1 secret={SECRET}", {}, 202),
        (f'{{"secret": "{SECRET}", "tick', {}, 422),
        (f'\xe9{{"secret": "{SECRET}"}}'.encode("latin-1"), {}, 422),
    ],
)
async def test_the_secret_is_found_wherever_a_sender_can_put_it(call, body, headers, status):
    assert (await call(HOOK, body, **headers))[0] == status


async def test_nothing_is_stored_without_the_secret(real_bus, call):
    replies = [
        await call(HOOK, a_body()),
        await call(f"{HOOK}?secret=é", a_body(secret=SECRET + "x")),
        await call(f"{HOOK}?secret=", a_body(secret=""), Authorization="Bearer "),
        await call(HOOK, b"x" * 70_000),
    ]

    assert [status for status, _ in replies] == [401, 401, 401, 413]
    assert await stored(real_bus) == []


async def test_a_refusal_gives_its_cause_each_time_and_the_next_alert_goes_through(call):
    first, again = [await call(SIGNED, a_body(direction="flat")) for _ in range(2)]

    assert first == again
    assert first[0] == 422
    assert "exit" in first[1]["error"]
    assert (await call(SIGNED, a_body()))[0] == 202


async def test_the_size_limit_holds_for_plain_chunked_and_compressed_bodies(real_bus, call):
    async def chunks():
        for _ in range(70):
            yield b"c" * 1024

    zipped = {"Content-Encoding": "gzip"}
    replies = [
        await call(SIGNED, a_body().ljust(MAX_BODY_BYTES)),
        await call(SIGNED, gzip.compress(a_body(price=1)), **zipped),
        await call(SIGNED, a_body().ljust(MAX_BODY_BYTES + 1)),
        await call(SIGNED, chunks()),
        await call(SIGNED, gzip.compress(b"z" * 5_000_000), **zipped),
    ]

    assert [status for status, _ in replies] == [202, 202, 413, 413, 413]
    assert ["64 KiB" in each.reason for each in await stored(real_bus, AlertRefused)] == [True] * 3


async def test_a_body_that_is_not_compressed_as_it_claims_is_refused(call):
    status, reply = await call(SIGNED, a_body(), **{"Content-Encoding": "gzip"})

    assert status == 422
    assert "not encoded as its headers say" in reply["error"]


async def test_a_body_that_stalls_is_refused_and_blocks_no_other(real_bus, serve, monkeypatch):
    monkeypatch.setattr(webhook, "BODY_SECONDS", 0.2)
    call = await serve(real_bus)
    stalled = f"POST {SIGNED} HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\nticker=F side=buy"

    line, (status, _) = await asyncio.gather(call.raw(stalled), call(SIGNED, a_body()))

    assert ("408" in line, status) == (True, 202)
    assert [event.signal.ticker for event in await stored(real_bus, SignalReceived)] == ["SPY"]


async def test_no_request_is_logged_not_even_a_malformed_one(call, caplog, capsys):
    caplog.set_level(logging.DEBUG)

    await call(SIGNED, a_body())
    line = await call.raw(f"POST {SIGNED}&ticker=a b HTTP/1.1\r\nHost: x\r\n\r\n")

    assert "400" in line
    assert SECRET not in caplog.text + "".join(capsys.readouterr())


async def test_a_wrong_route_or_method_names_the_right_one(call):
    for (status, reply), wanted in [(await call("/", b"x"), 404), (await call(HOOK), 405)]:
        assert status == wanted
        assert HOOK in reply["error"]


async def test_it_starts_and_answers_503_while_redis_is_unreachable(serve, tmp_path):
    async with Bus(f"unix://{tmp_path}/none") as bus:
        call = await serve(bus)

        assert (await call(SIGNED, a_body()))[0] == 503
        assert (await call("/healthz"))[0] == 503


async def test_a_stalled_redis_gets_a_503_and_the_resend_is_stored_once(
    real_bus, proxy, proxied_bus, serve
):
    call, awake = await serve(proxied_bus), asyncio.Event()

    async def stall(_):
        await awake.wait()

    proxy.intercept = stall
    assert (await call(SIGNED, a_body()))[0] == 503
    awake.set()

    assert (await call(SIGNED, a_body()))[0] == 200
    assert len(await stored(real_bus)) == 1


async def test_a_port_in_use_names_the_setting_to_change(real_bus, call, make_settings):
    with pytest.raises(UserError, match=r"already in use.*COMMITTEE_LISTEN"):
        await run(real_bus, make_settings(COMMITTEE_LISTEN=call.address))


async def test_a_sentence_is_read_with_the_patterns_in_the_rules(real_bus, serve, tmp_path):
    (rules := tmp_path / "rules.toml").write_text(f'[strategies.ldc]\nmessage = "{LDC}"')
    call = await serve(real_bus, COMMITTEE_RULES=rules)

    statuses = [(await call(HOOK, f"{each} secret={SECRET}"))[0] for each in (OPEN, OPEN, CLOSE)]

    assert statuses == [202, 200, 422]
    [entry] = await stored(real_bus, SignalReceived)
    assert entry.signal.named_idea == "MSFT BULLISH · ldc"
    assert entry.receipt.body == f"{OPEN} secret=REDACTED"
