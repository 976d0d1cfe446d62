"""Whatever is sent, what comes out is an event that the bus can carry, with no secret in it."""

import json

import msgspec
from hypothesis import assume, given
from hypothesis import strategies as st

from services.ingestor.decide import Arrival, decide
from services.ingestor.parsing import split_bodies
from shared.events.alerts import Signal
from tests.builders import NOW
from tests.ingestor.alerts import SECRET, a_body, accepted, parse, refusal

KEYS = """ticker symbol direction action type signal alert_type strategy score confidence price
    entry stop tp1 targets timeframe timestamp timenow id idempotency_key trigger metadata message
    exchange market_position prev_market_position position_size status note secret""".split()  # noqa: SIM905
WORDS = [*"SPY buy SHORT flat sniper ict vix_spike 15 1,234 95% {{close}} NaN".split(), SECRET]  # noqa: SIM905

any_text = st.text(st.characters(), max_size=12)
keys = st.sampled_from(KEYS) | any_text
scalars = st.one_of(
    st.sampled_from([*WORDS, "\ud800", 10**30, "0001-01-01T00:00:00+23:00", None, True]),
    st.integers(),
    st.floats(),
    st.floats(0, 100),
    any_text,
)
values = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=4
)
alerts = st.dictionaries(keys, values, max_size=5).map(lambda fields: a_body(**fields))
pieces = st.sampled_from([*KEYS, *WORDS, *"{}[]\"'“”:,=&;\\\n "])
soup = st.lists(pieces, max_size=25).map(lambda parts: "".join(parts).encode())


@given(st.one_of(alerts, alerts, soup, st.binary(max_size=40)))
def test_any_body_becomes_one_event_that_survives_the_bus(body):
    (event,), _ = decide([Arrival(parse(body, secret=SECRET), "webhook", NOW)], {})

    data = msgspec.json.encode(event).decode()

    assert msgspec.json.decode(data, type=type(event)) == event
    assert SECRET not in data


@given(alerts)
def test_no_other_field_turns_a_long_into_a_short(body):
    alert = parse(body).alert

    assume(isinstance(alert, Signal) and json.loads(body)["direction"] == "LONG")
    assert alert.direction == "BULLISH"


@given(st.floats(0.01, 1e6), st.data())
def test_json_that_is_cut_short_anywhere_is_refused(price, data):
    body = a_body(metadata={"tp": [1, 2]}, price=price)

    assert accepted(body).price == price
    assert "JSON" in refusal(body[: data.draw(st.integers(1, len(body) - 1))])


@given(st.lists(alerts, min_size=1, max_size=3), st.sampled_from([None, 0, 2]), st.booleans())
def test_a_file_gives_back_the_alerts_that_were_written_to_it(bodies, indent, as_array):
    written = [json.dumps(json.loads(body), indent=indent) for body in bodies]
    text = "[" + ",\n".join(written) + "]" if as_array else "\n".join(written)

    assert [body.text for body in split_bodies(text)] == written
