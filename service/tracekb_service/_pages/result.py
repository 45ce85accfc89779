"""Lays out the fold under the page's short answer. The order within each part is the diagnosis's own."""

from dataclasses import dataclass

from tracekb import Diagnosis, Evidence, Failure, Match, Unexplained

# Enough to show what led to an error without a traceback, and not to push the fix off the screen.
CONTEXT_LINES = 2
# With the root's own line, as many as the command prints.
MAX_FURTHER_LINES = 2
# The rows of processes in the short answer, as in the command. The fold has them all.
MAX_PROCESS_ROWS = 4


@dataclass(frozen=True, slots=True)
class Effect:
    """A match that followed from an error, with the matches that followed from it in turn."""

    match: Match
    effects: tuple["Effect", ...]


@dataclass(frozen=True, slots=True)
class Layout:
    """`shown` is the first error, and `exceptions` its chain, or itself alone.

    `is_answer` says that the lead's fix is advice to give, which that of a follow-on error is not.
    Each match but the lead is in one of `effects`, `others` and `notices`, or is named in `diagnosis.beside`.
    """

    shown: Failure | None
    exceptions: tuple[Failure, ...]
    is_answer: bool
    further_lines: tuple[Evidence, ...]
    effects: tuple[Effect, ...]
    others: tuple[Match, ...]
    outlived: tuple[Unexplained, ...]
    notices: tuple[Match, ...]


def lay_out(diagnosis: Diagnosis) -> Layout:
    shown, lead = diagnosis.root or diagnosis.earlier_run, diagnosis.lead
    is_named = diagnosis.verdict == "cause" and not diagnosis.independent
    is_shown = bool(lead and shown and shown.entry == lead.id)
    named_beside = {failure.entry for failure in diagnosis.beside}
    unplaced = {match.id: match for match in diagnosis.matches if match is not lead and match.id not in named_beside}

    def effects_of(cause: Match) -> tuple[Effect, ...]:
        found = [unplaced.pop(other.id) for other in list(unplaced.values()) if other.explained_by == cause.id]
        return tuple(Effect(match, effects_of(match)) for match in found)

    effects = effects_of(lead) if lead and diagnosis.root else ()
    if lead and diagnosis.verdict == "symptom" and not is_shown:
        # The root has no entry, so no `explained_by` names it: what the log knows only followed from it.
        loose = [m for m in unplaced.values() if m.role == "symptom" and not m.survived and not m.explained_by]
        effects = (Effect(lead, effects), *(Effect(unplaced.pop(match.id), effects_of(match)) for match in loose))

    evidence = lead.evidence if lead and is_named else ()
    further = [one for one in evidence if shown and one.text.strip() not in shown.full_text]
    return Layout(
        shown=shown,
        exceptions=diagnosis.chain or ((shown,) if shown else ()),
        is_answer=bool(lead and (is_named or is_shown or lead.role == "harmless")),
        further_lines=tuple(further[:MAX_FURTHER_LINES]),
        effects=effects,
        others=tuple(match for match in unplaced.values() if match.role != "harmless"),
        outlived=tuple(error for error in diagnosis.outlived if not diagnosis.shows(error)),
        notices=tuple(match for match in unplaced.values() if match.role == "harmless"),
    )
