"""What one source file defines, and what it needs of the other libraries."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from tracekb._releases import facts
from tracekb._releases.generator import deprecations, outline
from tracekb._releases.libraries import DISTRIBUTIONS

Function = ast.FunctionDef | ast.AsyncFunctionDef

# The files that list the models which a library can load, and one row of the list.
_MODEL_LISTS = {
    "transformers.models.auto.configuration_auto": r'\(\s*"([\w-]+)",\s*"?\w+Config"?,?\s*\)',
    "transformers.models.auto.auto_mappings": r'\(\s*"([\w-]+)",\s*"\w+Config",?\s*\)',
    "transformers.configuration_auto": r'\(\s*"([\w-]+)",\s*\w+Config,?\s*\)',
    "vllm.model_executor.models.registry": r'"(\w+)":\s*\(',
    "vllm.model_executor.models": r'"(\w+)":\s*\(',
}
# Code under such a test allows for a release that lacks the name.
_CHECKS_VERSION = re.compile(r"version|hasattr|greater|_[0-9]+_[0-9]+|TYPE_CHECKING", re.IGNORECASE)
_ARGUMENTS = r"\(((?:[^()]++|\([^()]*+\))*+)\)"


@dataclass(slots=True)
class Digest:
    facts: set[tuple[str, str]] = field(default_factory=set)
    # The modules that it imports `*` from, and its `__all__` if that can be read.
    stars: set[str] = field(default_factory=set)
    exported: set[str] | None = None
    # Words in its `__getattr__`, which may keep a removed name working.
    kept_alive: set[str] = field(default_factory=set)
    # Dotted names of other libraries, each with a keyword that it passes, or "".
    uses: set[tuple[str, str]] = field(default_factory=set)


def digest(source: str, module: str, is_package: bool) -> Digest:
    short = outline.without_docstrings(source)
    reader = _Reader(module, is_package, is_lazy=is_package or "\ndef __getattr__" in short)
    reader.block(outline.parse(source, short).body, needed=True)
    reader.uses_in(short)
    if row := _MODEL_LISTS.get(module):
        reader.found.facts.update((facts.MODEL_TYPE + name, facts.VALUE) for name in re.findall(row, short))
    if "__getattr__, __dir__" in short:  # `lazy_loader` is given the names as strings.
        reader.found.kept_alive.update(re.findall(r'"(\w+)"', short))
    if "__all__." in short or "__all__ +=" in short:
        reader.found.exported = None
    return reader.found


class _Reader:
    def __init__(self, module: str, is_package: bool, is_lazy: bool) -> None:
        self.module = module
        self.parents = module.split(".") if is_package else module.split(".")[:-1]
        self.is_lazy = is_lazy
        self.found = Digest()
        self.imported: dict[str, str] = {}

    def add(self, name: str, fact: str) -> None:
        self.found.facts.add((name, fact))

    def block(self, statements: Iterable[ast.stmt], needed: bool) -> None:
        """`needed` is false where the code allows for an import that fails."""
        for node in statements:
            match node:
                case ast.Import() | ast.ImportFrom():
                    self.bind(node, needed)
                case ast.FunctionDef(name="__getattr__"):
                    self.found.kept_alive.update(filter(str.isidentifier, map(deprecations.text_of, ast.walk(node))))
                case ast.FunctionDef() | ast.AsyncFunctionDef():
                    self.add(node.name, facts.FUNCTION + _signature(node))
                    self.body(node.name, node, "", _parameters(node))
                case ast.ClassDef():
                    self.read_class(node)
                case ast.Assign(targets=targets, value=value):
                    self.assign(targets, value)
                case ast.AnnAssign(target=target, value=value) | ast.AugAssign(target=target, value=value):
                    self.assign([target], value)
                case ast.If():
                    test = ast.unparse(node.test)
                    # A lazy module lists its names for type checkers. Elsewhere such names do not exist when it runs.
                    if self.is_lazy or not test.endswith("TYPE_CHECKING"):
                        self.block(node.body, needed and not _CHECKS_VERSION.search(test))
                    self.block(node.orelse, needed and not _CHECKS_VERSION.search(test))
                case ast.Try():
                    self.block([*node.body, *(line for handler in node.handlers for line in handler.body)], False)
                    self.block(node.orelse, needed)
                case ast.With():
                    self.block(node.body, False)

    def imports(self, node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str]]:
        """Each name that it binds, with the dotted name of what that stands for."""
        for alias in node.names:
            if isinstance(node, ast.Import):
                top = alias.name.partition(".")[0]
                yield (alias.asname, alias.name) if alias.asname else (top, top)
            else:
                parents = self.parents[: len(self.parents) - node.level + 1] if node.level else []
                yield alias.asname or alias.name, ".".join([*parents, *filter(None, [node.module]), alias.name])

    def bind(self, node: ast.Import | ast.ImportFrom, needed: bool) -> None:
        for name, target in self.imports(node):
            if name == "*":
                self.found.stars.add(target.removesuffix(".*"))
                continue
            self.add(name, facts.ALIAS + _reference(target))
            if needed:
                self.use(target)
            if needed or not self.is_foreign(target):
                self.imported[name] = target

    def is_foreign(self, dotted: str) -> bool:
        top = dotted.partition(".")[0]
        return top in DISTRIBUTIONS and top != self.parents[0]

    def use(self, dotted: str, keyword: str = "") -> None:
        if self.is_foreign(dotted):
            self.found.uses.add((dotted, keyword))

    def uses_in(self, source: str) -> None:
        """`np.float`, and `Accelerator(dispatch_batches=...)`."""
        for name, target in self.imported.items():
            if not self.is_foreign(target):
                continue
            # The name comes first in the pattern, which lets the search skip ahead to it.
            pattern = rf"{name}(?<![\w.]{name})((?:\.\w+)*+)(?!\w)(?=(?:{_ARGUMENTS})?)"
            for path, arguments in set(re.findall(pattern, source)):
                self.use(target + path)
                for keyword in re.findall(r"\b(\w+)=(?!=)", re.sub(r"\([^()]*\)", "", arguments)):
                    self.use(target + path, keyword)

    def resolve(self, node: ast.expr | None) -> str | None:
        """The dotted name that an expression such as `nn.Module` stands for."""
        match node:
            case ast.Name(id=name):
                return self.imported.get(name, f"{self.module}.{name}")
            case ast.Attribute(value=value, attr=name) if parent := self.resolve(value):
                return f"{parent}.{name}"
        return None

    def assign(self, targets: list[ast.expr], value: ast.expr | None) -> None:
        for name in _names(targets):
            if name == "__all__" and isinstance(value, ast.List | ast.Tuple):
                listed = set(filter(None, map(deprecations.text_of, value.elts)))
                self.found.exported = listed if len(listed) == len(value.elts) else None
                self.found.facts.update((name, facts.VALUE) for name in listed)
            elif re.search("(?i)deprecat|expired", name) and isinstance(value, ast.Dict):
                self.deprecated_names(value)
            target = self.resolve(value)
            self.add(name, facts.ALIAS + _reference(target) if target else facts.VALUE)

    def deprecated_names(self, table: ast.Dict) -> None:
        """`_deprecations = {"tree_map": ("... use jax.tree.map", None)}`, where None says that it is gone."""
        for key, row in zip(table.keys, table.values, strict=True):
            if key and (name := deprecations.text_of(key)):
                message, *value = row.elts if isinstance(row, ast.Tuple) and row.elts else [row]
                if value and ast.unparse(value[-1]) != "None":
                    self.found.kept_alive.add(name)
                if advice := deprecations.replacement(deprecations.text_of(message)):
                    self.add(name, f"{facts.REPLACED}>{advice[1]}")

    def read_class(self, node: ast.ClassDef) -> None:
        name = node.name
        bases = [self.resolve(base.value if isinstance(base, ast.Subscript) else base) for base in node.bases]
        for reference in [_reference(base) for base in bases if base] or [""]:
            self.add(name, facts.BASE + reference)
        self.imported.pop(name, None)
        if any("dataclass" in ast.unparse(decorator) for decorator in node.decorator_list):
            self.add(name, facts.DATACLASS)
        self.replacements(name, node, "", [])
        fields = list(_names(line.target for line in node.body if isinstance(line, ast.AnnAssign)))
        self.found.facts.update((name, f"{facts.MEMBER}{member}=") for member in fields)
        for line in (inner for top in node.body for inner in (top.body if isinstance(top, ast.If) else [top])):
            match line:
                case ast.FunctionDef() | ast.AsyncFunctionDef():
                    self.add(name, f"{facts.MEMBER}{line.name}({_signature(line)}")
                    builds = line.name in ("__init__", "__post_init__")
                    self.body(name, line, "" if builds else line.name, _parameters(line) + (fields if builds else []))
                case ast.Assign():
                    self.found.facts.update((name, facts.MEMBER + member) for member in _names(line.targets))
                case ast.ClassDef():
                    self.add(name, facts.MEMBER + line.name)

    def body(self, owner: str, function: Function, member: str, parameters: list[str]) -> None:
        for line in function.body:
            if isinstance(line, ast.ImportFrom):
                for _, target in self.imports(line):
                    self.use(target)
        for node in (node for line in function.body if not isinstance(line, ast.Pass) for node in ast.walk(line)):
            match node:
                case ast.Attribute(value=ast.Name(id="self"), ctx=ast.Store()):
                    self.add(owner, facts.MEMBER + node.attr)
        for old, new in deprecations.renamed_keywords(function).items():
            if new:
                self.add(owner, f"{facts.REPLACED}{member and member + '('}{old}>{new}")
        self.replacements(owner, function, member, parameters)

    def replacements(self, owner: str, node: Function | ast.ClassDef, member: str, parameters: list[str]) -> None:
        for message, is_whole in deprecations.messages(node):
            if not (advice := deprecations.replacement(message)):
                continue
            words, new = advice
            old = next((word for word in words if word in parameters and word != new), None)
            if old and not is_whole:
                self.add(owner, f"{facts.REPLACED}{member and member + '('}{old}>{new}")
            elif is_whole or (member or owner) in words or words[:1] == ["This"]:
                self.add(owner, f"{facts.REPLACED}{member}>{new}")


def _reference(dotted: str) -> str:
    return ":".join(dotted.rpartition(".")[::2])


def _names(targets: Iterable[ast.expr]) -> Iterator[str]:
    for target in targets:
        if isinstance(target, ast.Name):
            yield target.id
        elif isinstance(target, ast.Tuple):
            yield from _names(target.elts)


def _parameters(function: Function) -> list[str]:
    return [argument.arg for argument in (*function.args.args, *function.args.kwonlyargs) if argument.arg != "self"]


def _signature(function: Function) -> str:
    arguments = function.args
    positional = [argument.arg for argument in (*arguments.posonlyargs, *arguments.args)]
    required = len(positional) - len(arguments.defaults)
    parts = [name + "=" * (at >= required) for at, name in enumerate(positional) if name not in ("self", "cls")]
    if arguments.vararg or arguments.kwonlyargs:
        parts.append("*")
    named = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    parts += [argument.arg + "=" * (default is not None) for argument, default in named]
    parts += [f"{old}=" for old in deprecations.renamed_keywords(function) if f"{old}=" not in parts]
    if arguments.kwarg:
        parts += ["**", *(f"{keyword}=" for keyword in dict.fromkeys(_popped(function)) if keyword.isidentifier())]
    return ",".join(parts)


def _popped(function: Function) -> Iterator[str]:
    """The keywords that it takes out of its `**kwargs`."""
    for node in (node for line in function.body for node in ast.walk(line)):
        match node:
            case ast.Call(func=ast.Attribute(value=ast.Name(id="kwargs"), attr="pop"), args=[keyword, *_]):
                yield deprecations.text_of(keyword)
