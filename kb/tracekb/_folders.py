"""The one walk through a folder, for entries and logs alike."""

import os
import re
from collections import deque
from pathlib import Path
from typing import NamedTuple


class Listing(NamedTuple):
    """What is under a folder: all that is no folder, the hidden names that were left, and where listing failed."""

    files: list[Path]
    hidden: list[Path]
    errors: list[OSError]


def walk(folder: str | Path) -> Listing:
    """Follows linked folders, and enters each folder once: by its own name if it has one here."""
    listing = Listing([], [], [])
    waiting = deque([Path(folder)])
    # A link to a folder above this one would lead to the neighbours' files.
    seen = {identity(parent) for parent in Path(os.path.realpath(folder)).parents}
    while waiting:
        parent = waiting.popleft()
        if (key := identity(parent)) in seen:
            continue
        seen.add(key)
        try:
            with os.scandir(parent) as found:
                children = sorted(found, key=lambda child: child.name)
        except OSError as error:
            listing.errors.append(error)
            continue
        for child in children:
            path = parent / child.name
            if child.name.startswith("."):
                listing.hidden.append(path)
            elif child.is_symlink() and os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where it may not look)
                waiting.append(path)
            elif child.is_dir(follow_symlinks=False):
                waiting.appendleft(path)
            else:
                listing.files.append(path)
    return listing


def visible_files(folder: str | Path) -> list[Path]:
    """Everything under a folder that is not a folder, without hidden files. Raises OSError where it cannot list."""
    listing = walk(folder)
    if listing.errors:
        raise listing.errors[0]
    return listing.files


def identity(path: str | Path) -> object:
    """A value that is equal for all the names of one file or folder."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return str(path)
    # Some network and cloud file systems number every file 0.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def natural_order(name: str) -> tuple[str, str]:
    """A sort key that puts rank2 before rank10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name
