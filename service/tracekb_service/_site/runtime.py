"""Packs Pyodide, the library and a base's entries into scripts, since a page on a disk may load nothing else."""

import base64
import gzip
import json
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from importlib.metadata import distribution
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from tracekb import KnowledgeBase, TracekbError
from tracekb._browser_export import entry_files, release_tables
from tracekb_service._pages.links import Form
from tracekb_service._pages.packaged import packaged_text, script_of

_PYODIDE_FILES = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip")
_LOCK_FILE = "pyodide-lock.json"
# Each runs without its compiled parts, and is also the name of its distribution.
_LIBRARIES = ("click", "jinja2", "markdown", "markupsafe", "packaging", "pygments", "rapidfuzz")
# A module in the page's Python, and the module of `in_browser` that takes its place.
_STAND_INS = {"ahocorasick_rs.py": "automaton.py", "nh3.py": "cleaner.py"}
_ENTRIES = "tracekb/entries/"
_NOT_FOR_A_PAGE = (".pyc", ".pyi", ".so", ".pyd", ".dll", ".js", ".mjs", ".css")


def runtime_script(base: KnowledgeBase, pyodide: Path, form: Form) -> str:
    """Holds Pyodide, the library's files, and Python's memory as it is once the library has given its first answers."""
    _check_pyodide(pyodide)
    try:
        parts = {name: (pyodide / name).read_bytes() for name in _PYODIDE_FILES}
        lock = {"info": json.loads((pyodide / _LOCK_FILE).read_bytes())["info"], "packages": {}}
        library = library_files(base)
    except OSError as error:
        raise TracekbError(f"{error.filename} cannot be read: {error.strerror}") from None
    except (ValueError, KeyError, TypeError):
        raise TracekbError(f"{pyodide / _LOCK_FILE} is not Pyodide's lock file") from None
    parts["library"] = b"".join(library.values())
    # The memory is only a cache: a page without it runs the same code, and takes longer to start.
    if shutil.which("node"):
        parts["memory"] = _memory_after_start(pyodide, library, form)
    runtime = {
        "form": form,
        "lock": lock,
        "sizes": _sizes(library),
        "worker": packaged_text("assets", "python.js") + packaged_text("assets", "worker.js"),
        "packed": {name: _base64(gzip.compress(data, 6, mtime=0)) for name, data in parts.items()},
    }
    return "// Holds Pyodide (MPL-2.0) and Python (PSF-2.0), unchanged.\n" + script_of("TRACEKB_RUNTIME", runtime)


def table_scripts() -> dict[str, str]:
    """A script for each release table, by the table's name. It hands the table to `library.js`."""
    return {
        name: f'library.tables.set("{name}", "{_base64(path.read_bytes())}");\n'
        for name, path in release_tables().items()
    }


def library_files(base: KnowledgeBase) -> dict[str, bytes]:
    """All that the page's Python may import or read, but for the release tables, by path."""
    return dict(sorted(dict(_library(base)).items()))


def _check_pyodide(folder: Path) -> None:
    for name in (*_PYODIDE_FILES, _LOCK_FILE):
        if not (folder / name).is_file():
            raise TracekbError(
                f"{folder} has no {name}, so it is not npm's pyodide package, version 314 or later; "
                "run `npm install pyodide@314` and name node_modules/pyodide"
            )


def _library(base: KnowledgeBase) -> Iterator[tuple[str, bytes]]:
    """A later file replaces an earlier one of the same path."""
    tables = set(release_tables().values())
    for package in ("tracekb", "tracekb_service", *_LIBRARIES):
        spec = find_spec(package)
        assert spec and spec.origin
        folder = Path(spec.origin).parent
        for path in folder.rglob("*"):
            name = path.relative_to(folder.parent).as_posix()
            if path.is_file() and not (path.suffix in _NOT_FOR_A_PAGE or path in tables or name.startswith(_ENTRIES)):
                yield name, path.read_bytes()
    for package in _LIBRARIES:
        for file in distribution(package).files or ():
            if file.name.startswith("LICENSE"):
                yield f"licenses/{package}/{file.name}", file.read_binary()
    # The package's own would import Flask.
    yield "tracekb_service/__init__.py", b""
    for name, module in _STAND_INS.items():
        yield name, files(__package__).joinpath("in_browser", module).read_bytes()
    for name, path in entry_files(base.entries):
        yield _ENTRIES + name, path.read_bytes()


def _memory_after_start(pyodide: Path, library: Mapping[str, bytes], form: Form) -> bytes:
    """Starting takes several times as long as Pyodide itself, so Node does it once, here, and not each page."""
    script = packaged_text("assets", "python.js") + files(__package__).joinpath("snapshot.mjs").read_text("utf-8")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "snapshot.mjs").write_text(script, encoding="utf-8")
        (folder / "sizes.json").write_text(json.dumps(_sizes(library)), encoding="utf-8")
        (folder / "library").write_bytes(b"".join(library.values()))
        try:
            command = ["node", "snapshot.mjs", str(pyodide.resolve()), form]
            subprocess.run(command, cwd=folder, check=True, stdin=subprocess.DEVNULL, capture_output=True)
        except subprocess.CalledProcessError as error:
            why = error.stderr.decode(errors="replace").strip().rpartition("\n")[2][:300]
            raise TracekbError(f"Node could not start the library in {pyodide}: {why}") from None
        return (folder / "memory").read_bytes()


def _sizes(library: Mapping[str, bytes]) -> list[tuple[str, int]]:
    return [(name, len(data)) for name, data in library.items()]


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
