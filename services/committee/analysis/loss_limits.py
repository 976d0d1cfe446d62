"""Concerns from the trader's loss limits."""

from services.committee.analysis.concerns import Concern
from services.committee.evaluation import Evaluation
from shared.events.limits import blocking


def limit_concerns(evaluation: Evaluation) -> list[Concern]:
    """The summary has no figures, because it reaches seats that may not see the book."""
    return [
        Concern(
            "loss_limit",
            each.text,
            f"you are past your {each.label}"
            if each.status == "passed"
            else "your loss limits cannot be checked",
            "a Take would be recorded as an override",
        )
        for each in blocking(evaluation.context.limits)
    ]
