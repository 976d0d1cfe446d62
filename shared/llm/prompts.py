"""Load prompt files. The trader's own file overrides the built-in one of the same name."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from shared.core.errors import UserError, disk_errors
from shared.core.files import read_text

MAX_PROMPT_BYTES = 32 * 1024


class Prompt(NamedTuple):
    text: str
    hash: str  # Of the decoded text, so the file's encoding does not matter.

    def then(self, other: "Prompt") -> "Prompt":
        """Concatenate two prompts, such as ground rules and a role. The hash includes both."""
        return Prompt(f"{self.text}\n\n{other.text}", f"{self.hash}+{other.hash}")


def load_prompt(name: str, packaged: Path, overrides: Path) -> Prompt:
    """Read `<name>.md` from the folder `overrides` if it is there, or else from `packaged`."""
    own = overrides / f"{name}.md"
    with disk_errors(f"{own} cannot be read"):
        path = own if own.is_symlink() or own.exists() else packaged / own.name
    if not (text := read_text(path, MAX_PROMPT_BYTES).strip()):
        raise UserError(f"{path} is empty: delete it to use the built-in prompt")
    return Prompt(text, hashlib.sha256(text.encode()).hexdigest()[:12])
