"""Says why an entry did not match a log: `tracekb match --why-not ID`.

Each signature is tried by the real matcher, first without its conditions and then with one at a time.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from tracekb._diagnosis.model import Diagnosis
from tracekb._entries import format1
from tracekb._entries.body import decode_entry
from tracekb._entries.model import Entry, EntrySignature, format_of, signatures_of
from tracekb._entries.signature import Signature
from tracekb._errors import InputError
from tracekb._knowledge import Knowledge
from tracekb._lines.kinds import ERROR_WORD, STATUS_WORD
from tracekb._lines.mentions import mention_rule
from tracekb._logs.passage import Passage
from tracekb._logs.segments import segments_of
from tracekb._logs.window import Window
from tracekb._matching.hits import Hit, Matcher
from tracekb._matching.locate import locate
from tracekb._matching.overlaps import settle
from tracekb._matching.plain_bugs import explaining
from tracekb._ranking.showing import shown
from tracekb._reading.job import Job, Log
from tracekb._scanning.survey import Candidate, survey
from tracekb._text.fold import WORD, fold
from tracekb._text.markup import SIGNATURE_SYNTAX
from tracekb._text.secrets import mask

# The logs are read twice, so they are held in memory.
MAX_BYTES = 64 << 20
# Of the rows of a segment that may hold a signature, this many of the last are tried.
MAX_ROWS = 200
# A line with a smaller share of a signature's words is another message.
MIN_SHARE = 0.5

_QUOTED = re.compile(r""""[^"\n]*"|'[^'\n]*'""")


class _Miss(NamedTuple):
    """A signature that stands in the log. One that `lost` met all its conditions."""

    signature: Signature
    place: str
    text: str
    reasons: list[str]
    lost: bool = False


@dataclass(slots=True)
class _Table:
    by_signal: dict[int, list[EntrySignature]] = field(default_factory=dict)
    by_exception: dict[str, list[EntrySignature]] = field(default_factory=dict)


def held_in_memory(job: Job) -> Job:
    """The job, with logs that can be read again."""
    logs, size = [], 0
    for log in job.logs:
        chunks = []
        for chunk in log.chunks:
            if (size := size + len(chunk)) > MAX_BYTES:
                raise InputError(f"--why-not reads {MAX_BYTES >> 20} MiB at most; give it the part around the error")
            chunks.append(chunk)
        logs.append(log._replace(chunks=chunks))
    return replace(job, logs=logs)


def reasons_against(knowledge: Knowledge, entry: Entry, job: Job, diagnosis: Diagnosis) -> list[str]:
    """Lines for a person: the signature that came nearest, where it stands, and what stopped it."""
    for number, match in enumerate(diagnosis.matches, 1):
        if match.id == entry.id:
            return [f"It did match, as number {number}: {match.reason}"]
    explanation = diagnosis.root and diagnosis.root.explanation
    if explanation and explanation.id == entry.id:
        return ["It did match: it explains the root error."]
    misses = [miss for log in job.logs for miss in _misses_in(knowledge, entry, log)]
    if not misses:
        return _nearest_wording(entry, diagnosis)
    miss = max(misses, key=lambda miss: (miss.lost, -len(miss.reasons), len(miss.signature.text)))
    reasons = miss.reasons
    if not reasons and entry.plain_bug:
        taker = diagnosis.root and (diagnosis.root.entry or (explanation and explanation.id))
        reasons = [f"Only the root error is explained{f', and {taker} takes that' if taker else ''}."]
    unshown = "It fits, but the diagnosis leaves this line out, or gives its error to another entry."
    return [_nearest(entry, miss.signature), f"  {miss.place}: {miss.text}", *(reasons or [unshown])]


def _nearest(entry: Entry, signature: Signature) -> str:
    return f"Nearest signature: {signature.label} ({entry.path}:{signature.line})"


def _nearest_wording(entry: Entry, diagnosis: Diagnosis) -> list[str]:
    """Where no signature stands in the log: the one that shares most words with one of its errors."""
    lines = [diagnosis.root.text] if diagnosis.root else []
    lines += [error.text for error in diagnosis.unexplained]
    lines += [evidence.text for match in diagnosis.matches for evidence in match.evidence]
    absent = "None of its signatures stands in the log."
    candidates = []
    for signature in signatures_of(entry):
        words = WORD.findall(SIGNATURE_SYNTAX.sub(" ", signature.text))
        for line in lines if words else ():
            lacking = [word for word in words if fold(word) not in map(fold, WORD.findall(line))]
            candidates.append((1 - len(lacking) / len(words), len(words), signature, line, lacking))
    if not candidates or (best := max(candidates, key=lambda candidate: candidate[:2]))[0] < MIN_SHARE:
        return [absent]
    _, _, signature, line, lacking = best
    difference = (
        f"That line lacks these of its words: {' '.join(lacking)}"
        if lacking
        else "That line has its words, but in another order or with others between. A placeholder takes one word, "
        "unless it has a kind, as in {used:size} or {name:text}; its value must then be of that kind."
    )
    return [absent, _nearest(entry, signature), f"  {line}", difference]


