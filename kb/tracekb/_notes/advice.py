"""Applies an entry's notes to one error."""

from contextlib import suppress
from itertools import count
from typing import NamedTuple

from tracekb._diagnosis.failure import Subject
from tracekb._diagnosis.step import Step
from tracekb._entries.model import FIX, Entry, command_of, notes_of
from tracekb._entries.notes import Note
from tracekb._entries.pattern import kinds_in
from tracekb._notes.formulas import JOB, UnsupportedError, worked_out
from tracekb._notes.sentences import filled, filled_command
from tracekb._notes.values import value_of, values_in
from tracekb._profile.job import JobProfile
from tracekb._text.excerpts import first_item, first_sentences
from tracekb._text.patterns import regex
from tracekb._text.secrets import mask

Values = dict[str, object]

_NUMBERED = regex(r"(?m)^\d+(?=\. )")


class Advice(NamedTuple):
    """`is_proven` says that the log shows what the entry would ask to confirm. `applied` has the notes' lines.

    The steps are the fix of the first note that has one, and the entry's own first fix.
    """

    reason: str
    for_this_log: Step | None = None
    in_general: Step | None = None
    notes: tuple[str, ...] = ()
    first_fixes: tuple[str, ...] = ()
    is_proven: bool = False
    applied: tuple[int, ...] = ()
    # The entry explains one of Python's own errors, so its fixes are about that whole class.
    is_general: bool = False

    def fix(self, general: str) -> str:
        """The general fixes, after those for this log."""
        if not self.first_fixes:
            return general
        numbers = count(1)
        own = "\n".join(f"1. {fix}" for fix in self.first_fixes)
        return _NUMBERED.sub(
            lambda _: str(next(numbers)), own + ("\n" if general.startswith("1. ") else "\n\n") + general
        )


class _Applied(NamedTuple):
    note: Note
    say: str
    fix: str
    command: str | None


def advice_for(entry: Entry, subject: Subject | None, job: JobProfile) -> Advice:
    """An entry with no note and no command needs no subject."""
    notes = notes_of(entry)
    shared = _shared_values(entry, notes[0].values if notes else (), subject, job) if subject else {}
    applied = [one for note in notes if subject and (one := _applied(note, subject, job, shared))]
    first_fix = first_item(entry.sections.get(FIX, ""))
    return Advice(
        reason=applied[0].say if applied else first_sentences(entry.summary),
        for_this_log=next((Step(one.fix, one.command, "log", one.say) for one in applied if one.fix), None),
        in_general=Step(first_fix, filled_command(command_of(entry), shared), "entry") if first_fix else None,
        notes=tuple(dict.fromkeys(one.say for one in applied)),
        first_fixes=tuple(dict.fromkeys(one.fix for one in applied if one.fix)),
        is_proven=any(one.note.proves for one in applied),
        applied=tuple(one.note.line for one in applied),
        is_general=entry.plain_bug,
    )


def _shared_values(entry: Entry, lines: tuple[tuple[str, str], ...], subject: Subject, job: JobProfile) -> Values:
    """What is known of the error, and what the entry's `values` add. Of these, the first to give a name counts."""
    kinds = kinds_in(entry.messages)
    known = {
        name: value_of(value, kinds.get(name, "word")) if type(value) is str else value
        for name, value in subject.values.items()
    }
    known[JOB] = job
    if where := subject.where:
        known["your_place"] = where.short_place
    if subject.exception and (frame := subject.exception.at_fault) and frame.package:
        known["package"] = frame.package
    given: dict[str, object] = {}
    for name, text in lines:
        with suppress(UnsupportedError):
            found = {name: worked_out(text, known | given)} if name else values_in(text, subject.message)
            given = (found or {}) | given
    return known | given


def _applied(note: Note, subject: Subject, job: JobProfile, shared: Values) -> _Applied | None:
    values = _own_values(note, subject, job)
    if values is None:
        return None
    for pattern in note.printed:
        if (found := values_in(pattern, job.text)) is None:
            return None
        values |= {name: mask(value) if type(value) is str else value for name, value in found.items()}
    values = shared | values
    try:
        if note.condition and not worked_out(note.condition, values):
            return None
        return _Applied(note, filled(note.say, values), filled(note.fix, values), filled_command(note.command, values))
    except UnsupportedError:
        return None


def _own_values(note: Note, subject: Subject, job: JobProfile) -> Values | None:
    """The values of the note's own patterns, or None if the error is not as the note asks."""
    frames = subject.exception.frames if subject.exception else ()
    at_fault = subject.exception.at_fault if subject.exception else None
    if note.raised_in and not (at_fault and (at_fault.package is None) == (note.raised_in == "own")):
        return None
    chained = job.frames if frames and frames[-1] in job.frames else frames
    places = [f"{frame.file} {frame.function}".replace("\\", "/") for frame in chained]
    if note.frame and not any(text in place for text in note.frame for place in places):
        return None
    values: Values = {}
    for pattern in note.when:
        if (found := values_in(pattern, subject.message)) is None:
            return None
        values |= found
    source = "\n".join(frame.code or "" for frame in (at_fault, subject.where) if frame)
    around = "\n".join((subject.message, source, subject.elsewhere))
    if any(values_in(pattern, around) is not None for pattern in note.unless):
        return None
    near = (found for pattern in note.near if (found := values_in(pattern, around)) is not None)
    found = next(near, None) if note.near else {}
    return None if found is None else values | found
