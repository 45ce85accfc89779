"""The close look: cleans, parses and matches a row with its neighbours."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, compress
from typing import TypeVar

from tracekb._lines.accounting import failures_in_table
from tracekb._lines.kinds import ERROR_WORD, FRAME_WORD
from tracekb._lines.progress import is_step
from tracekb._lines.severity import Severity, is_waiting, may_speak_of_failing
from tracekb._lines.timestamps import CLOCK
from tracekb._logs.cleanup import without_noise
from tracekb._logs.window import Window
from tracekb._matching.hits import STATUS_SIZE, Hit, Matcher
from tracekb._matching.messages import MESSAGE_LINES
from tracekb._matching.overlaps import settle
from tracekb._scanning.anchors import Anchors
from tracekb._scanning.prefilter import Prefilter
from tracekb._scanning.survey import Candidate
from tracekb._tracebacks.dumps import THREAD_OUTLINE
from tracekb._tracebacks.model import Chain

# The one cap on the work in a segment, in rows cleaned: stacks, other errors and dumps may each take this much. It is
# a count and no time, so that the same bytes always give the same answer.
MAX_WORK = 40_000
# More different rows of one sort than this are a flood, once so many of them have turned out to be errors. The rest
# are passed over, which leaves room under the cap for a rare error in its middle.
FLOOD, ERRORS_OF_A_FLOOD = 1000, 200
# A line with no level counts as an error only this near the end of the log, or just before a failure.
WORDS_NEAR_END = 30
WORDS_BEFORE_FAILURE = 3
WAITING_ROWS = 3

_NOTHING = Candidate()
_T = TypeVar("_T")
_Rows = TypeVar("_Rows", list[int], tuple[int, int])


class Looks:
    """`picked` holds the rows whose hits count. Their neighbours are matched too, since they may explain them."""

    def __init__(self, anchors: Anchors, window: Window, candidates: dict[bytes, Candidate]) -> None:
        self._anchors, self._window, self._candidates = anchors, window, candidates
        self._matcher = Matcher(window, anchors)
        self._hits: dict[int, list[Hit]] = {}
        self._read_for_errors: set[int] = set()
        self._chains: set[Chain] = set()
        self.picked: set[int] = set()
        self.passed_over = 0

    def at_end(self, rows: range) -> None:
        for row in rows[-WORDS_NEAR_END:]:
            self.at(row, self._for_words(row))
        self._at_waiting(rows)

    def _at_waiting(self, rows: range) -> None:
        """A log that ends by saying again and again that it waits has no error line, and is not well."""
        window = self._window
        last = [row for row in rows[-WORDS_NEAR_END:] if window.outlines[row]][-WAITING_ROWS:]
        if len(last) < 2 or len({window.outlines[row] for row in last}) > 1:
            return
        line = window.lines_at(last[-1])[-1]
        if not is_waiting(line.text):
            return
        # A line that the job also printed between its steps is routine.
        since = set(window.outlines[window.outlines.index(window.outlines[last[-1]]) : last[-1]])
        if not any(is_step(without_noise(window.samples[outline])) for outline in since):
            self._hits[last[-1]].append(Hit(None, line, line, line.text, 0, 0, Severity.WORDS))

    def at_stacks(self, stacks: Sequence[tuple[int, int]]) -> None:
        """The exception that a stack leads to becomes a candidate, since it need hold no word of failure."""
        for row in chain.from_iterable(self._without_floods(stacks)):
            self.at(row)
        for found in self._chains:
            for traceback in found.tracebacks:
                outline = self._window.outlines[traceback.line.row]
                if not traceback.cut_off and not self._candidate(traceback.line.row).kinds & ERROR_WORD:
                    self._candidates.setdefault(outline, Candidate()).kinds |= ERROR_WORD | FRAME_WORD

    def at_groups(self, groups: Sequence[list[int]], last_sign: int) -> None:
        """Copies differ in their digits, so the one that the answer would quote is read too."""
        for rows in self._without_floods(groups):
            if self.at(rows[0]) and (since := rows[bisect_right(rows, last_sign) :]):
                clocks = ((clock[0], row) for row in since if (clock := CLOCK.search(self._window.raw[row])))
                self.at(since[0])
                self.at(min(clocks, default=(b"", since[0]))[1])

    def dumps(self) -> Iterator[Hit]:
        """Every stack dump of a running process, since the one that differs may be any of them."""
        window, seen = self._window, set()
        headings = set(filter(THREAD_OUTLINE.search, window.samples)) if self._matcher.tracebacks.has_dumps else set()
        rows = compress(range(window.start, window.end), map(headings.__contains__, window.outlines[window.start :]))
        for row in self._within_cap(list(rows), in_order=True) if headings else ():
            claim = self._matcher.tracebacks.claim_on(window.lines_at(row)[-1])
            if claim and claim.traceback and claim.chain.is_hang and claim.chain not in seen:
                seen.add(claim.chain)
                line = claim.traceback.line
                yield Hit(None, line, line, line.text, 0, len(line.text), Severity.NONE, claim)

    def _without_floods(self, items: Sequence[_Rows]) -> Iterator[_Rows]:
        """Within the cap. The caller reads each item's rows before it asks for the next."""

        def sort_of(rows: _Rows) -> object:
            candidate = self._candidate(rows[-1])
            return candidate.kinds, frozenset(candidate.rules)

        sizes, errors = Counter(map(sort_of, items)), Counter[object]()
        for rows in self._within_cap(items):
            if sizes[sort := sort_of(rows)] > FLOOD and errors[sort] >= ERRORS_OF_A_FLOOD:
                self.passed_over += 1
                continue
            yield rows
            errors[sort] += bool(self._hits[rows[0]] or self._candidate(rows[0]).kinds & FRAME_WORD)

    def _within_cap(self, items: Sequence[_T], in_order: bool = False) -> Iterator[_T]:
        """From both ends inwards: the error that ended a job is among the last, and its cause among the first."""
        limit = self._window.work + MAX_WORK
        for count in range(len(items)):
            if self._window.work > limit:
                self.passed_over += len(items) - count
                return
            yield items[count if in_order else -1 - count // 2 if count % 2 else count // 2]

    def at(self, row: int, kinds: int = 0) -> bool:
        """Pick a row. Returns whether it shows anything."""
        is_new = row not in self.picked or (kinds and row not in self._read_for_errors)
        self.picked.add(row)
        hits = self._match(row, kinds)
        if is_new and self._candidate(row).kinds & FRAME_WORD:
            for line in self._window.lines_at(row):
                if claim := self._matcher.tracebacks.claim_on(line):
                    hits = [*hits, *self._at_chain(claim.chain)]
        if is_new and hits:
            self._around(row, hits)
        return bool(hits)

    def settled(self) -> list[Hit]:
        hits = settle([*self._accounted(), *chain.from_iterable(self._hits.values())])
        own = {hit for row in self.picked for hit in self._hits.get(row, ())}
        rows = self.picked
        return [hit for hit in hits if hit in own or not rows.isdisjoint(range(hit.line.row, hit.last.last_row + 1))]

    def _accounted(self) -> Iterator[Hit]:
        """A row of sacct's table belongs to the entry that knows its state as scontrol prints it."""
        for line, start, end, state in failures_in_table(self._window):
            self.picked.add(line.row)
            rule = next(iter(self._anchors.spelled(f"JobState={state}")), None)
            level = Severity.FATAL if rule else Severity.STATUS
            yield Hit(rule, line, line, line.text, start, end, level, size=STATUS_SIZE)

    def _around(self, row: int, hits: Sequence[Hit]) -> None:
        before, after = self._window.rows_around(row, 2 * MESSAGE_LINES)
        for other in chain(before, after):
            if self._window.outlines[other] in self._candidates:
                self._match(other)
        for hit in hits:
            if hit.claim:
                self._at_chain(hit.claim.chain)
        if any(hit.rule or hit.severity != Severity.WORDS for hit in hits):
            for other in before[-WORDS_BEFORE_FAILURE:]:
                self.picked.add(other)
                self._match(other, self._for_words(other))

    def _at_chain(self, found: Chain) -> list[Hit]:
        """A chain is looked at whole: each exception, with its message."""
        if found in self._chains:
            return []
        self._chains.add(found)
        hits = []
        for traceback in found.tracebacks:
            first = traceback.line.row
            if not any(hit.traceback is traceback and not hit.rule for hit in self._hits.get(first, ())):
                self._read_for_errors.discard(first)
            self.at(first, ERROR_WORD)
            hits += self._hits[first]
            for row in self._window.rows_around(first, traceback.message.count("\n") + 2)[1]:
                if row <= found.last.last_row and self._candidate(row).rules:
                    self.picked.add(row)
                    self._match(row)
        return hits

    def _for_words(self, row: int) -> int:
        """Whether to read the row for errors, if words of failing count in it. A wrap may have split the word."""
        letters = self._window.folded(range(row, min(row + 2, len(self._window.raw))))
        return ERROR_WORD if may_speak_of_failing(letters) else 0

    def _candidate(self, row: int) -> Candidate:
        return self._candidates.get(self._window.outlines[row], _NOTHING)

    def _match(self, row: int, kinds: int = 0) -> list[Hit]:
        """A row's signatures are tried once, and it is read for errors once."""
        candidate, rules = self._candidate(row), []
        if row not in self._hits:
            self._hits[row] = []
            self._window.work += 1 + len(candidate.rules) // 2
            kinds |= candidate.kinds
            if candidate.rules:
                prefilter, known = Prefilter(self._window, row), self._anchors.rules
                fits = ((known[number], exact) for number, exact in sorted(candidate.rules.items()))
                rules = [(rule, exact) for rule, exact in fits if prefilter.has_the_rest(rule.signature, exact)]
        if row in self._read_for_errors:
            kinds &= ~ERROR_WORD
        if kinds & ERROR_WORD:
            self._read_for_errors.add(row)
        if rules or kinds & ~FRAME_WORD:
            self._hits[row] += self._matcher.hits_at(row, kinds, rules)
        return self._hits[row]
