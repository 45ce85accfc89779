"""Notices a loss that has turned NaN. Such a job prints no error, runs to its end and exits with 0."""

import contextlib
import re
import threading
import time
from collections.abc import Callable

from tracekb._reading.job import Job, Log
from tracekb._reading.json_lines import with_records_as_text

# Only a line with one of these words is worth the matcher's time. Apart, each is found many times faster.
_NOT_FINITE = (re.compile(rb"nan(?![a-z])"), re.compile(rb"inf(?![a-z])"))
# The matcher reads this much before such a line, where a table's header is, and at most this much in all.
_BEFORE, _MOST = 2 << 10, 64 << 10
# The lines of so many seconds are waited for, and a loss that is a number again for so many steps has recovered.
_FIRST_PAUSE, _GOOD_STEPS = 1.0, 3
# Checks may take this share of a core, after the first.
_SHARE = 0.002
_MOST_SHAPES = 1000
# A word is told from its other uses by so many characters before it, numbers aside.
_SHAPE_REACH, _SHAPE_LETTERS = 60, 15
_NUMBERS = b"0123456789.,+- "


class DivergenceWatch:
    """`judge` reports the job if its loss is NaN and says so. It gives None where the words meant something else."""

    def __init__(self, judge: Callable[[Job], bool | None]) -> None:
        self._judge = judge
        self._lock = threading.Lock()
        self._recent, self._lines = b"", 0
        # What has not been searched yet and what waits for the matcher, each with how many lines came before it.
        self._fresh, self._fresh_after = bytearray(), 0
        self._suspect, self._suspect_after = bytearray(), 0
        # Megatron prints `number of nan iterations: 0` at every healthy step.
        self._harmless: set[bytes] = set()
        self._due = 0.0
        self._has_looked = self._has_reported = False
        self._thread: threading.Thread | None = None

    def listen(self, lines: bytes, lines_before: int) -> None:
        """Searching many lines at once is far cheaper, so they wait for the next `check`."""
        if not self._has_reported:
            with self._lock:
                self._fresh_after = self._fresh_after if self._fresh else lines_before
                self._fresh += lines
            if len(self._fresh) > _MOST:
                self._search()

    def check(self) -> None:
        """It returns at once, since its caller must go on passing signals."""
        self._search()
        if self._suspect and time.monotonic() >= self._due and not (self._thread and self._thread.is_alive()):
            thread = threading.Thread(target=self._look, daemon=True)
            with contextlib.suppress(RuntimeError):
                thread.start()
                self._thread = thread

    def finish(self, has_succeeded: bool) -> None:
        """A job that failed gets a diagnosis of all its output anyway."""
        if self._thread:
            self._thread.join()
        self._search()
        if has_succeeded and self._suspect:
            is_cut = len(self._suspect) >= _MOST
            self._look()
            # What came while the matcher's share was full was not kept. A loss that stayed NaN shows at the end too.
            if is_cut:
                self._suspect_after = self._lines - self._recent.count(b"\n")
                self._suspect += self._recent
                self._look()

    def _search(self) -> None:
        with self._lock:
            lines, self._fresh = bytes(self._fresh), bytearray()
            self._lines = self._fresh_after + lines.count(b"\n") if lines else self._lines
            if not self._suspect and (start := self._first_suspect(lines)) is not None:
                before = (self._recent + lines[:start])[-_BEFORE:]
                self._suspect += before + lines[start:]
                self._suspect_after = self._fresh_after + lines.count(b"\n", 0, start) - before.count(b"\n")
                self._due = max(self._due, time.monotonic() + _FIRST_PAUSE)
            elif 0 < len(self._suspect) < _MOST:
                self._suspect += lines
            self._recent = (self._recent + lines[-_BEFORE:])[-_BEFORE:]

    def _first_suspect(self, lines: bytes) -> int | None:
        return min((at for at, shape in _shapes_in(lines) if shape not in self._harmless), default=None)

    def _has_recovered(self, text: bytes) -> bool:
        """`loss: nan` at one step, and a number after `loss` at the next few, as when fp16 skips a batch."""
        last = max((at for at, shape in _shapes_in(text) if shape not in self._harmless), default=0)
        name = re.search(rb"\w+\W{1,4}$", text[max(0, last - _SHAPE_REACH) : last])
        return name is not None and len(re.findall(rb"%b-?\d" % re.escape(name[0]), text[last:])) >= _GOOD_STEPS

    def _look(self) -> None:
        began = time.thread_time()
        with self._lock:
            text, self._suspect = bytes(self._suspect), bytearray()
            job = Job([Log(None, with_records_as_text([b"\n" * max(0, self._suspect_after), text]))])
        verdict = self._has_reported or (not self._has_recovered(text) and self._judge(job))
        if verdict is None and len(self._harmless) < _MOST_SHAPES:
            self._harmless |= {shape for _, shape in _shapes_in(text)}
        self._has_reported = bool(verdict)
        # The first check also loads the entries, which is no sign of what the next will cost.
        if self._has_looked:
            self._due = time.monotonic() + (time.thread_time() - began) / _SHARE
        self._has_looked = True


def _shapes_in(lines: bytes) -> list[tuple[int, bytes]]:
    """Where each such word starts, and what leads up to it."""
    lowered = lines.lower()
    places = (found.start() for word in _NOT_FINITE for found in word.finditer(lowered))
    return [
        (at, lowered[max(0, at - _SHAPE_REACH) : at + 3].translate(None, _NUMBERS)[-_SHAPE_LETTERS:]) for at in places
    ]
