import pytest

from small_base import STEPS, base_of, entry_text, ids, traceback

BASE = base_of(
    oom=entry_text("out of memory"),
    reset=entry_text("connection was reset", action="retry", fallback=True),
    missing=entry_text("file is missing", fallback=True),
    driver=entry_text("the GPU driver is old", tags=["cuda"]),
    term=entry_text({"signal": 15}, fallback=True),
    push=entry_text({"text": "Publishing image", "at_end": True}),
    launcher=entry_text("child has failed", role="symptom", follows_any=True),
    leak=entry_text("objects were leaked", role="symptom"),
    notice=entry_text("plugin was registered twice", role="harmless", body="It is only noise."),
)
DURING = "\nDuring handling of the above exception, another exception occurred:\n\n"
BUG = traceback("KeyError: 'size'")
RESET = "ConnectionResetError: connection was reset"
BANNER = "Acme trainer version 2\nreading the configuration\nbuilding the model\n"
OUTPUT = "".join(f"reading part {letter}\n" for letter in "abcdefghijkl")


def caught(error):
    return f'Traceback (most recent call last):\n  File "push.py", line 3, in push\n    send()\n{error}\n'


@pytest.mark.parametrize(
    "before",
    [
        "2025-03-09 12:00:00 ERROR push failed\n" + traceback(RESET) + "2025-03-09 12:00:01 INFO building\n",
        caught(RESET),
        traceback(RESET) + "going on without it\n",
        traceback("FileNotFoundError: file is missing") + DURING,
        "Exception ignored in: <function Loader.__del__>\n" + caught("OSError: out of memory"),
        "a.py:3: UserWarning: the GPU driver is old\n  check()\n",
        "a.py:3: UserWarning: It went wrong:\nthe file is missing\n  check()\n",
        "bash: the file is missing\n" + OUTPUT * 10,
        "node1:1:2 NCCL WARN the file is missing\n",
    ],
)
def test_a_handled_error_is_not_blamed_for_the_bug_that_ended_the_job(before):
    diagnosis = BASE.match(before + BUG)
    assert (diagnosis.verdict, diagnosis.root.text) == ("unknown", "KeyError: 'size'")
    assert all(match.survived and match.action != "retry" for match in diagnosis.matches)


@pytest.mark.parametrize(
    "log",
    [
        "Exception ignored in: <function Loader.__del__>\n" + caught("OSError: out of memory"),
        "WARNING: the upload failed, retrying\n" + caught(RESET),
        caught("KeyError: 'a'") + OUTPUT,
        "fatal: not a repository\n" + OUTPUT * 10,
        "2025-03-09 12:00:00 INFO received SIGTERM\nreason: received SIGTERM\n",
        "Training complete\na.py:3: UserWarning: objects were leaked\n",
        "(Pdb) *** NameError: name 'x' is not defined\n",
    ],
)
def test_noise_in_a_healthy_log_has_no_root(log):
    assert BASE.match(log).root is None


def test_a_warning_is_blamed_only_for_an_exception_about_the_same_thing():
    warning = "a.py:3: UserWarning: the GPU driver is old\n  check()\n"
    assert BASE.match(warning + traceback("RuntimeError: no CUDA device")).verdict == "cause"
    assert BASE.match(warning + traceback("RuntimeError: the hook needs a gradient")).verdict == "unknown"


def test_the_exception_that_ended_the_job_is_shown_beside_a_cause():
    diagnosis = BASE.match(traceback("RuntimeError: out of memory") + DURING + traceback("TypeError: no text"))
    assert diagnosis.root.entry == "oom"
    assert "TypeError: no text" in str(diagnosis) and "TypeError: no text" in diagnosis.to_markdown()


def test_retry_is_advised_only_where_nothing_else_failed():
    assert BASE.match(traceback(RESET)).matches[0].action == "retry"
    diagnosis = BASE.match(traceback(RESET) + traceback("ValueError: odd"))
    assert (diagnosis.matches[0].action, diagnosis.beside[0].text) == ("investigate", "ValueError: odd")