def _misses_in(knowledge: Knowledge, entry: Entry, log: Log) -> Iterator[_Miss]:
    # A plain bug has no anchors, and stands on an error line like a signature with no text.
    textless = [one for one in signatures_of(entry) if entry.plain_bug or not one.text]
    for segment in segments_of(log.chunks):
        window = Window(segment)
        candidates, trial = survey(knowledge.anchors, window, True)[0], _Trial(knowledge, entry, window, log.name)
        tries: list[tuple[int, Candidate, list[tuple[Signature, bool]]]] = []
        for row in range(window.start, window.end):
            if candidate := candidates.get(window.outlines[row]):
                rules = ((knowledge.anchors.rules[number], exact) for number, exact in candidate.rules.items())
                own = [(rule.signature, exact) for rule, exact in rules if rule.entry.id == entry.id]
                own += [(one, True) for one in textless if candidate.kinds & (ERROR_WORD | STATUS_WORD)]
                tries += [(row, candidate, own)] if own else []
        for row, candidate, own in tries[-MAX_ROWS:]:
            yield from filter(None, (trial.miss(row, candidate, *one) for one in own))


class _Trial:
    """Tries one entry's signatures on the rows of one window."""

    def __init__(self, knowledge: Knowledge, entry: Entry, window: Window, source: str | None) -> None:
        self._anchors, self._entry, self._window, self._source = knowledge.anchors, entry, window, source
        self._table = _Table()
        self._matcher = Matcher(window, self._table)

    def miss(self, row: int, candidate: Candidate, signature: Signature, exact: bool) -> _Miss | None:
        only_class = () if signature.text or signature.signal else signature.exception
        bare = Signature(signature.text, signature.signal, within=signature.within, exception=only_class)
        if hits := self._hits(row, bare, exact):
            text = hits[0].text
            conditions = _conditions(bare, signature, self._entry)
            reasons = [reason for alone, reason in conditions if not self._hits(row, alone, exact)]
        elif found := self._passed_over(row, signature, exact):
            text, reasons = found[0], [found[1]]
        else:
            return None
        lost = not reasons
        if lost and not self._entry.plain_bug:
            reasons = self._rivals(row, candidate)[:1]
        number = self._window.number(row)
        place = f"{mask(self._source)}:{number}" if self._source else f"line {number}"
        return _Miss(signature, place, shown(text)[0], reasons, lost)

    def _hits(self, row: int, signature: Signature, exact: bool) -> list[Hit]:
        rule = EntrySignature(self._entry, signature, 0)
        self._table.by_signal = {signature.signal: [rule]} if signature.signal else {}
        self._table.by_exception = {} if signature.text else {name: [rule] for name in signature.exception}
        if self._entry.plain_bug:
            errors = self._matcher.hits_at(row, ERROR_WORD, [])
            return [hit for hit in errors if hit.traceback and any(explaining([rule], hit.traceback))]
        hits = self._matcher.hits_at(row, ERROR_WORD | STATUS_WORD, [(rule, exact)] if signature.text else [])
        return [hit for hit in hits if hit.rule]

    def _passed_over(self, row: int, signature: Signature, exact: bool) -> tuple[str, str] | None:
        """The line and the reason, if the text stands there and is no error."""
        if self._entry.plain_bug or not signature.text:
            return None
        passage = Passage(self._window, row)
        for found in locate(signature.text, passage, True, exact):
            line = passage.locate(found.start)[0].text
            if rule := mention_rule(passage, found.start, found.end):
                return line, f'The text only speaks of the error there, by the mention rule "{rule}".'
            return line, "The text stands in a traceback's frame or line of source, which is never matched."
        return None

    def _rivals(self, row: int, candidate: Candidate) -> list[str]:
        rules = [(self._anchors.rules[number], exact) for number, exact in candidate.rules.items()]
        kept = settle(Matcher(self._window, self._anchors).hits_at(row, candidate.kinds, rules))
        return [
            f"It fits, but {hit.rule.entry.id} takes the line with {hit.rule.signature.label}, which is more specific."
            for hit in kept
            if hit.rule and hit.rule.entry.id != self._entry.id
        ]


def _conditions(bare: Signature, signature: Signature, entry: Entry) -> Iterator[tuple[Signature, str]]:
    """The bare signature with each condition alone, and what to say if that one fails."""
    # A condition of format 1 was rewritten as it was read, and the file has it as its author knows it.
    quoted = _QUOTED.findall(decode_entry(Path(entry.path).read_bytes(), entry.path)) if format_of(entry) == 1 else []
    written = {text: f'"{text}"' for text in (*signature.with_all, *signature.unless)}
    written |= {format1.condition(text): text for text in reversed(quoted)}
    near = f"within {signature.within} letters" if signature.within else "in the error's own message or traceback"
    near = "in the message or its line of source" if entry.plain_bug else near
    for text in signature.with_all:
        yield bare._replace(with_all=(text,)), f"Stopped by with: {written[text]} does not stand {near}."
    if signature.with_any:
        yield bare._replace(with_any=signature.with_any), f"Stopped by with_any: none of its texts stands {near}."
    for text in signature.unless:
        yield bare._replace(unless=(text,)), f"Stopped by unless: {written[text]} stands {near}."
    if signature.whole_line:
        yield bare._replace(whole_line=True), "Stopped by whole_line: the line holds more than this."
    if signature.at_end:
        yield bare._replace(at_end=True), "Stopped by at_end: the log goes on after it."
    if names := signature.exception:
        yield bare._replace(exception=names), f"Stopped by exception: this is no {' or '.join(names)}."
    if texts := signature.frame:
        yield bare._replace(frame=texts), f"Stopped by frame: no frame of its traceback holds {' or '.join(texts)}."
    if owner := signature.raised_in:
        yield bare._replace(raised_in=owner), f"Stopped by raised_in: it has no innermost frame in {owner} code."
