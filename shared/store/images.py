"""Charts and screenshots, kept in the data folder under their hash. Events hold only the name."""

import hashlib
import io
import re
from pathlib import Path

from shared.core.errors import Outage, UserError
from shared.core.files import write_atomically
from shared.events.base import IMAGE_PATTERN

MAX_IMAGE_BYTES = 10 * 1024 * 1024
TOO_LARGE = "the image is over 10 MiB"
MAX_PIXELS = 50_000_000  # Of all its frames together.

_TOO_MANY_PIXELS = "the image has over 50 million pixels, counting every frame"
_DAMAGED = "the image is cut off or damaged"
_KINDS = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "jpg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF.{4}WEBP",
}


class Images:
    """Its methods block, so a worker calls them in a thread."""

    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir / "images"

    def save(self, data: bytes) -> str:
        """Store an image that decodes, and return its name. Its bytes decide its format."""
        if len(data) > MAX_IMAGE_BYTES:
            raise UserError(TOO_LARGE)
        kind = next((k for k, start in _KINDS.items() if re.match(start, data, re.DOTALL)), None)
        if kind is None:
            raise UserError("the file is not a PNG, JPEG, GIF or WebP image")
        _check_decodes(data, kind)
        name = f"{hashlib.sha256(data).hexdigest()}.{kind}"
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(self._folder / name, data)
        except OSError as error:
            raise Outage(f"images cannot be saved in {self._folder}: {error.strerror}") from error
        return name

    def load(self, name: str) -> bytes | None:
        """None if it is not on this machine."""
        try:
            return (self._folder / name).read_bytes() if re.match(IMAGE_PATTERN, name) else None
        except OSError:
            return None


def _check_decodes(data: bytes, kind: str) -> None:
    from PIL import Image, ImageSequence

    try:
        with Image.open(io.BytesIO(data)) as image:
            image.verify()  # A PNG's checksums and its end, which decoding does not check.
        with Image.open(io.BytesIO(data)) as image:
            pixels = 0
            # A JPEG's further frames are a camera's extras, which no browser shows.
            for frame in [image] if kind == "jpg" else ImageSequence.Iterator(image):
                if (pixels := pixels + frame.width * frame.height) > MAX_PIXELS:
                    raise Image.DecompressionBombError
                frame.load()
    except Image.DecompressionBombError:
        raise UserError(_TOO_MANY_PIXELS) from None
    except Exception:  # Pillow's decoders raise many types.
        raise UserError(_DAMAGED) from None
    if kind == "gif" and not data.rstrip(b"\0\r\n").endswith(b"\0;"):  # Cut between two frames.
        raise UserError(_DAMAGED)
