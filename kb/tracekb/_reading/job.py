"""A job as the pipeline takes it, and the ways to make one."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple

from tracekb._errors import InputError
from tracekb._folders import identity, natural_order, walk
from tracekb._reading.json_lines import with_records_as_text
from tracekb._reading.ledger import EmptyError, Ledger, UnreadableError
from tracekb._reading.sources import Log as Log
from tracekb._reading.sources import Source, logs_in, passing_over
from tracekb._reading.streams import chunks_of


@dataclass(slots=True)
class Job:
    """All that is known of one job. Its logs are read one after another, each to its end.

    `facts` are sentences about it that stand in no log, such as a cgroup's count of kills. `warnings` gains a
    sentence for each thing that was not read in full, and is complete once the logs have been read.
    """

    logs: Iterable[Log]
    exit_code: int | None = None
    facts: Sequence[str] = ()
    warnings: list[str] = field(default_factory=list)


class _File(NamedTuple):
    """One that `is_named` was asked for, so failing to read it is an error. Any other was found in a folder."""

    label: str
    logs: Iterator[Log]
    is_named: bool = True


def job_in_memory(
    log: str | bytes | Mapping[str, str | bytes] | BaseException,
    exit_code: int | None = None,
    max_size: int | None = None,
) -> Job:
    """A paste, a file's bytes, several of them by name, or a live exception."""
    if isinstance(log, BaseException):
        import traceback

        log = "".join(traceback.format_exception(log))
    ledger = Ledger(max_size)
    contents = list(log.items()) if isinstance(log, Mapping) else [(None, log)]
    files = [_File(name or "the input", _logs_in_memory(name, content, ledger)) for name, content in contents]
    return Job(_logs_of(files, [file.label for file in files], exit_code, ledger), exit_code, warnings=ledger.warnings)


def texts_of(log: str | bytes | Mapping[str, str | bytes], max_size: int | None = None) -> dict[str | None, bytes]:
    """What the matcher is given, by each log's `source`. Line feeds part the lines that a diagnosis numbers."""
    return {name: b"".join(chunks) for name, chunks in job_in_memory(log, None, max_size).logs}


def job_of_excerpt(text: str) -> Job:
    """A short text that need not look like a log: a search query, an entry's example. It is never refused."""
    return Job([Log(None, with_records_as_text([text.encode(errors="replace")]))])


def job_of_paths(
    paths: Sequence[str], exit_code: int | None = None, stream: IO[bytes] | None = None, found: Sequence[str] = ()
) -> Job:
    """Files and folders, and then standard input if it is given as `stream`. `found` files count as a folder's do."""
    if not paths and not found and stream is None:
        raise InputError("no file was given")
    ledger = Ledger()

    def files() -> Iterator[_File]:
        for path, is_named in _files_among(paths, found, ledger):
            yield _File(_valid(path), _logs_in_file(path, is_named, ledger), is_named)
        if stream:
            yield _File(piped[0], logs_in(Source(None, piped[0], chunks_of(stream, piped[0])), ledger))

    piped = ["standard input"] if stream else []
    return Job(_logs_of(files(), [*paths, *piped], exit_code, ledger), exit_code, warnings=ledger.warnings)


def _logs_of(files: Iterable[_File], given: Sequence[str], exit_code: int | None, ledger: Ledger) -> Iterator[Log]:
    """With an exit code there need be no log."""
    has_log = False
    for label, logs, is_named in files:
        ledger.start_file()
        try:
            for log in logs if is_named else passing_over(logs, label, ledger, InputError):
                has_log = True
                yield log
        except EmptyError:
            if len(given) == 1 and exit_code is None:
                raise
    if not has_log and exit_code is None:
        why = ledger.warnings[0].rstrip(".") if ledger.warnings else "every file is empty or of another kind"
        raise InputError(f"there is no log in {', '.join(given) or 'the input'}: {why}")
    ledger.close()


def _logs_in_memory(name: str | None, content: object, ledger: Ledger) -> Iterator[Log]:
    if not isinstance(content, str | bytes | bytearray | memoryview):
        raise InputError(f"the log must be str or bytes, not {type(content).__name__}")
    file = io.BytesIO(content.encode(errors="replace") if isinstance(content, str) else content)
    name = name and _valid(name)
    yield from logs_in(Source(name, name or "the input", chunks_of(file, ""), file), ledger)


def _logs_in_file(path: str, is_named: bool, ledger: Ledger) -> Iterator[Log]:
    name = _valid(path)
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise UnreadableError(name, f"cannot be read: {error.strerror or error}") from None
    except ValueError as error:
        raise UnreadableError(repr(path), f"cannot be read: {error}") from None
    with file:
        source = Source(name, name, chunks_of(file, name), file if file.seekable() else None, is_found=not is_named)
        yield from logs_in(source, ledger)


def _files_among(paths: Sequence[str], found: Sequence[str], ledger: Ledger) -> list[tuple[str, bool]]:
    """Each file once, under a name that is no link if it has one, and whether it was named."""
    files: dict[object, tuple[str, bool]] = {identity(name): (name, False) for name in found}
    for path in paths:
        is_named = not os.path.isdir(path)  # noqa: PTH112
        for name in [path] if is_named else _files_in(path, ledger):
            key = identity(name)
            if key not in files or os.path.islink(files[key][0]):  # noqa: PTH114
                files[key] = name, is_named
    return list(files.values())


def _files_in(folder: str, ledger: Ledger) -> list[str]:
    from tracekb._reading.members import is_wanted, repeated_steps, start_of

    listing = walk(folder)
    for error in listing.errors:
        ledger.pass_over(_valid(str(error.filename)), f"cannot be listed: {error.strerror}")
    files = {}
    for path in sorted((*listing.files, *listing.hidden), key=lambda path: natural_order(str(path))):
        if not is_wanted(path.name, _valid(str(path)), ledger):
            continue
        # Opening a named pipe would wait for a writer.
        if os.path.isfile(path):  # noqa: PTH113
            files[path.as_posix()] = str(path)
        else:
            ledger.pass_over(_valid(str(path)), "is a broken link, or no regular file")
    repeated = repeated_steps(files, start_of)
    return [name for path, name in files.items() if path not in repeated]


def _valid(name: str) -> str:
    """A file's name need not be valid UTF-8, and JSON must be."""
    return name.encode(errors="replace").decode()
