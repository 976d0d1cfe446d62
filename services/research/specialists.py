"""Hearing one specialist, who may ask once for more before it answers."""

from collections.abc import Sequence
from dataclasses import dataclass

from services.research import prompt_inputs
from services.research.data_sources import Library
from services.research.evidence import Exhibit
from services.research.llm import Asking
from services.research.reply_types import FirstOpinion, Opinion
from services.research.run_plan import Assignment
from services.research.select_specialists import Seat
from shared.llm.prose import is_prose


@dataclass(frozen=True)
class Hearing:
    assignment: Assignment
    library: Library
    asking: Asking

    async def hear(
        self, seat: Seat, name: str, notes: Sequence[str], *, may_ask: bool
    ) -> Opinion | str:
        """Its opinion, or why there is none."""
        papers = await self.library.papers_for(seat)
        if missing := self.library.missing_for(seat):
            notes = [f"Unavailable, and so unknown: {', '.join(missing)}.", *notes]
        topics = self.library.topics_for(seat.specialist)
        has_documents = bool(self.assignment.manifest.documents)
        kind: type[Opinion] = Opinion
        offer = []
        if may_ask and (topics or has_documents):
            kind, offer = FirstOpinion, [prompt_inputs.offer(topics, has_documents=has_documents)]

        sheet = prompt_inputs.for_specialist(self.assignment, seat, papers, [*notes, *offer])
        first = await self.asking.ask(name, seat.specialist, sheet, kind)
        opinions = [first.reply]
        if isinstance(first.reply, FirstOpinion):
            more, told = await self._grant(seat, first.reply)
            if more:
                notes = [*notes, *told, "You now have what you asked for. Give your answer."]
                sheet = prompt_inputs.for_specialist(self.assignment, seat, papers, notes, more)
                second = await self.asking.ask(f"{name}, again", seat.specialist, sheet, Opinion)
                opinions.insert(0, second.reply)
        usable = (o for o in opinions if o and any(is_prose(each.claim) for each in o.findings))
        return next(usable, first.failure or "it gave no finding")

    async def _grant(self, seat: Seat, opinion: FirstOpinion) -> tuple[list[Exhibit], list[str]]:
        more, told = [], []
        for request in opinion.data_requests:
            if exhibit := await self.library.more_data(seat, request):
                more.append(exhibit)
        for name in opinion.document_requests:
            if found := await self.library.whole_document(seat, name):
                exhibit, is_cut = found
                more.append(exhibit)
                if is_cut:
                    told.append("The document was too long, so it is cut to the likeliest parts.")
        return more, told
