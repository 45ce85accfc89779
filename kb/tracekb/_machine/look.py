"""Runs the probes, each of which decides whether it bears on the failure."""

import contextlib
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from tracekb._diagnosis.model import Diagnosis
from tracekb._diagnosis.step import Step
from tracekb._entries.model import Entry
from tracekb._machine import checkpoints, gpus, limits, live, paths, ports, storage
from tracekb._machine.model import Inventory, Machine, Seen, Trouble, Values, Versions
from tracekb._machine.packages import probe as packages
from tracekb._profile.job import JobProfile
from tracekb._steps.situation import Look, Sight

Probe = Callable[[Machine, Trouble], Seen]

# The promise is two seconds, and the rest of it is for starting and collecting.
SECONDS = 1.8

# Where two find a step, the earlier one's counts: a full disk is why a checkpoint is cut off, and not the reverse.
PROBES: tuple[Probe, ...] = (
    limits.for_notes,
    storage.shared_memory,
    storage.disk,
    limits.memory,
    limits.tasks,
    limits.open_files,
    ports.holder,
    packages.environment,
    checkpoints.damaged,
    paths.missing,
    paths.forbidden,
    gpus.cards,
    live.failing_line,
)


def look_at(machine: Machine, entries: Mapping[str, Entry]) -> Look:
    """What to give `diagnose` so that it looks at this machine."""

    def at_the_root(diagnosis: Diagnosis, job: JobProfile) -> Sight:
        root = diagnosis.root
        assert root
        entry = entries.get(root.entry or (root.explanation.id if root.explanation else ""))
        title, tags = (entry.title, tuple(entry.tags)) if entry else ("", ())
        return look(machine, Trouble(root, diagnosis.chain, title, tags, job.text))

    return at_the_root


def look(machine: Machine, trouble: Trouble, probes: Sequence[Probe] = PROBES) -> Sight:
    """A probe that fails or runs out of time adds what it had found until then.

    Each has a thread that can be left behind, since a read from a dead network mount never returns.
    """

    def run(probe: Probe, found: list[object]) -> None:
        with contextlib.suppress(Exception):
            for item in probe(machine, trouble):
                found.append(item)

    deadline = time.monotonic() + SECONDS
    results: list[list[object]] = [[] for _ in probes]
    threads = [threading.Thread(target=run, args=pair, daemon=True) for pair in zip(probes, results, strict=True)]
    for thread in threads:
        with contextlib.suppress(RuntimeError):
            thread.start()
    for thread in filter(threading.Thread.is_alive, threads):
        thread.join(max(0, deadline - time.monotonic()))
    items = [item for found in results for item in tuple(found)]
    versions = {name: version for item in items if isinstance(item, Versions) for name, version in item.items()}
    inventory = next((item for item in items if isinstance(item, Inventory)), None)
    return Sight(
        facts=tuple(dict.fromkeys(item for item in items if isinstance(item, str))),
        versions=inventory.versions if inventory else versions,
        fit=inventory.fit if inventory else None,
        values={name: value for item in items if isinstance(item, Values) for name, value in item.items()},
        step=next((replace(item, versions=versions) for item in items if isinstance(item, Step)), None),
    )
