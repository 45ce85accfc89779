import pytest

from small_base import STEPS, base_of, entry_text, ids, traceback

BASE = base_of(
    oom=entry_text("out of memory"),
    port=entry_text("port is taken"),
    nan=entry_text("loss became undefined", runs_on=True),
    launcher=entry_text("child has failed", role="symptom"),
)
OOM = traceback("RuntimeError: out of memory")
BANNER = "Acme trainer version 2\nreading the configuration\nbuilding the model\n"


def test_an_error_with_real_progress_after_it_was_survived():
    diagnosis = BASE.match(OOM + STEPS)
    assert (diagnosis.verdict, diagnosis.matches[0].survived) == ("harmless", True)


def test_a_survived_error_ranks_below_the_one_that_ended_the_job():
    diagnosis = BASE.match(OOM + STEPS + traceback("OSError: port is taken"))
    assert [(match.id, match.survived) for match in diagnosis.matches] == [("port", False), ("oom", True)]


def test_a_survived_error_is_not_blamed_for_a_later_unknown_one():
    diagnosis = BASE.match(OOM + STEPS + traceback("KeyError: 'a'"))
    assert (diagnosis.verdict, diagnosis.unexplained[0].text) == ("unknown", "KeyError: 'a'")


def test_an_error_that_returns_after_progress_is_shown_where_it_was_fatal():
    (match,) = BASE.match(OOM + STEPS + OOM).matches
    assert (match.survived, match.evidence[0].line, match.evidence[0].count) == (False, 48, 2)


@pytest.mark.parametrize(
    "after", [" 5%|▌  | 5/99 [00:01<01:00, 3.0it/s]\n" * 8, "Job finished\n", "cleaning up\n" * 3000]
)
def test_a_redrawn_bar_a_scripts_echo_or_noise_is_no_progress(after):
    assert BASE.match(OOM + after).verdict == "cause"


def test_progress_of_other_ranks_does_not_clear_an_error():
    others = "".join(f"[rank0]: {line}\n" for line in STEPS.splitlines())
    assert BASE.match("[rank3]: RuntimeError: out of memory\n" + others).verdict == "cause"


def test_a_few_steps_between_an_error_and_the_launchers_report_do_not_clear_it():
    steps = "".join(STEPS.splitlines(keepends=True)[:5])
    assert ids(BASE.match(OOM + steps + "child has failed")) == ["oom", "launcher"]


def test_an_earlier_run_in_the_same_file_is_not_the_cause():
    diagnosis = BASE.match(BANNER + OOM + BANNER + traceback("OSError: port is taken"))
    assert [(match.id, match.survived) for match in diagnosis.matches] == [("port", False), ("oom", True)]


def test_a_start_up_warning_is_not_blamed_for_a_plain_bug():
    diagnosis = BASE.match("WARNING: port is taken\n" + traceback("NameError: name 'x' is not defined"))
    assert (diagnosis.verdict, diagnosis.matches[0].survived) == ("unknown", True)


def test_a_failure_that_runs_on_is_still_the_cause():
    diagnosis = BASE.match("loss became undefined\n" + STEPS)
    assert (diagnosis.verdict, diagnosis.matches[0].survived) == ("cause", False)


def test_a_caught_unknown_exception_is_listed_as_outlived():
    diagnosis = BASE.match(traceback("KeyError: 'a'") + STEPS)
    assert (diagnosis.verdict, diagnosis.unexplained, diagnosis.outlived[0].line) == ("harmless", (), 4)


def test_a_failing_exit_code_is_never_harmless():
    assert BASE.match(OOM + STEPS, exit_code=1).verdict == "unknown"


@pytest.mark.parametrize("line", ["a.py:3: UserWarning: loss became undefined\n", "loss became undefined\n" + STEPS])
def test_a_failure_that_runs_on_is_not_blamed_for_a_plain_bug(line):
    assert BASE.match(line + traceback("KeyError: 'a'")).root.text == "KeyError: 'a'"


def test_a_failure_that_runs_on_is_blamed_only_for_an_exception_that_speaks_of_it():
    assert BASE.match("loss became undefined\n" + traceback("ValueError: the input holds NaN")).verdict == "cause"
    assert BASE.match("loss became undefined\n" + traceback("ValueError: done")).verdict == "unknown"


@pytest.mark.parametrize("way_round", [", using defaults", ". Skipping.", "; falling back to the old one"])
def test_a_remark_that_names_a_way_round_is_not_blamed_for_a_later_error(way_round):
    base = base_of(absent=entry_text("does not exist", fallback=True))
    ending = traceback("ValueError: the size is odd")
    assert base.match(f"the config does not exist\n{ending}").verdict == "cause"
    assert base.match(f"the config does not exist{way_round}\n{ending}").root.text == "ValueError: the size is odd"


def test_a_logged_traceback_is_not_outlived_by_more_errors_alone():
    logged = "ERROR it failed\n" + traceback("KeyError: 'a'")
    assert BASE.match(logged + "ERROR no reply\n" * 150).root.text == "KeyError: 'a'"
    assert BASE.match(logged + " 50%|#####     | waiting\n" * 150).root is None


