"""Reads the tables: a file for each library's releases, and the names of all libraries in alphabetical shards."""

import json
import lzma
from bisect import bisect_right
from functools import lru_cache
from pathlib import Path
from typing import Any

from tracekb._releases import facts

FOLDER = Path(__file__).parent / "tables"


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


def shard_of(name: str) -> dict[str, dict[str, dict[str, str]]]:
    number = bisect_right(load("names"), alphabetical(name), key=alphabetical)
    shard: dict[str, dict[str, dict[str, str]]] = load(f"names/{max(number - 1, 0)}")
    return shard


def modules_with(name: str) -> list[str]:
    return list(shard_of(name).get(name, ()))


@lru_cache(maxsize=1024)
def facts_of(module: str, name: str) -> dict[str, int]:
    """Each fact of the name, with the releases in which it holds."""
    rows = shard_of(name).get(name, {}).get(module, {})
    return {fact: releases for held, same in rows.items() for releases in [facts.decode(held)] for fact in same.split()}
