"""What `tracekb run` costs a healthy job, as a share of one core. It exits with 1 if a share is 1% or more.

python tests/benchmarks/run_overhead.py [SECONDS]
"""

import subprocess
import sys
import time
from pathlib import Path

import psutil

COMMAND = Path(sys.executable).with_name("tracekb")
# The sampling of the job is at its full pace after this long.
SETTLING_SECONDS = 5
JOB = """
import itertools, multiprocessing, sys, time
for _ in range(int(sys.argv[2])):
    multiprocessing.get_context("fork").Process(target=time.sleep, args=(3600,), daemon=True).start()
for step in itertools.count():
    print(f"[rank0]: iteration {step} | loss 0.{step} | number of nan iterations: 0 | INFO", flush=True)
    time.sleep(float(sys.argv[1]))
"""
# The seconds between two lines, and the number of further processes.
JOBS = {"silent": (3600, 0), "10 lines a second": (0.1, 0), "50 lines a second, 32 workers": (0.02, 32)}


def cpu_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def main(seconds: float) -> int:
    worst = 0.0
    for name, arguments in JOBS.items():
        command = [COMMAND, "run", "--stall", "2h", sys.executable, "-c", JOB, *map(str, arguments)]
        run = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while not run.children():
            time.sleep(0.1)
        time.sleep(SETTLING_SECONDS)
        at_start = cpu_seconds(run)
        time.sleep(seconds)
        share = (cpu_seconds(run) - at_start) / seconds
        print(f"{name:32}{share:6.2%} of a core, after {at_start:.2f} s to start; {run.memory_info().rss >> 20} MB")
        for process in (*run.children(recursive=True), run):
            process.kill()
        run.wait()
        worst = max(worst, share)
    return int(worst >= 0.01)


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1]) if sys.argv[1:] else 30))
