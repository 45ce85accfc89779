"""`tracekb run`."""

import os
import re
import signal
from collections.abc import Collection, Mapping
from itertools import count
from pathlib import Path

import click

from tracekb import Entry, InputError
from tracekb._cli.options import entries_option
from tracekb._run.reporter import Reporter, tell
from tracekb._run.retry import Retries

# What a shell returns for a command that is not there, and for one that cannot be run.
_NOT_FOUND, _NOT_RUNNABLE = 127, 126
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED, metavar="-- COMMAND...")
@click.option("--json", metavar="FILE", help="If the job fails or stalls, write the diagnosis to FILE, as JSON.")
@click.option("--comment", metavar="FILE", help="If it fails or stalls, append the diagnosis to FILE, as Markdown.")
@click.option("--retries", metavar="N", help="Start the job again, up to N times, if its cause may pass.")
@click.option("--retry-on", metavar="ID", multiple=True, help="With --retries: also for this cause. May be repeated.")
@click.option("--retry-pause", metavar="DURATION", default="5s", help="The first pause, 5s by default. It doubles.")
@click.option("--stall", metavar="DURATION", help="Report the job if it prints nothing for this long: 90s, 10m, 2h.")
@click.option("--stall-signal", metavar="NAME", help="With --stall: also end the job, with this signal, such as TERM.")
@entries_option
def run(
    command: tuple[str, ...],
    json: str | None,
    comment: str | None,
    retries: str | None,
    retry_on: tuple[str, ...],
    retry_pause: str,
    stall: str | None,
    stall_signal: str | None,
    folders: tuple[str, ...],
) -> None:
    """Run a job, and diagnose it on standard error if it fails.

    Its input, output, signals and exit status pass through unchanged.
    """
    if os.name != "posix":
        raise InputError("`tracekb run` needs Linux or macOS; pipe the job's output into `tracekb match` instead")
    from tracekb._run.attempt import Attempt, RunPlan
    from tracekb._run.supervisor import CannotWatchError, Supervisor, become, exit_like

    if stall is None and stall_signal is not None:
        raise InputError("--stall-signal needs --stall, as in: --stall 10m --stall-signal TERM")
    if retries is None and retry_on:
        raise InputError(f"--retry-on needs --retries, as in: --retries 3 --retry-on {retry_on[0]}")
    _check_writable(json)
    seconds = None if stall is None else _duration("--stall", stall)
    plan = RunPlan(command, folders, seconds, _signal(stall_signal), Reporter(comment, json))
    if retry_on:
        _check_causes(retry_on, plan.knowledge.entries)
    policy, supervisor = Retries(_number(retries), retry_on, _duration("--retry-pause", retry_pause)), Supervisor()
    for number in count(1):
        attempt = Attempt(plan, number)
        try:
            try:
                attempt.run(supervisor)
            except CannotWatchError as error:
                tell(f"the job runs unwatched: {error}")
                become(command)
        except OSError as error:
            tell(f"{command[0]} cannot be run: {error.strerror}")
            exit_like(_NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE)
        if not (policy.most and attempt.diagnosis):
            break
        objection = "it was told to stop" if supervisor.is_told_to_stop() else policy.objection(attempt.diagnosis)
        if objection:
            tell(f"the job is not started again: {objection}")
            break
        attempt.save(is_last=False)
        tell(f"retry {policy.used} of {policy.most} starts in {policy.pause:g} s")
        if supervisor.is_told_to_stop(within=policy.pause):
            break
    attempt.save(is_last=True)
    exit_like(attempt.status)


def _check_writable(name: str | None) -> None:
    """Better to hear of it now than after three days of training."""
    if name is not None:
        path = Path(name)
        if path.is_dir() or not (os.access(path, os.W_OK) if path.exists() else _is_writable_folder(path.parent)):
            raise InputError(f"--json takes a file in a folder that exists and can be written, and not {name!r}")


def _is_writable_folder(folder: Path) -> bool:
    return folder.is_dir() and os.access(folder, os.W_OK)


def _check_causes(ids: Collection[str], entries: Mapping[str, Entry]) -> None:
    for id_ in ids:
        if id_ not in entries:
            raise InputError(f"--retry-on takes an entry's id, and there is no {id_!r}; `tracekb search` finds them")
        if entries[id_].plain_bug or entries[id_].role != "cause":
            kind = "a bug" if entries[id_].plain_bug else f"a {entries[id_].role} error"
            raise InputError(f"--retry-on takes a cause that may pass, and {id_} is {kind}")


def _number(text: str | None) -> int:
    if text is not None and not re.fullmatch(r"[0-9]{1,9}", text):
        raise InputError(f"--retries takes a whole number such as 3, and not {text!r}")
    return int(text or 0)


def _duration(option: str, text: str) -> float:
    found = re.fullmatch(r"(\d{1,9}(?:\.\d{1,9})?)([smhd]?)", text)
    if found is None or not float(found[1]):
        raise InputError(f"{option} takes a duration such as 90s, 10m or 2h, and not {text!r}")
    return float(found[1]) * _SECONDS[found[2] or "s"]


def _signal(name: str | None) -> signal.Signals | None:
    if name is None:
        return None
    try:
        return (
            signal.Signals(int(name)) if name.isdecimal() else signal.Signals["SIG" + name.upper().removeprefix("SIG")]
        )
    except (KeyError, ValueError):
        raise InputError(f"--stall-signal takes a signal's name such as TERM or KILL, and not {name!r}") from None
