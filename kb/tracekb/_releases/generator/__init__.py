"""Writes the tables from the libraries' published files, without running their code. `make releases` runs it."""

from pathlib import Path

import click

cache_option = click.option(
    "--cache",
    type=click.Path(file_okay=False, path_type=Path),
    default=Path.home() / ".cache" / "tracekb-releases",
    show_default=True,
    help="Keeps the downloads and what was read from them, so that a later run adds only what is new.",
)
