"""One job as Slurm tells it, from `scontrol` while it remembers and from `sacct` afterwards."""

import contextlib
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from tracekb._errors import InputError
from tracekb._slurm import commands
from tracekb._slurm.commands import Fields, NoAnswerError

# sacct's names, and scontrol's for the same where they differ.
_NAMES = {
    "JobID": "", "JobIDRaw": "JobId", "State": "JobState", "ExitCode": "", "Elapsed": "RunTime",
    "Timelimit": "TimeLimit", "Start": "StartTime", "End": "EndTime", "NodeList": "", "NNodes": "NumNodes",
    "NCPUS": "NumCPUs", "Partition": "", "WorkDir": "", "ReqMem": "", "MaxRSS": "", "TRESUsageInTot": "",
}  # fmt: skip
_IS_WELL = ("COMPLETED", "RUNNING", "PENDING")


@dataclass(frozen=True, slots=True)
class SlurmRecord:
    """Times are in seconds, and memory is in bytes for each node. What Slurm does not tell is None.

    `status` is the batch script's, negative for a signal. `outputs` are as `--output` and `--error` gave them.
    """

    id: str
    number: str
    state: str
    status: int
    nodes: str = ""
    partition: str = ""
    elapsed: int | None = None
    time_limit: int | None = None
    start: datetime | None = None
    end: datetime | None = None
    memory_used: float | None = None
    memory_limit: float | None = None
    # Set only where the job asked for memory by the core.
    memory_per_core: float | None = None
    has_step_out_of_memory: bool = False
    directory: Path | None = None
    outputs: tuple[str, ...] = ()


def slurm_record_of(job: str) -> SlurmRecord:
    """Of an array, the first task that failed. Raises InputError for a job that Slurm does not know."""
    if not re.fullmatch(r"[1-9][0-9]{0,9}(?:[_+][0-9]{1,9})?", job):
        raise InputError(f"--slurm takes a job's id such as 4711 or 4711_3, and not {job!r}")
    live, rows, problems = [], [], []
    try:
        live = commands.live_jobs(job)
    except NoAnswerError as error:
        problems.append(str(error))
    try:
        rows = commands.accounted(job, list(_NAMES))
    except NoAnswerError as error:
        problems.append(str(error))
    # The controller is ahead of the accounts, so its word counts.
    jobs = {row["JobIDRaw"]: row for row in rows if "." not in row["JobID"]}
    for fields in live:
        jobs[fields["JobId"]] = jobs.get(fields["JobId"], {}) | _in_sacct_names(fields)
    if not jobs:
        raise InputError(f"Slurm knows no job {job}" + (f" ({'; '.join(problems)})" if problems else ""))
    chosen = min(jobs.values(), key=lambda one: (_state(one) in _IS_WELL, _state(one) == "PENDING", _order(one)))
    steps = [row for row in rows if row["JobIDRaw"].startswith(f"{chosen['JobIDRaw']}.")]
    return _record(chosen, steps)


def seconds_of(text: str) -> int | None:
    """`1-02:03:04`, `02:03:04` or `03:04`; not `UNLIMITED`."""
    found = re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)", text)
    units = (86_400, 3600, 60, 1)
    return found and sum(int(part) * unit for part, unit in zip(found.groups("0"), units, strict=True))


def _in_sacct_names(fields: Fields) -> Fields:
    task = fields.get("ArrayTaskId")
    memory = re.search(r"\bmem=([\w.]+)", fields.get("AllocTRES", "") + "," + fields.get("TRES", ""))
    return {
        **fields,
        **{name: fields[own] for name, own in _NAMES.items() if own in fields},
        **({"ReqMem": memory[1]} if memory else {}),
        "JobID": f"{fields['ArrayJobId']}_{task}" if task else fields["JobId"],
    }


def _record(job: Fields, steps: list[Fields]) -> SlurmRecord:
    code, _, signal = job.get("ExitCode", "").partition(":")
    return SlurmRecord(
        id=job["JobID"],
        number=job["JobIDRaw"],
        state=_state(job),
        # Slurm writes 0:125 for a kill for lack of memory, and that is no signal.
        status=-int(signal) if signal.isdecimal() and 0 < int(signal) < 32 else int(code) if code.isdecimal() else 0,
        nodes=job.get("NodeList", ""),
        partition=job.get("Partition", ""),
        elapsed=seconds_of(job.get("Elapsed", "")),
        time_limit=seconds_of(job.get("Timelimit", "")),
        start=_time(job.get("Start", "")),
        end=_time(job.get("End", "")),
        memory_used=max(filter(None, map(_used_on_a_node, steps)), default=None),
        memory_limit=_limit_on_a_node(job),
        memory_per_core=_bytes(job.get("MinMemoryCPU", "")),
        has_step_out_of_memory=any(_state(one) == "OUT_OF_MEMORY" for one in (job, *steps)),
        directory=Path(job["WorkDir"]) if job.get("WorkDir") else None,
        outputs=tuple(dict.fromkeys(filter(None, (job.get("StdOut"), job.get("StdErr"))))),
    )


def _limit_on_a_node(job: Fields) -> float | None:
    """`ReqMem` is the whole job's. Before Slurm 21.08 it ended in `n` for each node, or in `c` for each core."""
    asked = job.get("ReqMem", "")
    size, nodes = _bytes(asked.rstrip("nc")), _count(job.get("NNodes", ""))
    shares = {"n": nodes, "c": _count(job.get("NCPUS", ""))}.get(asked[-1:], 1)
    return size and size * shares / nodes


def _used_on_a_node(step: Fields) -> float:
    """`MaxRSS` is of the one largest task, and several may share a node."""
    total = re.search(r"\bmem=([\w.]+)", step["TRESUsageInTot"])
    return max(_bytes(step["MaxRSS"]) or 0, (_bytes(total[1] if total else "") or 0) / _count(step["NNodes"]))


def _state(job: Fields) -> str:
    """Without the rest of `CANCELLED by 1001`."""
    return job["State"].partition(" ")[0]


def _order(job: Fields) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", job["JobID"])]


def _count(text: str) -> int:
    return max(1, int(text)) if text.isdecimal() else 1


def _bytes(text: str) -> float | None:
    found = re.fullmatch(r"(\d+(?:\.\d+)?)([KMGTP]?)", text)
    return (found and float(found[1]) * 1024.0 ** " KMGTP".index(found[2] or " ")) or None


def _time(text: str) -> datetime | None:
    with contextlib.suppress(ValueError):
        return datetime.fromisoformat(text)
    return None
