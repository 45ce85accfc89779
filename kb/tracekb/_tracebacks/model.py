"""A traceback, whichever program printed it."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tracekb._diagnosis.failure import Frame
from tracekb._logs.window import Line
from tracekb._text.secrets import mask

# How an exception relates to the one printed before it.
Link = Literal[
    "from",  # it was raised from that one
    "during",  # it was raised while that one was being handled
    "inside",  # it stands in that one's message, or is its `Caused by`
    "member",  # it is a member of an exception group
]
# What became of an exception, as far as its own text and the line before it say.
Fate = Literal[
    "uncaught",  # it ended its process
    "caught",  # the program printed it, and may have gone on
    "background",  # it ended a thread or a worker
    "ignored",  # Python ignored it, or a warning quotes it
    "test",  # it failed a test
    "dump",  # it is no exception: a running process printed its stack
]

# Of a longer stack these many frames are kept from each end, with the user's innermost one.
OUTER_FRAMES = 12
INNER_FRAMES = 48
MAX_MESSAGE = 2000

PLAIN_BUGS = frozenset(
    {
        "KeyError", "NameError", "AttributeError", "TypeError", "IndexError", "SyntaxError", "IndentationError",
        "TabError", "ZeroDivisionError", "UnboundLocalError",
    }
)  # fmt: skip


@dataclass(slots=True, eq=False)
class Traceback:
    """One exception with its frames, the outermost first.

    `line` is the exception's own, or the last frame's if it is `cut_off`. `text` is that line as a person would quote
    it: without a logger's margin, and with the start of a message that begins on the next line.
    """

    line: Line
    text: str
    type: str | None = None
    message: str = ""
    frames: list[Frame] = field(default_factory=list)
    cut_off: bool = False
    link: Link | None = None
    # Filled in by the scan: the number of its line, and of the signature that explains it.
    number: int = 0
    rule: int | None = None

    @property
    def where(self) -> Frame | None:
        return next((frame for frame in reversed(self.frames) if frame.package is None), None)


@dataclass(slots=True, eq=False)
class Chain:
    """Tracebacks that were printed as one, in that order. `name` is a failed test's, or a dumped process's."""

    tracebacks: list[Traceback]
    first: Line
    last: Line
    fate: Fate = "uncaught"
    name: str | None = None
    # It is the dump of a process that was still running, and not of one that crashed.
    is_hang: bool = False


class Claim(NamedTuple):
    """What a line is to its chain. Text before `stack_end` is a frame or quoted source, and never evidence."""

    chain: Chain
    traceback: Traceback | None
    stack_end: int


# A layout's reader fills this in for every line that belongs to the chain: its traceback, and where its stack ends.
Claims = dict[Line, tuple[Traceback | None, int]]


def claim_as_stack(claims: Claims, *lines: Line) -> None:
    for line in lines:
        claims[line] = None, len(line.text)


def shortened(text: str, size: int = MAX_MESSAGE) -> str:
    """It is masked before it is cut, since half of a secret would no longer be recognised."""
    return text if len(text) <= size else mask(text)[:size]


def bounded(frames: list[Frame]) -> list[Frame]:
    if len(frames) <= OUTER_FRAMES + INNER_FRAMES:
        return frames
    own = [frame for frame in frames[OUTER_FRAMES:-INNER_FRAMES] if frame.package is None]
    return frames[:OUTER_FRAMES] + own[-1:] + frames[-INNER_FRAMES:]


def is_plain_bug(traceback: Traceback | None) -> bool:
    return traceback is not None and traceback.type in PLAIN_BUGS
