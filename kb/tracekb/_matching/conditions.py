"""A signature's conditions on what stands around its hit, and on the traceback that the hit lies in."""

import re
from functools import cached_property, lru_cache
from itertools import islice

from tracekb._diagnosis.failure import frame_at_fault
from tracekb._entries.pattern import longest_literal, places_of
from tracekb._entries.signature import MAX_WITHIN, Signature
from tracekb._logs.window import Line, Window
from tracekb._matching.messages import own_lines
from tracekb._text.fold import fold, letters_of
from tracekb._text.patterns import regex
from tracekb._tracebacks.finder import Tracebacks
from tracekb._tracebacks.model import Traceback

# What may follow the last line of a log in a paste: a fence, a prompt, Ctrl-C, or marks with no words.
AFTER_THE_END = regex(r"\W*|\s{0,40}(?:```\w*|</\w+>|\^C.{0,80}|\S{0,80}(?: \S{1,80}){0,2} ?[$#%>])\s*")
# What may share the line with a `whole_line` signature.
BESIDE_WHOLE_LINE = r"\W*|\W{0,40}(?:error|fatal|info|warn|warning|stderr)\W+|.*(?:/s|/it|\d%\|)[^\]]{0,300}\]\W{0,40}"
END_ROWS = 8
# A line that ends a log may go on this far after the hit: an image's name, say.
END_CHARACTERS = 200
# A line this long is several lines flattened into one.
FLATTENED_LENGTH = 200

_BESIDE_WHOLE_LINE = regex(BESIDE_WHOLE_LINE, re.IGNORECASE)
_NO_WORDS = regex(r"[\W_]*")
_LETTER_OR_DIGIT = regex(r"[^\W_]")


def may_hold(window: Window, row: int, signature: Signature) -> bool:
    """False where the coarse fold already shows that a text which the signature needs is not near the row."""
    if signature.at_end and not _is_near_end(window, row, 2 * END_ROWS):
        return False
    if not (signature.with_all or signature.with_any):
        return True
    near = _letters_near(window, row, signature)
    return all(letters_of_term(text) in near for text in signature.with_all) and (
        not signature.with_any or any(letters_of_term(text) in near for text in signature.with_any)
    )


def fits_traceback(signature: Signature, traceback: Traceback | None) -> bool:
    """The conditions `exception`, `frame` and `raised_in`."""
    if traceback is None:
        return not (signature.exception or signature.frame or signature.raised_in)
    if signature.exception and (traceback.type or "").rpartition(".")[2] not in signature.exception:
        return False
    frames = traceback.frames
    at_fault = frame_at_fault(traceback.type, frames)
    if signature.raised_in and not (at_fault and (at_fault.package is None) == (signature.raised_in == "own")):
        return False
    places = (f"{frame.file} {frame.function}".replace("\\", "/") for frame in frames)
    return not signature.frame or any(text in place for place in places for text in signature.frame)


@lru_cache(maxsize=8192)
def letters_of_term(condition: str) -> bytes:
    """The folded letters that stand wherever a term of a condition does."""
    return letters_of(longest_literal(condition))


def _is_near_end(window: Window, row: int, rows: int) -> bool:
    end = window.end_after(row)
    return end is not None and end - row <= rows


def _letters_near(window: Window, row: int, signature: Signature) -> bytes:
    """Prefixes take up room here that does not count towards `within`, so this reaches further."""
    return window.letters_around(row, 3 * (signature.within or MAX_WITHIN) + len(signature.text) + 300)


class Surroundings:
    """What stands around a hit that runs from `start` in the line `first` to `end` in the line `last`."""

    def __init__(
        self, window: Window, tracebacks: Tracebacks, first: Line, start: int, last: Line, end: int, text: str
    ) -> None:
        self._window, self._tracebacks = window, tracebacks
        self._first, self._last, self._text = first, last, text
        self._before, self._after = first.text[:start], last.text[end:]

    def allow(self, signature: Signature) -> bool:
        if signature.whole_line and not self._is_whole_line(signature):
            return False
        if signature.at_end and not (len(self._after) <= END_CHARACTERS and self._ends_log):
            return False
        if not (signature.with_all or signature.with_any or signature.unless):
            return True
        within = signature.within
        letters = _letters_near(self._window, self._first.row_at(len(self._before)), signature)
        sides: list[str] = []

        def stands(condition: str) -> bool:
            # The coarse fold is at hand, so most conditions are ruled out without cleaning a line.
            if letters_of_term(condition) not in letters:
                return False
            if not sides:
                sides.extend((self._side(-1, within), self._side(1, within)))
            before, after = sides
            reach = within or MAX_WITHIN
            low, high = len(before) - _span_of(reach, before[::-1]), len(before + self._text) + _span_of(reach, after)
            places = places_of(condition, before + self._text + after)
            is_near = any(place.end >= low and place.start <= high for place in places)
            return is_near or any(places_of(condition, self._first.prefix))

        return (
            all(map(stands, signature.with_all))
            and (not signature.with_any or any(map(stands, signature.with_any)))
            and not any(map(stands, signature.unless))
        )

    def _is_whole_line(self, signature: Signature) -> bool:
        if not _NO_WORDS.fullmatch(self._after):
            return False
        if _BESIDE_WHOLE_LINE.fullmatch(self._before):
            return True
        is_flattened = len(self._before) >= FLATTENED_LENGTH and self._before.endswith(" ")
        is_glued = self._before.rstrip().endswith("...") or self._before[-1:] in "0123456789%)]"
        return (
            (is_flattened or is_glued) and self._text == signature.text and not self._after.strip() and self._ends_log
        )

    @cached_property
    def _ends_log(self) -> bool:
        window, last = self._window, self._last
        if not _is_near_end(window, last.last_row, END_ROWS):
            return False
        end = window.end_after(last.row) or 0
        return all(
            AFTER_THE_END.fullmatch(line.text) for line in window.lines_from(last, 1, END_ROWS) if line.row < end
        )

    def _side(self, step: int, within: int | None) -> str:
        """The text before the hit (step -1) or after it (step 1), up to a line beyond the reach of its conditions."""
        edge, parts = (self._last, [self._after]) if step > 0 else (self._first, [self._before])
        size = 0
        window = self._window
        for line in window.lines_from(edge, step) if within else own_lines(window, self._tracebacks, edge, step):
            size += len(fold(parts[-1]))
            parts.append(line.text)
            if size > (within or MAX_WITHIN):
                break
        return "\n".join(parts[::step])


def _span_of(letters: int, text: str) -> int:
    """How many characters the text has before more than so many letters and digits have passed."""
    if letters >= len(text):
        return len(text)
    beyond = next(islice(_LETTER_OR_DIGIT.finditer(text), letters, None), None)
    return beyond.start() if beyond else len(text)
