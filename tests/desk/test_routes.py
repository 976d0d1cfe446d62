import asyncio
import io
import re

import aiohttp
import pytest

from services.cli.wiring import Wiring
from services.desk.auth import local_path
from shared.api.approval_tokens import token_for
from shared.bus import Bus
from shared.events.alerts import AlertRefused, Receipt
from shared.events.bus_events import AnswerRecorded
from shared.events.decisions import DecisionMade, DecisionRefused
from shared.events.lookups import ChartDrawn
from shared.events.model_calls import CallReserved, Spent
from shared.events.options import OptionIdea
from shared.events.recommendations import SeatResult, Usage
from shared.events.requests import ReviewRequested
from shared.events.whales import WhaleExpired, WhalePrompted
from shared.store.images import MAX_IMAGE_BYTES, Images
from tests.approvals.cards import revised
from tests.builders import NOW, a_signal, admitted, observed, recommended
from tests.desk.pictures import SCREENSHOT
from tests.desk.test_history_search import rejected
from tests.desk.visits import BEARER, MARKUP, showing, text_of
from tests.support import arrival, stored
from tests.whale_timer.test_whales import routed


@pytest.fixture
async def wiring(wiring, start):
    """With a whale prompt open beside the card."""
    await wiring.bus.append(routed())
    await start(wiring.run("whale-timer"))
    await arrival(wiring.bus, WhalePrompted)
    return wiring


@pytest.fixture
async def nothing_changes(wiring, tmp_path):
    before = await stored(wiring.bus)
    yield
    assert await stored(wiring.bus) == before
    assert not (tmp_path / "data" / "images").exists()


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}])
async def test_without_the_token_nothing_is_shown_or_done(visitor, headers, nothing_changes):
    pages = ["/", "/history", "/setup", "/live", "/signals/sig_SPY", "/api/signals/sig_SPY"]
    pages += ["/login?token=wrong", f"/images/{'a' * 64}.png", "/scorecard", "/api/scorecard"]
    deeds = ["/signals/sig_SPY/decision", "/api/signals/sig_SPY/decision", "/signals/w1/skip"]
    deeds += [
        "/signals/sig_SPY/objection",
        "/api/signals/sig_SPY/objection",
        "/signals/sig_SPY/fill",
    ]

    replies = [await visitor.get(path, headers=headers) for path in pages]
    replies += [await visitor.post(p, headers=headers, data={"decision": "take"}) for p in deeds]

    assert {reply.status for reply in replies} == {401}
    shown = "".join([await each.text() for each in replies])
    assert not re.search(
        "SPY|secret=|form_key", shown.replace('"/signals/sig_SPY"', "its own path")
    )


async def test_signing_in_sets_a_guarded_cookie_that_is_not_the_token(visitor):
    proxied = {"X-Forwarded-Proto": "https"}

    reply = await visitor.post(
        "/login", data={"token": "open-sesame"}, headers=proxied, allow_redirects=False
    )

    cookie = reply.headers["Set-Cookie"]
    assert (reply.status, reply.headers["Location"]) == (303, "/")
    assert all(part in cookie for part in ("HttpOnly", "SameSite=Lax", "Secure"))
    assert "open-sesame" not in cookie
    assert "default-src 'none'" in reply.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("back", "location"),
    [
        ("/history?q=a+b&page=2", "/history?q=a+b&page=2"),
        ("//elsewhere.invalid", "/"),
        ("/\\elsewhere.invalid", "/"),
        ("https://elsewhere.invalid", "/"),
    ],
)
def test_a_browser_is_only_ever_led_back_to_this_desk(back, location):
    assert local_path(back) == location


async def test_signing_in_leads_to_the_page_that_was_asked_for(visitor):
    back = re.search('name="back" value="(.*)"', await text_of(visitor, "/signals/sig_SPY"))[1]

    reply = await visitor.post("/login", data={"token": "open-sesame", "back": back})

    assert (reply.status, reply.url.path) == (200, "/signals/sig_SPY")


async def test_a_refusal_is_in_plain_words_and_leads_back_to_its_form(visitor, form_key, wiring):
    page = {"Referer": f"http://{await wiring.desk_at}/signals/sig_SPY"}

    fill = await visitor.post("/signals/sig_SPY/fill", data={"form_key": form_key}, headers=page)
    halt = await visitor.get("/api/halt", headers=BEARER)

    assert 'href="/signals/sig_SPY">Go back' in await fill.text()
    assert "The desk has nothing at that address" in await text_of(visitor, "/nowhere")
    assert (halt.status, await halt.json()) == (405, {"error": "that route does not take GET"})