TRACKER = "".join(
    f"wandb: {line}\n"
    for line in (
        "",
        "Run summary:",
        "  train/epoch 0.5",
        "  train/step 260",
        "  train/loss 1.4",
        *["Synced a file"] * 8,
    )
)


@pytest.mark.parametrize("function", ["<module>", "main"])
def test_a_trackers_summary_is_neither_progress_nor_part_of_the_message(function):
    error = (
        f'Traceback (most recent call last):\n  File "a.py", line 1, in {function}\n    f()\nOSError: out of memory\n'
    )
    diagnosis = BASE.match(error + TRACKER)
    assert (diagnosis.verdict, diagnosis.root.exception.message) == ("cause", "out of memory")


def test_a_colab_cell_is_the_top_of_its_program():
    frame = '  File "<ipython-input-3-ab12>", line 7, in <cell line: 1>\n    fit()\n'
    root = BASE.match(f"Traceback (most recent call last):\n{frame}KeyError: 'a'\n" + "buffered output\n" * 10).root
    assert (root.where.function, root.where.code) == ("<cell line: 1>", "fit()")


def test_a_paragraph_is_an_error_only_if_it_starts_as_one():
    words = "and the orbit is wide, " * 10
    assert BASE.match(f"The upload failed, {words * 2}\n").verdict == "unknown"
    assert BASE.match(f"Answer: {words}so the fit failed, {words}\n").verdict == "no_error"


def test_steps_after_an_uncaught_exception_may_be_flushed_output():
    frames = '  File "a.py", line 9, in <module>\n    fit()\n  File "a.py", line 3, in fit\n    step()\n'
    error = f"Traceback (most recent call last):\n{frames}RuntimeError: out of memory\n"
    steps = [f"step {at} | loss 0.5\n" for at in range(200)]
    assert BASE.match(error + "".join(steps[:20])).verdict == "cause"
    assert BASE.match(error + "".join(steps[:20]), exit_code=0).verdict == "harmless"
    assert BASE.match(error + "".join(steps)).verdict == "cause"
    assert BASE.match(STEPS + error + "".join(steps)).verdict == "harmless"
    assert BASE.match(STEPS + error + "".join(steps), exit_code=1).verdict == "cause"


def test_a_generic_remark_is_left_behind_by_indented_output_too():
    base = base_of(parse=entry_text("expecting value", fallback=True))
    assert base.match("  it failed: expecting value\n" + "    item is fine\n" * 150).verdict == "harmless"


def test_the_detail_under_a_logged_warning_is_part_of_it():
    log = "WARNING the weights were not loaded:\n\tthe port is taken\n" + traceback("KeyError: 'a'")
    assert BASE.match(log).root.text == "KeyError: 'a'"


GRID_BASE = base_of(
    oom=entry_text("out of memory"),
    port=entry_text("port is taken"),
    missing=entry_text("file is missing", fallback=True),
    killed=entry_text({"signal": 9}),
    launcher=entry_text("child has failed", role="symptom", follows_any=True),
)
CAUGHT = 'Traceback (most recent call last):\n  File "a.py", line 3, in load\n    read()\nOSError: out of memory\n'
ERRORS = {
    "hint": "ls: the file is missing\n",
    "vague": "Error: the file is missing\n",
    "noted": "out of memory\n",
    "named": "FATAL out of memory\n",
    "caught": CAUGHT,
    "background": "Exception in thread Thread-1:\n" + CAUGHT,
    "uncaught": OOM,
}
ENDINGS = ["", "worker exited with code 137\n", traceback("OSError: port is taken"), traceback("KeyError: 'a'")]
ENDINGS.append("child has failed\n")
SEQUELS = {
    "-": "",
    "line": "reading a part\n",
    "lines": "reading a part\n" * 8,
    "long": "reading a part\n" * 110,
    "steps": "".join(STEPS.splitlines(keepends=True)[:3]),
    "many": "".join(STEPS.splitlines(keepends=True)[:10]),
}


@pytest.mark.parametrize(
    ("sort", "needed"),
    [
        # Before: the log's end, a kill, another error, a bug of the user's, a launcher's report.
        ("hint", "long lines lines - long"),
        ("vague", "long lines lines lines long"),
        ("noted", "long long lines lines long"),
        ("named", "steps steps long long many"),
        ("caught", "lines lines lines - many"),
        ("background", "lines lines lines line many"),
        ("uncaught", "many many lines line many"),
    ],
)
def test_the_least_that_outlives_each_sort_of_error(sort, needed):
    def is_outlived(sequel, ending):
        matches = GRID_BASE.match("starting\n" + ERRORS[sort] + sequel + ending).matches
        return next(match.survived for match in matches if match.id in ("oom", "missing"))

    least = [next(name for name, sequel in SEQUELS.items() if is_outlived(sequel, ending)) for ending in ENDINGS]
    assert " ".join(least) == needed
