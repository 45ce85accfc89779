"""Finds in a log which release of a package is installed."""

import re
from collections.abc import Iterator
from functools import total_ordering
from itertools import islice
from typing import NamedTuple

from tracekb._text.patterns import regex

# Bounds the work for a name that stands on every line, as `torch` may.
MAX_LINES = 400
MAX_LINE = 4000
VERSION = r"\d{1,4}(?:\.\d{1,4}){1,3}(?:\.?(?:a|b|rc|dev|post)\d{0,9})?"


class Statement(NamedTuple):
    """A way to state a version. A test runs each on its `example`."""

    name: str
    pattern: str
    example: str


# `NAME` and `V` stand for the package and its version. A requirement such as `pip install trl==0.8.6` fits no row.
STATEMENTS = (
    Statement("pip list or conda list", r"^(?:\[conda\])? *NAME +V(?:\+\S+)?(?: +\S+){0,2} *$", "trl    0.8.6"),
    Statement("pip freeze or collect_env", r"^(?:\[pip3?\]| *-)? *NAME ?==? ?V(?:[+=]\S+)? *$", "[pip3] trl==0.8.6"),
    Statement("a banner", r"(?:^|[-:|\]] +|\. +)`?NAME`?(?: version *:?| *:| =) +v?V", "- `trl` version: 0.8.6"),
    Statement("a complaint", r"(?:but found|but you have|Got) NAME(?:==| )V", "but found trl==0.8.6."),
    Statement("a folder", r"[/\\]NAME-V[^/\\\s]*\.(?:egg|dist-info)", "/v/trl-0.8.6-py3.9.egg/trl/core.py"),
    Statement("an install", r"Successfully installed (?:\S+ )*NAME-V", "Successfully installed a-1 trl-0.8.6"),
    Statement(
        "pip's check", r"already satisfied: NAME[ <>=!~\[].*\(V[^()]*\)$", "already satisfied: trl in /v (0.8.6)"
    ),
)
# What one library prints of itself, in words of its own.
BANNERS = {
    "vllm": (r"LLM engine \(vV", r"API server version V"),
    "deepspeed": (r"DeepSpeed info: version=V",),
    "numpy": (r"^NumPy V as it may crash", r"cannot be run in NumPy V"),
    "torch": (r"Python-\S+ torch-V", r"Your installed torch==V"),
}
_OTHER_NAMES = {"torch": "(?:py)?torch", "scikit-learn": "(?:scikit-learn|sklearn)"}
_PYTHON = regex(r"[/\\][Pp]ython3\.?(\d\d?)[/\\]")


def numbers(version: str) -> tuple[int, ...]:
    """`2.4.0a0+cu121` is (2, 4, 0). A build on the way to a release counts as that release."""
    found = re.match(r"\d+(?:\.\d+)*", version)
    parts = [int(part) for part in found[0].split(".")] if found else []
    return (*parts, 0, 0, 0)[: max(3, len(parts))]


@total_ordering
class Version:
    """A version for a note's formula, in which `version('trl') < '0.12'` compares numbers."""

    def __init__(self, text: str) -> None:
        if not re.fullmatch(rf"{VERSION}(?:\+[\w.]+)?", text):
            raise LookupError(text)
        self._text = text

    def __str__(self) -> str:
        return self._text

    def __eq__(self, other: object) -> bool:
        return numbers(self._text) == numbers(str(other))

    def __lt__(self, other: object) -> bool:
        return numbers(self._text) < numbers(str(other))


def version_in(text: str, distribution: str) -> str | None:
    """The last version that the text gives the package."""
    name = _OTHER_NAMES.get(distribution) or re.sub(r"\\?[-_]", "[-_]", re.escape(distribution))
    rows = [*(row.pattern for row in STATEMENTS), *BANNERS.get(distribution, ())]
    rows = [re.sub(r"V(?![a-z])", lambda _: f"({VERSION})", row).replace("NAME", name) for row in rows]
    key = "llm" if distribution == "vllm" else re.split("[-_]", distribution)[-1]
    lines = "\n".join(islice(_lines_with(key, text), MAX_LINES))
    found = re.search("|".join(rows), lines, re.IGNORECASE | re.MULTILINE) if lines else None
    return found[found.lastindex or 0] if found else None


def _lines_with(word: str, text: str) -> Iterator[str]:
    """From the last to the first, and only those with a version in them."""
    lower = text.lower() if text.isascii() else text.encode("ascii", "replace").decode().lower()
    end = len(lower)
    while (at := lower.rfind(word, 0, end)) >= 0:
        end = lower.rfind("\n", 0, at) + 1
        line = lower[end : end + MAX_LINE].partition("\n")[0]
        if re.search(r"(?<!python)\d\.\d", line):
            yield line


def python_in(text: str) -> str | None:
    """`3.11`, from a path such as `/v/lib/python3.11/site-packages`."""
    found = _PYTHON.search(text)
    return f"3.{found[1]}" if found else None
