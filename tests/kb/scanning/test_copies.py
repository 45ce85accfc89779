"""Nothing is lost among rows that look alike."""

import pytest

from small_base import STEPS, base_of, entry_text, ids, traceback
from tracekb._lines import severity
from tracekb._scanning import looks

BASE = base_of(
    nan=entry_text({"text": "nan nan nan", "with": "box_loss", "within": 40}, runs_on=True),
    oom=entry_text("out of memory, {size} short"),
)
QUIET = "    all is quiet\n" * 40


@pytest.mark.parametrize("row", [*severity.RAISED, *severity.FATAL, *severity.LOGGED], ids=lambda row: row.example)
def test_every_kind_of_grave_line_is_found_far_from_the_end(row):
    assert BASE.match(f"starting\n{row.example}\n{QUIET}").root.line in (2, 3)


def test_a_condition_that_holds_for_one_row_of_many_is_found():
    parts = [("box_loss\n" if at == 2 else "") + "nan nan nan\n" + QUIET * 3 for at in range(5)]
    assert ids(BASE.match("starting\n" * 3 + "".join(parts))) == ["nan"]


def test_one_different_traceback_among_many_alike_is_found():
    usual, odd = (traceback("KeyError: 'a'").replace("line 9", f"line {line}") for line in (9, 7))
    errors = BASE.match(usual * 20 + odd.replace("train.py", "data.py") + usual * 20 + QUIET).unexplained
    assert sorted((error.count, error.line) for error in errors) == [(1, 84), (40, 4)]


def test_the_copy_that_ended_the_job_is_quoted_with_its_own_numbers():
    log = (
        "".join(f"FATAL out of memory, {size} short\n{STEPS}" for size in range(9)) + "FATAL out of memory, 77 short\n"
    )
    (evidence,) = BASE.match(log + QUIET).matches[0].evidence
    assert (evidence.values, evidence.count) == ({"size": "77"}, 10)


def test_the_same_traceback_on_many_ranks_costs_little_and_is_counted_exactly(monkeypatch):
    monkeypatch.setattr(looks, "MAX_WORK", 600)
    log = "".join(f"[rank{rank}]: {row}\n" for row in traceback("_queue.Empty").splitlines() for rank in range(300))
    diagnosis = BASE.match(log)
    assert (diagnosis.warnings, diagnosis.root.count, diagnosis.processes[0].count) == ((), 300, 300)
