"""Finds entry files and turns them into entries."""

import hashlib
import json
import re
import stat
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from tracekb._cache import cached, stamp_of
from tracekb._entries.body import MAX_ENTRY_BYTES, decode_entry, parse_entry
from tracekb._entries.bundled import bundled_folder
from tracekb._entries.model import REPRODUCE, Entry
from tracekb._entries.notes import Note
from tracekb._entries.signature import Signature
from tracekb._errors import EntryError
from tracekb._folders import visible_files

ID = re.compile(r"[^\W_][\w.-]*")
_ENTRY_NAME = re.compile(r"(?is)(?!readme\.md$).+\.md")
RECORD_NAME = "reproduced.json"
# The area of an entry that lies directly in a team's folder.
DEFAULT_AREA = "team"


class EntryFile(NamedTuple):
    id: str
    area: str
    path: str
    data: bytes = b""


# A file's id, area and path, and what it says.
_Parsed = tuple[tuple[str, str, str], dict[str, Any]]


def entry_paths(folder: Path) -> list[Path]:
    """The entry files under a folder. Hidden files and READMEs are not entries."""
    if not folder.is_dir():
        raise EntryError(str(folder), None, "is not a folder of entries" if folder.exists() else "no such folder")
    try:
        paths = visible_files(folder)
    except OSError as error:
        raise EntryError(str(error.filename), None, f"cannot be read: {error.strerror}") from None
    return sorted((path for path in paths if _ENTRY_NAME.fullmatch(path.name)), key=str)


def read_entry_file(path: Path, folder: Path, taken: Mapping[str, EntryFile | Entry]) -> EntryFile:
    """`taken` holds what has been read of the same folder, by id."""
    id_, name = path.stem, str(path)
    if not ID.fullmatch(id_):
        raise EntryError(name, 1, "the file's name is the entry's id: use letters, digits and hyphens")
    try:
        # Opening a named pipe would wait for a writer.
        if not stat.S_ISREG((status := path.stat()).st_mode):
            raise EntryError(name, None, "is not a regular file")
        with path.open("rb") as file:
            data = file.read(min(status.st_size, MAX_ENTRY_BYTES) + 1)
    except OSError as error:
        raise EntryError(name, None, f"cannot be read: {error.strerror}") from None
    if id_ in taken:
        raise EntryError(name, 1, f"the id {id_} is already taken by {taken[id_].path}")
    inside = path.parts[len(folder.parts) : -1]
    return EntryFile(id_, inside[0] if inside else DEFAULT_AREA, name, data)


def read_folder(folder: Path) -> list[EntryFile]:
    files: dict[str, EntryFile] = {}
    for path in entry_paths(folder):
        file = read_entry_file(path, folder, files)
        files[file.id] = file
    return list(files.values())


def parse_file(file: EntryFile) -> dict[str, Any]:
    text = decode_entry(file.data, file.path)
    return {**parse_entry(text, file.path), "_digest": section_digest(text)}


def make_entry(file: EntryFile, fields: Mapping[str, Any], record: Mapping[str, Any]) -> Entry:
    rest = dict(fields)
    sections = rest.pop("sections")
    signatures = tuple(map(Signature._make, rest.pop("signatures")))
    notes = tuple(map(Note._make, rest.pop("notes")))
    run = record.get(file.id)
    is_current = run is not None and run["section"] == section_digest(sections.get(REPRODUCE, ""))
    return Entry(
        id=file.id,
        area=file.area,
        path=file.path,
        sections=MappingProxyType(sections),
        reproduced_with=MappingProxyType(run["versions"] if run and is_current else {}),
        _signatures=signatures,
        _notes=notes,
        _command=rest.pop("command"),
        **rest,
    )


def section_digest(text: str) -> str:
    """Ties a record of a reproduction to the section that was run."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def load_entries(folders: Sequence[Path]) -> list[Entry]:
    """The bundled entries, with each folder laid over them in turn."""
    record_path = bundled_folder() / RECORD_NAME
    record = json.loads(record_path.read_bytes()) if record_path.exists() else {}
    parsed = [_parsed_bundled(), *map(_parsed, folders)]
    files = ((EntryFile(*names), fields) for own in parsed for names, fields in own)
    return list({file.id: make_entry(file, fields, record) for file, fields in files}.values())


def version_of(entries: Iterable[Entry]) -> str:
    """A hash of what the entries say, whatever their line ends and wherever they lie."""
    return hashlib.sha256(" ".join(entry.id + entry._digest for entry in entries).encode()).hexdigest()[:8]


def _parsed_bundled() -> list[_Parsed]:
    """Reading hundreds of files only to find that they have not changed would be a tenth of the command's time."""
    folder = bundled_folder()
    return cached("bundled", [stamp_of(folder, ".md")], lambda: _parse_all(read_folder(folder)))


def _parsed(folder: Path) -> list[_Parsed]:
    files = read_folder(folder)
    return cached("entries", (repr(file).encode() for file in files), lambda: _parse_all(files))


def _parse_all(files: list[EntryFile]) -> list[_Parsed]:
    return [((file.id, file.area, file.path), parse_file(file)) for file in files]
