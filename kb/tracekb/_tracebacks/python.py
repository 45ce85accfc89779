"""Reads a chain of Python tracebacks as CPython, IPython, Rich and loguru print it."""

import re
from collections.abc import Callable, Iterable
from itertools import islice, takewhile
from operator import attrgetter

from tracekb._diagnosis.failure import Frame
from tracekb._lines.progress import is_bookkeeping
from tracekb._lines.severity import Severity, announces, severity
from tracekb._logs.window import Line
from tracekb._text.patterns import NamedPattern, any_of, regex
from tracekb._tracebacks.forms import indent_of, raised_in
from tracekb._tracebacks.lines import Forms, Lines
from tracekb._tracebacks.model import Chain, Claims, Link, Traceback, bounded, claim_as_stack, shortened

# Other output may stand between two lines of a stack, as standard output is flushed. So may a long statement.
MAX_STRAYS = 14
# An exception's message may stand between two tracebacks of a chain. PyTorch's hold C++ stacks of 60 lines.
MAX_MESSAGE_LINES = 80
KEPT_MESSAGE_LINES = 12
MAX_CHAIN = 24

# Each ends the text just before a traceback that stands inside a message.
INTRODUCTIONS = (
    NamedPattern(
        "DataLoader and DataParallel", r"Caught \w+ in .*", "KeyError: Caught KeyError in replica 0 on device 0."
    ),
    NamedPattern("pools", r"RemoteTraceback:\s*(?:\"\"\")?", 'multiprocessing.pool.RemoteTraceback: \n"""'),
    NamedPattern("Ray", r"RayTaskError\b.*|\bray::.*\(pid=.*", "RayTaskError(KeyError): ray::prep() (pid=1)"),
    NamedPattern("TensorFlow", r"in user code:|Graph execution error:\s*Detected at.*", "TypeError: in user code:"),
    NamedPattern(
        "spawn and scikit-learn",
        r"(?:terminated|fits failed|failed) with the following (?:error|exception):",
        "-- Process 0 terminated with the following error:",
    ),
    NamedPattern("torchrun", r"\n *traceback ?:", "error_file: a.json\n  traceback :"),
    NamedPattern("Spark", r"PythonException:(?:\s*An exception was thrown.*)?", "PythonException:"),
    NamedPattern("nbconvert", r"\n-{18}(?:\n-{20,})?", "x\n------------------"),
    NamedPattern("any message", r"(?:Error|Exception):", "RuntimeError:"),
)
_INTRODUCES = regex(rf"(?:{any_of(INTRODUCTIONS).pattern})\s*\Z")
# TensorFlow shows where the failing node of a graph was defined. That stack ends in `Node: 'a'`, which is no exception.
_GRAPH_NODE = "Node"
_INTRODUCTION_LINES = 3
_CODE = regex(r"\s*(?:(?:raise|return|except|assert|import|from|if|for|with|yield|await) |[\w.\[\], ]+(?: = |\())")
_NUMBERED = regex(r"\s*\d+(?: |$)")
_NO_WORDS = regex(r"[\W_\d]*")
# Rich shows the local variables to the right of the source.
_BOX_BESIDE = regex(r" [╭│╰]")
_MAX_MARGIN = 160
# Further right than this, an exception stands in a column of Rich's log, which wraps it.
_COLUMN = 12


def start_of(forms: Forms, line: Line, is_claimed: Callable[[Line], bool]) -> Line | None:
    """The first line of the earliest traceback that the line may belong with, if there is one."""
    start, gap, reach, headers = None, 0, MAX_STRAYS, 0
    before = forms.neighbours(line, -1)
    other: Line | None = line
    while other and not is_claimed(other) and gap <= reach and headers <= MAX_CHAIN:
        kind = forms.of(other).kind
        gap = gap + 1 if kind == "other" else 0
        if kind == "header":
            start, headers = other, headers + 1
            is_linked = _link_before(forms, other) is not None
            if not is_linked and not _interrupts_stack(forms, other):
                break
            reach = MAX_MESSAGE_LINES if is_linked else MAX_STRAYS
        elif kind == "frame":
            start, reach = other, MAX_STRAYS
        elif kind == "separator":
            reach = MAX_MESSAGE_LINES
        elif kind == "other" and reach > MAX_STRAYS and raised_in(other.text) and severity(other) != Severity.NOTICE:
            # An exception without frames can be part of a chain too.
            start = other
        other = next(before, None)
    return start


