"""Fits what the release tables and the entries advise to this environment."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from tracekb._diagnosis.step import Step
from tracekb._machine.model import Seen, Versions
from tracekb._machine.packages.environment import parsed
from tracekb._machine.packages.installers import install_step
from tracekb._machine.packages.plans import Plan, plan
from tracekb._machine.packages.scene import Scene
from tracekb._machine.wording import code, listed
from tracekb._releases.advising import remedy_for
from tracekb._releases.libraries import distribution_name

_PIP = "python -m pip "


def by_release_tables(scene: Scene) -> Seen:
    """What the tables know for sure. Of their two ways round, it takes the first that breaks no requirement."""
    environment, trouble = scene.environment, scene.trouble
    python = f"{environment.version.major}.{environment.version.minor}"
    versions = {distribution_name(name): str(one.version) for name, one in environment.installed.items()}
    advice = remedy_for(trouble.root, versions.get, python, lambda: trouble.log)
    if not advice or not advice.sure:
        return
    ways = [(way, _plan_of(scene, (*way.options, *way.requirements))) for way in (advice, advice.otherwise) if way]
    way, found = next(((way, found) for way, found in ways if not found or not _does_harm(scene, found)), ways[0])
    if way.versions:
        yield f"{code(environment.python)} has {listed(map(' '.join, way.versions.items()))}."
    yield Versions(way.versions)
    if found:
        yield replace(install_step(scene.machine, environment, way.text, found), reason=way.reason)
    else:
        yield Step(way.text, None, "releases", way.reason)


def _does_harm(scene: Scene, found: Plan) -> bool:
    """Whether it breaks a requirement, or replaces a package that the user installed from its source."""
    replaced = (scene.environment.installed.get(requirement.name) for requirement in found.wanted)
    return bool(found.broken) or any(one and not one.is_from_index for one in replaced)


def fitted(scene: Scene, step: Step) -> Step:
    """The step, with its `python -m pip` command for the job's interpreter and the tool that made its environment."""
    if step.basis == "machine" or not (step.command and step.command.startswith(_PIP)):
        return step
    verb, *words = shlex.split(step.command.removeprefix(_PIP))
    # Options with a value of their own, and chains of commands, are kept as they are.
    if verb == "install" and (found := _plan_of(scene, words)):
        mend = install_step(scene.machine, scene.environment, step.text, found)
        return replace(step, text=mend.text, command=mend.command)
    return replace(step, command=step.command.replace(_PIP, f"{shlex.quote(scene.environment.python)} -m pip "))


def _plan_of(scene: Scene, words: Sequence[str]) -> Plan | None:
    """For the arguments of `pip install`, or None if they are more than switches and requirements."""
    options = [word for word in words if word.startswith("-")]
    wanted = list(parsed(word for word in words if word not in options))
    if not wanted or len(options) + len(wanted) < len(words) or {"-r", "-e", "-c", "--no-binary"} & set(options):
        return None
    others = tuple(option for option in options if option not in ("-U", "--upgrade"))
    found = plan(scene.demands, wanted, "install" if len(others) == len(options) else "upgrade")
    # A forced install would install the guards anew as well.
    return found._replace(options=others, guards=() if "--force-reinstall" in others else found.guards)
