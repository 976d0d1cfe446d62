"""`trail` and `tail`: print one signal's events, or all events as they happen."""

from services.cli.arguments import Json, SignalId
from services.cli.output import say, say_json, say_table
from services.cli.process import until_stopped
from services.cli.wiring import open_bus
from shared.bus.history import end_cursor, follow
from shared.config.settings import load_settings
from shared.core.errors import unknown_signal
from shared.events.base import name_of
from shared.formats.numbers import show_elapsed
from shared.formats.text import one_line
from shared.formats.times import show_time
from shared.trading.hours import NEW_YORK
from shared.views import event_text
from shared.views.signal_state import show_state, state_of


async def trail(signal_id: SignalId, as_json: Json = False) -> None:
    subject = one_line(signal_id, 200)
    async with open_bus(load_settings()) as bus:
        events = await bus.trail(subject)
    if not events:
        raise unknown_signal(subject)
    state, began = state_of(events), events[0].at
    if as_json:
        say_json(
            {"signal_id": subject, "state": state, "events": list(map(event_text.as_json, events))}
        )
        return
    say(" · ".join(filter(None, (subject, show_state(events), show_time(began, year=True)))), "")
    say_table(
        ((show_elapsed(e.at - began), name_of(e), event_text.describe_event(e)) for e in events),
        right=[0],
    )


@until_stopped
async def tail(as_json: Json = False) -> None:
    async with open_bus(load_settings()) as bus:
        async for event in follow(bus, await end_cursor(bus)):
            if as_json:
                say_json({"subject": event.subject, **event_text.as_json(event)})
            else:
                when = f"{event.at.astimezone(NEW_YORK):%H:%M:%S} ET"
                say(
                    f"{when}  {event.subject:<20}  {name_of(event):<19}  "
                    f"{event_text.describe_event(event)}"
                )
