"""The kinds of line that Python's tracebacks are made of, each judged by its own text."""

import re
from typing import Literal, NamedTuple

from tracekb._diagnosis.failure import Frame
from tracekb._lines.severity import EXCEPTION_NAME, may_name_exception
from tracekb._text.patterns import NamedPattern, any_of, regex
from tracekb._tracebacks.model import Link
from tracekb._tracebacks.owners import package_of

_CALL = r"(?P<function><cell line: \d+>|<[\w ]+>|[\w.<>]+)"
# Each is matched at the start of a line. Colab and VS Code turn paths and numbers into links, which are undone first.
FRAMES = (
    NamedPattern(
        "CPython and loguru",
        r"[\W\d]{0,40}File [\"“]?(?P<file>[^\n]{1,300}?)[\"”]?, line (?P<line>\d{1,7})"
        r"(?:, in ?(?P<function><[\w :]{1,60}>(?!\S)|\S+)?)?",
        '  File "train.py", line 9, in main',
    ),
    NamedPattern(
        "IPython 8, a cell",
        rf"\s*(?P<file>Cell In ?\[\d*\]|Input In \[\d+\])(?:, line (?P<line>\d{{1,7}}))?(?:,? in {_CALL}.*)?",
        "Cell In[3], line 2, in load(path)",
    ),
    NamedPattern(
        "IPython 8, a file",
        rf"\s*File (?P<file>[^\s\"][^\n]{{0,300}}?):(?P<line>\d{{1,7}})(?:,? in {_CALL}.*|\s*$)",
        "File ~/app/data.py:31, in load(path)",
    ),
    NamedPattern(
        "IPython 7 and Colab",
        rf"\s*(?P<file>\S{{1,300}}\.p(?:yx?|xi)|<(?:ipython-input|command|timed)[^>]+>) in {_CALL}(?:\(.*|\s*$)",
        "<ipython-input-11-9e48528e3a92> in <module>",
    ),
    NamedPattern(
        "AutoGraph",
        r" {4,}(?P<file>\S{1,300}\.py|<ipython-input[^>]+>):(?P<line>\d{1,7}) (?P<function>[\w<>]+)(?: +\*+)?\s*$",
        "    /app/model.py:31 call  *",
    ),
    NamedPattern(
        "Rich",
        r"(?P<file>(?:[A-Z]:|/)[^│\n]{1,300}?|\S{1,300}\.py|<[^>]+>)"
        r":(?P<line>\d{1,7}) ?(?:in ?(?P<function>\S+)?)?\s*$",
        "/app/train.py:7 in <module>",
    ),
)
# Source that is quoted with its numbers or marks, and notes between frames. No message starts like these.
LISTINGS = (
    NamedPattern("current line", r"\s*(?:-+>|❱) ?(?P<current>\d{1,7}) (?:[│ ]*)", "----> 2 json.loads(3)"),
    NamedPattern(
        "numbered line",
        r"\s{1,6}\d{1,5} {2,}(?![\d\s]|[Kk]illed|Segm|Abort|Bus |Illegal|Terminated)|\s*\d{1,5} [│|] ",
        "     11     x = load()",
    ),
    NamedPattern("statement", r"\s+(?:raise|except|assert|return|def|elif|if|with|for) |\s+# (?! )", "    raise e"),
    NamedPattern("marker", r"\s*[~^][\s~^]*$", "    ~~^^^^"),
    NamedPattern("value", r"[\s│]*└ ", "    │   └ {'a': 1}"),
    NamedPattern(
        "left out",
        r"\s*(?:\[Previous line repeated|\[\.\.\. skipping|\.\.\.<\d+ lines>|\(\.\.\.[ \d,]*\)|\d+ frames$)",
        "  [Previous line repeated 996 more times]",
    ),
)
# What stands between the tracebacks of a chain.
SEPARATORS = (
    NamedPattern("from", r"\W*The above exception was", "The above exception was the direct cause of the following"),
    NamedPattern("during", r"\W*During handling of the above", "During handling of the above exception, another"),
    NamedPattern("member", r"\s*(?:\+-)?\+-{8,} \d+ -{8,}", "  +-+---------------- 1 ----------------"),
)

