"""Finds the files that a job wrote its output to. `sacct` does not keep their names."""

import contextlib
import glob
import os
import re
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from tracekb._folders import natural_order
from tracekb._reading.members import why_not_output
from tracekb._slurm.record import SlurmRecord

# Deep enough for `outputs/logs/4711/rank0.log`. A job's folder may also hold a data set of millions of files.
_DEPTH, _MOST_NAMES, _SECONDS = 3, 5000, 2
# The file server's clock may differ from the controller's, and the last lines come after the job's end.
_SKEW_SECONDS = 120


def logs_of(record: SlurmRecord) -> list[str]:
    """Those that Slurm names, and those below the job's folder that have its id in their path and are of its time."""
    named = [name for output in record.outputs for name in _filled_in(output) if Path(name).is_file()]
    found = [
        str(path)
        for path in _files_below(record.directory)
        if _has_id(os.path.relpath(path, record.directory), record)
        and _is_of_its_time(path, record)
        and not why_not_output(path)
    ]
    return list(dict.fromkeys([*named, *sorted(found, key=natural_order)]))


def _has_id(path: str, record: SlurmRecord) -> bool:
    """`slurm-71.out`, `train.o71` and `logs/71/rank0.log`, but neither `rank71.log` nor an array's `slurm-9_71.out`."""
    others = r"(?:rank|node|task|step|epoch|checkpoint|ckpt|seed|fold)[-_]?\d+"
    # The last task of an array has the array's own number, which is in the names of all its tasks' logs.
    number = record.number + r"(?!_\d)" * (record.id != record.number)
    return bool(re.search(rf"(?<!\d)(?<!\d_)(?:{re.escape(record.id)}|{number})(?!\d)", re.sub(others, "", path)))


def _filled_in(output: str) -> list[str]:
    """scontrol leaves some of a name's fields as they were, such as `%N` for the node."""
    return sorted(glob.glob(re.sub(r"%\d*[a-zA-Z]", "*", glob.escape(output))))  # noqa: PTH207 (a whole path's pattern)


def _files_below(directory: Path | None) -> Iterator[Path]:
    """The nearest first, for as long as there is time."""
    deadline = time.monotonic() + _SECONDS
    waiting = deque([(directory, 0)] if directory else [])
    while waiting and time.monotonic() < deadline:
        folder, depth = waiting.popleft()
        with contextlib.suppress(OSError), os.scandir(folder) as children:
            for number, child in enumerate(children):
                if depth and number > _MOST_NAMES and not re.search("log|out|slurm", folder.name):
                    break
                if child.name.startswith("."):
                    continue
                if child.is_file():
                    yield Path(child)
                elif child.is_dir() and depth < _DEPTH:
                    waiting.append((Path(child), depth + 1))


def _is_of_its_time(path: Path, record: SlurmRecord) -> bool:
    try:
        written = path.stat().st_mtime
    except OSError:
        return False
    start, end = (moment and moment.timestamp() for moment in (record.start, record.end))
    return bool(start and start - _SKEW_SECONDS <= written <= (end or time.time()) + _SKEW_SECONDS)
