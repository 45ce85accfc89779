"""The order of the sources, and the two that need no entry."""

import pytest

from small_base import base_of, entry_text, traceback
from tracekb import Step
from tracekb._pipeline import diagnose
from tracekb._reading.job import job_of_excerpt
from tracekb._steps.situation import Sight

NOTE = """[[notes]]
when = "locked by {holder}"
say = "{holder} holds it."
fix = "Ask {holder} to let go."
command = "ledger ask {holder}"
"""
BODY = "The ledger is locked. It has one writer. Nobody else may write.\n\n## Fix\n\n1. Wait for it.\n2. Copy it."
LOCKED = entry_text("ledger {name} is locked", body=BODY, command="ledger wait {name}")
BASE = base_of(
    locked=LOCKED.replace("+++\nThe", NOTE + "+++\nThe"),
    general=entry_text({"exception": "AssertionError"}, body="It failed.\n\n## Fix\n\n1. Read it.", plain_bug=True),
    launcher=entry_text("a child failed", role="symptom", follows_any=True, body="It did.\n\n## Fix\n\n1. Look up."),
)
IN_A_LIBRARY = """Traceback (most recent call last):
  File "/work/train.py", line 9, in main
    book.post(entries)
  File "/v/lib/python3.12/site-packages/ledger/book.py", line 70, in post
    raise LedgerError(problem)
LedgerError: {}
"""


def step_of(log):
    step = BASE.match(log).step
    return step.basis, step.text, step.command


def test_an_entrys_first_fix_is_the_step_and_its_first_sentences_the_reason():
    assert step_of("OSError: ledger main is locked. Please use force.") == ("entry", "Wait for it.", "ledger wait main")
    assert BASE.match("OSError: ledger main is locked").step.reason == "The ledger is locked. It has one writer."


def test_a_note_on_this_log_comes_before_the_entrys_fix():
    assert step_of("OSError: ledger main is locked by ann") == ("log", "Ask `ann` to let go.", "ledger ask ann")


def test_the_machine_comes_before_a_note_and_its_facts_are_masked():
    seen = Sight(facts=("It ran with `password=Zx81kQ0pLm3`.",), step=Step("Free the disk.", None, "machine"))
    job = job_of_excerpt("OSError: ledger main is locked by ann")
    diagnosis = diagnose(BASE._knowledge, job, looks=[lambda *_: seen])
    assert diagnosis.step.text == "Free the disk." and "[masked]" in diagnosis.facts[0]


@pytest.mark.parametrize(("holder", "command"), [("a$b&c", "ledger ask 'a$b&c'"), ("--all", None)])
def test_a_value_in_a_command_is_quoted_or_the_command_is_left_out(holder, command):
    assert step_of(f"OSError: ledger main is locked by {holder}")[::2] == ("log", command)


@pytest.mark.parametrize(
    ("message", "quoted"),
    [
        ("It was saved whole. Please use `load_whole` instead.", "Please use 'load_whole' instead."),
        ("The data has no length. `max_rows` has to be specified.", "'max_rows' has to be specified."),
        ("No. You need a route. For example, post(to=1). Bye.", "You need a route. For example, post(to=1)."),
        ("Too long. Please report a bug. To go on, set max_len=9.", "To go on, set max_len=9."),
        ("No ledger. Make sure that:\n- it is open", "Make sure that: - it is open"),
        ("Bad. Packing is only supported with version 2.", "Packing is only supported with version 2."),
    ],
)  # fmt: skip
def test_a_message_that_says_what_to_do_is_quoted_and_never_a_command(message, quoted):
    basis, text, command = step_of(IN_A_LIBRARY.format(message))
    assert (basis, text.partition(": ")[2], command) == ("message", f"`{quoted}`", None)


@pytest.mark.parametrize(
    "message",
    [
        "Rank 2 was aborted. Please check its log.",
        "The folder exists. Please delete it.",
        "Odd. Please file an issue.",
        "Got 4 channels instead.",
        "The value was None when it should not be.",
        "No such ledger. Make sure that:",
        "Please do this:\ndelete the folder",
    ],
)
def test_advice_that_mends_nothing_or_does_harm_is_not_quoted(message):
    assert step_of(IN_A_LIBRARY.format(message))[0] == "place"


def test_a_general_entry_yields_to_the_messages_own_advice():
    assert step_of(traceback("AssertionError: no rows"))[0] == "entry"
    assert step_of(traceback("AssertionError: no rows. Please set --rows."))[0] == "message"
    assert step_of(traceback("AssertionError: rows must be even"))[0] == "message"


def test_a_refused_value_gets_the_nearest_that_the_message_lists():
    text = step_of(IN_A_LIBRARY.format("Unknown mode 'apend'. Available: ['read', 'append', 'write']"))[1]
    assert text.startswith("Replace `apend`") and text.endswith("The nearest is `append`.")


def test_a_long_message_is_cut_to_a_steps_length():
    assert len(step_of(IN_A_LIBRARY.format("Please " + "really " * 90))[1].split()) <= 50


@pytest.mark.parametrize(
    ("log", "start"),
    [
        (IN_A_LIBRARY.format("no"), "`ledger` refused your call at `train.py:9` in `main` (`book.post(entries)`)."),
        (traceback("LedgerError: no", "raise LedgerError('no')"), "Your own code raised this, at `train.py:9`."),
        (traceback("LedgerError: no"), "Print the values that your line `train.py:9` uses (`step()`)"),
        (traceback("").rstrip(), "Find the rest of the traceback"),
        ("[rank3]: LedgerError: no", "Read line 1 and the lines from rank 3 just above it."),
    ],
)
def test_otherwise_the_step_says_whose_call_was_refused_and_where(log, start):
    basis, text, _ = step_of(log)
    assert basis == "place" and text.startswith(start)


def test_a_launchers_advice_is_not_given_once_a_workers_error_is_found():
    assert step_of("RuntimeError: a child failed")[1] == "Look up."
    assert step_of(IN_A_LIBRARY.format("no") + "RuntimeError: a child failed\n")[0] == "place"


def test_a_log_without_a_root_has_no_step():
    assert BASE.match("all is well").to_dict()["step"] is None
