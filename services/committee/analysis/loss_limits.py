"""Concerns from the trader's loss limits."""

from services.committee.analysis.concerns import Concern
from services.committee.evaluation import Evaluation
from shared.events.limits import blocking
from shared.formats.text import join_words


def limit_concerns(evaluation: Evaluation) -> list[Concern]:
    """The summary has no figures, because it reaches seats that may not see the book."""
    if not (limits := blocking(evaluation.context.limits)):
        return []
    passed = join_words([each.label for each in limits if each.status == "passed"])
    summary = f"you are past your {passed}" if passed else "your loss limits cannot be checked"
    text = "; ".join(each.text for each in limits)
    return [Concern("loss_limit", text, summary, "a Take would be recorded as an override")]
