"""Whether an exception ended its process, by the line that introduces its traceback and by its outermost frame."""

import re

from tracekb._lines.severity import Severity, severity
from tracekb._logs.window import Line
from tracekb._text.patterns import NamedPattern, regex
from tracekb._tracebacks.model import Chain, Fate

# A row's name is the fate. The first that is found in the line before a traceback counts.
INTRODUCTIONS = (
    NamedPattern(
        "ignored",
        r"Exception ignored |Error in (?:atexit|sys.excepthook)|--- Logging error ---|^Call stack:",
        "Exception ignored in: <f>",
    ),
    NamedPattern("ignored", r"^\S+:\d+: \w*Warning: .*(?::|[Tt]raceback.*)\s*$", "a.py:3: UserWarning: It failed:"),
    NamedPattern("background", r"Exception in thread |^Process [\w:-]+:\s*$", "Exception in thread Thread-16:"),
    NamedPattern("background", r"exception was never retrieved|^future: <", "Task exception was never retrieved"),
    NamedPattern(
        "uncaught",
        r"Error executing job with overrides|^Original exception was:",
        "Error executing job with overrides: []",
    ),
)
# The same, for `file:function` of the outermost frame.
OUTERMOST_FRAMES = (
    NamedPattern("ignored", r":(?:__del__|_run_finalizers|_exitfunc|_exit_function)$", "util.py:_run_finalizers"),
    NamedPattern("background", r"(?:threading|multiprocessing.(?:process|queues))\.py:", "threading.py:_bootstrap"),
    NamedPattern("uncaught", r"pydevd\.py:|/[pb]db\.py:", "/ide/pydev/pydevd.py:_exec"),
    NamedPattern("uncaught", r":(?:<module>|_run_module_as_main|<cell line.*|None)$", "train.py:<module>"),
)
_INTRODUCTIONS = [(row.name, regex(row.pattern)) for row in INTRODUCTIONS]
_OUTERMOST_FRAMES = [(row.name, regex(row.pattern)) for row in OUTERMOST_FRAMES]
_WARNING = regex(r"\bWARN(?:ING)?\b|(?:^|[\] ])W\d{4} ")
_ABOUT_AN_ERROR = regex(r"(?i)error|exception|fail|retry|:\s*$")


def fate_of(chain: Chain, introduction: Line | None) -> Fate:
    if chain.tracebacks and chain.tracebacks[-1].type == "Message":
        # The logging module ends its report of a bad format with the stack of the call and `Message: '...'`.
        return "ignored"
    if introduction:
        if fate := _first(_INTRODUCTIONS, introduction.text):
            return fate
        level = severity(introduction)
        is_own_row = introduction.row == chain.first.row
        if level == Severity.NOTICE and _WARNING.search(introduction.prefix + introduction.text):
            # An uncaught exception can follow any warning, and then it starts at the program's top.
            if _by_frame(chain) != "uncaught" and (is_own_row or _ABOUT_AN_ERROR.search(introduction.text)):
                return "ignored"
        elif level >= Severity.LOGGED and "ERROR" in introduction.prefix + introduction.text:
            return "caught"
    return _by_frame(chain)


def _by_frame(chain: Chain) -> Fate:
    """A traceback reaches only as far out as the function that caught its exception."""
    outer = [traceback for traceback in chain.tracebacks if traceback.link not in ("inside", "member")]
    if not outer or not outer[-1].frames:
        return "uncaught"
    frame = outer[-1].frames[0]
    return _first(_OUTERMOST_FRAMES, f"{frame.file}:{frame.function}") or "caught"


def _first(table: list[tuple[str, re.Pattern[str]]], text: str) -> Fate | None:
    return next((fate for fate, pattern in table if pattern.search(text)), None)  # type: ignore[misc]
