"""Lists the surface that the docs show, one fact a line. At a release: python tests/surface.py > tests/released.txt"""

import inspect
import json
import re
import subprocess
import tempfile
from pathlib import Path

import click

import tracekb
import tracekb_service
from command import COMMAND
from tracekb._cli import main

# These fill every list of the diagnosis between them.
LOGS = (
    "RuntimeError: can't start new thread",
    "RuntimeError: the acme ledger wants no docker image push",
    "KeyError: 'a'\nstep 1 loss 0.3\nstep 2 loss 0.2\nstep 3 loss 0.1\n",
)


def arguments(name, function):
    """A positional argument keeps its place, and an optional one its default."""
    yield f"python {name}"
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if not parameter.name.startswith("_"):
            where = "keyword" if parameter.kind is parameter.KEYWORD_ONLY else place
            yield f"python {name} takes {where} {parameter.replace(annotation=parameter.empty)}"
    required = [p.name for p in inspect.signature(function).parameters.values() if p.default is p.empty]
    yield f"python {name} needs {', '.join(required) or 'nothing'}"


def python_names():
    docs = Path(tracekb.__file__).parents[2] / "docs"
    spans = re.findall(r"`[^`\n]+`", (docs / "reference.md").read_text())
    documented = set(re.findall(r"\w+", " ".join(spans)))
    for package in (tracekb, tracekb_service):
        for name in package.__all__:
            value, name = getattr(package, name), f"{package.__name__}.{name}"
            yield f"python {name}"
            members = vars(value) if inspect.isclass(value) else {"": value}
            for member, item in members.items():
                if not member or (not member.startswith("_") and member in documented):
                    full = f"{name}.{member}".rstrip(".")
                    yield from arguments(full, item) if inspect.isfunction(item) else [f"python {full}"]


def flags():
    context = click.Context(main)
    for name in main.list_commands(context):
        for parameter in main.get_command(context, name).params:
            spellings = (
                parameter.opts + parameter.secondary_opts if isinstance(parameter, click.Option) else ["ARGUMENT"]
            )
            yield from (f"command {name} {spelling}" for spelling in spellings)


def routes():
    for rule in tracekb_service.create_app().url_map.iter_rules():
        yield from (f"route {method} {rule.rule}" for method in rule.methods - {"HEAD", "OPTIONS"})


def fields(name, value):
    if isinstance(value, list):
        for item in value:
            yield from fields(name, item)
    elif isinstance(value, dict) and not name.endswith(("values", "sections", "reproduced_with")):
        for key, item in value.items():
            yield f"json {name}.{key}"
            yield from fields(f"{name}.{key}", item)


def json_fields():
    client = tracekb_service.create_app().test_client()
    for log in LOGS:
        yield from fields("diagnosis", client.post("/api/v1/match", data=log).json)
    for route in ("/api/v1/search?q=thread", "/api/v1/entries", "/api/v1/entries/thread-limit", "/healthz"):
        yield from fields(route, client.get(route).json)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job.log").write_text(LOGS[0])
        Path(folder, "broken.md").touch()
        Path(folder, "plot.png").write_bytes(b"\x89PNG\r\n")
        for command in ("triage", "check"):
            yield from fields(
                command, json.loads(subprocess.run([COMMAND, command, "--json", folder], capture_output=True).stdout)
            )


def surface():
    return {*python_names(), *flags(), *routes(), *json_fields(), *(f"entry {id_}" for id_ in tracekb.load().entries)}


if __name__ == "__main__":
    print(*sorted(surface()), sep="\n")
