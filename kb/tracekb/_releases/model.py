"""What is asked of the tables, and what they answer."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tracekb._diagnosis.failure import Frame
from tracekb._releases.history import Library
from tracekb._releases.libraries import DISTRIBUTIONS
from tracekb._releases.versions import numbers

# Leaves a dozen of a step's 50 words for what the machine has to add.
MAX_WORDS = 40
# Where the log does not show its Python, that is taken to be at least this.
OLDEST_PYTHON = "3.8"


@dataclass
class Case:
    """An error with its frames. `python` is such as `3.11`, and `used` collects the versions that were found."""

    message: str
    frames: Sequence[Frame]
    find_version: Callable[[str], str | None]
    python: str | None = None
    # The start and the end of the log, for what a warning said before the error.
    log: Callable[[], str] = str
    used: dict[str, str] = field(default_factory=dict)

    def version(self, distribution: str) -> str | None:
        if (found := self.find_version(distribution)) and found[0].isdigit():
            self.used[distribution] = found
        return self.used.get(distribution)

    def named(self, distribution: str) -> str:
        """`diffusers 0.25.0`, or `diffusers` if its version is not known."""
        return f"{distribution} {self.version(distribution) or ''}".strip()

    @property
    def libraries(self) -> list[str]:
        """Those of the tables that have a frame, the innermost first."""
        packages = dict.fromkeys(frame.package for frame in reversed(self.frames))
        return [DISTRIBUTIONS[package] for package in packages if package in DISTRIBUTIONS]

    def installable(self, library: Library) -> int:
        if python := self.python:
            return library.where(lambda release: release.runs_on(python))
        return library.where(
            lambda release: not release.last_python or release.last_python >= numbers(OLDEST_PYTHON)[1]
        )

    def candidates(self, library: Library) -> int:
        """The releases that may be the installed one."""
        if version := self.version(library.name):
            found = library.at(version)
            # A build from the main branch may have or lack what changed since the release before.
            is_between = "dev" in version and numbers(library.last(found).version) == numbers(version)
            return found | found >> 1 if is_between else found
        return (self.python and self.installable(library)) or library.all


@dataclass(frozen=True, slots=True)
class Remedy:
    """`text` is the step and `reason` what to say above it. `requirements` and `options` are for `pip install`.

    `otherwise` mends the error from the other side. Remedy that is not `sure` yields to an entry for that very error.
    """

    reason: str
    text: str
    requirements: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    otherwise: "Remedy | None" = None
    sure: bool = True
    versions: dict[str, str] = field(default_factory=dict)

    def command(self, python: str = "python") -> str | None:
        if not self.requirements:
            return None
        wanted = (one if shlex.quote(one) == one else f'"{one}"' for one in self.requirements)
        return " ".join([shlex.quote(python), "-m pip install", *self.options, *wanted])


def sentences(first: str, *more: str) -> str:
    """The first, and each of the others for which there is room."""
    for sentence in filter(None, more):
        if len(f"{first} {sentence}".split()) <= MAX_WORDS:
            first += f" {sentence}"
    return first
