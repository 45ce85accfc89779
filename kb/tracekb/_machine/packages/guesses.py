"""Releases that do not fit each other or the Python, where no requirement on a package says which is at fault."""

import re
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version
from rapidfuzz import fuzz, process

from tracekb._machine.model import Seen
from tracekb._machine.packages.blame import (
    fails_in_import,
    is_about_releases,
    is_callers_own_wish,
    provider_of,
)
from tracekb._machine.packages.environment import Installed, locate
from tracekb._machine.packages.plans import FOUNDATIONS, plan
from tracekb._machine.packages.scene import Scene, versions_of
from tracekb._machine.wording import code
from tracekb._releases.libraries import DISTRIBUTIONS, distribution_name

# On rapidfuzz's scale to 100: `batchd` is 92 from `batched`.
MISTYPED = 85
# Modules that Python dropped and that no package brings back.
_DROPPED = ("imp", "formatter", "parser", "symbol", "lib2to3")
# The first Python that dropped names which many libraries used, such as `collections.Mapping`.
_DROPS_NAMES = Version("3.10")


def wrong_python(scene: Scene) -> Seen:
    library, python = scene.caller_of(None), scene.environment.version
    if library is None or not is_about_releases(scene) or not library.is_from_index:
        return
    needed = SpecifierSet(library.headers["Requires-Python"] or "")
    if python not in needed:
        finding = f"{library} requires Python {code(needed)}, and the job ran on {python}"
        yield from (f"{finding}.", versions_of([library]))
        wanted = Requirement(f"{library.name}!={library.version}")
        yield scene.install(f"{finding}. Install a release that runs on it.", [wanted])
        return
    lack = scene.lack
    is_pythons = lack and (locate(lack.top, scene.environment.standard_library) or lack.module in _DROPPED)
    # Otherwise the name may be newer than this Python, and an upgrade would make it worse.
    is_older = _predates_python(scene, library) if library.newest_python else python >= _DROPS_NAMES
    if lack and is_pythons and is_older and not lack.module.startswith("_"):
        finding = f"{library} uses {code(lack.name or lack.module)}, which Python {python} does not have"
        yield from (f"{finding}.", versions_of([library]))
        wanted = Requirement(f"{library.name}>{library.version}")
        yield scene.install(f"{finding}. Upgrade it; if it has no newer release, use an older Python.", [wanted])


def undeclared_mismatch(scene: Scene) -> Seen:
    """One library wants what another lacks, and nothing says which is too old. Their newest releases mostly fit."""
    provider = provider_of(scene)
    caller = scene.caller_of(provider)
    if not caller or not is_about_releases(scene) or not is_callers_own_wish(scene, provider):
        return
    if provider is None:
        yield from _outdated(scene, caller)
        return
    # It is the one that builds on the other which has to keep up.
    if any(demand.name == caller.name for demand in scene.demands.of(provider)):
        caller, provider = provider, caller
    yield f"{caller} uses {provider}, which is within what it requires."
    yield versions_of([caller, provider])
    back = _release_of_its_time(scene, caller, provider)
    finding = f"{caller} does not fit {provider}."
    if _may_be_upgraded(scene, caller):
        both = provider.is_from_index and provider.name not in FOUNDATIONS
        may_go_back = back and not plan(scene.demands, [back]).broken
        otherwise = f" If nothing newer exists, install {code(back)} instead." if may_go_back else ""
        wanted = [Requirement(one.name) for one in (caller, provider)[: 1 + both]]
        yield scene.install(f"{finding} Upgrade {'both' if both else caller.name}.{otherwise}", wanted, "upgrade")
    elif back and provider.is_from_index:
        yield scene.install(
            f"{finding} It is held at that release, so go back to the {provider.name} of its time.", [back]
        )
    elif provider.is_from_index:
        wanted = [Requirement(f"{provider.name}>{provider.version}")]
        yield scene.install(f"{finding} The latter is likely too old, so upgrade it.", wanted)


def too_old_for_the_job(scene: Scene) -> Seen:
    """The project imports a name from a release that is older than its Python, and that has no name like it."""
    lack, provider = scene.lack, provider_of(scene)
    if not lack or not provider or scene.libraries or not scene.trouble.kinds & {"ImportError", "ModuleNotFoundError"}:
        return
    # The tables would have known the name, had any release of theirs had it.
    if distribution_name(provider.name) in DISTRIBUTIONS.values():
        return
    parent, _, wanted = f"{lack.module}.{lack.name}".rpartition(".") if lack.name else lack.module.rpartition(".")
    present = [Path(file).stem for file in re.findall(r"\n([^\n,]+\.py),", provider.record)]
    if (file := locate(parent, scene.environment.path)) and file.suffix == ".py":
        present += re.findall(r"\w+", file.read_text("utf-8", "replace"))
    is_typo = process.extractOne(wanted, present, scorer=fuzz.ratio, score_cutoff=MISTYPED)
    if not is_typo and _predates_python(scene, provider) and _may_be_upgraded(scene, provider):
        finding = f"{provider} has no {code(wanted)}, and was made for Python {provider.newest_python} at the latest."
        yield from (finding, versions_of([provider]))
        yield scene.install(f"{finding} It is likely too old, so upgrade it.", [Requirement(provider.name)], "upgrade")


def _outdated(scene: Scene, library: Installed) -> Seen:
    """It misuses something as it is imported, and the error does not say whose: `module 'lib' has no attribute`."""
    is_misuse = scene.trouble.kinds & {"AttributeError", "TypeError"} and "NoneType" not in scene.trouble.message
    is_known = scene.lack and locate(scene.lack.top, [scene.script_folder, *scene.environment.path])
    if is_misuse and not is_known and fails_in_import(scene) and _may_be_upgraded(scene, library):
        yield versions_of([library])
        text = f"{library} fails in its own import, so it is likely too old for what it builds on. Upgrade it."
        yield scene.install(text, [Requirement(library.name)], "upgrade")


def _predates_python(scene: Scene, library: Installed) -> bool:
    return library.newest_python is not None and library.newest_python.release < scene.environment.version.release[:2]


def _may_be_upgraded(scene: Scene, library: Installed) -> bool:
    next_series = Requirement(f"{library.name}>={library.version.major}.{library.version.minor + 1}")
    return library.is_from_index and library.name not in FOUNDATIONS and not plan(scene.demands, [next_series]).broken


def _release_of_its_time(scene: Scene, caller: Installed, provider: Installed) -> Requirement | None:
    """The provider's series that the caller names as its lowest, which it was surely tested with.

    None if that series is the installed one, since the provider cannot be too new then.
    """
    bounds = (
        bound for one in scene.demands.of(caller) if one.name == provider.name for bound in one.requirement.specifier
    )
    lowest = max((Version(bound.version) for bound in bounds if bound.operator in (">=", ">", "~=")), default=None)
    now = provider.version
    if lowest is None:
        below = f"{now.major}" if now.major else f"0.{now.minor}"
    # A compiled release that old may have no wheel for this Python.
    elif ".so," in provider.record and lowest.release[:2] < now.release[:2]:
        below = f"{now.major}" if lowest.major < now.major else f"{now.major}.{now.minor}"
    elif lowest.major < now.major:
        # A release before 1.0 may be too old to build.
        below = str(min(now.major, max(1, lowest.major) + 1))
    elif lowest.minor < now.minor:
        below = f"{lowest.major}.{lowest.minor + 1}"
    else:
        return None
    return Requirement(f"{provider.name}<{below}")
