"""A notebook that installed a new release, and still runs the one that it had imported."""

import sys

import psutil

from tracekb._machine.model import Seen
from tracekb._machine.packages.blame import is_about_releases
from tracekb._machine.packages.scene import Scene
from tracekb._machine.wording import step


def stale_import(scene: Scene) -> Seen:
    if scene.machine.exception is None or not is_about_releases(scene):
        return
    modules = (scene.lack and scene.lack.top, *(frame.package for frame, _ in reversed(scene.owners)))
    for name in dict.fromkeys(filter(None, modules)):
        # Not by `getattr`, which would set a lazy module importing.
        loaded = vars(sys.modules[name]).get("__version__") if name in sys.modules else None
        one = scene.environment.provider(name)
        if not (one and isinstance(loaded, str)) or str(one.version).startswith(loaded.partition("+")[0]):
            continue
        # Some libraries forget to update `__version__`.
        if one.folder.stat().st_mtime > psutil.Process().create_time():
            finding = f"The kernel still runs {one.name} {loaded}, but {one.version} has been installed since."
            yield from (finding, step(f"{finding} Restart the kernel.", reason="Python imports a module only once."))
            return
