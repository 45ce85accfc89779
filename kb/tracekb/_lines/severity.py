"""How much a line says that something failed, whether or not an entry knows it."""

import re
from enum import IntEnum
from functools import lru_cache
from itertools import chain

from ahocorasick_rs import BytesAhoCorasick

from tracekb._logs.window import Line, Window
from tracekb._text.fold import finder_of, letters_of
from tracekb._text.patterns import NamedPattern, any_of, regex


class Severity(IntEnum):
    NONE = 0
    NOTICE = 1  # logged as a warning or below
    STATUS = 2  # a process ended with a status other than 0
    WORDS = 3  # no level, but it speaks of failing
    LOGGED = 4  # logged as an error, or it only announces the exception that follows
    FATAL = 5  # a traceback that is cut off, a panic, a tool's "error:"
    RAISED = 6  # an exception


# Every line above `WORDS` holds one of these spellings, and then fits `may_be_grave`. A test buries the example of
# each row of the tables below in a long log, and expects it to be found.
_GRAVE_SPELLINGS = (
    *b"rror ERROR Exception atal FATAL CRITICAL panic Interrupt SystemExit Assertion Aborting: what() E: [E".split(),
    *(b"Caused by", b"Check failed", b"terminate called", b"core dumped", b"stack traceback", b"E ", b"F "),
    *(b"%c%d" % (level, digit) for level in b"EF" for digit in range(10)),
)
grave_spellings = BytesAhoCorasick(_GRAVE_SPELLINGS).find_matches_as_indexes
# Capitals are rare, so a search for them alone is several times faster.
_IN_CAPITALS = regex(
    rb"""
    E(?: rror | RROR | xception | [ ][ ]+assert | (?<![^\W]E)(?:\d{3,4}[ ]|[ ]\S+:\d+\]|:) | (?<=\[E)[\] :] )
    | F(?: atal | ATAL | (?<![^\W]F)(?:\d{4}[ ]|[ ]\S+:\d+\]) )
    | C(?: RITICAL | aused[ ]by | heck[ ]failed | UDA[ ]error )
    | Interrupt | SystemExit | Assertion | Aborting:
    """,
    re.VERBOSE,
)
_IN_LOWER_CASE = regex(
    rb"error(?:[:\]\[(]|(?<=[=.]error)|(?<=cuda error))"
    rb"|fatal|panic|terminate called|core dumped|stack traceback|what\(\)"
)

