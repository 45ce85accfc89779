"""`tracekb run`: what passes through, and what it says after a failure."""

import json
import random
import subprocess
import sys

import pytest

from command import COMMAND, PATIENCE
from processes import read_until, shell, started

FAILS = 'echo "RuntimeError: can\'t start new thread" >&2; exit 3'


def test_input_and_both_outputs_pass_through_byte_for_byte():
    data = random.Random(1).randbytes(300_000) + b"\r\n\0no line end"
    job = (
        "import sys; data = sys.stdin.buffer.read(); sys.stdout.buffer.write(data); sys.stderr.buffer.write(data[::-1])"
    )
    done = subprocess.run([COMMAND, "run", "--", sys.executable, "-c", job], input=data, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, data, data[::-1])


def test_joined_streams_keep_their_order():
    done = shell("tracekb run -- sh -c 'for i in $(seq 200); do echo out $i; echo err $i >&2; done' 2>&1")
    assert done.stdout == "".join(f"out {i}\nerr {i}\n" for i in range(1, 201))


def test_a_prompt_without_a_line_end_arrives_while_the_job_waits():
    with started(COMMAND, "run", "sh", "-c", 'printf "name? "; read name; echo "hello $name"') as process:
        read_until(process.stdout, b"name? ")
        assert process.communicate(b"Ada\n", PATIENCE) == (b"hello Ada\n", b"")


def test_arguments_after_the_command_belong_to_the_job():
    done = shell(r"""tracekb run printf '%s|' --entries --help -- '' 'a b' $'\xff' | cat -v""")
    assert done.stdout == "--entries|--help|--||a b|M-^?|"


def test_the_job_gets_the_same_environment_in_the_c_locale():
    alone, _, wrapped = shell(f"env -i LANG=C env; echo; env -i LANG=C {COMMAND} run /usr/bin/env").stdout.partition(
        "\n\n"
    )
    assert wrapped.split() == alone.split() == ["LANG=C"]


def test_the_job_inherits_other_descriptors():
    assert shell("tracekb run -- sh -c 'echo three >&3' 3>&1 >/dev/null").stdout == "three\n"


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
def test_the_job_runs_with_closed_streams_and_keeps_its_status(closed):
    assert shell(f"tracekb run -- sh -c 'exit 7' {closed}").returncode == 7


def test_a_script_without_a_first_line_for_its_interpreter_runs_as_in_a_shell(tmp_path):
    done = shell("echo 'echo ran $1' > job; chmod +x job; tracekb run ./job it", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "ran it\n")


@pytest.mark.parametrize(("name", "status"), [("no-such-program", 127), ("", 127), ("/dev/null", 126)])
def test_a_command_that_cannot_start_gets_the_shells_status_and_one_line(tracekb, name, status):
    done = tracekb("run", "--", name)
    assert done.returncode == status
    assert done.stderr.startswith(f"tracekb: {name} cannot be run: ") and done.stderr.count("\n") == 1


def test_a_failure_is_diagnosed_on_standard_error_and_keeps_its_status(tracekb):
    done = tracekb("run", "--", "sh", "-c", f"echo step; {FAILS}")
    assert (done.returncode, done.stdout) == (3, "step\n")
    assert done.stderr.startswith("RuntimeError: can't start new thread\n\ntracekb: the job failed with status 3\n")
    assert "[thread-limit]" in done.stderr


def test_a_comment_is_appended_to_its_file(tracekb, tmp_path):
    (tmp_path / "summary.md").write_text("Earlier.\n")
    assert tracekb("run", "--comment", "summary.md", "sh", "-c", FAILS, cwd=tmp_path).returncode == 3
    text = (tmp_path / "summary.md").read_text()
    assert text.startswith("Earlier.\n<!-- tracekb:") and "(`thread-limit`)" in text


def test_a_comment_that_cannot_be_written_costs_neither_the_status_nor_the_diagnosis(tracekb, tmp_path):
    done = tracekb("run", "--comment", "gone/summary.md", "sh", "-c", FAILS, cwd=tmp_path)
    assert done.returncode == 3
    assert "[thread-limit]" in done.stderr and "gone/summary.md cannot be written" in done.stderr


def test_a_job_that_succeeds_gets_no_diagnosis_whatever_it_prints(tracekb):
    done = tracekb("run", "--", "sh", "-c", FAILS.replace("exit 3", "exit 0"))
    assert (done.returncode, done.stderr) == (0, "RuntimeError: can't start new thread\n")


def test_an_error_after_megabytes_and_without_a_line_end_is_found():
    job = 'yes loading shard | head -c 3000000; echo; printf \\"RuntimeError: can\'t start new thread\\"; exit 1'
    assert "[thread-limit]" in shell(f'tracekb run -- sh -c "{job}" >/dev/null').stderr


def test_a_bare_kill_by_signal_9_is_diagnosed(tracekb):
    done = tracekb("run", "--", "sh", "-c", "kill -9 $$")
    assert done.returncode == -9
    assert "the job died of signal 9" in done.stderr and "[killed-sigkill]" in done.stderr


