"""Asks Slurm's own commands. All of them only read."""

import os
import re
import subprocess
from collections.abc import Sequence

# A busy controller can take this long, and a command that cannot reach one retries for minutes.
SECONDS = 20

Fields = dict[str, str]

# Settings of the user's that would change what the commands print.
_FORMATTING = re.compile(r"SLURM_TIME_FORMAT|S(?:ACCT|INFO|CONTROL)_.*")
_SEPARATOR = "\x1f"


class NoAnswerError(Exception):
    """The command is missing, failed or took too long. The message says which, in one line."""


def live_jobs(job: str) -> list[Fields]:
    """The job, or the tasks of an array. The controller forgets a job a few minutes after its end."""
    blocks = _ask("scontrol", "show", "job", job).split("\n\n")
    # A path has a line to itself and may hold spaces.
    pattern = r"(?m)^ +(WorkDir|StdOut|StdErr)=(.*)$|(?<!\S)([\w:/]+)=(\S*)"
    jobs = [{a or c: b or d for a, b, c, d in re.findall(pattern, block)} for block in blocks]
    return [fields for fields in jobs if "JobState" in fields]


def accounted(job: str, names: Sequence[str]) -> list[Fields]:
    """A row for the job and for each of its steps. A cluster need not keep accounts."""
    options = ("--parsable2", "--noheader", "--noconvert", f"--delimiter={_SEPARATOR}", f"--format={','.join(names)}")
    rows = (line.split(_SEPARATOR) for line in _ask("sacct", f"--jobs={job}", *options).split("\n"))
    return [dict(zip(names, row, strict=True)) for row in rows if len(row) == len(names)]


def partition_limits(partition: str) -> list[tuple[str, str]]:
    """For each kind of node, its memory in megabytes and the longest time that a job may ask for."""
    return re.findall(r"(\d+) (\S+)", _ask("sinfo", "--noheader", "--exact", f"--partition={partition}", "-o", "%m %l"))


def _ask(*command: str) -> str:
    environment = {name: value for name, value in os.environ.items() if not _FORMATTING.fullmatch(name)}
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=SECONDS, env=environment)
    except OSError as error:
        raise NoAnswerError(f"{command[0]} cannot be run: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise NoAnswerError(f"{command[0]} gave no answer in {SECONDS} seconds") from None
    if done.returncode:
        last_words = (done.stderr or done.stdout).decode(errors="replace").strip().rpartition("\n")[2]
        raise NoAnswerError(f"{command[0]} says: {last_words.removeprefix(f'{command[0]}: ')}")
    return os.fsdecode(done.stdout)
