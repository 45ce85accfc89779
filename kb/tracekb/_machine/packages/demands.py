"""Who requires what: the installed distributions, and the project's own files."""

import contextlib
import re
import tomllib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement

from tracekb._machine.packages.environment import Environment, Installed, parsed
from tracekb._machine.wording import code


class Demand(NamedTuple):
    """`by` is a distribution, or a file of the project's."""

    by: Installed | Path
    requirement: Requirement

    @property
    def name(self) -> str:
        return self.requirement.name

    @property
    def who(self) -> str:
        return code(self.by.name) if isinstance(self.by, Path) else str(self.by)

    @property
    def what(self) -> str:
        return code(self.name + str(self.requirement.specifier))


class Demands:
    def __init__(self, environment: Environment, directory: Path) -> None:
        self.environment = environment
        self._directory = directory
        self._known: dict[Installed, list[Demand]] = {}

    def of(self, one: Installed | None) -> list[Demand]:
        """Those of a distribution without its extras, or of the project for None."""
        if one is None:
            return self._of_project
        if one not in self._known:
            # Most lines belong to extras, and parsing them all would take most of our time.
            requirements = parsed(line for line in one.declared if not re.search(r"\bextra *==", line))
            self._known[one] = [Demand(one, each) for each in requirements if self.environment.applies(each)]
        return self._known[one]

    def optional(self, one: Installed, only: str | None = None) -> list[Demand]:
        """Those of all its extras, or of one."""
        extras = ((line, re.search(r"""\bextra *== *['"](.+?)['"]""", line)) for line in one.declared)
        wanted = (
            (each, extra[1]) for line, extra in extras if extra and only in (None, extra[1]) for each in parsed([line])
        )
        return [Demand(one, each) for each, extra in wanted if self.environment.applies(each, extra)]

    def read_all(self) -> list[Demand]:
        return [demand for one in (*self.environment.installed.values(), None) for demand in self.of(one)]

    def on(self, name: str) -> list[Demand]:
        return [demand for demand in self.read_all() if demand.name == name]

    def is_met(self, demand: Demand) -> bool:
        found = self.environment.installed.get(demand.name)
        return found is not None and demand.requirement.specifier.contains(found.version, prereleases=True)

    def state(self, demand: Demand) -> str:
        """`flask 2.2.5 requires `werkzeug>=2.2.2`, but 2.0.3 is installed`"""
        found = self.environment.installed.get(demand.name)
        return f"{demand.who} requires {demand.what}, but {f'{found.version} is' if found else 'it is not'} installed"

    def below(self, names: set[str]) -> set[str]:
        """These distributions, and all that they require in turn."""
        found, installed = list(names), self.environment.installed
        for name in found:
            if name in installed:
                found += {demand.name for demand in self.of(installed[name])} - set(found)
        return set(found)

    @cached_property
    def _of_project(self) -> list[Demand]:
        demands = (Demand(file, each) for file, lines in _project_files(self._directory) for each in parsed(lines))
        return [demand for demand in demands if self.environment.applies(demand.requirement)]


def _project_files(directory: Path) -> Iterator[tuple[Path, list[str]]]:
    with contextlib.suppress(OSError, ValueError, KeyError):
        file = directory / "pyproject.toml"
        yield file, tomllib.loads(file.read_text(encoding="utf-8-sig"))["project"]["dependencies"]
    with contextlib.suppress(OSError, ValueError):
        file = directory / "requirements.txt"
        data = file.read_bytes()
        # PowerShell's `pip freeze > requirements.txt` writes UTF-16.
        text = data.decode("utf-16" if data.startswith(b"\xff\xfe") else "utf-8-sig")
        yield file, [re.split(r"(?:^|\s)(?:#|--hash|\\$)", line)[0] for line in text.splitlines()]
