"""Writes the tables in the form that `store` reads."""

import json
import lzma
from collections import defaultdict
from email.parser import BytesHeaderParser
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from tracekb._releases import facts, store
from tracekb._releases.generator.archives import Sources
from tracekb._releases.generator.index import Published
from tracekb._releases.generator.merge import Table
from tracekb._releases.libraries import distribution_name

# A shard this large is unpacked and parsed in a few milliseconds, and a smaller one packs worse.
SHARD_BYTES = 250_000
# The machine for which a requirement's marker is judged.
_USUAL_MACHINE = {
    "sys_platform": "linux",
    "platform_system": "Linux",
    "platform_machine": "x86_64",
    "python_version": "3.11",
    "python_full_version": "3.11.0",
    "extra": "",
}


def _write(path: Path, content: Any) -> None:
    filters = [{"id": lzma.FILTER_LZMA2, "preset": 9 | lzma.PRESET_EXTREME, "dict_size": 1 << 20, "pb": 0}]
    path.write_bytes(lzma.compress(json.dumps(content, separators=(",", ":")).encode(), filters=filters))


def write_releases(folder: Path, distribution: str, releases: list[Published], metadata: list[bytes]) -> None:
    rows = []
    for release, text in zip(releases, metadata, strict=True):
        headers = BytesHeaderParser().parsebytes(text)
        requires = {}
        for line in headers.get_all("Requires-Dist", []):
            try:
                needed = Requirement(line)
            except InvalidRequirement:  # Old releases wrote such things as `>=1.8.*`.
                continue
            if needed.specifier and (not needed.marker or needed.marker.evaluate(_USUAL_MACHINE)):
                requires[distribution_name(needed.name)] = str(needed.specifier)
        python = headers.get("Requires-Python", "")
        rows.append([str(release.version), release.date, python, release.last_python, requires])
    _write(folder / f"{distribution}.xz", rows)


def contents_line(package: str, sources: Sources) -> str:
    """The files and folders that have lain directly in the package, by which a clone of it is known."""
    inside = {"".join(path.split("/", 1)[1].partition("/")[:2]) for path, _ in sources.digests if path.endswith(".py")}
    return " ".join([package, *sorted(inside)]) + "\n"


def write_names(folder: Path, table: Table) -> None:
    """All libraries' names in one alphabet, so that one shard says everything about a name."""
    by_name: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)
    for module in sorted(table):
        for name, found in table[module].items():
            by_releases = defaultdict(list)
            for fact in sorted(found):
                by_releases[found[fact]].append(fact)
            by_name[name][module] = {facts.encode(held): " ".join(same) for held, same in by_releases.items() if held}
    shards: list[dict[str, Any]] = []
    size = SHARD_BYTES
    for name in sorted(by_name, key=store.alphabetical):
        if size >= SHARD_BYTES:
            shards.append({})
            size = 0
        shards[-1][name] = by_name[name]
        size += len(str(by_name[name]))
    for old in folder.glob("names/*.xz"):
        old.unlink()
    for number, shard in enumerate(shards):
        _write(folder / f"names/{number}.xz", shard)
    _write(folder / "names.xz", [next(iter(shard)) for shard in shards])
