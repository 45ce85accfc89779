"""Asks the tables in which releases a module, a name, a member or a parameter exists."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from rapidfuzz.distance import OSA, Indel

from tracekb._releases import facts, store
from tracekb._releases.history import Library, after, library
from tracekb._releases.libraries import DISTRIBUTIONS, PACKAGES

# No name is imported, and no class extended, through more steps than this. It also ends a cycle.
MAX_STEPS = 12
# How alike a misspelt name and a real one must be, from 0 to 1.
NEAR = 0.8
# Long names share most of their letters by design: `StableDiffusionImg2ImgPipeline`, `StableDiffusionInpaintPipeline`.
MAX_TYPOS = 3
EVERY = -1


@dataclass(frozen=True, slots=True)
class Presence:
    """The releases of a library that have something, and those in which asking for it fails.

    A release that lacks the whole class or module is in neither. `signature` is that of the newest that has it.
    """

    library: Library
    has: int
    lacks: int
    replacement: str = ""
    signature: str = ""
    # The other libraries that need it, each with its own releases that do.
    users: dict[str, int] = field(default_factory=dict)

    @property
    def changed(self) -> bool:
        return bool(self.has and self.lacks)

    @property
    def is_gone(self) -> bool:
        return bool(self.lacks & after(self.has))

    @property
    def changed_on(self) -> str:
        """The day on which it went, or else came."""
        return self.library.first(self.lacks & after(self.has) or self.has).date


def library_of(module: str) -> Library | None:
    name = DISTRIBUTIONS.get(module.partition(".")[0])
    return library(name) if name else None


def existence(module: str, name: str) -> int:
    held = 0
    for fact, releases in store.facts_of(module, name).items():
        held |= releases if fact[0] not in (facts.USED, facts.REPLACED) else 0
    return held


def module_existence(module: str) -> int:
    parent, _, name = module.rpartition(".")
    return store.facts_of(parent, name).get(facts.MODULE, 0) if parent else EVERY


def of_name(module: str, name: str, only_modules: bool = False) -> Presence | None:
    owner = library_of(module)
    if not owner or not (scope := module_existence(module) & owner.all):
        return None
    has = module_existence(f"{module}.{name}") if only_modules else existence(module, name)
    definitions = list(_definitions(module, name, has))
    replacement = _replacement([store.facts_of(module, name), *(store.facts_of(*one[:2]) for one in definitions)], "")
    replacement *= "." in replacement or (replacement != name and owner.name in places(replacement))
    return Presence(owner, has, scope & ~has, replacement, users=_users([(module, name)], ""))


def _definitions(module: str, name: str, held: int, steps: int = 0) -> Iterator[tuple[str, str, int]]:
    """Where the name is defined in each of these releases, past all imports within its library."""
    defined = 0
    for fact, releases in store.facts_of(module, name).items():
        if fact[0] in (facts.FUNCTION, facts.BASE, facts.VALUE):
            defined |= releases & held
    if defined:
        yield module, name, defined
    for fact, releases in store.facts_of(module, name).items():
        if fact[0] == facts.ALIAS and releases & held & ~defined and steps < MAX_STEPS:
            target = facts.target(fact, name)
            if library_of(target[0]) is library_of(module):
                yield from _definitions(*target, releases & held & ~defined, steps + 1)


def _publicity(module: str) -> tuple[bool, int, int]:
    return "._" in module, module.count("."), len(module)


def places(name: str) -> dict[str, list[str]]:
    """The modules that have the name, by library, the most public first."""
    found = defaultdict(list)
    for module in sorted(store.modules_with(name), key=_publicity):
        found[DISTRIBUTIONS[module.partition(".")[0]]].append(module)
    return {distribution: found[distribution] for distribution in PACKAGES if distribution in found}


# The facts of a class or function, the releases for which they count, and whose releases those are.
Layer = tuple[dict[str, int], int, Library]


def layers(name: str, modules: list[str]) -> Iterator[Layer]:
    """What a bare name means in each release of one library, followed by the classes that it extends."""
    left = EVERY
    for module in modules:
        for home, real, held in list(_definitions(module, name, left)):
            # Where a `__getattr__` keeps the name alive, it is defined in another module.
            found = store.facts_of(home, real)
            if any(fact[0] == facts.ALIAS for fact in found) and not (held := held & ~found.get(facts.VALUE, 0)):
                continue
            yield from _lineage(home, real, held)
            left &= ~held


def _lineage(module: str, name: str, held: int, steps: int = 0) -> Iterator[Layer]:
    found, owner = store.facts_of(module, name), library_of(module)
    assert owner
    yield found, held, owner
    for fact, releases in found.items():
        if fact[0] == facts.BASE and releases & held and steps < MAX_STEPS:
            base = facts.target(fact, "")
            if other := library_of(base[0]):
                for definition in _definitions(*base, releases & held if other is owner else other.all):
                    yield from _lineage(*definition, steps + 1)


def _by_library(found: list[Layer]) -> Iterator[tuple[Library, int, list[Layer]]]:
    for owner in dict.fromkeys(layer[2] for layer in found):
        own = [layer for layer in found if layer[2] is owner]
        scope = 0
        for _, held, _ in own:
            scope |= held
        yield owner, scope, own


def of_member(found: list[Layer], member: str) -> Iterator[Presence]:
    """One for the class's own library, and one for each other library whose classes it extends."""
    for owner, scope, own in _by_library(found):
        has, signature = 0, ""
        for known, held, _ in own:
            for fact, releases in known.items():
                if releases & held and fact.partition("(")[0].rstrip("=") == facts.MEMBER + member:
                    has |= releases & held
                    signature = signature or fact[len(member) + 1 :].rstrip("=")
        replacement = _replacement([layer[0] for layer in own], member)
        yield Presence(owner, has, scope & ~has, replacement, signature)


