"""The members of zip and tar archives, one after another. Nothing is written to disk."""

import io
import posixpath
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from tracekb._errors import InputTooLargeError
from tracekb._folders import natural_order
from tracekb._reading.ledger import Ledger, UnreadableError, size_in_words
from tracekb._reading.members import is_wanted, repeated_steps
from tracekb._reading.streams import CHUNK_BYTES, ChunkReader

# A member's name as a diagnosis shows it, and its bytes.
Member = tuple[str, Iterator[bytes]]

# Formats that are zip files inside, by a member that gives them away.
_NOT_ARCHIVES = {
    "a checkpoint": r"model\.weights\.h5",
    "a document or a package": r"\[Content_Types\]\.xml|META-INF/MANIFEST\.MF|[^/]*\.dist-info/WHEEL",
}
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, OverflowError, RuntimeError)
_TAR_ERRORS = (tarfile.TarError, ValueError, OverflowError, IndexError, RecursionError)
# `tarfile` holds a header in memory whatever size it claims. This has room for the longest path, twice.
_TAR_HEADER_BYTES = 12 << 10
_NAME_LENGTH = 500


def zip_members(
    file: IO[bytes] | None, chunks: Iterator[bytes], name: str, prefix: str, ledger: Ledger
) -> Iterator[Member]:
    """A zip lists its members at its end, so it is held in memory unless `file` can seek."""
    if file is None:
        file = io.BytesIO()
        for chunk in chunks:
            file.write(chunk)
            ledger.check_held(file.tell(), name, "a zip that is piped or inside another archive")
    if isinstance(file, io.BytesIO):
        # Counted before the list is parsed, which takes ten times its size in memory.
        ledger.check_members(file.getvalue().count(b"PK\x01\x02"), name)
    try:
        archive = zipfile.ZipFile(file)
    except _ZIP_ERRORS:
        raise UnreadableError(name, "is a zip archive or a checkpoint that is corrupt or cut off") from None
    members = [member for member in archive.infolist() if not member.filename.endswith("/")]
    by_path = {member.filename: member for member in members}
    for kind, pattern in _NOT_ARCHIVES.items():
        if any(re.fullmatch(pattern, path) for path in by_path):
            raise UnreadableError(name, f"is {kind}, not a log")
    # A run's own folder may hold a `data.pkl` too, but not PyTorch's `version` beside it.
    if any(path.endswith("data.pkl") and path.removesuffix("data.pkl") + "version" in by_path for path in by_path):
        raise UnreadableError(name, "is a checkpoint, not a log")
    ledger.count_members(len(members), sum(member.file_size for member in members), name)

    def start_of(path: str) -> bytes:
        with suppress(UnreadableError):
            return next(_zipped(archive, by_path[path], path), b"")
        return b""

    repeated = repeated_steps(by_path, start_of)
    for member in sorted(members, key=lambda member: natural_order(member.filename[:_NAME_LENGTH])):
        path = _path(member.filename)
        if stat.S_ISLNK(member.external_attr >> 16):
            ledger.pass_over(prefix + path, "is a link")
        elif member.filename not in repeated and is_wanted(path, prefix + path, ledger):
            yield prefix + path, _zipped(archive, member, prefix + path)


def _zipped(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> Iterator[bytes]:
    if member.flag_bits & 1:
        raise UnreadableError(name, "is encrypted")
    # `zipfile` unpacks the rare other methods with no bound on memory.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise UnreadableError(name, "is zipped with another method than deflate")
    try:
        with archive.open(member) as file:
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")
    except _ZIP_ERRORS:
        raise UnreadableError(name, "is corrupt") from None


class _TarFile(ChunkReader):
    """Refuses to be read past `allowed`. Zeros follow its end, since `tarfile` drops a block that it cannot fill."""

    def __init__(self, chunks: Iterator[bytes], name: str) -> None:
        super().__init__(self._padded(chunks))
        self._name = name
        self.size = self._position = 0
        self.allowed = CHUNK_BYTES

    def _padded(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self.size += len(chunk)
            yield chunk
        yield bytes(CHUNK_BYTES + tarfile.RECORDSIZE)

    def read(self, size: int = -1) -> bytes:
        data = super().read(size) or b""
        self._position += len(data)
        if self._position > self.allowed:
            limit = size_in_words(_TAR_HEADER_BYTES)
            raise InputTooLargeError(f"{self._name} is past the limit of {limit} of tar headers for each member")
        return data


def tar_members(chunks: Iterator[bytes], name: str, prefix: str, ledger: Ledger) -> Iterator[Member]:
    """Each member is read before the next is asked for."""
    file = _TarFile(chunks, name)
    paths: set[str] = set()
    links: dict[str, str] = {}
    is_whole = False
    with suppress(*_TAR_ERRORS), tarfile.open(fileobj=file, mode="r|", encoding="utf-8", errors="replace") as archive:
        while (member := archive.next()) and member.size >= 0:
            # Each would keep a copy of the archive's own headers.
            member.pax_headers = {}
            ledger.count_members(1, member.size, name)
            file.allowed += member.size + _TAR_HEADER_BYTES
            paths.add(path := _path(member.name))
            if member.issym():
                links[path] = _path(posixpath.join(posixpath.dirname(path), member.linkname))
            elif member.isreg() and is_wanted(path, prefix + path, ledger):
                yield prefix + path, _tarred(archive, member)
        # `tarfile` takes a damaged header for the end. After the true end come only zeros.
        rest = archive.fileobj.read(2 * tarfile.RECORDSIZE)
        is_whole = archive.offset < file.size and not rest.strip(b"\0")
    if not is_whole:
        ledger.warn(name, "is a damaged or cut-off tar archive, and was read as far as it goes")
    for path, target in links.items():
        if target not in paths:
            ledger.pass_over(prefix + path, "is a link to a file outside the archive")


def _tarred(archive: tarfile.TarFile, member: tarfile.TarInfo) -> Iterator[bytes]:
    # A cut is reported when the next member is asked for.
    with suppress(*_TAR_ERRORS):
        if file := archive.extractfile(member):
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")


def _path(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/")).lstrip("/")[-_NAME_LENGTH:]
