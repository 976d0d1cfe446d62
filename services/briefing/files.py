"""Saves briefings in the `briefings` folder, atomically."""

from datetime import date
from pathlib import Path

from shared.core.files import make_data_dir, write_atomically


def path_of(data_dir: Path, day: date) -> Path:
    return data_dir / "briefings" / f"morning_{day}.md"


def save(data_dir: Path, day: date, text: str, earlier_suffix: str | None) -> None:
    """Each event is reported only once, so keep the same day's earlier briefing under a suffix."""
    path = path_of(data_dir, day)
    make_data_dir(data_dir)
    path.parent.mkdir(exist_ok=True)
    if (
        earlier_suffix
        and path.exists()
        and not (kept := path.with_stem(f"{path.stem}_{earlier_suffix}")).exists()
    ):
        write_atomically(kept, path.read_bytes())
    write_atomically(path, text.encode())
    write_atomically(path.with_name("latest.md"), text.encode())
