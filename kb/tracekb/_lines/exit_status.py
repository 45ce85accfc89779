"""Reads how a process ended, however a launcher spells it: -9, 137, signal 9 and SIGKILL are one fact."""

from collections.abc import Iterator
from typing import NamedTuple

from tracekb._signals import (
    DESCRIPTIONS,
    SIGNALS,
    signal_of,
)
from tracekb._text.fold import finder_of
from tracekb._text.patterns import NamedPattern, regex

_STOPPED = ("ended", "finished", "failed", "stopped", "completed")
# The scan looks for these, folded; every rule below holds one of them.
ANCHORS = (
    "exit", "return code", "ret code", "return value", "return status", "execution code", "execution status", "signal",
    "with an error", "nonzero", "died", "crashed", "dumped status", "make", "wtermsig", "no longer running",
    *DESCRIPTIONS,
    *(f"{verb} {noun}" for verb in ("with", "returned", *_STOPPED) for noun in ("code", "status", "error", "rc")),
    *(f"sig{name.lower()}" for name in SIGNALS),
)  # fmt: skip
may_hold_status = finder_of(*ANCHORS)

_MARKS = r"""[\s"'`*:=(\[{<#]{0,8}"""
_CODE = r"(?P<code>0x[0-9a-f]{8}|-?\d{1,10})(?![\w%/]|[.,:-]\d)"
_NAME = rf"sig(?P<name>{'|'.join(SIGNALS).lower()})(?!\w)"
_ENDED = r"(?:exit(?:ed|s|ing)?|died|terminated|killed|crashed|quit|no longer running)"
_PROCESS = r"(?:process|command|container|worker|job|task|child|runner|script|program|kernel|replica|pod|executor)"
_RECEIVED = rf"(?:{_ENDED}|receive[ds]?|caught|got|interrupted|stopped|aborted|ended|failed|fatal|due to|shut ?down)"


