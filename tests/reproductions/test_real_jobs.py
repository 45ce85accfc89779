"""Real PyTorch jobs that fail or hang at a known line."""

import pytest

from reproductions.installed import require
from reproductions.running import Script, run

JOB = """\
cat > train.py <<'EOF'
import ctypes, os, threading, torch, torch.distributed as dist
def fault():
    {fault}
# Where Yama is on, a process must agree to be read by one that is not its parent.
def be_readable(*_):
    ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(-1), 0, 0, 0)
be_readable()
{body}
EOF
{command}
"""
LOADER = """\
class Rows:
    def __len__(self): return 4
    def __getitem__(self, at): fault()
print("loading", flush=True)
next(iter(torch.utils.data.DataLoader(Rows(), num_workers=1, worker_init_fn=be_readable)))"""
RANKS = """\
dist.init_process_group("gloo")
print("joined", flush=True)
if dist.get_rank() == 1:
    fault()
dist.all_reduce(torch.ones(4))"""
JOBS = {
    "DataLoader": (LOADER, "python train.py"),
    "torchrun": (RANKS, "torchrun --standalone --local-addr=127.0.0.1 --nproc-per-node=2 train.py"),
}


def log_of(job, fault, wrapper=""):
    require(["torch", "py-spy"])
    body, command = JOBS[job]
    outcome = run(Script("sh", JOB.format(fault=fault, body=body, command=wrapper + command)))
    assert outcome.broken_limit is None, outcome.log
    # Shown by pytest if the test fails.
    print(outcome.log)
    return outcome.log


@pytest.mark.parametrize("job", JOBS)
def test_a_workers_bug_is_found_at_its_line(bundled, job):
    root = bundled.match(log_of(job, "{}['label']")).root
    assert (root.exception.type, root.where.line, root.rank) == ("KeyError", 3, 1 if job == "torchrun" else None)


@pytest.mark.parametrize(("job", "sign"), [("DataLoader", "DataLoader's worker"), ("torchrun", "Look at rank 1")])
def test_a_stall_is_found_at_its_line(job, sign):
    log = log_of(job, "threading.Event().wait()", "tracekb run --stall 15s --stall-signal KILL -- ")
    assert "\n  train.py:3, in fault  (" in log and "[job-hung]" in log and sign in log