def _signatures(own: list[Layer], method: str) -> Iterator[tuple[str, int]]:
    """Each signature that the method has had, with its releases. For a function, `method` is empty."""
    start, left = f"{facts.MEMBER}{method}(" if method else facts.FUNCTION, EVERY
    for known, held, _ in own:
        rows = [(fact[len(start) :], on & held & left) for fact, on in known.items() if fact.startswith(start)]
        yield from (row for row in rows if row[1])
        for _, releases in rows:
            left &= ~releases


def _fields(own: list[Layer], keyword: str) -> tuple[int, int]:
    """The releases in which the class is a dataclass, and those in which it has that field."""
    is_dataclass = has = 0
    for known, held, _ in own:
        is_dataclass |= known.get(facts.DATACLASS, 0) & held
        has |= known.get(f"{facts.MEMBER}{keyword}=", 0) & known.get(facts.DATACLASS, 0) & held
    return is_dataclass, has


def of_keyword(found: list[Layer], method: str, keyword: str, strict: bool = False) -> Iterator[Presence]:
    """With `strict`, a function whose `**kwargs` would swallow the keyword lacks it too."""
    for owner, _, own in _by_library(found):
        scope, has = _fields(own, keyword) if method == "__init__" else (0, 0)
        passes_on, signature, newest = 0, "", 0
        for text, releases in list(_signatures(own, method)):
            taken = facts.keywords(text)
            if keyword in taken and releases > newest:
                signature, newest = text, releases
            has |= releases if keyword in taken else 0
            passes_on |= releases if "**" in taken and not strict else 0
            scope |= releases
        # A dataclass has an `__init__` of its own, whatever that of its base takes.
        passes_on &= ~_fields(own, keyword)[0] if method == "__init__" else EVERY
        subject = keyword if method in ("", "__init__") else f"{method}({keyword}"
        replacement = _replacement([layer[0] for layer in own], subject)
        # "Use the function ..." names no other keyword.
        is_keyword = any(replacement in facts.keywords(text) for text, _ in _signatures(own, method))
        replacement *= is_keyword or bool(_fields(own, replacement)[1])
        yield Presence(owner, has, scope & ~has & ~passes_on, replacement, signature)


