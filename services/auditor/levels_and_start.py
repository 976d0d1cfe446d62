"""Extracts the levels and start time to grade from a signal's trail."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from services.auditor.window import Window, hold_window
from shared.events.alerts import Signal, SignalReceived
from shared.events.base import Event
from shared.events.notices import SignalExpired
from shared.events.outcomes import Levels
from shared.events.recommendations import Plan, RecommendationMade
from shared.events.verdicts import SignalAdmitted, SignalVerdict
from shared.market.quotes import QUOTE_LAG, latest_trading
from shared.trading.holding import bars_timeframe, hold_of
from shared.trading.levels import stop_for, valid_targets
from shared.views.card import CardView, is_at_entry, is_evaluation_failure


class GradingInputs(NamedTuple):
    signal: Signal
    starts_at: datetime
    price: float | None  # The price at that time, if it is known.
    levels: Levels | None = None  # The card's levels, if there is a card.
    awaits_card_until: datetime | None = None

    @property
    def window(self) -> Window:
        signal = self.signal
        return hold_window(signal.asset, self.starts_at, hold_of(signal), bars_timeframe(signal))

    @property
    def enters_at_next_open(self) -> bool:
        return self.levels is None and not (self.signal.entry or self.signal.price)

    @property
    def needs_atr(self) -> bool:
        """A card's levels do not, and nor do an alert's own if they are whole."""
        signal = self.signal
        if self.levels:
            return False
        entry = signal.entry or signal.price
        return not (entry and stop_for(signal, entry, None)[0] and valid_targets(signal, entry))

    @property
    def price_may_be_an_order(self) -> bool:
        """Whether the price is only the alert's entry, which may be a resting order."""
        return self.signal.price_is_entry and self.price == self.signal.entry


def grading_inputs(own: Sequence[Event], card: CardView) -> GradingInputs | None:
    """`own` is a signal's trail without its reviews. Returns None if it has no signal."""
    alerts = [event for event in own if isinstance(event, (SignalReceived, SignalVerdict))]
    if not alerts:
        return None
    verdicts = [event for event in alerts if isinstance(event, SignalVerdict)]
    admissions = [event for event in verdicts if isinstance(event, SignalAdmitted)]
    signal = (admissions or verdicts or alerts)[0].signal  # Only a verdict's has its hold.
    sent = _as_sent(signal)
    arrived_at = next(event.at for event in alerts if _as_sent(event.signal) == sent)
    if signal.override:  # A review carries the time and the price of the alert that it reviews.
        inputs = GradingInputs(signal, arrived_at, None)
    else:
        inputs = GradingInputs(signal, min(signal.fired_at, arrived_at), signal.price)
    if card.made:
        return _from_card(inputs, card.revisions)
    if not admissions or any(
        isinstance(event, SignalExpired) or is_evaluation_failure(event) for event in own
    ):
        return inputs
    return inputs._replace(awaits_card_until=admissions[0].expires_at)


def _as_sent(signal: Signal) -> Signal:
    return replace(signal, declared=None, hold=None, style="trend")


def _from_card(inputs: GradingInputs, revisions: Sequence[RecommendationMade]) -> GradingInputs:
    """Use the card's latest levels, starting no earlier than the data that they came from."""
    planned = [(made, made.plan) for made in revisions if made.plan]
    if not planned:
        return inputs
    made, plan = planned.pop()
    while planned and _levels_of(planned[-1][1]) == _levels_of(plan):  # When they were first set.
        made, plan = planned.pop()
    quote, bars = made.context.quote, made.context.technicals
    times = [inputs.starts_at, made.at if made.revision > 1 else None]
    if plan.entry_source == "quote":
        times.append(quote.at if quote.value else bars.at)
    if "atr" in (plan.stop_source, plan.target_source):
        times.append(bars.at)
    starts_at = max(filter(None, times))
    price = inputs.price
    if price is None or made.revision > 1 or plan.entry_source == "quote":
        price = _quote_at(made, starts_at)
        if price and is_at_entry(made, price):
            price = plan.entry
    return GradingInputs(inputs.signal, starts_at, price, _levels_of(plan))


def _levels_of(plan: Plan) -> Levels:
    return Levels(entry=plan.entry, stop=plan.stop, targets=plan.targets[:2], source="card")


def _quote_at(made: RecommendationMade, at: datetime) -> float | None:
    """Return the card's quote if it was current at that time. Yesterday's close is not."""
    quote = made.context.quote
    latest = latest_trading(made.signal.asset, at)
    is_current = quote.at and latest - QUOTE_LAG <= quote.at <= at + QUOTE_LAG
    return quote.value if is_current else None
