"""A requirement that is not met: one that a package declares, or that its error states."""

import re

from packaging.utils import canonicalize_name

from tracekb._machine.model import Seen
from tracekb._machine.packages.blame import (
    imported_where_it_failed,
    is_about_releases,
    provider_of,
)
from tracekb._machine.packages.demands import Demand
from tracekb._machine.packages.environment import Installed, parsed
from tracekb._machine.packages.plans import FOUNDATIONS, plan
from tracekb._machine.packages.scene import Scene, distribution_of, versions_of

MAX_FACTS = 3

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
    # `Couldn't find a tree builder: lxml. Do you need to install a parser library?`
    words = map(canonicalize_name, re.findall(r"\w[\w-]*", message) if "install" in message else ())
    absent = {one.name: one for one in optional if one.name not in installed and one.name not in FOUNDATIONS}
    mentioned = [str(absent[word].requirement) for word in words if word in absent]
    for requirement in parsed([*worded, *_WRITTEN_BOUND.findall(message), *bare, *mentioned]):
        demand = Demand(library, requirement)
        is_known = requirement.name in known or requirement.name == distribution_of(requirement.name.replace("-", "_"))
        if is_known and not scene.demands.is_met(demand):
            yield from unmet_step(scene, demand)
            return


def _as_requirement(found: re.Match[str], sign: str) -> str:
    """`1.24 or less` allows 1.24.4."""
    *first, last = found["version"].split(".")
    return f"{found['name']}{sign}{'.'.join([*first, str(int(last) + (sign == '<'))])}"
