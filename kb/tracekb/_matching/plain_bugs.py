"""Finds the entry that explains one of Python's own errors. Only the errors that a diagnosis shows are tried."""

from collections.abc import Iterable, Iterator

from tracekb._entries.model import EntrySignature
from tracekb._entries.signature import MAX_WITHIN
from tracekb._logs.passage import Passage
from tracekb._logs.segments import segments_of
from tracekb._logs.window import Window
from tracekb._matching.conditions import Surroundings, fits_traceback
from tracekb._matching.locate import Located, locate
from tracekb._text.fold import letters_of
from tracekb._tracebacks.finder import Tracebacks
from tracekb._tracebacks.model import Traceback


def explaining(rules: Iterable[EntrySignature], traceback: Traceback) -> Iterator[tuple[EntrySignature, Located]]:
    """Each signature that fits the exception. Its conditions see the message and the line of source that raised it."""
    source = (traceback.frames[-1].code if traceback.frames else None) or ""
    text = f"{source}\n{traceback.type}: {traceback.message}"
    letters = letters_of(text)
    fitting = [rule for rule in rules if rule.signature.key in letters and fits_traceback(rule.signature, traceback)]
    if not fitting or traceback.type is None:
        return
    window = Window(next(segments_of([text.encode(errors="replace")])))
    passage, tracebacks = Passage(window, 1), Tracebacks(window)
    whole = Located(passage.own_start, passage.own_end, 1.0, 0, {})
    for rule in fitting:
        for found in locate(rule.signature.text, passage, False, True) if rule.signature.text else [whole]:
            ends = (*passage.locate(found.start), *passage.locate(found.end))
            around = Surroundings(window, tracebacks, *ends, passage.text[found.start : found.end])
            # This window holds nothing but the error.
            if around.allow(rule.signature._replace(within=rule.signature.within or MAX_WITHIN)):
                yield rule, found
                break


def best_explanation(rules: Iterable[EntrySignature], traceback: Traceback) -> tuple[EntrySignature, Located] | None:
    """The most specific: no fallback, then one with conditions, then the longest."""
    return max(
        explaining(rules, traceback),
        key=lambda fit: (not fit[0].entry.fallback, fit[0].signature.is_conditional, fit[1].size),
        default=None,
    )
