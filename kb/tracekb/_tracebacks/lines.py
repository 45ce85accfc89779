"""One writer's lines as a list that is read only as far as it is asked for, with the form of each."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, compress, count, islice, takewhile

from tracekb._logs.window import Line, Window
from tracekb._text.memo import Memo
from tracekb._text.patterns import regex
from tracekb._tracebacks.forms import Form, form_of

# A chain is read for this many rows in each direction. Deep recursion through several functions takes 3,000.
MAX_ROWS = 3200
# Between two of its lines stand at most this many with a tag where it has none, or without where it has one.
MAX_FOREIGN_LINES = 20

# The outline of every frame, header and separator holds one of these.
_STACK_HINT = regex(rb"File|Traceback|In\[|pyx?in|py:|py\]|<ipython|<command|above|\+$")


class Forms:
    """Gives each line its form, once."""

    def __init__(self, window: Window) -> None:
        self.window = window
        self._plain, self._boxed = (Memo(partial(form_of, in_box=in_box)) for in_box in (False, True))
        self._has_hint = Memo(_STACK_HINT.search)

    def of(self, line: Line) -> Form:
        return (self._boxed if "│" in line.prefix else self._plain)[line.text]

    def neighbours(self, line: Line, step: int) -> Iterator[Line]:
        """A traceback's lines all have the same tag, or none."""
        writer, foreign = line.writer, 0
        for other in self.window.lines_from(line, step, MAX_ROWS):
            if other.writer is writer or _name(other) == _name(line):
                foreign = 0
                yield other
            elif (foreign := foreign + 1) > MAX_FOREIGN_LINES:
                return

    def rows_of_stacks(self, line: Line, step: int, reach: int) -> Iterator[int]:
        """Of the line's row and so many beyond it, those that may be part of a stack. None is cleaned for this."""
        window = self.window
        rows = [line.row, *islice(window.rows_from(line.row, step, line.writer), reach)]
        return compress(rows, map(self._has_hint.__getitem__, map(window.outlines.__getitem__, rows)))

    def next_stack(self, line: Line, reach: int) -> Line | None:
        """The first line of the writer's next stack, if that starts within so many rows."""
        lines = chain.from_iterable(map(self.window.lines_at, self.rows_of_stacks(line, 1, reach)))
        own = (other for other in lines if other.place > line.place and _name(other) == _name(line))
        return next((other for other in own if self.of(other).starts_stack), None)


def _name(line: Line) -> str | None:
    return line.writer.name if line.writer else None


class Lines:
    """`lines[0]` is the line that it was made with. Past the last there is None."""

    def __init__(self, forms: Forms, first: Line) -> None:
        self._read = [first]
        self._rest = forms.neighbours(first, 1)

    def __getitem__(self, at: int) -> Line | None:
        while at >= len(self._read):
            if (line := next(self._rest, None)) is None:
                return None
            self._read.append(line)
        return self._read[at]

    def since(self, start: int) -> Iterator[Line]:
        return takewhile(bool, map(self.__getitem__, count(start)))  # type: ignore[arg-type]
