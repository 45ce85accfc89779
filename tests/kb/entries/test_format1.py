"""An entry that names no format, or format 1, keeps the meaning that it was written for."""

import pytest

from small_base import base_of, entry_text, traceback


@pytest.mark.parametrize("named", [{}, {"format": 1}])
@pytest.mark.parametrize(
    ("term", "around"),
    [
        ("schedul", "unschedulable"),
        ("feature store", "FeatureStore"),
        ("FeatureStore", "feature_store"),
        ("= Mul", "MatMul"),
        ("version 2.21", "version: 2.21.5"),
        ("{status}", "status"),
    ],
)
def test_a_condition_is_any_part_of_the_lines_nearby(named, term, around):
    log = f"{around}\n" + traceback("OSError: stream ended")
    assert base_of(one=entry_text({"text": "stream ended", "with": term}, **named)).match(log).matches
    assert not base_of(one=entry_text({"text": "stream ended", "unless": term}, **named)).match(log).matches


def test_braces_with_a_colon_are_a_signatures_own_text():
    base = base_of(one=entry_text("ledger said {status:failed}"))
    assert base.match("ledger said {status: failed}").matches
    assert not base.match("ledger said {status: done}").matches


@pytest.mark.parametrize(("form", "notes"), [(1, ("Part `b`.",)), (2, ())])
def test_a_notes_pattern_may_end_inside_a_word(form, notes):
    note = '[[notes]]\nwhen = "ault ... part {part} is seal"\nsay = "Part {part}."\n+++\nIt'
    base = base_of(one=entry_text("stream ended", format=form).replace("+++\nIt", note))
    assert base.match("stream ended: vault 1, part b is sealed").matches[0].notes == notes
