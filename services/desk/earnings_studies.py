"""Every earnings study, for the list under Research."""

from shared.events.base import Event
from shared.events.earnings_studies import BundleAssembled, QuarterEvent
from shared.views.earnings_study import Quarter, quarters_of


class Studies:
    def __init__(self) -> None:
        self._trails: dict[str, list[Event]] = {}

    def note(self, event: Event) -> None:
        if isinstance(event, QuarterEvent) and not isinstance(event, BundleAssembled):
            self._trails.setdefault(event.release.ticker, []).append(event)

    def listed(self) -> dict[str, list[Quarter]]:
        """By ticker, the latest release first."""
        found = [(t, each) for t, trail in self._trails.items() if (each := quarters_of(trail))]
        return dict(sorted(found, key=lambda pair: pair[1][-1].release.accepted_at, reverse=True))
