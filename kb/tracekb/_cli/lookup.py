"""`tracekb search`, `show` and `list`."""

import sys

import click
from rapidfuzz import process

import tracekb
from tracekb._cli.options import echo_json, entries_option, json_option
from tracekb._text.printable import plain
from tracekb._text.terminal import dim, echo_lines, heading, prose


# Unknown options are words, so that `tracekb search -9` works.
@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("words", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(min=1), default=10, show_default=True, help="The most results to print.")
@json_option
@entries_option
def search(words: tuple[str, ...], limit: int, as_json: bool, folders: tuple[str, ...]) -> None:
    """Find entries by a few words or a pasted line. The exit status is 1 if there is none."""
    results = tracekb.load(*folders).search(" ".join(words), limit)
    if as_json:
        echo_json([result.to_dict() for result in results])
    elif results:
        echo_lines(line for r in results for line in (f"{heading(r.title)}  {dim(f'[{r.id}]')}", *prose(r.snippet)))
    else:
        click.echo("No entry fits these words. If you have the log, try: tracekb match FILE", err=True)
    sys.exit(0 if results else 1)


@click.command()
@click.argument("id_", metavar="ID")
@json_option
@entries_option
def show(id_: str, as_json: bool, folders: tuple[str, ...]) -> None:
    """Print one entry."""
    entries = tracekb.load(*folders).entries
    if id_ not in entries:
        near = process.extractOne(id_[:200], list(entries), score_cutoff=75)
        hint = f"did you mean {near[0]}?" if near else "`tracekb list` prints the ids"
        raise tracekb.InputError(f"there is no entry {id_!r}; {hint}")
    entry = entries[id_]
    if as_json:
        echo_json(entry.to_dict())
        return
    lines = [f"{heading(entry.title)}  {dim(f'[{entry.id}] {entry.role}, {entry.action}')}", *prose(entry.summary)]
    for name, text in entry.sections.items():
        lines += ["", heading(name), *prose(text)]
    if printed_in := entry.printed_in:
        lines += ["", heading("Where its messages were found")]
        lines += [line for message, releases in printed_in.items() for line in prose(f"- {releases}: `{message}`")]
    if entry.reproduced_with:
        lines += ["", dim("Reproduced with " + ", ".join(map(" ".join, entry.reproduced_with.items())))]
    echo_lines(lines)


@click.command("list")
@json_option
@entries_option
def list_(as_json: bool, folders: tuple[str, ...]) -> None:
    """List the entries."""
    entries = tracekb.load(*folders).entries.values()
    if as_json:
        echo_json([entry.to_brief_dict() for entry in entries])
        return
    size = max(len(entry.id) for entry in entries)
    echo_lines(plain(f"{entry.id:{size}}  {entry.role:8}  {entry.title}") for entry in entries)