def of_call(found: list[Layer], method: str, fails: Callable[[list[str]], bool | None]) -> Iterator[Presence]:
    """`fails` is given a signature's parts. It says if that raises the error, or None if it raises another."""
    for owner, _, own in _by_library(found):
        verdicts, signature = {True: 0, False: 0, None: 0}, ""
        for text, releases in _signatures(own, method):
            verdict = fails(text.partition("**")[0].rstrip(",").split(",") if text else []) if text != "**" else None
            signature = text if verdict is False and releases > verdicts[False] else signature
            verdicts[verdict] |= releases
        yield Presence(owner, verdicts[False], verdicts[True] & ~verdicts[False], signature=signature)


def of_model(kind: str, distribution: str) -> Presence:
    owner, has = library(distribution), 0
    for module in places(facts.MODEL_TYPE + kind).get(distribution, ()):
        has |= existence(module, facts.MODEL_TYPE + kind)
    return Presence(owner, has, owner.all & ~has)


def changed_in(method: str, keyword: str) -> Iterator[tuple[str, str]]:
    """The classes in which that method gained or lost that parameter, each with its module."""
    key = f"{facts.CHANGED}{method}({keyword}"
    for modules in places(key).values():
        yield from ((fact[1:], module) for module in modules for fact in store.facts_of(module, key))


def keyword_users(name: str, modules: list[str], keyword: str) -> dict[str, int]:
    return _users([(module, name) for module in modules], f"({keyword}")


def _users(names: list[tuple[str, str]], suffix: str) -> dict[str, int]:
    users: dict[str, int] = defaultdict(int)
    for module, name in names:
        found = store.facts_of(module, name)
        for user in PACKAGES:
            if held := found.get(facts.USED + user + suffix):
                users[user] |= held
    return dict(users)


def _replacement(found: list[dict[str, int]], subject: str) -> str:
    """What the latest deprecation advises."""
    start = f"{facts.REPLACED}{subject}>"
    advised = [(held, fact[len(start) :]) for known in found for fact, held in known.items() if fact.startswith(start)]
    return max(advised, default=(0, ""))[1]


def home_of(name: str, owner: Library, release: int) -> str | None:
    """The module to import the name from in that release, if the library has just one thing of that name."""
    modules = [module for module in places(name).get(owner.name, ()) if existence(module, name) & release]
    homes = {module: {home for home, _, _ in _definitions(module, name, release)} for module in modules}
    if len(defined := set().union(*homes.values())) != 1:
        # Of several, a package has chosen one if it offers the name itself: `diffusers.utils`.
        return next((one for one in modules if defined and all(home.startswith(f"{one}.") for home in defined)), None)
    home = defined.pop()
    # Another module that merely uses the name has it too, but only by accident.
    public = [module for module in modules if "._" not in module and homes[module]]
    above = [module for module in public if f"{home}.".startswith(f"{module}.")]
    return next(iter(above or public), home)


def module_home(name: str, owner: Library, release: int) -> str | None:
    """The only public module of that name in that release."""
    modules = [f"{parent}.{name}" for parent in places(name).get(owner.name, ())]
    found = [module for module in modules if "._" not in module and module_existence(module) & release]
    return found[0] if len(found) == 1 else None


def nearest(module: str, name: str, release: int) -> str | None:
    """A real name of the module that stands near this one in the alphabet, and is spelled nearly the same."""

    def distance(other: str) -> tuple[int, bool, int]:
        # `Dataloader` is one letter from both the class `DataLoader` and the module `dataloader`.
        return OSA.distance(name, other, processor=str.lower), other[0] != name[0], OSA.distance(name, other)

    names = (other for shard in store.shards_around(name) for other, modules in shard.items() if module in modules)
    alike = (other for other in names if Indel.normalized_similarity(name, other, processor=str.lower) >= NEAR)
    typos = sorted((other for other in alike if distance(other)[0] <= MAX_TYPOS), key=distance)
    return next((other for other in typos if existence(module, other) & release), None)
