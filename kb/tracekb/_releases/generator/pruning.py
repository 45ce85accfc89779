"""Leaves out the facts that no error can ask about, which are about half of them.

An error is about something that a release lacks. What all releases have matters only as the way to something else.
"""

from collections import Counter, defaultdict
from functools import reduce
from operator import or_

from tracekb._releases import facts
from tracekb._releases.generator.merge import Facts, Table, releases_with

# Other code imports from their modules what those only import themselves, as it patches or copies them.
_MUCH_PATCHED = ("transformers", "huggingface_hub", "accelerate", "peft", "trl", "datasets")


class _Links:
    """How the names of one library refer to each other."""

    def __init__(self, table: Table) -> None:
        self.packages = {module for module in table if any(facts.MODULE in found for found in table[module].values())}
        self.modules_with = Counter(name for names in table.values() for name in names)
        self.targets: set[tuple[str, str]] = set()
        self.extended: set[str] = set()
        self.offered: set[str] = set()
        self.definitions: dict[str, list[int]] = defaultdict(list)
        for module, names in table.items():
            for name, found in names.items():
                self._add(module, name, found)
        bases = (names[name] for names in table.values() for name in names.keys() & self.extended)
        self.inherited = {fact.partition("(")[0] for found in bases for fact in found}

    def _add(self, module: str, name: str, found: Facts) -> None:
        if defined := _defined(found):
            self.definitions[name].append(defined)
        for fact in found:
            # `jax.random` is no package, but all that it does is to offer names from `jax._src`.
            if fact[0] == facts.ALIAS and "._src" in fact and facts.is_public(module) and module.count(".") <= 2:
                self.targets.add((module, name))
            is_export = module in self.packages or (module, name) in self.targets
            if fact[0] == facts.BASE or (fact[0] == facts.ALIAS and is_export):
                self.targets.add(target := facts.target(fact, name))
                if fact[0] == facts.BASE:
                    self.extended.add(target[1])
                elif facts.is_public(module) or module.startswith(("tensorflow._api", "keras._tf_keras")):
                    self.offered.add(target[1])

    def lifetime(self, name: str, found: Facts) -> int:
        """A class that moved is still one class, but two that stood side by side are not."""
        own = _defined(found)
        return reduce(or_, (other for other in self.definitions[name] if not other & own), own)


def prune(table: Table) -> None:
    """`table` is one library's."""
    links = _Links(table)
    for module, names in table.items():
        parent, _, last = module.rpartition(".")
        whole = table[parent][last].get(facts.MODULE, 0) if last in table.get(parent, ()) else 0
        is_public = facts.is_public(module)
        for name, found in list(names.items()):
            if not name.isidentifier() or facts.MODULE in found:
                continue
            is_target = (module, name) in links.targets
            if module not in links.packages and not is_target and _is_incidental(found, module, whole):
                found.clear()
            is_shown = name in links.offered and ".modeling_tf_" not in module and ".modeling_flax_" not in module
            if name not in links.extended and not is_public and not is_shown:
                _keep_existence(found)
            elif name not in links.extended:
                _keep_changes(found, links.lifetime(name, found), links.inherited)
            is_bare = set(found) == {facts.VALUE} and not is_target
            never_missing = releases_with(found) == whole and links.modules_with[name] == 1
            is_unasked = (all if is_public else any)([name[0] == "_", never_missing])
            if not found or (is_bare and is_unasked):
                del names[name]


def _defined(found: Facts) -> int:
    return releases_with({fact: held for fact, held in found.items() if fact[0] in (facts.BASE, facts.FUNCTION)})


def _is_incidental(found: Facts, module: str, whole: int) -> bool:
    """Whether the module has the name only because it uses it, and no other code relies on that."""
    if any(fact[0] != facts.ALIAS for fact in found):
        return False
    package, depth = module.partition(".")[0], module.count(".")
    is_own = any(fact.startswith(facts.ALIAS + package) for fact in found)
    is_relied_on = depth <= 1 or (is_own and (package in _MUCH_PATCHED or depth == 2))
    return releases_with(found) == whole or not facts.is_public(module) or not is_relied_on


def _keep_existence(found: Facts) -> None:
    defined = _defined(found)
    for fact in [fact for fact in found if fact[0] in (facts.FUNCTION, facts.BASE, facts.MEMBER, facts.DATACLASS)]:
        del found[fact]
    if defined:
        found[facts.VALUE] |= defined


def _keep_changes(found: Facts, lifetime: int, inherited: set[str]) -> None:
    """Of a function, or a class that no other extends, only the signatures and members that changed are kept."""
    for fact, held in list(found.items()):
        if fact[0] in (facts.FUNCTION, facts.MEMBER) and held == lifetime:
            del found[fact]
            if fact[0] == facts.FUNCTION:
                found[facts.VALUE] |= held
            elif "(" in fact and (method := fact.partition("(")[0]) in inherited:
                # It must still hide the method of its base.
                found[f"{method}(**"] |= held
