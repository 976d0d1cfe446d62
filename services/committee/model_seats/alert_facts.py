"""The fact sheet's lines on what an alert says, apart from its prices."""

import json
import re
from collections.abc import Iterator

from shared.events.alerts import Signal
from shared.llm.topic import Topic
from shared.llm.untrusted_text import data
from shared.trading.alert_numbers import find_numbers

_ATTRIBUTED = r"alert|sender|signal|script|indicator"
_WORD = re.compile("[a-z]+")


def sender_lines(signal: Signal) -> Iterator[str]:
    numbers = find_numbers(signal)
    listed = {each.field for each in numbers if not isinstance(signal.metadata[each.field], dict)}
    notes = {key: value for key, value in signal.metadata.items() if key not in listed}
    if signal.strategy:
        yield f"Sender's strategy: {data(signal.strategy, 80)}"
    for name, fields in (("unreadable levels", signal.unread_levels), ("notes", notes)):
        if fields:
            written = json.dumps(fields, ensure_ascii=False, default=str)
            yield f"Sender's {name}: {data(written, 240)}"


def number_lines(signal: Signal) -> Iterator[str]:
    if numbers := find_numbers(signal):
        listed = "; ".join(f"{data(each.name, 24)} {each.text}" for each in numbers)
        yield f"Numbers from the alert [sender, unchecked; cite each as the alert's]: {listed}"


def number_topics(signal: Signal, own_text: str) -> Iterator[Topic]:
    """A sentence may cite a number if it names it.

    If our own lines use that name too, as with `vix` or `target`, it must also credit the alert.
    """
    numbers = find_numbers(signal)
    ours = set(_WORD.findall(own_text.lower())) if numbers else set()
    for number in numbers:
        words = _WORD.findall(number.name)
        names = [word for word in words if len(word) > 2] or words
        pattern = rf"\b(?:{'|'.join(names)}|{number.name})"
        if ours.intersection(names):
            pattern = rf"(?s)^(?=.*(?:{_ATTRIBUTED})).*{pattern}"
        yield Topic(number.text, pattern)
