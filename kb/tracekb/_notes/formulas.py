"""Works out a note's arithmetic by walking its syntax tree. Nothing is ever passed to `eval`."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import Any, cast

from tracekb._entries.bundled import bundled_folder
from tracekb._entries.notes import JOB_FUNCTIONS, JOB_NAMES
from tracekb._notes.values import Prose, Size, value_of
from tracekb._profile.job import JobProfile
from tracekb._releases.versions import Version

# The key of the `JobProfile` among the values. No formula can spell it.
JOB = "the job"

_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.Mod: operator.mod, ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le,
    ast.Gt: operator.gt, ast.GtE: operator.ge, ast.In: lambda part, whole: part in whole,
    ast.NotIn: lambda part, whole: part not in whole, ast.FloorDiv: operator.floordiv,
}  # fmt: skip


class UnsupportedError(Exception):
    """The log's values do not support the formula, so its note is left out."""


def worked_out(formula: str, values: Mapping[str, object]) -> object:
    try:
        return _value(_parsed(formula), values)
    except (LookupError, TypeError, ValueError, ArithmeticError) as error:
        raise UnsupportedError from error


@lru_cache(maxsize=1024)
def _parsed(formula: str) -> ast.expr:
    return ast.parse(formula.strip(), mode="eval").body


def _value(node: ast.expr, values: Mapping[str, object]) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return values[name] if name in values or name not in JOB_NAMES else Prose(getattr(values[JOB], name))
        case ast.UnaryOp(ast.Not(), operand):
            return not _value(operand, values)
        case ast.UnaryOp(_, operand):
            return _arithmetic(ast.Sub(), 0, _value(operand, values))
        case ast.BoolOp(kind, operands):
            return (all if isinstance(kind, ast.And) else any)(_value(operand, values) for operand in operands)
        case ast.BinOp(left, kind, right):
            return _arithmetic(kind, _value(left, values), _value(right, values))
        case ast.Compare(left, kinds, rights):
            sides = [_value(side, values) for side in (left, *rights)]
            return all(_OPERATORS[type(kind)](*sides[at : at + 2]) for at, kind in enumerate(kinds))
        case ast.Tuple(items):
            return tuple(_value(item, values) for item in items)
        case ast.Subscript(whole, index):
            return _value(whole, values)[_value(index, values)]
        case ast.Call(ast.Name("min" | "max" as name), arguments):
            return (min if name == "min" else max)(_value(argument, values) for argument in arguments)
        case ast.Call(ast.Name(name), arguments) if name in JOB_FUNCTIONS:
            job = cast(JobProfile, values[JOB])
            return _of_the_job(name, job, [str(_value(argument, values)) for argument in arguments])
        case ast.Call(ast.Name(name), [argument]):
            return _called(name, _value(argument, values))
    raise ValueError(node)


def _arithmetic(kind: ast.operator, left: object, right: object) -> float:
    if not isinstance(left, int | float) or not isinstance(right, int | float):
        raise TypeError("arithmetic needs numbers")
    result: float = _OPERATORS[type(kind)](left, right)
    if not math.isfinite(result):
        raise OverflowError
    is_ratio = isinstance(kind, ast.Div) and isinstance(right, Size)
    return Size(result) if Size in (type(left), type(right)) and not is_ratio else result


def _of_the_job(function: str, job: JobProfile, names: list[str]) -> object:
    if function == "uses":
        return any(map(job.uses, names))
    if function == "seen":
        return job.seen[names[0]]
    if function == "version":
        return Version(job.version(names[0]) or "")
    setting = job.setting(*names)
    if function == "is_set":
        return setting is not None and setting.value not in ("None", "null", "False", "false", "")
    if function == "now":
        return Prose(
            f" (now {setting.value})" if setting and re.fullmatch(r"[A-Za-z0-9.-]{1,20}", setting.value) else ""
        )
    if setting is None:
        raise LookupError(names)
    return setting.option if function == "option" else value_of(setting.value)


def _called(name: str, argument: Any) -> object:
    if name == "is_relative":
        return not re.match(r"[/\\~$]|[A-Za-z]:|\w+://", str(argument))
    if name == "len":
        return len(argument)
    if name == "floor":
        return math.floor(argument)
    if name == "product":
        return math.prod(operator.index(size) for size in argument if size != -1)
    # A dotted name is found by its longest beginning: `google.cloud.storage.blob` by `google.cloud.storage`.
    parts, table = str(argument).split("."), _table(name)
    beginnings = (".".join(parts[:count]) for count in range(len(parts), 0, -1))
    return Prose(next((table[beginning] for beginning in beginnings if beginning in table), ""))


@cache
def _table(name: str) -> dict[str, str]:
    lines = (bundled_folder() / "tables" / f"{name}.tsv").read_text(encoding="utf-8").splitlines()
    return dict(line.split("\t") for line in lines if not line.startswith("#"))
