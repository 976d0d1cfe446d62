"""The part of a backtest that no rule changes: which alerts are stored, and the regime at each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from services.context.regime.combine_readings import observe, record
from services.context.regime.readings import poll_sources
from services.context.sources import Sources
from services.context.trader_files import NOT_KEPT
from services.gatekeeper.decide import Alert
from services.ingestor.decide import Arrival, decide
from services.ingestor.parsing.past_alerts import PastAlert
from services.replay.progress import Progress, tracked
from shared.config.settings import Settings
from shared.market.deadlines import without_deadlines
from shared.market.source import Market
from shared.trading.hours import next_close
from shared.views.regime import RegimeView


class Regimes(NamedTuple):
    stored: RegimeView  # What the gates read. A regime that has barely moved is not stored again.
    polled: RegimeView  # What a card shows.


class Past(NamedTuple):
    alerts: list[Alert]  # Oldest first, without resends.
    resent: list[int]  # The lines that the ingestor took for resends.
    regimes: dict[datetime, Regimes]
    last_at: datetime


def past_sources(settings: Settings, market: Market) -> Sources:
    """Today's positions, calendar files and upstream feed say nothing of the past."""
    return Sources(replace(settings, positions_file=NOT_KEPT, calendar_dir=NOT_KEPT), market, None)


async def prepare_past(
    alerts: Sequence[PastAlert], settings: Settings, market: Market, progress: Progress
) -> Past:
    arrivals = [Arrival(each.parsed, "send", each.at.astimezone(UTC)) for each in alerts]
    stored, outcomes = decide(arrivals, {})
    resent = [
        each.line for each, outcome in zip(alerts, outcomes, strict=True) if outcome.duplicate
    ]
    sources, view, regimes = past_sources(settings, market), RegimeView(), {}
    with without_deadlines():
        async for at in tracked(list(_poll_times(arrivals)), "Regime", progress):
            observed = observe(view, await poll_sources(sources, view, at), at)
            polled = RegimeView(observed)
            view = polled if record(view, observed, at) else view
            regimes[at] = Regimes(view, polled)
    received = [each for each in stored if isinstance(each, Alert)]
    return Past(received, sorted(resent), regimes, arrivals[-1].at)


def _poll_times(alerts: Sequence[Arrival]) -> Iterator[datetime]:
    """Each alert's time, and each close between them: a DEFCON level depends on those before it."""
    close = next_close(alerts[0].at)
    for at in dict.fromkeys(each.at for each in alerts):
        while close <= at:
            if close < at:
                yield close.astimezone(UTC)
            close = next_close(close)
        yield at
