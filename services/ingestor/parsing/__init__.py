"""Parses alerts in the formats that traders send. Pure, and refuses anything ambiguous."""

from services.ingestor.parsing.alert import TEMPLATE, ParsedAlert, read_alert
from services.ingestor.parsing.body import MAX_BODY_BYTES
from services.ingestor.parsing.files import split_bodies
from services.ingestor.parsing.sentences import NO_PATTERNS, Patterns

__all__ = [
    "MAX_BODY_BYTES",
    "NO_PATTERNS",
    "TEMPLATE",
    "ParsedAlert",
    "Patterns",
    "read_alert",
    "split_bodies",
]
