"""`tracekb run --retries`, driven by the bundled entries' own actions."""

import json
import signal

import pytest

from command import COMMAND, PATIENCE
from processes import read_until, started
from small_base import traceback
from tracekb._run.retry import LONGEST_PAUSE, Retries

BUSY = "requests.exceptions.HTTPError: 429 Client Error: Too Many Requests for url: https://hub.example/a\n"
BAD_GPU = "RuntimeError: CUDA error: uncorrectable ECC error encountered\n"
BUG = traceback("NameError: name 'optimiser' is not defined")


def steps(first: int) -> str:
    return "".join(f"step {number} | loss 0.5\n" for number in range(first, first + 15))


@pytest.mark.parametrize(
    ("logs", "options", "tries", "why"),
    [
        pytest.param([BUSY], (), 2, None, id="a passing fault is retried"),
        pytest.param([BUSY] * 3, (), 2, "got no further", id="not twice without progress"),
        pytest.param([steps(1) + BUSY] * 3, (), 2, "got no further", id="nor for the same steps again"),
        pytest.param([steps(at) + BUSY for at in (1, 20, 40)], (), 3, "no retry is left", id="with progress"),
        pytest.param([BAD_GPU], (), 1, "is retry_elsewhere", id="a bad node is left to the scheduler"),
        pytest.param([BAD_GPU], ("--retry-on", "gpu-hardware-fault"), 2, None, id="unless it is asked for"),
        pytest.param([BUSY + BUG], (), 1, "has a bug", id="a bug is never retried"),
        pytest.param([BUSY + steps(1)], (), 1, "not known", id="nor an error that was outlived"),
    ],
)
def test_the_cause_decides_how_often_the_job_runs(tracekb, tmp_path, logs, options, tries, why):
    for number, log in enumerate(logs, 1):
        (tmp_path / str(number)).write_text(log)
    job = "echo >> tries; cat $(wc -l < tries) 2>/dev/null || exit 0; exit 3"
    flags = ("--retries", 2, "--retry-pause", "0.01", "--json", "out.json", *options)
    done = tracekb("run", *flags, "sh", "-c", job, cwd=tmp_path)
    assert (done.returncode, len((tmp_path / "tries").read_text())) == (3 if why else 0, tries), done.stderr
    if why:
        assert why in done.stderr and json.loads((tmp_path / "out.json").read_text())["run"]["tries"] == tries
    else:
        assert not (tmp_path / "out.json").exists()


def test_the_pause_grows_up_to_a_limit():
    retries, pauses = Retries(9, (), 100), []
    for retries.used in range(1, 5):
        pauses.append(retries.pause)
    assert pauses == [100, 200, 400, LONGEST_PAUSE]


@pytest.mark.parametrize(
    ("job", "stream", "cue"),
    [
        ("trap 'echo \"$0\"; exit 3' TERM; echo ready; read go", "stdout", b"ready"),
        ('echo "$0"; exit 3', "stderr", b"starts in"),
    ],
    ids=["while it runs", "during the pause"],
)
def test_a_job_that_is_told_to_stop_stays_down(job, stream, cue):
    with started(COMMAND, "run", "--retries", 5, "--retry-pause", "1h", "sh", "-c", job, BUSY) as process:
        read_until(getattr(process, stream), cue)
        process.send_signal(signal.SIGTERM)
        assert process.wait(PATIENCE) == 3 and b"starts in" not in process.stderr.read()
