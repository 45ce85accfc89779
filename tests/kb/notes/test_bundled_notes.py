"""The bundled entries' notes say the right thing about a message's numbers, or nothing."""

import pytest

from small_base import traceback


def old_form(asked, total, used, free, reserved):
    return (
        f"RuntimeError: CUDA out of memory. Tried to allocate {asked} GiB (GPU 0; {total} GiB total capacity; "
        f"{used} GiB already allocated; {free} GiB free; {reserved} GiB reserved in total by PyTorch) "
        "If reserved memory is >> allocated memory try setting max_split_size_mb to avoid fragmentation."
    )


def new_form(asked, total, used, free, reserved, processes="", capacity="capacity"):
    return (
        f"torch.OutOfMemoryError: CUDA out of memory. Tried to allocate {asked} GiB. GPU 0 has a total {capacity} of "
        f"{total} GiB of which {free} GiB is free. {processes}Of the allocated memory {used} GiB is allocated by "
        f"PyTorch, and {reserved - used:.2f} GiB is reserved by PyTorch but unallocated. If reserved but unallocated "
        "memory is large try setting PYTORCH_ALLOC_CONF=expandable_segments:True to avoid fragmentation."
    )


def misspelt_form(*sizes):
    return new_form(*sizes, capacity="capacty")


FORMS = pytest.mark.parametrize("form", [old_form, new_form, misspelt_form])


@FORMS
@pytest.mark.parametrize(
    ("sizes", "note", "first_fix"),
    [
        ((90, 24, 1, 22, 1.5), "90.0 GiB is more than the whole card's 24.0 GiB", "Print the shapes"),
        ((1, 24, 2, 0.5, 2.5), "hold 2.0 GiB of a 24.0 GiB card, and 21.0 GiB is held outside", "nvidia-smi"),
        ((3, 24, 16, 1, 22), "6.0 GiB that no tensor uses", "ALLOC_CONF="),
        ((12, 24, 13, 10, 13.5), "12.0 GiB takes 50% of the card", "Halve the batch"),
        ((1, 24, 22.5, 0.5, 23), "fill 22.5 GiB of the 24.0 GiB card, and only 512 MiB", "Halve the batch"),
    ],
)
def test_the_numbers_tell_why_the_gpu_is_full(bundled, form, sizes, note, first_fix):
    match = bundled.match(traceback(form(*sizes))).matches[0]
    assert len(match.notes) == 1
    assert note in match.notes[0]
    assert first_fix in match.fix.split("\n")[0]


@FORMS
@pytest.mark.parametrize(
    "sizes",
    [
        pytest.param((1, 12, 24, 0, 24.5), id="more allocated than the card has"),
        pytest.param((0.01, 24, 2, 9, 2.5), id="ample room"),
        pytest.param((0.5, 2, 0.9, 0.1, 1), id="the context of a small card"),
    ],
)
def test_nothing_is_said_where_the_numbers_show_nothing(bundled, form, sizes):
    assert bundled.match(form(*sizes)).matches[0].notes == ()


def test_a_report_that_is_cut_short_gets_no_note(bundled):
    assert bundled.match("RuntimeError: CUDA out of memory. Tried to allocate 3.45 GiB. GPU ").matches[0].notes == ()


def test_a_lone_process_is_not_taken_for_another_program(bundled):
    (note,) = bundled.match(new_form(1, 24, 22.5, 0.5, 23, "Process 41 has 23.50 GiB memory in use. ")).matches[0].notes
    assert "own tensors" in note


@pytest.mark.parametrize(("own", "count"), [(23.5, 2), (3, 1), (17179869184, 1)])
def test_memory_outside_pytorch_is_put_down_to_this_process_only_by_a_sound_figure(bundled, own, count):
    message = new_form(1, 24, 2, 0.5, 2.5, f"Including non-PyTorch memory, this process has {own} GiB memory in use. ")
    assert len(bundled.match(message).matches[0].notes) == count


def test_the_variable_to_set_is_the_one_that_the_message_names(bundled):
    assert "`PYTORCH_ALLOC_CONF=expandable" in bundled.match(new_form(3, 24, 16, 1, 22)).matches[0].fix.split("\n")[0]


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (
            "RuntimeError: mat1 and mat2 shapes cannot be multiplied (12x7 and 10x2)",
            "takes 10 features, and what arrived has 7",
        ),
        ("RuntimeError: shape '[-1, 2, 2]' is invalid for input of size 10", "10 elements, which is no multiple of 4"),
        ("RuntimeError: shape '[64, 10]' is invalid for input of size 160", "with 16 in place of 64"),
        (
            "RuntimeError: Given groups=1, weight of size [8, 3, 3, 3], expected input[2, 32, 32, 3] to have 3 "
            "channels, but got 32 channels instead",
            "on the last axis",
        ),
        ("IndexError: Target 3 is out of bounds.", "at least 4 outputs"),
        (
            "FileNotFoundError: [Errno 2] No such file or directory: 'my data/a.csv'",
            "`my data/a.csv` is a relative path",
        ),
        ("RuntimeError: The NVIDIA driver on your system is too old (found version 11040).", "up to 11.4."),
    ],
)
def test_a_note_has_the_messages_own_values(bundled, message, words):
    assert words in " ".join(bundled.match(traceback(message)).matches[0].notes)


@pytest.mark.parametrize(
    ("message", "guess"),
    [
        ("RuntimeError: mat1 and mat2 shapes cannot be multiplied (32x256 and 512x10)", "flatten"),
        # This is what reshape(-1, 4, 2) prints.
        ("ValueError: cannot reshape array of size 6 into shape (4,2)", "first axis"),
        ("RuntimeError: expected input[2, 1, 32, 3] to have 3 channels, but got 1 channels instead", "last axis"),
    ],
)
def test_numbers_that_only_happen_to_fit_lead_to_no_guess(bundled, message, guess):
    notes = " ".join(bundled.match(traceback(message)).matches[0].notes)
    assert notes
    assert guess not in notes


@pytest.mark.parametrize("count", [3, 700])
@pytest.mark.parametrize(
    ("model", "saved", "fix"),
    [("", "module.", "Strip the prefix"), ("module.", "", "inside the wrapper"), ("module.", "module.old.", "config")],
)
def test_a_wrappers_prefix_is_seen_in_lists_of_any_length(bundled, count, model, saved, fix):
    missing, extra = (", ".join(f'"{prefix}layer{at}.weight"' for at in range(count)) for prefix in (model, saved))
    message = (
        "RuntimeError: Error(s) in loading state_dict for Net:\n"
        f"\tMissing key(s) in state_dict: {missing}. \n\tUnexpected key(s) in state_dict: {extra}. "
    )
    assert fix in bundled.match(traceback(message)).matches[0].fix.split("\n")[0]


@pytest.mark.parametrize(
    ("log", "fix", "is_proven"),
    [
        (
            "Last State:     Terminated\n  Reason:       OOMKilled\n  Exit Code:    137",
            "1. Raise `resources.limits",
            True,
        ),
        (
            "job.sh: line 9: 812 Killed  python a.py\nslurmstepd: error: Detected 1 oom_kill event in StepId=7.batch.",
            "1. Ask Slurm",
            True,
        ),
        ("job.sh: line 9: 812 Killed  python a.py", "1. Give the job more host RAM", False),
    ],
)
def test_the_platform_that_reports_a_memory_kill_gets_its_own_fix(bundled, log, fix, is_proven):
    match = bundled.match(log).matches[0]
    assert match.fix.startswith(fix)
    assert bool(match.confirm) != is_proven
