"""Reads pytest's report of one failed test."""

from itertools import chain, islice

from tracekb._diagnosis.failure import Frame
from tracekb._logs.window import Line
from tracekb._text.patterns import regex
from tracekb._tracebacks.forms import raised_in
from tracekb._tracebacks.lines import Forms
from tracekb._tracebacks.model import Chain, Claims, Link, Traceback, bounded, claim_as_stack, shortened
from tracekb._tracebacks.owners import package_of

# pytest quotes each function from its `def` to the failing line.
MAX_REPORT_LINES = 1500

_HEADING = regex(r"_{2,} (?:ERROR (?:at \w+ of|collecting) )?(?P<test>\S.*?) _{2,}$")
_END = regex(r"_{2,} \S.* _{2,}$|={3,} |-{3,} (?:Captured|generated|coverage)")
# `a.py:4: in load` stands before its source. `a.py:4:` and `a.py:4: KeyError` stand after it.
_PLACE = regex(r"(?P<file>\S+\.pyx?|<[^>]+>):(?P<line>\d{1,7}):(?: in (?P<function>\S+)| (?P<type>[\w.]+))? ?$")
_ERROR = regex(r"E {3,}(?=\S)|E\s*$")
_DEF = regex(r"\s*(?:async )?def (\w+)")


def read_report(forms: Forms, line: Line) -> tuple[Chain, Claims] | None:
    """The report that the line belongs to, if it belongs to one."""
    above = islice(chain([line], forms.neighbours(line, -1)), MAX_REPORT_LINES)
    first = next((other for other in above if _END.match(other.text)), None)
    heading = _HEADING.match(first.text) if first else None
    if first is None or heading is None:
        return None
    claims: Claims = {}
    tracebacks: list[Traceback] = []
    frames: list[Frame] = []
    current: Traceback | None = None
    link: Link | None = None
    function = code = None
    for other in islice(forms.neighbours(first, 1), MAX_REPORT_LINES):
        if _END.match(other.text):
            break
        if error := _ERROR.match(other.text):
            text = other.text[error.end() :]
            # A syntax error's own frame comes first.
            if current is None and (raised_in(text, True) or text.startswith("assert ")):
                current = _exception(other, text, frames, link)
                tracebacks.append(current)
            elif current and text:
                current.message = shortened(f"{current.message}\n{text}")
            claims[other] = current, 0 if current else len(other.text)
            continue
        claim_as_stack(claims, other)
        if place := _PLACE.match(other.text):
            name, source = (place["function"], None) if place["function"] else (function, code)
            frames.append(Frame(place["file"], int(place["line"]), name, source, package_of(place["file"])))
            function = code = None
        elif separator := forms.of(other).link:
            link, frames, current = separator, [], None
        elif frames and frames[-1].code is None and frames[-1].function and other.text.startswith("    "):
            last = frames[-1]
            frames[-1] = Frame(last.file, last.line, last.function, other.text.strip(), last.package)
        elif ">" in other.prefix[-3:] and other.text.startswith("  "):
            code = other.text.strip()
        elif function is None and (defined := _DEF.match(other.text)):
            function = defined[1]
    if not tracebacks:
        return None
    for traceback in tracebacks:
        traceback.frames = bounded(traceback.frames)
    return Chain(tracebacks, first, list(claims)[-1], "test", heading["test"]), claims


def _exception(line: Line, text: str, frames: list[Frame], link: Link | None) -> Traceback:
    raised = None if text.startswith("assert ") else raised_in(text, True)
    type_, message = (raised.type, raised.message) if raised else ("AssertionError", text)
    return Traceback(line, " ".join(line.text.split(None, 1)), type_, shortened(message), frames, link=link)
