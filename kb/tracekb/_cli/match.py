"""`tracekb match`."""

import sys

import click

import tracekb
from tracekb._cli.options import echo_json, entries_option, json_option
from tracekb._diagnosis.report import report
from tracekb._knowledge import load_knowledge
from tracekb._pipeline import diagnose
from tracekb._reading.job import Job, job_of_paths
from tracekb._text.printable import plain
from tracekb._text.terminal import echo_lines, heading
from tracekb._text.urls import check_base_url


def job_of_arguments(paths: tuple[str, ...], exit_code: int | None) -> Job:
    """The files, and standard input where there are none or one is `-`."""
    files = [path for path in paths if path != "-"]
    if paths and len(files) == len(paths):
        return job_of_paths(files, exit_code)
    if not paths and (sys.stdin is None or sys.stdin.isatty()):
        if exit_code is None:
            raise tracekb.InputError("no log was given: name a file, or pipe one in (to paste, give - as the file)")
        return Job([], exit_code)
    if sys.stdin is None:
        raise tracekb.InputError("standard input is closed")
    return job_of_paths(files, exit_code, sys.stdin.buffer)


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@json_option
@click.option("--markdown", is_flag=True, help="Print a comment for an issue or a chat.")
@click.option("--base-url", metavar="URL", help="With --markdown: link to the entries of the service or site there.")
@click.option("--exit-code", type=int, metavar="N", help="The job's exit status, which the log may not show.")
@click.option("--all", "whole", is_flag=True, help="The long answer: why, how to confirm, every fix, other errors.")
@click.option("--here", is_flag=True, help="The job ran on this machine, from this folder, so look at it.")
@click.option("--python", metavar="PATH", help="With --here: the job's interpreter, if it is not the python on PATH.")
@click.option("--slurm", metavar="JOBID", help="Ask Slurm for this job's logs, state, exit code, memory and time.")
@click.option("--explain", is_flag=True, help="Say which signature hit, and why each entry ranks where it does.")
@click.option("--why-not", metavar="ID", help="With all that --explain says, say why this entry did not match.")
@entries_option
def match(
    paths: tuple[str, ...],
    as_json: bool,
    markdown: bool,
    base_url: str | None,
    exit_code: int | None,
    whole: bool,
    here: bool,
    python: str | None,
    slurm: str | None,
    explain: bool,
    why_not: str | None,
    folders: tuple[str, ...],
) -> None:
    """Diagnose one job from its files, a folder or standard input.

    The exit status is 0 if a failure was recognised, 1 if none was, and 2 on an error.
    """
    if as_json and markdown:
        raise click.UsageError("choose one of --json and --markdown")
    if why_not is not None and (as_json or markdown):
        raise click.UsageError("--why-not prints text, so it goes with neither --json nor --markdown")
    if python is not None and not here:
        raise tracekb.InputError("--python needs --here, as in: --here --python .venv/bin/python")
    base_url = base_url and check_base_url(base_url)
    knowledge, looks = load_knowledge(folders), []
    if here:
        from tracekb._machine.look import look_at
        from tracekb._machine.model import Machine

        looks.append(look_at(Machine.here(python), knowledge.entries))
    if slurm is None:
        job = job_of_arguments(paths, exit_code)
    else:
        from tracekb._slurm.job import job_of_record, with_record
        from tracekb._slurm.record import slurm_record_of

        job = job_of_record(record := slurm_record_of(slurm), paths, exit_code)
    if why_not is not None:
        from tracekb._authoring.why_not import held_in_memory, reasons_against

        if why_not not in knowledge.entries:
            raise tracekb.InputError(f"there is no entry {why_not}; is its folder given with --entries?")
        job = held_in_memory(job)
    diagnosis = diagnose(knowledge, job, looks=looks, parallel=True)
    if slurm is not None:
        diagnosis = with_record(diagnosis, record)
    if as_json:
        echo_json(diagnosis.to_dict())
    elif markdown:
        # As bytes, since Windows would write a redirected stream in its own code page.
        click.echo(diagnosis.to_markdown(base_url, whole=whole).encode(errors="replace"), nl=False)
    else:
        echo_lines(report(diagnosis, explain=explain or why_not is not None, whole=whole))
    if why_not is not None:
        reasons = reasons_against(knowledge, knowledge.entries[why_not], job, diagnosis)
        echo_lines(["", heading(f"Why not {why_not}"), *(f"  {plain(reason)}" for reason in reasons)])
    sys.exit(0 if diagnosis.verdict in ("cause", "symptom") else 1)
