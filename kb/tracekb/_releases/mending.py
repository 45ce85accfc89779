"""Decides which side of a mismatch is out of step, and what to install or to edit."""

from dataclasses import dataclass, replace
from datetime import date

from tracekb._releases.callers import Caller
from tracekb._releases.history import Library, after, before, library, runs
from tracekb._releases.libraries import FOR_NUMPY_2
from tracekb._releases.lookup import Presence
from tracekb._releases.model import OLDEST_PYTHON, Case, Remedy, sentences
from tracekb._releases.versions import numbers
from tracekb._text.excerpts import code

# A library's first weeks on PyPI are placeholders that nobody has installed.
PLACEHOLDER_DAYS = 60
# A major release that was still updated this recently installs on today's Pythons, so an upgrade can stay within it.
MAINTAINED_DAYS = 730
# Where the installed release could be older or newer, one from this long ago is taken not to be it.
FORGOTTEN_DAYS = 1640
# A paste without frames names at most this many of the libraries that may have been the caller.
MAX_SUSPECTS = 3
# A library that gave the name up longer than this before it went is seldom installed beside that release.
SUSPECT_DAYS = 730

_IF_IN_A_PACKAGE = "If the failing line is in another installed package, upgrade that one instead."


@dataclass(frozen=True, slots=True)
class Mismatch:
    """`thing` is Markdown for what is missing, and `edit` the change to the caller's code that does without it."""

    case: Case
    presence: Presence
    caller: Caller
    thing: str
    edit: str = ""

    @property
    def library(self) -> Library:
        return self.presence.library

    @property
    def failing(self) -> int:
        """The releases that may be the installed one."""
        return self.presence.lacks & self.case.candidates(self.library)

    @property
    def good(self) -> int:
        """The releases to move to. A name may have come back, and most code is written for its longest stay."""
        has, owner = self.presence.has, self.library
        if self.is_known:
            return max(runs(has & before(self.failing)), default=0) or min(runs(has))
        return max(runs(has), key=lambda run: days_between(owner.first(run).date, owner.last(run).date))

    @property
    def is_known(self) -> bool:
        return self.case.version(self.library.name) is not None

    @property
    def came(self) -> str:
        """The release that added it, or "" if the tables begin with it."""
        return self.library.start(self.good) if self.good & ~1 == self.good else ""

    @property
    def later(self) -> int:
        """The releases from the one that removed it."""
        lacking = self.presence.lacks & after(self.good)
        return self.library.all & (~before(lacking) if lacking else after(self.good))

    @property
    def went(self) -> str:
        return self.library.start(self.later) if self.later else ""

    @property
    def may_be_old(self) -> bool:
        age = days_between(self.library.first(self.good).date, self.library.releases[-1].date)
        return bool(self.failing & before(self.good)) and not (self.may_be_new and age > FORGOTTEN_DAYS)

    @property
    def may_be_new(self) -> bool:
        return bool(self.failing & after(self.good))

    @property
    def history(self) -> str:
        name = self.library.name
        if not self.went:
            return f"{_capital(self.thing)} came in {name} {self.came}."
        if self.may_be_old:
            return f"{_capital(self.thing)} came in {name} {self.came} and went in {self.went}."
        return f"{name} {self.went} removed {self.thing}."

    @property
    def reason(self) -> str:
        name, version = self.library.name, self.case.version(self.library.name)
        who = {
            "user": "Your code",
            "model": "The checkpoint",
            "remote": "The model's own code",
            "listed": self.caller.kind == "listed" and self.case.named(self.caller.name),
            "other": code(self.caller.name),
        }.get(self.caller.kind, "The code")
        span = f"from {self.came} " if self.came else ""
        span += f"up to {self.library.last(~self.later & self.library.all).name}" if self.went else "on"
        side = "older or newer" if self.may_be_old and self.may_be_new else "older" if self.may_be_old else "newer"
        installed = f"{version} is installed" if version else f"the installed release is {side}"
        if version and self.library.is_beyond(version):
            installed += ", which is newer than tracekb's tables"
        return f"{who} needs {self.thing}, which {name} has {span}, and {installed}."


