"""A Python environment, read from its files. Its interpreter is asked only where it looks for modules."""

import ast
import contextlib
import glob
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from email.message import Message
from email.parser import HeaderParser
from functools import cached_property
from importlib.metadata import Distribution, distributions
from pathlib import Path
from typing import Self

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from tracekb._machine.model import Machine

# It runs on Python 2.7 too, and imports nothing that a file of the user's could stand in for.
_QUESTION = "import sys; print(repr((sys.executable, sys.prefix, tuple(sys.version_info[:3]), sys.path)))"
ANSWER_SECONDS = 2


@dataclass(frozen=True, eq=False)
class Installed:
    """A distribution. `name` is in its normal form, and `folder` is the `site-packages` that holds it."""

    name: str
    version: Version
    folder: Path
    headers: Message
    source: Distribution

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    @property
    def declared(self) -> list[str]:
        """Its requirements as they are written, those of its extras too."""
        is_egg = self.source.read_text("requires.txt") is not None
        return (self.source.requires if is_egg else self.headers.get_all("Requires-Dist")) or []

    @cached_property
    def record(self) -> str:
        """The paths of its files, each after a line feed. Searching this is far quicker than `Distribution.files`."""
        return "\n" + (self.source.read_text("RECORD") or "")

    def has(self, relative: str) -> bool:
        """Whether it installed this file or folder. Debian's packages and eggs list only their top-level names."""
        if self.record.strip():
            return f"\n{relative}," in self.record or f"\n{relative}/" in self.record
        return re.split(r"[/.]", relative)[0] in (self.source.read_text("top_level.txt") or "").split()

    @property
    def is_from_index(self) -> bool:
        """One from a folder or a repository is the user's own choice, and the index may hold a stranger's."""
        origin = self.source.read_text("direct_url.json") or ""
        # conda's packages name the folder in which they were built.
        return self.installer == "conda" or not re.search(r'"(?:dir|vcs)_info"', origin)

    @property
    def newest_python(self) -> Version | None:
        """The highest that its classifiers name, which tells roughly how old it is."""
        classifiers = "\n".join(self.headers.get_all("Classifier") or ())
        return max(map(Version, re.findall(r"Python :: (\d+\.\d+)", classifiers)), default=None)

    @property
    def installer(self) -> str:
        return (self.source.read_text("INSTALLER") or "").strip()


@dataclass(frozen=True, eq=False)
class Environment:
    """`path` is the interpreter's `sys.path`, without the script's folder."""

    python: str
    prefix: Path
    version: Version
    path: tuple[Path, ...]

    @classmethod
    def of(cls, machine: Machine) -> Self | None:
        launch = machine.launch
        if launch.python is None:
            return None
        if machine.exception is not None:
            python, prefix, version, path = sys.executable, sys.prefix, sys.version_info[:3], sys.path
        else:
            answer = subprocess.run(
                [launch.python, "-B", "-c", _QUESTION],
                cwd=launch.directory,
                env=launch.environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=ANSWER_SECONDS,
                check=True,
            )
            python, prefix, version, path = ast.literal_eval(answer.stdout.decode().splitlines()[-1])
        folders = dict.fromkeys(machine.path(folder) for folder in path if folder)
        return cls(python, Path(prefix), Version(".".join(map(str, version))), tuple(folders))

    @cached_property
    def installed(self) -> dict[str, Installed]:
        """Of two with one name, the one that comes first on the path."""
        return {one.name: one for folder in reversed(self.path) for one in installed_in(folder)}

    @cached_property
    def standard_library(self) -> list[Path]:
        return [
            folder for folder in self.path if (folder / "os.py").is_file() or folder.name in ("lib-dynload", "DLLs")
        ]

    def owner(self, file: Path) -> Installed | None:
        """The distribution that installed a file or a folder."""
        folder = max(
            (folder for folder in self.path if folder in file.parents), key=lambda f: len(f.parts), default=None
        )
        if folder is None:
            return None
        relative = file.relative_to(folder).as_posix()
        likely = canonicalize_name(re.split(r"[/.]", relative)[0])
        nearby = (one for one in self.installed.values() if one.folder == folder)
        return next((one for one in sorted(nearby, key=lambda one: one.name != likely) if one.has(relative)), None)

    def provider(self, module: str) -> Installed | None:
        """The distribution of the longest beginning of this name that exists: `google.protobuf` is protobuf's."""
        parts = module.split(".")
        files = (locate(".".join(parts[:count]), self.path) for count in range(len(parts), 0, -1))
        return next((self.owner(file) for file in files if file), None)

    def applies(self, requirement: Requirement, extra: str = "") -> bool:
        """Whether its marker holds for this interpreter, which runs on our platform."""
        values = {"python_version": f"{self.version.major}.{self.version.minor}", "extra": extra}
        values["python_full_version"] = values["implementation_version"] = str(self.version)
        return requirement.marker is None or requirement.marker.evaluate(values)


def installed_in(folder: Path) -> Iterator[Installed]:
    for source in distributions(path=[str(folder)]):
        # One with broken metadata is left out. Only the headers are parsed, as a whole README may follow them.
        with contextlib.suppress(InvalidVersion, OSError, UnicodeError):
            text = source.read_text("METADATA") or source.read_text("PKG-INFO") or source.read_text("") or ""
            headers = HeaderParser().parsestr(text.partition("\n\n")[0])
            if name := headers["Name"]:
                yield Installed(canonicalize_name(name), Version(headers["Version"] or ""), folder, headers, source)


def locate(module: str, folders: Iterable[Path]) -> Path | None:
    """The file that importing the module would run. A folder without `__init__.py` has none."""
    *parents, name = module.split(".")
    for folder in folders:
        place = folder.joinpath(*parents)
        with contextlib.suppress(OSError):
            sources = (file for file in (place / name / "__init__.py", place / f"{name}.py") if file.is_file())
            compiled = (file for file in place.glob(f"{glob.escape(name)}.*") if file.suffix in (".so", ".pyd"))
            if found := next(sources, None) or next(compiled, None):
                return found
    return None


def parsed(lines: Iterable[str]) -> Iterator[Requirement]:
    """The requirements that name a release on the index, with their names in the normal form."""
    for line in lines:
        with contextlib.suppress(InvalidRequirement):
            requirement = Requirement(line)
            requirement.name = canonicalize_name(requirement.name)
            if requirement.url is None:
                yield requirement
