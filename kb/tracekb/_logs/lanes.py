"""Who printed each row, and so which rows follow one another for one writer.

[rank0]: step 41            rank 0's lane has rows 1 and 3,
[rank1]: Traceback (most    rank 1's has rows 2 and 3,
srun: job step aborted      since a row without a tag may be anyone's.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from tracekb._logs.cleanup import prefix_of
from tracekb._logs.tags import Tags
from tracekb._logs.writers import Writer
from tracekb._text.patterns import regex

# Rows are sorted into lanes in blocks of this many, and only where something looks at them.
BLOCK_ROWS = 128
# Two rows of one outline have tags of the same length, give or take this many digits.
_MORE_DIGITS = 12
_CLOCK = regex(rb":\d\d:\d\d(?:[.,]\d+)?")


class Lanes:
    def __init__(self, raw: Sequence[bytes], outlines: Sequence[bytes], tags: Tags) -> None:
        self._raw, self._outlines, self._tags = raw, outlines, tags
        self._tag_sizes: dict[bytes, int] = {}
        self._writers: dict[bytes, Writer | None] = {}
        self._blocks: dict[int, dict[str | None, list[int]]] = {}

    def writer(self, row: int) -> Writer | None:
        """Who printed the row's start. It does not clean the whole row."""
        size = self._tag_sizes.get(self._outlines[row])
        if size is None:
            size = self._tag_sizes[self._outlines[row]] = self._tag_size(self._raw[row])
        if not size:
            return None
        # Without its time, the start of a row is one of a few.
        head = self._raw[row][:size]
        if head not in self._writers and (head := _CLOCK.sub(b":00:00", head)) not in self._writers:
            self._writers[head] = self._tags.writer_of(prefix_of(head, self._tags.prefix))
        return self._writers[head]

    def rows_from(self, row: int, step: int, writer: Writer | None) -> Iterable[int]:
        """The rows after that one (step 1) or before it (step -1) that are the writer's, or may be anyone's."""
        if writer is None:
            return range(row + step, len(self._raw) if step > 0 else -1, step)
        return chain.from_iterable(self._stretches(row, step, writer.name))

    def _stretches(self, row: int, step: int, name: str) -> Iterator[list[int]]:
        first = row // BLOCK_ROWS
        rows = self._lane(first, name)
        yield rows[bisect_right(rows, row) :] if step > 0 else rows[: bisect_left(rows, row)][::-1]
        for block in range(first + step, len(self._raw) // BLOCK_ROWS + 1 if step > 0 else -1, step):
            if rows := self._lane(block, name):
                yield rows[::step]

    def _lane(self, block: int, name: str) -> list[int]:
        if (lanes := self._blocks.get(block)) is None:
            lanes = self._blocks[block] = self._sorted(block)
        return lanes.get(name) or lanes[None]

    def _sorted(self, block: int) -> dict[str | None, list[int]]:
        own: dict[str | None, list[int]] = defaultdict(list)
        for row in range(block * BLOCK_ROWS, min((block + 1) * BLOCK_ROWS, len(self._raw))):
            writer, outline = self.writer(row), self._outlines[row]
            # Ranks that print at once can glue their lines into one row, which is then anyone's.
            is_own = writer and outline.count(b"[rank") < 2 and outline.count(b"<std") < 2
            own[writer.name if writer and is_own else None].append(row)
        anyones = own.pop(None, [])
        return {None: anyones, **{name: sorted(rows + anyones) for name, rows in own.items()}}

    def _tag_size(self, raw: bytes) -> int:
        """How many bytes to read for the writer of any row with this one's outline. 0 if it has no tag."""
        prefix = prefix_of(raw, self._tags.prefix)
        if (writer := self._tags.writer_of(prefix)) is None:
            return 0
        colours = raw.count(b"\x1b", 0, len(prefix) + _MORE_DIGITS)
        size = len(prefix) + _MORE_DIGITS * (1 + colours)
        self._writers[raw[:size]] = writer
        return size
