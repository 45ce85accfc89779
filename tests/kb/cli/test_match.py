import json
import os
import pty
import subprocess

import pytest

import tracekb as library
from command import COMMAND
from small_base import entry_text, traceback

LOG = traceback("RuntimeError: can't start new thread") + "Horovod has been shut down.\n"


def on_a_terminal(*arguments, **environment):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [COMMAND, *arguments], stdin=theirs, stdout=theirs, stderr=theirs, env={**os.environ, **environment}
    ):
        os.close(theirs)
        output = b""
        try:
            while data := os.read(ours, 65536):
                output += data
        except OSError:
            pass
    os.close(ours)
    return output.decode()


def test_the_short_answer_has_the_message_the_line_the_reason_and_one_step(tracekb):
    result = tracekb("match", input=LOG)
    parts = ["train.py:9", "line 4", "step()", "Root cause [thread-limit]: ", "Do this", "--all"]
    places = [result.stdout.index(part) for part in parts]
    assert (result.returncode, places) == (0, sorted(places))
    assert result.stdout.startswith("RuntimeError: can't start new thread\n")
    assert not any(part in result.stdout for part in ("\x1b", "Confirm it", "horovod", "  2. "))


def test_all_adds_how_to_confirm_every_fix_and_the_other_errors(tracekb):
    output = tracekb("match", "--all", input=LOG).stdout
    places = [output.index(part) for part in ("Do this", "Confirm it", "\nFix", "  2. ", "[horovod-worker-exited]")]
    assert places == sorted(places)


def test_json_is_the_librarys_diagnosis_and_the_same_each_time(tracekb, bundled):
    first, second = (tracekb("match", "--json", input=LOG, env={"PYTHONHASHSEED": seed}).stdout for seed in "12")
    assert first == second
    assert json.loads(first) == bundled.match(LOG).to_dict()


@pytest.mark.parametrize(("log", "status"), [("Horovod has been shut down.", 0), ("KeyError: 'a'", 1), ("fine", 1)])
def test_the_exit_status_says_whether_a_failure_was_recognised(tracekb, log, status):
    assert tracekb("match", input=log).returncode == status


def test_exit_code_adds_what_the_log_does_not_show(tracekb):
    assert "[killed-sigkill]" in tracekb("match", "--exit-code", "-9", input="loading").stdout


def test_explain_names_the_signature_and_why_the_runner_up_lost(tracekb):
    output = tracekb("match", "--explain", input=LOG).stdout
    assert 'hit by "can\'t start new thread"' in output
    assert "it follows from thread-limit" in output


def test_files_and_standard_input_can_be_one_job(tracekb, tmp_path):
    (tmp_path / "a.log").write_text("Horovod has been shut down.")
    result = tracekb("match", "--json", "a.log", "-", input="can't start new thread", cwd=tmp_path)
    assert [match["evidence"][0]["source"] for match in json.loads(result.stdout)["matches"]] == [None, "a.log"]


@pytest.mark.parametrize(("name", "problem"), [("gone", "No such file"), ("empty", "is empty"), ("image", "an image")])
def test_bad_input_gets_one_line_and_status_2(tracekb, tmp_path, name, problem):
    (tmp_path / "empty").touch()
    (tmp_path / "image").write_bytes(b"\x89PNG\r\n\x1a\n")
    result = tracekb("match", tmp_path / name)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert problem in result.stderr


def test_a_broken_entry_stops_the_command_with_its_file_and_line(tracekb, tmp_path):
    (tmp_path / "ours.md").write_text("---\ntitle: x\n---\n")
    result = tracekb("match", input=LOG, env={"TRACEKB_ENTRIES": str(tmp_path)})
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "ours.md:1: " in result.stderr


def test_colour_is_used_on_a_terminal_unless_no_color_is_set(tmp_path):
    (tmp_path / "log").write_text(LOG)
    assert "\x1b[1mcan't start new thread\x1b[0m" in on_a_terminal("match", tmp_path / "log")
    assert "\x1b" not in on_a_terminal("match", tmp_path / "log", NO_COLOR="1")


def test_no_control_character_from_a_log_or_an_entry_reaches_the_terminal(tmp_path):
    attack = "\x1b]0;owned\x07\x1b[2J\x9b2J\x08\u202e"
    (tmp_path / "ours.md").write_text(
        entry_text("ledger is locked", title=f"T{attack}", body=f"S{attack}\n## Fix\n{attack}")
    )
    log = tmp_path / f"log{attack}"
    log.write_text(f'KeyError: {attack} \\u001b[2J &#27; "\\n"\nledger is locked {attack}')
    output = on_a_terminal("match", "--explain", "--entries", tmp_path, log, NO_COLOR="1")
    assert "ledger is locked" in output
    assert output.replace("\r\n", "").isprintable()


def test_a_terminal_with_no_log_gets_a_hint_and_no_wait():
    assert "no log was given" in on_a_terminal("match")


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([COMMAND, "match"], input=LOG.encode(), stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert result.stderr == b""


def test_an_ascii_terminal_gets_the_diagnosis_too(tracekb):
    result = tracekb("match", input="KeyError: '显存'", env={"PYTHONIOENCODING": "latin-1"})
    assert (result.returncode, result.stderr) == (1, "")


def test_version(tracekb):
    assert tracekb("--version").stdout == f"tracekb {library.__version__}\n"


def test_a_closed_standard_input_gets_one_line():
    result = subprocess.run(["sh", "-c", '"$0" match - <&-', COMMAND], capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (2, "tracekb: standard input is closed\n")


def test_a_base_url_that_would_make_a_broken_link_is_refused(tracekb):
    result = tracekb("match", "--markdown", "--base-url", "not a url", input=LOG)
    assert (result.returncode, result.stdout) == (2, "")
    assert "must look like https://" in result.stderr


def test_markdown_is_utf8_whatever_the_code_page(tracekb):
    result = tracekb("match", "--markdown", input="LedgerError: Größe 形状", env={"PYTHONIOENCODING": "cp1252"})
    assert "Größe 形状" in result.stdout


def test_a_named_pipe_among_the_entries_is_refused_and_not_waited_for(tracekb, tmp_path):
    os.mkfifo(tmp_path / "pipe.md")
    result = tracekb("match", "--entries", tmp_path, input=LOG)
    assert (result.returncode, result.stderr) == (2, f"tracekb: {tmp_path}/pipe.md: is not a regular file\n")


@pytest.mark.parametrize(
    "signature", ['{ text = "the lease lapsed", exit_code = %s }', '{ text = "the lease lapsed", within = 0x%s }']
)
def test_a_huge_number_in_an_entry_gets_one_line(tracekb, tmp_path, signature):
    text = entry_text("the lease lapsed").replace('"the lease lapsed"', signature % ("9" * 5000))
    (tmp_path / "huge.md").write_text(text)
    result = tracekb("match", "--entries", tmp_path, input=LOG)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert "huge.md" in result.stderr


@pytest.mark.parametrize("arguments", ["match --al", "match --exit-code many", "run --retries -1 -- true", "mtach"])
def test_a_bad_flag_gets_one_line_and_status_2(tracekb, arguments):
    result = tracekb(*arguments.split(), input=LOG)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
