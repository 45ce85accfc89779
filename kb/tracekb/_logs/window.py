"""One segment in memory. Its rows are cleaned and parsed only where something looks at them, and then only once."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import merge
from itertools import accumulate, compress, islice
from operator import attrgetter

from tracekb._logs.cleanup import Part, parts_of, prefix_of, without_noise
from tracekb._logs.segments import Segment
from tracekb._logs.tags import Tags
from tracekb._logs.wraps import WRAP_WIDTHS, fills_width, runs_on
from tracekb._logs.writers import Writer
from tracekb._text.fold import coarse_fold

# A line's neighbours lie within this many of its writer's rows, unless the caller asks for more.
REACH_ROWS = 200
MAX_WRAPPED_ROWS = 128
# Cleaning this many bytes costs as much as starting on a row does.
_BYTES_PER_WORK = 200

# Two rows of one outline have tags of the same length, give or take this many digits.
_MORE_DIGITS = 12
_NEAR_ROWS = 100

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
        self._breaks = data.translate(None, _NO_BREAK) if b"\r" in data else None
        self.data = data.translate(_ONE_KIND_OF_BREAK) if self._breaks else data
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
        self._cleaned: dict[bytes, list[Part]] = {}
        self._widths: dict[int, int] = {}
        self._wrapped: dict[int, bool] = {}
        self._lines: dict[int, list[Line]] = {}
        self._tags = Tags(self.distinct, self.raw)
        self._lanes: dict[str | None, list[int]] = {}
        self._row_lanes: dict[int, str | None] = {}
        self._held: dict[bytes, bool] = {}
        self._tag_sizes: dict[bytes, int] = {}
        self._writers: dict[bytes, Writer | None] = {b"": None}
        self._letters: dict[tuple[int, int], list[bytes]] = {}

    def position(self, row: int) -> int:
        """The row's place in the whole log."""
        return self._segment.first_row + row - self.start

    def number(self, row: int) -> int:
        """The number of the log's line that the row belongs to."""
        low, high = sorted((self.start, row))
        lines = self._breaks.count(b"\n", low, high) if self._breaks else high - low
        return self._segment.first_line + (lines if row >= self.start else -lines)

    def end_after(self, row: int) -> int | None:
        """Where the log, or the excerpt that holds the row, ends. None if that is in a later segment."""
        at = bisect_right(self.ends, row)
        return self.ends[at] if at < len(self.ends) else None

    def folded(self, rows: Sequence[int]) -> bytes:
        return b"".join(map(self.folds.__getitem__, map(self.outlines.__getitem__, rows)))

    def holds(self, letters: bytes) -> bool:
        """Whether these folded letters stand anywhere in the window."""
        if letters not in self._held:
            self._held[letters] = letters in self._all_letters
        return self._held[letters]

    def rows_holding(self, letters: bytes) -> list[int]:
        """The rows whose own fold holds these letters."""
        text, (outlines, ends) = self._all_letters, self._fold_ends
        rows: list[int] = []
        at = text.find(letters)
        while at >= 0:
            own = bisect_right(ends, at)
            is_inside = at + len(letters) <= ends[own]
            rows += self._rows_by_outline[outlines[own]] if is_inside else ()
            at = text.find(letters, ends[own] if is_inside else at + 1)
        return sorted(rows)

    @cached_property
    def _fold_ends(self) -> tuple[list[bytes], list[int]]:
        return list(self.folds), list(accumulate(map(len, self.folds.values())))

    @cached_property
    def _rows_by_outline(self) -> dict[bytes, list[int]]:
        rows = defaultdict(list)
        for row, outline in enumerate(self.outlines):
            rows[outline].append(row)
        return rows

    @cached_property
    def rows_with_clock(self) -> list[int]:
        """The rows that may hold a time."""
        outlines = {outline for outline in self.samples if b"::" in outline}
        return list(compress(range(len(self.raw)), map(outlines.__contains__, self.outlines)))

    @cached_property
    def _all_letters(self) -> bytes:
        return b"".join(self.folds.values())

    def writer(self, row: int) -> Writer | None:
        """Who printed the row's start. It does not clean the whole row."""
        size = self._tag_sizes.get(self.outlines[row])
        if size is None:
            size = self._tag_sizes[self.outlines[row]] = self._tag_size(self.raw[row])
        head = self.raw[row][:size]
        if head not in self._writers:
            self._writers[head] = self._tags.writer_of(prefix_of(head, self._tags.prefix))
        return self._writers[head]

    def rows_around(self, row: int, count: int) -> tuple[Sequence[int], Sequence[int]]:
        """Up to `count` rows before the row and after it, in the log's order and without other writers' rows."""
        writer = self.writer(row)
        if writer is None:
            return range(max(0, row - count), row), range(row + 1, min(len(self.raw), row + 1 + count))
        before, after = (list(islice(self.rows_from(row, step, writer), count)) for step in (-1, 1))
        return before[::-1], after

    def letters_around(self, row: int, reach: int) -> bytes:
        """The row's fold, between `reach` letters on each side where its neighbours have that many."""
        for count in (REACH_ROWS // 8, REACH_ROWS):
            if (row, count) not in self._letters:
                self._letters[row, count] = list(map(self.folded, self.rows_around(row, count)))
            before, after = self._letters[row, count]
            if min(len(before), len(after)) >= reach:
                break
        return before[-reach:] + self.folded([row]) + after[:reach]

    def lines_at(self, row: int) -> list[Line]:
        """The lines that the row holds or is a part of."""
        if row not in self._lines:
            first = row
            while first > 0 and first - 1 not in self._lines and self._is_wrapped(first - 1):
                first -= 1
            self._join_from(first)
        lines = self._lines[row]
        if len(lines) == 1 or lines[0].row == lines[-1].last_row:
            return lines
        return [line for line in lines if line.row <= row <= line.last_row]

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
        for next_row in islice(self.rows_from(row, step, writer), limit):
            for other in self.lines_at(next_row)[::step]:
                if other is not last and other.text.strip() and _may_be_one(writer, other.writer):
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

    def rows_from(self, row: int, step: int, writer: Writer | None) -> Iterable[int]:
        """The rows after that one (step 1) or before it (step -1) that are the writer's, or may be anyone's."""
        if writer is None:
            return range(row + step, len(self.raw) if step > 0 else -1, step)
        return self._rows_of(writer.name, row, step)

    def _rows_of(self, name: str, row: int, step: int) -> Iterator[int]:
        """Its next row is most often near. Among thousands of ranks it is not, and all rows are sorted into lanes."""
        last = row
        while not self._lanes and abs(row - last) < _NEAR_ROWS:
            if not 0 <= (row := row + step) < len(self.raw):
                return
            if self._lane(row) in (name, None):
                yield (last := row)
        if not self._lanes:
            for at in range(len(self.raw)):
                self._lanes.setdefault(self._lane(at), []).append(at)
        lanes = [self._lanes.get(one, []) for one in (name, None)]
        if step > 0:
            yield from merge(*(map(rows.__getitem__, range(bisect_right(rows, row), len(rows))) for rows in lanes))
        else:
            yield from merge(
                *(map(rows.__getitem__, range(bisect_left(rows, row))[::-1]) for rows in lanes), reverse=True
            )

    def _lane(self, row: int) -> str | None:
        """Ranks that print at once can glue their lines into one row, which is then anyone's."""
        if row not in self._row_lanes:
            outline = self.outlines[row]
            writer = self.writer(row) if self._tag_sizes.get(outline) != 0 else None
            is_own = writer and outline.count(b"[rank") < 2 and outline.count(b"<std") < 2
            self._row_lanes[row] = writer.name if writer and is_own else None
        return self._row_lanes[row]

    def _tag_size(self, raw: bytes) -> int:
        """How many bytes to read for the writer of any row with this one's outline. 0 if it has no tag."""
        prefix = prefix_of(raw, self._tags.prefix)
        if self._tags.writer_of(prefix) is None:
            return 0
        colours = raw.count(b"\x1b", 0, len(prefix) + _MORE_DIGITS)
        return len(prefix) + _MORE_DIGITS * (1 + colours)

    def clean(self, row: int) -> list[Part]:
        """The lines that the row holds, without a look at its neighbours."""
        raw = self.raw[row]
        if raw not in self._cleaned:
            self._cleaned[raw] = parts_of(without_noise(raw), self._tags.prefix)
            self.work += len(raw) // _BYTES_PER_WORK + len(self._cleaned[raw])
        return self._cleaned[raw]

    def _width(self, row: int) -> int:
        width = self._widths.get(row)
        if width is None:
            raw = self.raw[row] if 0 <= row < len(self.raw) else b""
            is_plain = len(raw) >= 4 * WRAP_WIDTHS.stop or (raw.isascii() and b"\x1b" not in raw)
            width = self._widths[row] = len(raw) if is_plain else len(without_noise(raw))
        return width

    def _is_wrapped(self, row: int) -> bool:
        """Whether a terminal broke the line at this row's end."""
        if row not in self._wrapped:
            self._wrapped[row] = self._runs_on(row)
        return self._wrapped[row]

    def _runs_on(self, row: int) -> bool:
        width = self._width(row)
        if width not in WRAP_WIDTHS or not 0 < self._width(row + 1) <= width or self._width(row - 1) > width:
            return False
        if (row + 1) % MAX_WRAPPED_ROWS == 0 or self.outlines[row] == self.outlines[row + 1]:
            return False
        witnesses = fills_width(lambda step: self._width(row + step), lambda: len(self.clean(row)[0].prefix))
        if not witnesses:
            return False
        parts, following = self.clean(row), self.clean(row + 1)[0]
        writer, next_writer = self._tags.writer_of(parts[-1].prefix), self._tags.writer_of(following.prefix)
        if writer and next_writer and writer != next_writer:
            return False
        return runs_on(parts, following, witnesses)

    def _join_from(self, row: int) -> None:
        lines: list[Line] = []
        while True:
            self.work += 1
            for index, part in enumerate(self.clean(row)):
                if index == 0 and lines:
                    lines[-1].offsets.append(len(lines[-1].text))
                    lines[-1].text += part.text
                else:
                    lines.append(Line(part.text, part.prefix, self._tags.writer_of(part.prefix), row, index, [0]))
            self._lines[row] = lines
            if not self._is_wrapped(row):
                return
            row += 1


def outlines_of(rows: bytes) -> list[bytes]:
    return rows.translate(_ONE_KIND_OF_BREAK, _NOT_IN_OUTLINE).split(b"\n")


def _may_be_one(one: Writer | None, other: Writer | None) -> bool:
    """A line without a tag may be anyone's."""
    return one is None or other is None or one.name == other.name