def test_an_uncaught_exception_comes_before_a_librarys_logged_one(tmp_path):
    library = caught("acme.AbandonedError: x").replace("push.py", "/v/site-packages/acme/a.py")
    (tmp_path / "a.log").write_text("ERROR in a callback\n" + library)
    (tmp_path / "b.log").write_text(BUG)
    assert BASE.match_files(tmp_path).root.text == "KeyError: 'size'"


def test_a_ranks_own_error_under_a_launchers_report_is_the_first_failure():
    diagnosis = BASE.match("".join(f"[rank1]: {line}\n" for line in BUG.splitlines()) + "child has failed")
    assert (diagnosis.verdict, diagnosis.headline, diagnosis.root.entry) == ("symptom", "First failure: rank 1", None)


def test_an_unknown_error_is_headed_by_what_it_is():
    assert BASE.match(BUG).headline == "KeyError in your code"


def test_a_native_error_takes_its_place_from_the_traceback_after_it():
    root = BASE.match("alloc.cc: out of memory\n" + traceback("RuntimeError: a kernel failed")).root
    assert (root.line, root.exception, root.where.line) == (1, None, 9)


def test_a_failing_status_alone_shows_the_last_line():
    assert BASE.match(STEPS + "no checkpoints here\n", exit_code=1).root.text == "no checkpoints here"


def test_prose_ends_an_excerpt():
    assert ids(BASE.match("Publishing image: a\n\nI followed the instructions.\n")) == ["push"]
    assert (
        BASE.match(traceback("OSError: out of memory") + "\nHere is the log of a good run:\n\n" + STEPS).verdict
        == "cause"
    )


def test_the_logs_line_is_marked_and_not_the_reports_title():
    assert BASE.match("out of memory in my job\n\nloading\nRuntimeError: out of memory\n").root.line == 4


def test_an_earlier_run_that_failed_is_shown_in_full():
    diagnosis = BASE.match(BANNER + BUG + BANNER + STEPS)
    assert (diagnosis.verdict, diagnosis.root, diagnosis.headline) == ("harmless", None, "An earlier run failed")
    assert "train.py:9" in str(diagnosis) and "train.py:9" in diagnosis.to_markdown()


def test_a_harmless_notice_that_is_the_answer_is_explained_and_linked():
    diagnosis = BASE.match("plugin was registered twice")
    assert "It is only noise." in str(diagnosis)
    assert "https://kb.example/entries/notice" in diagnosis.to_markdown("https://kb.example")


def test_two_asserts_are_two_failures_wherever_their_lines_move():
    first, second = (traceback("AssertionError", source=f"assert {name}") for name in ("rows", "labels"))
    assert BASE.match(first).fingerprint != BASE.match(second).fingerprint
    assert BASE.match(first).fingerprint == BASE.match(first.replace("line 9", "line 12")).fingerprint


def test_a_warning_with_much_output_after_it_did_not_stop_the_job():
    assert BASE.match("WARNING: out of memory\n" + OUTPUT).verdict == "cause"
    assert BASE.match("WARNING: out of memory\n" + OUTPUT * 5).verdict == "harmless"
    assert BASE.match("WARNING: the file is missing\n" + OUTPUT).verdict == "harmless"


def test_a_launchers_cut_off_traceback_is_no_error_of_its_own():
    assert (
        BASE.match('child has failed\nTraceback (most recent call last):\n  File "run.py", line 1, in f\n').unexplained
        == ()
    )


def test_another_ranks_banner_starts_no_new_run():
    def banner(rank):
        return "".join(f"[rank{rank}]: {line}\n" for line in BANNER.splitlines())

    assert BASE.match(banner(0) + "[rank0]: OSError: out of memory\n" + banner(1)).verdict == "cause"
    assert BASE.match(banner(0) + "[rank0]: OSError: out of memory\n" + banner(0)).verdict == "harmless"


