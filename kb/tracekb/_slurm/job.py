"""From a job's id to its diagnosis."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from tracekb._diagnosis.model import Diagnosis
from tracekb._errors import InputError
from tracekb._reading.job import Job, Log, job_of_paths
from tracekb._slurm.limits import facts_of, step_of
from tracekb._slurm.logs import logs_of
from tracekb._slurm.record import SlurmRecord
from tracekb._text.secrets import mask

# In any other state Slurm itself ended the job, which the logs may not show.
_OWN_ENDINGS = ("COMPLETED", "COMPLETING", "FAILED", "RUNNING", "SUSPENDED")


def job_of_record(record: SlurmRecord, paths: Sequence[str], exit_code: int | None) -> Job:
    """`paths` are further logs, and `exit_code` goes before Slurm's."""
    if record.state == "PENDING":
        raise InputError(f"job {record.id} has not started yet")
    logs = logs_of(record)
    # With an exit code, even of 0, the logs may be empty.
    job = job_of_paths(paths, exit_code or 0, found=logs) if logs or paths else Job([])
    job.exit_code = (record.status or None) if exit_code is None else exit_code
    if not (logs or paths):
        job.warnings.append(f"No log of job {record.id} was found in {record.directory}. Name its logs after the id.")
    if record.state not in _OWN_ENDINGS:
        ending = f"{record.end.isoformat() if record.end else ''} JobId={record.id} JobState={record.state}\n"
        job.logs = chain(job.logs, [Log("Slurm", [ending.lstrip().encode()])])
    return job


def with_record(diagnosis: Diagnosis, record: SlurmRecord) -> Diagnosis:
    """Adds Slurm's facts, which a job that did not fail has too, and its step."""
    step = step_of(record, diagnosis)
    return replace(
        diagnosis,
        facts=(*map(mask, facts_of(record)), *diagnosis.facts),
        step=replace(step, reason=diagnosis.step.reason) if step and diagnosis.step else diagnosis.step,
    )
