"""A traceback as the page draws it: the user's frames open, and each run of library frames folded into one row."""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby

from tracekb import Failure, Frame

# With more rows than this the error's own line would leave the screen, so the outer ones are folded too.
MAX_ROWS = 6
# A longer path takes several lines on a phone.
MAX_PATH_LENGTH = 40


@dataclass(frozen=True, slots=True)
class Row:
    """One frame of the user's, or else a fold. `packages` counts a fold's frames by package; None is the user's."""

    frames: tuple[Frame, ...]
    is_folded: bool

    @property
    def packages(self) -> list[tuple[str | None, int]]:
        return list(Counter(frame.package for frame in self.frames).items())


def rows_of(failure: Failure) -> list[Row]:
    """From the outermost call in."""
    frames = failure.exception.frames if failure.exception else ()
    if failure.where and failure.where not in frames:
        # The user's line came from another traceback, such as the one that raised this error again.
        frames = (failure.where, *frames)
    rows = []
    for is_own, group in groupby(frames, lambda frame: frame.package is None):
        run = tuple(group)
        rows += [Row((frame,), False) for frame in run] if is_own else [Row(run, True)]
    if len(rows) <= MAX_ROWS:
        return rows
    outer, inner = rows[: 1 - MAX_ROWS], rows[1 - MAX_ROWS :]
    return [Row(tuple(frame for row in outer for frame in row.frames), True), *inner]


def short_path(frame: Frame) -> str:
    """A library's file from its package on: `torch/nn/modules/linear.py`. The user's path stays whole."""
    path = frame.file.replace("\\", "/")
    return path.rpartition("-packages/")[2] if frame.package else frame.file


def path_end(frame: Frame) -> str:
    """Of a long path only the file and its folder: `…/rollout/engine.py`."""
    parts = frame.file.replace("\\", "/").split("/")
    return "/".join(["…", *parts[-2:]]) if len(frame.file) > MAX_PATH_LENGTH and parts[2:] else frame.file
