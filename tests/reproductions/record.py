"""Reads and writes entries/reproduced.json."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from tracekb import Entry
from tracekb._entries.bundled import bundled_folder
from tracekb._entries.loading import RECORD_NAME, section_digest
from tracekb._entries.model import REPRODUCE

BUNDLED = bundled_folder() / RECORD_NAME


def read(path: Path) -> dict[str, dict]:
    return json.loads(path.read_bytes()) if path.exists() else {}


def update(path: Path, entries: Mapping[str, Entry], id_: str, versions: Mapping[str, str] | None) -> None:
    """Record that `id_` passed with `versions`, or with None that it failed. Entries with no section are dropped."""
    record = read(path)
    record.pop(id_, None)
    if versions:
        record[id_] = {"section": section_digest(entries[id_].sections[REPRODUCE]), "versions": dict(versions)}
    kept = {id_: record[id_] for id_ in sorted(record) if id_ in entries and REPRODUCE in entries[id_].sections}
    path.write_text(json.dumps(kept, indent=2) + "\n", encoding="utf-8")


def out_of_date(record: Mapping[str, dict], entries: Iterable[Entry]) -> list[str]:
    """The ids whose record is missing, stale, or left over from a section that is gone."""
    current = {entry.id: section_digest(entry.sections[REPRODUCE]) for entry in entries if REPRODUCE in entry.sections}
    recorded = {id_: run["section"] for id_, run in record.items()}
    return sorted(id_ for id_ in current | recorded if current.get(id_) != recorded.get(id_))
