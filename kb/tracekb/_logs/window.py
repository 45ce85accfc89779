"""One segment in memory. Its rows are cleaned and parsed only where something looks at them, and then only once."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from operator import attrgetter

from tracekb._logs.cleanup import Part, parts_of, without_noise
from tracekb._logs.lanes import Lanes
from tracekb._logs.segments import Segment
from tracekb._logs.tags import Tags
from tracekb._logs.wraps import Wraps
from tracekb._logs.writers import Writer
from tracekb._text.fold import coarse_fold
from tracekb._text.memo import Memo

# A line's neighbours lie within this many of its writer's rows, unless the caller asks for more.
REACH_ROWS = 200
# Cleaning this many bytes costs as much as starting on a row does.
_BYTES_PER_WORK = 200

_ONE_KIND_OF_BREAK = bytes.maketrans(b"\r", b"\n")
_NO_BREAK = bytes(set(range(256)) - set(b"\r\n"))
# Digits, padding, and the characters that progress bars are drawn with.
_NOT_IN_OUTLINE = bytes(set("0123456789 -=>#.█▉▊▋▌▍▎▏━".encode()))

# A line's first row, and its index among the lines of that row.
Place = tuple[int, int]


@dataclass(slots=True, eq=False)
class Line:
    """A line as its program printed it. `offsets[i]` is where the text of row `row + i` starts, if it was wrapped."""

    text: str
    prefix: str
    writer: Writer | None
    row: int
    index: int
    offsets: list[int]
    # Its severity, once that has been worked out.
    level: int | None = None

    @property
    def place(self) -> Place:
        return self.row, self.index

    @property
    def last_row(self) -> int:
        return self.row + len(self.offsets) - 1

    def row_at(self, offset: int) -> int:
        return self.row + bisect_right(self.offsets, offset) - 1


class Window:
    """The segment's own rows run from `start` to `end`, and its margins lie around them.

    A row's *outline* is what is left of it without digits and padding: most rows of a log share a few outlines.
    `samples` has a row of each outline, in the order in which they first stand; `distinct` has those rows joined, and
    `folds` their coarse folds. `ends` holds the rows before which the log, or an excerpt of it in a report, ends.
    `work` counts what has been spent on close looks.
    """

    def __init__(self, segment: Segment) -> None:
        data = b"".join(segment[:3])
        self._segment = segment
        self.data = data.replace(b"\r", b"\n")
        self.raw = self.data.split(b"\n")
        self.outlines = outlines_of(self.data)
        del self.raw[-1], self.outlines[-1]
        self.start = self.data.count(b"\n", 0, len(segment.before))
        self.end = len(self.raw) - self.data.count(b"\n", len(data) - len(segment.after))
        self.ends = [] if segment.after else [self.end]
        self.samples = dict(zip(self.outlines, self.raw, strict=True))
        self.distinct = b"\n".join(self.samples.values())
        self.folds = dict(zip(self.samples, coarse_fold(self.distinct).split(b"\n"), strict=False))
        self.work = 0
        tags = Tags(self.distinct, self.raw)
        lanes = Lanes(self.raw, self.outlines, tags)
        self.writer, self.rows_from = lanes.writer, lanes.rows_from
        self._cleaned = Memo[bytes, list[Part]](lambda raw: parts_of(without_noise(raw), tags.prefix))
        self._writers = Memo(tags.writer_of)
        self._wraps = Wraps(self.raw, self.outlines, self._cleaned, self._writers)
        self._lines: dict[int, list[Line]] = {}
        self.may_have_clock = Memo[bytes, bool](lambda outline: b"::" in outline)
        self._letters: dict[tuple[int, int], list[bytes]] = {}

    def position(self, row: int) -> int:
        """The row's place in the whole log."""
        return self._segment.first_row + row - self.start

    def number(self, row: int) -> int:
        """The number of the log's line that the row belongs to."""
        low, high = sorted((self.start, row))
        lines = self._breaks.count(b"\n", low, high) if self._breaks else high - low
        return self._segment.first_line + (lines if row >= self.start else -lines)

    @cached_property
    def _breaks(self) -> bytes | None:
        """The byte that each row ends in, if any is not a line's end."""
        data = b"".join(self._segment[:3])
        return data.translate(None, _NO_BREAK) if b"\r" in data else None

    def end_after(self, row: int) -> int | None:
        """Where the log, or the excerpt that holds the row, ends. None if that is in a later segment."""
        at = bisect_right(self.ends, row)
        return self.ends[at] if at < len(self.ends) else None

    def folded(self, rows: Sequence[int]) -> bytes:
        return b"".join(map(self.folds.__getitem__, map(self.outlines.__getitem__, rows)))

    def rows_around(self, row: int, size: int) -> tuple[Sequence[int], Sequence[int]]:
        """Up to `size` rows before the row and after it, in the log's order and without other writers' rows."""
        writer = self.writer(row)
        if writer is None:
            return range(max(0, row - size), row), range(row + 1, min(len(self.raw), row + 1 + size))
        before = list(islice(self.rows_from(row, -1, writer), size))
        return before[::-1], list(islice(self.rows_from(row, 1, writer), size))

    def letters_around(self, row: int, reach: int) -> bytes:
        """The row's fold, between `reach` letters on each side where its neighbours have that many."""
        for size in (REACH_ROWS // 8, REACH_ROWS):
            if (row, size) not in self._letters:
                self._letters[row, size] = list(map(self.folded, self.rows_around(row, size)))
            before, after = self._letters[row, size]
            if min(len(before), len(after)) >= reach:
                break
        return before[-reach:] + self.folded([row]) + after[:reach]

    def clean(self, row: int) -> list[Part]:
        """The lines that the row holds, without a look at its neighbours."""
        return self._cleaned[self.raw[row]]

    def lines_at(self, row: int) -> list[Line]:
        """The lines that the row holds or is a part of."""
        return self._lines.get(row) or self._joined(row)

    def lines_from(self, line: Line, step: int, limit: int = REACH_ROWS) -> Iterator[Line]:
        """The lines with any text after `line` (step 1) or before it (step -1), without other writers' lines."""
        row, writer = line.last_row if step > 0 else line.row, line.writer
        own = self.lines_at(row)
        at = bisect_left(own, line.place, key=attrgetter("place")) if len(own) > 1 else 0
        last = line
        for index in range(at + step, len(own) if step > 0 else -1, step):
            last = own[index]
            if _may_be_one(writer, last.writer):
                yield last
        known = self._lines
        for next_row in islice(self.rows_from(row, step, writer), limit):
            for other in (known.get(next_row) or self._joined(next_row))[::step]:
                if (
                    other is not last
                    and other.text.strip()
                    and (other.writer is writer or _may_be_one(writer, other.writer))
                ):
                    last = other
                    yield other

    def continuation(self, line: Line, limit: int) -> Iterator[Line]:
        """The lines over which a line's message may go on: those with its tag, or with none and straight after it."""
        previous = line
        for other in self.lines_from(line, 1, limit):
            is_next = not any(self.outlines[previous.last_row + 1 : other.row])
            if other.writer != line.writer and (other.writer or not is_next):
                return
            previous = other
            yield other

    def _joined(self, row: int) -> list[Line]:
        """Cleans the row, together with those that a terminal broke the same line into."""
        is_wrapped, known = self._wraps.is_wrapped, self._lines
        first = row
        while first > 0 and first - 1 not in known and is_wrapped(first - 1):
            first -= 1
        lines: list[Line] = []
        for at in count(first):
            parts, lines = self._cleaned[self.raw[at]], lines[-1:]
            self.work += len(parts) + len(self.raw[at]) // _BYTES_PER_WORK
            if lines:
                lines[0].offsets.append(len(lines[0].text))
                lines[0].text += parts[0].text
            for index in range(len(lines), len(parts)):
                prefix, text = parts[index]
                lines.append(Line(text, prefix, self._writers[prefix], at, index, [0]))
            known[at] = lines
            if not is_wrapped(at):
                break
        return known[row]


def outlines_of(rows: bytes) -> list[bytes]:
    return rows.translate(_ONE_KIND_OF_BREAK, _NOT_IN_OUTLINE).split(b"\n")


def _may_be_one(one: Writer | None, other: Writer | None) -> bool:
    """A line without a tag may be anyone's."""
    return one is None or other is None or one.name == other.name
