"""Who printed a line, as far as the tags that launchers put before it say."""

import re
from functools import lru_cache
from typing import NamedTuple

from tracekb._text.patterns import regex

# Launchers nest, so a line may have several tags: `1: [default3]:[rank11]: `. A job-wide rank outranks the others.
_RANK = regex(
    r"""
    (?:rank|Rank)[ =]?(\d{1,6})\b                       # [rank3]: from PyTorch, or rank=3 in a record
    | \[(?:[\w.@-]+,)?(\d{1,6})\](?:\[[^\]]*\])?<std    # [1,3]<stderr>: from MPI
    """,
    re.VERBOSE,
)
# These count tasks, or the ranks of one host. Each is the rank where the line names no other.
_SLOT = regex(
    r"""
    (?<!\w)\[[a-z_]*(\d{1,6})\]:                        # [default3]: from torchrun's --tee
    | (?:^|[ ])(?:[a-z][\w.-]*:)?(\d{1,5}):(?:[ ]|$)    # 3: from srun --label, or node7:3:
    | [_ ]TP(\d{1,3})(?!\d)                             # (Worker_TP1 pid=411) from vLLM
    """,
    re.VERBOSE,
)
_PROCESS = regex(r"\((?:([\w.:<>() -]{1,80}?) )?pid=(\d+)|\bpid=(\d+)")
_SERVICE = regex(r"\((worker_\d+|raylet)|\b([A-Za-z][\w.-]*[-_]\d+) +\|")
_HOST = regex(
    r"""
    \b(?:ip|host|hostname)=([\w.-]+)                                # Ray, and records
    | \[pod/([\w.-]+)                                               # kubectl logs --prefix
    | (?::\d\d:|[+-]\d\d:?)\d\d[ ]([\w.-]+)[ ][\w./-]+(?:\[\d+\])?: # syslog
    | \]\[([\w.-]+):\d+\]<std                                       # Open MPI 5
    | (?:^|[ ])(\d{1,3}(?:\.\d{1,3}){3}|(?!rank)[a-z][\w.-]*\d|localhost):(?:\d+:)?(?:[ ]|$)  # pdsh
    """,
    re.VERBOSE,
)


class Writer(NamedTuple):
    """One process among those that share a log. `name` tells it from the others, and `program` is what it runs."""

    name: str
    rank: int | None = None
    host: str | None = None
    program: str | None = None

    @property
    def is_shared(self) -> bool:
        """Whether the tag names only a host, a task or a slot, whose lines several processes may print."""
        return not self.name.startswith(("rank ", "pid "))


@lru_cache(maxsize=16_384)
def writer_of(prefix: str) -> Writer | None:
    """None for a prefix that names nobody, such as a time."""
    rank, slot, host = (_found(pattern, prefix) for pattern in (_RANK, _SLOT, _HOST))
    process = _PROCESS.search(prefix)
    program = process[1] if process else None
    if rank is not None:
        return Writer(f"rank {int(rank)}", int(rank), host, program)
    on_host = f" on {host}" if host else ""
    if process:
        return Writer(f"pid {process[2] or process[3]}{on_host}", int(slot) if slot else None, host, program)
    if slot is not None:
        return Writer(f"task {int(slot)}{on_host}", int(slot), host)
    service = _found(_SERVICE, prefix)
    return Writer(name, None, host, service) if (name := service or host) else None


def _found(pattern: re.Pattern[str], text: str) -> str | None:
    found = pattern.search(text)
    return found[found.lastindex or 0] if found else None
