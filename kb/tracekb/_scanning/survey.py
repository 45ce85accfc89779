"""The cheap pass: which outlines may hold something. Its work grows with the outlines, and not with the rows."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, chain

from tracekb._lines.exit_status import may_hold_status, statuses
from tracekb._lines.kinds import ERROR_WORD, STATUS_WORD
from tracekb._lines.severity import grave_spellings, is_plain_notice, may_be_grave
from tracekb._logs.cleanup import split_prefix, without_noise
from tracekb._logs.window import Window
from tracekb._logs.words import Words
from tracekb._scanning.anchors import Anchors
from tracekb._scanning.prefilter import LONG_ROW, ROWS, fit_of, has_a_chance, needs_of, without_prefixes, words_sought
from tracekb._text.fold import letters_of

# An anchor may run over this many rows: blank ones and a narrow wrap.
ANCHOR_ROWS = 4
# The outlines are joined in the order in which they first stand, so a message that wraps over two rows is missed if
# one of them has stood elsewhere before. To keep the log's ending safe from that, these last rows are joined as well.
LAST_ROWS = 300

_NO_LETTER_OR_DIGIT = bytes(byte for byte in range(128) if not chr(byte).isalnum())


@dataclass(slots=True)
class Candidate:
    """An outline's kinds of word, and the numbers of the rules whose key stands in it: exactly (True) or nearly."""

    kinds: int = 0
    rules: dict[int, bool] = field(default_factory=dict)


def survey(anchors: Anchors, window: Window, every_row: bool = False) -> tuple[dict[bytes, Candidate], Words]:
    """The candidates, and where the words stand that their signatures look for."""
    found = _with_anchors(anchors, window, every_row)
    for outline in _outlines_with_errors(window):
        found[outline].kinds |= ERROR_WORD
    signatures = {number: anchors.rules[number].signature for one in found.values() for number in one.rules}
    words = Words(window, chain.from_iterable(map(words_sought, signatures.values())))
    hopeless = {number for number, signature in signatures.items() if not has_a_chance(words, signature)}
    for outline, candidate in () if every_row else found.items():
        for number in hopeless.intersection(candidate.rules):
            del candidate.rules[number]
        if candidate.kinds & STATUS_WORD and not _may_report_status(window.samples[outline]):
            candidate.kinds &= ~STATUS_WORD
    return {outline: candidate for outline, candidate in found.items() if candidate.kinds or candidate.rules}, words


def _with_anchors(anchors: Anchors, window: Window, every_row: bool) -> dict[bytes, Candidate]:
    if every_row or len(window.outlines) <= LAST_ROWS:
        outlines = window.outlines
    else:
        outlines = [*window.folds, *window.outlines[max(0, window.end - LAST_ROWS) : window.end]]
    folds = list(map(window.folds.__getitem__, outlines))
    text = b"".join(folds)
    starts = [0, *accumulate(map(len, folds)), *[len(text)] * (ROWS + 1)]
    found: dict[bytes, Candidate] = defaultdict(Candidate)
    # A long row may hold an anchor many times. Before this offset, the anchor can add nothing more.
    settled: dict[int, int] = {}
    for anchor, first, last in anchors.find(text):
        if first < settled.get(anchor, 0):
            continue
        at = bisect_right(starts, first) - 1
        if last > starts[at + ANCHOR_ROWS + 1]:
            continue
        settled[anchor] = starts[at + 1]
        if companions := anchors.companions_of(anchor):
            near = text[starts[max(0, at - ROWS)] : starts[at + ROWS + 1]]
            if not any(map(near.__contains__, companions)):
                continue
        candidate = found[outlines[at]]
        candidate.kinds |= anchors.kinds[anchor]
        # `loss=1.2` above `INFO saved` does not say "loss: inf".
        spans_number = last > starts[at + 1] and _ends_in_number(window.samples[outlines[at]])
        for number, offset in anchors.targets[anchor]:
            rule, start = anchors.rules[number], first - offset
            if candidate.rules.get(number) or (spans_number and not needs_of(rule.signature.text).numbers):
                continue
            key = rule.signature.key
            fit = fit_of(key, text[max(0, start) : start + len(key)])
            if not fit and (start < starts[at] or start + len(key) > starts[at + 1]):
                joined, shift = without_prefixes(folds[max(0, at - 2) : at], folds[at], folds[at + 1 : at + 3])
                start += shift - starts[at]
                other = fit_of(key, joined[max(0, start) : max(0, start + len(key))])
                fit = fit if other is None else other
            if fit is not None and anchors.is_wanted(rule):
                candidate.rules[number] = fit
            if not fit:
                settled[anchor] = 0
    return found


def _ends_in_number(row: bytes) -> bool:
    return row.rstrip(_NO_LETTER_OR_DIGIT)[-1:].isdigit()


def _may_report_status(row: bytes) -> bool:
    """False for a long row that only holds a word like "exit"."""
    if len(row) <= LONG_ROW:
        return True
    lines = without_noise(row).lower().replace("\\n", "\n").replace("\\", "").split("\n")
    return any(any(statuses(split_prefix(line)[1])) for line in lines if may_hold_status(letters_of(line)))


def _outlines_with_errors(window: Window) -> Iterator[bytes]:
    """A line that only speaks of failing is looked at for where it stands, and not for its words."""
    outlines, rows = list(window.samples), list(window.samples.values())
    ends = list(accumulate(len(row) + 1 for row in rows))
    for at in sorted({bisect_right(ends, start) for _, start, _ in grave_spellings(window.distinct)}):
        if may_be_grave(rows[at]) and not is_plain_notice(rows[at]):
            yield outlines[at]
