"""The cheap pass: which outlines may hold something. Its work grows with the outlines, and not with the rows."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate

from tracekb._lines.exit_status import statuses
from tracekb._lines.kinds import ERROR_WORD, FRAME_WORD, STATUS_WORD
from tracekb._lines.severity import grave_spellings, is_plain_notice, may_be_grave
from tracekb._logs.cleanup import split_prefix, without_noise
from tracekb._logs.window import Window
from tracekb._scanning.anchors import Anchors
from tracekb._scanning.prefilter import ROWS, fit_of, has_a_chance, without_prefixes
from tracekb._text.patterns import regex

# An anchor may run over this many rows: blank ones and a narrow wrap.
ANCHOR_ROWS = 4
# The outlines are joined in the order in which they first stand, so a message that wraps over two rows is missed if
# one of them has stood elsewhere before. To keep the log's ending safe from that, these last rows are joined as well.
LAST_ROWS = 300
# No terminal wraps a row as long as this, so it holds all of a status or none.
LONG_ROW = 300

_STATUS_HINT = regex(r"\d|sig")


@dataclass(slots=True)
class Candidate:
    """An outline's kinds of word, and the numbers of the rules whose key stands in it: exactly (True) or nearly."""

    kinds: int = 0
    rules: dict[int, bool] = field(default_factory=dict)

    @property
    def is_only_a_frame(self) -> bool:
        return self.kinds == FRAME_WORD and not self.rules


def survey(anchors: Anchors, window: Window, every_row: bool = False) -> dict[bytes, Candidate]:
    if every_row or len(window.outlines) <= LAST_ROWS:
        outlines = window.outlines
    else:
        outlines = [*window.folds, *window.outlines[max(0, window.end - LAST_ROWS) : window.end]]
    folds = list(map(window.folds.__getitem__, outlines))
    text = b"".join(folds)
    starts = [0, *accumulate(map(len, folds)), *[len(text)] * (ROWS + 1)]
    found: dict[bytes, Candidate] = {}
    for anchor, first, last in anchors.find(text):
        at = bisect_right(starts, first) - 1
        if last > starts[at + ANCHOR_ROWS + 1]:
            continue
        if companions := anchors.companions_of(anchor):
            near = text[starts[max(0, at - ROWS)] : starts[at + ROWS + 1]]
            if not any(map(near.__contains__, companions)):
                continue
        if kinds := anchors.kinds[anchor]:
            found.setdefault(outlines[at], Candidate()).kinds |= kinds
        known = found.get(outlines[at])
        for number, offset in anchors.targets[anchor]:
            # A key that stands exactly has up to three anchors, and a long row may hold it many times.
            if known and known.rules.get(number):
                continue
            key, start = anchors.rules[number].signature.key, first - offset
            fit = fit_of(key, text[max(0, start) : start + len(key)])
            if not fit and (start < starts[at] or start + len(key) > starts[at + 1]):
                joined, shift = without_prefixes(folds[max(0, at - 2) : at], folds[at], folds[at + 1 : at + 3])
                start += shift - starts[at]
                other = fit_of(key, joined[max(0, start) : max(0, start + len(key))])
                fit = fit if other is None else other
            if fit is not None and anchors.is_wanted(anchors.rules[number]):
                rules = found.setdefault(outlines[at], Candidate()).rules
                rules[number] = fit or rules.get(number, False)
    for outline in _outlines_with_errors(window):
        found.setdefault(outline, Candidate()).kinds |= ERROR_WORD
    return found


def narrowed(anchors: Anchors, window: Window, candidates: dict[bytes, Candidate]) -> dict[bytes, Candidate]:
    """Without the rules that lack a part in the whole window, and the long rows that only hold a word like "exit"."""
    has_chance = cache(lambda number: has_a_chance(window, anchors.rules[number].signature))
    for outline, candidate in candidates.items():
        candidate.rules = {number: exact for number, exact in candidate.rules.items() if has_chance(number)}
        row = window.samples[outline]
        if candidate.kinds & STATUS_WORD and len(row) > LONG_ROW and not _reports_status(row):
            candidate.kinds &= ~STATUS_WORD
    return {outline: candidate for outline, candidate in candidates.items() if candidate.kinds or candidate.rules}


def _reports_status(row: bytes) -> bool:
    lines = without_noise(row).lower().replace("\\n", "\n").replace("\\", "").split("\n")
    return any(any(statuses(split_prefix(line)[1])) for line in lines if _STATUS_HINT.search(line))


def _outlines_with_errors(window: Window) -> Iterator[bytes]:
    """A line that only speaks of failing is looked at for where it stands, and not for its words."""
    outlines, rows = list(window.samples), list(window.samples.values())
    ends = list(accumulate(len(row) + 1 for row in rows))
    for at in sorted({bisect_right(ends, start) for _, start, _ in grave_spellings(window.distinct)}):
        if may_be_grave(rows[at]) and not is_plain_notice(rows[at]):
            yield outlines[at]
