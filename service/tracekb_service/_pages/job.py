"""The job in the paste box, as the matcher takes it and as its text is shown back."""

import io
import re
import tarfile
from collections import defaultdict
from collections.abc import Callable, Mapping
from itertools import islice
from typing import Any

from tracekb import Diagnosis
from tracekb._reading.job import texts_of
from tracekb._text.secrets import mask

# One log, or a job's files by name.
Logs = bytes | Mapping[str, bytes]
Diagnose = Callable[[Logs], Diagnosis]

# The name under which the page's script sends the text area, beside the files.
PASTED = "Pasted log"
# The static site holds a job in memory several times over.
OFFLINE_MAX_BYTES = 32 * 2**20
# About two screens to each side of a line.
LINES_AROUND = 60
# Masking a whole log would take seconds. This reaches the start of a private key that 32 ranks print at once.
MASKED_AROUND = 2_000
# A browser takes seconds to lay out a line of megabytes.
MAX_LINE_LENGTH = 20_000
# Of a line that a progress bar drew again and again, only the last drawings matter.
MAX_DRAWINGS = 4

_COLOUR = re.compile(r"\x1b\[[\d;?]*[A-Za-z]|\0")
_BAR = re.compile(r"\d%\||it/s|s/it|[ms]s?/step|ETA")


def job_of(sent: Logs) -> Logs:
    """A paste alone has no name. A dropped folder becomes an archive, whose scripts and checkpoints are passed over."""
    if isinstance(sent, bytes):
        return sent
    named = {name: data for name, data in sent.items() if name != PASTED or data.strip()}
    if named.keys() <= {PASTED}:
        return named.get(PASTED, b"")
    files: dict[str, bytes] = {}
    folders: dict[str, dict[str, bytes]] = defaultdict(dict)
    for name, data in named.items():
        folder, _, inner = name.partition("/")
        if folder and inner and folder not in named:
            folders[folder][inner] = data
        else:
            files[name] = data
    return files | {name: _archive(members) for name, members in folders.items()}


def _archive(members: Mapping[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def masked_lines(text: bytes, first: int, last: int) -> list[str]:
    """Lines `first` to `last`, counted from 1. They are masked with those around them, which can give a secret away."""
    start = max(1, first - MASKED_AROUND)
    window = b"".join(islice(io.BytesIO(text), start - 1, last + MASKED_AROUND)).decode(errors="replace")
    return mask(_COLOUR.sub("", window)).split("\n")[first - start : last - start + 1]


def last_drawings(line: str) -> str:
    """The line without the earlier drawings of its progress bar. Other text between carriage returns stays."""
    rows = line.rstrip("\r").split("\r")
    return "\r".join([*(row for row in rows[:-MAX_DRAWINGS] if not _BAR.search(row)), *rows[-MAX_DRAWINGS:]])


def diagnosis_of(sent: Logs, diagnose: Diagnose) -> Diagnosis:
    return diagnose(job_of(sent))


def lines_around(source: str, number: int, max_size: int, sent: Logs, _: Diagnose) -> dict[str, Any]:
    """The masked `lines` around one that a diagnosis names, as [number, text] pairs. A paste's `source` is empty."""
    texts = {mask(name or ""): text for name, text in texts_of(job_of(sent), max_size).items()}
    first = max(1, number - LINES_AROUND)
    lines = masked_lines(texts.get(mask(source), b"").rstrip(), first, number + LINES_AROUND)
    return {"lines": [[at, _shortened(last_drawings(line))] for at, line in enumerate(lines, first)]}


def _shortened(line: str) -> str:
    half = MAX_LINE_LENGTH // 2
    return line if len(line) <= MAX_LINE_LENGTH else f"{line[:half]} … {line[-half:]}"