def _interrupts_stack(forms: Forms, header: Line) -> bool:
    """Whether the header stands inside another rank's stack. Without tags, ranks that fail at once mix their lines."""
    before = list(islice(forms.neighbours(header, -1), 2))
    kinds = [forms.of(line).kind for line in before]
    return kinds[:1] in (["header"], ["frame"], ["listing"]) or ("frame" in kinds and before[0].text.startswith("    "))


def _link_before(forms: Forms, start: Line) -> Link | None:
    """How the traceback that starts here relates to an earlier one, by the lines just before it."""
    lines = list(islice(forms.neighbours(start, -1), _INTRODUCTION_LINES))
    for line in lines:
        if link := forms.of(line).link:
            return link
        if not (line.row == start.row or _NO_WORDS.fullmatch(line.text) or _is_margin(forms, line)):
            break
    # Ray leaves the markers of the frames that it drops.
    above = (line.text for line in islice(forms.neighbours(start, -1), MAX_STRAYS) if forms.of(line).kind != "listing")
    text = "\n".join(reversed(list(islice(above, _INTRODUCTION_LINES))))
    return "inside" if "Original Traceback" in start.text or _INTRODUCES.search(text[-600:]) else None


def _is_margin(forms: Forms, line: Line) -> bool:
    """Whether the line is only what a logger put before a header or a separator."""
    parts = forms.window.lines_at(line.row)
    return len(parts) == 2 and line is parts[0] and forms.of(parts[1]).kind in ("header", "separator")


