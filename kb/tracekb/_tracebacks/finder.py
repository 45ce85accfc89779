"""Finds the traceback that a line belongs to. Each is parsed once, when one of its lines is first asked about."""

import re
from functools import cached_property

from tracekb._lines.severity import Severity, severity
from tracekb._logs.window import Line, Window
from tracekb._tracebacks import dumps, java, pytest_reports
from tracekb._tracebacks.fates import fate_of
from tracekb._tracebacks.forms import raised_in
from tracekb._tracebacks.lines import Forms
from tracekb._tracebacks.model import Chain, Claim, Claims
from tracekb._tracebacks.python import MAX_STRAYS, PythonReader, start_of

# The survey looks for these, folded. A traceback need not hold a word of failure: it may end in `queue.Empty`.
ANCHORS = (".py, line", "most recent call")


class Tracebacks:
    def __init__(self, window: Window) -> None:
        self._forms = Forms(window)
        self._claims: dict[Line, Claim | None] = {}

    def claim_on(self, line: Line) -> Claim | None:
        if line not in self._claims:
            self._read_around(line)
        return self._claims.setdefault(line, None)

    def is_stack(self, line: Line, offset: int = 0) -> bool:
        """Whether the text at `offset` is part of a frame, or of source code that is quoted."""
        if claim := self.claim_on(line):
            return offset < claim.stack_end
        return self._forms.of(line).kind in ("listing", "separator")

    def starts_stack(self, line: Line) -> bool:
        return self._forms.of(line).starts_stack

    @property
    def has_dumps(self) -> bool:
        return self._other_layouts[-1]

    @cached_property
    def _other_layouts(self) -> tuple[bool, bool, bool]:
        """Whether the segment holds a mark of pytest's, Java's or a dump's layout. Most hold none."""
        data = self._forms.window.distinct
        has_report = b"__ " in data and re.search(rb"E(?<![A-Z]E) {3,}\S", data) is not None
        has_dump = b"most recent call first" in data or b"(idle)" in data or b"(active" in data
        return has_report, b".java:" in data or b".scala:" in data, has_dump

    def _read_around(self, line: Line) -> None:
        readers = (pytest_reports.read_report, java.read_stack, dumps.read_dump)
        for read, may_apply in zip(readers, self._other_layouts, strict=True):
            if may_apply and (found := read(self._forms, line)) and line in found[1]:
                self._keep(*found)
                return
        is_near_stack = next(self._forms.rows_of_stacks(line, -1, 3 * MAX_STRAYS), None) is not None
        while is_near_stack and line not in self._claims:
            start = start_of(self._forms, line, self.is_read)
            if start is None or not self._read_python(start):
                break
        is_unread = line not in self._claims and self._forms.of(line).kind == "other"
        if is_unread and severity(line) >= Severity.LOGGED and raised_in(line.text):
            self._read_python(line)

    def is_read(self, line: Line) -> bool:
        """Whether the line belongs to a traceback that has been parsed already."""
        return self._claims.get(line) is not None

    def _read_python(self, start: Line) -> bool:
        reader = PythonReader(self._forms, start)
        chain = reader.read()
        chain.fate = fate_of(chain, next(self._forms.neighbours(start, -1), None))
        self._keep(chain, reader.claims)
        return start in reader.claims

    def _keep(self, chain: Chain, claims: Claims) -> None:
        for line, (traceback, stack_end) in claims.items():
            if not self.is_read(line):
                self._claims[line] = Claim(chain, traceback, stack_end)
