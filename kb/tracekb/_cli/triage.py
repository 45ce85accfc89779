"""`tracekb triage`."""

import sys
from pathlib import Path

import click

import tracekb
from tracekb._cli.options import echo_json, entries_option, json_option
from tracekb._text.printable import plain
from tracekb._text.terminal import echo_lines
from tracekb._triage.dask import on_cluster
from tracekb._triage.groups import compared, read_baseline, report_of
from tracekb._triage.jobs import Task, jobs_in, knowledge_of, on_all_cores
from tracekb._triage.summary import as_markdown, as_text


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@json_option
@click.option("--markdown", is_flag=True, help="Print a report for a chat.")
@click.option("--html", metavar="FILE", help="Also write the report as one page, with plots.")
@click.option("--baseline", metavar="EARLIER.json", help="Mark what is new, and what has gone, since this --json.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, whose workers see the same paths.")
@entries_option
def triage(
    paths: tuple[str, ...],
    as_json: bool,
    markdown: bool,
    html: str | None,
    baseline: str | None,
    scheduler: str | None,
    folders: tuple[str, ...],
) -> None:
    """Diagnose many jobs and group them by failure.

    Each file is a job, and so is each file and subfolder inside a folder. A job that cannot be read is reported and
    the rest go on. The exit status is 2 only if none could be read.
    """
    if as_json and markdown:
        raise click.UsageError("choose one of --json and --markdown")
    earlier = None if baseline is None else read_baseline(baseline)
    if html is not None and (Path(html).is_dir() or not Path(html).parent.is_dir()):
        raise tracekb.InputError(f"{html} cannot be written: name a file in a folder that exists")
    version = knowledge_of(str(Path.cwd()), folders).version
    tasks = [Task(job, str(Path.cwd()), folders, version) for job in jobs_in(paths)]
    if not tasks:
        raise tracekb.InputError(f"there is no job in {', '.join(paths)}")
    outcomes = on_cluster(tasks, scheduler) if scheduler else on_all_cores(tasks)
    hidden = not sys.stderr.isatty()
    with click.progressbar(outcomes, len(tasks), "Reading jobs", hidden, show_pos=True, file=sys.stderr) as bar:
        result = report_of(bar)
    if earlier:
        result = compared(result, earlier)
    if as_json:
        echo_json(result)
    elif markdown:
        click.echo(as_markdown(result).encode(errors="replace"), nl=False)
    elif result["groups"]:
        echo_lines(as_text(result))
    if html is not None:
        from tracekb._triage.page import as_html

        Path(html).write_text(as_html(result), encoding="utf-8", errors="replace")
    for error in result["errors"]:
        problem = error["error"] if error["job"] in error["error"] else f"{error['job']}: {error['error']}"
        click.echo(f"tracekb: {plain(problem)}", err=True)
    sys.exit(0 if result["groups"] else 2)
