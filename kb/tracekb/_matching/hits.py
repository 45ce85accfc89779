"""Looks closely at one row, and gives everything that it shows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import Protocol

from tracekb._entries.model import EntrySignature
from tracekb._lines.exit_status import Status, statuses
from tracekb._lines.kinds import ERROR_WORD, STATUS_WORD
from tracekb._lines.mentions import is_mention
from tracekb._lines.origin import is_supervisors
from tracekb._lines.severity import Severity, announces, continues_warning, severity
from tracekb._logs.passage import Passage
from tracekb._logs.window import Line, Place, Window
from tracekb._matching.conditions import Surroundings, fits_traceback
from tracekb._matching.locate import Located, locate
from tracekb._matching.messages import MESSAGE_LINES
from tracekb._text.fold import lower
from tracekb._text.patterns import regex
from tracekb._tracebacks.finder import Tracebacks
from tracekb._tracebacks.model import Claim, Traceback

# The score of a match that rests only on where the log ends.
AT_END_SCORE = 0.6
# Two hits further apart than this on one line are in different messages that were flattened together.
SAME_MESSAGE = 300
# Bounds the work on a line that repeats one message without end.
TRIES_PER_LINE = 8
# An exit status, or an exception's class, competes for its text like a signature of this many letters.
STATUS_SIZE = 12
CLASS_SIZE = 6
# What trying a signature adds to the window's work, in the time that cleaning one row takes.
_EXACT_WORK, _NEAR_WORK, _HIT_WORK = 3, 12, 10

# These say nothing themselves: the error is on the next line.
_HEADING = regex(r"Error in |\s*Caused by:")
# Lua prints its error with no mark at all, and then this.
_STACK_FOLLOWS = regex(r"\W*stack traceback:")


class SignatureTable(Protocol):
    """The signatures that have no text to look for."""

    by_signal: dict[int, list[EntrySignature]]
    by_exception: dict[str, list[EntrySignature]]


@dataclass(slots=True, eq=False)
class Hit:
    """A signature's text, or an error line when `rule` is None. `start` and `end` are offsets into `text`."""

    rule: EntrySignature | None
    line: Line
    last: Line
    text: str
    start: int
    end: int
    severity: Severity
    claim: Claim | None = None
    score: float = 1.0
    size: int = 0
    values: dict[str, str] = field(default_factory=dict)
    # The places of the lines after it over which its message may go on.
    message: tuple[Place, ...] = ()
    # The places of the lines that it runs through, between its first and its last.
    through: tuple[Place, ...] = ()

    @property
    def traceback(self) -> Traceback | None:
        return self.claim.traceback if self.claim else None

    @property
    def places(self) -> set[Place]:
        own = (self.traceback.line.place,) if self.traceback else ()
        return {self.line.place, *self.through, self.last.place, *self.message, *own}

    @property
    def row(self) -> int:
        return self.line.row_at(self.start)


