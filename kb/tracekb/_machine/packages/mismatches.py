"""Releases that do not fit each other: by what they declare, by what their error says, or by the error alone."""

import re
from collections.abc import Iterable

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from tracekb._machine.model import Seen, Versions
from tracekb._machine.packages.blame import (
    fails_in_import,
    imported_where_it_failed,
    is_about_releases,
    is_callers_own_wish,
    provider_of,
)
from tracekb._machine.packages.demands import Demand
from tracekb._machine.packages.environment import Installed, locate, parsed
from tracekb._machine.packages.plans import FOUNDATIONS, plan
from tracekb._machine.packages.scene import Scene
from tracekb._machine.wording import code
from tracekb._notes.formulas import worked_out

MAX_FACTS = 3
# Modules that Python dropped and that no package brings back.
_DROPPED = ("imp", "formatter", "parser", "symbol", "lib2to3")

_RELEASE = r"v?(?P<version>\d+(?:\.\d+)*)"
# How libraries word a bound that is no requirement string, and its operator.
_WORDED_BOUNDS = (
    (rf"requires version '{_RELEASE}' or newer of '(?P<name>[\w.-]+)'", ">="),
    (rf"(?P<name>[\w.-]+) (?:version )?{_RELEASE} or (?:newer|higher|later|greater|above)", ">="),
    (rf"upgrade (?P<name>[\w.-]+) to at least {_RELEASE}", ">="),
    (rf"(?P<name>[\w.-]+) (?:package to )?{_RELEASE}(?:\.x)? or (?:less|lower|older)", "<"),
)
_BOUND = r" ?(?:[<>]=?|[=!~]=) ?\d+(?:\.\d+)*(?:\.\*)?"
_WRITTEN_BOUND = re.compile(rf"[A-Za-z][\w.-]*{_BOUND}(?:,{_BOUND})*")


def unmet_requirement(scene: Scene) -> Seen:
    """Most environments break some requirement and work, so one counts only if the failure involves both ends."""
    demands, provider = scene.demands, provider_of(scene)
    words = {canonicalize_name(word) for word in re.findall(r"\w[\w.-]*\w", scene.trouble.message)}
    involved = [one.name for one in (provider, *scene.libraries) if one]
    # The project's pins are often out of date, and are to blame only for a name that a library lacks.
    askers = [*scene.libraries, *[None] * bool(provider or "versions" in scene.trouble.tags)]
    unmet = [demand for asker in askers for demand in demands.of(asker) if not demands.is_met(demand)]
    bearing = [demand for name in involved for demand in unmet if demand.name == name]
    bearing += [demand for demand in unmet if demand.name in words]
    if unmet and not bearing and not provider:
        imported = {one.name for one in imported_where_it_failed(scene)}
        bearing = [demand for demand in unmet if demand.by is scene.caller_of(None) and demand.name in imported]
    # An error that no entry knows, between two libraries that declare a conflict, is best explained by that.
    if bearing and (is_about_releases(scene) or not scene.trouble.title):
        yield from unmet_step(scene, bearing[0])
    else:
        yield from (f"{demands.state(demand)}." for demand in bearing[:MAX_FACTS])


def unmet_step(scene: Scene, demand: Demand, *along: Demand) -> Seen:
    """It meets the library's other requirements too, or the next run would fail on one of them."""
    demands, installed = scene.demands, scene.environment.installed
    siblings = [*along, *demands.of(demand.by)] if isinstance(demand.by, Installed) else []
    unmet = (one for one in siblings if not demands.is_met(one) and one.name not in {demand.name, *FOUNDATIONS})
    others = [one for one in unmet if not plan(demands, [one.requirement]).broken]
    yield from (f"{demands.state(one)}." for one in (demand, *others)[:MAX_FACTS])
    yield versions_of([demand.by if isinstance(demand.by, Installed) else None, installed.get(demand.name)])
    advice = "Install a release that fits" if demand.name in installed else "Install it"
    text = f"{demands.state(demand)}. {advice}{', and its other unmet requirements' * bool(others)}."
    yield scene.install(text, [one.requirement for one in (demand, *others)])


