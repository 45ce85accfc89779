"""A module that cannot be found: it is the project's own, or was lost from its package, or is not installed."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tracekb._machine.model import Seen
from tracekb._machine.packages.environment import locate
from tracekb._machine.packages.interpreters import Elsewhere, installed_elsewhere
from tracekb._machine.packages.scene import Scene, distribution_of, versions_of
from tracekb._machine.packages.unmet import unmet_step
from tracekb._machine.wording import code, near, step

# Modules that Python or setuptools dropped, and what brings them back.
_RESTORED_BY = {
    "distutils": "setuptools", "pkg_resources": "setuptools<82", "cgi": "legacy-cgi", "cgitb": "legacy-cgi",
    "audioop": "audioop-lts", "imghdr": "standard-imghdr", "pipes": "standard-pipes", "aifc": "standard-aifc",
    "sunau": "standard-sunau", "sndhdr": "standard-sndhdr", "asyncore": "pyasyncore", "asynchat": "pyasynchat",
}  # fmt: skip


def lost_files(scene: Scene) -> Seen:
    """Removing one of two packages that share a folder, as OpenCV's builds do, leaves the other without its files."""
    if not (lack := scene.lack):
        return
    # `from toolz import curried` may ask for a module.
    for module in (lack.module, *[f"{lack.module}.{lack.name}"] * bool(lack.name)):
        yield from _lost_module(scene, module, is_absent=lack.name is None)


def _lost_module(scene: Scene, module: str, is_absent: bool) -> Seen:
    environment, relative = scene.environment, module.replace(".", "/")
    listed = re.compile(rf"\n({relative}(?:/__init__\.py|\.py|(?:\.[\w-]+)?\.so)),")
    for one in environment.installed.values():
        if f"\n{relative}" not in one.record or not (file := listed.search(one.record)):
            continue
        built_for = re.search(r"\.cpython-(\d)(\d+)", file[1])
        if not (one.folder / file[1]).exists():
            finding = f"{one} is installed, but its {code(file[1])} is gone"
        elif is_absent and built_for and tuple(map(int, built_for.groups())) != environment.version.release[:2]:
            finding = f"{one} was installed for Python {built_for[1]}.{built_for[2]}, and this is {environment.version}"
        else:
            return
        yield f"{finding}."
        yield versions_of([one])
        if one.is_from_index and not one.version.local:
            mend = scene.install(
                f"{finding}. Install it again.", [Requirement(f"{one.name}=={one.version}")], "reinstall"
            )
        else:
            mend = step(f"{finding}. Install it again, from where you had it.")
        yield replace(mend, reason=f"The installation of {one.name} is damaged.")
        return


def missing_module(scene: Scene) -> Seen:
    lack, environment = scene.lack, scene.environment
    if not lack or lack.name:
        return
    # With `google.protobuf`, `google` is there and belongs to nobody.
    if locate(lack.top, [scene.script_folder, *environment.path]):
        if locate(lack.module, environment.path) and not locate(lack.top, [scene.script_folder]):
            yield f"{code(lack.module)} is there now for {code(environment.python)}."
        return
    directory, importer, installed = scene.machine.launch.directory, scene.caller_of(None), environment.installed
    yield f"{code(environment.python)} (Python {environment.version}) has no module {code(lack.module)}."
    if importer is None and (folder := _folder_with(scene, lack.module)):
        yield f"{code(lack.top)} is in {code(folder)}, which is not on the import path."
        yield step(
            f"{code(lack.top)} is the project's own, but {near(folder, directory)} is not on the import path. Add it "
            "in the shell that starts the job, and install nothing.",
            f'export PYTHONPATH={shlex.quote(str(folder))}"${{PYTHONPATH:+:$PYTHONPATH}}"',
            "Python searches the script's own folder, and no other of the project's.",
        )
        return
    other = installed_elsewhere(scene, lack.module)
    if other:
        yield f"{other.installed} is installed for {code(other.python)}, which is not the job's interpreter."
    restorer = [Requirement(_RESTORED_BY[lack.top])] if lack.top in _RESTORED_BY else []
    known = distribution_of(lack.module)
    names = [other and other.installed.name, known, lack.module, f"py{lack.top}", f"python-{lack.top}"]
    declared = [*scene.demands.of(importer), *(scene.demands.optional(importer) if importer else ())]
    demand = next((one for name in names if name for one in declared if one.name == canonicalize_name(name)), None)
    if demand and not restorer and not scene.demands.is_met(demand):
        yield from unmet_step(scene, demand)
    elif restorer:
        yield scene.install(
            f"{code(lack.top)} no longer comes by itself. Install {code(restorer[0])} for it.", restorer
        )
    elif other and not other.installed.is_from_index and (other.is_meant or not known):
        yield step(f"Run the job with {code(other.python)}, which has {other.installed}.")
    elif other and other.is_meant:
        yield scene.install(
            f"{other.installed.name} is installed for {code(other.python)}, but the job ran with "
            f"{code(environment.python)}. Run it with the former, or install the package for the latter.",
            [Requirement(other.installed.name)],
        )
    elif (name := known or _namesake(other, lack.top)) and name not in installed:
        text = f"{code(environment.python)} has no {code(lack.module)}. Install the package {name} for it."
        yield scene.install(text, [Requirement(name)])
    elif importer and (absent := [one for one in scene.demands.of(importer) if one.name not in installed]):
        yield from unmet_step(scene, absent[0])


def _namesake(other: Elsewhere | None, module: str) -> str | None:
    """Careless packages install a `tests` or a `utils` of their own, which is not the one that the job wants."""
    return other.installed.name if other and canonicalize_name(module) in other.installed.name else None


def _folder_with(scene: Scene, module: str) -> Path | None:
    """A folder of the project from which the module could be imported. `wandb/` with logs in it is no module."""
    directory, script = scene.machine.launch.directory, scene.script_folder
    inside = (folder for folder in script.parents if directory in folder.parents)
    for folder in (directory, *inside, script.parent, directory / "src", script.parent / "src"):
        if locate(module, [folder]) or any(folder.joinpath(*module.split(".")).glob("*.py")):
            # A clone's own folder, `detectron2/setup.py`, only holds the package.
            return folder / module if locate(module, [folder / module]) and not locate(module, [folder]) else folder
    return None
