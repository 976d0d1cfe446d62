import asyncio
import itertools
from dataclasses import replace

import pytest

from services.whale_timer.decide import settle
from services.whale_timer.worker import worker
from shared.config.rules import Rules
from shared.events.alerts import SignalReceived
from shared.events.base import Requester
from shared.events.posts import Post, PromptPosted
from shared.events.replies import RepliesRead, ReplyReceived
from shared.events.verdicts import WhaleRouted
from shared.events.whales import (
    ReplyRefused,
    WhaleConfirmed,
    WhaleDue,
    WhaleExpired,
    WhaleMerged,
    WhalePrompted,
)
from shared.views.whale import whale_view
from tests.approvals.cards import STRANGER, after
from tests.builders import NOW, a_regime, a_signal, received
from tests.support import arrival, drained, eventually, rewind, stop, stored

IMAGE = "a" * 64 + ".png"
DEADLINE = after(minutes=30)
TRADER = Requester(surface="discord", user_id="1")
POSTED = PromptPosted(at=NOW, signal_id="w1", post=Post(surface="terminal"))
_ids = itertools.count()


def routed(signal_id="w1", ticker="XLF", direction="BEARISH", at=NOW):
    fields = {"score": None, "price": 51.19, "stop": 51.44, "metadata": {"description": "Blocks"}}
    signal = a_signal(ticker, direction, id=signal_id, alert_type="whale_hunter", **fields)
    return WhaleRouted(at=at, regime=a_regime(), signal=signal)


def reply(text="", image=None, sent_at=NOW, by=TRADER, signal_id="w1", **fields):
    fields |= {"text": text, "image": image, "sent_at": sent_at, "by": by}
    return ReplyReceived(at=sent_at, signal_id=signal_id, reply_id=f"m{next(_ids)}", **fields)


def settled(*trail, now=NOW, awaits_history=True, is_halted=False):
    prompted = WhalePrompted(at=NOW, signal=routed().signal, deadline=DEADLINE)
    whale = whale_view([routed(), prompted, *trail])
    return settle(whale, "whale_w1", now, awaits_history=awaits_history, is_halted=is_halted)


def test_a_reply_with_an_image_becomes_a_confirmed_signal():
    now = after(minutes=4, seconds=1)

    confirmed, entered = settled(reply("2M in sweeps", IMAGE, after(minutes=4)), now=now)

    signal = entered.signal
    assert (confirmed.confirmed_id, signal.id) == ("whale_w1", "whale_w1")
    assert (signal.ticker, signal.direction, signal.score) == ("XLF", "BEARISH", None)
    assert (signal.alert_type, signal.fired_at) == ("whale_flow_confirmed", now)
    assert (signal.price, signal.entry, signal.stop) == (None, 51.19, 51.44)
    assert (signal.whale.image, signal.whale.fired_at) == (IMAGE, NOW)
    assert signal.metadata == {
        "original_whale_alert": {"description": "Blocks"},
        "uw_screenshot_description": (
            "No model has read the screenshot. The reply's own text: 2M in sweeps"
        ),
        "confirmation_delay_seconds": 240,
    }


@pytest.mark.parametrize("surface", ["desk", "discord"])
def test_a_halt_refuses_a_screenshot_and_leaves_the_prompt_open(surface):
    first, again = (reply("", IMAGE, by=Requester(surface=surface, user_id="1")) for _ in "12")

    refused, notice = settled(first, is_halted=True)

    assert notice.text.startswith("Not confirmed: the desk is halted. Resume")
    assert isinstance(settled(first, refused, again)[0], WhaleConfirmed)
    assert settled(reply("skip"), is_halted=True)[0].cause == "skip"


@pytest.mark.parametrize("text", ["skip", " Skip. ", "'SKIP'", "skip it", "skip, too thin"])
@pytest.mark.parametrize("image", [None, IMAGE])
def test_skip_ends_the_prompt(text, image):
    [expired] = settled(reply(text, image))

    assert (type(expired), expired.cause) == (WhaleExpired, "skip")


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (reply(image=IMAGE, by=STRANGER), "not one of the users"),
        (reply("skip", by=STRANGER), "not one of the users"),
        (reply("don't skip this"), "it has no image"),
        (reply("skipping lunch"), "it has no image"),
        (reply(problem="the image is over 10 MiB"), "Not confirmed: the image is over 10 MiB."),
        (reply(image=IMAGE, sent_at=DEADLINE), "Too late"),
    ],
)
def test_any_other_reply_is_answered_once_and_changes_nothing(answer, expected):
    refused, notice = settled(answer)

    assert type(refused) is ReplyRefused
    assert (expected in notice.text, notice.reply_to) == (True, answer.reply_id)
    assert settled(answer, refused) == []
    assert type(settled(answer, refused, reply(image=IMAGE))[0]) is WhaleConfirmed


def test_only_a_reply_made_in_discord_is_answered_as_a_discord_message():
    _, notice = settled(reply("hm", by=Requester(surface="cli", user_id="nick")))

    assert notice.reply_to is None


def test_at_the_desk_the_button_decides_whatever_the_note_says():
    at_the_desk = Requester(surface="desk", user_id="trader")

    assert type(settled(reply("Skip-strike fly", IMAGE, by=at_the_desk))[0]) is WhaleConfirmed


