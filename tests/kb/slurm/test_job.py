"""What one node without cgroups cannot show, with scripts in place of Slurm's commands. `.ci/slurm` has the rest."""

import os
from datetime import datetime

import pytest

from tracekb import InputError
from tracekb._pipeline import diagnose
from tracekb._slurm.job import job_of_record, with_record
from tracekb._slurm.logs import logs_of
from tracekb._slurm.record import _NAMES, slurm_record_of

END = datetime(2025, 3, 9, 4, 25)
KILLED = "slurmstepd: error: Detected 1 oom_kill event in StepId=71.0. Some of the step tasks have been OOM Killed.\n"
GPU_FULL = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n"
HUNG = "".join(f"2025-03-09 01:00:{second:02} step {second} loss 0.5\n" for second in range(30))
TIME_UP = "slurmstepd: error: *** JOB 71 ON n1 CANCELLED AT 2025-03-09T04:25:00 DUE TO TIME LIMIT ***\n"


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """Makes job 71, of two nodes, which the controller has forgotten."""
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")

    def make(log="", step=(), limits="128000 2-00:00:00", **fields):
        job = {"JobID": "71", "JobIDRaw": "71", "State": "OUT_OF_MEMORY", "ExitCode": "0:125", "NNodes": "2"}
        job |= {"NCPUS": "16", "ReqMem": "64G", "Timelimit": "04:00:00", "Partition": "gpu"}
        job |= {"Start": "2025-03-09T00:25:00", "End": END.isoformat(), "WorkDir": str(tmp_path), **fields}
        rows = (job, job | {"JobID": "71.0", "JobIDRaw": "71.0", **dict(step)})
        table = "\n".join("\x1f".join(row.get(name, "") for name in _NAMES) for row in rows)
        for name, script in {"sacct": f"echo '{table}'", "sinfo": f"echo {limits}", "scontrol": "exit 1"}.items():
            (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / "bin" / name).chmod(0o755)
        (tmp_path / "slurm-71.out").write_text(log)
        os.utime(tmp_path / "slurm-71.out", (0, END.timestamp()))
        return slurm_record_of("71")

    return make


@pytest.fixture
def step(cluster, bundled):
    def of(*arguments, **fields):
        record = cluster(*arguments, **fields)
        return with_record(diagnose(bundled._knowledge, job_of_record(record, (), None)), record).step

    return of


@pytest.mark.parametrize("asked", ["64G", "32Gn", "4096Mc"])
def test_the_memory_of_a_node_is_set_against_what_its_tasks_used(step, asked):
    usage = {"MaxRSS": "8336000K", "TRESUsageInTot": "cpu=01:00:00,mem=66689434K,vmem=1K"}
    assert step(KILLED, usage, ReqMem=asked).text == "The job used 31.8 of 32 GB; ask for `--mem=48G`."


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        ("128000 infinite", "ran past its 32 GB; ask for `--mem=48G`"),
        ("40000 infinite", "`--mem=40000M`"),
        ("32768 infinite", "all that a node has"),
    ],
)
def test_a_low_sample_is_not_quoted_and_no_more_is_asked_than_a_node_has(step, limits, words):
    assert words in step(KILLED, {"MaxRSS": "900K"}, limits).text


def test_the_state_is_enough_where_the_log_is_empty(step):
    assert "`--mem=48G`" in step("").text


def test_a_full_gpu_keeps_its_own_step(step):
    assert step(GPU_FULL, {"MaxRSS": "31G"}, State="FAILED", ExitCode="1:0").basis != "machine"


@pytest.mark.parametrize(
    ("log", "limits", "words"),
    [
        (TIME_UP, "1 2-00:00:00", "ask for `--time=06:00:00`"),
        (TIME_UP, "1 4:00:00", "the most that `gpu` allows"),
        (HUNG + TIME_UP, "1 infinite", "--stall"),
    ],
)
def test_more_time_is_asked_for_only_where_it_can_be_had_and_would_help(step, log, limits, words):
    assert words in step(log, (), limits, State="TIMEOUT", ExitCode="0:0").text


def test_only_this_jobs_files_are_its_logs(cluster, tmp_path):
    own = ["logs/71/rank0.log", "slurm-71.out", "train.e71"]
    others = ["slurm-710.out", "slurm-9_71.out", "logs/70/rank71.log", "submit-71.sh", "old-71.out"]
    for name in own + others:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (0, END.timestamp() - 86_400 * name.startswith("old")))
    assert logs_of(cluster()) == [str(tmp_path / name) for name in own]


@pytest.mark.parametrize(("job", "words"), [("71", "scontrol cannot be run"), ("--help", "takes a job's id")])
def test_without_slurm_or_with_a_bad_id_there_is_one_line(monkeypatch, tmp_path, job, words):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=words):
        slurm_record_of(job)
