"""Bodies and readings for the ingestor's tests."""

import json

from services.ingestor.parsing import read_alert
from tests.builders import NOW

SECRET = "correct-horse-battery"


def a_body(**fields):
    """A long in SPY, with any fields changed; `...` leaves one out."""
    fields = {"ticker": "SPY", "direction": "LONG"} | fields
    return json.dumps({key: value for key, value in fields.items() if value is not ...}).encode()


def parse(body, **options):
    return read_alert(body.encode() if isinstance(body, str) else body, NOW, **options)


def accepted(body, **options):
    alert = parse(body, **options).alert
    assert not isinstance(alert, str), f"refused: {alert}"
    return alert


def refusal(body, **options):
    alert = parse(body, **options).alert
    assert isinstance(alert, str), f"accepted: {alert}"
    return alert
