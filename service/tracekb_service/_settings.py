"""What an operator can set, from arguments or else from the environment."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import urlsplit

from tracekb import TracekbError
from tracekb._text.urls import check_base_url
from tracekb._workers import usable_cores

DEFAULT_MAX_LOG_SIZE = "32M"
# Several times what an ordinary log at the size limit takes, and below the 60 s after which proxies give up.
DEFAULT_DEADLINE = 30
_UNITS = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30}

Folders = Iterable[str | os.PathLike[str]]


@dataclass(frozen=True, slots=True)
class Settings:
    folders: tuple[str, ...]
    max_log_bytes: int
    base_url: str | None
    reload: bool


def read_settings(
    entries: Folders | None, max_log_size: int | str | None, base_url: str | None, reload: bool
) -> Settings:
    """Checked settings. An argument that is None is read from its environment variable."""
    if entries is None:
        entries = filter(None, os.environ.get("TRACEKB_ENTRIES", "").split(os.pathsep))
    elif isinstance(entries, str | os.PathLike):
        entries = [entries]
    if max_log_size is None:
        max_log_size = os.environ.get("TRACEKB_MAX_LOG_SIZE") or DEFAULT_MAX_LOG_SIZE
    if base_url is None:
        base_url = os.environ.get("TRACEKB_BASE_URL")
    return Settings(
        folders=tuple(os.fspath(folder) for folder in entries),
        max_log_bytes=_parse_size(str(max_log_size)),
        base_url=check_base_url(base_url) if base_url else None,
        reload=reload,
    )


def read_workers(workers: int | str | None) -> int:
    text = str(os.environ.get("TRACEKB_WORKERS") or usable_cores() if workers is None else workers)
    if not re.fullmatch(r"[1-9][0-9]{0,2}", text):
        raise TracekbError(f"the number of workers must be from 1 to 999, not {text!r}")
    return int(text)


def read_deadline(deadline: float | str | None) -> float:
    text = str(os.environ.get("TRACEKB_DEADLINE") or DEFAULT_DEADLINE if deadline is None else deadline)
    if not re.fullmatch(r"[0-9]{1,5}(\.[0-9]+)?", text) or not float(text):
        raise TracekbError(f"the deadline must be a number of seconds above zero, such as 30, not {text!r}")
    return float(text)


def path_prefix(base_url: str | None) -> str:
    return urlsplit(base_url or "").path


def _parse_size(size: str) -> int:
    found = re.fullmatch(r"(\d{1,15}) ?([kmg]?)(?:i?b)?", size.strip().lower())
    if not found or not int(found[1]):
        raise TracekbError(f"the log size limit must be a size above zero, such as 500K or 32M, not {size!r}")
    return int(found[1]) * _UNITS[found[2]]


def format_size(size: int) -> str:
    for unit in "gmk":
        if size % _UNITS[unit] == 0:
            return f"{size // _UNITS[unit]} {unit.upper()}iB"
    return f"{size} bytes"