def test_a_general_entry_is_dropped_where_a_specific_one_took_the_same_line():
    base = base_of(
        any=entry_text("file is missing", fallback=True),
        lock=entry_text({"text": "file is missing", "with": "lock", "within": 20}),
    )
    assert ids(base.match("taking the lock\nOSError: file is missing\n" + OUTPUT + "OSError: file is missing\n")) == [
        "lock"
    ]


def test_a_notice_deep_in_an_exceptions_message_does_not_excuse_it():
    assert (
        BASE.match("RuntimeError: " + "the ledger is sealed, " * 4 + "plugin was registered twice").verdict == "unknown"
    )


def test_the_reason_for_a_place_is_the_one_that_decided_it():
    reason = BASE.match("the file is missing\nout of memory\nthe GPU driver is old").matches[1].reason
    assert reason.endswith("oom came earlier")
    assert "came earlier" not in BASE.match("WARNING: the GPU driver is old\nout of memory").matches[1].reason


@pytest.mark.parametrize(
    "flushed", ["step 8 loss 1.0\nstep 9 loss 0.9\nstep 10 loss 0.8\n", "Training complete\nstep 9\n"]
)
def test_output_that_is_flushed_after_an_uncaught_bug_does_not_clear_it(flushed):
    assert BASE.match(BUG + flushed).root.text == "KeyError: 'size'"


def test_settings_are_no_steps():
    assert BASE.match("OSError: out of memory\nepochs: 10\nwarmup_steps: 50\nbatch: 32\n").verdict == "cause"


def test_the_original_exception_comes_before_the_failure_of_its_hook():
    log = "Error in sys.excepthook:\n" + caught("TypeError: hook") + "\nOriginal exception was:\n" + BUG
    assert BASE.match(log).root.text == "KeyError: 'size'"


def test_a_queues_timeout_is_not_the_root_of_what_it_revealed():
    assert (
        BASE.match(caught("_queue.Empty") + DURING + traceback("RuntimeError: child has failed")).root.entry
        == "launcher"
    )


def test_a_deep_uncaught_bug_is_outlived_only_by_more_output_than_a_buffer_holds():
    bug = BUG.replace("KeyError", '  File "model.py", line 3, in step\n    rows[key]\nKeyError')
    assert BASE.match(bug + STEPS).root.text == "KeyError: 'size'"
    assert BASE.match(STEPS + bug + STEPS * 4).root is None


def test_the_jobs_steps_outlive_what_a_helper_process_caught():
    log = "".join(f"(Scorer pid=7) {line}\n" for line in caught("TypeError: no answer").splitlines())
    assert BASE.match(log + "".join(f"(Trainer pid=8) {line}\n" for line in STEPS.splitlines())).root is None


def test_a_line_that_says_how_it_copes_is_no_error():
    assert BASE.match("The card was not found. Setting it to empty.\n").verdict == "no_error"


@pytest.mark.parametrize("error", ["AssertionError", "ZeroDivisionError: division by zero"])
def test_the_shells_next_line_is_not_the_message_of_a_bug(error):
    diagnosis = BASE.match(traceback(error) + "job.sh: line 9: the file is missing\n")
    assert (diagnosis.verdict, diagnosis.root.text) == ("symptom", error)


def test_of_an_entrys_hits_in_a_chain_the_one_inside_the_wrapper_leads():
    wrapper = traceback("RuntimeError: Caught OutOfMemory in replica 0 on device 0.")
    root = BASE.match(f"{wrapper}Original {caught('RuntimeError: out of memory, 2 GiB short')}").root
    assert (root.text, root.where.file) == ("RuntimeError: out of memory, 2 GiB short", "push.py")


@pytest.mark.parametrize("remark", ["\tError in position", "*** AttributeError"])
def test_a_fallback_does_not_yield_to_a_remark_or_to_a_slip_in_the_debugger(remark):
    assert BASE.match(f"{remark}\n" + traceback("OSError: file is missing")).verdict == "cause"


def test_a_notice_is_marked_in_the_log_and_not_in_the_reports_title():
    (match,) = BASE.match("plugin was registered twice\n\nloading\nWARNING plugin was registered twice\n").matches
    assert match.evidence[0].line == 4
