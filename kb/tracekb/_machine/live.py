"""What the variables on a live exception's failing line are: arrays by their shapes, and mappings by their keys.

No code of the user's runs. Names, attributes and constant subscripts are followed through plain dictionaries and lists,
so a property or a `__getitem__` is never called.
"""

import ast
import inspect
import linecache
import traceback
from collections import UserDict
from collections.abc import Iterator
from pathlib import PosixPath, WindowsPath
from types import FrameType
from typing import Any

from rapidfuzz import fuzz, process

from tracekb._machine.model import Machine, Seen, Trouble
from tracekb._machine.wording import code, step
from tracekb._tracebacks.owners import package_of

MAX_ARRAYS = 6
MAX_KEYS = 12
# A longer string is data, and no key or path.
MAX_KEY, MAX_PATH = 60, 1000
# On rapidfuzz's scale to 100: `label` is 91 from `labels`, and `train` is 44 from `test`.
MISTYPED = 75

# Reading `shape`, `dtype` and `device` of these libraries' own types computes nothing.
_ARRAY_LIBRARIES = ("numpy", "torch", "jax", "jaxlib", "tensorflow", "cupy", "pandas")
_ARRAY_TYPES = ("ndarray", "Tensor", "Parameter", "ArrayImpl", "EagerTensor", "DataFrame", "Series")
_UNKNOWN = object()


def failing_line(machine: Machine, trouble: Trouble) -> Seen:
    error = machine.exception
    own = [place for place in _stack(error) if package_of(place[0].f_code.co_filename) is None]
    if error is None or not own:
        return
    frame, number = own[-1]
    nodes = list(_expressions(frame, number))
    values = {ast.unparse(node): _value(node, frame) for node in nodes}
    arrays = [f"{code(name)} {about}." for name, value in values.items() if (about := _described(value))]
    yield from arrays[:MAX_ARRAYS]
    if not isinstance(error, KeyError) or not error.args or type(wanted := error.args[0]) not in (str, int):
        return
    for node in nodes:
        if not isinstance(node, ast.Subscript) or not _is_same(_value(node.slice, frame), wanted):
            continue
        keys, name = _keys(_value(node.value, frame)), code(ast.unparse(node.value))
        if keys is None or any(_is_same(key, wanted) for key in keys):
            continue
        names = [key for key in keys if type(key) is int or (type(key) is str and len(key) <= MAX_KEY)]
        shown = [code(repr(key)) for key in names[:MAX_KEYS]]
        shown += [f"{len(keys) - len(shown):,} more"] * (len(keys) > len(shown))
        yield f"{name} has the keys {', '.join(shown)}." if keys else f"{name} is empty."
        texts = [str(key) for key in names]
        if meant := process.extractOne(
            str(wanted), texts, scorer=fuzz.ratio, processor=str.lower, score_cutoff=MISTYPED
        ):
            yield step(f"{name} has no {code(repr(wanted))}, but it has {code(repr(names[meant[2]]))}. Use that key.")
        return


def strings_on_stack(error: BaseException | None) -> list[str]:
    """The strings and paths that were passed down the failing calls, the innermost call's first."""
    values = [
        frame.f_locals.get(name)
        for frame, _ in reversed(_stack(error))
        for name in frame.f_code.co_varnames[: frame.f_code.co_argcount]
    ]
    for frame, number in reversed(_stack(error)):
        if package_of(frame.f_code.co_filename) is None:
            values += [_value(node, frame) for node in _expressions(frame, number)]
    texts = (str(value) for value in values if type(value) in (str, PosixPath, WindowsPath))
    return [text for text in texts if len(text) <= MAX_PATH]


def _stack(error: BaseException | None) -> list[tuple[FrameType, int]]:
    return list(traceback.walk_tb(error.__traceback__)) if error else []


def _expressions(frame: FrameType, number: int) -> Iterator[ast.expr]:
    """The names, attributes and subscripts that the statement on this line reads, from left to right."""
    try:
        tree = ast.parse("".join(linecache.getlines(frame.f_code.co_filename)))
    except SyntaxError:
        return
    expressions = (node for node in ast.walk(tree) if isinstance(node, ast.expr))
    on_line = (node for node in expressions if node.lineno <= number <= (node.end_lineno or 0))
    parts = {part for node in on_line for part in ast.walk(node)}
    read = (part for part in parts if isinstance(part, ast.Name | ast.Attribute | ast.Subscript))
    for part in sorted(read, key=lambda part: (part.lineno, part.col_offset, part.end_col_offset)):
        if isinstance(part.ctx, ast.Load):
            yield part


def _value(node: ast.expr, frame: FrameType) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return frame.f_locals.get(name, frame.f_globals.get(name, _UNKNOWN))
        case ast.Attribute(owner, name):
            return _attribute(_value(owner, frame), name)
        case ast.Subscript(whole, part):
            items, key = _plain(_value(whole, frame)), _value(part, frame)
            if issubclass(type(items), dict) and type(key) in (str, int):
                return dict.get(items, key, _UNKNOWN)
            if type(items) in (list, tuple) and type(key) is int and key in range(-len(items), len(items)):
                return items[key]
    return _UNKNOWN


def _attribute(owner: object, name: str) -> Any:
    """A PyTorch module keeps its parameters, buffers and layers in dictionaries of their own."""
    for store in ("_parameters", "_buffers", "_modules"):
        held = inspect.getattr_static(owner, store, None)
        if issubclass(type(held), dict) and dict.__contains__(held, name):
            return dict.get(held, name)
    return inspect.getattr_static(owner, name, _UNKNOWN)


def _plain(value: object) -> Any:
    """The dictionary inside a `UserDict`, such as a tokenizer's batch."""
    return _attribute(value, "data") if UserDict in type(value).__mro__ else value


def _is_same(value: object, key: object) -> bool:
    return type(value) is type(key) and value == key


def _is_array(value: object) -> bool:
    kind = type(value)
    return kind.__module__.partition(".")[0] in _ARRAY_LIBRARIES and kind.__name__ in _ARRAY_TYPES


def _described(value: Any) -> str | None:
    if not _is_array(value):
        weight = _attribute(value, "weight")
        return f"has a weight of {_measures(weight)}" if _is_array(weight) else None
    return f"has {_measures(value)}"


def _measures(array: Any) -> str:
    # A DataFrame has neither, and would give a column of that name.
    names = (name for name in ("dtype", "device") if inspect.getattr_static(type(array), name, None) is not None)
    return ", ".join([f"shape {list(array.shape)}", *(f"{name} {code(getattr(array, name))}" for name in names)])


def _keys(value: Any) -> list[object] | None:
    if _is_array(value) and type(value).__name__ == "DataFrame":
        return list(value.columns)
    items = _plain(value)
    return list(dict.keys(items)) if issubclass(type(items), dict) else None
