"""The `verdicts` stream: the gates' verdict on each alert."""

from datetime import date

from shared.events.alerts import Breaker, Signal
from shared.events.base import Direction, Event, SignalId, Time
from shared.events.regime import Regime

# Their tickers get a daily record of their volatility. Kept apart, so that a flood of rejected
# alerts does not push out the admitted ones.
ADMISSIONS_TRAIL, REJECTIONS_TRAIL = "@admissions", "@rejections"
BREAKERS_TRAIL = "@breakers"
HALTED = "halted"  # The gate that stops every idea while the desk is halted.


def day_trail(day: date) -> str:
    """The trail of one day's admissions, read by the duplicate and daily cap gates."""
    return f"@day/{day}"


def rejections_trail(ticker: str, direction: Direction) -> str:
    """The trail on which a review finds the rejected signal that the trader means."""
    return f"@rejected/{ticker}_{direction}"


class Verdict(Event, frozen=True, kw_only=True):
    """Any answer of the gatekeeper, with the regime that was in force."""

    stream = "verdicts"
    gap_trails = ("@day/",)

    regime: Regime
    rules_id: str | None = None  # The version of the rules. None in older events and backtests.


class SignalVerdict(Verdict, frozen=True, kw_only=True):
    signal: Signal

    @property
    def subject(self) -> str:
        return self.signal.id


class SignalAdmitted(SignalVerdict, frozen=True, kw_only=True, tag="signal.admitted.v1"):
    """A signal passed every gate and counts against the day's cap, or is an override."""

    day: date
    expires_at: Time

    @property
    def trails(self) -> tuple[str, ...]:
        counted = () if self.signal.override else (day_trail(self.day),)
        return (self.subject, *counted, ADMISSIONS_TRAIL)


class SignalRejected(SignalVerdict, frozen=True, kw_only=True, tag="signal.rejected.v1"):
    """A gate stopped a signal."""

    gate: str
    reason: str

    @property
    def trails(self) -> tuple[str, ...]:
        if self.signal.override:  # The next review should find the alert, and not this one.
            return (self.subject,)
        of_idea = rejections_trail(self.signal.ticker, self.signal.direction)
        return (self.subject, of_idea, REJECTIONS_TRAIL)


class WhaleRouted(SignalVerdict, frozen=True, kw_only=True, tag="whale.routed.v1"):
    """A whale alert was held back from the committee until the trader confirms it."""


class BreakerStored(Verdict, frozen=True, kw_only=True, tag="breaker.stored.v1"):
    """A circuit breaker was kept as context for later signals."""

    signal_id: SignalId
    breaker: Breaker

    @property
    def subject(self) -> str:
        return self.signal_id

    @property
    def trails(self) -> tuple[str, ...]:
        return (self.subject, BREAKERS_TRAIL)
