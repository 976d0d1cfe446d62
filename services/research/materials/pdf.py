"""Extract a PDF's text in a child process, since a small file can decompress to any size."""

import io
import json
import resource
import subprocess
import sys
from contextlib import suppress

MAX_PAGES = 500
MAX_SECONDS = 60
MAX_MEMORY_MIB = 512


class Unreadable(Exception):
    """A file cannot be read. The message gives the reason, and the caller adds the name."""


def pages_of(data: bytes, max_chars: int) -> list[str]:
    """Return each page's text, stopping at the page that passes `max_chars`."""
    command = [sys.executable, "-P", __file__, str(max_chars)]
    try:
        child = subprocess.run(command, input=data, capture_output=True, timeout=MAX_SECONDS)
    except subprocess.TimeoutExpired:
        raise Unreadable(f"it was not read within the limit of {MAX_SECONDS} s") from None
    if child.returncode:
        raise Unreadable(
            f"the PDF reader crashed, perhaps at its {MAX_MEMORY_MIB} MiB memory limit"
        )
    answer: list[str] | str = json.loads(child.stdout)
    if isinstance(answer, str):
        raise Unreadable(answer)
    return answer


def _extract(data: bytes, max_chars: int) -> list[str] | str:
    """Return the pages, or an error message."""
    from pypdf import PdfReader
    from pypdf.errors import LimitReachedError

    try:
        reader = PdfReader(io.BytesIO(data))
        if reader.is_encrypted and not reader.decrypt(""):
            return "it is encrypted: save a copy with no password"
        if len(reader.pages) > MAX_PAGES:
            return f"it has {len(reader.pages):,} pages, over the limit of {MAX_PAGES}"
        pages = []
        for page in reader.pages:
            pages.append(page.extract_text()[: max_chars + 1])
            if (max_chars := max_chars - len(pages[-1])) < 0:
                break
        return pages
    except (MemoryError, LimitReachedError):
        return "it unpacks to more than can safely be held in memory"
    except Exception:  # A damaged file can make the parser raise anything.
        return "it is damaged, or is not a PDF"


def _main() -> None:
    # The limit on CPU ends a child whose parent was killed.
    limits = {resource.RLIMIT_AS: MAX_MEMORY_MIB << 20, resource.RLIMIT_CPU: MAX_SECONDS + 5}
    for kind, limit in limits.items():
        with suppress(ValueError, OSError):  # A lower limit may be set, or macOS may refuse.
            resource.setrlimit(kind, (limit, limit))
    json.dump(_extract(sys.stdin.buffer.read(), int(sys.argv[1])), sys.stdout)


if __name__ == "__main__":
    _main()
