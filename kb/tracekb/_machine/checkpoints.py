"""A checkpoint that cannot be loaded: which file is damaged, and which one beside it is whole."""

import contextlib
import os
import re
import shlex
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from tracekb._machine.formats import SUFFIXES, State, state_of
from tracekb._machine.model import Machine, Seen, Trouble
from tracekb._machine.names import paths_around, paths_further_off, paths_in
from tracekb._machine.wording import near, step
from tracekb._notes.values import Size

# The search for saved files stops after this many names, and takes only this many from one folder.
MAX_NAMES, MAX_NAMES_IN_FOLDER = 20_000, 2_000
MAX_SHOWN = 3

_DAMAGE = r"corrupt|truncated|damaged|Ran out of input|file signature not found|not a NumPy file"
# These mean damage only in a loader. 118 is the `v` with which a Git LFS pointer begins.
_DAMAGE_IN_A_LOADER = (
    r"\bEOF(?!.*reading a line)|UnpicklingError|Failed to read all data|cannot reshape array|KeyError: 118"
)
_SHARD = re.compile(r"\d+-of-\d+|rank_?\d+|^__\d+_\d+")
# Names that one run gives to its checkpoints besides numbered ones.
_STAGE = re.compile(r"\d|last|latest|best|final|prev|backup|old")


def damaged(machine: Machine, trouble: Trouble) -> Seen:
    is_loading = any(re.search(r"load\w*\(", f"{frame.function}( {frame.code}") for frame in trouble.frames[-3:])
    if not (trouble.says(_DAMAGE) or (is_loading and trouble.says(_DAMAGE_IN_A_LOADER))):
        return
    directory = machine.launch.directory
    named = [*map(machine.path, paths_in(trouble.message)), *paths_around(machine, trouble)]
    states = _states(_saved_files(named))
    is_named = any(map(_is_damaged, states.values()))
    # A stray damaged file is not to blame for an image that the error names, or for a checkpoint that is whole.
    may_be_any = is_loading or "checkpoints" in trouble.tags or "BadZipFile" in trouble.kinds
    is_another = any(machine.path(name).is_file() for name in paths_in(trouble.message))
    if not is_named and may_be_any and not is_another and not any(states.get(path) == "whole" for path in named):
        searches = (_states(_saved_files(places)) for places in (paths_further_off(machine, trouble), [directory]))
        states = next((found for found in searches if any(map(_is_damaged, found.values()))), {})
    bad = sorted((path for path, state in states.items() if _is_damaged(state)), key=_age, reverse=True)
    bad.sort(key=lambda path: named.index(path) if path in named else len(named))
    for path in bad[:MAX_SHOWN]:
        size = f" ({Size(path.stat().st_size)})" * (states[path] != "empty")
        yield f"{near(path, directory)} is {states[path]}{size}."
    if not bad:
        return
    path, state = bad[0], states[bad[0]]
    finding = f"{near(path, directory)} is {state}" + ", and is likely the file that failed" * (not is_named)
    if state == "a Git LFS pointer":
        is_cloned = any((folder / ".git").exists() for folder in path.parents)
        command = shlex.join(["git", "-C", str(path.parent), "lfs", "pull"]) if is_cloned else None
        advice = "Fetch the real file with Git LFS" if is_cloned else "Download the file itself from its repository"
        yield step(f"{finding}. {advice}.", command)
    elif state != "a web page" and (whole := _newest_whole(path)):
        yield f"The newest whole checkpoint beside it is {near(whole, directory)}."
        yield step(f"{finding}. Load {near(whole, directory)} instead, the newest one beside it that is whole.")
    else:
        yield step(f"{finding}. Download, copy or save it again, and compare its size with the original's.")


def _newest_whole(bad: Path) -> Path | None:
    """`epoch-3.pt` for `epoch-4.pt`, or the folder `checkpoint-500` for a file in `checkpoint-1000`."""
    files = [path for path in bad.parent.iterdir() if _is_version_of(path, bad)]
    if whole := [path for path, state in _states(files).items() if state == "whole"]:
        return max(whole, key=lambda path: (_outline(path) == _outline(bad), _age(path)))
    # DeepSpeed puts a folder of its own inside each checkpoint's.
    for own in bad.parents[:2]:
        others = (folder for folder in own.parent.iterdir() if folder != own and _is_version_of(folder, own))
        for folder in sorted(others, key=_age, reverse=True):
            states = _states(_saved_files([folder]))
            if any(path.name == bad.name for path in states) and not any(map(_is_damaged, states.values())):
                return folder
    return None


def _is_version_of(path: Path, bad: Path) -> bool:
    """Another shard is a different part of the same checkpoint, and so is `optimizer_3.pt` beside `model_3.pt`."""
    if _SHARD.search(bad.name) or not (_STAGE.search(path.name) or _STAGE.search(bad.name)):
        return False
    words, other_words = (set(re.findall("[a-z]+", _STAGE.sub(" ", one.name.lower()))) for one in (bad, path))
    is_same_kind = path.is_dir() if bad.is_dir() else path.suffix == bad.suffix
    return is_same_kind and (words <= other_words or other_words <= words)


def _outline(path: Path) -> str:
    return re.sub(r"[\d.]+", "", path.name)


def _age(path: Path) -> tuple[int, list[int]]:
    """Files that were copied together have one time, and then the step in the name decides."""
    return int(path.stat().st_mtime), [int(number) for number in re.findall(r"\d+", str(path))]


def _is_damaged(state: State) -> bool:
    return state not in ("whole", "unknown")


def _states(paths: Iterable[Path]) -> dict[Path, State]:
    states = {}
    for path in paths:
        with contextlib.suppress(OSError):
            # Opening a pipe or a device could block, or take what another reader waits for.
            if path.is_file():
                states[path] = state_of(path)
    return states


def _saved_files(places: Iterable[Path]) -> Iterator[Path]:
    """The files with a checkpoint's suffix among these and below them, the nearest first."""
    waiting, room = deque(places), MAX_NAMES
    while waiting and room > 0:
        place = waiting.popleft()
        with contextlib.suppress(OSError):
            if not place.is_dir():
                yield from [place] * (place.suffix in SUFFIXES)
            # An environment has .pth and .pkl files of its own.
            elif not any((place / mark).exists() for mark in ("pyvenv.cfg", "conda-meta")):
                with os.scandir(place) as entries:
                    names = [entry.name for entry, _ in zip(entries, range(MAX_NAMES_IN_FOLDER), strict=False)]
                room -= len(names)
                waiting += (place / name for name in sorted(names) if not name.startswith("."))
