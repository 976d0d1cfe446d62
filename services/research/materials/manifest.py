"""The manifest of an intake: its task, its documents, and the files that were not read."""

from typing import Literal

from shared.events.base import Record
from shared.events.research import Objective

Kind = Literal[
    "industry", "risk", "insiders", "competitors", "earnings", "filing", "model", "technical"
]


class Task(Record, frozen=True):
    """The text of `task.md`, and the fields parsed from it."""

    text: str = ""
    question: str = ""
    objective: Objective | None = None
    constraints: tuple[str, ...] = ()
    non_goals: tuple[str, ...] = ()


class Document(Record, frozen=True):
    """A file that was read."""

    id: str  # Derived from the name, so that logs are readable.
    name: str
    kinds: tuple[Kind, ...]
    summary: str  # A verbatim excerpt.
    chars: int


class UnreadFile(Record, frozen=True):
    """A file, or some pages of one, that no agent will see."""

    name: str
    cause: str


class Manifest(Record, frozen=True):
    """An intake's inventory."""

    task: Task = Task()
    documents: tuple[Document, ...] = ()
    unread: tuple[UnreadFile, ...] = ()
