"""Puts names from the machine into Markdown sentences, so that they stay text."""

from collections.abc import Iterable
from pathlib import Path

from tracekb._diagnosis.step import Step
from tracekb._text import excerpts
from tracekb._text.secrets import mask

# A longer name keeps its end, which tells paths apart.
MAX_NAME = 200


def code(name: object) -> str:
    # Masked first, so that the cut bares no secret.
    text = mask(str(name))
    return excerpts.code("…" + text[-MAX_NAME:] if len(text) > MAX_NAME else text)


def near(path: Path, directory: Path) -> str:
    """The path as someone who stands in `directory` would write it."""
    return code(path.relative_to(directory) if directory in path.parents else path)


def listed(items: Iterable[str]) -> str:
    """a, b and c"""
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def step(text: str, command: str | None = None, reason: str = "") -> Step:
    """`reason` replaces the entry's, where that would point elsewhere.

    A command with a secret or a control character in it could not be shown as it would run, so it is left out.
    """
    is_showable = command and command.isprintable() and mask(command) == command
    return Step(mask(text), command if is_showable else None, "machine", reason)
