"""Reads a Java stack with its `Caused by` chain. The exception stands above its frames, the innermost first."""

import re
from itertools import chain, islice

from tracekb._diagnosis.failure import Frame
from tracekb._logs.window import Line
from tracekb._text.patterns import regex
from tracekb._tracebacks.forms import raised_in
from tracekb._tracebacks.lines import MAX_ROWS, Forms
from tracekb._tracebacks.model import Chain, Claims, Traceback, bounded, claim_as_stack, shortened
from tracekb._tracebacks.owners import STDLIB

# The further lines of a message stand between an exception and its first frame.
MAX_MESSAGE_LINES = 6

_FRAME = regex(r"\s*at (?:[\w.]+/+)?(?P<function>[\w.$<>/]+)\((?P<file>[^():]*)(?::(?P<line>\d{1,7}))?\)")
_LEFT_OUT = regex(r"\s*\.\.\. \d+ (?:more|common frames omitted)")
_CAUSED_BY = regex(r"\s*Caused by: ")
_PLATFORM = ("java.", "javax.", "jdk.", "sun.", "com.sun.", "scala.")
_LIBRARY = regex(r"(?:org\.apache|com\.(?:google|amazonaws|databricks|fasterxml)|software\.amazon|io|org)\.\w+|py4j")


def read_stack(forms: Forms, line: Line) -> tuple[Chain, Claims] | None:
    """The stack that the line belongs to, if it belongs to one."""
    first, gap = None, 0
    for other in chain([line], forms.neighbours(line, -1)):
        gap = 0 if _is_stack(other) or _CAUSED_BY.match(other.text) else gap + 1
        if gap > MAX_MESSAGE_LINES:
            break
        if gap and raised_in(other.text):
            first = other
            break
    if first is None:
        return None
    claims: Claims = {}
    tracebacks: list[Traceback] = []
    waiting: list[Line] = []
    for other in islice(chain([first], forms.neighbours(first, 1)), MAX_ROWS):
        if _is_stack(other):
            claims |= dict.fromkeys(waiting, (tracebacks[-1], 0))
            waiting.clear()
            claim_as_stack(claims, other)
            if found := _FRAME.match(other.text):
                tracebacks[-1].frames.append(_frame(found))
        elif (other is first or _CAUSED_BY.match(other.text)) and (raised := raised_in(other.text)):
            tracebacks.append(Traceback(other, other.text.strip(), raised.type, shortened(raised.message)))
            tracebacks[-1].link = None if other is first else "inside"
            claims[other] = tracebacks[-1], 0
        elif tracebacks[-1].frames or len(waiting) == MAX_MESSAGE_LINES or raised_in(other.text):
            break
        else:
            waiting.append(other)
    if not tracebacks[0].frames or line not in claims:
        return None
    for traceback in tracebacks:
        traceback.frames = bounded(traceback.frames[::-1])
    return Chain(tracebacks, first, list(claims)[-1], "uncaught" if '"main"' in first.text else "caught"), claims


def _is_stack(line: Line) -> bool:
    return bool(_FRAME.match(line.text) or _LEFT_OUT.match(line.text))


def _frame(found: re.Match[str]) -> Frame:
    library = _LIBRARY.match(found["function"])
    package = STDLIB if found["function"].startswith(_PLATFORM) else library[0] if library else None
    return Frame(found["file"], int(found["line"]) if found["line"] else None, found["function"], None, package)
