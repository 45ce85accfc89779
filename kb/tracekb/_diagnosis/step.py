"""The one thing to do first."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Basis = Literal["machine", "releases", "log", "entry", "message", "place"]

MAX_WORDS = 50


@dataclass(frozen=True, slots=True)
class Step:
    """`text` is Markdown of at most 50 words. `command` does the step and runs as it stands; tracekb never runs it.

    `basis` says what it rests on. `reason` is the sentence or two of Markdown to show above it, and `versions` has
    those that it relies on; the JSON has neither in `step`.
    """

    text: str
    command: str | None
    basis: Basis
    reason: str = ""
    versions: Mapping[str, str] = field(default_factory=dict, hash=False)

    def to_dict(self) -> dict[str, Any]:
        return {"text": self.text, "command": self.command, "basis": self.basis}
