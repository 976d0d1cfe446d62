"""Commands that write to the journal. They need no worker, and never place an order."""

from shared.api.journal.corrections import correct_fill, remove_fills
from shared.api.journal.entries import (
    NO_CARD,
    close_trade,
    end_option,
    record_fills,
    record_split,
    suggested_fills,
)
from shared.api.journal.notes_and_stops import MAX_NOTE, move_stop, note_trade
from shared.api.journal.report import Recorded
from shared.portfolio.entries import LegEntry
from shared.portfolio.lookup import find_fill, find_trade

__all__ = [
    "MAX_NOTE",
    "NO_CARD",
    "LegEntry",
    "Recorded",
    "close_trade",
    "correct_fill",
    "end_option",
    "find_fill",
    "find_trade",
    "move_stop",
    "note_trade",
    "record_fills",
    "record_split",
    "remove_fills",
    "suggested_fills",
]
