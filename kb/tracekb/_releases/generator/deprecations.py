"""Reads what a deprecation says to use instead."""

import ast
import re
from collections.abc import Iterator

_NAME = r"[`'\"]*(?::\w+:`~?)?(?P<new>[A-Za-z_][\w.]*\w)(?:\(\))?"
_THE = r"(?:the |its )?(?:new )?(?:argument |parameter |function |method |class |PyTorch implementation )?"
# "`evaluation_strategy` is deprecated. Use `eval_strategy` instead"
_ADVICE = re.compile(
    rf"(?:\b[Uu]se|in favou?r of|renamed(?: to)?|replaced (?:by|with)|moved to) {_THE}{_NAME}(?P<after>[`'\"]|[ .,]|$)"
)
_DEPRECATES = re.compile(r"deprecat|renamed|was removed|will be removed", re.IGNORECASE)
# Decorators that keep an old keyword working: `@deprecate_kwarg("tokenizer", new_name="processing_class")`.
_RENAMES = frozenset({"deprecate_kwarg", "rename_parameter", "_rename_parameter"})


def replacement(message: str) -> tuple[list[str], str] | None:
    """The words before the advice, among which is what it is about, and the name that it advises."""
    for advice in _ADVICE.finditer(message):
        is_code = advice["after"] in ("`", "'", '"') or re.search(r"[._]|[a-z][A-Z]", advice["new"])
        if is_code or message[advice.end() :].startswith("instead"):
            return re.findall(r"\w+", message[: advice.start()]), advice["new"]
    return None


def text_of(node: ast.AST) -> str:
    """A string as it is written, with `{}` for what an f-string fills in."""
    if isinstance(node, ast.JoinedStr):
        return "".join(text_of(part) or "{}" for part in node.values)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def messages(function: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> Iterator[tuple[str, bool]]:
    """Each deprecation in it, and whether that is a decorator's, which is about the whole of it."""
    for decorator in function.decorator_list:
        if isinstance(decorator, ast.Call) and re.search(r"deprecated?$", ast.unparse(decorator.func)):
            yield " ".join(filter(None, map(text_of, ast.walk(decorator)))), True
    if not isinstance(function, ast.ClassDef):
        for call in (node for line in function.body for node in ast.walk(line) if isinstance(node, ast.Call)):
            yield from ((text, False) for text in map(text_of, call.args) if _DEPRECATES.search(text))


def renamed_keywords(function: ast.FunctionDef | ast.AsyncFunctionDef) -> dict[str, str]:
    """The old keywords that a decorator still takes, each with its new name or ""."""
    renamed = {}
    for decorator in function.decorator_list:
        if isinstance(decorator, ast.Call) and ast.unparse(decorator.func).rpartition(".")[2] in _RENAMES:
            named = {keyword.arg or "": text_of(keyword.value) for keyword in decorator.keywords}
            names = [named.get("old_name") or named.get("old_arg_name", ""), *map(text_of, decorator.args)]
            names += [named.get("new_name") or named.get("new_arg_name", "")]
            if names := [name for name in names if name.isidentifier()]:
                renamed[names[0]] = names[1] if len(names) > 1 else ""
    return renamed