class Matcher:
    """Finds the hits in the rows of one window."""

    def __init__(self, window: Window, table: SignatureTable) -> None:
        self._window, self._table = window, table
        self.tracebacks = Tracebacks(window)

    def hits_at(self, row: int, kinds: int, rules: list[tuple[EntrySignature, bool]]) -> list[Hit]:
        """`kinds` are the kinds of word that the row holds. Each rule comes with whether its key stands exactly."""
        lines = self._window.lines_at(row)
        endings = _endings(lines) if kinds & STATUS_WORD else []
        hits: list[Hit] = []
        if rules or endings:
            passage = Passage(self._window, row)
            is_one_message = len(lines) == 1 and len(lines[0].text) < 2 * SAME_MESSAGE
            for rule, exact in sorted(rules, key=_likely_specificity, reverse=True):
                if not (is_one_message and _would_lose(rule, exact, hits)):
                    hits += self._text_hits(passage, rule, exact)
            hits += self._status_hits(passage, endings)
        for line in lines if kinds & ERROR_WORD else ():
            hits += self._error_hits(line)
        self._window.work += _HIT_WORK * len(hits)
        return hits

    def _text_hits(self, passage: Passage, rule: EntrySignature, exact: bool) -> Iterator[Hit]:
        self._window.work += (_EXACT_WORK if exact else _NEAR_WORK) * (1 + len(passage.text) // 2000)
        tries: Counter[Place] = Counter()
        for found in locate(rule.signature.text, passage, not rule.signature.whole_line, exact):
            tries[place := passage.locate(found.start)[0].place] += 1
            if tries[place] <= TRIES_PER_LINE:
                yield from self._checked(passage, rule, found)

    def _status_hits(self, passage: Passage, endings: list[Status]) -> Iterator[Hit]:
        for status in endings:
            found = Located(passage.own_start + status.start, passage.own_start + status.end, 1.0, STATUS_SIZE, {})
            for rule in self._table.by_signal.get(status.signal or 0, ()):
                yield from self._checked(passage, rule, found)
            yield from self._checked(passage, None, found)

    def _checked(self, passage: Passage, rule: EntrySignature | None, found: Located) -> Iterator[Hit]:
        first, start = passage.locate(found.start)
        last, end = passage.locate(found.end)
        text = passage.text[found.start : found.end]
        surroundings = Surroundings(self._window, self.tracebacks, first, start, last, end, text)
        if rule and not surroundings.allow(rule.signature):
            return
        if self.tracebacks.is_stack(*passage.locate(found.end - 1)) or is_mention(passage, found.start, found.end):
            return
        claims = filter(None, map(self.tracebacks.claim_on, (first, last)))
        claim = next((claim for claim in claims if claim.traceback), None)
        if rule and not fits_traceback(rule.signature, claim and claim.traceback):
            return
        score, level = found.score, self._severity(first, start)
        if rule is None:
            level, claim = Severity.STATUS, None
        elif rule.signature.at_end:
            score, level = min(score, AT_END_SCORE), Severity.NOTICE
        elif claim and claim.traceback and claim.traceback.frames and claim.traceback.line in (first, last):
            level = max(level, Severity.RAISED if claim.traceback.type else Severity.FATAL)
        whole = first.text[:start] + text.replace("\n", " ") + last.text[end:]
        through = tuple(line.place for line in passage.lines_between(found.start, found.end))
        message, end = self._message(last), start + len(text)
        yield Hit(rule, first, last, whole, start, end, level, claim, score, found.size, found.values, message, through)

    def _error_hits(self, line: Line) -> Iterator[Hit]:
        if _STACK_FOLLOWS.match(line.text) and (above := next(self._window.lines_from(line, -1, 2), None)):
            yield self._error_line(above, Severity.RAISED)
        if severity(line) <= Severity.NOTICE and not self.tracebacks.is_read(line):
            return
        claim = self.tracebacks.claim_on(line)
        traceback = claim and claim.traceback
        if claim and traceback and traceback.line is line and claim.chain.fate != "dump":
            yield from self._exception_hits(claim, traceback)
        elif traceback and traceback.line is not line:
            # The further lines of an exception's message are no errors of their own.
            return
        elif (level := self._severity(line)) > Severity.NOTICE and not self.tracebacks.is_stack(line):
            yield self._error_line(line, level, claim)

    def _exception_hits(self, claim: Claim, traceback: Traceback) -> Iterator[Hit]:
        line, message = traceback.line, self._message(traceback.line)
        if traceback.frames or traceback.cut_off or len(claim.chain.tracebacks) > 1:
            level, text = Severity.FATAL if traceback.cut_off else Severity.RAISED, traceback.text
        else:
            level, text = self._severity(line), line.text if traceback.text in line.text else traceback.text
        if level > Severity.NOTICE:
            yield Hit(None, line, line, text, 0, 0, level, claim, message=message)
        name = (traceback.type or "").rpartition(".")[2]
        start = max(0, line.text.find(name))
        end = start + len(name)
        for rule in self._table.by_exception.get(name, ()):
            surroundings = Surroundings(self._window, self.tracebacks, line, start, line, end, name)
            if fits_traceback(rule.signature, traceback) and surroundings.allow(rule.signature):
                yield Hit(rule, line, line, line.text, start, end, level, claim, size=CLASS_SIZE, message=message)

    def _error_line(self, line: Line, level: Severity, claim: Claim | None = None) -> Hit:
        message, text, last = self._message(line), line.text, line
        if level >= Severity.FATAL and message and text.rstrip().endswith(":"):
            following = next(self._window.lines_from(line, 1))
            if severity(following) in (Severity.NONE, Severity.WORDS) and not self.tracebacks.is_stack(following):
                last, text = following, f"{text.rstrip()} {following.text.strip()}"
                line = following if _HEADING.match(text) else line
                level = Severity.LOGGED if announces(text) else level
        return Hit(None, line, last, text, 0, 0, level, claim, message=message)

    def _severity(self, line: Line, offset: int = 0) -> Severity:
        return Severity.NOTICE if continues_warning(self._window, line) else severity(line, offset)

    def _message(self, line: Line) -> tuple[Place, ...]:
        lines = islice(self._window.continuation(line, 2 * MESSAGE_LINES), MESSAGE_LINES)
        own = takewhile(lambda other: is_supervisors(line.text) or not is_supervisors(other.text), lines)
        return tuple(other.place for other in takewhile(lambda other: not self.tracebacks.starts_stack(other), own))


def _likely_specificity(candidate: tuple[EntrySignature, bool]) -> tuple[bool, bool, int]:
    """The rule that would win the line is tried first, so that `_would_lose` can skip the others."""
    (_, signature, _), exact = candidate
    return exact, signature.is_conditional, len(signature.text)


def _would_lose(rule: EntrySignature, exact: bool, hits: list[Hit]) -> bool:
    """Whether an exact hit on the row's one message leaves no point in looking for this rule."""
    entries = (hit.rule.entry for hit in hits if hit.rule and hit.score == 1 and hit.line is hit.last)
    return any(entry is rule.entry or not (exact or entry.fallback or entry.role == "symptom") for entry in entries)


def _endings(lines: list[Line]) -> list[Status]:
    """The failing statuses that the lines report, with offsets into the lines joined."""
    endings, at = [], 0
    for line in lines:
        for status in islice(statuses(lower(line.text)), TRIES_PER_LINE):
            if status.signal or status.code:
                endings.append(status._replace(start=at + status.start, end=at + status.end))
        at += len(line.text) + 1
    return endings
