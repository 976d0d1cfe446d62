"""Decide when a claim is verified, and verify each on its own, without its author's reasoning."""

from collections.abc import Collection, Mapping, Sequence

from services.research import prompt_inputs
from services.research.claims import NO_EVIDENCE, CheckResult, Claim
from services.research.llm import VERIFIER
from services.research.reply_types import ClaimKind, Verdict
from services.research.run_context import Run
from shared.api.jobs import report_progress
from shared.core.tasks import gather_or_cancel
from shared.events.citations import Statement
from shared.events.research import Check, Specialist
from shared.llm.typed_figures import has_figure
from shared.views.research_report import quotation

# These three are also checked on any fact or figure.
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
    return "it states a fact" if claim.kind == "fact" or has_figure(claim.typed) else None


def judge(claim: Claim, verdict: Check, deciding: Sequence[Statement]) -> CheckResult:
    """A verdict counts only if it names its evidence, and support must be what the claim cites."""
    if verdict == "contradicted" and deciding:
        return CheckResult(verdict, "; ".join(map(quotation, deciding)))
    if verdict == "verified" and set(deciding) & set(claim.point.facts):
        return CheckResult(verdict, "A model judged that the evidence supports the claim.")
    return CheckResult("unverifiable", "The verifier did not find that the evidence supports it.")


async def verify(run: Run, claims: Sequence[Claim], *, is_final: bool) -> None:
    """Verify claims in order while calls remain. A final check marks the rest unchecked."""
    unchecked = list({claim.id: claim for claim in claims if claim.result is None}.values())
    if not unchecked:
        return
    part = run.part("verifier" if is_final else "triggered checks")
    await report_progress(run.step, part, "started")
    calls, skip_reason = run.llm.calls_left(is_final=is_final), run.llm.skip_reason()
    calls = calls if is_final else max(0, calls - 1)  # The synthesiser comes next.
    groups: dict[object, list[Claim]] = {}  # Repeats share one call.
    for claim in unchecked:
        if claim.point.facts == (NO_EVIDENCE,):
            claim.result = CheckResult("unverifiable", "There is no data or document to check.")
        else:
            groups.setdefault(claim.identity, []).append(claim)

    async def ask(group: list[Claim]) -> None:
        first = group[0]
        prompt = prompt_inputs.for_verifier(run.plan, first, await run.store.for_claim(first))
        name = f"{'last check' if is_final else 'check'} of {first.id}"
        answer = await run.llm.ask(name, VERIFIER, prompt, Verdict, is_final=is_final)
        for claim in group:
            if reply := answer.reply:
                claim.result = judge(claim, reply.verdict, prompt.cited(reply.facts))
            elif is_final:  # Otherwise the final check tries again.
                claim.result = CheckResult("unverifiable", f"Not checked: {answer.failure}.")

    await gather_or_cancel(ask, list(groups.values())[:calls])
    for claim in unchecked if is_final else ():
        claim.result = claim.result or CheckResult("unverifiable", f"Not checked: {skip_reason}.")
    run.state.refute_repeats()
    verified = sum(claim.is_verified for claim in unchecked)
    failed = sum(claim.has_failed for claim in unchecked)
    note = f"{verified} of {len(unchecked)} verified, {failed} withdrawn"
    await report_progress(run.step, part, "done", note)