async def test_a_halted_desk_offers_no_form_for_an_objection(visitor, form_key):
    assert "Send objection" in await text_of(visitor, "/signals/sig_SPY")

    await visitor.post("/halt", data={"form_key": form_key})

    assert "Send objection" not in await text_of(visitor, "/signals/sig_SPY")


async def test_signing_out_ends_the_session(visitor, form_key):
    await visitor.post("/logout", data={"form_key": form_key})

    assert (await visitor.get("/")).status == 401


async def test_a_cross_site_post_is_refused(visitor, form_key, nothing_changes):
    async def status(key, **headers):
        form = {"decision": "take", "form_key": key}
        return (await visitor.post("/signals/sig_SPY/decision", data=form, headers=headers)).status

    assert await status("a guess") == 403
    assert await status(form_key, Origin="http://elsewhere.invalid") == 403
    assert await status(form_key, **{"Sec-Fetch-Site": "same-site"}) == 403
    by_cookie = await visitor.post("/api/signals/sig_SPY/decision", json={"decision": "take"})
    assert by_cookie.status == 401


async def test_a_senders_markup_is_shown_as_text(visitor, form_key, real_bus):
    await real_bus.append(
        AlertRefused(at=NOW, signal_id="bad", reason=MARKUP, receipt=Receipt(body=MARKUP))
    )

    await showing(visitor, "/history", "row-bad")
    tried = await visitor.post("/setup", data={"form_key": form_key, "alert": MARKUP})
    paths = ["/", "/history", f'/history?q=">{MARKUP}', "/signals/bad"]

    for html in [await tried.text(), *[await text_of(visitor, path) for path in paths]]:
        assert "&lt;script&gt;alert(1)" in html
        assert MARKUP not in html


@pytest.mark.parametrize(
    ("upload", "status", "cause"),
    [
        (SCREENSHOT.ljust(MAX_IMAGE_BYTES + 1), 422, "over 10 MiB"),
        (SCREENSHOT.ljust(MAX_IMAGE_BYTES + 100_000), 413, "10 MiB"),
        (b"<svg onload='alert(1)'/>", 422, "not a PNG, JPEG, GIF or WebP"),
        (None, 422, "Choose a screenshot"),
    ],
    ids=["a byte over", "far over", "no image", "no file"],
)
async def test_a_bad_upload_is_refused(visitor, form_key, nothing_changes, upload, status, cause):
    form = aiohttp.FormData({"form_key": form_key}, default_to_multipart=True)
    if upload:
        form.add_field("screenshot", io.BytesIO(upload), filename="a.png", content_type="image/png")

    reply = await visitor.post("/signals/w1/confirm", data=form)

    assert (reply.status, cause in await reply.text()) == (status, True)


async def test_a_prompt_is_skipped_once(visitor, form_key, real_bus):
    first = await visitor.post("/signals/w1/skip", data={"form_key": form_key})
    second = await visitor.post("/signals/w1/skip", data={"form_key": form_key})

    assert "Skipped" in await first.text()
    assert (second.status, "no longer open" in await second.text()) == (422, True)
    assert [event.cause for event in await stored(real_bus, WhaleExpired)] == ["skip"]


async def test_a_whale_that_is_confirmed_and_then_rejected_says_so(
    visitor, form_key, wiring, start
):
    await wiring.bus.append(admitted(a_signal("XLF")))
    form = aiohttp.FormData({"form_key": form_key})
    form.add_field("screenshot", SCREENSHOT, filename="flow.png")
    await visitor.post("/signals/w1/confirm", data=form)

    await start(wiring.run("gatekeeper"))

    await showing(visitor, "/?whale=w1", "confirmed, and then rejected: Duplicate XLF")


async def test_today_shows_the_chart_the_regime_and_the_book(visitor, form_key, wiring, tmp_path):
    (tmp_path / "data" / "SESSION-STATE.md").write_text(
        "## Active Positions\n\n| Ticker | Type | Qty |\n|---|---|---|\n| VTI | SHARES | 2.375 |\n"
    )
    chart = Images(tmp_path / "data").save(SCREENSHOT)
    await wiring.bus.append(ChartDrawn(at=NOW, signal_id="sig_SPY", image=chart))
    await wiring.bus.append(observed("URSA_MINOR", "ORANGE"))

    html = await text_of(visitor, "/")

    assert all(
        part in html for part in (chart, "Mildly bearish", "ORANGE", "upstream", "VTI", "2.375")
    )
    assert await (await visitor.get(f"/images/{chart}")).read() == SCREENSHOT


