"""Puts a built site in place: whole or not at all, and only over an earlier build."""

import glob
import re
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tracekb import TracekbError

# Lists the files of a build, so that the next one can tell them from files that someone else put there.
_MANIFEST = ".tracekb-site"
# Whatever a damaged manifest says, nothing outside the folder is removed.
_BUILT_NAME = re.compile(r"(?:(?:assets|entries|products|releases/names|tags)/)?\w[\w.-]*")
_STAGING = ".tracekb-build-"
_GENERATOR_TAG = b'<meta name="generator" content="tracekb">'


def check_target(out: Path, single_file: bool) -> None:
    """Refuses a place that holds anything but an earlier build."""
    with _reporting(out):
        if not out.exists():
            return
        if single_file:
            if not out.is_file():
                raise TracekbError(f"{out} is not a file; with --single-file, name one such as tracekb.html")
            with out.open("rb") as file:
                head = file.read(1024)
            if head and _GENERATOR_TAG not in head:
                raise TracekbError(f"{out} was not written by tracekb build; remove it or choose another name")
        elif not out.is_dir():
            raise TracekbError(f"{out} is not a folder; for one HTML file, add --single-file")
        elif not (out / _MANIFEST).is_file() and not all(path.name.startswith(_STAGING) for path in out.iterdir()):
            raise TracekbError(f"{out} is not empty and was not made by tracekb build; choose another folder")


def write_file(out: Path, text: str) -> None:
    with _reporting(out), _staging(out.resolve().parent, f"{_STAGING}{out.name[:50]}-") as staging:
        (staging / "new").write_bytes(text.encode())
        (staging / "new").replace(out.resolve())


def write_folder(out: Path, files: Mapping[str, str]) -> None:
    """Replaces the earlier build's files, and leaves any others, such as CNAME or .git.

    The folder itself stays, because it may be a mount point or someone's working directory.
    """
    files = {_MANIFEST: "".join(f"{name}\n" for name in sorted(files)), **files}
    with _reporting(out), _staging(out, _STAGING) as staging, ExitStack() as undo:

        def move(source: Path, target: Path) -> None:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
            undo.callback(target.rename, source)

        for name, text in files.items():
            (staging / "new" / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / "new" / name).write_bytes(text.encode())
        for name in dict.fromkeys([*files, *_built_earlier(out)]):
            if (out / name).is_file():
                move(out / name, staging / "old" / name)
            if name in files:
                move(staging / "new" / name, out / name)
        undo.pop_all()


def _built_earlier(out: Path) -> list[str]:
    if not (out / _MANIFEST).is_file():
        return []
    names = (out / _MANIFEST).read_text(encoding="utf-8", errors="replace").splitlines()
    return [name for name in names if _BUILT_NAME.fullmatch(name)]


@contextmanager
def _staging(folder: Path, prefix: str) -> Iterator[Path]:
    """A scratch folder on the same file system, so that moving a file out of it needs no space."""
    folder.mkdir(parents=True, exist_ok=True)
    # Only a build that was killed outright leaves one.
    for stale in folder.glob(f"{glob.escape(prefix)}*"):
        shutil.rmtree(stale, ignore_errors=True)
    with _signals_as_exits(), tempfile.TemporaryDirectory(prefix=prefix, dir=folder) as staging:
        yield Path(staging)


@contextmanager
def _signals_as_exits() -> Iterator[None]:
    """Lets a cancelled job or a closed terminal clean up as Ctrl+C does. A program's own handlers are left alone."""
    with ExitStack() as restore:
        for name in ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ():
            if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, lambda number, _frame: sys.exit(128 + number))
                restore.callback(signal.signal, number, signal.SIG_DFL)
        yield


@contextmanager
def _reporting(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TracekbError(f"cannot write {out}: {error.strerror}") from None
