"""Keeps a running job's output in temporary files, so that it is scanned only if the job fails."""

import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO

from tracekb._reading.job import Job, Log
from tracekb._reading.json_lines import with_records_as_text
from tracekb._reading.own_output import without_own_reports
from tracekb._reading.streams import CHUNK_BYTES

# This much stays in memory, so most jobs touch no disk, and one that fills the disk still has its end diagnosed.
HELD_BYTES = 4 << 20
# Past so many files of this size the second is dropped: the start of the output and its end matter most.
FILE_BYTES, MAX_FILES = 256 << 20, 4
# The disk is the job's too, so a file takes no more than this share of what is free.
_SHARE_OF_DISK = 0.02
# A line that never ends, as a progress bar's, is passed on in pieces of this size.
_LONGEST_LINE = 16 << 10


@dataclass(slots=True)
class _Part:
    """A stretch of the output. Its file has no name, and goes with this object. Without a file it is lost."""

    file: IO[bytes] | None
    room: int = 0
    size: int = 0
    lines: int = 0


class Spool:
    """`on_lines` is told each run of whole lines, and how many came before it."""

    def __init__(self, on_lines: Callable[[bytes, int], None] = lambda *_: None) -> None:
        self._on_lines = on_lines
        self._lock = threading.Lock()
        self._unfinished: dict[int, bytes] = {}
        self._held = bytearray()
        self._parts: list[_Part] = []
        self._lines = 0

    def listen(self, stream: int, data: bytes) -> None:
        """Take some output. Streams are merged by whole lines. It never raises."""
        with self._lock:
            lines, end, rest = (self._unfinished.get(stream, b"") + data).rpartition(b"\n")
            if len(rest) > _LONGEST_LINE:
                end, rest = end + rest, b""
            self._unfinished[stream] = rest
            self._held += lines + end
            # A bar's last drawing has no line end, and may be the one that shows a NaN.
            self._on_lines(lines + end if end or b"\r" not in data else data, self._lines)
            self._lines += data.count(b"\n")
            if len(self._held) > HELD_BYTES:
                oldest = self._held.rfind(b"\n", 0, HELD_BYTES // 2) + 1 or HELD_BYTES // 2
                self._store(bytes(self._held[:oldest]))
                del self._held[:oldest]

    def job(self, name: str | None = None) -> Job:
        """All that was heard so far. The job may go on printing while it is read."""
        with self._lock:
            stored = [(part.file, part.size) for part in self._parts if part.file]
            lost = [part for part in self._parts if not part.file]
            held = bytes(self._held) + b"\n".join(filter(None, self._unfinished.values()))

        def chunks() -> Iterator[bytes]:
            for file, size in stored:
                for start in range(0, size, CHUNK_BYTES):
                    yield os.pread(file.fileno(), min(CHUNK_BYTES, size - start), start)
            yield held

        job = Job([Log(name, with_records_as_text(without_own_reports(chunks())))])
        if lost:
            job.warnings.append(
                f"{sum(part.size for part in lost) / 2**20:,.0f} MiB of the output found no room in the temporary "
                f"folder, and was not read. Line numbers after it are {sum(part.lines for part in lost):,} too low."
            )
        return job

    def _store(self, data: bytes) -> None:
        try:
            part = self._part_with_room(len(data))
            is_stored = part.file is not None and os.pwrite(part.file.fileno(), data, part.size) == len(data)
        except OSError:
            is_stored = False
        if not is_stored:
            if not self._parts or self._parts[-1].file:
                self._parts.append(_Part(None))
            part = self._parts[-1]
        part.size += len(data)
        part.lines += data.count(b"\n")

    def _part_with_room(self, size: int) -> _Part:
        if self._parts and self._parts[-1].size + size <= self._parts[-1].room:
            return self._parts[-1]
        room = min(FILE_BYTES, int(shutil.disk_usage(tempfile.gettempdir()).free * _SHARE_OF_DISK))
        if room < size:
            return _Part(None)
        if len(kept := [part for part in self._parts if part.file]) >= MAX_FILES:
            kept[1].file = None
        self._parts.append(_Part(tempfile.TemporaryFile(buffering=0), room))  # noqa: SIM115
        return self._parts[-1]
