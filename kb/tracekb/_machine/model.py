"""Where a job ran, what went wrong with it, and what a look found."""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from tracekb._diagnosis.failure import ExceptionInfo, Failure, Frame
from tracekb._diagnosis.step import Step
from tracekb._errors import InputError

# python, python3.11, python3.13t, pypy3, python.exe
PYTHON = re.compile(r"(?:python|pypy)[\d.]*t?(?:\.exe)?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Launch:
    """How a process was started. `python` is its interpreter's path, with links unresolved: they make a venv."""

    python: str | None
    directory: Path
    environment: Mapping[str, str]
    command: tuple[str, ...] = ()


@dataclass(slots=True)
class Peaks:
    """What was seen while the job ran, and is gone once it has ended. Sizes are in bytes."""

    started: float
    # The Python process that was seen last.
    launch: Launch | None = None
    # Until there is one, the newest process. It shows the folder and the PATH that a script has set up.
    surroundings: Launch | None = None
    # Of the job's whole cgroup where that has a limit, and otherwise of the job's processes.
    memory: int = 0
    tasks: int = 0
    # Of the one process that had most, and its soft and hard limits by psutil's name for them.
    open_files: int = 0
    limits: dict[str, tuple[int, int]] = field(default_factory=dict)
    least_free: dict[Path, int] = field(default_factory=dict)
    # The cgroup's count of kills for lack of memory, before the job started.
    earlier_kills: int | None = None


@dataclass(frozen=True, slots=True)
class Machine:
    """This machine, as the job saw it. Only `run` has `peaks`, and only a notebook has the live `exception`."""

    launch: Launch
    peaks: Peaks | None = None
    exception: BaseException | None = None

    @classmethod
    def here(cls, python: str | None = None, exception: BaseException | None = None) -> Self:
        """For a job that ran in this folder and shell. Raises InputError if `python` is not there."""
        found = shutil.which(python) if python is not None else shutil.which("python") or shutil.which("python3")
        if python is not None and found is None:
            raise InputError(f"--python takes the job's interpreter, and {python!r} is no program that can be run")
        return cls(Launch(found and str(Path(found).absolute()), _working_folder(), os.environ), exception=exception)

    @classmethod
    def of_job(cls, command: Sequence[str], peaks: Peaks) -> Self:
        """For a job that we started. A Python that was never seen is looked for in the command, then on PATH."""
        if peaks.launch:
            return cls(peaks.launch, peaks)
        around = peaks.surroundings or cls.here().launch
        named = (word for word in (*command, *" ".join(command).split()) if PYTHON.fullmatch(Path(word).name))
        found = (find_program(word, around) for word in (*named, "python", "python3"))
        return cls(replace(around, python=next(filter(None, found), None), command=tuple(command)), peaks)

    def path(self, name: str) -> Path:
        """The path as the job would have opened it."""
        return self.launch.directory / name


@dataclass(frozen=True, slots=True)
class Trouble:
    """The failure that a look is about. `chain` holds all exceptions of its traceback, in the order of raising.

    `title` and `tags` are its entry's. The title says in one wording what libraries and locales say in many.
    `log` is the start and the end of the job's output. It is not masked, and only says where to look.
    """

    root: Failure
    chain: tuple[Failure, ...] = ()
    title: str = ""
    tags: tuple[str, ...] = ()
    log: str = ""

    @property
    def exceptions(self) -> list[ExceptionInfo]:
        """The root's comes first."""
        failures = (self.root, *(failure for failure in self.chain if failure is not self.root))
        return [failure.exception for failure in failures if failure.exception]

    @property
    def frames(self) -> tuple[Frame, ...]:
        """The root's, the outermost first. A chained exception's own start at its `try`, so the later ones' lead."""
        later = self.chain[self.chain.index(self.root) + 1 :] if self.root in self.chain else ()
        stacks = (failure.exception.frames for failure in (*reversed(later), self.root) if failure.exception)
        return tuple(frame for stack in stacks for frame in stack)

    @property
    def message(self) -> str:
        """The root's, and not cut to the width of a line."""
        exception = self.root.exception
        is_whole = exception and exception.message and "…" in self.root.text
        return f"{exception.type}: {exception.message}" if exception and is_whole else self.root.full_text

    @property
    def kinds(self) -> set[str]:
        """The exceptions' types, without their modules."""
        return {(exception.type or "").rpartition(".")[2] for exception in self.exceptions}

    def says(self, pattern: str) -> bool:
        return re.search(pattern, f"{self.message}\n{self.title}", re.IGNORECASE) is not None


class Versions(dict[str, str]):
    """Installed versions that the facts or the step rest on, by distribution."""


class Values(dict[str, object]):
    """Numbers and names that an entry's notes can ask for, as in `seen('gpu_count')`."""


@dataclass(frozen=True, slots=True)
class Inventory:
    """All that is installed, by distribution, and how to `fit` another source's install command to it."""

    versions: Mapping[str, str]
    fit: Callable[[Step], Step]


# What a probe yields as it goes. A string is a fact: one sentence of Markdown.
Seen = Iterator[str | Versions | Values | Inventory | Step]


def find_program(name: str, launch: Launch) -> str | None:
    """As a process with this folder and PATH would find it."""
    found = shutil.which(launch.directory / name if os.sep in name else name, path=launch.environment.get("PATH"))
    return str(launch.directory / found) if found else None


def _working_folder() -> Path:
    try:
        return Path.cwd()
    except OSError:
        # The job may have deleted it.
        return Path()
