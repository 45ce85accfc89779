"""Fits what the release tables and the entries advise to this environment."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from tracekb._diagnosis.step import Step
from tracekb._machine.packages.environment import parsed
from tracekb._machine.packages.installers import install_step
from tracekb._machine.packages.plans import Plan, plan
from tracekb._machine.packages.scene import Scene

_PIP = "python -m pip "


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
