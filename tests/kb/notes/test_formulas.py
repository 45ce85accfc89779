"""A note's patterns, and the arithmetic on what they read."""

import pytest

from tracekb._entries.pattern import GAP_CHARACTERS
from tracekb._notes.formulas import UnsupportedError, worked_out
from tracekb._notes.values import values_in

VALUES = values_in(
    "{asked:size} of {total:size}, {shape:shape}, {count} in {path}", "512 MiB of 2.00 GiB, [-1, 3, 4], 7 in data/a"
)


@pytest.mark.parametrize(
    ("pattern", "text", "written"),
    [
        ("took {x:size}", "Took  1.00GiB", "1.0 GiB"),
        ("took {x:size}", "took 8589934592 bytes", "8.0 GiB"),
        ("took {x:size}", "took 1536Ki", "1.5 MiB"),
        ("shape {x:shape}", "shape (None, 28,)", "[None, 28]"),
        ("Python {x}", "Python 3.10.", "3.10"),
        ("job {x}", "job 007", "007"),
        ("key '{x:text}'", 'key "a b", not "c"', "a b"),
        ("ends: {x:text}", "ends: a b\nc", "a b"),
        ("{x} and {x} again", "a and b again, c and c again", "c"),
        ("from ... to {x}", "to 1 from\nhere to 2", "2"),
        (r"\{{x}}", "{a}", "a"),
    ],
)
def test_a_pattern_reads_a_value_of_its_kind(pattern, text, written):
    assert str(values_in(pattern, text)["x"]) == written


@pytest.mark.parametrize(
    ("pattern", "text"),
    [("took {x:size}", "took 3 Monkeys"), ("a.c", "abc"), ("from ... to", "from" + " " * (GAP_CHARACTERS + 1) + "to")],
)
def test_a_pattern_that_is_not_there_reads_nothing(pattern, text):
    assert values_in(pattern, text) is None


def test_a_number_at_the_end_of_a_gap_is_read_whole():
    assert values_in("from ... to {x:number}", "from" + " " * (GAP_CHARACTERS - 4) + "to 123456") == {"x": 123456}


@pytest.mark.parametrize(
    ("formula", "written"),
    [
        ("total - asked", "1.5 GiB"),
        ("asked * 2", "1.0 GiB"),
        ("total / asked", "4.0"),
        ("count % 4 + -1", "2"),
        ("asked < total / 2 < total", "True"),
        ("asked > total or not count", "False"),
        ("product(shape) + len(shape) + shape[-1]", "19"),
        ("-1 in shape and path in ('data/a', 'b')", "True"),
        ("is_relative(path)", "True"),
        ("is_relative('/a') or is_relative('C:/a') or is_relative('s3://a') or is_relative('~/a')", "False"),
    ],
)
def test_a_formula_is_worked_out(formula, written):
    assert str(worked_out(formula, VALUES)) == written


@pytest.mark.parametrize(
    "formula", ["absent + 1", "count / 0", "shape[3]", "path * 9", "path > 1", "product(path)", "total * 1e308"]
)
def test_a_formula_that_the_values_do_not_support_has_no_result(formula):
    with pytest.raises(UnsupportedError):
        worked_out(formula, VALUES)
