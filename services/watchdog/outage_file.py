"""An alarm that Redis cannot be trusted to keep: it waits in the data folder until it can."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

import msgspec

from shared.events.alarms import AlarmRaised


class OutageNote:
    """Of the processes that share the folder, the one that writes the note is the one to speak."""

    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / ".redis-away"
        self._unwritten: AlarmRaised | None = None  # The disk may be why Redis is away.

    def claim(self, alarm: AlarmRaised, *, even_unwritten: bool) -> bool:
        if self.read():
            return False
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._write(alarm)
        except FileExistsError:
            return False
        except OSError:
            self._unwritten = alarm if even_unwritten else None
            return even_unwritten
        return True

    def read(self) -> AlarmRaised | None:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(self._path.read_bytes(), type=AlarmRaised)
        return self._unwritten

    def drop(self) -> None:
        self._unwritten = None
        with suppress(OSError):
            self._path.unlink()

    def _write(self, alarm: AlarmRaised) -> None:
        with tempfile.NamedTemporaryFile(dir=self._path.parent, prefix=".") as draft:
            draft.write(msgspec.json.encode(alarm))
            draft.flush()
            os.fsync(draft.fileno())
            self._path.hardlink_to(draft.name)
