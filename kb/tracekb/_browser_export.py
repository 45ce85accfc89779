"""What the static site needs of the library beyond its public names: the search's data, and the library's own files."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from tracekb._entries.bundled import bundled_folder
from tracekb._entries.model import Entry
from tracekb._releases import store
from tracekb._search.export import export_search

__all__ = ["entry_files", "export_search", "read_release_tables_with", "release_tables"]

_NAMES = "names/"


def entry_files(entries: Mapping[str, Entry]) -> Iterator[tuple[str, Path]]:
    """A folder that loads as exactly these entries: each file's name in it, and where that file lies."""
    folder = bundled_folder()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.suffix != ".md":
            yield path.relative_to(folder).as_posix(), path
    for entry in entries.values():
        yield f"{entry.area}/{entry.id}.md", Path(entry.path)


def release_tables() -> dict[str, Path]:
    """The file of each table of names, by the name under which the library asks for it. The other tables are small."""
    return {f"{_NAMES}{path.name}": path for path in sorted((store.FOLDER / _NAMES).glob("*.xz"))}


def read_release_tables_with(read: Callable[[str], bytes]) -> None:
    """For a page, which loads one of `release_tables` only when an error needs it."""
    from_disk = store.read
    store.read = lambda name: read(name) if name.startswith(_NAMES) else from_disk(name)
