"""Creates the data folder."""

from pathlib import Path

from shared.core.errors import UserError


def make_data_dir(path: Path) -> None:
    """Create the folder, readable by its owner alone."""
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"the data folder {path} cannot be made: {error.strerror}") from None
