"""One of Python's own errors between two libraries, which the tables of names do not explain."""

from tracekb._releases.callers import RAISES_FOR_OTHERS
from tracekb._releases.history import after, library
from tracekb._releases.libraries import DISTRIBUTIONS
from tracekb._releases.mending import days_between, with_dependents
from tracekb._releases.model import Case, Remedy
from tracekb._text.excerpts import code
from tracekb._tracebacks.owners import STDLIB

# With a frame of the user's among this many innermost ones, the error is more likely in what the user passed.
NEAR_FRAMES = 3
# Two libraries that were released further apart than this were hardly tested together.
FAR_APART_DAYS = 365
# Everybody calls these with tensors and arrays of the user's, and they keep their interface for years.
_FOUNDATIONS = frozenset({"torch", "numpy", "pandas", "scipy", "PIL", "pyarrow", "tensorflow", "ray"})
_OF_AN_INTERFACE = ("positional argument", "keyword argument", "has no attribute", "cannot import name", "not defined")


def for_neighbours(case: Case) -> Remedy | None:
    frames = [frame for frame in case.frames if frame.package != STDLIB and frame.function not in RAISES_FOR_OTHERS]
    if any(frame.package is None for frame in frames[-NEAR_FRAMES:]):
        return None
    start = max((at + 1 for at, frame in enumerate(frames) if frame.package is None), default=0)
    packages = list(dict.fromkeys(frame.package or "" for frame in reversed(frames[start:])))
    names = [DISTRIBUTIONS[package] for package in packages if package in DISTRIBUTIONS]
    versions = {name: version for name in names if (version := case.find_version(name))}
    if broken := _broken_requirement(case, versions):
        return broken
    pair = [package for package in packages if package not in _FOUNDATIONS][:2]
    if len(pair) < 2 or pair[0] != packages[0] or any(package.endswith("_modules") for package in pair):
        return None
    listed = [DISTRIBUTIONS[package] for package in pair if DISTRIBUTIONS.get(package) in versions]
    if len(listed) == 2:
        old, new = sorted(listed, key=lambda name: _date(name, versions[name]))
        return _far_apart(case, old, new, versions)
    if not _is_of_an_interface(case):
        return None
    inner, outer = (DISTRIBUTIONS.get(package) or code(package) for package in pair)
    reason = f"The error arose between {outer} and {inner}, away from your code, so their releases likely disagree."
    if all(package in DISTRIBUTIONS for package in pair):
        return Remedy(reason, f"Upgrade {outer} and {inner} together.", (outer, inner), ("--upgrade",), sure=False)
    text = f"Upgrade {outer}. If it is the newest, install the release of {inner} that its requirements name."
    return Remedy(reason, text, sure=False)


def _is_of_an_interface(case: Case) -> bool:
    return "NoneType" not in case.message and any(words in case.message for words in _OF_AN_INTERFACE)


def _date(name: str, version: str) -> str:
    return library(name).last(library(name).at(version)).date


def _broken_requirement(case: Case, versions: dict[str, str]) -> Remedy | None:
    if len(versions) < 2:
        return None
    from packaging.specifiers import SpecifierSet

    for name, version in versions.items():
        release = library(name).last(library(name).at(version))
        for other in versions.keys() & release.requires.keys() if release.version == version else ():
            needed = release.requires[other]
            if not SpecifierSet(needed).contains(versions[other], prereleases=True) and "a" not in versions[other]:
                reason = f"{case.named(name)} requires {code(other + needed)}, and {case.named(other)} is installed."
                text = f"Install {code(other + needed)}, which {name} {version} requires."
                return Remedy(reason, text, with_dependents(case, other, needed), sure=_is_of_an_interface(case))
    return None


def _far_apart(case: Case, old: str, new: str, versions: dict[str, str]) -> Remedy | None:
    made, newer = _date(old, versions[old]), library(new)
    of_its_time = newer.where(lambda release: release.date <= made)
    if days_between(made, _date(new, versions[new])) < FAR_APART_DAYS or not of_its_time & case.installable(newer):
        return None
    limit = newer.start(newer.all & after(of_its_time))
    reason = (
        f"{case.named(old)} is from {made[:7]} and {case.named(new)} from {_date(new, versions[new])[:7]}, "
        "and the error arose between the two."
    )
    text = f"Go back to {new} {newer.last(of_its_time).name}, which was current when {case.named(old)} came out."
    upgrade = Remedy(reason, f"Upgrade {old}, which is far older than {new}.", (old,), ("--upgrade",), sure=False)
    return Remedy(
        reason, f"{text} Or upgrade {old}.", with_dependents(case, new, f"<{limit}"), otherwise=upgrade, sure=False
    )
