"""Chooses the error of a log to draft an entry from, and the draft that fits it."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tracekb._authoring.draft import drafts, says_enough
from tracekb._diagnosis.model import Diagnosis
from tracekb._entries.body import decode_entry, fences
from tracekb._entries.bundled import bundled_folder
from tracekb._entries.loading import EntryFile, make_entry, parse_file
from tracekb._entries.model import EXAMPLE, Entry
from tracekb._errors import EntryError, InputError
from tracekb._knowledge import Knowledge
from tracekb._knowledge_base import KnowledgeBase


class Drafted(NamedTuple):
    """`rival` is a bundled entry whose own examples the draft would take from it."""

    text: str
    line: int | None
    error: str
    rival: str | None = None


def drafted_from(diagnosis: Diagnosis, knowledge: Knowledge) -> Drafted:
    """Raises InputError if the log has no error to draft from."""
    root, general = diagnosis.root, _entry_to_beat(diagnosis, knowledge)
    error = root if general else next(iter(diagnosis.unexplained), None)
    if error is None:
        known = f"{diagnosis.matches[0].id} already explains it" if diagnosis.matches else "it shows no error"
        raise InputError(f"the log has no unexplained error to draft from: {known}")
    above = general.id if general and not _is_general(general) else None
    candidates = drafts(error.text, root.where if root and general else None, above) if says_enough(error.text) else []
    sound = [(text, base) for text in candidates if (base := _base_if_sound(text))]
    if not sound:
        raise InputError(f"line {error.line} says too little to tell this failure from others: {error.text}")
    others = _examples(decode_entry(Path(general.path).read_bytes(), general.path)) if general else []
    # The draft will beat that entry, so it may not have the same signature.
    for text, base in sound:
        if not any(base.match(example).matches for example in others):
            return Drafted(text, error.line, error.text)
    return Drafted(sound[0][0], error.line, error.text, general.id if general else None)


def write_new(path: Path, text: str) -> None:
    """Never overwrites a file. Half an entry would break its whole folder, so none is left."""
    path.parent.mkdir(parents=True, exist_ok=True)
    output = path.open("xb")
    try:
        with output:
            output.write(text.encode())
    except BaseException:
        with suppress(OSError):
            path.unlink()
        raise


def _entry_to_beat(diagnosis: Diagnosis, knowledge: Knowledge) -> Entry | None:
    """The root's entry if it is general, or if it is a bundled one and no other error is left: it matched wrongly."""
    root = diagnosis.root
    entry = knowledge.entries.get((root and (root.entry or (root.explanation and root.explanation.id))) or "")
    if entry is None or _is_general(entry):
        return entry
    return entry if not diagnosis.unexplained and Path(entry.path).is_relative_to(bundled_folder()) else None


def _is_general(entry: Entry) -> bool:
    return entry.plain_bug or (entry.fallback and entry.role == "cause")


def _examples(entry_text: str) -> list[str]:
    return [block.text for block in fences(entry_text) if block.section == EXAMPLE and block.text.strip()]


def _base_if_sound(text: str) -> KnowledgeBase | None:
    """A base of the draft alone, if it loads and matches its own example."""
    file = EntryFile("draft", "", "draft.md", text.encode())
    try:
        base = KnowledgeBase([make_entry(file, parse_file(file), {})])
    except EntryError:
        return None
    return base if all(base.match(example).matches for example in _examples(text)) else None