async def test_a_defcon_that_is_only_assumed_is_not_shown_in_green(shows, real_bus):
    await shows("/", '<dd class="">GREEN')

    await real_bus.append(observed("NEUTRAL", "GREEN"))

    await shows("/", '<dd class="green">GREEN')


async def test_a_rejection_says_why_and_a_second_review_leads_to_the_open_one(
    post, shows, wiring, start
):
    await wiring.bus.append(*rejected("KO"))
    await start(wiring.run("ingestor"))
    await shows("/signals/sig_KO", 'class="note down">Rejected: Score 45 below threshold 60')
    await post("/signals/sig_KO/review")
    [asked] = await stored(wiring.bus, ReviewRequested)
    await shows("/signals/sig_KO", f"is reviewed as {asked.signal_id}")
    await wiring.bus.append(recommended(a_signal("KO", id=asked.signal_id)))

    again = await post("/signals/sig_KO/review")

    assert again.url.path == f"/signals/{asked.signal_id}"
    assert await stored(wiring.bus, ReviewRequested) == [asked]


@pytest.mark.parametrize(
    ("path", "words"),
    [("/history?q=nothing", "Nothing matches"), ("/history?page=9", "past the end")],
)
async def test_an_empty_page_of_history_says_why(shows, path, words):
    assert "No alerts yet" not in await shows(path, words)


async def test_history_gives_the_year_of_what_is_not_from_this_one(shows, real_bus):
    await real_bus.append(AlertRefused(at=NOW.replace(year=2025), signal_id="old", reason="empty"))

    await shows("/history", "Mon Mar 10, 2025, 11:00 ET")


async def test_calls_to_a_model_with_no_price_do_not_read_as_free(shows, real_bus):
    call = dict.fromkeys(("call_id", "about", "agent", "model", "provider", "prompt_hash"), "x")
    await shows("/status", "0 of 200 calls, $0.00 of $5.00")

    await real_bus.append(
        CallReserved(at=NOW, day=NOW.date(), counted_usd=None, spent=Spent(calls=1), **call)
    )

    await shows("/status", "1 of 200 calls, no cost counted")


async def test_an_unreadable_sign_in_is_refused(visitor):
    form = {"Content-Type": "application/x-www-form-urlencoded"}

    assert (await visitor.post("/login", data=b"token=\xff", headers=form)).status == 422


async def test_a_signals_json_has_its_state_and_its_events(visitor):
    found = await (await visitor.get("/api/signals/sig_SPY", headers=BEARER)).json()
    missing = [await visitor.get(f"/api/signals/{x}", headers=BEARER) for x in ("no", "@prompts")]

    assert found["state"] == "recommended"
    assert [set(event) for event in found["events"]] == [{"type", "at", "data"}] * 3
    assert [reply.status for reply in missing] == [404, 404]


async def test_of_two_decisions_by_json_one_is_a_conflict(visitor, wiring, start):
    await start(wiring.run("approvals"))

    def decide(word):
        return visitor.post(
            "/api/signals/sig_SPY/decision", json={"decision": word}, headers=BEARER
        )

    replies = await asyncio.gather(decide("take"), decide("pass"))

    assert sorted(reply.status for reply in replies) == [200, 409]
    assert len(await stored(wiring.bus, DecisionMade)) == 1


async def test_a_late_decision_by_json_is_a_conflict(visitor, wiring, start, clock):
    await start(wiring.run("approvals"))
    clock.advance(hours=4)

    reply = await visitor.post(
        "/api/signals/sig_SPY/decision", json={"decision": "take"}, headers=BEARER
    )

    assert (reply.status, (await reply.json())["error"][:8]) == (409, "Too late")


async def test_with_approvals_down_a_decision_is_stored_and_counts_later(visitor, wiring, start):
    reply = await visitor.post(
        "/api/signals/sig_SPY/decision", json={"decision": "pass"}, headers=BEARER
    )
    await start(wiring.run("approvals"))

    assert reply.status == 202
    assert len(await arrival(wiring.bus, DecisionMade)) == 1


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b'{"decision": "maybe"}', 422),
        (b'{"decision": "take", "reason": 5}', 422),
        (b"[" * 60_000, 422),
        (b"\xff", 422),
        (b" " * 70_000, 413),
    ],
    ids=["unknown word", "reason not text", "deep", "bad UTF-8", "too large"],
)
async def test_a_bad_json_body_is_refused(visitor, nothing_changes, body, status):
    reply = await visitor.post("/api/signals/sig_SPY/decision", data=body, headers=BEARER)

    assert (reply.status, "error" in await reply.json()) == (status, True)


