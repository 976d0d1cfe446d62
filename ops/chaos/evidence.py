"""What was observed from outside, and what the desk stored, as plain data."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from ops.chaos.plan import Plan


class Sent(NamedTuple):
    kind: str
    ticker: str
    ids: tuple[str | None, ...]  # The signal id returned for each copy.


class TraderAction(NamedTuple):
    signal_id: str
    verb: str
    text: str  # Empty if no answer came.


class WhaleReply(NamedTuple):
    signal_id: str
    reply_id: str
    kind: str
    sent_at: datetime


class SentIntent(NamedTuple):
    intent_id: str
    subtype: str
    payload: dict[str, Any]


class Stored(NamedTuple):
    type: str  # Without its version.
    subject: str
    data: dict[str, Any]


class PostedCard(NamedTuple):
    signal_id: str
    headline: str
    revision: int


@dataclass
class Evidence:
    plan: Plan
    sent: list[Sent]
    actions: list[TraderAction]
    replied: list[WhaleReply]
    cards: list[PostedCard]
    prompts: list[str]  # The signal id of each.
    notices: list[str]  # The first line of every other message from the bot, alarms aside.
    model_calls: int
    model_usd: float
    events: list[Stored]
    intents: list[SentIntent] = field(default_factory=list)
    response_files: dict[str, str] = field(default_factory=dict)  # Response ids, by intent.
    job_calls: int = 0  # To the model. `model_calls` are those for cards.
    rules_file: str | None = None  # Its text at the end.
    logged: list[str] = field(default_factory=list)  # The id on each line of the gatekeeper log.
    live_logs: dict[str, bytes] = field(default_factory=dict)
    rebuilt_logs: dict[str, bytes] = field(default_factory=dict)
    replay_changed: list[str] = field(default_factory=list)
    worker_problems: list[str] = field(default_factory=list)  # Crashes, failed checks, bad exits.

    def about(self, *types: str) -> defaultdict[str, list[Stored]]:
        """The events of these types, in order, by subject."""
        found = defaultdict(list)
        for event in self.events:
            if event.type in types:
                found[event.subject].append(event)
        return found

    def count(self, *types: str) -> Counter[str]:
        return Counter(event.subject for event in self.events if event.type in types)


def card_id(message: dict) -> str:
    return _footer(message).removeprefix("Signal ID: ").partition(" |")[0]


def prompt_id(message: dict) -> str:
    return _footer(message).removeprefix("Whale alert: ")


def posted_card(card: dict) -> PostedCard:
    take = card["components"][0]["components"][0]["custom_id"].partition("_")[0]
    return PostedCard(card_id(card), card["content"], int(take.removeprefix("take") or 1))


def _footer(message: dict) -> str:
    return message["embeds"][0]["footer"]["text"]
