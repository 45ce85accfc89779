"""The paths that a failure speaks of: in its message, in its failing calls, or somewhere before."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from tracekb._machine.live import strings_on_stack
from tracekb._machine.model import Machine, Trouble

# A message or a line of code with more paths than this is a listing.
MAX_PATHS = 8
# So much is read of the log's end, and of each of the project's files in the traceback.
NEARBY_CHARACTERS = 50_000

_QUOTED = re.compile(r"""(?<!\w)b?(['"`‘“])(?P<path>[^'"`’”\n]+)['"`’”]""")
# `cat: data/a.txt: No such file`, and not the `s3://` of a URL or the `I/O` of a sentence.
_BARE = re.compile(r"(?<![^\s=(\[])(?!\w+://|I/O)[\w~$./\\-][^\s'\"`,;()\[\]]*")
_LOOKS_LIKE_A_PATH = re.compile(r"[/\\]|\w\.[A-Za-z]\w{0,11}$")


def paths_in(message: str) -> list[str]:
    """Those in quotes, or else the words that look like paths."""
    # The exception's type, `torch.serialization.Error:`, looks like a file's name.
    text = re.sub(r"^.*?(?:Error|Exception): ", "", message, count=1)
    # Python's own OSError ends in its path, whatever that looks like: `[Errno 2] No such file or directory: 'runs'`.
    if found := re.search(r"""\[(?:Errno|WinError) \d+\][^:'"\n]+: b?(['"])(.+?)\1(?: -> b?(['"])(.+?)\3)?""", text):
        return [path.replace("\\\\", "\\") for path in (found[2], found[4]) if path]
    # A path that ends in a line feed is printed with `\n`, where the log's reader starts a new line.
    if found := re.search(r"\[Errno \d+\][^:'\n]+: '([^'\n]+)$", text):
        return [found[1] + "\\n"]
    quoted = [found["path"] for found in _QUOTED.finditer(text)]
    bare = (word.rstrip(".:!") for word in _BARE.findall(_QUOTED.sub(" ", text)))
    paths = (path for path in (*quoted, *bare) if _LOOKS_LIKE_A_PATH.search(path) and "://" not in path)
    return list(dict.fromkeys(paths))[:MAX_PATHS]


def paths_around(machine: Machine, trouble: Trouble) -> list[Path]:
    """What exists of the strings in the failing calls and on the job's command line, the nearest to the error first.

    Many errors do not say which file they are about.
    """
    code = (frame.code or "" for frame in reversed(trouble.frames) if frame.package is None)
    names = [
        *strings_on_stack(machine.exception),
        *(found["path"] for line in code for found in _QUOTED.finditer(line)),
        *(word.rpartition("=")[2] for word in machine.launch.command[1:]),
    ]
    return _existing(machine, names)


def paths_further_off(machine: Machine, trouble: Trouble) -> list[Path]:
    """What exists of the paths that the job printed or that its code holds: `Resuming from /scratch/run7`."""
    words = (word.rstrip(".:") for word in re.findall(r"[\w./-]+", text_nearby(machine, trouble)) if "/" in word)
    return _existing(machine, (word for word in words if "-packages/" not in word and not word.endswith(".py")))


def text_nearby(machine: Machine, trouble: Trouble) -> str:
    """The lines of the log's end, the last first, and then the project's files that the traceback runs through."""
    texts = trouble.log[-NEARBY_CHARACTERS:].splitlines()[::-1]
    for name in dict.fromkeys(frame.file for frame in reversed(trouble.frames) if frame.package is None):
        if (path := machine.path(name)).suffix == ".py" and os.path.isfile(path):  # noqa: PTH113
            with path.open(encoding="utf-8", errors="replace") as file:
                texts.append(file.read(NEARBY_CHARACTERS))
    return "\n".join(texts)


def _existing(machine: Machine, names: Iterable[str]) -> list[Path]:
    paths = dict.fromkeys(machine.path(name) for name in names if name.strip("./"))
    # Unlike `Path.exists`, this takes a name that is too long or forbidden as one that is not there.
    return [path for path in paths if os.path.exists(path)]  # noqa: PTH110
