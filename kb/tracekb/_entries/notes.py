"""An entry's `[[notes]]`: advice that is worked out from a log's own values. This module has their syntax."""

import re
from typing import NamedTuple

KEYS = ("when", "near", "printed", "unless", "frame", "raised_in", "if", "say", "fix", "command", "proves")
MAX_FORMULA = 300

# `{formula}` in `say` and `fix`. `\{` is a brace.
FORMULA = re.compile(r"(?<!\\)\{(?P<formula>[^{}\n]+)\}")
# Known of the error or of the whole job, where the log shows them.
FACTS = (
    "package", "innermost", "silence", "last_step", "waiting_ranks", "absent_ranks", "lagging_ranks", "odd_count",
    "odd_ones", "odd_place", "usual_count", "usual_place", "waiting_places", "your_place",
)  # fmt: skip
# What the log shows of the job. Each is an empty text where it does not.
JOB_NAMES = ("framework", "launcher", "scheduler", "phase")
# Each of the last two looks a name up in the file of that name in `entries/tables/`.
FUNCTIONS = ("is_relative", "len", "product", "floor", "pip_name", "usual_import")
# These take one value or several.
JOB_FUNCTIONS = ("uses", "setting", "option", "is_set", "now", "seen", "version", "min", "max")


class Note(NamedTuple):
    """It applies if each of `when` stands in the error's message, one of `near` and none of `unless` anywhere near,
    each of `printed` anywhere in the log, the traceback fits `frame` and `raised_in`, and `condition` holds.

    `values` are the entry's, which all its notes share: ("", a pattern) or (a name, its formula).
    """

    when: tuple[str, ...] = ()
    near: tuple[str, ...] = ()
    printed: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()
    frame: tuple[str, ...] = ()
    raised_in: str | None = None
    condition: str = ""
    say: str = ""
    fix: str = ""
    command: str = ""
    proves: bool = False
    line: int = 1
    values: tuple[tuple[str, str], ...] = ()


def check_sentence(sentence: str, names: set[str]) -> None:
    """Raises ValueError for a bad formula, and for backticks that would let a value out of its code span."""
    if sentence.count("`") % 2 or "``" in sentence or "\\`" in sentence:
        raise ValueError("backticks in a note must stand in pairs, one on each side of the code")
    for formula in FORMULA.findall(sentence):
        check_formula(formula, names)


def check_formula(formula: str, names: set[str]) -> None:
    """Raises ValueError unless it is arithmetic and comparison on these names."""
    import ast

    allowed = (
        ast.Expression, ast.BoolOp, ast.And, ast.Or, ast.UnaryOp, ast.Not, ast.USub, ast.BinOp, ast.Add, ast.Sub,
        ast.Mult, ast.Div, ast.Mod, ast.Compare, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Name,
        ast.Load, ast.Constant, ast.Call, ast.Subscript, ast.In, ast.NotIn, ast.FloorDiv, ast.Tuple,
    )  # fmt: skip
    if len(formula) > MAX_FORMULA:
        raise ValueError(f"a formula may have {MAX_FORMULA} characters at most")
    try:
        nodes = list(ast.walk(ast.parse(formula.strip(), mode="eval")))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ValueError(f"{formula!r} is no formula; write one such as asked > total / 2") from None
    functions = (*FUNCTIONS, *JOB_FUNCTIONS)
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    for node in nodes:
        if not isinstance(node, allowed):
            raise ValueError(f"{formula!r} may hold only + - * / // %, comparisons, in, and, or, not")
        if isinstance(node, ast.Call) and len(node.args) != 1 and not (node.args and _takes_several(node.func)):
            raise ValueError(f"{formula!r} must give its function one value")
        if node in called and not (isinstance(node, ast.Name) and node.id in functions):
            raise ValueError(f"{formula!r} calls an unknown function; the functions are {', '.join(functions)}")
        if isinstance(node, ast.Name) and node not in called and node.id not in (*names, *FACTS, *JOB_NAMES):
            raise ValueError(f"{formula!r} uses {node.id}, which neither a placeholder nor a line of values gives")


def _takes_several(function: object) -> bool:
    return getattr(function, "id", "") in JOB_FUNCTIONS
