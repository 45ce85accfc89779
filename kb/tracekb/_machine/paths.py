"""A path that is missing or forbidden: where it stops existing, and what is there instead."""

import itertools
import os
import re
import stat
from pathlib import Path

from rapidfuzz import fuzz, process

from tracekb._machine.model import Machine, Seen, Trouble
from tracekb._machine.names import paths_in
from tracekb._machine.wording import code, listed, near, step

# A folder of images may hold millions of names.
MAX_NAMES = 20_000
NEAREST = 3
# On rapidfuzz's scale to 100: `imges` is 91 from `images`, and `val.csv` is 67 from `train.csv`.
ALIKE, MISTYPED = 50, 80

_MISSING = r"No such file|FileNotFoundError|NotADirectoryError|does not exist|non-?existent directory|cannot be opened"
# A failed write mostly names its file, and these name the folder.
_NAMES_ITS_FOLDER = re.compile("Parent directory|save file into")
# open(path, "w"), torch.save(...), frame.to_csv(...), os.mkdir(...), logging.FileHandler(...)
_WRITES = re.compile(r"""open\(.*['"][wax][bt+]*['"]|\b(?:\w*save\w*|to_[a-z]+|write_\w+|mkdir|touch|FileHandler)\(""")


def missing(machine: Machine, trouble: Trouble) -> Seen:
    # A missing program is looked for on PATH, and not in the job's folder.
    is_program = any(frame.function == "_execute_child" for frame in trouble.frames) or "install" in trouble.tags
    if not trouble.says(_MISSING) or is_program or (trouble.tags and "files" not in trouble.tags):
        return
    names = paths_in(trouble.message)
    # `python: can't open file 'x.py'` names the program too, and `No file named a.bin in out/` names a folder.
    absent = [name for name in names if not os.path.exists(machine.path(name))]  # noqa: PTH110
    if len(names) == 1 and not absent:
        yield f"{code(names[0])} exists now, seen from {code(machine.launch.directory)}."
    if not absent or "[masked]" in absent[0] or "…" in absent[0]:
        return
    name, directory = absent[0], machine.launch.directory
    path = machine.path(name)
    folder = next(parent for parent in path.parents if os.path.exists(parent))  # noqa: PTH110
    first, *rest = path.relative_to(folder).parts
    if not folder.is_dir():
        yield f"{near(folder, directory)} is a file, and not a folder."
        yield step(f"Correct {code(name)}: it goes on below {near(folder, directory)}, which is a file.")
        return
    if (link := folder / first).is_symlink():
        yield f"{near(link, directory)} is a link to {code(link.readlink())}, which does not exist."
        yield step(f"{near(link, directory)} links to the missing {code(link.readlink())}. Mount that, or link anew.")
        return
    present = _names_in(folder)
    nearest = process.extract(first, present, scorer=fuzz.ratio, processor=str.lower, limit=NEAREST, score_cutoff=ALIKE)
    instead = f"; the nearest there: {listed(code(other) for other, *_ in nearest)}." if nearest else "."
    yield f"{near(folder, directory)} exists, but has no {code(first)}{instead if present else ': it is empty.'}"
    if advice := _elsewhere(machine, trouble, name):
        yield step(advice)
    elif _NAMES_ITS_FOLDER.search(trouble.message) or any(_WRITES.search(f.code or "") for f in trouble.frames[-4:]):
        wanted = path if _NAMES_ITS_FOLDER.search(trouble.message) else path.parent
        if wanted != folder:
            yield step(f"Create the folder {near(wanted, directory)} before the job writes into it.")
    elif numbered := [other for other in present if re.sub(r"\d+", "0", other) == re.sub(r"\d+", "0", first)]:
        highest = max(numbered, key=lambda other: [int(number) for number in re.findall(r"\d+", other)])
        yield step(
            f"{near(folder, directory)} has no {code(first)}, and the highest of its kind there is {code(highest)}. "
            "Name one that exists, or find out why this one was never made or was deleted."
        )
    elif meant := [
        other for other, score, _ in nearest if score >= MISTYPED and folder.joinpath(other, *rest).exists()
    ]:
        whole = folder.joinpath(meant[0], *rest)
        shown = code(whole) if Path(name).is_absolute() else near(whole, directory)
        yield step(f"There is no {code(name)}, but there is {shown}. If that is the one you mean, correct the path.")
    elif not present:
        yield step(
            f"{near(folder, directory)} is empty, so {code(name)} cannot be found. Mount, download or unpack what "
            "belongs there, or point the job at the place that has it."
        )
    elif rest:
        yield step(
            f"The path stops existing at {near(folder / first, directory)}. Correct that part of {code(name)}, or put "
            "the folder there."
        )


def forbidden(machine: Machine, trouble: Trouble) -> Seen:
    if not trouble.says(r"\[Errno 13\]") or not (names := paths_in(trouble.message)):
        return
    path = machine.path(names[0])
    # Behind a folder that we may not enter, nothing seems to exist.
    barrier = next(place for place in (path, *path.parents) if os.path.exists(place))  # noqa: PTH110
    status = barrier.stat()
    yield (
        f"{code(barrier)} belongs to user {status.st_uid} and has the mode `{stat.filemode(status.st_mode)}`; "
        f"you are user {os.getuid()}."
    )


def _elsewhere(machine: Machine, trouble: Trouble, name: str) -> str | None:
    """The advice if the very same name exists when it is read in another way."""
    environment, directory = machine.launch.environment, machine.launch.directory
    expanded = re.sub(r"^~(?=/)", lambda _: environment.get("HOME", "~"), name)
    expanded = re.sub(r"\$\{?(\w+)\}?", lambda variable: environment.get(variable[1], variable[0]), expanded)
    if expanded != name and machine.path(expanded).exists():
        function = "expanduser" if name.startswith("~") else "expandvars"
        return f"Nothing expanded {code(name)}. Write {code(expanded)}, or pass it through `os.path.{function}`."
    if name != (bare := name.removesuffix("\\n").removesuffix("\\r").strip()) and machine.path(bare).exists():
        return f"{code(bare)} exists, but the job's name for it has a space or a line end too. Call `.strip()` on it."
    scripts = [machine.path(frame.file).parent for frame in trouble.frames if frame.package is None]
    bases = (*scripts, *(script.parent for script in scripts), directory.parent)
    if base := next((base for base in bases if (base / name).exists()), None):
        return (
            f"{code(name)} is in {code(base)}, but the job ran in {code(directory)}. Start it from there, or give the "
            "whole path."
        )
    return None


def _names_in(folder: Path) -> list[str]:
    with os.scandir(folder) as entries:
        return sorted(entry.name for entry in itertools.islice(entries, MAX_NAMES))
