"""Parses alerts in the formats that traders send. Pure, and refuses anything ambiguous."""

from services.ingestor.parsing.alert import TEMPLATE, ParsedAlert, read_alert
from services.ingestor.parsing.body import MAX_BODY_BYTES
from services.ingestor.parsing.files import split_bodies

__all__ = ["MAX_BODY_BYTES", "TEMPLATE", "ParsedAlert", "read_alert", "split_bodies"]
