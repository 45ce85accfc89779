"""A cache on disk that makes the command start fast. Losing it, or failing to write it, only costs time."""

import contextlib
import hashlib
import marshal
import os
import sys
import zlib
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

T = TypeVar("T")

# Every edit of an entry leaves a file behind, so only the newest are kept.
KEPT_FILES = 24
_CHECKSUM_BYTES = 4


def cached(kind: str, inputs: Iterable[bytes], build: Callable[[], T]) -> T:
    """What `build` returns, which must be plain values. A file is named for its inputs, so it is never stale."""
    folder = _folder()
    if folder is None:
        return build()
    key = hashlib.sha256(_code_version())
    for item in inputs:
        key.update(len(item).to_bytes(8, "big") + item)
    path = folder / f"{kind}-{key.hexdigest()[:32]}.tracekb"
    with contextlib.suppress(OSError), path.open("rb") as file:
        # Whoosh unpickles parts of its index, so a file that someone else wrote is never read.
        if not hasattr(os, "geteuid") or os.fstat(file.fileno()).st_uid == os.geteuid():
            checksum, payload = file.read(_CHECKSUM_BYTES), file.read()
            if _checksum(key.digest(), payload) == checksum:
                return cast(T, marshal.loads(payload))
    value = build()
    payload = marshal.dumps(value)  # type: ignore[arg-type]
    with contextlib.suppress(OSError):
        _write(path, _checksum(key.digest(), payload) + payload)
    return value


def _checksum(key: bytes, payload: bytes) -> bytes:
    return zlib.crc32(payload, zlib.crc32(key)).to_bytes(_CHECKSUM_BYTES, "big")


def _folder() -> Path | None:
    chosen = os.environ.get("TRACEKB_CACHE")
    if chosen is not None:
        return Path(chosen) if chosen else None
    try:
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tracekb"
    except RuntimeError:
        return None


def stamp_of(folder: Path, suffix: str) -> bytes:
    """Stands for the package's own files without reading them: by size and time, as Python's bytecode does."""
    names = ((parent, name) for parent, _, names in os.walk(folder) for name in names if name.endswith(suffix))
    paths = sorted(f"{parent}/{name}" for parent, name in names if not name.startswith("."))
    return repr((paths, [(stat.st_size, stat.st_mtime_ns) for stat in map(os.stat, paths)])).encode()


@cache
def _code_version() -> bytes:
    return sys.version.encode() + stamp_of(Path(__file__).parent, ".py")


def _write(path: Path, data: bytes) -> None:
    import tempfile

    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    handle, temporary = tempfile.mkstemp(".tracekb", dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(data)
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)
    for old in sorted(path.parent.glob("*.tracekb"), key=lambda file: file.stat().st_mtime)[:-KEPT_FILES]:
        old.unlink()
