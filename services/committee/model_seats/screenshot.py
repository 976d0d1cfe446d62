"""Add a model's description of a whale screenshot to the card."""

from msgspec.structs import replace

from services.committee.model_seats.reply_types import ModelReply, ScreenshotReply
from shared.events.alerts import SCREENSHOT_UNREAD
from shared.events.recommendations import RecommendationMade
from shared.formats.text import counted


def with_description(
    made: RecommendationMade, described: ModelReply[ScreenshotReply]
) -> RecommendationMade:
    signal = made.signal
    if described.reply is None or signal.whale is None:
        return replace(made, screenshot=f"None: {described.failure}.")
    reading = described.reply.description
    if described.removed:
        removed = counted(described.removed, "sentence")
        reading += f" ({removed} removed, for figures that match no fact.)"
    own_words = signal.whale.description.removeprefix(SCREENSHOT_UNREAD)
    signal = replace(
        signal,
        whale=replace(signal.whale, description=own_words),
        metadata=signal.metadata | {"uw_screenshot_description": reading},
    )
    return replace(made, signal=signal, screenshot=reading)
