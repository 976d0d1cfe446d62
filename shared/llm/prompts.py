"""Prompts are files: ours, unless the trader has put one of the same name in their folder."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from shared.core.errors import UserError
from shared.core.files import read_text

MAX_PROMPT_BYTES = 32 * 1024


class Prompt(NamedTuple):
    text: str
    hash: str  # Of the text, so the same however the file was saved.

    def then(self, other: "Prompt") -> "Prompt":
        """The two as one, such as ground rules and an agent's own. Its hash names both."""
        return Prompt(f"{self.text}\n\n{other.text}", f"{self.hash}+{other.hash}")


def load_prompt(name: str, packaged: Path, overrides: Path) -> Prompt:
    """Read `<name>.md` from the folder `overrides` if it is there, or else from `packaged`."""
    own = overrides / f"{name}.md"
    try:
        path = own if own.is_symlink() or own.exists() else packaged / own.name
    except OSError as error:
        raise UserError(f"{own} cannot be read: {error.strerror}") from None
    if not (text := read_text(path, MAX_PROMPT_BYTES).strip()):
        raise UserError(f"{path} is empty: delete it to use the built-in prompt")
    return Prompt(text, hashlib.sha256(text.encode()).hexdigest()[:12])
