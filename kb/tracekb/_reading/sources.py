"""From one file's bytes to the logs in it. The content decides how it is read, never the name."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, NamedTuple

from tracekb._errors import InputError
from tracekb._reading.json_lines import with_records_as_text
from tracekb._reading.ledger import EmptyError, Ledger, UnreadableError
from tracekb._reading.own_output import is_own_report, without_own_reports
from tracekb._reading.streams import as_utf8, chunks_of, decompressed, peek

_NOT_LOGS = {
    "an image": rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\x00|MM\x00\*",
    "a PDF": rb"%PDF-\d",
    "an executable": rb"\x7fELF|MZ\x90\x00|[\xce\xcf]\xfa\xed\xfe|\xca\xfe\xba\xbe",
    "a pickle or a checkpoint": rb"\x80[\x02-\x05]",
    # The last is a zip whose first member has PyTorch's name and padding. It need not be held in memory.
    "a checkpoint": rb"\x89HDF\r\n|GGUF[\x01-\x09]\x00|...\x00{5}\{\"|PK\x03\x04.{26}[^/\x00]{0,255}/data\.pklFB",
    "a data file": rb"\x93NUMPY|PAR1\x15|SQLite format 3",
    "a 7z, RAR or LZ4 archive": rb"7z\xbc\xaf\x27\x1c|Rar!\x1a\x07|\x04\x22\x4d\x18",
}
_ZIP = rb"PK\x03\x04|PK\x05\x06"
_TAR = rb".{257}ustar(?:\x0000|  \x00)"
# A document may follow a few short lines: a code fence, a question, the command that printed it.
_JSON = rb'((?:[^\r\n]{0,300}+\r?\n?(?<=[\r\n])){0,5}?)\s*+(?:\[\s*+){0,2}\{\s*+"'
_NOTEBOOK = (
    rb'\s*\{\s*"(?:nbformat(?:_minor)?"\s*:\s*\d|(?:metadata|worksheets)".*"(?:nbformat|cell_type|kernelspec)"'
    rb'|cells"\s*:\s*\[\s*(?:\].*"nbformat"|\{.*"(?:cell_type|attachments|outputs)"))'
)
_BLANK = b" \t\r\n\0"


class Log(NamedTuple):
    """One log, as chunks of UTF-8 that are read once. A paste has no name."""

    name: str | None
    chunks: Iterable[bytes]


class Source(NamedTuple):
    """A file or a member. `label` stands for it in a message, and `file` is set if it can be read in any order.

    One that `is_found` lay in a folder or an archive, and is read only if it is a job's output.
    """

    name: str | None
    label: str
    chunks: Iterator[bytes]
    file: IO[bytes] | None = None
    layers: int = 0
    is_found: bool = False


def logs_in(source: Source, ledger: Ledger) -> Iterator[Log]:
    """Raises UnreadableError for a file that is empty, corrupt or of another kind."""
    ledger.check_layers(source.layers, source.label)
    head, chunks = peek(source.chunks)
    if unpacked := decompressed(head, chunks, source.label, ledger):
        yield from logs_in(source._replace(chunks=unpacked, file=None, layers=source.layers + 1), ledger)
        return
    for kind, magic in _NOT_LOGS.items():
        if re.match(magic, head, re.DOTALL):
            raise UnreadableError(source.label, f"is {kind}, not a log")
    if re.match(_ZIP, head) or re.match(_TAR, head, re.DOTALL):
        yield from _logs_in_archive(source._replace(chunks=chunks), head, ledger)
    else:
        text = as_utf8(head, _counted(chunks, source, ledger), source.label, ledger)
        yield from _logs_in_text(source._replace(chunks=text), ledger)


def passing_over(logs: Iterator[Log], label: str, ledger: Ledger, errors: type[InputError]) -> Iterator[Log]:
    """For a file that was found and not asked for: one of these errors costs only that file, and is a warning."""

    def warn(error: InputError, has_started: bool) -> None:
        is_own = isinstance(error, UnreadableError) and error.name == label
        reason = f"it {error.problem}" if isinstance(error, UnreadableError) and is_own else str(error)
        if not isinstance(error, EmptyError):
            ledger.warn(label, f"was not read{' to its end' if has_started else ''}: {reason}")

    has_started = has_failed = False

    def guarded(chunks: Iterable[bytes]) -> Iterator[bytes]:
        nonlocal has_failed
        try:
            yield from chunks
        except errors as error:
            has_failed = True
            warn(error, True)

    try:
        for log in logs:
            has_started = True
            yield Log(log.name, guarded(log.chunks))
            if has_failed:
                return
    except errors as error:
        warn(error, has_started)


def _counted(chunks: Iterator[bytes], source: Source, ledger: Ledger) -> Iterator[bytes]:
    for chunk in chunks:
        ledger.count_text(len(chunk), source.label, source.layers)
        yield chunk


def _logs_in_archive(source: Source, head: bytes, ledger: Ledger) -> Iterator[Log]:
    from tracekb._reading.archives import tar_members, zip_members

    prefix = f"{source.name}/" if source.name else ""
    if re.match(_ZIP, head):
        members = zip_members(source.file, source.chunks, source.label, prefix, ledger)
    else:
        members = tar_members(source.chunks, source.label, prefix, ledger)
    has_log = False
    for name, chunks in members:
        logs = logs_in(Source(name, name, chunks, layers=source.layers + 1, is_found=True), ledger)
        for log in passing_over(logs, name, ledger, UnreadableError):
            has_log = True
            yield log
    if not has_log:
        raise UnreadableError(source.label, "is an archive in which every file is empty, unreadable or not a log")


def _logs_in_text(source: Source, ledger: Ledger) -> Iterator[Log]:
    head, chunks = peek(source.chunks)
    if source.is_found:
        _check_is_output(source, head)
    if document := re.match(_JSON, head):
        from tracekb._reading.exports import export_lines, is_export

        lead_in, start = document[1], head[document.end(1) :]
        is_notebook = re.match(_NOTEBOOK, start, re.DOTALL)
        if is_notebook or is_export(start):
            chunks = chain([next(chunks)[len(lead_in) :]], chunks)
            if is_notebook:
                yield from _logs_in_notebook(source._replace(chunks=chunks), lead_in, ledger)
            else:
                yield Log(source.name, chain([lead_in], export_lines(chunks, source.label, ledger)))
            return
    blank_lines = 0
    for chunk in chunks:
        if chunk.strip(_BLANK):
            yield Log(
                source.name, with_records_as_text(without_own_reports(chain([b"\n" * blank_lines, chunk], chunks)))
            )
            return
        blank_lines += chunk.count(b"\n")
    raise EmptyError(source.label, "is empty")


def _check_is_output(source: Source, head: bytes) -> None:
    from tracekb._reading.members import kind_by_start

    if is_own_report(head):
        raise EmptyError(source.label, "is a report of tracekb's, not a log")
    if kind := kind_by_start(source.label, head):
        raise UnreadableError(source.label, f"is {kind}, not a log")


def _logs_in_notebook(source: Source, lead_in: bytes, ledger: Ledger) -> Iterator[Log]:
    from tracekb._reading.json_stream import BrokenJsonError, JsonStream
    from tracekb._reading.notebooks import cell_outputs

    has_output = False
    stream = JsonStream(source.chunks, source.label, ledger.max_cell)
    try:
        for number, output in cell_outputs(stream):
            has_output = True
            name = f"{source.name}:cell {number}" if source.name else f"cell {number}"
            yield Log(name, with_records_as_text(chunks_of(io.BytesIO(output), name)))
    except BrokenJsonError:
        if not has_output:
            raise UnreadableError(source.label, "is a notebook that is damaged or cut off") from None
        ledger.warn(source.label, "is a notebook that is damaged or cut off, and was read to its last whole cell")
    else:
        if re.sub(rb"```\w*", b"", lead_in).strip() or stream.next_mark() not in ("", "`"):
            ledger.warn(source.label, "has text around its notebook, which was not read")
    if not has_output:
        ledger.warn(source.label, "is a notebook with no saved output, and the source of its cells is not read")
        yield Log(source.name, [])
