"""The objects that every stage of one research run shares."""

from dataclasses import dataclass, field

from services.research.claims import PanelState
from services.research.data_sources import EvidenceStore
from services.research.llm import ResearchLlm
from services.research.run_plan import RunPlan
from shared.bus import Step
from shared.events.jobs import JobRequested


@dataclass
class Run:
    step: Step[JobRequested]
    plan: RunPlan
    llm: ResearchLlm
    store: EvidenceStore
    state: PanelState = field(default_factory=PanelState)
    failures: list[str] = field(default_factory=list)
    round: int = 0

    def part(self, name: str) -> str:
        """Name a step of this round, for its progress events and its recorded answer."""
        return name if self.round == 1 else f"{name}, round {self.round}"
