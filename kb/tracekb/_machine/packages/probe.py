"""Tries the ways in which an environment can be at fault, the surest first."""

from functools import partial
from pathlib import Path

from tracekb._diagnosis.step import Step
from tracekb._machine.model import Inventory, Machine, Seen, Trouble
from tracekb._machine.packages import advice, blame, guesses, kernels, missing, shadows, unmet
from tracekb._machine.packages.environment import Environment
from tracekb._machine.packages.scene import Scene, versions_of
from tracekb._machine.wording import code, listed

CHECKS = (
    kernels.stale_import,
    shadows.shadowed_library,
    shadows.shadowed_folder,
    missing.lost_files,
    missing.missing_module,
    unmet.unmet_requirement,
    advice.by_release_tables,
    unmet.bound_in_message,
    guesses.wrong_python,
    guesses.undeclared_mismatch,
    guesses.too_old_for_the_job,
)


def environment(machine: Machine, trouble: Trouble) -> Seen:
    is_pythons = trouble.exceptions or trouble.says("No module named")
    if not is_pythons or (found := Environment.of(machine)) is None:
        return
    if foreign := _foreign_folder(machine, trouble, found):
        yield (
            f"The traceback runs through {code(foreign)}, where {code(found.python)} does not look, so no package was "
            "checked. `match --here --python PATH` names the job's interpreter."
        )
        return
    scene = Scene(machine, trouble, found)
    # All is read here, within the look's time, so that `fit` has next to nothing left to read.
    scene.demands.read_all()
    yield Inventory(versions_of(found.installed.values()), partial(advice.fitted, scene))
    for check in CHECKS:
        for item in check(scene):
            yield item
            if isinstance(item, Step):
                return
    if blame.is_about_releases(scene):
        involved = list(dict.fromkeys(filter(None, (blame.provider_of(scene), *scene.libraries))))
        if involved := involved[: unmet.MAX_FACTS]:
            yield f"{code(found.python)} (Python {found.version}) has {listed(map(str, involved))}."
            yield versions_of(involved)


def _foreign_folder(machine: Machine, trouble: Trouble, found: Environment) -> Path | None:
    """A `site-packages` that shows that the job ran with another interpreter. We do not run one that a log names."""
    files = (machine.path(frame.file) for frame in trouble.frames)
    folders = [folder for file in files for folder in file.parents if folder.name in ("site-packages", "dist-packages")]
    own = {folder.resolve() for folder in found.path}
    # The outer frames may be a launcher's, which started the job's interpreter.
    return folders[-1] if folders and folders[-1].resolve() not in own else None
