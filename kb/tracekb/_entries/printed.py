"""The record of where the bundled entries' words stand in libraries' releases. `make releases` writes it."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

RECORD_NAME = "printed.tsv"


class Sighting(NamedTuple):
    """A signature's text, or a name that a fix gives, with the first and the last minor release that hold it.

    `first` is empty if the oldest release that was read holds it, and `last` if the newest does.
    """

    kind: Literal["message", "name"]
    text: str
    library: str
    first: str
    last: str

    @property
    def releases(self) -> str:
        if self.first and self.last:
            return f"{self.library} {self.first}" + f" to {self.last}" * (self.first != self.last)
        if self.last:
            return f"{self.library} up to {self.last}"
        return f"{self.library} {self.first} and later" if self.first else self.library


@cache
def read_record(folder: Path) -> dict[tuple[str, str], Sighting]:
    """By kind and text. The copy of the library in the static site has no record."""
    path = folder / RECORD_NAME
    rows = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return {(one.kind, one.text): one for one in (Sighting._make(row.split("\t")) for row in rows)}


def write_record(folder: Path, sightings: Iterable[Sighting]) -> None:
    rows = ("\t".join(sighting) + "\n" for sighting in sorted(sightings))
    (folder / RECORD_NAME).write_text("".join(rows), encoding="utf-8")
