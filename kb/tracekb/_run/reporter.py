"""Where `tracekb run` puts what it has to say: on standard error, and in the files that it was given."""

import contextlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tracekb._diagnosis.model import Diagnosis
from tracekb._diagnosis.report import report
from tracekb._reading.own_output import CLOSING, OPENING
from tracekb._text.printable import plain
from tracekb._text.secrets import mask
from tracekb._text.terminal import dim, echo_lines


class Reporter(NamedTuple):
    """The files for `--comment` and `--json`. One that cannot be written costs nothing else."""

    comment: str | None = None
    json: str | None = None

    def show(self, what: str, diagnosis: Diagnosis, remarks: Sequence[str] = ()) -> None:
        """`what` is what the job did. The first and the last line let a later `match` pass over all between them."""
        _print(["", f"{OPENING}{what}", *report(diagnosis), *map(_line, remarks), dim(CLOSING)])

    def add_comment(self, diagnosis: Diagnosis) -> None:
        _write(self.comment, "a", diagnosis.to_markdown())

    def save(self, diagnosis: Diagnosis, has_stalled: bool, status: int | None, tries: int) -> None:
        """A job that is still running has no status."""
        run = {"ending": "stalled" if has_stalled else "failed", "exit_code": status, "tries": tries}
        _write(self.json, "w", json.dumps({**diagnosis.to_dict(), "run": run}, indent=2) + "\n")


def tell(text: str) -> None:
    _print([_line(text)])


def _line(text: str) -> str:
    return f"tracekb: {plain(mask(text))}"


def _print(lines: list[str]) -> None:
    # The job's status comes through even when standard error is gone.
    with contextlib.suppress(OSError):
        echo_lines(lines, err=True)


def _write(name: str | None, mode: str, text: str) -> None:
    try:
        if name is not None:
            with Path(name).open(mode, encoding="utf-8", errors="replace") as file:
                file.write(text)
    except OSError as error:
        tell(f"{name} cannot be written: {error.strerror}")
