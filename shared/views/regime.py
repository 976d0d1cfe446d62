"""The regime in force: the last measurement, under any pin that still holds."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from shared.events.base import Event
from shared.events.regime import (
    PIN_TRAIL,
    REGIME_TRAIL,
    Regime,
    RegimeObserved,
    RegimePinned,
    RegimeUnpinned,
)

# The last event of each of these trails is all that the view needs.
REGIME_TRAILS = (REGIME_TRAIL, PIN_TRAIL)

# The context worker repeats a good regime every 15 minutes, so after this it has stopped.
REGIME_MAX_AGE = timedelta(hours=1)

NEVER_MEASURED = Regime(
    bias="NEUTRAL",
    defcon="GREEN",
    bias_source="default",
    defcon_source="default",
    status="unavailable",
    warnings=("The regime has never been measured: NEUTRAL and GREEN are assumed",),
)


class RegimeView(NamedTuple):
    observed: RegimeObserved | None = None
    pin: RegimePinned | None = None

    def in_force(self, now: datetime) -> Regime:
        regime = self.observed.measured if self.observed else NEVER_MEASURED
        if self.observed and regime.status == "ok" and now - self.observed.at > REGIME_MAX_AGE:
            warning = "The regime has not been measured for over an hour"
            regime = replace(regime, status="stale", warnings=(*regime.warnings, warning))
        if (pin := self.active_pin(now)) is None:
            return regime
        if pin.bias:
            regime = replace(regime, bias=pin.bias, bias_source="pin")
        if pin.defcon:
            regime = replace(regime, defcon=pin.defcon, defcon_source="pin")
        if pin.bias and pin.defcon:  # Fully pinned, so the sources' status does not matter.
            regime = replace(regime, status="ok", at=pin.at, warnings=())
        return regime

    def active_pin(self, now: datetime) -> RegimePinned | None:
        return self.pin if self.pin and now < self.pin.until else None


def regime_view(trails: Mapping[str, Iterable[Event]]) -> RegimeView:
    view = RegimeView()
    for event in chain.from_iterable(trails.values()):
        match event:
            case RegimeObserved():
                view = view._replace(observed=event)
            case RegimePinned():
                view = view._replace(pin=event)
            case RegimeUnpinned():
                view = view._replace(pin=None)
    return view


def show_regime(regime: Regime) -> str:
    """The regime in a few words, with any warning first."""
    warning = {"ok": "", "stale": "STALE: ", "unavailable": "NOT MEASURED: "}[regime.status]
    vix = "" if regime.vix is None else f", VIX {regime.vix:.1f}"
    return f"{warning}{regime.bias}, DEFCON {regime.defcon}{vix}"
