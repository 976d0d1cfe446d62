"""What other code stored is rebuilt, so nobody has to remember to raise a version number."""

import zlib
from functools import cache
from pathlib import Path


def source_checksum(*packages: str) -> int:
    """Of these packages of `shared`. Call it at import, since an upgrade replaces the files."""
    return zlib.crc32(b"".join(_checksum(name).to_bytes(4) for name in packages))


@cache
def _checksum(package: str) -> int:
    paths = sorted((Path(__file__).parents[1] / package).rglob("[!.]*.py"))
    return zlib.crc32(b"".join(path.read_bytes() for path in paths))
