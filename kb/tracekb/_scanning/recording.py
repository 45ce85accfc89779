"""Turns hits, which point into a window, into findings, which outlast it."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import PureWindowsPath

from tracekb._diagnosis.failure import Context
from tracekb._lines.activity import Activity, OutputReader
from tracekb._lines.origin import host_of, rank_named, rank_of
from tracekb._lines.severity import Severity
from tracekb._lines.timestamps import moment_at
from tracekb._logs.segments import CUT_ROW
from tracekb._logs.window import Window
from tracekb._matching.conditions import AFTER_THE_END
from tracekb._matching.hits import Hit
from tracekb._scanning.findings import Finding, Findings, Occurrence
from tracekb._text.patterns import regex
from tracekb._text.secrets import mask
from tracekb._text.templates import template_of
from tracekb._tracebacks.model import shortened

ROWS_BEFORE = 6
ROWS_AFTER = 16
_ROW_WIDTH = 600
# A secret's name stands at most this many lines above its value. A row that was cut from a longer line is this long.
_MASKING_MARGIN, _LONG = 2, CUT_ROW // 2
_SCRIPT = regex(r"(?!\d+\.py).*\.\w+")


class Recorder:
    def __init__(self, window: Window, context: int) -> None:
        self._window, self._context, self._output = window, context, OutputReader(window)

    def findings(
        self, hits: Sequence[Hit], picked: set[int], rows: range, groups: Sequence[list[int]], activity: Activity
    ) -> Findings:
        """What an excerpt shows: the hits in its rows, and their copies among the rows that were not `picked`."""
        window = self._window
        findings = Findings(activity=activity, end=window.position(rows.stop))
        findings.last_line = self._last_line(rows) if window.ends else None
        copies = {group[0]: group for group in groups if len(group) > 1}
        read = picked.union(*(range(hit.line.row, hit.last.last_row + 1) for hit in hits))
        for hit in (hit for hit in hits if hit.line.row in rows):
            finding = self._finding(hit)
            for first in [row for row in range(hit.line.row, hit.last.last_row + 1) if row in copies][:1]:
                unread = [row + hit.row - first for row in copies[first] if row not in read]
                finding.count += len(unread)
                finding.occurrences += self._copies(hit, finding.occurrences[0], unread, activity.last_row)
            findings.add(finding)
        for finding in findings.all():
            finding.occurrences.sort(key=lambda at: at.row)
        return findings

    def occurrence(self, hit: Hit) -> Occurrence:
        window, chain = self._window, hit.claim.chain if hit.claim and hit.traceback else None
        first, last = (chain.first, chain.last) if chain else (hit.line, hit.last)
        first_row, last_row = min(first.row, hit.line.row), max(last.last_row, hit.last.last_row)
        before, after = window.rows_around(first_row, ROWS_BEFORE)[0], window.rows_around(last_row, ROWS_AFTER)[1]
        end = window.end_after(last_row) or len(window.raw)
        moment, timed = moment_at(window, hit.line.row, _timed_from(hit, first_row))
        rank = rank_of(hit.line)
        if rank is None and chain and chain.first.index:
            # `[10:00:05 TP2] Scheduler hit an exception: Traceback (most recent call last):`
            rank = rank_of(window.lines_at(chain.first.row)[0])
        return Occurrence(
            row=window.position(hit.row),
            index=hit.line.index,
            line=window.number(hit.row),
            text=hit.text,
            start=hit.start,
            end=hit.end,
            rows=range(window.position(first_row), window.position(last_row) + 1),
            values=hit.values,
            rank=rank,
            writer=hit.line.writer,
            host=host_of(hit.line),
            moment=moment,
            timed=timed,
            chain=chain,
            traceback=hit.traceback,
            before=tuple(_whole_words(window.raw[row]) for row in before),
            after=tuple(_whole_words(window.raw[row]) for row in after if row < end),
            output=self._output.after(last_row, hit.line.writer),
            context=self._lines_around(hit),
            above=next((line.text[-_ROW_WIDTH:] for line in window.lines_from(hit.line, -1, _MASKING_MARGIN)), ""),
            is_quoted=not timed and not chain and self._is_prose(hit),
        )

    def _finding(self, hit: Hit) -> Finding:
        at = self.occurrence(hit)
        if hit.claim and hit.traceback:
            for traceback in hit.claim.chain.tracebacks:
                traceback.number = traceback.number or self._window.number(traceback.line.row)
            if hit.rule and (hit.traceback.rule is None or hit.rule.entry.role == "cause"):
                hit.traceback.rule = hit.rule.number
        if hit.rule:
            return Finding(hit.rule.number, "", hit.severity, hit.score, [at])
        template = template_of(hit.text)
        # Two bare asserts differ only in where they stand. A line's number changes with every edit, so it is left out.
        if where := hit.traceback and hit.traceback.where:
            name = PureWindowsPath(where.file).name
            # A notebook's cell gets a new name each time that it runs.
            template += f"\n{name if _SCRIPT.fullmatch(name) else ''} {where.function} {where.code}"
        return Finding(None, template, hit.severity, hit.score, [at])

    def _copies(self, hit: Hit, original: Occurrence, rows: list[int], last_sign: int) -> Iterator[Occurrence]:
        """Of each process's copies, the first, the first since the job's last sign of life, and the last."""
        if not rows:
            return
        window = self._window
        own = defaultdict(list)
        for row in (row for row in rows if 0 <= row < len(window.raw)):
            writer = window.writer(row)
            rank = writer.rank if writer else None
            if rank is None and original.rank is not None:
                rank = rank_named(window.clean(row)[0].text)
            own[writer, rank].append(row)
        own_rows = hit.line.row - _timed_from(hit, original.rows.start - window.position(0))
        rows_after = self._rows_after(hit, original)
        for (writer, rank), alike in own.items():
            since = alike[bisect_right(alike, last_sign - window.position(0)) :][:1]
            for row in {alike[0], *since, alike[-1]}:
                shift, (moment, timed) = row - hit.row, moment_at(window, row, row - own_rows)
                rest = islice(window.rows_from(row, 1, writer), rows_after)
                last = max(rest, default=row)
                yield replace(
                    original,
                    row=window.position(row),
                    line=window.number(row),
                    rows=range(original.rows.start + shift, window.position(last) + 1),
                    rank=rank,
                    writer=writer,
                    host=writer.host if writer else None,
                    moment=moment,
                    timed=timed,
                    output=self._output.after(last, writer),
                    is_copy=True,
                )

    def _rows_after(self, hit: Hit, at: Occurrence) -> int:
        """How many of its writer's rows a hit's traceback or message goes on for."""
        window, rows = self._window, self._window.rows_from(hit.row, 1, hit.line.writer)
        return next((count for count, row in enumerate(rows) if window.position(row) >= at.rows.stop), 0)

    def _last_line(self, rows: range) -> Occurrence | None:
        """What the job said last, without a prompt or a fence after it."""
        for row in islice(reversed(rows), ROWS_AFTER):
            for line in reversed(self._window.lines_at(row)):
                if not AFTER_THE_END.fullmatch(line.text):
                    return self.occurrence(Hit(None, line, line, line.text, 0, 0, Severity.NONE))
        return None

    def _is_prose(self, hit: Hit) -> bool:
        """Whether the hit is a report's title, or a paragraph by itself."""
        window = self._window
        first, after = hit.line.row, hit.last.last_row + 1
        around = window.raw[max(0, first - 1) : first] + window.raw[after : after + 1]
        return (len(window.ends) > 1 or hit.row == 0) and not any(map(bytes.strip, around))

    def _lines_around(self, hit: Hit) -> Context:
        """They are masked in one piece with the hit and a few lines more, since one may name the next one's secret."""
        if not self._context:
            return ()
        window, wanted = self._window, self._context
        reach = wanted + _MASKING_MARGIN
        above = list(islice(window.lines_from(hit.line, -1, 2 * reach), reach))[::-1]
        below = list(islice(window.lines_from(hit.last, 1, 2 * reach), reach))
        lines = [*above, *dict.fromkeys((hit.line, hit.last)), *below]
        numbers = [window.number(line.row) for line in lines]
        # A tab, which the masking takes for a space, stands where a very long line was cut into rows.
        cuts = {at for at in range(len(lines) - 1) if numbers[at] == numbers[at + 1] and len(lines[at].text) > _LONG}
        whole = "".join(line.text.expandtabs(4) + ("\t" if at in cuts else "\n") for at, line in enumerate(lines))
        masked = list(zip(numbers, map(shortened, re.split("[\n\t]", mask(whole))), strict=False))
        return (*masked[: len(above)][-wanted:], *masked[len(lines) - len(below) :][:wanted])


def _timed_from(hit: Hit, first_row: int) -> int:
    """The first row whose time would be the hit's own. A traceback that was logged has the time of its record."""
    return first_row - 1 if hit.claim and hit.claim.chain.fate in ("caught", "ignored") else hit.line.row


def _whole_words(row: bytes) -> bytes:
    """A long row's start. It ends at a space, since half of a URL or a token would no longer be masked."""
    return row if len(row) <= _ROW_WIDTH else row[:_ROW_WIDTH].rpartition(b" ")[0]
