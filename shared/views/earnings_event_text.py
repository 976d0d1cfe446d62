"""One line of text for each event of an earnings study."""

from shared.events.base import Event
from shared.events.earnings_studies import (
    AttributionDue,
    BundleAssembled,
    FilingsDue,
    QuarterAttributed,
    QuarterMeasured,
    QuarterPredicted,
    QuarterSkipped,
)


def describe_study_event(event: Event) -> str | None:
    match event:
        case QuarterMeasured():
            return f"{event.release.accession} moved the price {event.move.pct:+.1f}%"
        case QuarterSkipped():
            return f"{event.release.accession} is unfinished: {event.reason}"
        case BundleAssembled():
            return "Context gathered for the predictor"
        case QuarterPredicted():
            return f"{event.release.accession} is predicted {event.prediction.direction}"
        case QuarterAttributed():
            return f"{event.release.accession} is attributed"
        case AttributionDue():
            return f"Time to attribute {event.release.accession}"
        case FilingsDue():
            return "Check for new filings"
    return None
