"""`tracekb run --stall`, on real hangs."""

import json
import signal
import sys
import time

import pytest

from command import COMMAND, PATIENCE
from processes import read_until, shell, started

DEADLOCK = """\
import ctypes, threading
# Where Yama is on, a process must agree to be read by one that is not its parent.
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(-1), 0, 0, 0)
def save():
    lock = threading.Lock()
    with lock:
        print("saving", flush=True)
        lock.acquire()
save()
"""


def test_a_deadlock_is_shown_at_its_line_and_ended_by_the_signal(tracekb, tmp_path):
    (tmp_path / "job.py").write_text(DEADLOCK)
    options = ("--stall", "3s", "--stall-signal", "term", "--comment", "out.md", "--json", "out.json")
    done = tracekb("run", *options, "sh", "-c", f"{sys.executable} job.py; true", cwd=tmp_path)
    assert done.returncode == -signal.SIGTERM
    assert "[job-hung]" in done.stderr and "job.py:8, in save" in done.stderr
    assert "terminated-sigterm" not in done.stderr
    assert "job.py:8" in (tmp_path / "out.md").read_text()
    assert json.loads((tmp_path / "out.json").read_text())["run"] == {"ending": "stalled", "exit_code": -15, "tries": 1}


def test_without_a_signal_the_job_is_reported_and_goes_on():
    with started(COMMAND, "run", "--stall", "0.5s", "sh", "-c", "read word; echo $word") as process:
        read_until(process.stderr, b"[job-hung]")
        assert process.communicate(b"awake\n", PATIENCE)[0] == b"awake\n" and process.returncode == 0


def test_a_job_that_keeps_printing_is_left_alone():
    done = shell("tracekb run --stall 4s --stall-signal KILL sh -c 'for i in $(seq 50); do echo .; sleep 0.1; done'")
    assert (done.returncode, done.stderr) == (0, "")


def test_a_job_that_waits_for_our_reader_is_not_silent():
    with started(COMMAND, "run", "--stall", "1s", "--stall-signal", "TERM", "seq", "100000") as process:
        read_until(process.stdout, b"1\n")
        time.sleep(3)
        output, errors = process.communicate(timeout=PATIENCE)
    assert (process.returncode, output.count(b"\n"), errors) == (0, 99_999, b"")


@pytest.mark.parametrize(
    ("last_words", "ending", "shown"),
    [
        ("RuntimeError: can't start new thread", "failed", "[thread-limit]"),
        ("SignalException: Process 71 got signal: 15", "stalled", "the stalled job was ended with TERM"),
    ],
)
def test_a_job_that_catches_the_signal_is_judged_by_how_it_ends(tracekb, tmp_path, last_words, ending, shown):
    job = "import signal, sys; signal.signal(15, lambda *_: sys.exit(sys.argv[1])); print('ready'); signal.pause()"
    options = ("--stall", "2s", "--stall-signal", "TERM", "--json", "out.json")
    done = tracekb("run", *options, sys.executable, "-uc", job, last_words, cwd=tmp_path)
    assert done.returncode == 1 and shown in done.stderr.partition(last_words)[2]
    assert json.loads((tmp_path / "out.json").read_text())["run"]["ending"] == ending
