"""Keeps an alarm in the data folder until Redis can store it."""

from contextlib import suppress
from pathlib import Path

import msgspec

from shared.core.files import create_atomically, read_saved
from shared.events.alarms import AlarmRaised


class OutageFile:
    """Of the processes that share the folder, the one that creates the file sends the alarm."""

    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / ".redis-away"
        self._in_memory: AlarmRaised | None = None  # A full disk may be why Redis is down.

    def claim(self, alarm: AlarmRaised, *, fall_back_to_memory: bool) -> bool:
        if self.read():
            return False
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            create_atomically(self._path, msgspec.json.encode(alarm))
        except FileExistsError:
            return False
        except OSError:
            self._in_memory = alarm if fall_back_to_memory else None
            return fall_back_to_memory
        return True

    def read(self) -> AlarmRaised | None:
        return read_saved(self._path, AlarmRaised) or self._in_memory

    def delete(self) -> None:
        self._in_memory = None
        with suppress(OSError):
            self._path.unlink()
