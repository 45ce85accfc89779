"""Free space and inodes where the job writes, and the size of /dev/shm."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import psutil

from tracekb._machine.model import Machine, Seen, Trouble
from tracekb._machine.names import paths_around, paths_further_off, paths_in
from tracekb._machine.peaks import SHARED_MEMORY, usual_folders
from tracekb._machine.wording import code, step
from tracekb._notes.values import Size

# A failed write is often deleted again, so a volume counts as full below both this share and this size.
FULL_SHARE, FULL_SIZE = 0.05, 2**30
# The files of a failed job may be deleted too, so a few free inodes are as good as none.
FEW_INODES = 10
MAX_SHOWN = 3
# Docker's default is 64 MiB. From this size on, the fault is more likely in what fills it.
AMPLE_SHARED_MEMORY = 8 * 2**30


class Volume(NamedTuple):
    """A file system, and the `folder` on it that was asked about. `inodes` is how many are free, if it counts them."""

    folder: Path
    device: int
    total: int
    free: int
    least_free: int
    inodes: int | None

    @property
    def is_full(self) -> bool:
        return self.least_free <= min(FULL_SHARE * self.total, FULL_SIZE)

    @property
    def lacks_inodes(self) -> bool:
        return self.inodes is not None and self.inodes < FEW_INODES

    def __str__(self) -> str:
        inodes = "" if self.inodes is None else f", and {self.inodes:,} inodes"
        has_recovered = self.is_full and self.least_free < self.free
        low = f" It fell to {Size(self.least_free)} while the job ran." * has_recovered
        return f"The volume of {code(self.folder)} has {Size(self.free)} free of {Size(self.total)}{inodes}.{low}"


def disk(machine: Machine, trouble: Trouble) -> Seen:
    if not trouble.says(r"no space left|disk quota|disk is full|PytorchStreamWriter failed") or _is_shared(trouble):
        return
    named = [machine.path(name) for name in paths_in(trouble.message)]
    usual = usual_folders(machine.launch)
    volumes = _volumes(
        machine, named or [*paths_around(machine, trouble), *usual, *paths_further_off(machine, trouble)]
    )
    full = next((volume for volume in volumes if volume.is_full or volume.lacks_inodes), None)
    yield from map(str, [full] if full else volumes[:MAX_SHOWN])
    # A quota is used up while the volume has room, and leaves it to chance which volume is fullest.
    if full is None or "quota" in trouble.message.lower():
        return
    others = [volume for volume in _volumes(machine, usual) if volume.device != full.device and not volume.is_full]
    roomy = max(others, key=lambda volume: volume.free, default=None)
    elsewhere = f", or write to {code(roomy.folder)}, which has {Size(roomy.free)} free" if roomy else ""
    if full.is_full:
        yield step(f"The volume of {code(full.folder)} ({Size(full.total)}) ran full. Make room on it{elsewhere}.")
    else:
        yield step(
            f"The volume of {code(full.folder)} has space but no inodes left: it holds too many files. Delete or "
            f"archive folders of many small files{elsewhere}."
        )


def shared_memory(machine: Machine, trouble: Trouble) -> Seen:
    if not _is_shared(trouble):
        return
    (volume,) = _volumes(machine, [SHARED_MEMORY])
    low = f", and fell to {Size(volume.least_free)} while the job ran" * (volume.least_free < volume.free)
    yield f"`/dev/shm` has {Size(volume.free)} free of {Size(volume.total)}{low}."
    # A bus error has other causes too, so it takes a full /dev/shm, or an error that speaks of it.
    if volume.total < AMPLE_SHARED_MEMORY and (volume.is_full or trouble.says("/dev/shm")):
        yield step(
            f"`/dev/shm` holds only {Size(volume.total)}. Start the container with `--shm-size=8g` (in Kubernetes, "
            "mount an `emptyDir` with `medium: Memory` there). Until then, `num_workers=0` avoids it in a DataLoader."
        )
    elif volume.free <= FULL_SHARE * volume.total:
        yield step(
            f"`/dev/shm` is still full after the job, with {Size(volume.free)} free. See whose files are in it, and "
            "delete those that your own dead jobs left.",
            "ls -lhS /dev/shm",
        )


def _is_shared(trouble: Trouble) -> bool:
    return "gpu" not in trouble.tags and trouble.says(r"/dev/shm|SIGBUS|bus error")


def _volumes(machine: Machine, paths: Iterable[Path]) -> list[Volume]:
    """Each once, under the first path's nearest folder that exists."""
    lows = dict(machine.peaks.least_free) if machine.peaks else {}
    volumes: dict[int, Volume] = {}
    for path in paths:
        folder = next(folder for folder in (path, *path.parents) if os.path.isdir(folder))  # noqa: PTH112
        device, usage = folder.stat().st_dev, psutil.disk_usage(str(folder))
        seen = (free for sampled, free in lows.items() if sampled.exists() and sampled.stat().st_dev == device)
        counts = os.statvfs(folder) if psutil.POSIX else None
        inodes = counts.f_favail if counts and counts.f_files else None
        # A container's image or /proc has no room either, and nothing writes there.
        if usage.total and not (counts and counts.f_flag & os.ST_RDONLY):
            volumes.setdefault(
                device, Volume(folder, device, usage.total, usage.free, min([usage.free, *seen]), inodes)
            )
    return list(volumes.values())
