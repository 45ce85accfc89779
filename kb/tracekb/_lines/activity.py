"""What a segment shows besides errors: each writer's last signs of life, new starts, and ordinary output."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import compress, islice
from typing import Literal, NamedTuple

from tracekb._lines.progress import SIGN_REACH, is_bookkeeping, is_step, may_be_sign, sign_of, speaks_of_trouble
from tracekb._lines.severity import may_be_grave
from tracekb._lines.timestamps import Moment, moment_of
from tracekb._logs.cleanup import prefix_of, without_noise
from tracekb._logs.segments import OPENING_ROWS
from tracekb._logs.window import Window, outlines_of
from tracekb._logs.writers import Writer, writer_of
from tracekb._text.patterns import regex

# Whether an error was outlived depends on the signs after it, so only each writer's last ones matter.
KEPT_SIGNS = 32
KEPT_STARTS = 64
# Output is counted in this many of a writer's rows after an error, up to this many lines or errors.
OUTPUT_REACH = 120
ENOUGH_LINES = 8
# Up to this many rows after an error, an indented row may be more of its message, and a bar may be redrawn.
MESSAGE_REACH = 60

_MIN_OPENING_LETTERS = 10
_ROWS_AT_ONCE = 500
_ALL_DIGITS_ONE = bytes.maketrans(b"023456789", b"111111111")
_RECORD = regex(r"\b(?:INFO|DEBUG)\b|^I\d{4} ")
_NATIVE_FRAME = regex(r"\s*(?:frame #|#\d+ |@ +0x|at \S+\(|\[? ?\d+\]? \S*\.so)|.*\+ ?0x[0-9a-f]+")
_WORD = regex(r"[^\W\d_]{3}")

_Kind = Literal["record", "line", "detail", "traceback", "error", "other"]


class Start(NamedTuple):
    """A place where the rows that the log opens with come again."""

    row: int
    moment: Moment | None


class Output(NamedTuple):
    """The rows of the ordinary lines after an error, up to the next traceback. `records` are those with a level."""

    lines: tuple[int, ...] = ()
    records: tuple[int, ...] = ()


@dataclass(slots=True)
class Activity:
    """`signs` has each writer's last rows that have the outline of a sign. They are parsed only if they are needed."""

    signs: dict[Writer | None, list[tuple[int, bytes]]] = field(default_factory=dict)
    starts: list[Start] = field(default_factory=list)

    def extend(self, later: "Activity") -> None:
        self.starts = (self.starts + later.starts)[-KEPT_STARTS:]
        for writer, rows in later.signs.items():
            self.signs[writer] = (self.signs.get(writer, []) + rows)[-KEPT_SIGNS:]

    @property
    def last_row(self) -> int:
        """The row of the last sign or start, or -1."""
        return max([-1, *(rows[-1][0] for rows in self.signs.values()), *(start.row for start in self.starts)])


def activity_in(window: Window, rows: range, opening: bytes) -> Activity:
    """Reads backwards, and stops once every writer that it has met has had its turn often enough."""
    activity = Activity(starts=list(_starts(window, rows, opening))[-KEPT_STARTS:])
    for count, row in enumerate(_possible_signs(window, rows)):
        if count >= 2 * KEPT_SIGNS * max(1, len(activity.signs)):
            break
        own = activity.signs.setdefault(window.writer(row), [])
        if len(own) < KEPT_SIGNS:
            own.insert(0, (window.position(row), window.raw[row][: 2 * SIGN_REACH]))
    return activity


class OutputReader:
    """Tells ordinary output from the rest. Each outline is typed once."""

    def __init__(self, window: Window) -> None:
        self._window = window
        self._kinds: dict[bytes, _Kind] = {}

    def after(self, row: int, writer: Writer | None) -> Output:
        window, lines, records = self._window, list[int](), list[int]()
        end = window.end_after(row) or len(window.raw)
        # Every rank may print the same error.
        errors: set[bytes] = set()
        for distance, other in enumerate(islice(window.rows_from(row, 1, writer), OUTPUT_REACH)):
            outline = window.outlines[other]
            kind = self._kinds.get(outline) or self._kinds.setdefault(outline, self._kind_of(other))
            if kind == "error":
                errors.add(outline)
            if other >= end or kind == "traceback" or ENOUGH_LINES in (len(lines), len(errors)):
                break
            if kind in ("record", "line") or (kind == "detail" and distance > MESSAGE_REACH):
                lines.append(window.position(other))
            if kind == "record":
                records.append(window.position(other))
        return Output(tuple(lines), tuple(records))

    def _kind_of(self, row: int) -> _Kind:
        raw = self._window.raw[row]
        if b"Traceback" in raw or b'File "' in raw:
            return "traceback"
        text = self._window.clean(row)[0].text[:SIGN_REACH]
        if is_bookkeeping(text) or _NATIVE_FRAME.match(text) or not _WORD.search(text):
            return "other"
        if _RECORD.search(text):
            return "record" if moment_of(raw) else "line"
        if may_be_grave(raw) or "ailure" in text:
            return "error"
        return "detail" if text[0].isspace() or "%|" in text else "line"


def _possible_signs(window: Window, rows: range) -> Iterator[int]:
    """The last first. Each outline is judged once, whatever its digits."""
    judged: set[bytes] = set()
    fitting: set[bytes] = set()
    for stop in range(rows.stop, rows.start, -_ROWS_AT_ONCE):
        outlines = window.outlines[max(rows.start, stop - _ROWS_AT_ONCE) : stop]
        fitting.update(outline for outline in set(outlines) - judged if _may_be_sign(window, outline))
        judged.update(outlines)
        yield from compress(reversed(range(stop)), map(fitting.__contains__, reversed(outlines)))


def _may_be_sign(window: Window, outline: bytes) -> bool:
    if b"/[" not in outline and not may_be_sign(window.folds[outline][:SIGN_REACH]):
        return False
    # An exit code is a sign if it is 0, a status of HTTP if it starts with 2, and a counter if it is not 0.
    ones = window.samples[outline][: 2 * SIGN_REACH].translate(_ALL_DIGITS_ONE)
    digit = b"2" if b"HTTP/" in ones else b"1"
    may_be_status = b"ode" in ones or b"tatus" in ones
    return bool(sign_of(0, ones.replace(b"1", digit)) or (may_be_status and sign_of(0, ones.replace(b"1", b"0"))))


def _starts(window: Window, rows: range, opening: bytes) -> Iterator[Start]:
    """The opening must be a banner: different rows, of which none is an error and the first is no step."""
    outlines = outlines_of(opening)[:OPENING_ROWS]
    if len(set(outlines)) < OPENING_ROWS or len(outlines[0]) < _MIN_OPENING_LETTERS or outlines[0] not in window.folds:
        return
    text = without_noise(opening)
    if speaks_of_trouble(text) or is_step(without_noise(opening.splitlines()[0])):
        return
    writer = writer_of(prefix_of(opening))
    for row in compress(rows, map(outlines[0].__eq__, window.outlines[rows.start : rows.stop])):
        is_again = window.position(row) > 0 and window.outlines[row : row + OPENING_ROWS] == outlines
        if is_again and window.writer(row) == writer:
            moments = map(moment_of, window.raw[row : row + OPENING_ROWS])
            yield Start(window.position(row), next(filter(None, moments), None))
