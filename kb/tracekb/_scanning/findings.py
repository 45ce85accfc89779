"""What a scan keeps of a log: each distinct finding once, with a count. It is plain data, and bounded."""

from collections import defaultdict
from dataclasses import dataclass, field

from tracekb._diagnosis.failure import Context
from tracekb._lines.activity import Activity, Output
from tracekb._lines.roster import Roster
from tracekb._lines.severity import Severity
from tracekb._lines.timestamps import Moment
from tracekb._logs.writers import Writer
from tracekb._tracebacks.model import Chain, Traceback

# Of a finding in earlier segments, each process keeps its first occurrence, its first since the job's last sign of
# life, and this many of its last.
KEPT_OCCURRENCES = 8
# Of different unexplained errors of one severity, the first and the last this many are kept.
KEPT_ERRORS = 250
KEPT_DUMPS = 4096


@dataclass(slots=True)
class Occurrence:
    """One place where a finding shows. Rows count from the log's start.

    `rows` are those of its whole traceback, if it has one. `moment` is the line's own if `timed`, else that of the
    last timed line. `before` and `after` are its writer's rows around `rows`, as they came, for notes to read.
    One that `is_copy` has its own place, writer, time and output, and all else from the row that it is a copy of.
    """

    row: int
    index: int
    line: int | None
    text: str
    start: int
    end: int
    rows: range
    values: dict[str, str] = field(default_factory=dict)
    rank: int | None = None
    writer: Writer | None = None
    host: str | None = None
    moment: Moment | None = None
    timed: bool = False
    chain: Chain | None = None
    traceback: Traceback | None = None
    before: tuple[bytes, ...] = ()
    after: tuple[bytes, ...] = ()
    output: Output = field(default_factory=Output)
    context: Context = ()
    # The end of its writer's line before it, which may name a secret in `text`. It is not masked.
    above: str = ""
    is_copy: bool = False
    # It stands in a report's title or prose, and not in the log that the report quotes.
    is_quoted: bool = False


@dataclass(slots=True, eq=False)
class Finding:
    """All hits of the signature numbered `rule`, or all error lines of one template that came from one place."""

    rule: int | None
    template: str
    severity: Severity
    score: float
    occurrences: list[Occurrence]
    count: int = 1

    def absorb(self, later: "Finding") -> None:
        self.occurrences += later.occurrences
        self.count += later.count
        self.score = max(self.score, later.score)
        self.severity = max(self.severity, later.severity)

    def trim(self, last_sign: int) -> None:
        own: dict[object, list[Occurrence]] = defaultdict(list)
        for at in self.occurrences:
            own[at.writer, at.rank].append(at)
        for kept in own.values():
            kept[1:-KEPT_OCCURRENCES] = [at for at in kept[1:-KEPT_OCCURRENCES] if at.row > last_sign][:1]
        self.occurrences = sorted((at for kept in own.values() for at in kept), key=lambda at: at.row)


@dataclass(slots=True, eq=False)
class Findings:
    """The findings of one log, or of one excerpt in a report. `log` numbers the job's logs.

    `end` is the row after its last, and `last_line` the last with any words. `passed_over` counts the rows that may
    hold an error and were left unread, because of the cap on work.
    """

    source: str | None = None
    log: int = 0
    activity: Activity = field(default_factory=Activity)
    end: int = 0
    last_line: Occurrence | None = None
    passed_over: int = 0
    dumps: list[Occurrence] = field(default_factory=list)
    roster: Roster = field(default_factory=Roster)
    _known: dict[tuple[int, bool], Finding] = field(default_factory=dict)
    _errors: dict[Severity, dict[str, Finding]] = field(default_factory=dict)

    def all(self) -> list[Finding]:
        return [*self._known.values(), *(finding for group in self._errors.values() for finding in group.values())]

    def add(self, finding: Finding) -> None:
        if finding.rule is not None:
            kept = self._known.setdefault((finding.rule, finding.severity == Severity.NOTICE), finding)
        else:
            errors = self._errors.setdefault(finding.severity, {})
            kept = errors.setdefault(finding.template, finding)
            if len(errors) > 2 * KEPT_ERRORS:
                self.passed_over += errors.pop(list(errors)[KEPT_ERRORS]).count
        if kept is not finding:
            kept.absorb(finding)

    def extend(self, later: "Findings") -> None:
        """Take in the findings of the log's next segment."""
        last_sign = self.activity.last_row
        for finding in self.all():
            finding.trim(last_sign)
        for finding in sorted(later.all(), key=lambda finding: finding.occurrences[-1].row):
            self.add(finding)
        self.activity.extend(later.activity)
        self.end, self.last_line = later.end, later.last_line or self.last_line
        self.passed_over += later.passed_over
        self.dumps = (self.dumps + later.dumps)[-KEPT_DUMPS:]
        self.roster.extend(later.roster)
