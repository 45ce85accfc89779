import gc
import sys
import warnings
from pathlib import Path

import click

from tracekb._releases import store
from tracekb._releases.generator import archives, cache_option, index, merge, pruning, writing
from tracekb._releases.libraries import PACKAGES
from tracekb._tracebacks import owners

# Python parses no syntax that is newer than itself, and NumPy's stubs have type parameters with defaults.
NEWEST_SYNTAX = (3, 13)


@click.command()
@cache_option
def main(cache: Path) -> None:
    """Rewrite the tables of library releases."""
    if sys.version_info < NEWEST_SYNTAX:
        raise click.ClickException("The libraries' newest sources need a .venv of Python 3.13 or later.")
    # Parsing makes millions of objects and no cycles, and old sources are full of invalid escapes.
    gc.disable()
    warnings.simplefilter("ignore")
    (store.FOLDER / "names").mkdir(parents=True, exist_ok=True)
    table = merge.new_table()
    uses, contents = {}, []
    for distribution, package in PACKAGES.items():
        releases = index.download(distribution, cache / distribution)
        sources = archives.read(package, releases, cache / f"{distribution}.digests")
        writing.write_releases(store.FOLDER, distribution, releases, sources.metadata)
        own = merge.merge(sources)
        pruning.prune(own)
        table.update(own)
        uses[distribution] = merge.uses_of(sources)
        contents.append(writing.contents_line(package, sources))
        click.echo(f"{distribution}: {len(releases)} releases, to {releases[-1].version}")
    for distribution, used in uses.items():
        merge.add_uses(table, distribution, used)
    writing.write_names(store.FOLDER, table)
    owners.CONTENTS.write_text("".join(contents), encoding="utf-8")


main()
