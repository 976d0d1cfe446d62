"""The whale flow, through the real discord.py, gatekeeper and whale timer."""

import pytest
from msgspec.structs import replace

from services.committee.worker import worker as committee
from services.discord_publisher.bot.whale_replies import MAX_IMAGE_WAIT
from services.gatekeeper.worker import worker as gatekeeper
from services.whale_timer.worker import worker as whale_timer
from shared.config.rules import Rules
from shared.events.bus_events import EntryDeadLettered
from shared.events.posts import CardPosted, NoticePosted, PromptPosted
from shared.events.replies import RepliesDue, RepliesRead, ReplyReceived
from shared.events.verdicts import SignalAdmitted
from shared.events.whales import (
    ReplyRefused,
    WhaleConfirmed,
    WhaleExpired,
    WhaleMerged,
    WhalePrompted,
)
from shared.store.images import MAX_IMAGE_BYTES
from tests.builders import a_signal, built, received
from tests.discord_publisher.builders import PNG, warnings_in
from tests.fakes.discord import OTHER_BOT_ID, STRANGER_ID
from tests.support import arrival, drained, eventually, stop, stored

WHALE = a_signal(
    id="w1", alert_type="whale_hunter", score=None, metadata={"description": "Put *sweeps*"}
)


@pytest.fixture
async def flagged(real_bus, start):
    await start(real_bus, gatekeeper(Rules()))
    await start(real_bus, whale_timer(Rules(), has_discord=True))
    await real_bus.append(received(WHALE))
    await arrival(real_bus, WhalePrompted)


@pytest.fixture
async def publisher(real_bus, discord, publish, flagged):
    task = await publish(real_bus)
    await arrival(real_bus, PromptPosted)
    await discord.connected()
    await drained(real_bus)
    return task


@pytest.fixture
def prompt(discord, publisher):
    [message] = discord.prompts("w1")
    return message


async def answer_to(discord, reply):
    [notice] = await eventually(lambda: discord.replies_to(reply))
    return notice["embeds"][0]["description"]


def downloads(discord):
    return sum(path.startswith("/attachments") for _, path in discord.requests)


async def test_a_whale_alert_posts_the_screenshot_request_with_guidance(prompt):
    [embed] = prompt["embeds"]

    assert prompt["content"] == "🐋 Whale Hunter flagged SPY BEARISH"
    for words in (r"Put \*sweeps\*", "screenshot", "skip", "Tue Mar 10 11:30 ET"):
        assert words in embed["description"]
    for words in ("open interest", "Expirations", "Sweeps or blocks", "$1M"):
        assert words in embed["fields"][0]["value"]


async def test_an_image_makes_a_confirmed_signal_that_passes_the_gates_and_gets_its_card(
    real_bus, discord, prompt, clock, start
):
    clock.advance(minutes=5)

    await discord.reply(prompt, "Huge put sweeps", PNG)

    [admitted] = await arrival(real_bus, SignalAdmitted)
    signal = admitted.signal
    assert (signal.id, signal.alert_type, signal.score) == (
        "whale_w1",
        "whale_flow_confirmed",
        None,
    )
    assert signal.metadata["confirmation_delay_seconds"] == 300
    await start(real_bus, committee(Rules()))
    await real_bus.append(built(signal, at=clock()))
    await arrival(real_bus, CardPosted)
    await drained(real_bus)
    [card] = discord.cards("whale_w1")
    assert discord.images(card) == [PNG]
    assert "Huge put sweeps" in str((await discord.full_card(card))["embeds"])
    assert "Confirmed as whale_w1" in prompt["content"]


async def test_skip_expires_the_alert_and_a_later_image_gets_an_explanation(
    real_bus, discord, prompt
):
    await discord.reply(prompt, "skip")

    [expired] = await arrival(real_bus, WhaleExpired)
    assert expired.cause == "skip"
    await eventually(lambda: "Skipped" in prompt["content"])
    assert "already skipped" in await answer_to(discord, await discord.reply(prompt, image=PNG))


async def test_thirty_minutes_of_silence_expire_the_alert(real_bus, prompt, clock):
    clock.advance(minutes=30, seconds=2)

    [expired] = await arrival(real_bus, WhaleExpired)
    assert expired.cause == "silence"
    await eventually(lambda: "Expired with no screenshot" in prompt["content"])


