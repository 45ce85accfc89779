"""A call that does not fit the function's parameters, and an object that lacks an attribute."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from tracekb._releases import facts, known, lookup
from tracekb._releases.callers import Caller, caller_of
from tracekb._releases.history import after, before
from tracekb._releases.lookup import Layer, Presence
from tracekb._releases.mending import FORGOTTEN_DAYS, Mismatch, days_between, hold_back, mend
from tracekb._releases.model import Case, Remedy, sentences
from tracekb._text.excerpts import code

# A message without a class is looked up in at most this many of the classes that it could mean.
MAX_GUESSES = 6

Ask = Callable[[list[Layer], str], Iterable[Presence]]


def _in_order(case: Case, name: str) -> list[list[str]]:
    """Each library's modules that have the name, those of the traceback's libraries first."""
    places = lookup.places(name)
    if name.lower() in known.COMMON_CLASSES:
        # A `Model` deep inside some library is not the one that is meant.
        places = {key: found for key, found in places.items() if found[0].count(".") <= 1 or key in case.libraries}
    return [places[library] for library in dict.fromkeys([*case.libraries, *places]) if library in places]


def _first_change(case: Case, answers: Iterable[Presence]) -> Presence | None:
    return next((one for one in answers if one.changed and one.lacks & case.candidates(one.library)), None)


def _is_telling(case: Case, name: str, modules: list[str]) -> bool:
    """Whether a function of that name is the library's. Anybody may have a `train` or a `load` of their own."""
    last = case.frames[-1].code or "" if case.frames else ""
    return "_" in name.strip("_") or f".{name}(" in last or (not last and modules[0].count(".") <= 1)


def _change(case: Case, function: str, ask: Ask) -> tuple[Presence, list[str]] | None:
    """What changed in `Class.method` or `function`, and the modules that have it."""
    *_, owner, method = "", *function.split(".")
    changes = []
    for modules in _in_order(case, owner or method):
        if owner or _is_telling(case, method, modules):
            layers = list(lookup.layers(owner or method, modules))
            if found := _first_change(case, ask(layers, method if owner else "")):
                changes.append((found, modules))
    # scikit-learn and torchmetrics both have a `mean_squared_error`. People meet the more recent change.
    return max(changes, key=lambda one: (_is_in_sight(case, one[0]), one[0].changed_on), default=None)


def _is_in_sight(case: Case, found: Presence) -> bool:
    return found.library.name in case.libraries or bool(case.find_version(found.library.name))


def for_keyword(case: Case, function: str, keyword: str) -> Remedy | None:
    *_, owner, method = "", *function.split(".")
    if not owner and method == "__init__" and case.frames:
        # Before Python 3.10 the message names no class, but the line that makes the call does.
        built = re.findall(r"\b([A-Z]\w+)\(", case.frames[-1].code or "")
        owner = built[0] if built else ""
        function = f"{owner}.{method}".lstrip(".")

    def ask(layers: list[Layer], called: str) -> Iterator[Presence]:
        return (known.with_keyword(one, keyword) for one in lookup.of_keyword(layers, called, keyword))

    if change := _change(case, function, ask):
        found, modules = change
        users = lookup.keyword_users(owner or method, modules, keyword)
        return _for_parameter(case, replace(found, users=users), owner if method == "__init__" else function, keyword)
    if method == "__init__" and known.base_of(owner) == known.MODEL:
        # `from_pretrained` hands the options that it does not know to the model's constructor.
        layers = _layers_of_base(known.MODEL)
        if option := _first_change(case, lookup.of_keyword(layers, "from_pretrained", keyword, strict=True)):
            return _for_parameter(case, option, "from_pretrained", keyword)
    return _for_unnamed(case, owner, method, keyword)


