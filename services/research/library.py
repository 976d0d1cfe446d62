"""Search a run's documents by passage, and count how much of each the specialists read."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from services.research.materials.intake import text_of
from services.research.materials.manifest import Document
from services.research.run_plan import RunPlan
from shared.bus import Step
from shared.core.errors import UserError
from shared.events.citations import Statement
from shared.events.jobs import JobRequested
from shared.formats.passages import Passage, SearchIndex, split_passages
from shared.formats.text import counted


def document_of(statement: Statement) -> str | None:
    """Return the id of the document that a passage is from, or None for any other statement."""
    return statement.id.rpartition("#")[0] or None


class Library:
    """Each search is recorded, so the ids in a resumed run's answers mean the same passages."""

    def __init__(self, step: Step[JobRequested], plan: RunPlan, data_dir: Path) -> None:
        self._step, self._plan, self._data_dir = step, plan, data_dir
        self._passages: dict[str, list[Passage]] = {}
        self._indexed: list[tuple[Document, Passage]] = []  # Every opening comes first.
        self._index = SearchIndex(())
        self._read: set[Statement] = set()
        self.gaps: list[str] = []

    async def open(self) -> None:
        for document in self._plan.manifest.documents:
            try:
                self._passages[document.id] = await asyncio.to_thread(self._split, document)
            except UserError as error:
                self.gaps.append(f"{document.name} could not be opened: {error}")
        await asyncio.to_thread(self._build_index)

    async def search(
        self,
        name: str,
        documents: Sequence[Document],
        query: str,
        count: int,
        *,
        fill: bool = False,
    ) -> list[Statement]:
        """Return the best matches first. With `fill`, the documents' openings follow them."""

        def find() -> list[Statement]:
            wanted = {each.id for each in documents}
            order = chain(self._index.search(query), range(len(self._indexed) if fill else 0))
            found = (self._indexed[index] for index in dict.fromkeys(order))
            return list(islice((_statement(d, p) for d, p in found if d.id in wanted), count))

        if not documents:
            return []
        return await self._step.once(
            f"passages for {name}", lambda: asyncio.to_thread(find), list[Statement]
        )

    def mark_read(self, statements: Iterable[Statement]) -> None:
        self._read.update(statements)

    def reading(self) -> Iterator[str]:
        """Say how much of each document reached a specialist."""
        for document in self._plan.manifest.documents:
            if not (total := len(self._passages.get(document.id, ()))):
                continue
            read = sum(document_of(each) == document.id for each in self._read)
            if read >= total:
                yield f"{document.name}: read in full."
            else:
                yield (
                    f"{document.name}: specialists read {read:,} of {counted(total, 'passage')}, "
                    "chosen by a keyword search of the whole text. They did not see the rest."
                )

    def _build_index(self) -> None:
        documents = self._plan.manifest.documents
        found = ((each, p) for each in documents for p in self._passages.get(each.id, ()))
        self._indexed = sorted(found, key=lambda pair: pair[1].number)
        self._index = SearchIndex(f"{each.name} {p.text}" for each, p in self._indexed)

    def _split(self, document: Document) -> list[Passage]:
        return split_passages(text_of(self._data_dir, self._plan.intake or "", document.id))


def _statement(document: Document, passage: Passage) -> Statement:
    source = f"{document.name}, {passage.place}"
    return Statement(f"{document.id}#{passage.number}", passage.text, source, is_quoted=True)
