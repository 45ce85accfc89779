"""Joins the digests of a library's files into facts, each with the releases in which it holds."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import reduce
from operator import or_

from tracekb._releases import facts
from tracekb._releases.generator.archives import Sources, module_of
from tracekb._releases.generator.digest import Digest

# Module, then name, then fact, to releases.
Facts = dict[str, int]
Table = dict[str, dict[str, Facts]]
# A dotted name and a keyword or "", to the releases that use it.
Uses = dict[tuple[str, str], int]

# A class that this many others extend is one that code outside the library extends too.
WIDELY_EXTENDED = 3
# What such modules offer is no part of any library's interface.
_BOILERPLATE = tuple(facts.ALIAS + module for module in ("typing", "__future__", "dataclasses", "enum", "abc"))


def new_table() -> Table:
    return defaultdict(lambda: defaultdict(lambda: defaultdict(int)))


def releases_with(found: Facts) -> int:
    """The releases in which the name exists."""
    return reduce(or_, (held for fact, held in found.items() if fact[0] not in (facts.USED, facts.REPLACED)), 0)


def merge(sources: Sources) -> Table:
    table = new_table()
    versions: dict[str, list[tuple[Digest, int]]] = defaultdict(list)
    for key, digest in sources.digests.items():
        module, held = module_of(key[0]), sources.holders[key]
        versions[module].append((digest, held))
        names = table[module]
        for name, fact in digest.facts:
            names[name][fact] |= held
        while "." in module:
            module, _, name = module.rpartition(".")
            table[module][name][facts.MODULE] |= held
    _Stars(table, versions).expand()
    for module, files in versions.items():
        for digest, held in files:
            for name in digest.kept_alive & table[module].keys():
                first = releases_with(table[module][name]) & -releases_with(table[module][name])
                table[module][name][facts.VALUE] |= held & -first
    _tidy(table)
    _list_changes(table)
    return table


class _Stars:
    """Gives each module the names that it imports with `*`."""

    def __init__(self, table: Table, versions: dict[str, list[tuple[Digest, int]]]) -> None:
        self.table = table
        self.versions = versions
        self.offers: dict[str, dict[str, int]] = {}

    def expand(self) -> None:
        for module in self.versions:
            self.offered_by(module)

    def offered_by(self, module: str) -> dict[str, int]:
        if module in self.offers or module not in self.versions:
            return self.offers.get(module, {})
        offers = self.offers[module] = defaultdict(int)
        stars: dict[str, int] = defaultdict(int)
        unlisted = 0
        for digest, held in self.versions[module]:
            for source in digest.stars:
                stars[source] |= held
            for name in digest.exported or ():
                offers[name] |= held
            unlisted |= held if digest.exported is None else 0
        for source, held in stars.items():
            for name, offered in list(self.offered_by(source).items()):
                if offered & held:
                    self.table[module][name][f"{facts.ALIAS}{source}:{name}"] |= offered & held
        for name, found in self.table[module].items():
            if not name.startswith("_") and name.isidentifier():
                offers[name] |= unlisted & releases_with(
                    {fact: held for fact, held in found.items() if fact != facts.MODULE}
                )
        return offers


def _tidy(table: Table) -> None:
    """Leaves out what says nothing, and shortens an import that keeps its name."""
    for names in table.values():
        for name, found in list(names.items()):
            value = found.pop(facts.VALUE, 0) & ~releases_with(found)
            short: Facts = defaultdict(int, {facts.VALUE: value} if value else {})
            for fact, held in found.items():
                if fact.partition(":")[0] not in _BOILERPLATE:
                    short[fact.removesuffix(f":{name}") if fact[0] == facts.ALIAS else fact] |= held
            names[name] = short
            if not short or name in ("logger", "__all__"):
                del names[name]


def _list_changes(table: Table) -> None:
    """For messages that name no class of the library's: `__init__() got an unexpected keyword argument 'gpus'`."""
    extended = Counter(
        base
        for names in table.values()
        for found in names.values()
        for base in {fact.rpartition(":")[2] for fact in found if fact[0] == facts.BASE}
    )
    public = {name for module, names in table.items() if module.count(".") <= 1 for name in names}
    for module in filter(facts.is_public, table):
        names = table[module]
        for name, found in list(names.items()):
            is_base = extended[name] >= WIDELY_EXTENDED
            if is_base or (name in public and ".models." not in module and ".pipelines." not in module):
                for part in _changed(found):
                    if is_base or not name.startswith("_"):
                        names[facts.CHANGED + part][facts.VALUE + name] = releases_with(found)


def _changed(found: Facts) -> Iterator[str]:
    """The parameters that a method did not always have."""
    parts: dict[str, int] = defaultdict(int)
    for fact, held in found.items():
        if fact[0] == facts.MEMBER:
            member, _, signature = fact[1:].partition("(")
            parts[member.rstrip("=")] |= held
            for keyword in facts.keywords(signature):
                parts[f"{member}({keyword}"] |= held
            if member.endswith("=") and facts.DATACLASS in found:
                parts[f"__init__({member[:-1]}"] |= held
    for part, held in parts.items():
        if held != (parts.get(part.partition("(")[0]) or releases_with(found)) and not part.endswith("**"):
            yield part


def uses_of(sources: Sources) -> Uses:
    uses: Uses = defaultdict(int)
    for key, digest in sources.digests.items():
        for use in digest.uses:
            uses[use] |= sources.holders[key]
    return uses


def add_uses(table: Table, user: str, uses: Uses) -> None:
    """Notes beside each name the releases of `user` that need it."""
    for (dotted, keyword), held in uses.items():
        module, *rest = dotted.split(".")
        for at, name in enumerate(rest, 1):
            if name not in table.get(module, ()):
                break
            if not keyword or at == len(rest):
                table[module][name][facts.USED + user + (keyword and f"({keyword}")] |= held
            module = f"{module}.{name}"
