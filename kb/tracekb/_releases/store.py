"""Reads the tables: a file for each library's releases, and the names of all libraries in alphabetical shards."""

import json
import lzma
from bisect import bisect_right
from functools import lru_cache
from pathlib import Path
from typing import Any

from tracekb._releases import facts

FOLDER = Path(__file__).parent / "tables"

# By name and then by module, the releases in which each fact holds.
Shard = dict[str, dict[str, dict[str, str]]]


def read(name: str) -> bytes:
    """The offline site replaces this with a fetch, so that it downloads only the files that an error needs."""
    return (FOLDER / name).read_bytes()


# An answer reads up to about ten files, and a parsed shard takes about 1 MB.
@lru_cache(maxsize=48)
def load(name: str) -> Any:
    return json.loads(lzma.decompress(read(f"{name}.xz")))


def alphabetical(name: str) -> tuple[str, str]:
    """Puts `Dataloader` beside `DataLoader`."""
    return name.lower(), name


def _shard_number(name: str) -> int:
    return max(bisect_right(load("names"), alphabetical(name), key=alphabetical) - 1, 0)


def shard_of(name: str) -> Shard:
    shard: Shard = load(f"names/{_shard_number(name)}")
    return shard


def shards_around(name: str) -> list[Shard]:
    """A typo can move a name into the next shard, as from `Trainer` to `Trainr`."""
    number = _shard_number(name)
    return [load(f"names/{near}") for near in (number - 1, number, number + 1) if 0 <= near < len(load("names"))]


def modules_with(name: str) -> list[str]:
    return list(shard_of(name).get(name, ()))


@lru_cache(maxsize=1024)
def facts_of(module: str, name: str) -> dict[str, int]:
    """Each fact of the name, with the releases in which it holds."""
    rows = shard_of(name).get(name, {}).get(module, {})
    return {fact: releases for held, same in rows.items() for releases in [facts.decode(held)] for fact in same.split()}