@pytest.mark.parametrize(
    ("reply", "expected", "fetched"),
    [
        ({"image": PNG, "user_id": STRANGER_ID}, "not one of the users", 0),
        ({"text": "skip", "user_id": STRANGER_ID}, "not one of the users", 0),
        ({"text": "looks good"}, "Not confirmed: it has no image.", 0),
        ({"image": PNG, "size": MAX_IMAGE_BYTES + 1}, "the image is over 10 MiB", 0),
        ({"image": PNG + bytes(MAX_IMAGE_BYTES), "size": 9}, "the image is over 10 MiB", 1),
        ({"image": b"%PDF-1.7", "name": "flow.pdf"}, "not a PNG, JPEG, GIF or WebP", 1),
    ],
)
async def test_a_reply_that_confirms_nothing_gets_a_clear_answer_and_changes_nothing(
    real_bus, discord, prompt, reply, expected, fetched
):
    assert expected in await answer_to(discord, await discord.reply(prompt, **reply))

    assert downloads(discord) == fetched
    assert await stored(real_bus, (WhaleConfirmed, WhaleExpired)) == []


async def test_a_failing_download_is_waited_out_and_a_file_that_is_gone_is_reported(
    real_bus, discord, prompt
):
    discord.fail(404, method="DOWNLOAD")
    discord.fail(503, method="DOWNLOAD", times=8)
    discord.cut(method="DOWNLOAD")

    lost = await discord.reply(prompt, image=PNG)
    assert "could not be downloaded" in await answer_to(discord, lost)
    saved = await discord.reply(prompt, image=PNG)

    assert [each.reply_id for each in await arrival(real_bus, WhaleConfirmed)] == [saved["id"]]


async def test_a_prompt_waits_past_its_deadline_for_an_image_that_was_sent_in_time(
    real_bus, discord, prompt, clock
):
    discord.fail(503, method="DOWNLOAD")
    await discord.reply(prompt, image=PNG, live=False)
    clock.advance(minutes=31)
    await arrival(real_bus, RepliesDue)
    await drained(real_bus)
    assert await stored(real_bus, (WhaleConfirmed, WhaleExpired)) == []

    clock.advance(minutes=1)

    await arrival(real_bus, WhaleConfirmed)


async def test_the_wait_for_an_image_ends_and_invites_no_retry_past_the_deadline(
    real_bus, discord, prompt, clock, logs
):
    discord.fail(503, method="DOWNLOAD", times=500)
    reply = await discord.reply(prompt, image=PNG)
    await eventually(lambda: warnings_in(logs))

    clock.now += MAX_IMAGE_WAIT

    assert "The time to answer ran out" in await answer_to(discord, reply)
    await arrival(real_bus, WhaleExpired)


async def test_a_hung_download_does_not_delay_another_prompt(real_bus, discord, prompt, clock):
    for ticker in "QQQ", "IWM":
        await real_bus.append(received(replace(WHALE, id=ticker, ticker=ticker)))
    await arrival(real_bus, PromptPosted, 3)
    await drained(real_bus)
    hung = discord.hang(method="DOWNLOAD")
    await discord.reply(prompt, image=PNG)
    await eventually(lambda: downloads(discord))

    await discord.reply(discord.prompts("QQQ")[0], "skip")
    await arrival(real_bus, WhaleExpired)
    clock.advance(minutes=31)

    assert [each.subject for each in await arrival(real_bus, WhaleExpired, 2)] == ["QQQ", "IWM"]
    hung.set()
    await arrival(real_bus, WhaleConfirmed)


@pytest.mark.parametrize("live", [True, False])
async def test_a_reply_to_the_bots_refusal_answers_the_prompt(
    real_bus, discord, prompt, clock, live
):
    first = await discord.reply(prompt, "one sec")
    await arrival(real_bus, NoticePosted)

    second = await discord.reply(discord.replies_to(first)[0], image=PNG, live=live)
    clock.advance(minutes=0 if live else 31)

    assert [each.reply_id for each in await arrival(real_bus, WhaleConfirmed)] == [second["id"]]


async def test_a_reply_to_a_refusal_that_is_not_recorded_counts_too(
    real_bus, discord, prompt, clock
):
    discord.hang(stored=True)
    first = await discord.reply(prompt, "one sec")
    [refusal] = await eventually(lambda: discord.replies_to(first))

    await discord.reply(refusal, "skip")
    clock.advance(minutes=31)

    assert [each.cause for each in await arrival(real_bus, WhaleExpired)] == ["skip"]


async def test_a_reply_made_in_time_while_the_bot_was_down_counts(
    real_bus, discord, publish, publisher, prompt, clock
):
    await stop(publisher)
    for _ in range(120):
        discord.say("chatter")
    clock.advance(minutes=29)
    in_time, sent_at = await discord.reply(prompt, image=PNG), clock()
    clock.advance(hours=2)
    discord.gateway_is_up = False
    discord.fail(503, method="GET", times=3)

    await publish(real_bus)

    await arrival(real_bus, RepliesRead)
    await drained(real_bus)
    [recorded] = await stored(real_bus, ReplyReceived)
    assert (recorded.reply_id, recorded.sent_at) == (in_time["id"], sent_at)
    assert [type(e) for e in await stored(real_bus, (WhaleConfirmed, WhaleExpired))] == [
        WhaleConfirmed
    ]