class PythonReader:
    """Reads forwards from a line that `start_of` gave. `at` is the next line that it has not dealt with."""

    def __init__(self, forms: Forms, first: Line) -> None:
        self._forms, self._lines = forms, Lines(forms, first)
        self._margin: re.Pattern[str] | None = None
        self._at = 0
        self.claims: Claims = {}

    def read(self) -> Chain:
        tracebacks: list[Traceback] = []
        link: Link | None = None
        while len(tracebacks) < MAX_CHAIN:
            traceback = self._stack_and_exception(expected=link is not None)
            if traceback is None:
                break
            if link == "inside" and traceback.type == _GRAPH_NODE:
                self._fold_into(tracebacks[-1], traceback)
                break
            traceback.link = link
            tracebacks.append(traceback)
            if traceback.cut_off or (link := self._message(traceback)) is None:
                break
        first = self._lines[0]
        assert first
        return Chain(tracebacks, first, max(self.claims, key=attrgetter("place"), default=first))

    def _fold_into(self, wrapper: Traceback, node: Traceback) -> None:
        wrapper.frames = bounded(wrapper.frames + node.frames)
        self.claims[node.line] = wrapper, 0

    def _body(self, line: Line) -> str:
        """The text without what a logger puts before each line of this traceback."""
        found = self._margin.match(line.text) if self._margin else None
        return line.text[found.end() :] if found else line.text

    def _note_margin(self, line: Line) -> None:
        parts = self._forms.window.lines_at(line.row) if line.index else ()
        if len(parts) > 1 and line is parts[1] and len(margin := parts[0].text.strip()) < _MAX_MARGIN:
            is_flattened = len(parts) > 3 or self._forms.of(parts[0]).kind != "other"
            if self._forms.of(line).kind == "frame" and not is_flattened and not self._margin:
                self._margin = re.compile(r"\s*" + r"\d+".join(map(re.escape, re.split(r"\d+", margin))) + " ?")

    def _stack_and_exception(self, expected: bool) -> Traceback | None:
        """None for a stack that was printed with no error, as warnings and debuggers do."""
        frames: list[Frame] = []
        last_frame, header, is_mixed = None, None, False
        strays, end, needs_code = 0, self._at, False
        while (line := self._lines[self._at]) and strays <= MAX_STRAYS:
            form, text = self._forms.of(line), self._body(line)
            if form.kind == "separator" or (form.kind == "header" and strays and (frames or header)):
                break
            self._at += 1
            if form.kind == "header":
                is_mixed, header = header is not None, line
                self._note_margin(line)
            elif form.frame:
                self._note_margin(line)
                # AutoGraph stars the frames that it converted.
                code = line.text[form.end :].strip().lstrip("*")
                frames.append(_with_code(form.frame, code) if code else form.frame)
                # On the last frame of a flattened traceback, the exception may not have been split off.
                if last_frame:
                    claim_as_stack(self.claims, last_frame)
                last_frame, needs_code = line, not code
            elif form.current is not None and frames:
                frames[-1] = _with_code(
                    frames[-1], _BOX_BESIDE.split(line.text[form.end :])[0].strip(" │"), form.current
                )
                needs_code = False
            elif form.kind == "listing" or _NO_WORDS.fullmatch(text) or _is_source(line, text, last_frame, needs_code):
                if needs_code and last_frame and _is_code_under(line, text, last_frame):
                    frames[-1], needs_code = _with_code(frames[-1], text.strip()), False
            elif (traceback := self._exception(line, text, bool(frames or expected) and not strays)) is not None:
                traceback.frames = bounded(_unmixed(frames) if is_mixed else frames)
                if last_frame:
                    claim_as_stack(self.claims, last_frame)
                return traceback
            else:
                strays, needs_code = strays + 1, False
                continue
            self.claims[line] = None, form.end if form.frame else len(line.text)
            strays, end = 0, self._at
        self._at = end
        shown = last_frame or header
        if shown is None or not (header or expected or self._ends_the_log(end)):
            return None
        traceback = Traceback(shown, shown.text.strip(), frames=bounded(frames), cut_off=True)
        self.claims[shown] = traceback, self.claims[shown][1]
        return traceback

    def _ends_the_log(self, at: int) -> bool:
        last = self._lines[at - 1]
        return self._lines[at] is None and last is not None and self._forms.window.end_after(last.row) is not None

    def _exception(self, line: Line, text: str, after_stack: bool) -> Traceback | None:
        raised = raised_in(text, after_stack)
        if raised is None or (raised.start > indent_of(text) and severity(line) == Severity.NOTICE):
            return None
        traceback = Traceback(line, text[raised.start :].rstrip(), raised.type, shortened(raised.message))
        self.claims[line] = traceback, 0
        return traceback

    def _message(self, traceback: Traceback) -> Link | None:
        """Take the further lines of the message, and go on to the next traceback of the chain if there is one."""
        first = self._lines[self._at]
        if first and not traceback.message and ":" in traceback.text and _starts_with_exception(first.text):
            return "inside"
        link, following, between = self._next_of_chain(traceback)
        near = self._forms.window.continuation(traceback.line, 2 * KEPT_MESSAGE_LINES)
        lines = (line for line in near if line.writer or not traceback.line.writer)
        own = self._own_lines(traceback, takewhile(lambda line: line is not following, lines))
        for line in between if link else own:
            self.claims[line] = traceback, 0
        _extend_message(traceback, list(map(self._body, own[:KEPT_MESSAGE_LINES])))
        self._at += len(between if link else own)
        if link and following and self._forms.of(following).kind == "separator":
            claim_as_stack(self.claims, following)
            self._at += 1
        return link

    def _next_of_chain(self, traceback: Traceback) -> tuple[Link | None, Line | None, list[Line]]:
        """How the next stack is linked to this exception, its first line, and the lines before it if it is linked."""
        following = self._forms.next_stack(traceback.line, 2 * MAX_MESSAGE_LINES)
        link = self._forms.of(following).link or _link_before(self._forms, following) if following else None
        lines = islice(self._lines.since(self._at), MAX_MESSAGE_LINES if link else 0)
        between = list(takewhile(lambda line: line is not following, lines))
        if len(between) == MAX_MESSAGE_LINES or self._lines[self._at + len(between)] is not following:
            link = None
        elif link == "inside" and any(raised_in(self._body(other), True) for other in between[1:]):
            # The introduction belongs to a later exception, unless this one says that another follows.
            link = link if announces(traceback.text) or not traceback.message or "Error:" in traceback.text else None
        return link, following, between

    def _own_lines(self, traceback: Traceback, lines: Iterable[Line]) -> list[Line]:
        """Those of the lines after an exception that are its message: what a colon leads to, and indented detail."""
        seen: list[Line] = []
        own, previous = 0, traceback.text
        for line in islice(lines, KEPT_MESSAGE_LINES + 1):
            text = self._body(line)
            if len(seen) > own + 1 or "%|" in text or (is_bookkeeping(text) and "ERROR" not in text):
                break
            if (line.prefix and not traceback.line.prefix) or (text is line.text and severity(line) == Severity.NOTICE):
                break
            seen.append(line)
            if previous.rstrip().endswith((":", ",")) or indent_of(text) > 0:
                own = len(seen)
            previous = text
        return seen[:own]