def _for_parameter(case: Case, found: Presence, function: str, keyword: str) -> Remedy | None:
    caller = caller_of(case, found.library.name, keyword)
    new = known.REPLACEMENTS.get(f"{function}({keyword}") or found.replacement
    mismatch = Mismatch(case, found, caller, f"the {code(keyword)} argument of {code(function)}")
    if not mismatch.failing or not mismatch.may_be_new:
        return mend(mismatch)
    if new and new != keyword:
        return mend(replace(mismatch, edit=f"write {code(new)} in its place"))
    if taker := _new_taker(found, function, keyword):
        return mend(replace(mismatch, edit=f"pass it to {code(taker)}"))
    is_own = caller.kind in ("user", "unknown") and not mismatch.may_be_old
    return mend(replace(mismatch, edit="drop the argument" * is_own))


def _new_taker(found: Presence, function: str, keyword: str) -> str | None:
    """Options move from `SFTTrainer` to `SFTConfig`, and from `fit` to the constructor."""
    name = function.partition(".")[0] if "." in function else function.replace("Trainer", "Config")
    layers = list(lookup.layers(name, lookup.places(name).get(found.library.name, []))) if name != function else []
    takes = (one.has & found.lacks & after(found.has) for one in lookup.of_keyword(layers, "__init__", keyword))
    return name if next(takes, 0) else None


def _for_unnamed(case: Case, owner: str, method: str, keyword: str) -> Remedy | None:
    """The class is a subclass from elsewhere, or an old Python did not name it."""
    guesses = list(lookup.changed_in(method, keyword))
    inner = case.libraries[:1]
    guesses.sort(key=lambda guess: (guess[1].split(".")[0] not in inner, guess[0] not in owner, len(guess[0])))
    for name, module in guesses[:MAX_GUESSES]:
        found = next(lookup.of_keyword(list(lookup.layers(name, [module])), method, keyword, strict=True), None)
        if not found or not found.changed:
            continue
        caller = caller_of(case, found.library.name, keyword)
        is_distinct = "_" in keyword and "_" in method and not method.startswith("__")
        if caller.kind == "itself" or (caller.kind == "unknown" and owner and is_distinct):
            if not found.is_gone and method != "__init__":
                return _for_override(case, found, caller, f"{owner}.{method}".lstrip("."), keyword)
        elif not owner and (is_distinct or (method == "__init__" and name in known.TAKES_OPTIONS)):
            return _for_parameter(case, found, name if method == "__init__" else f"{name}.{method}", keyword)
    return None


def _for_override(case: Case, found: Presence, caller: Caller, function: str, keyword: str) -> Remedy | None:
    """The library passes a new argument to a method that a subclass overrides without it."""
    owner, _, method = function.rpartition(".")
    parameters = ", ".join(["self", *facts.keywords(found.signature.partition(",**")[0])])
    whose = next((name for name in lookup.places(owner) if name != found.library.name), None) if owner else None
    mismatch = Mismatch(case, found, caller, f"the {code(keyword)} argument")
    pin = hold_back(mismatch, code(function))
    if not pin:
        return None
    if whose:
        layers = list(lookup.layers(owner, lookup.places(owner)[whose]))
        theirs = next(lookup.of_keyword(layers, method, keyword), None)
        if (
            theirs
            and theirs.changed
            and (upgrade := mend(replace(mismatch, presence=theirs, caller=Caller("unknown"))))
        ):
            return replace(upgrade, otherwise=pin)
    last = found.library.last(before(mismatch.good)).name
    text = sentences(
        f"Add {code(keyword + '=None')} to the parameters of {code(function)}: "
        f"{found.library.name} passes it since {mismatch.came}.",
        f"With your defaults kept, they are then {code(parameters)}.",
        f"If that is not your code, go back to {last}.",
    )
    return replace(pin, text=text)


def for_missing_argument(case: Case, function: str, parameter: str) -> Remedy | None:
    change = _change(case, function, lambda layers, called: lookup.of_call(layers, called, lambda p: parameter in p))
    return change and _for_call(case, change[0], f"a {code(function)} that does without {code(parameter)}", function)


