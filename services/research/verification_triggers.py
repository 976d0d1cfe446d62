"""Decide which claims are verified before the synthesis. The rest wait for the final check."""

from collections.abc import Collection, Mapping

from services.research.claims import Claim
from services.research.reply_types import ClaimKind
from services.research.text_checks import figures_in
from shared.events.research import Specialist

# These three are also checked on any figure, whatever kind they say that its claim is.
_AUTOMATIC: Mapping[Specialist, Mapping[ClaimKind, str]] = {
    "inversion": {"kill_criterion": "a kill criterion", "forecast": "a probability"},
    "allocator": {"threshold": "a threshold", "forecast": "an expected return"},
    "fundamental": {"valuation": "a valuation", "forecast": "a target"},
}


def trigger(
    claim: Claim, by_user: Collection[Specialist] = (), *, by_author: bool = False
) -> str | None:
    """Why a claim is verified at once, or None if it can wait."""
    specialist = claim.seat.specialist
    if specialist in by_user:
        return "you asked for it"
    if by_author:
        return "its author asked for it"
    if (kinds := _AUTOMATIC.get(specialist)) is None:
        return None
    if claim.kind in kinds:
        return f"it states {kinds[claim.kind]}"
    return "it states a figure" if figures_in(claim.text) else None
