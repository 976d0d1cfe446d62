"""What reaches the channel, through the real discord.py."""

import pytest

from shared.events.posts import CardPosted, NoticePosted, Post
from tests.builders import a_signal, recommended
from tests.discord_publisher.builders import a_notice, saying
from tests.fakes.discord import CHANNEL_ID, OWNER_ID, SILENT
from tests.support import arrival, drained, rewind, stored


@pytest.fixture
def posted(real_bus, discord, publish):
    async def posted(event, kind=CardPosted, **settings):
        await real_bus.append(event)
        await publish(real_bus, **settings)
        await arrival(real_bus, kind)
        [message] = discord.messages
        return message

    return posted


def pinged(message):
    assert not message["mention_everyone"]
    assert not message["mention_roles"]
    return [int(user["id"]) for user in message["mentions"]]


async def test_the_embed_posts_to_the_channel_with_all_fields_populated(bus, discord, publish):
    await bus.append(recommended(unknowns=("Positions: the file is missing",)))
    await publish(bus)

    [event] = await arrival(bus, CardPosted)
    [message] = discord.messages
    assert event.signal_id == "sig_SPY"
    assert event.post == Post(
        surface="discord", channel_id=str(CHANNEL_ID), message_id=message["id"]
    )
    [embed] = message["embeds"]
    assert embed["footer"]["text"] == "Signal ID: sig_SPY | Recommendation: TAKE"
    assert (embed["fields"][1]["name"], embed["fields"][1]["value"]) == (
        "📊 Committee",
        "**TORO:** Little favours a rise.\n**URSA:** The trend is down.\n"
        "**RISK:** The book is flat.",
    )


async def test_full_card_shows_the_rest_in_private_and_changes_nothing(posted, discord):
    message = await posted(recommended(unknowns=("Positions: the file is missing",)))
    await discord.connected()

    [embed] = (await discord.full_card(message))["embeds"]

    [interaction] = discord.interactions.values()
    fields = {field["name"]: field["value"] for field in embed["fields"]}
    assert fields["💀 Invalidation"] == "A trade above 103.00."
    assert fields["❓ Unknowns"] == "• Positions: the file is missing"
    assert (interaction.is_private, discord.messages, discord.edits) == (True, [message], [])


async def test_each_button_names_its_signal(posted):
    rows = (await posted(recommended()))["components"]

    assert [(b["label"], b["style"], b["custom_id"]) for r in rows for b in r["components"]] == [
        ("Take SPY short", 3, "take_sig_SPY"),
        ("Pass SPY short", 4, "pass_sig_SPY"),
        ("Watching SPY short", 2, "watch_sig_SPY"),
        ("Re-evaluate", 2, "reevaluate_sig_SPY"),
        ("Deep dive", 2, "dive_sig_SPY"),
        ("Full card", 2, "full_sig_SPY"),
    ]


async def test_the_verdict_is_the_first_line_on_a_phone_and_is_said_once(posted):
    message = await posted(recommended())

    verdict = "TAKE · SPY BEARISH · MEDIUM conviction"
    assert message["content"].splitlines()[0] == verdict
    assert verdict not in message["embeds"][0]["description"]


async def test_a_take_pings_the_traders_and_nobody_that_a_sender_names(posted):
    message = await posted(saying("@everyone <@99> <@&98>"), allowed_user_ids=(11, 12))

    assert (pinged(message), message["flags"]) == ([11, 12], 0)


@pytest.mark.parametrize("team_owned", [False, True])
async def test_with_no_traders_named_a_take_pings_the_bots_owner(posted, discord, team_owned):
    discord.team_owned = team_owned

    assert pinged(await posted(recommended())) == [OWNER_ID]


@pytest.mark.parametrize(("action", "flags"), [("PASS", SILENT), ("WATCHING", 0)])
async def test_other_verdicts_ping_nobody_and_a_pass_is_silent(posted, action, flags):
    message = await posted(recommended(action=action))

    assert (pinged(message), message["flags"]) == ([], flags)


async def test_a_notice_has_no_buttons_and_pings_nobody(posted, discord):
    message = await posted(a_notice("*Stop.*", f"@here <@{OWNER_ID}>"), NoticePosted)

    assert message["embeds"][0]["description"] == r"\*Stop.\*"
    assert (pinged(message), message["components"]) == ([], [])
    assert discord.posts[0]["allowed_mentions"] == {"parse": [], "users": []}


@pytest.mark.parametrize("failure", [None, "gone", "no history"])
async def test_a_notice_answers_its_message_if_it_can_and_pings_if_asked(
    real_bus, discord, publish, failure
):
    question = discord.say("well?")
    if failure == "gone":
        discord.messages.clear()
    if failure == "no history":
        discord.history = "empty"
    await real_bus.append(a_notice(reply_to=question["id"], ping=True))

    await publish(real_bus)

    await arrival(real_bus, NoticePosted)
    assert pinged(notice := discord.messages[-1]) == [OWNER_ID]
    assert discord.replies_to(question) == ([] if failure else [notice])


async def test_cards_keep_their_order_and_a_rewind_posts_none_again(bus, discord, publish):
    tickers = ["SPY", "QQQ", "IWM", "DIA"]
    discord.fail(503, times=2)
    await bus.append(*(recommended(a_signal(ticker)) for ticker in tickers))
    await publish(bus)
    await arrival(bus, CardPosted, 4)
    events, requests = await stored(bus), len(discord.posts)

    await rewind(bus)
    await drained(bus)

    assert [card["content"].split()[2] for card in discord.cards()] == tickers
    assert (await stored(bus), len(discord.posts)) == (events, requests)
