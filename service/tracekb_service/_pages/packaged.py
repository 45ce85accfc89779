"""The files that ship with the pages: styles, scripts and sample logs."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
SHARED_ASSETS = ("style.css", "icon.svg")
_SHARED_SCRIPTS = ("page.js", "logs.js", "box.js", "result.js", "paste.js")
SERVICE_SCRIPTS = (*_SHARED_SCRIPTS, "submit.js")
SITE_SCRIPTS = (*_SHARED_SCRIPTS, "data.js", "search.js", "offline.js")
# With Pyodide, for the page that has the paste box.
LIBRARY_SCRIPTS = (*SITE_SCRIPTS[:-1], "library.js", "offline.js")

_SAMPLE_TITLES = {
    "horovod": "Horovod on Spark",
    "killed": "Exit code -9",
    "end-of-sequence": "A TensorFlow warning",
    "silent-push": "A push that hangs",
}


@dataclass(frozen=True, slots=True)
class Sample:
    title: str
    log: str


@cache
def packaged_text(*path: str) -> str:
    return files(__package__).joinpath(*path).read_text(encoding="utf-8")


def samples() -> dict[str, Sample]:
    return {name: Sample(title, packaged_text("samples", f"{name}.log")) for name, title in _SAMPLE_TITLES.items()}


def script_of(name: str, data: object) -> str:
    """With every "<" escaped, no text can close the script element that a single file holds this in."""
    document = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return f"const {name} = {document};\n"
