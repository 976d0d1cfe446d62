"""Decide when a claim is verified, and verify each on its own, without its author's reasoning."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from services.research import prompt_inputs
from services.research.claims import Claim
from services.research.evidence import Evidence, check_claim
from services.research.llm import VERIFIER
from services.research.reply_types import ClaimKind, Verdict
from services.research.run_context import Run
from services.research.text_checks import figures_in
from shared.api.jobs import report_progress
from shared.core.tasks import gather_or_cancel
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


class _Group(NamedTuple):
    """Claims with the same text and evidence, which share one result."""

    claims: list[Claim]
    evidence: list[Evidence]


async def verify(run: Run, claims: Sequence[Claim], *, is_final: bool) -> None:
    """Verify claims in order while calls remain. A final check fact-checks any that are left."""
    unchecked = list({claim.id: claim for claim in claims if claim.result is None}.values())
    if not unchecked:
        return
    part = run.part("verifier" if is_final else "triggered checks")
    await report_progress(run.step, part, "started")
    calls, skip_reason = run.llm.calls_left(is_final=is_final), run.llm.skip_reason()
    calls = calls if is_final else max(0, calls - 1)  # The synthesiser comes next.
    groups = await _group(run, unchecked)

    def set_result(group: _Group, verdict: Verdict | None, why: str) -> None:
        result = check_claim(group.claims[0].text, group.evidence, run.plan.today, verdict, why)
        for claim in group.claims:
            claim.result = result

    async def ask(group: _Group) -> None:
        prompt = prompt_inputs.for_verifier(run.plan, group.claims[0].text, group.evidence)
        name = f"{'last check' if is_final else 'check'} of {group.claims[0].id}"
        answer = await run.llm.ask(name, VERIFIER, prompt, Verdict, is_final=is_final)
        if answer.reply or is_final:  # Otherwise the final check tries again.
            set_result(group, answer.reply, f"the verifier gave no verdict, as {answer.failure}")

    await gather_or_cancel(ask, [group for group in groups if group.evidence][:calls])
    for group in groups:
        if group.claims[0].result is None and (is_final or not group.evidence):
            set_result(group, None, skip_reason)
    run.state.refute_repeats()
    verified = sum(claim.is_verified for claim in unchecked)
    failed = sum(claim.has_failed for claim in unchecked)
    note = f"{verified} of {len(unchecked)} verified, {failed} withdrawn"
    await report_progress(run.step, part, "done", note)


async def _group(run: Run, claims: Sequence[Claim]) -> list[_Group]:
    groups: dict[tuple[str, frozenset[Evidence]], _Group] = {}
    for claim in claims:
        evidence = await run.store.evidence_for_claim(claim.text, claim.id, claim.seat)
        key = claim.text, frozenset(evidence)
        groups.setdefault(key, _Group([], evidence)).claims.append(claim)
    return list(groups.values())