def test_the_reply_that_was_sent_first_wins_whichever_is_received_first():
    late_skip, early_image = reply("skip", sent_at=after(minutes=2)), reply(image=IMAGE)

    confirmed, _, refused, _ = settled(late_skip, early_image)

    assert confirmed.reply_id == early_image.reply_id
    assert refused.reason == "This alert is already confirmed, as whale_w1."


def test_with_discord_a_prompt_expires_only_once_history_is_read_past_its_deadline():
    read, much_later = RepliesRead(at=after(hours=3), signal_id="w1"), after(hours=3)
    missed = reply(image=IMAGE, sent_at=after(minutes=29))

    assert settled(now=much_later) == []
    assert [e.cause for e in settled(POSTED, read, now=much_later)] == ["silence"]
    assert [e.cause for e in settled(read, now=much_later)] == ["unseen"]
    confirmed, entered = settled(missed, read, now=much_later)
    assert (type(confirmed), entered.signal.fired_at) == (WhaleConfirmed, much_later)


async def test_one_prompt_is_open_for_each_side_of_a_ticker(bus, start):
    for _ in range(2):
        await start(bus, worker(Rules(), has_discord=True))

    await bus.append(routed("w1"), routed("w2"), routed("w3"), routed("up", direction="BULLISH"))
    merged = await arrival(bus, WhaleMerged, 2)
    [open_id] = {event.into for event in merged}
    await bus.append(reply("skip", signal_id=open_id))
    await arrival(bus, WhaleExpired)
    await bus.append(routed("next"))

    prompts = await arrival(bus, WhalePrompted, 3)
    assert {prompt.subject for prompt in prompts} == {open_id, "up", "next"}


async def test_with_no_discord_silence_expires_a_prompt_across_a_restart(bus, start, clock):
    first = await start(bus, worker(Rules(), has_discord=False))
    await bus.append(routed())
    await arrival(bus, WhalePrompted)
    await bus.append(POSTED)
    await stop(first)

    clock.now = DEADLINE
    await start(bus, worker(Rules(), has_discord=False))

    assert [event.cause for event in await arrival(bus, WhaleExpired)] == ["silence"]


async def test_an_alert_that_outlived_its_deadline_in_a_backlog_gets_no_prompt(bus, start, clock):
    await bus.append(routed())
    clock.now = DEADLINE

    await start(bus, worker(Rules(), has_discord=True))

    assert [event.cause for event in await arrival(bus, WhaleExpired)] == ["unseen"]
    assert await stored(bus, WhalePrompted) == []


async def test_alerts_merged_into_a_prompt_that_was_never_shown_start_over(bus, start, clock):
    await start(bus, worker(Rules(), has_discord=True))
    minutes = {"w1": 0, "old": 1, "young": 20, "younger": 21}
    await bus.append(*(routed(each, at=after(minutes=n)) for each, n in minutes.items()))
    await arrival(bus, WhaleMerged, 3)
    clock.now = after(minutes=35)

    await bus.append(RepliesRead(at=clock(), signal_id="w1"))

    assert (await arrival(bus, WhaleMerged, 4))[-1].into == "young"
    expiries = [(event.subject, event.cause) for event in await stored(bus, WhaleExpired)]
    assert expiries == [("w1", "unseen"), ("old", "unseen")]


@pytest.mark.parametrize("signal_id", ["used", "x" * 80])
async def test_an_id_that_is_used_or_too_long_is_replaced_by_a_derived_one(bus, start, signal_id):
    await start(bus, worker(Rules(), has_discord=True))
    await bus.append(received(a_signal(id="whale_used")), routed(signal_id))
    await arrival(bus, WhalePrompted)

    await bus.append(reply(image=IMAGE, signal_id=signal_id))

    _, entered = await arrival(bus, SignalReceived, 2)
    assert entered.subject.startswith("whale_")
    assert await bus.trail(entered.subject) == [entered]


@pytest.mark.parametrize("competitor", [WhaleDue, RepliesRead])
async def test_a_reply_racing_the_end_of_its_prompt_gives_one_outcome(
    real_bus, start, clock, competitor
):
    """One replica decides to expire and the other to confirm, before either commits."""
    timer = worker(Rules(), has_discord=competitor is RepliesRead)
    holding, both_have_decided, decided = asyncio.Event(), asyncio.Barrier(2), []

    async def held(step):
        outputs = await timer.handle(step)
        if isinstance(step.event, competitor | ReplyReceived) and len(decided) < 2:
            decided.append(type(outputs[0]))
            holding.set()
            await both_have_decided.wait()
        return outputs

    for _ in range(2):
        await start(real_bus, replace(timer, handle=held))
    await real_bus.append(routed())
    await arrival(real_bus, WhalePrompted)
    await drained(real_bus)

    if competitor is RepliesRead:
        await real_bus.append(RepliesRead(at=DEADLINE, signal_id="w1"))
    else:
        clock.now = DEADLINE
    await eventually(holding.is_set)
    await real_bus.append(reply(image=IMAGE, sent_at=after(minutes=29)))
    await drained(real_bus)
    await rewind(real_bus)
    await drained(real_bus)

    assert decided == [WhaleExpired, WhaleConfirmed]
    ends = await stored(real_bus, WhaleConfirmed | WhaleExpired)
    assert [type(event) for event in ends] == [WhaleConfirmed]
    assert len(await stored(real_bus, SignalReceived)) == 1
