"""One failure, as the knowledge base holds it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from tracekb._entries.bundled import bundled_folder
from tracekb._entries.notes import Note
from tracekb._entries.printed import read_record
from tracekb._entries.signature import Signature

Role = Literal["cause", "symptom", "harmless"]
Action = Literal["fix", "retry", "retry_elsewhere", "investigate", "ignore"]

EXAMPLE = "Example"
WHY = "Why it happens"
CONFIRM = "Confirm it"
FIX = "Fix"
LOOK_ALIKES = "Not to be confused with"
REPRODUCE = "Reproduce"
SECTIONS = (EXAMPLE, WHY, CONFIRM, FIX, "What does not help", LOOK_ALIKES, REPRODUCE, "Sources")


@dataclass(frozen=True, slots=True)
class Entry:
    """An entry. `sections` maps each heading to its Markdown, in the file's order.

    `reproduced_with` maps packages to the versions with which the Reproduce section, as it now stands, was run.
    It is empty for an entry that rests on its sources alone.
    """

    id: str
    title: str
    role: Role
    action: Action
    area: str
    tags: tuple[str, ...]
    keywords: tuple[str, ...]
    explains: tuple[str, ...]
    fallback: bool
    runs_on: bool
    summary: str
    sections: Mapping[str, str] = field(repr=False, hash=False)
    reproduced_with: Mapping[str, str] = field(repr=False, hash=False)
    path: str = field(repr=False)
    _signatures: tuple[Signature, ...] = field(repr=False)
    follows_any: bool = False
    plain_bug: bool = False
    owner: str | None = None
    _notes: tuple[Note, ...] = field(default=(), repr=False)
    _command: str = field(default="", repr=False)
    _digest: str = field(default="", repr=False)
    _format: int = field(default=1, repr=False)

    @property
    def messages(self) -> tuple[str, ...]:
        """The texts of the signatures, as the entry's author wrote them."""
        return tuple(dict.fromkeys(signature.text for signature in self._signatures if signature.text))

    @property
    def printed_in(self) -> Mapping[str, str]:
        """For each of `messages` that was found in a library, its releases: "transformers 4.31 and later"."""
        record = read_record(bundled_folder())
        return {text: record["message", text].releases for text in self.messages if ("message", text) in record}

    def to_dict(self) -> dict[str, Any]:
        """The JSON form that `show --json` and the API give."""
        return {
            **self.to_brief_dict(),
            "explains": list(self.explains),
            "fallback": self.fallback,
            "runs_on": self.runs_on,
            "follows_any": self.follows_any,
            "plain_bug": self.plain_bug,
            "owner": self.owner,
            "messages": list(self.messages),
            "confirm": self.sections.get(CONFIRM, ""),
            "fix": self.sections.get(FIX, ""),
            "sections": dict(self.sections),
            "reproduced_with": dict(self.reproduced_with),
        }

    def to_brief_dict(self) -> dict[str, Any]:
        """The JSON form of an entry in a list."""
        return {
            "id": self.id,
            "title": self.title,
            "role": self.role,
            "action": self.action,
            "area": self.area,
            "tags": list(self.tags),
            "summary": self.summary,
        }


def signatures_of(entry: Entry) -> tuple[Signature, ...]:
    """For the library's own stages. Signatures are no part of the public interface."""
    return entry._signatures


def notes_of(entry: Entry) -> tuple[Note, ...]:
    return entry._notes


def command_of(entry: Entry) -> str:
    """The shell command that does the entry's first fix, with its formulas still in it."""
    return entry._command


def has_formulas(entry: Entry) -> bool:
    return bool(entry._notes or entry._command)


def format_of(entry: Entry) -> int:
    return entry._format


class EntrySignature(NamedTuple):
    """A signature with its entry, and its number among those of the whole base."""

    entry: Entry
    signature: Signature
    number: int