def test_the_status_is_kept_when_the_caller_ignores_sigchld():
    ignoring = (
        "import os, signal, sys; signal.signal(signal.SIGCHLD, signal.SIG_IGN); os.execv(sys.argv[1], sys.argv[1:])"
    )
    with started(sys.executable, "-c", ignoring, COMMAND, "run", "sh", "-c", "exit 7") as process:
        assert process.wait(PATIENCE) == 7


@pytest.mark.parametrize("folder", ["broken", "missing"])
def test_broken_entries_leave_the_job_alone_and_the_bundled_ones_answer(tracekb, tmp_path, folder):
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/bad.md").write_text("no front matter")
    done = tracekb("run", "--entries", folder, "--", "sh", "-c", f"seq 300000; {FAILS}", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (3, "".join(f"{i}\n" for i in range(1, 300_001)))
    assert f"only the bundled entries were used: {folder}" in done.stderr and "[thread-limit]" in done.stderr


def test_the_job_runs_when_tracekb_can_start_no_thread():
    crippled = "import threading; threading.stack_size(1 << 60); from tracekb._cli import main; main()"
    with started(sys.executable, "-c", crippled, "run", "sh", "-c", "echo ran; exit 7") as process:
        output, errors = process.communicate(timeout=PATIENCE)
    assert (process.returncode, output) == (7, b"ran\n")
    assert b"runs unwatched" in errors


def test_a_reader_that_leaves_gives_the_job_its_sigpipe_in_silence():
    done = shell("tracekb run -- yes | head -1; echo ${PIPESTATUS[0]}")
    assert (done.stdout, done.stderr) == ("y\n141\n", "")


def test_output_lost_to_a_full_disk_is_not_a_success():
    done = shell("tracekb run -- echo result > /dev/full")
    assert done.returncode == 1
    assert "No space left on device" in done.stderr


def test_a_job_outlives_messages_that_cannot_be_written():
    done = shell("tracekb run -- sh -c 'echo one >&2; sleep 0.5; echo two >&2; echo result' 2>/dev/full")
    assert (done.returncode, done.stdout) == (0, "result\n")


def test_a_cause_in_the_middle_of_a_burst_gets_the_answer_of_match(tracekb, tmp_path):
    filler = "loading shard\n" * 400_000
    (tmp_path / "log").write_text(f"{filler}RuntimeError: can't start new thread\n{filler}")
    shell("tracekb run --json out.json sh -c 'cat log; exit 3' >/dev/null", cwd=tmp_path)
    ran = json.loads((tmp_path / "out.json").read_text())
    matched = json.loads(tracekb("match", "--json", "--exit-code", 3, input=(tmp_path / "log").read_text()).stdout)
    assert ran["run"] == {"ending": "failed", "exit_code": 3, "tries": 1}
    assert (ran["root"], ran["warnings"]) == (matched["root"], []) and ran["root"]["line"] == 400_001


def test_a_job_that_succeeds_leaves_no_json(tracekb, tmp_path):
    assert tracekb("run", "--json", "out.json", "true", cwd=tmp_path).returncode == 0
    assert not list(tmp_path.iterdir())


def test_the_machine_is_looked_at_from_the_jobs_own_folder(tracekb, tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/train.csv").touch()
    job = f"cd work; {sys.executable} -c 'import time; time.sleep(1); open(\"trian.csv\")'"
    tracekb("run", "--json", "out.json", "sh", "-c", job, cwd=tmp_path)
    step = json.loads((tmp_path / "out.json").read_text())["step"]
    assert step["basis"] == "machine" and "train.csv" in step["text"]


def test_our_diagnosis_in_the_jobs_log_is_no_evidence(tracekb):
    printed = tracekb("run", "--", "sh", "-c", FAILS).stderr
    labelled = "".join(f"3: {line}\n" for line in f"{printed}LedgerError: sealed".splitlines())
    diagnosis = json.loads(tracekb("match", "--json", input=labelled).stdout)
    assert [(one["line"], one["count"]) for one in diagnosis["matches"][0]["evidence"]] == [(1, 1)]
    assert [one["line"] for one in diagnosis["unexplained"] if "Ledger" in one["text"]] == [labelled.count("\n")]


@pytest.mark.parametrize(
    "options",
    [
        "--stall soon", "--stall 0", "--stall -1m", "--stall 1m --stall-signal NOPE", "--stall-signal TERM",
        "--retries -1", "--retries many", "--retry-on thread-limit", "--retries 1 --retry-on no-such-entry",
        "--retries 1 --retry-on torchrun-child-failed", "--retries 1 --retry-pause never", "--json gone/out.json",
        "--json .",
    ],
)  # fmt: skip
def test_a_bad_option_gets_one_line_before_the_job_starts(options):
    done = shell(f"tracekb run {options} -- echo started")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


def test_a_background_process_neither_holds_tracekb_up_nor_loses_its_output():
    job = "exec 3<&0; (read go <&3; echo late) & echo done"
    with started(COMMAND, "run", "sh", "-c", job) as process:
        assert process.wait(PATIENCE) == 0
        assert process.communicate(b"go\n", PATIENCE) == (b"done\nlate\n", b"")


def test_a_background_process_that_keeps_writing_does_not_hold_tracekb_up():
    job = "while echo tick; do sleep 0.05; done & exit 0"
    with started(COMMAND, "run", "sh", "-c", job, stdout=subprocess.DEVNULL) as process:
        assert process.wait(PATIENCE) == 0