def bound_in_message(scene: Scene) -> Seen:
    """`Pandas requires version '3.1.0' or newer of 'openpyxl'`. The name must be one that we know from elsewhere."""
    if not scene.libraries or (scene.trouble.title and not is_about_releases(scene)):
        return
    library, message, installed = scene.libraries[0], scene.trouble.message, scene.environment.installed
    # pip install httpx[http2]
    for name, extra in re.findall(r"([\w.-]+)\[([\w-]+)\]", message):
        declared = scene.demands.optional(owner, extra) if (owner := installed.get(canonicalize_name(name))) else []
        if unmet := [demand for demand in declared if not scene.demands.is_met(demand)]:
            yield from unmet_step(scene, *unmet)
            return
    optional = scene.demands.optional(library)
    known = {*installed, *(one.name for one in optional)}
    worded = (_as_requirement(found, sign) for form, sign in _WORDED_BOUNDS for found in re.finditer(form, message))
    bare = re.findall(r"pip install (?:-U |--upgrade )?['\"`]?([A-Za-z][\w.-]*\w)(?![\w\[])", message)
    for requirement in parsed([*worded, *_WRITTEN_BOUND.findall(message), *bare]):
        demand = Demand(library, requirement)
        is_known = requirement.name in known or requirement.name == distribution_of(requirement.name.replace("-", "_"))
        if is_known and not scene.demands.is_met(demand):
            yield from unmet_step(scene, demand)
            return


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
    classifiers = "\n".join(library.headers.get_all("Classifier") or ())
    newest = max(map(Version, re.findall(r"Python :: (\d+\.\d+)", classifiers)), default=Version("0"))
    lack = scene.lack
    is_pythons = lack and (locate(lack.top, scene.environment.standard_library) or lack.module in _DROPPED)
    if lack and is_pythons and newest.release < python.release[:2] and not lack.module.startswith("_"):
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
    yield f"{caller} uses {provider}, which is within what it requires."
    yield versions_of([caller, provider])
    back = _release_of_its_time(scene, caller, provider)
    finding = f"{caller} does not fit {provider}."
    if _may_be_upgraded(scene, caller):
        both = provider.is_from_index and provider.name not in FOUNDATIONS
        otherwise = f" If nothing newer exists, install {code(back)} instead." if back else ""
        wanted = [Requirement(one.name) for one in (caller, provider)[: 1 + both]]
        yield scene.install(f"{finding} Upgrade {'both' if both else caller.name}.{otherwise}", wanted, "upgrade")
    elif back and provider.is_from_index:
        yield scene.install(
            f"{finding} It is held at that release, so go back to the {provider.name} of its time.", [back]
        )
    elif provider.is_from_index:
        wanted = [Requirement(f"{provider.name}>{provider.version}")]
        yield scene.install(f"{finding} The latter is likely too old, so upgrade it.", wanted)


def _outdated(scene: Scene, library: Installed) -> Seen:
    """It misuses something as it is imported, and the error does not say whose: `module 'lib' has no attribute`."""
    is_misuse = scene.trouble.kinds & {"AttributeError", "TypeError"} and "NoneType" not in scene.trouble.message
    is_known = scene.lack and locate(scene.lack.top, [scene.script_folder, *scene.environment.path])
    if is_misuse and not is_known and fails_in_import(scene) and _may_be_upgraded(scene, library):
        yield versions_of([library])
        text = f"{library} fails in its own import, so it is likely too old for what it builds on. Upgrade it."
        yield scene.install(text, [Requirement(library.name)], "upgrade")


def _may_be_upgraded(scene: Scene, library: Installed) -> bool:
    next_series = Requirement(f"{library.name}>={library.version.major}.{library.version.minor + 1}")
    return library.is_from_index and library.name not in FOUNDATIONS and not plan(scene.demands, [next_series]).broken


def distribution_of(module: str) -> str:
    """By our own table, or "". A module's name alone may be a stranger's package on the index."""
    return canonicalize_name(str(worked_out("pip_name(module)", {"module": module})))


def versions_of(installed: Iterable[Installed | None]) -> Versions:
    return Versions({one.name: str(one.version) for one in installed if one})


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
    elif lowest.major < now.major:
        # A release before 1.0 may be too old to build.
        below = str(min(now.major, max(1, lowest.major) + 1))
    elif lowest.minor < now.minor:
        below = f"{lowest.major}.{lowest.minor + 1}"
    else:
        return None
    return Requirement(f"{provider.name}<{below}")


def _as_requirement(found: re.Match[str], sign: str) -> str:
    """`1.24 or less` allows 1.24.4."""
    *first, last = found["version"].split(".")
    return f"{found['name']}{sign}{'.'.join([*first, str(int(last) + (sign == '<'))])}"
