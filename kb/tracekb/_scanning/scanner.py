"""One segment to its findings: survey every outline, read each distinct error once, and record its copies."""

from itertools import pairwise
from typing import NamedTuple

from tracekb._lines.activity import activity_in
from tracekb._lines.kinds import ERROR_WORD
from tracekb._lines.prose import prose_rows
from tracekb._lines.roster import roster_in
from tracekb._logs.segments import Segment
from tracekb._logs.window import Window
from tracekb._scanning.anchors import Anchors
from tracekb._scanning.copies import Copies
from tracekb._scanning.findings import Findings
from tracekb._scanning.looks import Looks
from tracekb._scanning.recording import Recorder
from tracekb._scanning.survey import survey

MAX_EXCERPTS = 50


class Options(NamedTuple):
    """`context` asks for that many lines around each hit. `every_row` is the slow way, which tests compare with."""

    context: int = 0
    every_row: bool = False


def scan_segment(anchors: Anchors, segment: Segment, options: Options) -> list[Findings]:
    """The findings of each excerpt. Only a report has more than one, and it is always a single segment."""
    window = Window(segment)
    if not segment.before and not segment.after:
        window.ends[:0] = prose_rows(window)[: MAX_EXCERPTS - 1]
    excerpts = [range(*bounds) for bounds in pairwise([window.start, *(window.ends or [window.end])])]
    activities = [activity_in(window, rows, segment.opening) for rows in excerpts]
    candidates, words = survey(anchors, window, options.every_row)
    looks, copies = Looks(anchors, window, candidates), Copies(anchors, words, candidates)

    looks.at_stacks(copies.distinct_stacks())
    for row in range(window.start, window.end) if options.every_row else ():
        looks.at(row, ERROR_WORD)
    for rows in excerpts if window.ends else ():
        # Every excerpt but the first starts with prose, in which "error" is only a word.
        looks.at_end(rows if rows is excerpts[0] else rows[1:])
    groups = [copies.groups(rows) for rows in excerpts]
    for own, activity in zip(groups, activities, strict=True):
        looks.at_groups(own, activity.last_row - window.position(0))

    recorder, hits = Recorder(window, options.context), looks.settled()
    results = [recorder.findings(hits, looks.picked, *one) for one in zip(excerpts, groups, activities, strict=True)]
    results[-1].dumps = list(map(recorder.occurrence, looks.dumps()))
    results[-1].roster = roster_in(window)
    results[-1].passed_over += looks.passed_over
    return results
