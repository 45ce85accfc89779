"""Whom a line is from or about: the rank and the host of its writer, or else those that its own words name."""

import re
from functools import lru_cache

from tracekb._lines.accounting import FAILING_STATES
from tracekb._logs.window import Line
from tracekb._text.patterns import regex

# "Rank" is also said of matrices and adapters ("LoRA rank 48"), so only some words may stand before a process's.
_RANK = regex(
    r"""(?ix)
    (?: (?<![a-z_])(?<![a-z][ ]) | \b(?:on|from|for|by|process|global|noticed|info|warn|warning|error)[ ] )
        rank[ =:_-]{0,2}(\d{1,6})\b
    | local_rank:[ ](\d{1,6})\b
    | process[ ](\d{1,4})[ ]terminated
    | ^\[[^\]]{0,40}[ ]TP(\d{1,3})\b            # [10:00:05 TP2] from SGLang
    """
)
_MAY_NAME_RANK = regex(r"ank|ANK|terminated| TP")
_HOST = regex(
    r"""
    ^\[?([A-Za-z][\w.-]*):\d+[:\]]                      # gpu-a:911:988 from NCCL, or [gpu-a:911] from MPI
    | ^\[([a-z][a-z-]*\d[\w.-]*)[\] ]                   # [node7]
    | \bon[ ](?:node|host)[ ]([\w.-]*\w)
    | \b(?:host|hostname|node)[ ]?[=:][ ]?([\w.-]*\w)
    | srun:[ ]error:[ ]([\w.-]+):[ ]task
    | [ ]ON[ ]([\w.-]+)[ ]CANCELLED
    """,
    re.VERBOSE,
)
_SUPERVISOR = regex(
    rf"""
    slurmstepd | srun:[ ] | \*\*\*[ ](?:JOB|STEP)[ ] | PBS:[ ]job | TERM_[A-Z]+    # a scheduler
    | :[ ]line[ ]\d+:[ ]+\d+[ ]                                                 # run.sh: line 9: 4100 Killed
    | ^\W*(?:Killed|Terminated|Aborted|Segmentation[ ]fault|Bus[ ]error)(?:[ ]\(core[ ]dumped\))?\W*$
    | ^\s*\d\S*[\s|](?:.*[\s|])?(?:{"|".join(state[:9] for state in FAILING_STATES)})  # a row of sacct
    """,
    re.VERBOSE,
)
_SOURCE_FILES = (".py", ".cc", ".cpp", ".cu", ".c", ".h", ".go")
# Further into a line, a rank or a host is more often a peer's.
_REACH = 200


@lru_cache(maxsize=1024)
def is_supervisors(text: str) -> bool:
    """Whether a shell or a scheduler printed the line, about a process that it ran."""
    return _SUPERVISOR.search(text, 0, _REACH) is not None


def rank_of(line: Line) -> int | None:
    return line.writer.rank if line.writer and line.writer.rank is not None else rank_named(line.text)


def rank_named(text: str) -> int | None:
    found = _RANK.search(text, 0, _REACH) if _MAY_NAME_RANK.search(text, 0, _REACH) else None
    return int(found[found.lastindex or 0]) if found else None


def host_of(line: Line) -> str | None:
    if line.writer and line.writer.host:
        return line.writer.host
    found = _HOST.search(line.text, 0, _REACH)
    host = found[found.lastindex or 0] if found else None
    return None if host is None or host.endswith(_SOURCE_FILES) else host