def _with_code(frame: Frame, code: str, line: int | None = None) -> Frame:
    return Frame(frame.file, frame.line if line is None else line, frame.function, code, frame.package)


def _unmixed(frames: list[Frame]) -> list[Frame]:
    """Ranks that fail alike print the same frames, and the one that is ahead prints each of them first."""
    first: dict[tuple[str, int | None], Frame] = {}
    for frame in frames:
        if first.setdefault((frame.file, frame.line), frame).code is None:
            first[frame.file, frame.line] = frame
    return list(first.values())


def _is_source(line: Line, text: str, frame: Line | None, needs_code: bool) -> bool:
    """Source is indented further than its frame, stands in Rich's box, or reads as a statement."""
    if frame is None:
        return False
    if "│" in line.prefix and "│" in frame.prefix and not _starts_with_exception(text):
        return True
    is_deeper = indent_of(text) > (0 if frame.index else indent_of(frame.text))
    return (is_deeper or (needs_code and _CODE.match(text) is not None)) and not _starts_with_exception(text)


def _starts_with_exception(text: str) -> bool:
    raised = raised_in(text)
    return raised is not None and raised.start == indent_of(text) and (bool(raised.message) or raised.start > _COLUMN)


def _is_code_under(line: Line, text: str, frame: Line) -> bool:
    """IPython and Rich show several lines, and mark the current one."""
    is_listed = _NUMBERED.match(text) or "│" in line.prefix
    return not is_listed and not _NO_WORDS.fullmatch(text) and not text.lstrip().startswith("[") and line is not frame


def _extend_message(traceback: Traceback, texts: list[str]) -> None:
    texts = [text for text in texts if not _NO_WORDS.fullmatch(text)]
    column = indent_of(traceback.line.text)
    is_wrapped = column > _COLUMN and all(indent_of(text) == column for text in texts)
    if is_wrapped or (texts and traceback.text.endswith(":")):
        count = len(texts) if is_wrapped else 1
        rest, texts = " ".join(map(str.strip, texts[:count])), texts[count:]
        traceback.text, traceback.message = f"{traceback.text} {rest}".strip(), f"{traceback.message} {rest}".strip()
    traceback.message = shortened("\n".join([traceback.message, *map(str.rstrip, texts)]))
