"""The results of earlier cards on the same ticker, and of the same alert type."""

from collections.abc import Iterator

from shared.events.lessons import PastOutcomes, TrackRecord


def track_records(hindsight: PastOutcomes) -> Iterator[tuple[str, TrackRecord]]:
    """Each record that has a graded card, with a phrase for the cards that it covers."""
    for word, record in (("on", hindsight.on_ticker), ("from", hindsight.on_kind)):
        if record:
            yield f"{word} {record.of}", record
