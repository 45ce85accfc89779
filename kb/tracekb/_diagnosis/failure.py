"""One error in full: its line, its exception, and its place in the user's code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

# Numbered lines of the log around an error.
Context = tuple[tuple[int, str], ...]


@dataclass(frozen=True, slots=True)
class Frame:
    """One call in a stack. `package` is the installed package or "stdlib", and None for the user's own code."""

    file: str
    line: int | None = None
    function: str | None = None
    code: str | None = None
    package: str | None = None

    @property
    def place(self) -> str:
        """`train.py:70, in main`"""
        return self.file + (f":{self.line}" if self.line else "") + (f", in {self.function}" if self.function else "")

    @property
    def short_place(self) -> str:
        """`train.py:70`, whatever its folder."""
        return self.file.replace("\\", "/").rpartition("/")[2] + (f":{self.line}" if self.line else "")

    def __reduce__(self) -> tuple[Any, ...]:
        """Workers send frames by the thousand, and a dataclass's own way to be pickled is slow."""
        return Frame, (self.file, self.line, self.function, self.code, self.package)

    def to_dict(self) -> dict[str, Any]:
        return {
            "file": self.file,
            "line": self.line,
            "function": self.function,
            "code": self.code,
            "package": self.package,
        }


def frame_at_fault(exception_type: str | None, frames: Sequence[Frame]) -> Frame | None:
    """The innermost frame, or for a missing attribute the one that read it. None if only the hook is shown.

    File "net.py", line 9, in forward                          <- this one
    File "torch/nn/modules/module.py", line 1931, in __getattr__
    """
    hooks = ("__getattr__", "__getattribute__") if (exception_type or "").endswith("AttributeError") else ()
    return next((frame for frame in reversed(frames) if frame.function not in hooks), None)


@dataclass(frozen=True, slots=True)
class ExceptionInfo:
    """An exception, or a stack without one, whose `type` is None. `frames` runs from the outermost in.

    `cut_off` says that the text stops before the exception's own line.
    """

    type: str | None
    message: str = ""
    cut_off: bool = False
    frames: tuple[Frame, ...] = ()

    @property
    def at_fault(self) -> Frame | None:
        return frame_at_fault(self.type, self.frames)

    def to_dict(self) -> dict[str, Any]:
        frames = [frame.to_dict() for frame in self.frames]
        return {"type": self.type, "message": self.message, "cut_off": self.cut_off, "frames": frames}


@dataclass(frozen=True, slots=True)
class Subject:
    """One hit of an entry, with all that a note may draw on. Every text in it is masked already.

    `message` is the hit's line with the further lines of its message. `elsewhere` holds the few lines around it and a
    line of everything else that the job's logs showed, such as `slurmstepd: error:` or `Reason: OOMKilled`.
    """

    message: str
    elsewhere: str = ""
    values: Mapping[str, object] = field(default_factory=dict)
    exception: ExceptionInfo | None = None
    where: Frame | None = None


@dataclass(frozen=True, slots=True)
class Explanation:
    """What one of Python's own errors means. `summary`, `fix` and each of `notes` are Markdown."""

    id: str
    title: str
    summary: str
    fix: str
    notes: tuple[str, ...] = ()
    _note_lines: tuple[int, ...] = field(default=(), repr=False, compare=False)
    _subject: Subject | None = field(default=None, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        return {"id": self.id, "title": self.title, "summary": self.summary, "fix": self.fix, "notes": list(self.notes)}


@dataclass(frozen=True, slots=True)
class Failure:
    """An error that a diagnosis shows in full, such as its `root`.

    `entry` is the id of the match that the line belongs to, and `where` the innermost frame in the user's own code.
    The fields from `span` on are for showing it to a person, and are not in the JSON: `span` is the part of `text`
    that a signature hit, and `remark` says how the error relates to the others ("raised again by DataLoader worker 0").
    """

    source: str | None
    line: int | None
    text: str
    rank: int | None = None
    host: str | None = None
    entry: str | None = None
    exception: ExceptionInfo | None = None
    where: Frame | None = None
    explanation: Explanation | None = None
    span: tuple[int, int] = (0, 0)
    count: int = 1
    remark: str = ""
    context: Context = ()

    @property
    def details(self) -> tuple[str, ...]:
        """The lines of the exception's message that `text` does not show."""
        lines = self.exception.message.split("\n") if self.exception else []
        return tuple(
            line[:300]
            for line in lines
            if line.strip() and line.strip()[:40] not in self.text and "…" not in self.text[:1]
        )

    @property
    def full_text(self) -> str:
        return "\n".join((self.text, *self.details))

    def to_dict(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "line": self.line,
            "text": self.text,
            "rank": self.rank,
            "host": self.host,
            "entry": self.entry,
            "exception": self.exception and self.exception.to_dict(),
            "where": self.where and self.where.to_dict(),
            "explanation": self.explanation and self.explanation.to_dict(),
        }
