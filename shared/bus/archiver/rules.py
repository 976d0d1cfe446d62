"""The application's retention rules for trails and consumer groups."""

from collections.abc import Sequence
from datetime import datetime
from typing import Protocol

from shared.events.base import Event
from shared.events.health_records import Heartbeat


class RetentionRules(Protocol):
    def retention_of(
        self, subject: str, events: Sequence[Event], now: datetime, /
    ) -> tuple[int, datetime | None]:
        """How many of a trail's last events stay in Redis, and when to ask again."""

    def required_groups(self, stream: str, /) -> tuple[str, ...]:
        """The groups that must process an entry before it leaves, even if they have never run."""

    def is_group_disabled(self, group: str, beats: Sequence[Heartbeat], now: datetime, /) -> bool:
        """Whether a setting has switched the group off, so that it can be removed."""