EXCEPTION_NAME = r"(?:[A-Za-z_][\w.$]*)?(?:[a-z0-9A-Z]Error|Exception|Interrupt|\.error|\.Error|SystemExit)"
RAISED = (
    NamedPattern(
        "exception at the start",
        rf"^\W*(?:E +|Caused by: |Exception in thread \S+ )?{EXCEPTION_NAME}(?: ?\([^()]*\))?(?::|[\s*`]*$)",
        "AssertionError",
    ),
    NamedPattern("exception further in", rf"(?<![\w.]){EXCEPTION_NAME}: \S", "It died of KeyError: 'a'"),
    NamedPattern("C++ exception", r"what\(\): ", "  what():  bad cast"),
)
# These only introduce the error that follows them.
ANNOUNCING = (
    NamedPattern("worker", r"Caught \w+ in ", "KeyError: Caught KeyError in DataLoader worker process 0."),
    NamedPattern(
        "TensorFlow", r"in user code:|Graph execution error:|root error\(s\) found", "TypeError: in user code:"
    ),
    NamedPattern("Py4J", r"An error occurred while calling", "An error occurred while calling o41.load."),
    NamedPattern("following", r"following (?:error|exception)", "Process 0 terminated with the following error:"),
    NamedPattern(
        "thread",
        r"^\W*Exception (?:in thread(?!.*\w\.\w+(?:Error|Exception))|ignored)",
        "Exception in thread Thread-1:",
    ),
    NamedPattern("hook", r"Error in (?:sys.excepthook|atexit)", "Error in sys.excepthook:"),
    NamedPattern("runtime", r"terminate called after|Unhandled exception:?\s*$", "terminate called after throwing"),
)
FATAL = (
    NamedPattern("glog", r"^\W*F(?:\d{4} | \S+:\d+\])", "F0924 08:45:54 solver.cpp:464] no"),
    NamedPattern("level", r"\b(?:FATAL|CRITICAL)\b|level=(?:fatal|panic)", "CRITICAL no device"),
    NamedPattern(
        "runtime", r"\b(?:panicked at|[Ff]atal error|Fatal Python error|terminate called)\b", "fatal error: x"
    ),
    NamedPattern("failed check", r"\bCheck failed\b|\bAssertion (?:.* )?failed", "Assertion `a < b` failed."),
    NamedPattern(
        "tool", r"^\W*(?:fatal|panic|[Ee]rror|ERROR)(?:\[\w+\])?:(?!\w+[:.]|\d{4}-|   )", "error[E0308]: types differ"
    ),
    NamedPattern("named tool", r"\S: (?:[Ee]rror|ERROR):|^\W*(?:CUDA|cuda|OMP:) [Ee]rror", "gcc: error: no input"),
    NamedPattern("R or Snakemake", r"^\W*Error in [^:]*:|^\s*Caused by:\s*$", "Error in rule align:"),
    NamedPattern("pytest", r"^E {3,}assert ", "E   assert 1 == 2"),
    NamedPattern("shell", r"\bcore dumped\b", "Aborted (core dumped)"),
    NamedPattern("a program's own reason", r"^\W*Aborting: \w", "Aborting: the loss is too high"),
)
LOGGED = (
    NamedPattern("level", r"\bERROR\b|\[(?:E|error|Error)[\] :]|level=error", "[error] no route"),
    NamedPattern("glog or apt", r"^\W*E(?:\d{3,4} | \S+:\d+\]|:)", "E0924 08:45:54 a.cc:4] no"),
    NamedPattern("sentence", r"^\W*Error\b", "Error reading the file"),
)
NOTICE = (
    NamedPattern("level", r"(?<![\w=])(?:WARN(?:ING)?|INFO|DEBUG|NOTICE|TRACE)\b(?!=)|\[[WI][\] :]", "INFO ready"),
    NamedPattern(
        "glog or Ray", r"^\W*[WI](?:\d{3,4} | \S+:\d+\])|(?:^|\d )[WI] \d+ \d+\]", "W0924 08:45:54 a.cc:4] slow"
    ),
    NamedPattern("warning", r"Warnings?[:\]]|\bwarning[:\]]", "a.py:3: UserWarning: slow"),
    NamedPattern("field", r"(?i:(?:level|levelname|severity)=(?:warn|info|debug))", "level=info"),
)
_FAILING = (
    "cannot", "can't open", "can't find", "could not", "couldn't", "unable to", "not found", "denied", "no such",
    "invalid", "unsupported", "not supported", "timed out", "crashed", "must be", "must match", "does not", "refused",
    "undefined symbol", "undefined reference", "is not recognized", "unrecognized", "incompatible", "mismatch",
    "unexpected", "out of range", "nil value", "too long", "not permitted",
)  # fmt: skip
# These run on lower-cased text.
WORDS = (
    NamedPattern("failing", rf"\b(?:fail(?:ed|ure|s| to)|exception|aborted|{'|'.join(_FAILING)})\b", "it failed"),
    NamedPattern(
        "error that is no metric",
        r"\berror(?<!absolute error)(?<!square error)(?<!squared error)(?! ?(?:rate|[=:] ?[\d.]+(?:\s|,|$)))\b",
        "an error occurred",
    ),
    NamedPattern("class", r"\b[a-z]+(?:error|exception|invalid|notfound)(?= ?: ?[^\s\d.])", "indexerror:list index"),
)
ALL_IS_WELL = (
    NamedPattern("none of them", r"\b(?:0|no|without|zero) (?:\w+ )?(?:fail|error)", "12 passed, 0 failed"),
    NamedPattern("count of none", r"(?<!check )(?:fail\w*|errors?)\W{1,4}(?:0|none|null|false)\b", "errors: 0"),
    NamedPattern("what it does next", r"[.,;] (?:setting|using|creating|training from)\b", "not found. setting it"),
    NamedPattern("a model's answer", r"\bi(?:'m| am)? (?:cannot|can't|could not|couldn't|unable)\b", "I cannot help"),
    NamedPattern("heading", r"\berror\W*$", "epoch  loss  error"),
)
# A line that is no exception is a notice, whatever its level, if it goes on to say what the program does instead.
COPES = (
    NamedPattern("it goes on", r"[.,;] (?i:skipping|ignoring|continuing)\b", "no file, skipping"),
    NamedPattern(
        "it has another way",
        r"[.,;] (?i:falling back|defaulting|using (?:the )?default|training from scratch|creating (?:it|one|a new))"
        r"|[.,;:] (?i:going to|using) \S+ instead\b",
        "no config was found. Using defaults.",
    ),
)

_RAISED, _ANNOUNCING, _FATAL, _LOGGED, _NOTICE = map(any_of, (RAISED, ANNOUNCING, FATAL, LOGGED, NOTICE))
_WORDS, _ALL_IS_WELL, _COPES = map(any_of, (WORDS, ALL_IS_WELL, COPES))
# Every line that is `WORDS` holds one of these in its coarse fold.
may_speak_of_failing = finder_of("error", "fail", "exception", "aborted", *_FAILING)
# Ranks print the same lines, so the severities of this many are kept.
_REMEMBERED = 2048

