"""A loss that turns NaN under `tracekb run`."""

import pytest

from command import COMMAND, PATIENCE
from processes import read_until, started

HEALTHY = "for i in $(seq 20); do echo step $i loss 0.5 number of nan iterations: 0; done"
DIVERGED = "for i in $(seq 21 40); do echo step $i loss: nan; done"


def test_it_is_reported_once_while_the_job_runs():
    with started(COMMAND, "run", "sh", "-c", f"{HEALTHY}; {DIVERGED}; read go; {DIVERGED}") as process:
        assert b"(line 21" in read_until(process.stderr, b"[loss-nan]")
        assert b"[loss-nan]" not in process.communicate(b"go\n", PATIENCE)[1] and process.returncode == 0


@pytest.mark.parametrize(
    ("job", "reports"),
    [
        pytest.param(f"{HEALTHY}; sleep 2; {DIVERGED}", 1, id="after a harmless use of the word"),
        pytest.param(f"{HEALTHY.replace('seq 20', 'seq 9000')}; {DIVERGED}", 1, id="after a burst of those"),
        pytest.param(HEALTHY, 0, id="healthy"),
        pytest.param("echo step 0 loss: nan; seq -f 'step %g loss: 0.5' 9", 0, id="recovered"),
    ],
)
def test_a_job_that_ends_at_once_with_0_is_reported_only_if_its_loss_is_nan(tracekb, job, reports):
    done = tracekb("run", "sh", "-c", job)
    assert (done.returncode, done.stderr.count("[loss-nan]"), bool(done.stderr)) == (0, reports, bool(reports))
