"""Checking claims, each alone and apart from its author's argument."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from services.research import prompt_inputs
from services.research.claims import Claim, Ruling
from services.research.data_sources import Library
from services.research.evidence import Exhibit, rule
from services.research.llm import VERIFIER, Asking
from services.research.reply_types import Verdict
from services.research.run_plan import Assignment
from shared.core.tasks import gather_or_cancel


class _Case(NamedTuple):
    """The same words on the same evidence get one ruling, whoever says them."""

    claims: list[Claim]
    evidence: list[Exhibit]

    def close(self, ruling: Ruling | None) -> None:
        for claim in self.claims:
            claim.ruling = ruling


@dataclass(frozen=True)
class Verification:
    assignment: Assignment
    library: Library
    asking: Asking

    async def check(self, claims: Sequence[Claim], *, is_final: bool) -> None:
        """Rule on them in order, while calls last. At the end, the rest get the number checker."""
        calls, why_not = self.asking.calls_left(is_final=is_final), self.asking.why_not()
        calls = calls if is_final else max(0, calls - 1)  # The synthesiser comes next.
        cases = await self._cases(claims)

        async def judge(case: _Case) -> None:
            case.close(await self._ask(case.claims[0], case.evidence, is_final=is_final))

        await gather_or_cancel(judge, [case for case in cases if case.evidence][:calls])
        for case in cases:
            first = case.claims[0]
            if first.ruling is None and (is_final or not case.evidence):
                case.close(rule(first.text, case.evidence, self.assignment.today, None, why_not))

    async def _cases(self, claims: Sequence[Claim]) -> list[_Case]:
        cases: dict[tuple[str, frozenset[Exhibit]], _Case] = {}
        for claim in claims:
            evidence = await self.library.evidence_on(claim.text, claim.id, claim.seat)
            key = claim.text, frozenset(evidence)
            cases.setdefault(key, _Case([], evidence)).claims.append(claim)
        return list(cases.values())

    async def _ask(
        self, claim: Claim, evidence: Sequence[Exhibit], *, is_final: bool
    ) -> Ruling | None:
        """None if the verifier failed, and can be asked again at the end."""
        sheet = prompt_inputs.for_verifier(self.assignment, claim.text, evidence)
        name = f"{'last check' if is_final else 'check'} of {claim.id}"
        answer = await self.asking.ask(name, VERIFIER, sheet, Verdict, is_final=is_final)
        if answer.reply is None and not is_final:
            return None
        silence = f"the verifier gave no verdict, as {answer.failure}"
        return rule(claim.text, evidence, self.assignment.today, answer.reply, silence)
