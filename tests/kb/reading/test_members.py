"""Only a job's output counts as evidence."""

import io
import json
import zipfile

import pytest

from small_base import STEPS, base_of, entry_text, ids
from tracekb._reading.members import why_not_output

BASE = base_of(oom=entry_text("out of memory"))
ERROR = "RuntimeError: out of memory\n"
NOT_OUTPUT = {
    "launch.sbatch": ("", "a script"),
    "launch": ("#!/bin/bash\n", "a script"),
    "job.slurm": ("#SBATCH --nodes=2\n", "a script"),
    "Dockerfile": ("", "a script"),
    "local.patch": ("", "a patch"),
    "git-state.txt": ("diff --git a/x b/x\n", "a patch"),
    "README": ("", "a document"),
    "HOWTO.md": ("", "a document"),
    "alerts.yaml": ("", "configuration"),
    "ds_config.json": ("", "configuration"),
}


@pytest.mark.parametrize("name", NOT_OUTPUT)
def test_a_file_that_only_speaks_of_errors_is_passed_over_unless_it_is_named(tmp_path, name):
    start, kind = NOT_OUTPUT[name]
    (tmp_path / "job.log").write_text(STEPS)
    (tmp_path / name).write_text(start + ERROR)
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for path in tmp_path.iterdir():
            archive.write(path, path.name)
    for diagnosis in (BASE.match_files(tmp_path), BASE.match(packed.getvalue())):
        assert diagnosis.verdict == "no_error"
        assert diagnosis.warnings[0].endswith(f"{name} was not read: it is {kind}, not a log.")
    assert why_not_output(tmp_path / name) == f"is {kind}, not a log"
    assert ids(BASE.match_files(tmp_path / name)) == ["oom"]


@pytest.mark.parametrize("name", ["slurm-7.out", "train.o77", "stderr", "job.log.1"])
def test_a_log_that_starts_with_its_own_script_is_read(tmp_path, name):
    (tmp_path / name).write_text("#!/bin/bash\nsrun python train.py\n" + ERROR)
    assert ids(BASE.match_files(tmp_path)) == ["oom"] and why_not_output(tmp_path / name) is None


def test_every_report_of_ours_is_passed_over_in_silence(tracekb, bundled, tmp_path):
    failed, logs = tmp_path / "failed.log", tmp_path / "logs"
    failed.write_text("RuntimeError: can't start new thread\n")
    logs.mkdir()
    (logs / "job.log").write_text(STEPS)
    forms = [(command, *flag) for command in ("match", "triage") for flag in ([], ["--json"], ["--markdown"])]
    for number, form in enumerate([*forms, ("match", "--all"), ("triage", "--html", logs / "page")]):
        (logs / f"report{number}").write_text(tracekb(*form, failed).stdout)
    diagnosis = bundled.match_files(logs)
    assert (diagnosis.verdict, diagnosis.warnings) == ("no_error", ())
    assert [path.name for path in logs.iterdir() if not why_not_output(path)] == ["job.log"]


def test_our_answer_under_a_notebooks_cell_is_not_its_output():
    answer = BASE.match(ERROR)
    shown = {"output_type": "display_data", "data": {"text/plain": ERROR, "text/markdown": answer._repr_markdown_()}}
    outputs = [{"output_type": "stream", "text": STEPS}, shown]
    assert BASE.match(json.dumps({"cells": [{"cell_type": "code", "outputs": outputs}]})).verdict == "no_error"


def test_a_zipped_run_with_a_pickle_in_it_is_no_checkpoint():
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("run/data.pkl", b"\x80\x04")
        archive.writestr("run/job.log", ERROR)
    assert ids(BASE.match(packed.getvalue())) == ["oom"]
