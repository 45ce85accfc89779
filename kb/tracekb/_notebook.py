"""`%load_ext tracekb`: shows the diagnosis under a failed cell, in IPython and Jupyter."""

import contextlib
import os
import re
import sys
import traceback
from typing import Any

from tracekb._diagnosis.model import Diagnosis
from tracekb._knowledge import load_knowledge
from tracekb._machine.look import look_at
from tracekb._machine.model import Machine
from tracekb._pipeline import diagnose
from tracekb._reading.job import job_in_memory
from tracekb._text.patterns import regex

_FILE = regex(r'(?<=File ")[^"\n]+(?=", line)')


class _Listener:
    """Listens after each cell, so it never takes the place of IPython's traceback or of another tool's handler."""

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._knowledge = load_knowledge(tuple(filter(None, os.environ.get("TRACEKB_ENTRIES", "").split(os.pathsep))))

    def __call__(self, result: Any) -> None:
        # Whatever goes wrong here, the cell has its own error to show.
        with contextlib.suppress(Exception):
            error = result.error_in_exec or result.error_before_exec
            # The user who pressed Stop knows why the cell ended.
            if isinstance(error, Exception) and _adds_something(diagnosis := self._diagnosis_of(error)):
                self._shell.display_pub.publish(
                    {"text/plain": str(diagnosis), "text/markdown": diagnosis._repr_markdown_()}
                )

    def _diagnosis_of(self, error: Exception) -> Diagnosis:
        look = look_at(Machine.here(sys.executable, error), self._knowledge.entries)
        return diagnose(self._knowledge, job_in_memory(self._text_of(error), None, None), looks=[look])

    def _text_of(self, error: Exception) -> str:
        """The traceback, with each cell under the name that the notebook shows and not its temporary file's."""

        def named(file: re.Match[str]) -> str:
            cell = self._shell.compile.format_code_name(file[0])
            return " ".join(cell) if cell else file[0]

        return _FILE.sub(named, "".join(traceback.format_exception(error)))


def start(shell: Any) -> None:
    stop(shell)
    shell.events.register("post_run_cell", _Listener(shell))


def stop(shell: Any) -> None:
    for callback in list(shell.events.callbacks["post_run_cell"]):
        if isinstance(callback, _Listener):
            shell.events.unregister("post_run_cell", callback)


def _adds_something(diagnosis: Diagnosis) -> bool:
    return diagnosis.root is not None and bool(diagnosis.lead or diagnosis.root.explanation or diagnosis.facts)
