"""What a change of rules would have done to recent alerts and cards."""

from typing import NamedTuple

from shared.events.verdicts import SignalVerdict


class ChangedVerdict(NamedTuple):
    before: SignalVerdict  # Under the rules in force.
    after: SignalVerdict


class ResizedCard(NamedTuple):
    admitted: SignalVerdict
    before: tuple[str, ...]  # Its size under the rules in force: in options, and in the underlying.
    after: tuple[str, ...]


class RulesPreview(NamedTuple):
    alerts: int  # How many were judged again.
    verdicts: list[ChangedVerdict]  # Newest first, as the cards are.
    cards: list[ResizedCard]  # Those whose rules for size would change.
