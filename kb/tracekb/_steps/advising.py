"""Adds to a diagnosis all that tells its reader what to do: what the machine shows, the notes, and the step."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from tracekb._diagnosis.failure import Failure
from tracekb._diagnosis.fingerprint import fingerprint_of
from tracekb._diagnosis.model import Diagnosis, Match
from tracekb._entries.model import Entry
from tracekb._notes.advice import Advice, advice_for
from tracekb._profile.job import JobProfile
from tracekb._steps.choose import step_for
from tracekb._steps.situation import Look, Situation
from tracekb._text.secrets import mask


def advised(
    diagnosis: Diagnosis, entries: Mapping[str, Entry], read: Callable[[], str], looks: Sequence[Look] = ()
) -> Diagnosis:
    """`read` gives the start and the end of the job's logs."""
    root = diagnosis.root
    raised = diagnosis.chain or ([root] if root else [])
    job = JobProfile(read, [frame for one in raised if one.exception for frame in one.exception.frames])
    sights = tuple(look(diagnosis, job) for look in looks) if root else ()
    job.installed = {name: version for sight in sights for name, version in sight.versions.items()}
    job.seen = {name: value for sight in sights for name, value in sight.values.items()}

    advice = {match.id: advice_for(entries[match.id], match._subject, job) for match in diagnosis.matches}
    matches = tuple(_match_with(advice[match.id], match) for match in diagnosis.matches)
    diagnosis = replace(
        diagnosis,
        matches=matches,
        lead=next((match for match in matches if diagnosis.lead and match.id == diagnosis.lead.id), None),
        beside=tuple(_explained(one, entries, job)[0] for one in diagnosis.beside),
        earlier_run=diagnosis.earlier_run and _explained(diagnosis.earlier_run, entries, job)[0],
    )
    if root is None:
        return diagnosis

    explained, on_the_bug = _explained(root, entries, job)
    chain = tuple(explained if one is root else one for one in diagnosis.chain)
    diagnosis = replace(diagnosis, root=explained, chain=chain)
    step = step_for(Situation(diagnosis, explained, job, advice.get(root.entry or "") or on_the_bug, sights))
    facts = tuple(mask(fact) for sight in sights for fact in sight.facts)
    values = named.evidence[0].values if (named := diagnosis.root_match) else {}
    return replace(
        diagnosis,
        step=step,
        versions=dict(sorted(step.versions.items())),
        facts=facts,
        fingerprint=fingerprint_of(diagnosis.fingerprint, root, values),
    )


def _match_with(advice: Advice, match: Match) -> Match:
    confirm = "" if advice.is_proven else match.confirm
    fix = advice.fix(match.fix)
    return replace(match, confirm=confirm, fix=fix, notes=advice.notes, _note_lines=advice.applied, _subject=None)


def _explained(failure: Failure, entries: Mapping[str, Entry], job: JobProfile) -> tuple[Failure, Advice | None]:
    if not (bug := failure.explanation):
        return failure, None
    advice = advice_for(entries[bug.id], bug._subject, job)
    bug = replace(bug, fix=advice.fix(bug.fix), notes=advice.notes, _note_lines=advice.applied, _subject=None)
    return replace(failure, explanation=bug), advice
