"""Reads the stacks of a process that faulthandler or py-spy printed. Each has its innermost frame first."""

import re
from itertools import chain, islice

from tracekb._diagnosis.failure import Frame
from tracekb._logs.window import Line
from tracekb._text.patterns import regex
from tracekb._tracebacks.lines import MAX_ROWS, Forms
from tracekb._tracebacks.model import Chain, Claims, Traceback, bounded, claim_as_stack
from tracekb._tracebacks.owners import package_of, package_of_shortened

# Between a heading and its first thread stand a version, a parent, or the interpreter's state.
MAX_HEADING_LINES = 3

_HEADING = regex(
    r"""
    (?P<crash>Fatal[ ]Python[ ]error: | Windows[ ]fatal[ ]exception:)
    | Timeout[ ]\(\d+:\d\d:\d\d[.\d]*\)!     # faulthandler's watchdog
    | ^Process[ ](?P<process>\d+):[ ]         # py-spy
    | ^===[ ](?P<rank>Rank[ ]\d+):            # torch.distributed.debug
    """,
    re.VERBOSE,
)
_THREAD = regex(
    r"(?:(?:Current thread|Thread) 0x\w+ .*|Stack )\(most recent call first\)"
    r"|Thread \w+(?: \((?:idle|active)\S*\))?(?::|$)"
)
_FAULTHANDLER = regex(r"\s*File \"(?P<file>[^\"]{1,300})\", line (?P<line>\d{1,7}|\?+) in (?P<function>\S+)")
_PY_SPY = regex(r"\s+(?P<function>\S[^(]{0,200}) \((?P<file>[^()]{1,300}?)(?::(?P<line>\d{1,7}))?\)$")
# The outline of a thread's heading.
THREAD_OUTLINE = regex(rb"mostrecentcallfirst|Thread.*\((?:idle|active)")
_PYTHON_FILE = regex(r".*\.py|<.*>")


def read_dump(forms: Forms, line: Line) -> tuple[Chain, Claims] | None:
    """The dump that the line belongs to, with the stack of the thread that crashed, or else of the main thread."""
    first, gap = None, 0
    for other in chain([line], forms.neighbours(line, -1)):
        if _HEADING.search(other.text):
            first = other
            break
        is_thread = _THREAD.match(other.text)
        first = other if is_thread else first
        gap = 0 if is_thread or _frame(other) else gap + 1
        if gap > MAX_HEADING_LINES:
            break
    if first is None:
        return None
    claims: Claims = {}
    threads: list[tuple[Line, list[Frame]]] = []
    gap = 0
    for other in islice(chain([first], forms.neighbours(first, 1)), MAX_ROWS):
        if _THREAD.match(other.text):
            threads.append((other, []))
        elif threads and (frame := _frame(other)):
            threads[-1][1].append(frame)
            claim_as_stack(claims, other)
        elif threads and other.text.startswith("  "):
            # Locals, or a frame in C.
            claim_as_stack(claims, other)
        elif other is not first and ((gap := gap + 1) > MAX_HEADING_LINES or threads or _HEADING.search(other.text)):
            break
    if not claims:
        return None
    # faulthandler prints the main thread last.
    thread, frames = max(reversed(threads), key=lambda one: ("Current" in one[0].text, "MainThread" in one[0].text))
    python = [frame for frame in reversed(frames) if _PYTHON_FILE.fullmatch(frame.file)]
    traceback = Traceback(first, first.text.strip(), frames=bounded(python))
    last = list(claims)[-1]
    heading = _HEADING.search(first.text)
    is_hang = not (heading and heading["crash"])
    claim_as_stack(claims, *(other for other, _ in threads))
    # A crash's threads are no sign of a hang.
    claims |= dict.fromkeys([first, thread] if is_hang else [first], (traceback, 0))
    name = heading["rank"] or (heading["process"] and f"process {heading['process']}") if heading else None
    return (Chain([traceback], first, last, "dump", name and name.lower(), is_hang), claims) if line in claims else None


def _frame(line: Line) -> Frame | None:
    for pattern, owner in ((_FAULTHANDLER, package_of), (_PY_SPY, package_of_shortened)):
        if found := pattern.match(line.text):
            number = int(found["line"]) if (found["line"] or "").isdigit() else None
            # Newer py-spy puts the class before a method, which a traceback does not.
            return Frame(found["file"], number, found["function"].rpartition(".")[2], None, owner(found["file"]))
    return None
