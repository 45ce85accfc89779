from itertools import permutations

import pytest

from small_base import base_of, entry_text, ids, traceback

BASE = base_of(
    disk=entry_text("disk is full", explains=["write"]),
    write=entry_text("write was short", explains=["launcher"]),
    port=entry_text("port is taken"),
    timeout=entry_text("collective timed out", fallback=True),
    missing=entry_text("file is missing", fallback=True),
    launcher=entry_text("child has failed", role="symptom"),
    notice=entry_text("plugin was registered twice", role="harmless"),
)


@pytest.mark.parametrize("lines", list(permutations(["disk is full", "write was short", "child has failed"])))
def test_explains_decides_whatever_the_order_of_the_lines(lines):
    diagnosis = BASE.match("plugin was registered twice\n" + "\n".join(lines))
    assert ids(diagnosis) == ["disk", "write", "launcher", "notice"]
    assert [match.explained_by for match in diagnosis.matches] == [None, "disk", "disk", None]


def test_among_unrelated_causes_the_earlier_is_first():
    assert ids(BASE.match("port is taken\ndisk is full")) == ["port", "disk"]
    assert ids(BASE.match("disk is full\nport is taken")) == ["disk", "port"]


def test_an_error_outranks_an_earlier_warning():
    assert ids(BASE.match("WARNING: port is taken\nOSError: disk is full")) == ["disk", "port"]


def test_a_fallback_that_rests_on_a_warning_is_only_likely():
    assert BASE.match("a.py:3: UserWarning: file is missing").headline == "Likely cause"


def test_a_fallback_alone_is_the_cause():
    assert BASE.match("RuntimeError: collective timed out").verdict == "cause"


@pytest.mark.parametrize(
    ("log", "first"),
    [("collective timed out\nport is taken", "port"), ("file is missing\ncollective timed out", "missing")],
)
def test_a_fallback_yields_to_another_cause_and_is_then_a_symptom(log, first):
    assert [(match.id, match.role) for match in BASE.match(log).matches] == [(first, "cause"), ("timeout", "symptom")]


def test_a_fallback_yields_to_an_earlier_unexplained_error_but_not_to_a_later_one():
    earlier = BASE.match(traceback("KeyError: 'a'") + "RuntimeError: collective timed out")
    assert (earlier.verdict, earlier.matches[0].role, earlier.unexplained[0].line) == ("symptom", "symptom", 4)
    assert BASE.match("RuntimeError: collective timed out\n" + traceback("KeyError: 'a'")).verdict == "cause"


def test_an_unexplained_error_before_the_cause_is_shown_beside_it():
    diagnosis = BASE.match(traceback("KeyError: 'a'") + traceback("OSError: disk is full") + traceback("NameError: b"))
    assert diagnosis.verdict == "cause"
    assert [(error.line, error.before_cause) for error in diagnosis.unexplained] == [(4, True), (12, False)]


def test_a_cycle_in_explains_still_gives_an_answer():
    base = base_of(a=entry_text("first thing", explains=["b"]), b=entry_text("second thing", explains=["a"]))
    assert sorted(ids(base.match("first thing\nsecond thing"))) == ["a", "b"]


@pytest.mark.parametrize(
    ("log", "verdict"),
    [
        ("disk is full", "cause"),
        ("child has failed", "symptom"),
        ("plugin was registered twice\nKeyError: 'a'", "unknown"),
        ("E0101 12:00:00.1 9 x.cc:1] plugin was registered twice", "harmless"),
        ("all is well", "no_error"),
    ],
)
def test_each_verdict(log, verdict):
    assert BASE.match(log).verdict == verdict


def test_a_general_error_of_the_script_after_a_crash_follows_from_that_crash():
    base = base_of(
        missing=entry_text("file is missing", fallback=True), abort=entry_text({"signal": 6}, role="symptom")
    )
    crash, cleanup = "run.sh: line 9: 4100 Aborted (core dumped) convert in.dat\n", "rm: file is missing\n"
    assert base.match(crash + cleanup).root.entry == "abort"
    assert base.match(cleanup + crash).root.entry == "missing"