# Patterns run on lower-cased text. Each names a `code`, a signal's `number`, its `name` or its `description`.
RULES = (
    NamedPattern(
        "named code",
        rf"(?:exit|return|ret|execution)[\s_-]?(?:code|status|value)s?(?: of the \w+)?(?: (?:is|was|are|of))?"
        rf"{_MARKS}(?:sig[a-z]{{3,4}}\()?{_CODE}",
        "failed (exitcode: -9) local_rank: 0",
    ),
    NamedPattern(
        "ended with",
        rf"\b(?:{_ENDED}|non-?zero)"
        r"(?: (?:unexpectedly|abnormally|with|an?|non-?zero|error|exit|status|code|of)\b[:,]?){0,8}"
        rf"{_MARKS}(?<=[\s:=(\[\"'`*]){_CODE}(?! (?:processes|workers|tasks|times|seconds|minutes|days|hours|of)\b)",
        "app_1 exited with code 137",
    ),
    NamedPattern(
        "process failed with",
        rf"{_PROCESS}\b[^\n]{{0,200}}?\b(?:failed|finished|ended|stopped|completed|returned)"
        rf"(?: with)?(?: an?)?(?: non-?zero)?(?: error| status| code){{1,2}}{_MARKS}{_CODE}",
        "Command 'train' failed with status 137",
    ),
    NamedPattern("field", rf"\b(?:{'|'.join(_STOPPED)}),? (?:with )?(?:status|rc)={_CODE}", "job ended, status=137"),
    NamedPattern("make", rf"\*\*\* \[[^\n]{{1,200}}\] error {_CODE}", "make: *** [all] Error 137"),
    NamedPattern(
        "signal by number",
        rf"(?:\b{_RECEIVED}\b[^\n.]{{0,40}}?|[:(\[,]\s?|^)\bsignal(?: number)?"
        rf"{_MARKS}(?P<number>\d{{1,2}})(?![\w%]|[.,]\d)",
        "rank 0 exited on signal 9 (Killed).",
    ),
    NamedPattern(
        "signal by name",
        rf"(?:\b{_RECEIVED}\b"
        r"(?: (?:with|by|on|from|an?|the|unexpectedly|unexpected|fatal|external|death|signal|due to)){0,6}"
        rf"|exit[\s_]?(?:code|status)s?(?: of the workers are)?|signal[:=]){_MARKS}(?:signals\.)?{_NAME}",
        "died with <Signals.SIGKILL: 9>.",
    ),
    NamedPattern(
        "signal announced",
        rf"(?:^\W{{0,4}}|\*\*\* |\[signal |# +){_NAME}(?=: | ?\(| received| at | code=|\W*$)",
        "*** SIGKILL received at time=1700000000 ***",
    ),
    NamedPattern(
        "signal described",
        rf"\bsignal{_MARKS}(?<=[\s:(\"'])(?P<description>{'|'.join(DESCRIPTIONS)})\b",
        "is killed by signal: Killed.",
    ),
    NamedPattern(
        "shell's job report",
        r"(?:^\s*\[\d+\][+-]? +(?:[+-] +)?(?:\d+ +)?|^ *(?:\+ )?\d{3,7} (?=[a-z ]+?  +\S)"
        r"|: line \d+: +\d+ +|^zsh: |: tasks? [\d,-]+: )"
        rf"(?P<description>{'|'.join(DESCRIPTIONS)})\b",
        "[2]+  Killed                  ./main",
    ),
    NamedPattern(
        "systemd", r"\bstatus=(?P<number>\d\d?)/(?:kill|segv|abrt|ill|bus|term|hup)\b", "code=killed, status=9/KILL"
    ),
    NamedPattern("wait status", r"\bwtermsig[ :=]{1,2}(?P<number>\d\d?)\b", "_job_complete: JobId=7 WTERMSIG 9"),
    NamedPattern(
        "supervisor",
        rf"(?:\bwas sent |\bnegsignal\.|(?:^|with )<signals\.){_NAME}",
        "Worker (pid:12) was sent SIGKILL!",
    ),
)
# Most rules start with no literal, and are slow. Each is tried only on a line that holds one of its words, or
# else a signal's name.
_WORDS = {
    "named code": ("code", "status", "value"),
    "ended with": ("exit", "died", "terminated", "killed", "crashed", "quit", "no longer", "zero"),
    "process failed with": (" error", " status", " code"),
    "field": ("status=", "rc="),
    "make": ("*** [",),
    "signal by number": ("signal",),
    "shell's job report": tuple(DESCRIPTIONS),
    "systemd": ("status=",),
    "signal described": ("signal",),
    "wait status": ("wtermsig",),
}
_NAMES = tuple(f"sig{name.lower()}" for name in SIGNALS)
_COMPILED = [(_WORDS.get(rule.name, _NAMES), regex(rule.pattern)) for rule in RULES]
# A launcher that says what it will send, or handle, reports no death.
INTENT = (
    r"\b(?:send(?:ing|s)?|will|would|should|if|handlers?|regist\w+|install\w*|ignor\w+|expect\w*|forward\w*)\b[^.]*$"
)
_INTENT = regex(INTENT)
_INTENT_REACH = 40


class Status(NamedTuple):
    """An ending that a line reports. `code` is None where only a signal is named."""

    start: int
    end: int
    code: int | None
    signal: int | None


def statuses(lowered: str) -> Iterator[Status]:
    """Every ending that a lower-cased line reports."""
    for words, pattern in _COMPILED:
        for found in pattern.finditer(lowered) if any(map(lowered.__contains__, words)) else ():
            if _INTENT.search(lowered, max(0, found.start() - _INTENT_REACH), found.start()):
                continue
            kind = found.lastgroup or ""
            value = found[kind]
            if kind == "code":
                code = int(value, 16 if value.startswith("0x") else 10)
                yield Status(*found.span(), code, signal_of(code))
            elif kind == "number":
                yield Status(*found.span(), None, int(value))
            else:
                yield Status(*found.span(), None, SIGNALS.get(value.upper()) or DESCRIPTIONS[value])
