"""Keeps the start and the end of a job's logs, where it prints its settings and its versions."""

from collections import deque
from collections.abc import Iterable, Iterator

from tracekb._reading.job import Log
from tracekb._text.patterns import regex

# Megatron's table of arguments, printed by each node, can fill the first few hundred kilobytes.
START_BYTES = 512 << 10
# A `pip list` is pasted after the error, and a job that was restarted prints its settings again.
END_BYTES = 128 << 10
# All ranks print the same settings, so the first few files of a large job are enough.
MAX_BYTES = 2 << 20

_COLOUR = regex(r"\x1b\[[\d;]*m")


class Glimpse:
    def __init__(self) -> None:
        self._kept: list[bytes] = []
        self._size = 0

    def watching(self, logs: Iterable[Log]) -> Iterator[Log]:
        """The same logs. As they are read, their starts and ends are kept."""
        for log in logs:
            yield Log(log.name, self._passed_on(log.chunks))

    def text(self) -> str:
        """What was kept, without colours. It is not masked."""
        return _COLOUR.sub("", b"\n".join(self._kept).decode(errors="replace")).replace("\r", "\n")

    def _passed_on(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        if self._size > MAX_BYTES:
            yield from chunks
            return
        start, end, end_size = bytearray(), deque[bytes](), 0
        for chunk in chunks:
            yield chunk
            room = START_BYTES - len(start)
            start += chunk[:room]
            end.append(chunk[room:])
            end_size += len(end[-1])
            while end_size - len(end[0]) > END_BYTES:
                end_size -= len(end.popleft())
        rest = b"".join(end)
        if len(rest) > END_BYTES:
            # Both cuts fall at the end of a line, since half a line could show a secret without its name.
            kept = bytes(start[: start.rfind(b"\n") + 1]) + rest[-END_BYTES:].partition(b"\n")[2]
        else:
            kept = bytes(start) + rest
        self._kept.append(kept)
        self._size += len(kept)
