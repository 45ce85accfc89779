"""Slurm's numbers as facts, and as a step where the job ran into one of its limits."""

import contextlib
import math
import re

from tracekb._diagnosis.model import Diagnosis
from tracekb._diagnosis.step import Step
from tracekb._slurm import commands
from tracekb._slurm.record import SlurmRecord, seconds_of
from tracekb._text.excerpts import code

# How much more to ask for. Nobody knows what a job that was stopped would have needed.
HEADROOM = 1.5
# Memory is sampled, so a job that was killed at its limit is often last seen a little below it.
_NEAR_LIMIT = 0.9
_MEGA, _GIGA = 1 << 20, 1 << 30
_KILL = re.compile(r"(?i)\bkill|exceeded.*memory|out.of.memory|signal\W{1,3}9\b|code\W{1,3}(?:137|-9)\b|cancelled")


def facts_of(record: SlurmRecord) -> list[str]:
    status = f"signal {-record.status}" if record.status < 0 else f"exit code {record.status}"
    place = f" on {code(record.nodes)}" if record.nodes else ""
    facts = [f"Slurm has job {record.id}{place} as {code(record.state)}, with {status}."]
    if record.elapsed is not None:
        limit = f" of its {_clock(record.time_limit)}" if record.time_limit else ""
        facts.append(f"It ran for {_clock(record.elapsed)}{limit}.")
    if record.memory_limit and record.memory_used:
        facts.append(f"Its highest sample of memory was {_share(record.memory_used, record.memory_limit)} on a node.")
    elif record.memory_limit:
        facts.append(f"It had {_size(record.memory_limit)} of memory on a node, and Slurm kept no sample of its use.")
    return facts


def step_of(record: SlurmRecord, diagnosis: Diagnosis) -> Step | None:
    """Only where the limit is what the diagnosis puts first: an earlier error has its own step."""
    root, step = diagnosis.root, diagnosis.step
    if root is None or step is None or root.explanation:
        return None
    # A note on this log knows better, as where the job hung and more time will not help.
    if record.state == "TIMEOUT":
        return _more_time(record) if step.basis != "log" and re.search("TIME ?(?:OUT|LIMIT)", root.text) else None
    limit, used = record.memory_limit, record.memory_used or 0
    is_killed = _KILL.search(root.text) and not re.search("CUDA|HIP|GPU", root.text)
    was_full = (
        record.has_step_out_of_memory or "exceeded" in root.text.lower() or (limit and used >= _NEAR_LIMIT * limit)
    )
    return _more_memory(record, limit, used) if limit and is_killed and was_full else None


def _more_memory(record: SlurmRecord, limit: float, used: float) -> Step:
    seen = f"used {_share(used, limit)}" if used >= _NEAR_LIMIT * limit else f"ran past its {_size(limit)}"
    largest = max((int(megabytes) * _MEGA for megabytes, _ in _partition(record)), default=math.inf)
    if limit >= largest:
        return _step(f"The job {seen}, which is all that a node has here. Run fewer tasks or loader workers on each.")
    wanted = min(HEADROOM * max(limit, used), largest)
    flag, size = ("--mem-per-cpu", wanted / limit * share) if (share := record.memory_per_core) else ("--mem", wanted)
    is_in_gigas = size >= 2 * _GIGA and (wanted < largest or size % _GIGA == 0)
    amount = f"{math.floor(size / _GIGA)}G" if is_in_gigas else f"{math.floor(size / _MEGA)}M"
    return _step(f"The job {seen}; ask for `{flag}={amount}`.")


def _more_time(record: SlurmRecord) -> Step | None:
    if not (limit := record.time_limit):
        return None
    longest = max((seconds_of(time) or math.inf for _, time in _partition(record)), default=math.inf)
    if limit >= longest:
        return _step(
            f"The job used all of its {_clock(limit)}, the most that {code(record.partition)} allows. Save checkpoints "
            "and resume in a new job, or choose a partition with a longer limit from `sinfo`."
        )
    wanted = min(math.ceil(HEADROOM * limit / 60) * 60, longest)
    return _step(f"The job used all of its {_clock(limit)}; ask for `--time={_clock(int(wanted))}`.")


def _partition(record: SlurmRecord) -> list[tuple[str, str]]:
    with contextlib.suppress(commands.NoAnswerError):
        return commands.partition_limits(record.partition)
    return []


def _step(text: str) -> Step:
    return Step(text, None, "machine")


def _share(used: float, limit: float) -> str:
    """`31.8 of 32 GB`"""
    return f"{used / _GIGA:.1f} of {_size(limit)}" if limit >= _GIGA else f"{used / _MEGA:.0f} of {_size(limit)}"


def _size(size: float) -> str:
    """Slurm's G is 1024 of its M."""
    return f"{round(size / _GIGA, 1):g} GB" if size >= _GIGA else f"{size / _MEGA:.0f} MB"


def _clock(seconds: int) -> str:
    """As `--time` takes it."""
    days, rest = divmod(seconds, 86_400)
    return f"{days}-" * bool(days) + f"{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}"
