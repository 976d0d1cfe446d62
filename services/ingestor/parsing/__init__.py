"""Reading an alert as traders really send it, without ever guessing. All of it is pure."""

from services.ingestor.parsing.alert import TEMPLATE, Reading, read_alert
from services.ingestor.parsing.body import MAX_BODY_BYTES
from services.ingestor.parsing.files import split_bodies

__all__ = ["MAX_BODY_BYTES", "TEMPLATE", "Reading", "read_alert", "split_bodies"]
