"""The limits and counters of this process's cgroup, under v2 or v1. psutil knows none of them."""

import re
from pathlib import Path
from typing import NamedTuple

MEMBERSHIP = Path("/proc/self/cgroup")
MOUNT = Path("/sys/fs/cgroup")
# v1 writes "no limit" as a number near 2**63.
_UNLIMITED = 2**60


class Limit(NamedTuple):
    """The tightest limit on us, and the group that sets it, which may be a parent of our own."""

    folder: Path
    most: int

    def number(self, *files: str) -> int | None:
        """What the first of these files holds, of those that this kernel has."""
        return _number(self.folder, files)


def memory_limit() -> Limit | None:
    return _tightest("memory", "memory.max", "memory.limit_in_bytes")


def task_limit() -> Limit | None:
    """It counts processes and threads alike."""
    return _tightest("pids", "pids.max")


def memory_held(limit: Limit) -> int:
    """What the group uses, without the file cache, which the kernel drops before it kills anything."""
    counts = dict(re.findall(r"(?m)^(\w+) (\d+)$", _read(limit.folder / "memory.stat")))
    names = ("anon", "shmem") if "anon" in counts else ("total_rss", "total_shmem")
    return sum(int(counts.get(name, 0)) for name in names)


def oom_kills() -> int | None:
    """How many processes the kernel has killed for lack of memory, or None where that cannot be read."""
    for folder in _groups("memory"):
        counters = _read(folder / "memory.events") or _read(folder / "memory.oom_control")
        if count := re.search(r"(?m)^oom_kill (\d+)$", counters):
            return int(count[1])
    return None


def _tightest(controller: str, *files: str) -> Limit | None:
    numbers = ((folder, _number(folder, files)) for folder in _groups(controller))
    limits = (Limit(folder, most) for folder, most in numbers if most and most < _UNLIMITED)
    return min(limits, key=lambda limit: limit.most, default=None)


def _groups(controller: str) -> list[Path]:
    """Our own group and its parents. In a container the path may not exist, and the mount's top is the group."""
    folders = []
    for controllers, group in re.findall(r"(?m)^\d+:([^:\n]*):(.*)$", _read(MEMBERSHIP)):
        # A group that starts with .. lies outside our namespace, and the mount shows another.
        if (not controllers or controller in controllers.split(",")) and ".." not in group.split("/"):
            top, own = MOUNT / controller if controllers else MOUNT, Path(group.lstrip("/"))
            folders += [top / folder for folder in (own, *own.parents)]
    return folders


def _number(folder: Path, files: tuple[str, ...]) -> int | None:
    texts = (_read(folder / file).strip() for file in files)
    return next((int(text) for text in texts if text.isdecimal()), None)


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except (OSError, ValueError):
        return ""
