"""Real jobs of two and four ranks, under torchrun and mpirun, in which the last rank raises, is killed or is stuck."""

import shutil

import pytest

from reproductions.installed import require
from reproductions.running import Script, run

JOB = """\
cat > train.py <<'EOF'
import ctypes, os, signal, threading
def fault():
    {fault}
# Where Yama is on, a process must agree to be read by one that is not its parent.
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(-1), 0, 0, 0)
joined = threading.Event()
def report_start_up():
    while not joined.wait(2):
        print("starting", flush=True)
threading.Thread(target=report_start_up, daemon=True).start()
import torch, torch.distributed as dist
rank = int(os.environ.get("RANK") or os.environ["OMPI_COMM_WORLD_RANK"])
dist.init_process_group("gloo", init_method="file://" + os.path.abspath("store"), rank=rank, world_size={ranks})
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 1))
joined.set()
for step in range(9):
    loss = model(torch.ones(2)).sum()
    if step == 6 and rank == {ranks} - 1:
        fault()
    loss.backward()
    os.write(1, f"rank {{rank}} step {{step}} loss {{loss:.3f}}\\n".encode())
EOF
{wrapper}{launcher}
"""
LAUNCHERS = {
    "torchrun": "torchrun --standalone --local-addr=127.0.0.1 --nproc-per-node={ranks} train.py",
    "mpirun": "mpirun --allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo -n {ranks} python train.py",
}
each_job = pytest.mark.parametrize(("launcher", "ranks"), [(name, count) for name in LAUNCHERS for count in (2, 4)])


def outcome_of(launcher, ranks, fault, wrapper=""):
    require(["torch", "py-spy"])
    if launcher == "mpirun" and not shutil.which("mpirun"):
        pytest.skip("not installed: Open MPI (.ci/reproductions runs this test)")
    command = LAUNCHERS[launcher].format(ranks=ranks)
    outcome = run(Script("sh", JOB.format(fault=fault, ranks=ranks, wrapper=wrapper, launcher=command)))
    # Shown by pytest if the test fails.
    print(outcome.log)
    assert outcome.broken_limit is None
    return outcome


@each_job
def test_the_rank_that_raised_is_found_at_its_line(bundled, launcher, ranks):
    outcome = outcome_of(launcher, ranks, "{}['label']")
    diagnosis = bundled.match(outcome.log, exit_code=outcome.exit_code)
    root, first = diagnosis.root, diagnosis.processes[0]
    assert (root.exception.type, root.rank, root.where.line) == ("KeyError", ranks - 1, 3)
    assert (first.ranks, first.ending, first.last_step) == ((ranks - 1,), "died", 5)
    assert sum(row.count for row in diagnosis.processes) == ranks


@each_job
def test_the_rank_that_was_killed_is_found(bundled, launcher, ranks):
    outcome = outcome_of(launcher, ranks, "os.kill(os.getpid(), signal.SIGKILL)")
    diagnosis = bundled.match(outcome.log, exit_code=outcome.exit_code)
    assert (diagnosis.root.entry, diagnosis.root.rank) == ("killed-sigkill", ranks - 1)
    assert (diagnosis.processes[0].ranks, diagnosis.processes[0].ending) == ((ranks - 1,), "killed")


@each_job
def test_the_rank_that_is_stuck_is_found_at_its_line(launcher, ranks):
    wrapper = "tracekb run --stall 10s --stall-signal KILL -- "
    log = outcome_of(launcher, ranks, "threading.Event().wait()", wrapper).log
    assert "train.py:3, in fault" in log and f"Look at rank {ranks - 1}" in log
