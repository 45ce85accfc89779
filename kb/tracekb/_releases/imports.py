"""A module, or a name in a module, that is not there."""

from dataclasses import replace

from tracekb._releases import facts, known, lookup
from tracekb._releases.callers import Caller, caller_of
from tracekb._releases.libraries import PACKAGES
from tracekb._releases.lookup import Presence
from tracekb._releases.mending import Mismatch, days_between, mend
from tracekb._releases.model import Case, Remedy, sentences
from tracekb._text.excerpts import code
from tracekb._text.patterns import regex
from tracekb._tracebacks.owners import package_of

# A module that moves is kept in both places for at most about this long.
MOVE_DAYS = 550
_FROM_IMPORT = regex(r"from [\w.]+ import \(?(\w+)")


def for_name(case: Case, module: str, name: str, path: str | None = None) -> Remedy | None:
    """`path` is the module's file, where the message gives it."""
    module = known.public_module(module)
    if known.is_opaque(f"{module}.{name}") or not (found := lookup.of_name(module, name)):
        return None
    owner = found.library
    caller = caller_of(case, owner.name, name)
    if path and (package_of(path) or "") != module.partition(".")[0]:
        return None
    found = known.corrected(found, module, name)
    if not found.has:
        return _never(case, found, caller, module, name)
    if caller.kind == "itself":
        return _mixed(case, found, f"{module}.{name}")
    if not found.lacks & case.candidates(owner):
        return _not_whole(case, found, name) if "." not in module else None
    edit = f"use {code(found.replacement)}" if found.replacement else ""
    home = lookup.home_of(name, owner, _likely(case, found))
    if home and home != module and not edit:
        edit = f"import it from {code(home)}"
    return mend(Mismatch(case, found, caller, code(f"{module}.{name}"), edit))


def for_numpy_name(case: Case, name: str) -> Remedy | None:
    return for_name(case, "numpy", name)


def for_module(case: Case, module: str) -> Remedy | None:
    parent, _, name = module.rpartition(".")
    if known.is_opaque(module) or not (found := lookup.of_name(parent, name, only_modules=True)):
        return None
    found, caller = known.corrected(found, parent, name), caller_of(case, found.library.name, name)
    if caller.kind == "itself":
        return _mixed(case, found, module) if found.changed else None
    release = _likely(case, found)
    wanted = _FROM_IMPORT.match(caller.code)
    if wanted and (home := lookup.home_of(wanted[1], found.library, release)):
        edit = f"import {code(wanted[1])} from {code(home)}"
    else:
        home = known.REPLACEMENTS.get(module) or (None if wanted else _successor(found, name, release))
        edit = f"import from {code(home)}" if home and home != module else ""
    return mend(Mismatch(case, replace(found, replacement=""), caller, code(module), edit))


def _successor(found: Presence, name: str, release: int) -> str | None:
    """A module of the same name that came at about the time when this one went."""
    if not found.changed or not (home := lookup.module_home(name, found.library, release)):
        return None
    came = found.library.first(lookup.module_existence(home)).date
    return home if not found.is_gone or days_between(came, found.changed_on) < MOVE_DAYS else None


def _likely(case: Case, found: Presence) -> int:
    """The installed release, or else the newest that fails so."""
    failing = found.lacks & case.candidates(found.library)
    return 1 << failing.bit_length() >> 1


def _mixed(case: Case, found: Presence, thing: str) -> Remedy:
    name, version = found.library.name, case.version(found.library.name)
    reason = f"One file of {name} asks another for {code(thing)} in vain, so the two are from different releases."
    text = f"Restart Python or the kernel, in case {name} was upgraded while it ran. If that fails, reinstall it."
    if version and version == found.library.last(found.library.at(version)).version:
        return Remedy(reason, text, (f"{name}=={version}",), ("--force-reinstall", "--no-deps"))
    return Remedy(reason, text)


def _not_whole(case: Case, found: Presence, name: str) -> Remedy:
    """The installed release has the name, so something else was imported, or only a part of it."""
    library = found.library.name
    which = case.named(library) if case.version(library) else f"Every likely release of {library}"
    text = (
        f"Restart Python or the kernel, and rename any file or folder of yours called {code(PACKAGES[library])}. "
        f"If that fails, reinstall {library}."
    )
    return Remedy(f"{which} has {code(name)}, so what Python imported is not that library, or not all of it.", text)


def _never(case: Case, found: Presence, caller: Caller, module: str, name: str) -> Remedy | None:
    """No release has the name: a typo, a file of the same name as the library, or a release beyond the tables."""
    owner, release = found.library, _likely(case, found)
    version, newest = case.version(owner.name), owner.releases[-1].name
    reason = f"No release of {owner.name} from {owner.releases[0].name} to {newest} offers {code(f'{module}.{name}')}."
    place = f" in {code(caller.frame.short_place)}" if caller.frame else ""
    if found.replacement:
        return Remedy(reason, f"Use {code(found.replacement)}{place}.")
    if not facts.is_public(module):
        return None
    if version and owner.is_beyond(version):
        text = f"The installed {owner.name} {version} is newer than tracekb's tables, which end at {newest}."
        return Remedy(reason, f"{text} Check the spelling of {code(name)}{place}, then its release notes.")
    if caller.kind not in ("user", "unknown"):
        return None
    top = module.partition(".")[0]
    shadow = f"If you meant a module of your own, rename it: {code(top)} is the library's name." * (module == top)
    if home := lookup.home_of(name, owner, release):
        text = f"Import {code(name)} from {code(home)}{place}."
    elif near := lookup.nearest(module, name, release):
        text = f"Correct the name{place}: the nearest in {code(module)} is {code(near)}."
    else:
        text = sentences(
            f"Check the spelling of {code(name)}{place}. If it is right, the code was written for a modified "
            f"{owner.name}, or one from before {owner.releases[0].date[:4]}: install the copy that its README names.",
            shadow,
        )
    return Remedy(reason, text)
