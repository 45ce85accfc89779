"""The machine's other Python environments. They are read and not run."""

import contextlib
import itertools
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tracekb._machine.packages.environment import Installed, installed_in, locate
from tracekb._machine.packages.scene import Scene


class Elsewhere(NamedTuple):
    """`is_meant` says that the job should likely have run there: it is activated, or lies in the project."""

    python: Path
    installed: Installed
    is_meant: bool


def installed_elsewhere(scene: Scene, module: str) -> Elsewhere | None:
    """The likeliest other environment that has the module: an active or nearby one before the rest."""
    meant = list(_meant_prefixes(scene))
    for prefix in dict.fromkeys((*meant, *_other_prefixes(scene))):
        with contextlib.suppress(OSError):
            for folder in (*prefix.glob("lib/python*/*-packages"), *prefix.glob("Lib/site-packages")):
                if folder not in scene.environment.path and (file := locate(module, [folder])):
                    relative = file.relative_to(folder).as_posix()
                    if owner := next((one for one in installed_in(folder) if one.has(relative)), None):
                        return Elsewhere(_python_of(prefix, folder), owner, prefix in meant)
    return None


def _meant_prefixes(scene: Scene) -> Iterator[Path]:
    variables = scene.machine.launch.environment
    yield from (Path(variables[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if variables.get(name))
    yield from _environments_in(scene.machine.launch.directory, scene.script_folder)


def _other_prefixes(scene: Scene) -> Iterator[Path]:
    variables = scene.machine.launch.environment
    home = scene.machine.path(variables.get("HOME", ""))
    yield from _environments_in(scene.environment.prefix.parent, home / ".virtualenvs")
    yield from (Path(folder).parent for folder in variables.get("PATH", "").split(os.pathsep) if folder)
    with contextlib.suppress(OSError, ValueError):
        yield from map(Path, (home / ".conda" / "environments.txt").read_text(encoding="utf-8").splitlines())
    with contextlib.suppress(OSError):
        yield from sorted((home / ".pyenv" / "versions").iterdir())
    yield Path(sys.prefix)


def _environments_in(*folders: Path) -> Iterator[Path]:
    for folder, mark in itertools.product(folders, ("pyvenv.cfg", "conda-meta")):
        with contextlib.suppress(OSError):
            yield from sorted(found.parent for found in folder.glob(f"*/{mark}"))


def _python_of(prefix: Path, folder: Path) -> Path:
    """`~/.local` holds packages for an interpreter that lies elsewhere, which is then named by its version."""
    programs = (prefix / "bin" / "python", prefix / "bin" / folder.parent.name, prefix / "Scripts" / "python.exe")
    return next((program for program in programs if program.exists()), Path(folder.parent.name))
