"""A file of the project's that is imported in place of a library, and the reverse."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from tracekb._machine.model import Seen
from tracekb._machine.packages.environment import locate
from tracekb._machine.packages.scene import Scene
from tracekb._machine.wording import code, near, step


def shadowed_library(scene: Scene) -> Seen:
    environment, directory = scene.environment, scene.machine.launch.directory
    libraries = [*environment.standard_library, *(folder for folder in environment.path if "-packages" in folder.name)]
    own = [scene.script_folder, *(folder for folder in environment.path if folder not in libraries)]
    for module in dict.fromkeys(_suspects(scene, own)):
        file, hidden = locate(module, own), locate(module, libraries)
        if not (file and hidden) or environment.owner(file) or not _was_meant(scene, module, file, hidden):
            continue
        path = file.parent if file.name == "__init__.py" else file
        what = environment.owner(hidden) or f"Python's own {code(module)}"
        yield f"{near(path, directory)} is imported in place of {what}, which is in {code(hidden.parent)}."
        names = (path.with_name("my_" * count + path.name) for count in range(1, 100))
        renamed = next(name for name in names if not name.exists())
        yield step(
            f"Your {near(path, directory)} hides {what}. Rename it, and use the new name wherever you mean your own.",
            shlex.join(["mv", str(path), str(renamed)]),
            "Python imported a file of yours that has a library's name, since it looks in your folder first.",
        )
        return


def shadowed_folder(scene: Scene) -> Seen:
    """A folder without `__init__.py` loses to an installed package of its name, wherever that is on the path."""
    lack = scene.lack
    if not lack or scene.caller_of(None) or locate(lack.top, [scene.script_folder]):
        return
    wanted = f"{lack.module}.{lack.name}" if lack.name else lack.module
    if "." in wanted and locate(wanted, [scene.script_folder]) and (winner := scene.environment.provider(lack.top)):
        folder = scene.script_folder / lack.top
        finding = f"{winner} is imported in place of your folder {near(folder, scene.machine.launch.directory)}"
        yield f"{finding}, which has no `__init__.py`."
        reason = "Python prefers an installed package to a folder of the same name that has no `__init__.py`."
        yield step(
            f"{finding}. Give yours an `__init__.py`.", shlex.join(["touch", str(folder / "__init__.py")]), reason
        )


def _suspects(scene: Scene, own: list[Path]) -> Iterator[str]:
    """The module that lacked something, and those of the project's that were being imported."""
    if scene.lack:
        yield scene.lack.top
    for frame in scene.trouble.frames[1:]:
        file = scene.machine.path(frame.file)
        path = file.parent if file.name == "__init__.py" else file
        if frame.function == "<module>" and path.parent in own:
            yield path.stem


def _was_meant(scene: Scene, module: str, file: Path, hidden: Path) -> bool:
    """Whether the library was wanted. A project may well have a `utils.py` of its own, and a typo in importing it."""
    frames, lack = scene.trouble.frames, scene.lack
    importers = [frame for frame in frames if re.match(rf"(?:import|from) {module}\b", frame.code or "")]
    if any(frame.package or scene.machine.path(frame.file) == file for frame in importers):
        return True
    if not lack or lack.top != module:
        return False
    if frames and (frames[-1].package or scene.machine.path(frames[-1].file) == file):
        return True
    # A library that is compiled, or that uses `import *`, may have any name.
    wanted = lack.name or lack.module.split(".")[-1]
    if hidden.suffix != ".py" or re.search(rf"\b{wanted}\b|import \*", hidden.read_text("utf-8", "replace")):
        return True
    return locate(f"{lack.module}.{lack.name}" if lack.name else lack.module, [hidden.parent.parent]) is not None