def days_between(earlier: str, later: str) -> int:
    return (date.fromisoformat(later) - date.fromisoformat(earlier)).days


def mend(mismatch: Mismatch) -> Remedy | None:
    """None if no release that could be the installed one lacks the thing."""
    releases = mismatch.library.releases
    if not mismatch.failing or not mismatch.presence.has:
        return None
    if mismatch.may_be_new:
        return _for_removed(mismatch)
    age = days_between(releases[0].date, mismatch.library.first(mismatch.good).date)
    return _upgrade(mismatch) if mismatch.may_be_old and (mismatch.is_known or age > PLACEHOLDER_DAYS) else None


def with_dependents(case: Case, package: str, specifier: str) -> tuple[str, ...]:
    """The requirement, with the traceback's libraries that limit the package, so that pip keeps them in step."""
    names = [name for name in case.libraries if any(package in one.requires for one in library(name).releases)]
    if package == "torch":
        # These are built for one release of torch. Most who have torch have torchvision.
        names += ["torchvision", *(name for name in ("torchaudio", "vllm") if case.version(name))]
    # Builds for NumPy 1 declare no upper limit, and cannot be imported beside NumPy 2.
    if (limit := specifier.partition("<")[2]) and numbers(limit) <= numbers(FOR_NUMPY_2.get(package, "0")):
        names.append("numpy<2")
    return (package + specifier, *(name for name in dict.fromkeys(names) if name != package))


def _upgrade(mismatch: Mismatch) -> Remedy:
    case, owner, came = mismatch.case, mismatch.library, mismatch.came
    limit = mismatch.went or (_next_major(owner, mismatch.good) if mismatch.caller.kind != "listed" else "")
    target = f"{came} or later" + (f", below {limit}" if limit else "")
    if not mismatch.good & case.installable(owner):
        return _other_python(mismatch)
    text = sentences(f"{mismatch.history} Upgrade {owner.name} to {target}.", _at(mismatch, "Or {}."))
    requirements = with_dependents(case, owner.name, f">={came}" + (f",<{limit}" if limit else ""))
    return Remedy(mismatch.reason, text, requirements, otherwise=_caller_back(mismatch))


def _next_major(owner: Library, good: int) -> str:
    """Code that was written for 4.46 is safer on 4.57 than on 5."""
    major = numbers(owner.first(good).version)[0]
    later = owner.since(f"{major + 1}")
    if later and days_between(owner.last(before(later)).date, owner.releases[-1].date) < MAINTAINED_DAYS:
        return str(major + 1)
    return ""


def _caller_back(mismatch: Mismatch) -> Remedy | None:
    name = mismatch.caller.name
    if not (uses := mismatch.presence.users.get(name, 0)) or uses & 1:
        return None
    first = library(name).start(uses)
    text = f"{mismatch.history} Go back to {name} below {first}, which does not use it."
    return Remedy(mismatch.reason, text, (f"{name}<{first}",))


def _other_python(mismatch: Mismatch) -> Remedy:
    release = mismatch.library.last(mismatch.good) if mismatch.went else mismatch.library.first(mismatch.good)
    pythons = [f"3.{minor}" for minor in range(6, 13) if release.runs_on(f"3.{minor}")] or ["3.13"]
    other = f"an environment with Python {pythons[-1]} and {mismatch.library.name} {release.name}"
    why = f"No release that has it installs on Python {mismatch.case.python or OLDEST_PYTHON + ' or later'}"
    if edit := _at(mismatch, "{}."):
        return Remedy(mismatch.reason, sentences(f"{_capital(edit)} {mismatch.history}", f"{why}."))
    return Remedy(mismatch.reason, f"{mismatch.history} {why}, so make {other}.")


def _at(mismatch: Mismatch, form: str) -> str:
    """The edit with its place, in a sentence of that form."""
    frame = mismatch.caller.frame
    place = f" in {code(frame.short_place)}" if frame else ""
    return form.format(mismatch.edit + place) if mismatch.edit else ""


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


