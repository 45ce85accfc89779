"""The distribution as a user installs it, outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text()
# What Python printed with diffusers 0.25.0 and huggingface_hub 0.26.5.
JOB_LOG = ROOT / "tests/readme_job.txt"
HOROVOD = next((ROOT / "service").rglob("horovod.*"))


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, cwd=ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    for name in ("kb", "service", "entries"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    run("git", *identity, "commit", "-m", "Test", cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.fixture(scope="module", params=[wheel, git_url])
def installed(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    venv.create(folder, with_pip=True)
    run(folder / "bin/pip", "install", request.param(tmp_path_factory.mktemp("source")), cwd=folder)
    return folder


def test_the_horovod_log_is_thread_limit_with_its_three_symptoms_below(installed):
    diagnosis = json.loads(run(installed / "bin/tracekb", "match", "--json", HOROVOD, cwd=installed))
    cause, *symptoms = diagnosis["matches"]
    assert cause["id"] == "thread-limit"
    assert {(match["id"], match["role"], match["explained_by"]) for match in symptoms} == {
        (id_, "symptom", "thread-limit") for id_ in ("semlock-missing", "horovod-worker-exited", "spark-job-cancelled")
    }


def test_the_readmes_first_example_prints_what_it_shows(installed, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "110")
    shutil.copy(JOB_LOG, tmp_path / "job.log")
    shown = re.search(r"(?s)```console\n\$ tracekb match job.log\n(.*?)```", README)[1]
    assert run(installed / "bin/tracekb", "match", "job.log", cwd=tmp_path) == shown


# What each command of the README's table must print. `serve` and `--slurm` have tests of their own.
IN_THE_TABLE = {
    "match job.log": "diffusers>=0.29",
    "match --here job.log": "Checked",
    "triage logs/ --html report.html": "1 job: 1 failed",
    "run --stall 10m --retries 2 -- python train.py": "train.py:1",
    "search training freezes": "job-hung",
    "new my-error --from job.log --entries ours/": "Drafted ours/my-error.md",
}


def test_the_readmes_table_of_commands_runs(installed, tmp_path):
    listed = set(re.findall(r"\| `tracekb (.*)` \|", README))
    assert listed - {"serve", "match --slurm 4711"} == set(IN_THE_TABLE)
    (tmp_path / "logs").mkdir()
    for copy in ("job.log", "logs/job.log"):
        shutil.copy(JOB_LOG, tmp_path / copy)
    (tmp_path / "train.py").write_text("{}['label']")
    environment = {**os.environ, "PATH": f"{installed / 'bin'}{os.pathsep}{os.defpath}"}
    for command, words in IN_THE_TABLE.items():
        done = subprocess.run(f"tracekb {command}", shell=True, cwd=tmp_path, env=environment, capture_output=True)
        assert words in (done.stdout + done.stderr).decode(), command


def test_it_holds_every_entry_and_its_types(installed, bundled):
    listed = json.loads(run(installed / "bin/tracekb", "list", "--json", cwd=installed))
    assert [entry["id"] for entry in listed] == list(bundled.entries)
    assert list(installed.glob("lib/*/site-packages/tracekb/py.typed"))


def test_an_unknown_log_becomes_a_checked_entry_that_the_command_the_service_and_the_site_know(installed, tmp_path):
    def tracekb(*arguments):
        return run(installed / "bin/tracekb", *arguments, "--entries", "ours", cwd=tmp_path)

    line = "LeaseError: the lease on /stores/{}/clicks lapsed after {} s\n"
    (tmp_path / "first.log").write_text(line.format("eu", 30))
    (tmp_path / "next.log").write_text(line.format("us", 450))
    tracekb("new", "lease-lapsed", "--from", "first.log")
    entry = tmp_path / "ours/lease-lapsed.md"
    entry.write_text(entry.read_text().replace("TODO:", "Now"))
    assert "Findings: 0" in tracekb("check")
    assert "[lease-lapsed]" in tracekb("match", "next.log")
    tracekb("build", "site")
    assert list((tmp_path / "site/entries").glob("lease-lapsed*"))
    post = (
        "import os, tracekb_service; os.environ['TRACEKB_ENTRIES'] = 'ours';"
        "print(tracekb_service.create_app().test_client().post('/api/v1/match', data=open('next.log').read()).text)"
    )
    assert json.loads(run(installed / "bin/python", "-c", post, cwd=tmp_path))["matches"][0]["id"] == "lease-lapsed"
