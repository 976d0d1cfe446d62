"""The user's task and reference documents. `docs/reference/research.md` gives the rules."""

from services.research.materials.excerpts import passages
from services.research.materials.intake import read_manifest, take_in, text_of
from services.research.materials.manifest import Document, Manifest, Task, Unread
from services.research.materials.routing import routed

__all__ = [
    "Document",
    "Manifest",
    "Task",
    "Unread",
    "passages",
    "read_manifest",
    "routed",
    "take_in",
    "text_of",
]
