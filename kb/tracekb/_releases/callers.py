"""Who asked for the thing that is missing."""

import re
from typing import Literal, NamedTuple

from tracekb._diagnosis.failure import Frame
from tracekb._releases.libraries import DISTRIBUTIONS
from tracekb._releases.model import Case
from tracekb._text.patterns import regex
from tracekb._tracebacks.owners import STDLIB

# Such a frame only hands on what it was given: `return func(*args, **kwargs)`.
_PASSES_ON = regex(r"\*\w*args, \*\*|\(\*\w*args\)|\*input, \*\*")
RAISES_FOR_OTHERS = frozenset({"__getattr__", "__getattribute__", "_get_module", "getattr"})


class Caller(NamedTuple):
    """`listed` is a library of the tables, `remote` the code that came with a model, and `model` its config."""

    kind: Literal["unknown", "user", "itself", "listed", "other", "remote", "model"]
    name: str = ""
    frame: Frame | None = None

    @property
    def code(self) -> str:
        return (self.frame and self.frame.code) or ""


def caller_of(case: Case, library: str, word: str) -> Caller:
    """The innermost frame that is not a relay. The library's own frame counts only if its code names `word`."""
    for frame in reversed(case.frames):
        name, code = DISTRIBUTIONS.get(frame.package or ""), frame.code or ""
        if frame.package == STDLIB or frame.function in RAISES_FOR_OTHERS:
            continue
        if name == library:
            if re.search(rf"\b{re.escape(word)}\b", code) and not code.startswith("raise"):
                return Caller("itself", library, frame)
        elif frame.package is None:
            return Caller("user", "", frame)
        elif frame.package.endswith("_modules"):
            return Caller("remote", "", frame)
        elif not _PASSES_ON.search(code):
            return Caller("listed", name, frame) if name else Caller("other", frame.package, frame)
    return Caller("unknown")