def _for_removed(mismatch: Mismatch) -> Remedy:
    pin = _pin(mismatch)
    upgrade = _upgrade_caller(mismatch) if mismatch.caller.kind == "listed" else None
    return replace(upgrade, otherwise=pin) if upgrade else pin


def _pin(mismatch: Mismatch) -> Remedy:
    case, owner, caller = mismatch.case, mismatch.library, mismatch.caller
    if not mismatch.good & case.installable(owner):
        return _other_python(mismatch)
    last = owner.last(owner.all & ~mismatch.later).name
    specifier = (f">={mismatch.came}," if mismatch.may_be_old else "") + f"<{mismatch.went}"
    back = f"install {owner.name} {last}" if mismatch.may_be_old else f"go back to {owner.name} {last}"
    if mismatch.edit and caller.kind in ("user", "unknown"):
        text = sentences(
            f"{mismatch.history} {_capital(_at(mismatch, '{}'))}, or {back}.", _suspects(mismatch) * (not caller.frame)
        )
    else:
        newer = f"A newer {code(caller.name)} may do without it." if caller.kind == "other" else ""
        others = (_suspects(mismatch) or _IF_IN_A_PACKAGE) if caller.kind == "unknown" else ""
        text = sentences(f"{mismatch.history} {_capital(back)}.", _at(mismatch, "Or {}."), newer, others)
    return Remedy(mismatch.reason, text, with_dependents(case, owner.name, specifier))


def _stopped(name: str, uses: int) -> int:
    """The releases of a library after the last that needs the thing."""
    return library(name).all & after(uses)


def _suspects(mismatch: Mismatch) -> str:
    """The libraries that used it until about when it went, or later."""
    users = mismatch.presence.users
    removed = mismatch.library.first(mismatch.later).date
    free = {name: later for name, uses in users.items() if (later := _stopped(name, uses))}
    days = {name: days_between(library(name).first(later).date, removed) for name, later in free.items()}
    recent = sorted((name for name in free if days[name] < SUSPECT_DAYS), key=lambda name: days[name])
    upgrades = ", ".join(f"{name} to {library(name).start(free[name])}" for name in recent[:MAX_SUSPECTS])
    return upgrades and f"If a library asks for it, upgrade that instead: {upgrades}."


def _upgrade_caller(mismatch: Mismatch) -> Remedy | None:
    """None if the caller's newest release still needs the thing, or its installed one should not."""
    case, name = mismatch.case, mismatch.caller.name
    user, uses = library(name), mismatch.presence.users.get(name, 0)
    removed = mismatch.library.first(mismatch.later).date
    free = _stopped(name, uses) if uses else user.where(lambda release: release.date > removed)
    if not free & case.installable(user) or (case.version(name) and free & case.candidates(user)):
        return None
    first = user.start(free)
    if uses:
        text = f"{mismatch.history} Upgrade {name}, which stopped using it in {first}."
        return Remedy(mismatch.reason, text, with_dependents(case, user.name, f">={first}"))
    text = f"{mismatch.history} Upgrade {name}: its releases from {first} on were made after that."
    return Remedy(mismatch.reason, text, with_dependents(case, user.name, f">={first}"), ("--upgrade",))


def hold_back(mismatch: Mismatch, older: str) -> Remedy | None:
    """For something new that the library itself asks of `older`, which was made before it."""
    case, owner, came = mismatch.case, mismatch.library, mismatch.came
    earlier = before(mismatch.good)
    if not came or not earlier & case.installable(owner) or not case.candidates(owner) & ~earlier:
        return None
    reason = f"{case.named(owner.name)} needs {mismatch.thing}, and {older} was made for a release before {came}."
    back = f"go back to {owner.name} {owner.last(earlier).name}"
    action = f"{mismatch.edit}, or {back}" if mismatch.edit else back
    text = f"{_capital(mismatch.thing)} came in {owner.name} {came}, and {older} lacks it. {_capital(action)}."
    return Remedy(reason, text, with_dependents(case, owner.name, f"<{came}"))
