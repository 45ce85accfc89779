"""Cuts a source file down to its interface, so that parsing it takes a fraction of the time."""

import ast
import re

_LONG_STRING = re.compile(r'"""(?:[^"\\]++|\\.|"(?!""))*+"""' + r"|'''(?:[^'\\]++|\\.|'(?!''))*+'''", re.DOTALL)
# A `def` line, and those below it that are deeper, blank, a comment or the end of its brackets.
_FUNCTION = re.compile(r"\n([ ]*+)(?:async )?def (\w+).*+(?:\n(?:\1[ )\]].*+|[ ]*+(?:#.*+)?$))*+", re.MULTILINE)
_END_OF_HEADER = re.compile(r"[)\]\w\"']:[ ]*+(?:#.*+)?\n")
_SETS_ATTRIBUTE = re.compile(r"self\.(?:(\w+)(?=(?:, self\.\w+)*(?:: [^=\n]+)? = )|register_buffer\(\s*[\"'](\w+))")
_TAKES_KEYWORD = re.compile(r"""kwargs\.pop\(\s*["'](\w+)""")
_IMPORT = r"from [\w.]+ import (?:\([^)]*\)|.+)"


def without_docstrings(source: str) -> str:
    return _LONG_STRING.sub('""', source)


def parse(source: str, short: str) -> ast.Module:
    """`short` is the source without its docstrings. The rare file that the cuts break is parsed whole."""
    try:
        return ast.parse(_FUNCTION.sub(_outline, short))
    except SyntaxError:
        return ast.parse(source)


def _outline(function: re.Match[str]) -> str:
    """What remains of a body: the attributes that it sets, the keywords that it takes and the imports that it runs."""
    text, indent = function[0], function[1] + "    "
    header = _END_OF_HEADER.search(text)
    if not header or function[2] == "__getattr__" or "eprecat" in text:
        return text
    body = text[header.end() - 1 :]
    kept = [f"self.{name or buffer} = 0" for name, buffer in _SETS_ATTRIBUTE.findall(body)]
    kept += [f"kwargs.pop({keyword!r})" for keyword in _TAKES_KEYWORD.findall(body)]
    if " import " in body:
        kept += re.findall(f"\n{indent}({_IMPORT})", body)
    return text[: header.end()] + "".join(f"{indent}{line}\n" for line in kept or ["pass"])
