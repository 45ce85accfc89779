"""A failure laid over its environment: which distributions its traceback runs through, and what it lacked."""

import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tracekb._diagnosis.failure import Frame
from tracekb._diagnosis.step import Step
from tracekb._machine.model import Machine, Trouble, Versions
from tracekb._machine.packages.demands import Demands
from tracekb._machine.packages.environment import Environment, Installed
from tracekb._machine.packages.installers import install_step
from tracekb._machine.packages.plans import Mode, plan
from tracekb._notes.formulas import worked_out
from tracekb._releases.libraries import distribution_name
from tracekb._tracebacks.owners import STDLIB

_MODULE = r"""['"]?(?P<module>\w+(?:\.\w+)*)['"]?"""
_NO_MODULE = re.compile(rf"No module named {_MODULE}")
_NO_NAME = (
    re.compile(rf"""cannot import name ['"]?(?P<name>\w+)['"]? from (?:partially initialized module )?{_MODULE}"""),
    re.compile(rf"""module {_MODULE} (?:from '.*?' )?has no attribute ['"](?P<name>\w+)"""),
)
# Before Python 3.7 the message does not name the module, so the failing line has to.
_NO_NAME_IN_OLD_PYTHON = re.compile(rf"""cannot import name ['"]?(?P<name>\w+)['"]?\nfrom {_MODULE} import""")


class Lack(NamedTuple):
    """A module that could not be found, or a `name` that it does not have."""

    module: str
    name: str | None = None

    @property
    def top(self) -> str:
        return self.module.partition(".")[0]


class Scene:
    def __init__(self, machine: Machine, trouble: Trouble, environment: Environment) -> None:
        self.machine, self.trouble, self.environment = machine, trouble, environment
        self.demands = Demands(environment, machine.launch.directory)

    @cached_property
    def lack(self) -> Lack | None:
        """A library often catches the ImportError and raises its own, so the whole chain is read."""
        frames = self.trouble.frames
        for message in (self.trouble.message, *(exception.message for exception in self.trouble.exceptions)):
            if found := _NO_MODULE.search(message):
                return Lack(found["module"])
            if found := re.search(r"No package metadata was found for (\w[\w-]*)", message):
                return Lack(found[1].replace("-", "_"))
            text = f"{message}\n{frames[-1].code if frames else ''}"
            if found := next(filter(None, (form.search(text) for form in (*_NO_NAME, _NO_NAME_IN_OLD_PYTHON))), None):
                return Lack(found["module"], found["name"])
        return None

    @cached_property
    def owners(self) -> list[tuple[Frame, Installed | None]]:
        """The frames outside the standard library, each with its distribution, or None for the project's own."""
        frames = [frame for frame in self.trouble.frames if frame.package != STDLIB]
        # What started the project's code, such as IPython or pytest, has no part in its failure.
        frames = frames[next((at for at, frame in enumerate(frames) if frame.package is None), 0) :]
        owners = {file: self.environment.owner(self.machine.path(file)) for file in {frame.file for frame in frames}}
        return [(frame, owners[frame.file]) for frame in frames if owners[frame.file] or frame.package is None]

    @cached_property
    def libraries(self) -> list[Installed]:
        """Those that the traceback runs through, the innermost first."""
        return list(dict.fromkeys(owner for _, owner in reversed(self.owners) if owner))

    def caller_of(self, provider: Installed | None) -> Installed | None:
        """The innermost other distribution, or None if the project's own code comes first."""
        return next((owner for _, owner in reversed(self.owners) if owner is None or owner is not provider), None)

    @cached_property
    def script_folder(self) -> Path:
        """The folder that Python put first on the path: the script's, or the working one for `-m`, `-c` and cells."""
        frames, command = self.trouble.frames, self.machine.launch.command
        outermost = [frame.file for frame in frames[:1] if frame.function == "<module>" and frame.package != STDLIB]
        scripts = map(self.machine.path, (*outermost, *command[1:2]))
        return next((script.parent for script in scripts if script.is_file()), self.machine.launch.directory)

    def install(self, text: str, wanted: Iterable[Requirement], mode: Mode = "install") -> Step:
        return install_step(self.machine, self.environment, text, plan(self.demands, wanted, mode))


def versions_of(installed: Iterable[Installed | None]) -> Versions:
    return Versions({distribution_name(one.name): str(one.version) for one in installed if one})


def distribution_of(module: str) -> str:
    """By our own table, or "". A module's name alone may be a stranger's package on the index."""
    return canonicalize_name(str(worked_out("pip_name(module)", {"module": module})))