_FRAMES = [(row.name, regex(row.pattern)) for row in FRAMES]
_LISTING = any_of(LISTINGS)
_SEPARATORS: list[tuple[Link, re.Pattern[str]]] = [(row.name, regex(row.pattern)) for row in SEPARATORS]  # type: ignore[misc]
_HEADER = regex(r"[\W_]*(?:[\w.]+ *|Exception Group |.*Original )?Traceback \(most recent call last\)")
_FRAME_HINT = regex(r"File |In ?\[| in|:\d+(?: |$)")
_LINK = regex(r"\[([^\]\n]{1,300})\]\((?:https?|file|vscode-[\w-]+):[^)\s]*\)")
# faulthandler's frames lack the comma.
_DUMPED = regex(r" in \S")

_NAMED_AS_EXCEPTION = regex(rf"(?<![\w.$])(?P<type>{EXCEPTION_NAME})(?: ?\([^()]*\))?(?:: ?(?P<message>.*)|[\s*`]*$)")
# Straight after a stack, any class will do: `queue.Empty`, `StopIteration`, `socket.timeout: timed out`.
_ANY_CLASS = regex(
    r"""
    [\s*`]*(?P<type>
        (?:[\w<>]+\.)+_?[A-Z]\w*
        | (?:\w+\.)+[a-z]+(?=:[ ])
        | _?[A-Z]+[a-z]+[A-Z]\w*
        | (?!(?:Epoch|Step|Note|Warning|Loss|Usage|Hint)\b)[A-Z][a-z]+(?=:[ ][^|]*$)
    )(?:\([\w.]+\))?(?::[ ]?(?P<message>.*)|[\s*`]*$)
    """,
    re.VERBOSE,
)


class Form(NamedTuple):
    """`end` is where a frame's or a listing's own marks end. `current` is the number of a listing's current line."""

    kind: Literal["header", "frame", "listing", "separator", "other"]
    end: int = 0
    frame: Frame | None = None
    current: int | None = None
    link: Link | None = None

    @property
    def starts_stack(self) -> bool:
        return self.kind in ("header", "frame", "separator")


class Raised(NamedTuple):
    """An exception's line. `start` is where its name starts."""

    type: str
    message: str
    start: int


_OTHER = Form("other")


def form_of(text: str, in_box: bool) -> Form:
    """`in_box` says that the line stood in a box or behind a bar, as Rich's frames do."""
    shown = _LINK.sub(r"\1", text) if "](" in text else text
    if "Traceback (" in shown and _HEADER.match(shown):
        return Form("header")
    for name, pattern in _FRAMES if _FRAME_HINT.search(shown) else ():
        if (found := pattern.match(shown)) and (in_box or name != "Rich") and not _DUMPED.match(shown, found.end()):
            line = found.groupdict().get("line")
            frame = Frame(
                found["file"], int(line) if line else None, found["function"], None, package_of(found["file"])
            )
            return Form("frame", found.end() + len(text) - len(shown), frame)
    if found := _LISTING.match(shown):
        current = int(found["current"]) if found["current"] else None
        return Form("listing", found.end() + len(text) - len(shown), current=current)
    return next((Form("separator", link=link) for link, pattern in _SEPARATORS if pattern.match(shown)), _OTHER)


def raised_in(text: str, after_stack: bool = False) -> Raised | None:
    found = _ANY_CLASS.match(text) if after_stack else None
    if found is None:
        found = _NAMED_AS_EXCEPTION.search(text) if may_name_exception(text) else None
        # Further into a line, a name without a message is a word of a sentence.
        if found is None or (found["message"] is None and re.search(r"[^\W_]", text[: found.start()])):
            return None
    return Raised(found["type"], (found["message"] or "").rstrip(), found.start("type"))


def indent_of(text: str) -> int:
    return len(text) - len(text.lstrip())
