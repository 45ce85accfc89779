"""The `tracekb` command. Each subcommand's module is imported only when it runs, so that `match` starts fast."""

import atexit
import gc
import io
import sys
from importlib import import_module
from typing import Any

import click

from tracekb import TracekbError, __version__
from tracekb._text.printable import plain
from tracekb._workers import GC_THRESHOLD

_MODULES = {
    "match": "match", "triage": "triage", "run": "run", "search": "lookup", "show": "lookup", "list": "lookup",
    "serve": "web", "build": "web", "new": "authoring", "check": "authoring",
}  # fmt: skip
_INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        # Loading and scanning make millions of objects and no cycle, so looking for cycles would only cost time.
        gc.set_threshold(GC_THRESHOLD)
        values = vars(import_module(f"{__name__}.{_MODULES[cmd_name]}")).values()
        return next(value for value in values if isinstance(value, click.Command) and value.name == cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)
        except BrokenPipeError:
            raise
        except (TracekbError, OSError, click.UsageError) as error:
            from tracekb._text.secrets import mask

            message = error.format_message() if isinstance(error, click.UsageError) else str(error)
            click.echo(f"tracekb: {plain(mask(message))}", err=True)
            ctx.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="tracekb", message="%(prog)s %(version)s")
def main() -> None:
    """Name the root cause of a failed job from its log."""
    # The last collection, at exit, would walk every entry.
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
