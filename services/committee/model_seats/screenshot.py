"""What a card says of a whale's screenshot, once a model has been asked to look at it."""

from msgspec.structs import replace

from services.committee.model_seats.reply_types import Description, Heard
from shared.events.alerts import SCREENSHOT_UNREAD
from shared.events.recommendations import RecommendationMade
from shared.formats.text import counted


def with_reading(made: RecommendationMade, seen: Heard[Description]) -> RecommendationMade:
    signal = made.signal
    if seen.reply is None or signal.whale is None:
        return replace(made, screenshot=f"None: {seen.failure}.")
    reading = seen.reply.description
    if seen.struck:
        reading += f" ({counted(seen.struck, 'sentence')} struck, for figures that match no fact.)"
    own_words = signal.whale.description.removeprefix(SCREENSHOT_UNREAD)
    signal = replace(
        signal,
        whale=replace(signal.whale, description=own_words),
        metadata=signal.metadata | {"uw_screenshot_description": reading},
    )
    return replace(made, signal=signal, screenshot=reading)
