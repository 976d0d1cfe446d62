"""Builders for what is published, and ways to read it back."""

import re

from msgspec.structs import replace

from services.discord_publisher.bot.channel import MAX_PINGED
from services.discord_publisher.bot.embed import content_for, embed_for
from shared.events.notices import NoticeRequested, SignalExpired
from shared.render.recommendation_card import recommendation_card
from tests.builders import NOW, a_signal, recommended
from tests.desk.pictures import SCREENSHOT
from tests.support import eventually

PNG = SCREENSHOT


def saying(text, signal=None, **fields):
    """A recommendation in which every seat says this, wherever it can say anything."""
    seats = recommended().seats
    seats = replace(
        seats,
        toro=replace(seats.toro, analysis=text),
        ursa=replace(seats.ursa, analysis=text),
        risk=replace(seats.risk, analysis=text, entry=text, stop=text, target=text, size=text),
        pivot=replace(seats.pivot, synthesis=text, invalidation=text),
    )
    return recommended(signal, seats=seats, **fields)


def a_notice(text="No more signals today.", title="Daily cap reached", topic="cap", **fields):
    return NoticeRequested(at=NOW, topic=topic, title=title, text=text, **fields)


def warnings_in(logs):
    return [" ".join(map(str, line.values())) for line in logs if line["log_level"] == "warning"]


def expired(ticker="SPY", at=NOW):
    return SignalExpired(at=at, signal=a_signal(ticker), expires_at=NOW, stage="committee")


def facts(made, now=NOW):
    return {line.label: line.text for line in recommendation_card(made, now).figures}


def section(made, name):
    [found] = [each for each in recommendation_card(made, NOW).sections if each.name == name]
    return [(line.label, line.text) for line in found.lines]


def as_read(markdown):
    return re.sub(r"\\(.)", r"\1", markdown).replace("\u200b", "")


def body_of(card):
    return {"content": content_for(card, [2**64] * MAX_PINGED), "embeds": [embed_for(card)]}


def enabled(card):
    return [b["label"] for b in card["components"][0]["components"] if not b["disabled"]]


async def shows(card, outcome):
    await eventually(lambda: outcome in card["content"])