_NO_MESSAGE = regex(r"\W*[\w.]+:\s*")
_PLAIN_NOTICE = regex(rb"[\W\dTZ]{0,60}(?:WARN|INFO|DEBUG)(?:ING)?\b[^\\]*")
# A slip at the debugger's prompt.
_IN_DEBUGGER = regex(r"(?:\(Pdb\) |ipdb> )*\*\*\* \w+Error\b")
_WARNING_EDGE = regex(r"\S+:\d+: \w*Warning: |  (?!File )\S|Traceback")
_WARNING_LINES = 8
# A server that waits for work is well.
_WAITING = regex(
    r"(?i)still waiting|waiting (?:for|on|to) (?!work|new|requests?|more)|retrying|trying again|not (?:up|ready)"
)
# NCCL has no error level: it logs its errors as WARN.
_NOT_A_LEVEL = "NCCL WARN"
# A level further from the hit than this belongs to another line that was flattened into the same one.
_LEVEL_REACH = 400
# A line as long as that may be a paragraph, such as a model's answer, so words of failing count only at its start.
_PARAGRAPH_START = 120


def may_be_grave(row: bytes) -> bool:
    return bool(grave_spellings(row) and (_IN_CAPITALS.search(row) or _IN_LOWER_CASE.search(row)))


def may_name_exception(text: str) -> bool:
    return "rror" in text or "Exception" in text or "Interrupt" in text or "SystemExit" in text


def is_plain_notice(row: bytes) -> bool:
    """A quick test, on a row as it came, for the usual kind of line that `severity` would find to be a notice."""
    return len(row) < _LEVEL_REACH and _PLAIN_NOTICE.fullmatch(row) is not None and b"Traceback" not in row


def is_waiting(text: str) -> bool:
    return _WAITING.search(text) is not None


def announces(text: str) -> bool:
    """Whether an error only introduces the one that follows it."""
    return _ANNOUNCING.search(text) is not None


def continues_warning(window: Window, line: Line) -> bool:
    before = b"".join(map(window.outlines.__getitem__, window.rows_around(line.row, _WARNING_LINES)[0]))
    return (b"Warning:" in before and _in_pythons_warning(window, line)) or (
        b"WARN" in before and _under_logged_warning(window, line)
    )


def _under_logged_warning(window: Window, line: Line) -> bool:
    """Whether the line is indented detail, to which a warning's colon leads."""
    lines = chain([line], window.lines_from(line, -1, _WARNING_LINES))
    head = next((one for one in lines if not one.text[:1].isspace()), line)
    return head is not line and head.text.rstrip().endswith(":") and severity(head) == Severity.NOTICE


def _in_pythons_warning(window: Window, line: Line) -> bool:
    """Whether the line is a further line of a Python warning's message, or the line of source that ends it."""
    above, below = (
        next((one.text for one in window.lines_from(line, step, _WARNING_LINES) if _WARNING_EDGE.match(one.text)), "")
        for step in (-1, 1)
    )
    is_closed = below.startswith("  ") or line.text.startswith("  ")
    return "Warning: " in above and is_closed and not line.text.startswith("Traceback")


def severity(line: Line, offset: int = 0) -> Severity:
    """The severity of a line, or of the part of it around `offset`."""
    if len(line.text) > _LEVEL_REACH and offset:
        return _severity(line, line.text[max(0, offset - _LEVEL_REACH) : offset + _LEVEL_REACH])
    if line.level is None:
        line.level = _severity(line, line.text[:_LEVEL_REACH])
    return Severity(line.level)


def _severity(line: Line, text: str) -> Severity:
    return _severity_under(_level_in(line.prefix), text)


@lru_cache(maxsize=_REMEMBERED)
def _level_in(prefix: str) -> tuple[bool, bool]:
    """Whether a prefix marks a notice, and whether it marks an error."""
    return _NOTICE.search(prefix) is not None, _LOGGED.search(prefix) is not None


@lru_cache(maxsize=_REMEMBERED)
def _severity_under(level: tuple[bool, bool], text: str) -> Severity:
    is_notice, is_logged = level
    raised = fatal = logged = None
    if may_be_grave(text.encode()):
        raised = _RAISED.search(text) if may_name_exception(text) or "what()" in text else None
        fatal = _FATAL.search(text, 0, raised.start() + 1 if raised else len(text))
        logged = _LOGGED.search(text, 0, raised.start() + 1 if raised else len(text))
    marks = [found.start() for found in (raised, fatal, logged) if found]
    notice = _NOTICE.search(text, 0, min(marks, default=len(text))) or _IN_DEBUGGER.match(text)
    if (notice and _NOT_A_LEVEL not in text) or (not raised and (is_notice or _COPES.search(text))):
        return Severity.NOTICE
    if raised or fatal:
        if announces(text):
            return Severity.LOGGED
        return Severity.RAISED if raised and not _NO_MESSAGE.fullmatch(text) else Severity.FATAL
    if logged or is_logged:
        return Severity.LOGGED
    lowered = (text if len(text) < _LEVEL_REACH else text[:_PARAGRAPH_START]).lower()
    speaks_of_failing = may_speak_of_failing(letters_of(lowered)) and _WORDS.search(lowered)
    return Severity.WORDS if speaks_of_failing and not _ALL_IS_WELL.search(lowered) else Severity.NONE
