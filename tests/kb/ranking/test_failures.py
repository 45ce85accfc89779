"""What an entry's notes can read of an error and of the job around it."""

import pytest

from small_base import STEPS, base_of, entry_text, ids, toml, traceback

BANNER = "Acme trainer version 2\nreading the configuration\nbuilding the model\n"
TOKEN = "hf_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3h"


def notes(log, **note):
    table = "".join(f"{key} = {toml(value)}\n" for key, value in {"say": "Noted.", **note}.items())
    oom = entry_text("out of memory", format=2).replace("\n+++\n", f"\n[[notes]]\n{table}+++\n")
    base = base_of(oom=oom, port=entry_text("port is taken"))
    return next(match.notes for match in base.match(log).matches if match.id == "oom")


@pytest.mark.parametrize(
    "message", ["out of memory\n" + "  a detail\n" * 6 + "  the card has 3 GiB", "the card has 3 GiB\nout of memory"]
)
def test_a_note_reads_all_lines_of_the_message(message):
    assert notes(traceback(f"RuntimeError: {message}"), when="the card has") == ("Noted.",)


def test_a_note_names_the_innermost_frame_masked():
    log = traceback("RuntimeError: out of memory").replace("train.py", f"{TOKEN}/train.py")
    (note,) = notes(log, say="It is at {innermost}.")
    assert "train.py:9" in note and TOKEN not in note


def test_a_note_reads_the_frames_of_a_line_that_was_raised_again():
    log = "CUDA Error: out of memory\n" + traceback("RuntimeError: CUDA Error: out of memory")
    assert notes(log, frame=["train.py"]) == ("Noted.",)


def test_a_note_reads_its_own_error_and_not_the_root():
    assert notes("ERROR port is taken\n" + STEPS[:20] + "\nERROR out of memory", when="port is taken") == ()


def test_a_note_reads_the_other_errors_of_this_run_only():
    error, end = "ERROR the ledger is sealed\n", STEPS + "ERROR out of memory\n"
    assert notes(error + end, near="ledger is sealed") == ("Noted.",)
    assert notes(BANNER + error + BANNER + end, near="ledger is sealed") == ()


def test_an_error_that_an_entry_knows_is_not_explained_as_a_plain_bug(bundled):
    root = bundled.match(traceback("AttributeError: '_OpNamespace' '_C' object has no attribute 'rms_norm'")).root
    assert root.entry and root.explanation is None


def test_a_general_entry_stays_where_the_specific_ones_line_was_outlived():
    base = base_of(
        any=entry_text("file is missing", fallback=True),
        lock=entry_text({"text": "file is missing", "with": "lock", "within": 20}),
    )
    assert (
        ids(base.match("taking the lock\nOSError: file is missing\n" + STEPS + "OSError: file is missing"))[0] == "any"
    )


def test_a_specific_entry_is_never_dropped_for_another():
    base = base_of(
        port=entry_text("port is taken"), lock=entry_text({"text": "port is taken", "with": "lock", "within": 20})
    )
    log = "taking the lock\nOSError: port is taken\n" + "reading\n" * 12 + "OSError: port is taken"
    assert ids(base.match(log)) == ["lock", "port"]


def test_the_chain_of_a_groups_member_is_its_own():
    def chained():
        try:
            try:
                raise OSError("no colours")
            except OSError as error:
                raise RuntimeError("no palette") from error
        except RuntimeError as error:
            return error

    with pytest.raises(ExceptionGroup) as group:
        raise ExceptionGroup("two tasks", [chained(), KeyError("brush")])
    diagnosis = base_of(port=entry_text("port is taken")).match(group.value)
    assert [one.text for one in diagnosis.chain] == ["OSError: no colours", "RuntimeError: no palette"]
