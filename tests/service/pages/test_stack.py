from tracekb import ExceptionInfo, Failure, Frame
from tracekb_service._pages.stack import MAX_ROWS, path_end, rows_of


def failure_through(*packages, where=None):
    frames = tuple(Frame("a.py", line, package=package) for line, package in enumerate(packages, 1))
    return Failure(None, 1, "KeyError: 1", exception=ExceptionInfo("KeyError", frames=frames), where=where)


def test_a_run_of_library_frames_is_one_fold_that_counts_its_packages():
    rows = rows_of(failure_through(None, "torch", "peft", "torch", None))
    assert [(row.is_folded, row.packages) for row in rows] == [
        (False, [(None, 1)]),
        (True, [("torch", 2), ("peft", 1)]),
        (False, [(None, 1)]),
    ]


def test_a_deep_stack_folds_its_outer_frames_and_loses_none():
    rows = rows_of(failure_through(*[None] * 30))
    assert [row.is_folded for row in rows] == [True] + [False] * (MAX_ROWS - 1)
    assert [frame.line for row in rows for frame in row.frames] == list(range(1, 31))


def test_the_users_line_is_shown_when_it_is_from_another_traceback():
    where = Frame("train.py", 9)
    assert rows_of(failure_through("torch", where=where))[0].frames == (where,)


def test_only_a_long_path_is_cut_to_its_last_folder():
    assert path_end(Frame("/srv/app/train.py")) == "/srv/app/train.py"
    assert path_end(Frame("/scratch/projects/2025/team-a/runs/rollout/engine.py")) == "…/rollout/engine.py"