async def test_with_redis_down_a_page_says_so_and_tries_again(make_settings, tmp_path, start):
    async with Bus(f"unix://{tmp_path}/none.sock") as bus:
        wiring = Wiring(bus, make_settings(COMMITTEE_DESK_TOKEN="open-sesame"))
        await start(wiring.run("desk"))

        async with aiohttp.request(
            "GET", f"http://{await wiring.desk_at}", headers=BEARER
        ) as reply:
            assert (reply.status, "Redis" in await reply.text()) == (503, True)
            assert reply.headers["Refresh"] == "5"


async def test_an_objection_by_json_is_ordered_once_and_a_stale_decision_is_refused(
    visitor, wiring, start
):
    async def post(route, **body):
        reply = await visitor.post(f"/api/signals/sig_SPY/{route}", json=body, headers=BEARER)
        return reply.status, await reply.json()

    await start(wiring.run("approvals"))

    status, body = await post("objection", objection="CPI is tomorrow", revision=1)
    assert (status, body["revision"]) == (200, 2)
    assert (await post("objection", objection="And another thing"))[0] == 409
    await wiring.bus.append(revised())
    status, body = await post("decision", decision="pass", revision=1)
    assert (status, "Stop: was 103.00, now 102.00." in body["error"]) == (409, True)
    assert (await post("decision", decision="pass", revision=2))[0] == 200


async def test_a_page_that_has_fallen_behind_cannot_take_a_revised_card(post, wiring, start):
    await wiring.bus.append(revised())
    await start(wiring.run("approvals"))

    await post("/signals/sig_SPY/decision", decision="take", revision="1")

    [refused] = await arrival(wiring.bus, DecisionRefused)
    assert "Stop: was 103.00, now 102.00." in refused.reply
    assert await stored(wiring.bus, DecisionMade) == []


async def test_a_bad_objection_is_refused_with_its_cause(visitor, form_key, nothing_changes):
    bodies = [({"objection": text}, "1 to 500") for text in (None, " ", 7, "x" * 501)]
    bodies += [({"objection": "x", "revision": n}, "revision") for n in (0, True, 1.5, 10**30, "a")]

    for body, cause in bodies:
        reply = await visitor.post("/api/signals/sig_SPY/objection", json=body, headers=BEARER)
        assert (reply.status, cause in (await reply.json())["error"]) == (422, True)
    keyless = await visitor.post("/signals/sig_SPY/objection", data={"objection": "x"})
    assert keyless.status == 403


async def test_a_models_card_shows_its_flags_and_its_raw_replies_are_marked(
    visitor, form_key, real_bus
):
    made = revised(
        text=MARKUP,
        why=MARKUP,
        options=OptionIdea(lines=("Buy the 100 put",)),
        seat_results=(
            SeatResult(seat="URSA", model="openai:small", prompt_hash="0", failure=MARKUP),
        ),
        usage=Usage(calls=4, usd=0.03),
    )
    raw = AnswerRecorded(at=NOW, about="sig_SPY", step="committee/c/1", name="URSA", value=MARKUP)
    await real_bus.append(raw, made)

    html = await text_of(visitor, "/signals/sig_SPY")

    assert MARKUP not in html
    for part in ("call was TAKE before", "replaced the model for URSA", "4 calls, $0.03"):
        assert part in html
    assert "Buy the 100 put" in html
    assert "numbers here are unchecked" in html
    assert html.count('name="revision" value="2"') == 2

    await showing(visitor, "/history", "The committee said PASS")


async def test_only_an_open_cards_page_shows_its_token(wiring, visitor, form_key, clock):
    first, second = (token_for("open-sesame", "sig_SPY", revision) for revision in (1, 2))
    as_json = await visitor.get("/api/signals/sig_SPY", headers=BEARER)
    assert first in await text_of(visitor, "/")
    assert as_json.status == 200
    assert first not in await as_json.text()

    await wiring.bus.append(recommended(revision=2))
    assert re.findall("OK-[A-Z2-7-]{11}", await text_of(visitor, "/signals/sig_SPY")) == [second]

    clock.advance(hours=5)
    assert second not in await text_of(visitor, "/signals/sig_SPY")
