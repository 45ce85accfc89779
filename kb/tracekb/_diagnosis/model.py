"""The answer for one job: what the command, the API and the pages all render."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from tracekb._diagnosis.failure import Context, Failure, Subject
from tracekb._diagnosis.process import Process
from tracekb._diagnosis.step import Step
from tracekb._diagnosis.wording import ShortAnswer, headline_of, notice_of, process_cells, short_answer_of
from tracekb._entries.model import Action, Role

Verdict = Literal["cause", "symptom", "unknown", "harmless", "no_error"]

# A near wording scores 0.8 or more; a match that rests on less, such as where the log ends, is below it.
LIKELY_BELOW = 0.8


@dataclass(frozen=True, slots=True)
class Evidence:
    """A line that shows a match. `context` holds numbered lines around it, when the caller asked for them."""

    source: str | None
    line: int | None
    text: str
    span: tuple[int, int]
    count: int = 1
    values: Mapping[str, str] = field(default_factory=dict)
    rank: int | None = None
    host: str | None = None
    context: Context = ()

    def to_dict(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "line": self.line,
            "text": self.text,
            "span": list(self.span),
            "count": self.count,
            "values": dict(self.values),
            "rank": self.rank,
            "host": self.host,
        }


@dataclass(frozen=True, slots=True)
class Match:
    """An entry that the log shows. `reason` says which signature hit and why it ranks here; its wording may change.

    `notes` are Markdown sentences worked out from this log's own values, and `owner` is whom to ask.
    """

    id: str
    title: str
    role: Role
    action: Action
    score: float
    summary: str
    confirm: str
    fix: str
    explained_by: str | None
    survived: bool
    evidence: tuple[Evidence, ...]
    reason: str = ""
    notes: tuple[str, ...] = ()
    owner: str | None = None
    # Where each of its notes stands in the entry's file, for `check`.
    _note_lines: tuple[int, ...] = field(default=(), repr=False, compare=False)
    # What its notes are about, until they have been worked out.
    _subject: Subject | None = field(default=None, repr=False, compare=False)

    @property
    def is_only_likely(self) -> bool:
        return self.score < LIKELY_BELOW

    def to_dict(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "title": self.title,
            "role": self.role,
            "action": self.action,
            "score": self.score,
            "summary": self.summary,
            "confirm": self.confirm,
            "fix": self.fix,
            "explained_by": self.explained_by,
            "survived": self.survived,
            "evidence": [evidence.to_dict() for evidence in self.evidence],
            "notes": list(self.notes),
            "owner": self.owner,
        }


@dataclass(frozen=True, slots=True)
class Unexplained:
    """An error that no entry explains. One that is `before_cause` is an exception that came before the cause."""

    source: str | None
    line: int | None
    text: str
    count: int = 1
    rank: int | None = None
    host: str | None = None
    before_cause: bool = False
    context: Context = ()

    def to_dict(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "line": self.line,
            "text": self.text,
            "count": self.count,
            "rank": self.rank,
            "host": self.host,
            "before_cause": self.before_cause,
        }


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """The verdict and what it rests on. `outlived` holds errors without an entry that the job went on after.

    `root` is the one error that comes first, and `warnings` has a sentence for each thing that was not read in full.
    `step` is what to do first, `versions` has those that it uses, and `facts` what was checked on the machine.
    The fields after those are for showing it to a person, and are not in the JSON.
    """

    verdict: Verdict
    matches: tuple[Match, ...]
    unexplained: tuple[Unexplained, ...]
    outlived: tuple[Unexplained, ...]
    fingerprint: str
    kb_version: str
    root: Failure | None = None
    warnings: tuple[str, ...] = ()
    step: Step | None = None
    versions: Mapping[str, str] = field(default_factory=dict, hash=False)
    processes: tuple[Process, ...] = ()
    facts: tuple[str, ...] = ()
    # The match to show in full, with its notes and its fix.
    lead: Match | None = None
    # All exceptions of the root's traceback in the order that they were raised, if it has several.
    chain: tuple[Failure, ...] = ()
    # Errors to show straight after the root: the exception that ended the job, other failed tests, other ranks'.
    beside: tuple[Failure, ...] = ()
    # What ended an earlier run in the same log, when the last run did not fail.
    earlier_run: Failure | None = None
    # How many failures there are of which none caused another, such as failed tests. 0 unless there are several.
    independent: int = 0
    # The log shows a clean finish, or its last step, as its last sign of progress.
    finished: bool = False
    # How many requests failed in a server that went on serving. `lead` then has their fix, if an entry knows it.
    failed_requests: int = 0
    # When the root was printed, as `2025-03-09T12:00:41` in the log's own zone.
    time: str | None = None

    @property
    def headline(self) -> str:
        """The verdict in a few plain words."""
        return headline_of(self)

    @property
    def root_match(self) -> Match | None:
        """The match of the entry that knows the root, if one does."""
        return next((match for match in self.matches if self.root and match.id == self.root.entry), None)

    @property
    def short(self) -> ShortAnswer:
        """What to show first: the error, the reason and the step."""
        return short_answer_of(self)

    @property
    def process_rows(self) -> tuple[tuple[str, ...], ...]:
        """For each of `processes`, as text: who, the ending, the last step, the user's line and the error."""
        return tuple(map(process_cells, self.processes))

    @property
    def notice(self) -> str:
        """A sentence on what the answer lacks, such as the end of a traceback. Most often it is empty."""
        return notice_of(self)

    @property
    def others(self) -> tuple[Failure, ...]:
        """The errors to show in full after the root: the one that it led to or followed, and those `beside` it."""
        if not (self.chain and self.root):
            return self.beside
        *_, previous, last = self.chain
        other = previous if last is self.root else last
        # The root's remark, or its own text, may say all that the other one would.
        is_news = other.text not in self.root.text and not self.root.remark.startswith("raised again")
        return (other, *self.beside) if is_news else self.beside

    @property
    def further_errors(self) -> tuple[Unexplained, ...]:
        """The unexplained errors that are not shown in full."""
        return tuple(error for error in self.unexplained if not self.shows(error))

    def shows(self, error: Unexplained) -> bool:
        """Whether the error is shown in full, or is part of a traceback that is."""
        shown = filter(None, (self.root, self.earlier_run, *self.chain, *self.beside))
        return any((error.source, error.line) == (one.source, one.line) or error.text == one.text for one in shown)

    def to_dict(self) -> dict[str, Any]:
        """The JSON form that `--json` and the API give."""
        return {
            "verdict": self.verdict,
            "root": self.root and self.root.to_dict(),
            "step": self.step and self.step.to_dict(),
            "versions": dict(self.versions),
            "processes": [process.to_dict() for process in self.processes],
            "facts": list(self.facts),
            "matches": [match.to_dict() for match in self.matches],
            "unexplained": [error.to_dict() for error in self.unexplained],
            "outlived": [error.to_dict() for error in self.outlived],
            "warnings": list(self.warnings),
            "fingerprint": self.fingerprint,
            "kb_version": self.kb_version,
        }

    def to_markdown(self, base_url: str | None = None, *, whole: bool = False) -> str:
        """A short comment for an issue or a chat. With `base_url`, it links to `<base_url>/entries/<id>`.

        It gives the reason and the step. `whole` adds the notes, every fix and the other errors.
        """
        from tracekb._diagnosis.comment import comment

        return comment(self, base_url, whole)

    def _repr_markdown_(self) -> str:
        """How a notebook shows it."""
        from tracekb._diagnosis.comment import in_a_notebook

        return in_a_notebook(self)

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        """How IPython shows it in a terminal."""
        printer.text(str(self))

    def __str__(self) -> str:
        """The answer for a person, as the command prints it."""
        from tracekb._diagnosis.report import plain_report

        return plain_report(self)
