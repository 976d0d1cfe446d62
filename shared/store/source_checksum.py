"""What other code stored is rebuilt, so nobody has to remember to raise a version number."""

import zlib
from pathlib import Path


def source_checksum(*packages: str) -> int:
    """Of these packages of `shared`. Call it at import, since an upgrade replaces the files."""
    shared = Path(__file__).parents[1]
    paths = sorted(path for name in packages for path in (shared / name).rglob("[!.]*.py"))
    return zlib.crc32(b"".join(path.read_bytes() for path in paths))
