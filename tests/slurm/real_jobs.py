"""Real jobs on the Slurm that `.ci/slurm` starts. All are submitted at once, since a time limit takes a minute."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from command import PATIENCE
from processes import path_with_command

RECIPE = Path(__file__).parents[2] / "docs/recipes/slurm.sbatch"
ERROR = "RuntimeError: can't start new thread"
ONE_TASK_FAILS = f'echo started; [ $SLURM_PROCID = 0 ] || {{ sleep 1; echo "{ERROR}"; exit 3; }}'
GREEDY = f"{sys.executable} -c 'import time; held = b\"x\" * (300 << 20); time.sleep(60)'"
TWO_TASKS = ("--nodes=1", "--ntasks-per-node=2")
JOBS = {
    "timeout": ("--time=1", "--wrap=echo started; sleep 600"),
    "crash": ("--error=errors.txt", f'--wrap=echo "{ERROR}" >&2; sleep 8; exit 3'),
    "forgotten": ("--output=logs/train_%j.log", f'--wrap=echo "{ERROR}"; exit 3'),
    "memory": ("--mem=200M", f"--wrap=srun {GREEDY}"),
    "tasks": (*TWO_TASKS, "--wrap=mkdir logs/$SLURM_JOB_ID; srun --output=logs/%j/rank%t.log sh task.sh"),
    "array": ("--array=0-2", f'--wrap=[ $SLURM_ARRAY_TASK_ID != 1 ] || {{ echo "{ERROR}"; exit 3; }}'),
    "healthy": ("--wrap=echo trained",),
    "held": ("--hold", "--wrap=true"),
    "recipe": (*TWO_TASKS, RECIPE, "sh", "task.sh"),
    "healthy recipe": (*TWO_TASKS, RECIPE, "echo", "trained"),
}


def slurm(*command, cwd=None) -> str:
    environment = {**os.environ, "PATH": path_with_command()}
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False).stdout.strip()


def wait_until(condition):
    deadline = time.monotonic() + 2 * PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a job's folder")
    (folder / "logs").mkdir()
    (folder / "task.sh").write_text(ONE_TASK_FAILS)
    return folder


@pytest.fixture(scope="module")
def ids(folder):
    return {name: slurm("sbatch", "--parsable", *options, cwd=folder) for name, options in JOBS.items()}


@pytest.fixture
def ended(ids):
    def wait(name):
        states = ("sacct", "--noheader", "--parsable2", "--format=State", f"--jobs={ids[name]}")
        wait_until(lambda: (seen := slurm(*states)) and not re.search("PENDING|RUNNING", seen))
        return ids[name]

    return wait


@pytest.fixture
def diagnosed(tracekb, ended):
    return lambda name: json.loads(tracekb("match", "--json", "--slurm", ended(name)).stdout)


def test_a_crash_is_found_in_the_file_that_slurm_names(diagnosed, folder):
    diagnosis = diagnosed("crash")
    assert (diagnosis["root"]["entry"], diagnosis["root"]["source"]) == ("thread-limit", str(folder / "errors.txt"))
    assert "`FAILED`, with exit code 3" in diagnosis["facts"][0] and diagnosis["step"]["basis"] != "machine"


def test_a_memory_kill_gets_a_number_with_which_the_job_runs(diagnosed, folder):
    text = diagnosed("memory")["step"]["text"]
    used, flag = re.fullmatch(r"The job used (\d+) of 200 MB; ask for `(--mem=\d+M)`\.", text).groups()
    assert 200 <= int(used) < 350
    held_briefly = GREEDY.replace("300 << 20", f"{int(used) - 20} << 20").replace("60", "3")
    assert subprocess.run(["sbatch", "--wait", flag, f"--wrap=srun {held_briefly}"], cwd=folder).returncode == 0


def test_each_tasks_log_is_found_by_the_jobs_id(diagnosed, ids):
    root = diagnosed("tasks")["root"]
    assert root["source"].endswith(f"logs/{ids['tasks']}/rank1.log") and root["entry"] == "thread-limit"


def test_an_array_is_answered_by_its_task_that_failed(diagnosed, tracekb, ids):
    diagnosis = diagnosed("array")
    assert f"job {ids['array']}_1 " in diagnosis["facts"][0] and diagnosis["root"]["entry"] == "thread-limit"
    assert json.loads(tracekb("match", "--json", "--slurm", f"{ids['array']}_2").stdout)["verdict"] == "no_error"


def test_a_healthy_job_has_facts_and_no_error(diagnosed):
    diagnosis = diagnosed("healthy")
    assert (diagnosis["verdict"], diagnosis["warnings"]) == ("no_error", []) and "COMPLETED" in diagnosis["facts"][0]


def test_a_job_that_is_unknown_or_has_not_started_gets_one_line(tracekb, ids):
    for job, words in (("999999", "knows no job 999999"), (ids["held"], "has not started")):
        done = tracekb("match", "--slurm", job)
        assert (done.returncode, done.stderr.count("\n")) == (2, 1) and words in done.stderr


def test_the_recipe_names_the_task_that_failed_and_keeps_its_status(diagnosed, ids, folder):
    diagnosis = diagnosed("recipe")
    saved = json.loads((folder / f"slurm-{ids['recipe']}.json").read_text())
    assert (saved["root"]["entry"], saved["root"]["rank"]) == ("thread-limit", 1)
    assert "[thread-limit]" in (folder / f"slurm-{ids['recipe']}.out").read_text()
    assert f"exit code {saved['run']['exit_code']}." in diagnosis["facts"][0] and saved["run"]["exit_code"]
    assert [one["count"] for one in diagnosis["matches"][0]["evidence"]] == [1]


def test_the_recipe_adds_nothing_to_a_job_that_succeeds(ended, folder):
    lines = (folder / f"slurm-{ended('healthy recipe')}.out").read_text().splitlines()
    assert sorted(lines) == ["0: trained", "1: trained"]


def test_a_time_limit_gets_a_longer_one_even_without_a_log(diagnosed, ids, folder):
    for _ in ("with its log", "without"):
        diagnosis = diagnosed("timeout")
        assert diagnosis["root"]["entry"] == "slurm-time-limit"
        assert diagnosis["step"]["text"] == "The job used all of its 00:01:00; ask for `--time=00:02:00`."
        (folder / f"slurm-{ids['timeout']}.out").unlink(missing_ok=True)
    assert "No log of job" in diagnosis["warnings"][0]


def test_a_job_that_the_controller_has_forgotten_is_found_in_the_accounts(diagnosed, ids):
    wait_until(lambda: not slurm("scontrol", "show", "job", ids["forgotten"]))
    diagnosis = diagnosed("forgotten")
    assert diagnosis["root"]["source"].endswith(f"logs/train_{ids['forgotten']}.log")
    assert "`FAILED`, with exit code 3" in diagnosis["facts"][0]
