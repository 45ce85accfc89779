"""Speed and memory of matching, as ratios within one run.

Usage: python tests/benchmarks/matching.py [--megabytes 200] [--cases LARGE.jsonl --jobs JOBS.jsonl --clones DIR]

The real logs are those of over 200 kB that the cases point to, by repository, commit and path.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from seeded_logs import COSTLY, LAST_WORDS, error_line, varied_line, wordy_line, write_entries, write_log, write_ranks

import tracekb

MATCH = [str(Path(sys.executable).with_name("tracekb")), "match", "--json"]
GREP = ["grep", "-aciE", "error|exception|fatal|killed|failed"]
REAL_BYTES = 200_000


def measure(*command, runs=3):
    """The least wall time of some runs in seconds, start-up included, and the peak memory in MB."""
    best = None
    for _ in range(runs):
        start = time.perf_counter()
        # GNU grep stops at the first hit when its output is /dev/null.
        process = subprocess.Popen(command, stdout=subprocess.PIPE, env={**os.environ, "LC_ALL": "C"})
        process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) not in ((0, 1) if command[0] != sys.executable else (0,)):
            sys.exit(f"failed: {command}")
        best = min(best or (1e9, 0), (time.perf_counter() - start, usage.ru_maxrss / 1024))
    return best


def show(what, ours, theirs, target, unit="s"):
    ratio = ours / theirs
    verdict = "" if target is None else f"target {target}: {'met' if ratio <= target else 'MISSED'}"
    print(f"{what:58} {ours:7.2f} / {theirs:6.2f} {unit:2} = {ratio:6.2f}  {verdict}", flush=True)
    return target is None or ratio <= target


def start_up(folder):
    flask = measure(sys.executable, "-c", "import flask", runs=10)[0]
    for kind, text, target in (("known", LAST_WORDS, 1.2), ("unknown", "KeyError: 'checkpoint tensor shard'\n", 1.2)):
        (folder / kind).write_text(text)
        yield show(f"short {kind} paste / import flask", measure(*MATCH, folder / kind, runs=10)[0], flask, target)


def without_start_up(path, *bases, runs=5):
    """The least time that each base takes over the path, in this process."""
    times = [math.inf] * len(bases)
    for _ in range(runs):
        for at, base in enumerate(bases):
            start = time.perf_counter()
            base.match_files(path)
            times[at] = min(times[at], time.perf_counter() - start)
    return times


def laid_out(folder, cases, clones, least_bytes):
    """The cases' logs as files. One whose repository has not been cloned is left out."""
    folder.mkdir()
    for case in map(json.loads, cases.read_text().splitlines()):
        clone = clones / case["repo"].replace("/", "+") / "repo"
        if case["bytes"] > least_bytes and clone.exists():
            log = subprocess.check_output(["git", "-C", clone, "show", f"{case['commit']}:{case['path']}"])
            (folder / f"{case['name']}.log").write_bytes(log)
    return folder


def triage(folder):
    logs = list(folder.iterdir())
    label = f"triage of {len(logs)} logs, {sum(log.stat().st_size for log in logs) / 1e6:.0f} MB / grep"
    yield show(label, measure(MATCH[0], "triage", "--json", folder)[0], measure(*GREP, *logs, runs=5)[0], 35)


def real_logs(folder):
    logs = list(folder.iterdir())
    label = f"{len(logs)} real logs, {sum(log.stat().st_size for log in logs) / 1e6:.0f} MB"
    yield show(f"{label} / grep", *without_start_up(folder, tracekb.load()), measure(*GREP, *logs, runs=5)[0], 25)
    yield show(f"{label}: largest process / 150 MB", measure(*MATCH, folder, runs=1)[1], 150, 1, "MB")


def healthy(folder, megabytes):
    for label, line in (("healthy lines with anchor words", wordy_line), ("varied healthy lines", varied_line)):
        log = write_log(folder / "log", megabytes, line)
        yield show(f"{megabytes:g} MB of {label} / grep", measure(*MATCH, log)[0], measure(*GREP, log)[0], 15)


def costly(folder):
    base = tracekb.load()
    (usual,) = without_start_up(write_log(folder / "log", 20, wordy_line), base)
    for label, (line, separator) in COSTLY.items():
        log = write_log(folder / "log", 2, line, separator)
        yield show(f"2 MB of {label} / 20 MB healthy", *without_start_up(log, base, runs=3), usual, 5)
        yield show(f"2 MB of {label}: process / 150 MB", measure(*MATCH, log, runs=1)[1], 150, 1, "MB")


def growth(folder, megabytes):
    shapes = (
        ("varied lines", varied_line, "\n", 1),
        ("one line", varied_line, " ", 2),
        ("all errors", error_line, "\n", 2),
    )
    for label, line, separator, smaller in shapes:
        size = megabytes / smaller
        small, large = (
            measure(*MATCH, write_log(folder / "log", mb, line, separator), runs=2) for mb in (size / 5, size)
        )
        yield show(f"{label}, {size:g} / {size / 5:g} MB: time", large[0], small[0], 5.5)
        yield show(f"{label}, {size:g} / {size / 5:g} MB: memory", large[1], small[1], 1.5, "MB")


def many_ranks(folder):
    """One rank has a bug, and all others lose their connection to it."""
    base, times = tracekb.load(), {}
    for count in (1024, 4096):
        files = write_ranks(folder / f"ranks-{count}", count)
        (times[count],) = without_start_up(files, base, runs=1)
    yield show("4,096 / 1,024 rank files", times[4096], times[1024], 5)
    joined = folder / "joined"
    rows = [[f"[{path.stem}]: {row}\n" for row in path.read_text().splitlines()] for path in files.iterdir()]
    joined.write_text("".join(row for turn in zip(*rows, strict=True) for row in turn))
    yield show("4,096 rank files / the same ranks in one file", times[4096], *without_start_up(joined, base), None)


def more_entries(folder, log, related):
    """Time per megabyte, so without loading: in one process, after a first run."""
    bundled = tracekb.load()
    count = len(bundled.entries)
    bases = (tracekb.load(write_entries(folder / f"entries-{related}", bundled.entries.values(), 9, related)), bundled)
    label = f"{10 * count} / {count} entries, {'related' if related else 'made-up'} words"
    yield show(label, *without_start_up(log, *bases, runs=3), 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=Path, help="the cases that point to real logs")
    parser.add_argument("--jobs", type=Path, help="such cases, to triage")
    parser.add_argument("--clones", type=Path, help="their repositories, each at DIR/owner+name/repo")
    parser.add_argument("--megabytes", type=float, default=200)
    arguments = parser.parse_args()
    size = arguments.megabytes
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Both sides start from cached bytecode, as they do once pip has installed them.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["TRACEKB_CACHE"] = str(folder / "cache")
        # A child's peak memory starts at its parent's, so memory is measured while this process is small.
        results = [*start_up(folder), *growth(folder, size), *healthy(folder, size)]
        if arguments.cases:
            results += real_logs(laid_out(folder / "real", arguments.cases, arguments.clones, REAL_BYTES))
        if arguments.jobs:
            results += triage(laid_out(folder / "jobs", arguments.jobs, arguments.clones, 0))
        results += [*costly(folder), *many_ranks(folder)]
        log = write_log(folder / "log", size / 4)
        for related in (False, True):
            results += more_entries(folder, log, related)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
