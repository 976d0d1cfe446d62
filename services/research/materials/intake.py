"""Store and read intakes: copies of a user's folder, in the data folder that workers share."""

import hashlib
import re
import tempfile
from collections.abc import Container
from itertools import count
from pathlib import Path

import msgspec

from services.research.materials.excerpts import summary_of
from services.research.materials.folder import MANIFEST, ORIGINALS, PROCESSED, read_folder
from services.research.materials.manifest import Document, Manifest
from services.research.materials.routing import kinds_of
from shared.core.errors import UserError
from shared.core.files import write_if_changed
from shared.formats.text import one_line


def store_intake(folder: Path, data_dir: Path) -> str:
    """Store a folder's task and documents. The same contents always get the same id."""
    contents = read_folder(folder)
    files = {Path("task.md"): contents.task.text.encode()}
    documents: dict[str, Document] = {}
    for name, data, text in contents.originals:
        key = _unused_id(name, documents)
        documents[key] = Document(key, name, kinds_of(name, text), summary_of(text), len(text))
        files[ORIGINALS / f"{key}{Path(name).suffix.lower()}"] = data
        files[PROCESSED / f"{key}.txt"] = text.encode()
    manifest = Manifest(contents.task, tuple(documents.values()), tuple(contents.unread))
    files[MANIFEST] = msgspec.json.format(msgspec.json.encode(manifest))
    digests = b"".join(hashlib.sha256(data).digest() for data in files.values())
    intake = hashlib.sha256(digests).hexdigest()[:12]
    _store(files, data_dir / "intakes" / intake)
    return intake


def read_manifest(data_dir: Path, intake: str) -> Manifest:
    try:
        return msgspec.json.decode(_read(data_dir, intake, MANIFEST), type=Manifest)
    except msgspec.DecodeError:
        raise UserError(f"intake {intake} is damaged: give its folder again") from None


def text_of(data_dir: Path, intake: str, document_id: str) -> str:
    if not re.fullmatch(r"[a-z0-9-]{1,80}", document_id):
        raise UserError(f"there is no document {one_line(document_id)}")
    return _read(data_dir, intake, PROCESSED / f"{document_id}.txt").decode(errors="replace")


def _read(data_dir: Path, intake: str, relative: Path) -> bytes:
    if not re.fullmatch(r"[0-9a-f]{12}", intake):
        raise UserError(f"{one_line(intake)} is not an intake's id")
    try:
        return (data_dir / "intakes" / intake / relative).read_bytes()
    except OSError as error:
        raise UserError(
            f"{relative.name} of intake {intake} cannot be read in this data folder "
            f"({error.strerror}): `committee research --intake DIR` stores it"
        ) from None


def _unused_id(name: str, used: Container[str]) -> str:
    stem = "-".join(re.findall(r"[a-z0-9]+", Path(name).stem.lower()))[:60] or "document"
    candidates = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(each for each in candidates if each not in used)


def _store(files: dict[Path, bytes], target: Path) -> None:
    """Create an intake atomically. If it already exists, rewrite its files to repair it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".draft-") as scratch:
        draft = Path(scratch) / target.name
        _write(files, draft)
        try:
            draft.rename(target)
        except OSError:
            _write(files, target)


def _write(files: dict[Path, bytes], folder: Path) -> None:
    for relative, data in files.items():
        write_if_changed(folder / relative, data)
