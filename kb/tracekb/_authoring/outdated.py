"""Records in which releases the bundled entries' messages and fixes hold, and lists what is outdated.

`make releases` runs it, on the files that it has downloaded for the tables of releases.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

import click

from tracekb._authoring.release_scan import ReleaseScanner
from tracekb._entries.bundled import bundled_folder
from tracekb._entries.loading import load_entries
from tracekb._entries.model import FIX, Entry, command_of, notes_of
from tracekb._entries.printed import Sighting, read_record, write_record
from tracekb._releases.generator import cache_option, index
from tracekb._releases.libraries import PACKAGES
from tracekb._text.excerpts import first_item
from tracekb._text.fold import fold

# The libraries of each folder that is not named for its one library.
LIBRARIES = {
    "pytorch": ("torch", "torchvision", "torchaudio"),
    "huggingface-hub": ("huggingface_hub",),
    "lightning": ("pytorch-lightning",),
    "jax": ("jax", "flax"),
    "tensorflow": ("tensorflow", "keras"),
    "transformers": ("transformers", "tokenizers", "peft"),
}
# It is pytorch-lightning's code under another name.
COPIES = frozenset({"lightning"})

_CODE = re.compile(r"`([^`]+)`")
# --a-flag, a_function(, a_keyword= or `a_setting`. One plain word would be found in any library.
_NAME = re.compile(r"(?<![\w{-])--[a-z]+(?:[-_][a-z\d]+)+|(?<![\w{/-])[a-z][a-z\d]*(?:_[a-z\d]+)+(?=[(=]|$)")
_RELEASE = re.compile(r"\d\.\d")

Record = Mapping[tuple[str, str], Sighting]


def first_fixes(entry: Entry) -> list[str]:
    """Each text that can be an answer's step, with its command."""
    steps = [(first_item(entry.sections.get(FIX, "")), command_of(entry))]
    steps += [(note.fix, note.command) for note in notes_of(entry)]
    return [f"{fix} `{command}`" if command else fix for fix, command in steps if fix]


def names_in(fix: str) -> list[str]:
    return [name for code in _CODE.findall(fix) for name in _NAME.findall(code)]


def sightings_of(entries: Sequence[Entry], releases: Mapping[str, Sequence[index.Published]]) -> list[Sighting]:
    """`releases` has each library's, the oldest first."""
    names = {entry.id: [name for fix in first_fixes(entry) for name in names_in(fix)] for entry in entries}
    messages = (message for entry in entries for message in entry.messages)
    scanner = ReleaseScanner(messages, {name for listed in names.values() for name in listed})
    minors = {library: _minors(published) for library, published in releases.items()}
    found = {library: scanner.scan(library, list(files.values())) for library, files in minors.items()}

    def sighting(kind: Literal["message", "name"], text: str, library: str) -> Sighting:
        versions, positions = list(minors[library]), found[library][text]
        first, last = min(positions), max(positions)
        return Sighting(kind, text, library, versions[first] * (first > 0), versions[last] * (last < len(versions) - 1))

    chosen: dict[tuple[str, str], Sighting] = {}
    for entry in entries:
        own = [library for library in found if _is_about(entry, library)]
        for message in entry.messages:
            if best := _latest(sighting("message", message, library) for library in own if message in found[library]):
                chosen["message", message] = best
        for name in (name for name in names[entry.id] if any(name in found[library] for library in own)):
            # A fix may name what any library of the job takes, so a name is gone only when none has it.
            holders = (sighting("name", name, library) for library in (*own, *found) if name in found[library])
            if best := _latest(holders):
                chosen["name", name] = best
    return list(chosen.values())


def outdated_fixes(entries: Iterable[Entry], record: Record) -> Iterator[str]:
    """A fix may give a name that is gone if it says for which release, or if the error itself is about that name."""
    for entry in entries:
        patterns = " ".join((*entry.messages, *(text for note in notes_of(entry) for text in note.when)))
        for fix in first_fixes(entry):
            for name in names_in(fix) if not _RELEASE.search(fix) else ():
                if (seen := record.get(("name", name))) and seen.last and name not in patterns:
                    yield f"{entry.id}: a first fix gives {name}, which is only in {seen.releases}"


def outdated_messages(entries: Iterable[Entry], record: Record, before: Record) -> Iterator[str]:
    """Those that were in a library's newest release when the record was last written, and are not now."""
    for entry in entries:
        for message in entry.messages:
            now, then = record.get(("message", message)), before.get(("message", message))
            if now and now.last and not (then and then.last):
                yield f'{entry.id}: "{message}" is only in {now.releases}; look for a new wording'


def _minors(releases: Sequence[index.Published]) -> dict[str, Path]:
    """The last release of each minor version stands for it."""
    return {f"{release.version.major}.{release.version.minor}": release.file for release in releases}


def _is_about(entry: Entry, library: str) -> bool:
    """Its folder or its title names the library. Other libraries only test for the message, or quote it."""
    return library in LIBRARIES.get(entry.area, (entry.area,)) or fold(library) in map(fold, entry.title.split())


def _latest(sightings: Iterable[Sighting]) -> Sighting | None:
    """The first that the newest release holds, or else the first."""
    return min(sightings, key=lambda one: bool(one.last), default=None)


@click.command()
@cache_option
def main(cache: Path) -> None:
    """Rewrite the record of the releases that print each message, and list what is outdated."""
    entries, before = load_entries([]), read_record(bundled_folder())
    releases = {library: index.download(library, cache / library) for library in PACKAGES if library not in COPIES}
    sightings = sightings_of(entries, releases)
    write_record(bundled_folder(), sightings)
    record: Record = {(one.kind, one.text): one for one in sightings}
    for line in (*outdated_messages(entries, record, before), *outdated_fixes(entries, record)):
        click.echo(line)


if __name__ == "__main__":
    main()
