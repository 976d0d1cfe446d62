"""Whether to prompt for a whale alert, and how to answer replies. A prompt has one outcome."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Literal

from msgspec.structs import replace

from shared.config.rules import WhaleRules
from shared.events.alerts import SCREENSHOT_UNREAD, Receipt, Signal, SignalReceived, WhaleEvidence
from shared.events.base import SIGNAL_ID_PATTERN, Event, Output, Timer
from shared.events.notices import NoticeRequested
from shared.events.replies import ReplyReceived
from shared.events.verdicts import WhaleRouted
from shared.events.whales import (
    ReplyRefused,
    WhaleConfirmed,
    WhaleDue,
    WhaleExpired,
    WhaleMerged,
    WhalePrompted,
)
from shared.formats.text import one_line
from shared.formats.times import show_time
from shared.views.whale import WhaleView, evolve

_SKIP = re.compile(r"\W*skip\b", re.IGNORECASE)


def prompt(routed: WhaleRouted, last: WhaleView, rules: WhaleRules, now: datetime) -> list[Output]:
    """`last` is the latest prompt about the same side of the ticker."""
    signal = routed.signal
    if last.prompted and last.outcome is None and routed.at < last.prompted.deadline:
        return [WhaleMerged(at=now, signal=signal, into=last.prompted.signal.id)]
    deadline = routed.at + timedelta(minutes=rules.reply_minutes)
    if now >= deadline:  # It was delayed in a backlog, and it is too late to prompt.
        return [WhaleExpired(at=now, signal=signal, regime=routed.regime, cause="unseen")]
    return [
        WhalePrompted(at=now, signal=signal, deadline=deadline),
        Timer(WhaleDue(at=deadline, signal_id=signal.id)),
    ]


def prompt_again(
    merged: Iterable[WhaleRouted], last: WhaleView, rules: WhaleRules, now: datetime
) -> list[Output]:
    """Start over with the alerts that were merged into a prompt that was never shown."""
    outputs: list[Output] = []
    for routed in merged:
        outputs += (latest := prompt(routed, last, rules, now))
        if isinstance(latest[0], WhalePrompted):
            last = WhaleView(routed, latest[0])
    return outputs


def confirmed_id(signal_id: str, *, is_used: bool = False) -> str:
    """`whale_<id>`, unless that is used or too long to be an id."""
    wanted = f"whale_{signal_id}"
    if is_used or not re.match(SIGNAL_ID_PATTERN, wanted):
        return "whale_" + hashlib.blake2b(signal_id.encode(), digest_size=8).hexdigest()
    return wanted


def settle(
    whale: WhaleView, new_id: str, now: datetime, *, awaits_history: bool, is_halted: bool
) -> list[Event]:
    """Answer each reply in the order in which it was sent, then expire the prompt if it is due.

    With Discord a reply can be missed, so expiry waits until the channel is read past the deadline.
    """
    if not (whale.routed and whale.prompted):
        return []
    routed, deadline = whale.routed, whale.prompted.deadline
    events: list[Event] = []
    for reply in sorted(whale.unanswered, key=lambda reply: reply.sent_at):
        refusal = _refusal_reason(reply, whale, deadline, now, is_halted)
        for event in _answer(reply, routed, refusal, new_id, now):
            events.append(event)
            whale = evolve(whale, event)
    if whale.outcome is None and (
        whale.all_replies_read or (now >= deadline and not awaits_history)
    ):
        cause: Literal["silence", "unseen"] = (
            "silence" if whale.posted or whale.replies else "unseen"
        )
        events.append(WhaleExpired(at=now, signal=routed.signal, regime=routed.regime, cause=cause))
    return events


def _refusal_reason(
    reply: ReplyReceived, whale: WhaleView, deadline: datetime, now: datetime, is_halted: bool
) -> str | None:
    if not reply.by.allowed:
        return "You are not one of the users who may answer this prompt."
    if isinstance(whale.outcome, WhaleConfirmed):
        return f"This alert is already confirmed, as {whale.outcome.confirmed_id}."
    if whale.outcome and whale.outcome.cause == "skip":
        return "This alert was already skipped."
    if whale.outcome or reply.sent_at >= deadline:
        return f"Too late: the prompt expired {show_time(deadline)}."
    if _is_skip(reply) or (reply.image and not is_halted):
        return None
    cause = "the desk is halted" if is_halted else reply.problem or "it has no image"
    problem = f"Not confirmed: {cause}."
    if now >= deadline:
        return f"{problem} The time to answer ran out {show_time(deadline)}."
    if is_halted:
        return f"{problem} Resume, and send the screenshot again by {show_time(deadline)}."
    return f"{problem} Reply with a screenshot, or with skip, by {show_time(deadline)}."


def _is_skip(reply: ReplyReceived) -> bool:
    """On the desk, the text beside a screenshot is only a note."""
    return bool(_SKIP.match(reply.text)) and (not reply.image or reply.by.surface == "discord")


def _answer(
    reply: ReplyReceived, routed: WhaleRouted, refusal: str | None, new_id: str, now: datetime
) -> Iterator[Event]:
    signal, reply_id = routed.signal, reply.reply_id
    if refusal:
        yield ReplyRefused(at=now, signal=signal, reply_id=reply_id, reason=refusal)
        yield NoticeRequested(
            at=now,
            topic="whale",
            title=f"{signal.idea}: nothing was changed",
            text=refusal,
            signal_id=signal.id,
            reply_to=reply_id if reply.by.surface == "discord" else None,
        )
    elif reply.image is None or _is_skip(reply):
        yield WhaleExpired(
            at=now, signal=signal, regime=routed.regime, cause="skip", reply_id=reply_id
        )
    else:
        yield WhaleConfirmed(at=now, signal=signal, reply_id=reply_id, confirmed_id=new_id)
        confirmed = _confirmed_signal(routed, reply, reply.image, new_id, now)
        yield SignalReceived(at=now, receipt=Receipt(origin="whale"), signal=confirmed)


def _confirmed_signal(
    routed: WhaleRouted, reply: ReplyReceived, image: str, new_id: str, now: datetime
) -> Signal:
    original, reply_text = routed.signal, one_line(reply.text, 500)
    description = SCREENSHOT_UNREAD + (
        f"The reply's own text: {reply_text}" if reply_text else "The reply had no text."
    )
    return replace(
        original,
        id=new_id,
        alert_type="whale_flow_confirmed",
        fired_at=now,  # So that a reply made in time is not then too old for the gates.
        score=None,
        price=None,  # It would be mistaken for the current price.
        entry=original.entry or original.price,
        whale=WhaleEvidence(
            alert_id=original.id,
            fired_at=original.fired_at,
            confirmed_at=reply.sent_at,
            image=image,
            description=description,
        ),
        metadata={
            "original_whale_alert": original.metadata,
            "uw_screenshot_description": description,
            "confirmation_delay_seconds": max(
                0, round((reply.sent_at - routed.at).total_seconds(), 3)
            ),
        },
    )
