"""Finds the jobs, and diagnoses one."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tracekb._diagnosis.failure import Frame
from tracekb._diagnosis.model import Diagnosis
from tracekb._diagnosis.step import Step
from tracekb._errors import InputError, TracekbError
from tracekb._folders import natural_order, visible_files
from tracekb._knowledge import Knowledge, load_knowledge
from tracekb._pipeline import diagnose
from tracekb._reading.job import Job, job_of_paths
from tracekb._reading.members import why_not_output
from tracekb._workers import in_workers, usable_cores


class Outcome(NamedTuple):
    """One job's failure, or the `error` that kept it from being read.

    `ending` is `failed`, `finished`, `stopped` (its log shows no error and no finish) or `silent` (it is empty).
    """

    job: str
    verdict: str = ""
    id: str | None = None
    title: str = ""
    fingerprint: str = ""
    error: str | None = None
    ending: str = "failed"
    action: str = "ignore"
    where: Frame | None = None
    host: str | None = None
    time: str | None = None
    warnings: tuple[str, ...] = ()
    message: str | None = None
    step: Step | None = None
    owner: str | None = None
    explanation: str | None = None


class Task(NamedTuple):
    """All that a worker needs. It resolves `job` and `folders` against `directory`, as its own may differ."""

    job: str
    directory: str
    folders: tuple[str, ...]
    kb_version: str


def jobs_in(paths: Iterable[str]) -> list[str]:
    """Each file is a job, and so is each file and subfolder directly inside a folder, but for scripts and reports."""
    jobs: list[str] = []
    for path in paths:
        try:
            found = (child for child in Path(path).iterdir() if not child.name.startswith("."))
            inside = [str(child) for child in found if not why_not_output(child)]
        except OSError:
            inside = [path]
        jobs += sorted(inside, key=natural_order)
    return list(dict.fromkeys(jobs))


def on_all_cores(tasks: Sequence[Task]) -> Iterator[Outcome]:
    def killed(task: Task) -> Outcome:
        return Outcome(task.job, error="the process that read it was killed, likely for lack of memory")

    # The largest first, so that no core is left with one while the others are idle.
    tasks = sorted(tasks, key=_size, reverse=True)
    cores = min(usable_cores(), len(tasks))
    return in_workers(diagnose_job, tasks, cores, killed) if cores > 1 else map(diagnose_job, tasks)


def _size(task: Task) -> int:
    try:
        return Path(task.directory, task.job).stat().st_size
    except OSError:
        return 0


def diagnose_job(task: Task) -> Outcome:
    """The one function that runs on every worker."""
    path = Path(task.directory, task.job)
    try:
        knowledge = knowledge_of(task.directory, task.folders)
        if knowledge.version != task.kb_version:
            knowledge = knowledge_of(task.directory, task.folders, task.kb_version)
        if knowledge.version != task.kb_version:
            versions = f"{knowledge.version}, not {task.kb_version}"
            raise InputError(f"the worker has other entries ({versions}); install the same tracekb")
        if path.exists() and not (path.is_file() or path.is_dir()):
            raise InputError(f"{path} is not a regular file")
        if _is_empty(path):
            nothing = diagnose(knowledge, Job([]))
            return _outcome(task.job, nothing)._replace(ending="silent", title="Printed nothing")
        diagnosis = diagnose(knowledge, job_of_paths([str(path)]))
    except TracekbError as error:
        return Outcome(task.job, error=str(error).replace(str(path), task.job))
    # Whatever one log sets off, such as a MemoryError, the other jobs must go on.
    except Exception as error:
        return Outcome(task.job, error=f"it could not be diagnosed: {error!r}")
    warnings = tuple(warning.replace(str(path), task.job) for warning in diagnosis.warnings)
    return _outcome(task.job, diagnosis)._replace(warnings=warnings)


def _is_empty(path: Path) -> bool:
    try:
        return not any(file.stat().st_size for file in (visible_files(path) if path.is_dir() else [path]))
    except OSError:
        return False


def _outcome(job: str, diagnosis: Diagnosis) -> Outcome:
    root = diagnosis.root
    if root is None:
        ending, title = (
            ("finished", "Finished") if diagnosis.finished else ("stopped", "No error, and no sign of a finish")
        )
        title += ", after a harmless notice or an outlived error" if diagnosis.verdict == "harmless" else ""
        return Outcome(job, diagnosis.verdict, None, title, diagnosis.fingerprint, ending=ending)
    outcome = Outcome(job, fingerprint=diagnosis.fingerprint, where=root.where, host=root.host, time=diagnosis.time)
    outcome = outcome._replace(message=root.text, step=diagnosis.step, owner=diagnosis.short.owner)
    if match := diagnosis.root_match:
        return outcome._replace(verdict=diagnosis.verdict, id=match.id, title=match.title, action=match.action)
    title = root.text
    if root.exception and root.exception.cut_off:
        title = "A traceback that is cut off"
    elif root.exception and not root.exception.message and root.where and root.where.code:
        title = f"{root.text} at: {root.where.code}"
    action, explanation = ("fix", root.explanation.id) if root.explanation else ("investigate", None)
    return outcome._replace(verdict="unknown", title=title, action=action, explanation=explanation)


@cache
def knowledge_of(directory: str, folders: tuple[str, ...], kb_version: str = "") -> Knowledge:
    """Loaded once a process. A Dask worker outlives a report, so it loads again for another `kb_version`."""
    return load_knowledge(Path(directory, folder) for folder in folders)
