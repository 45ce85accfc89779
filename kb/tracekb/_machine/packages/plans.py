"""Fits a change to all that is installed, so that it breaks no requirement or says which."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from tracekb._machine.packages.demands import Demand, Demands
from tracekb._machine.packages.environment import Installed

Mode = Literal["install", "upgrade", "reinstall"]

# Other packages are compiled against these, and some are gigabytes in a build for one CUDA. They are never upgraded
# on a guess.
FOUNDATIONS = frozenset({"numpy", "torch", "tensorflow", "jaxlib"})
# Higher than any release, even one that is numbered by its year.
_FAR_FUTURE = "99999"


class Plan(NamedTuple):
    """`guards` are upper bounds on what the installer might otherwise upgrade on the way. `options` are pip's."""

    wanted: tuple[Requirement, ...]
    guards: tuple[Requirement, ...]
    broken: tuple[Demand, ...]
    mode: Mode
    options: tuple[str, ...] = ()


def plan(demands: Demands, wanted: Iterable[Requirement], mode: Mode = "install") -> Plan:
    """pip honours the requirements of what it installs and not of what is there, so we name those ourselves."""
    wanted = list(wanted)
    changing = {requirement.name for requirement in wanted}
    fitted, broken = [], []
    for requirement in wanted:
        specifier = requirement.specifier
        for demand in _from_others(demands, requirement.name, changing):
            if not (both := specifier & demand.requirement.specifier).is_unsatisfiable():
                specifier = both
            # One that is unmet already is not broken by us.
            elif demands.is_met(demand):
                broken.append(demand)
        fitted.append(_requirement(requirement.name, specifier, requirement.extras))
    guards = () if mode == "reinstall" else tuple(_guards(demands, changing, mode))
    return Plan(tuple(fitted), guards, tuple(broken), mode)


def is_capped(specifier: SpecifierSet) -> bool:
    return not specifier.contains(_FAR_FUTURE)


def _guards(demands: Demands, changing: set[str], mode: Mode) -> Iterable[Requirement]:
    installed = demands.environment.installed
    resolved = demands.below(changing)
    # What a new package requires is unknown until it is downloaded.
    exposed = resolved if changing <= installed.keys() else resolved | {"numpy"}
    for name in sorted((exposed & installed.keys()) - changing):
        caps = SpecifierSet()
        for demand in _from_others(demands, name, resolved):
            if demands.is_met(demand) and is_capped(demand.requirement.specifier):
                caps &= demand.requirement.specifier
        # `--upgrade` applies to every package that is named.
        if caps and mode == "upgrade" and name in FOUNDATIONS:
            yield Requirement(f"{name}=={installed[name].version}")
        elif caps:
            yield _requirement(name, caps)


def _from_others(demands: Demands, name: str, changing: set[str]) -> list[Demand]:
    return [one for one in demands.on(name) if not (isinstance(one.by, Installed) and one.by.name in changing)]


def _requirement(name: str, specifier: SpecifierSet, extras: Iterable[str] = ()) -> Requirement:
    """Without the bounds that others make needless: `>=1,>=2,<3` is `>=2,<3`."""
    kept = sorted(specifier, key=lambda bound: (bound.operator == "==", str(bound)))
    for bound in tuple(kept):
        rest = [other for other in kept if other is not bound]
        if rest and SpecifierSet(rest).is_subset(SpecifierSet([bound])):
            kept = rest
    return Requirement(name + f"[{','.join(extras)}]" * bool(extras) + str(SpecifierSet(kept)))