async def test_missed_replies_are_read_as_soon_as_the_gateway_is_back(
    real_bus, discord, publish, publisher, prompt
):
    await stop(publisher)
    await discord.reply(prompt, "skip")

    await publish(real_bus)

    assert [each.cause for each in await arrival(real_bus, WhaleExpired)] == ["skip"]


async def test_two_replicas_record_each_persons_reply_once_and_a_missed_one_first(
    real_bus, discord, publish, prompt
):
    await publish(real_bus)
    await discord.connected(2)
    await discord.reply(prompt, "skip", user_id=OTHER_BOT_ID)
    await discord.reply(discord.say("chatter"), "skip")

    missed = await discord.reply(prompt, image=PNG, live=False)
    live = await discord.reply(prompt, "skip")

    await arrival(real_bus, ReplyRefused)
    await drained(real_bus)
    recorded = await stored(real_bus, ReplyReceived)
    assert [each.reply_id for each in recorded] == [missed["id"], live["id"]]
    assert len(await stored(real_bus, WhaleConfirmed)) == 1


async def test_a_reply_that_comes_before_its_prompt_is_recorded_is_not_missed(
    real_bus, discord, publish, flagged
):
    slow = discord.hang(stored=True)
    await publish(real_bus)
    await discord.connected()
    [prompt] = await eventually(discord.prompts)

    await discord.reply(prompt, "skip")
    slow.set()

    assert [each.cause for each in await arrival(real_bus, WhaleExpired)] == ["skip"]


@pytest.mark.parametrize("history", ["empty", "forbidden"])
async def test_with_no_history_live_replies_are_recorded_and_the_prompt_waits_for_the_rest(
    real_bus, discord, prompt, clock, logs, history
):
    discord.history = history
    await discord.reply(prompt, "hm")
    await arrival(real_bus, ReplyRefused)
    await discord.reply(prompt, image=PNG, live=False)

    clock.advance(minutes=31)

    await arrival(real_bus, RepliesDue)
    await drained(real_bus)
    assert await stored(real_bus, WhaleExpired) == []
    assert any("missed replies cannot be read" in each for each in warnings_in(logs))
    discord.history = "shown"
    clock.advance(minutes=1)
    await arrival(real_bus, WhaleConfirmed)


async def test_a_deleted_prompt_still_expires(real_bus, discord, prompt, clock):
    discord.messages.remove(prompt)

    clock.advance(minutes=31)

    assert [each.cause for each in await arrival(real_bus, WhaleExpired)] == ["silence"]


async def test_a_prompt_that_discord_refuses_ends_unseen(
    real_bus, discord, publish, flagged, clock
):
    discord.fail(400, code=200000, times=4)
    await publish(real_bus)
    await arrival(real_bus, EntryDeadLettered)

    clock.advance(minutes=31)

    assert [each.cause for each in await arrival(real_bus, WhaleExpired)] == ["unseen"]


async def test_a_prompt_past_its_deadline_goes_in_the_digest_and_a_merged_alert_gets_its_own(
    real_bus, discord, publish, flagged, clock
):
    clock.advance(minutes=29)
    await real_bus.append(replace(received(replace(WHALE, id="w2", fired_at=clock())), at=clock()))
    await arrival(real_bus, WhaleMerged)
    clock.advance(minutes=1)

    await publish(real_bus)

    await arrival(real_bus, PromptPosted)
    assert discord.messages == discord.prompts("w2")
    clock.advance(seconds=10)
    await arrival(real_bus, NoticePosted)
    assert discord.messages[-1]["embeds"][0]["description"] == (
        "SPY BEARISH, a whale alert of Tue Mar 10 11:00 ET that you were never shown (w1)"
    )


async def test_without_the_content_intent_a_blank_reply_is_explained_and_a_ping_gets_through(
    real_bus, discord, publish, flagged, logs
):
    discord.allows_content = False
    await publish(real_bus)
    await discord.connected()
    [prompt] = await eventually(discord.prompts)

    assert "Message Content" in await answer_to(discord, await discord.reply(prompt, image=PNG))
    await discord.reply(prompt, image=PNG, ping=True)

    await arrival(real_bus, WhaleConfirmed)
    [warning] = warnings_in(logs)
    assert "turn on Message Content Intent" in warning