def for_too_many(case: Case, function: str, most: str, given: str) -> Remedy | None:
    def fails(parts: list[str]) -> bool | None:
        takes = (parts.index("*") if "*" in parts else len(parts)) + ("." in function)
        return True if takes == int(most) else False if takes >= int(given) else None

    change = _change(case, function, lambda layers, called: lookup.of_call(layers, called, fails))
    if change:
        return _for_call(case, change[0], f"a {code(function)} that takes {given} arguments", function)
    owner, _, method = function.rpartition(".")
    if (base := known.base_of(owner)) and "transformers" not in lookup.places(owner) and method != "__init__":
        found = _first_change(_unversioned(case), lookup.of_call(_layers_of_base(base), method, fails))
        if found and not found.is_gone and caller_of(case, "transformers", method).kind in ("itself", "unknown"):
            added = facts.keywords(found.signature)[int(most) - 1]
            return _for_override(case, found, Caller("itself"), function, added)
    return None


def _layers_of_base(base: str) -> list[Layer]:
    return list(lookup.layers(base, lookup.places(base)["transformers"]))


def _unversioned(case: Case) -> Case:
    """A subclass can lack what the installed release has."""
    return replace(case, find_version=lambda _: None, used={}, python=None)


def _for_call(case: Case, found: Presence, thing: str, function: str) -> Remedy | None:
    """A wrong count of arguments in the user's own call is far more often a slip than a matter of releases."""
    caller = caller_of(case, found.library.name, function)
    is_private = function.rpartition(".")[2].lstrip("_") != function.rpartition(".")[2] or "forward" in function
    if caller.kind in ("user", "itself") or (caller.kind == "unknown" and not ("." in function and is_private)):
        return None
    return mend(Mismatch(case, found, caller, thing))


def for_attribute(case: Case, owner: str, member: str) -> Remedy | None:
    for modules in _in_order(case, owner):
        layers = list(lookup.layers(owner, modules))
        if not (found := _first_change(case, lookup.of_member(layers, member))):
            continue
        caller = caller_of(case, found.library.name, member)
        if not _is_theirs(case, owner, member, found, caller):
            continue
        new = known.REPLACEMENTS.get(f"{owner}.{member}") or found.replacement
        mismatch = Mismatch(case, found, caller, code(f"{owner}.{member}"), f"use {code(new)}" if new else "")
        is_state = not found.signature and not found.is_gone
        is_pickled = modules[0].startswith(known.PICKLED)
        if is_state and (caller.kind == "itself" or (caller.kind == "unknown" and is_pickled)):
            edit = "build and train it anew with this release"
            return hold_back(replace(mismatch, edit="" if caller.kind == "itself" else edit), "the saved object")
        return None if caller.kind == "itself" else mend(mismatch)
    return None if "transformers" in lookup.places(owner) else _for_subclass(case, owner, member)


def _is_theirs(case: Case, owner: str, member: str, found: Presence, caller: Caller) -> bool:
    """Many projects have a `Model` or a `Trainer` of their own, whose code then asks `self` for the attribute."""
    if caller.kind == "user" and re.search(rf"\bself\.{member}\b", caller.code):
        return False
    if found.is_gone or _is_in_sight(case, found):
        return True
    # An object of the wrong type is likelier than a release from years ago.
    is_recent = days_between(found.changed_on, found.library.releases[-1].date) < FORGOTTEN_DAYS
    return (is_recent or member.count("_") > 1) and ("_" in member or owner.lower() not in known.COMMON_CLASSES)


def _for_subclass(case: Case, owner: str, member: str) -> Remedy | None:
    """A model's own `ChatGLMTokenizer` is known by the class of Transformers that it must extend."""
    if not (base := known.base_of(owner)):
        return None
    if not (found := _first_change(_unversioned(case), lookup.of_member(_layers_of_base(base), member))):
        return None
    caller = caller_of(case, found.library.name, member)
    mismatch = Mismatch(case, found, caller, code(f"{base}.{member}"))
    if found.has & found.library.newest and caller.kind in ("itself", "unknown"):
        return hold_back(mismatch, code(owner))
    return mend(mismatch) if "_" in member or caller.kind != "user" else None
