"""What sampling costs a healthy job, and how long a look takes.

python tests/benchmarks/watching.py [SECONDS]
"""

import os
import subprocess
import sys
import time

import psutil

from tracekb._diagnosis.failure import ExceptionInfo, Failure
from tracekb._machine.look import look
from tracekb._machine.model import Machine, Trouble
from tracekb._machine.packages.environment import Environment
from tracekb._machine.peaks import PeakSampler

# The first seconds hold the quick samples that catch a short job.
SETTLING = 5


def sampling(workers, seconds):
    """The CPU seconds of the start, and the share of one core after it."""
    job = subprocess.Popen(["sh", "-c", f"for i in $(seq {workers}); do sleep {seconds + SETTLING + 1} & done; wait"])
    began = time.process_time()
    PeakSampler().check(job.pid)
    time.sleep(SETTLING)
    settled = time.process_time()
    time.sleep(seconds)
    share = (time.process_time() - settled) / seconds
    job.wait()
    return settled - began, share


def main(seconds):
    print(f"{len(psutil.pids())} processes on this machine")
    for workers in (1, 64):
        start, share = sampling(workers, seconds)
        print(f"sampling {workers + 1} processes: {start * 1000:.0f} ms at the start, then {share:.2%} of a core")
    machine, message = Machine.here(sys.executable), "No module named 'cv2'"
    root = Failure(None, 1, f"ModuleNotFoundError: {message}", exception=ExceptionInfo("ModuleNotFoundError", message))
    before, began = os.times(), time.monotonic()
    sight = look(machine, Trouble(root))
    wall, cpu = time.monotonic() - began, sum(os.times()[:4]) - sum(before[:4])
    count = len(Environment.of(machine).installed)
    print(f"a look at {count} distributions: {wall:.2f} s, {cpu:.2f} s of CPU, for: {sight.step.command}")


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 30)
