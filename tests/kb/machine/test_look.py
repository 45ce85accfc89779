import json
import sys
import threading

import pytest

from tracekb._diagnosis.failure import Failure
from tracekb._machine import look
from tracekb._machine.model import Machine, Peaks, Trouble

MISSING = "FileNotFoundError: [Errno 2] No such file or directory: 'dta/a.csv'"


def test_a_probe_that_fails_or_hangs_keeps_what_it_found_and_hides_no_other(monkeypatch):
    release = threading.Event()

    def failing(*_):
        yield "before the fault"
        raise OSError

    def hanging(*_):
        yield "before the wait"
        release.wait()
        yield "too late"

    monkeypatch.setattr(look, "SECONDS", 0.5)
    sight = look.look(Machine.here(), Trouble(Failure(None, 1, "")), [failing, hanging, lambda *_: iter(["sound"])])
    release.set()
    assert sight.facts == ("before the fault", "before the wait", "sound")


def test_only_here_looks(tracekb, write, tmp_path, bundled, monkeypatch):
    write("data/a.csv")
    monkeypatch.chdir(tmp_path)
    pasted, here = (json.loads(tracekb("match", "--json", *flags, input=MISSING).stdout) for flags in ([], ["--here"]))
    assert pasted["facts"] == [] and bundled.match(MISSING).facts == ()
    assert here["step"]["basis"] == "machine" and "`data`" in here["facts"][0]


@pytest.mark.parametrize(
    "flags", [["--here", "--python", "/no/python"], ["--here", "--python", ""], ["--python", "python"]]
)
def test_a_bad_interpreter_gets_one_line(tracekb, flags):
    done = tracekb("match", *flags, input=MISSING)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1) and "--python" in done.stderr


def test_a_program_that_is_no_python_leaves_the_diagnosis_alone(seen):
    found = seen("ModuleNotFoundError: No module named 'yaml'", "/bin/false")
    assert found.lead.id == "module-not-found" and found.facts == ()


def test_a_job_that_was_never_seen_is_judged_by_its_command():
    assert Machine.of_job(["env", "A=1", sys.executable, "job.py"], Peaks(0)).launch.python == sys.executable


def test_an_entrys_note_can_use_what_was_seen(tracekb, write, tmp_path):
    write(
        "team/loom-jammed.md",
        '+++\ntitle = "The loom is jammed"\nrole = "cause"\naction = "fix"\n'
        'signatures = ["the loom has jammed its shuttle"]\n'
        "[[notes]]\nif = \"seen('cpu_count') > 0\"\nsay = \"It has {seen('ram')} of RAM.\"\n+++\nIt stuck.\n\n"
        "## Example\n```text\nError: the loom has jammed its shuttle\n```\n\n## Fix\n1. Oil it.\n",
    )
    arguments = ("match", "--json", "--entries", tmp_path / "team")
    answers = (
        tracekb(*arguments, *flags, input="Error: the loom has jammed its shuttle") for flags in ([], ["--here"])
    )
    pasted, here = (json.loads(answer.stdout)["matches"][0]["notes"] for answer in answers)
    assert pasted == [] and here[0].endswith("GiB of RAM.")
