"""The `regime` stream: the market's bias and stress, as measured or as pinned by the trader."""

from typing import Literal

from shared.events.base import Event, Record, Status, Time

Bias = Literal["TORO_MAJOR", "TORO_MINOR", "NEUTRAL", "URSA_MINOR", "URSA_MAJOR"]
Defcon = Literal["GREEN", "YELLOW", "ORANGE", "RED"]  # Calmest first.

REGIME_TRAIL = "@regime"
PIN_TRAIL = "@pin"
RULE = "SPY and VIX"  # The source of the desk's own reading.


class Regime(Record, frozen=True, kw_only=True):
    """A bias and a DEFCON level, with where they came from and how far to trust them."""

    bias: Bias
    defcon: Defcon
    bias_source: str
    defcon_source: str
    status: Status
    at: Time | None = None  # When it was measured; None if it never was.
    vix: float | None = None
    warnings: tuple[str, ...] = ()


class Reading(Record, frozen=True, kw_only=True):
    """The last thing that one source said about the regime."""

    source: str
    status: Status
    at: Time | None = None
    bias: Bias | None = None
    defcon: Defcon | None = None
    vix: float | None = None
    score: float | None = None
    factors: dict[str, float | None] = {}
    note: str | None = None


class RegimeObserved(Event, frozen=True, kw_only=True, tag="regime.observed.v1"):
    """The sources were read and weighed."""

    stream = "regime"
    subject = REGIME_TRAIL

    measured: Regime  # Ignores any pin.
    readings: tuple[Reading, ...] = ()
    in_force: tuple[Bias, Defcon]  # With the pin: what the trader was last told.


class RegimePinned(Event, frozen=True, kw_only=True, tag="regime.pinned.v1"):
    """The trader set the bias, DEFCON or both by hand."""

    stream = "regime"
    subject = PIN_TRAIL

    bias: Bias | None = None
    defcon: Defcon | None = None
    until: Time


class RegimeUnpinned(Event, frozen=True, kw_only=True, tag="regime.unpinned.v1"):
    """The trader removed the pin, so the measured regime applies again."""

    stream = "regime"
    subject = PIN_TRAIL
