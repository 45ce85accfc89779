"""Which of a hung job's dumped processes the others wait for."""

import pytest

LIBRARY = "/env/site-packages/torch"
WAITING = [f"all_reduce ({LIBRARY}/distributed/distributed_c10d.py:9)", "step (train.py:40)"]
LOADING = [f"_try_get_data ({LIBRARY}/utils/data/dataloader.py:9)", "step (train.py:30)"]
WORKER = [f"_worker_loop ({LIBRARY}/utils/data/_utils/worker.py:9)", "step (train.py:30)"]
IDLE = ["select (/usr/lib/python3.11/selectors.py:9)", *WORKER]
READING = ["read (data.py:7)", *WORKER]
FETCHING = [f"fetch ({LIBRARY}/utils/data/_utils/fetch.py:9)", *WORKER]
SAVING = ["save (train.py:50)"]


def dumps(*stacks):
    head = 'Process {}: python train.py\nPython v3.11.7\n\nThread 1 (idle): "MainThread"\n'.format
    return "".join(head(at) + "".join(f"    {frame}\n" for frame in stack) for at, stack in enumerate(stacks))


def rows(diagnosis):
    return [(row.name, row.ending) for row in diagnosis.processes]


@pytest.mark.parametrize("stuck", [READING, FETCHING])
def test_a_rank_waits_for_its_stuck_worker_and_an_idle_one_is_left_out(bundled, stuck):
    diagnosis = bundled.match(dumps(LOADING, IDLE, SAVING, stuck))
    assert rows(diagnosis) == [("process 3", "cut_off"), ("process 0", "waiting"), ("process 2", "cut_off")]
    assert diagnosis.root.count == 1


def test_a_rank_that_loads_holds_up_the_ranks_in_a_collective(bundled):
    assert ("process 1", "cut_off") in rows(bundled.match(dumps(WAITING, LOADING, READING)))


def test_without_workers_or_collectives_the_stack_that_differs_is_the_root(bundled):
    diagnosis = bundled.match(dumps(SAVING, SAVING, ["save (train.py:52)"], LOADING, LOADING, LOADING))
    assert diagnosis.root.where.line == 52
    assert ("process 3", "waiting") in rows(diagnosis)


def test_where_all_are_in_collectives_the_one_that_differs_is_the_root(bundled):
    barrier = [WAITING[0], "step (train.py:44)"]
    assert bundled.match(dumps(WAITING, WAITING, barrier)).root.where.line == 44


def test_a_librarys_lines_do_not_tell_stacks_apart(bundled):
    stacks = [[f"poll ({LIBRARY}/hub.py:{line})", *SAVING] for line in (7, 9)]
    assert bundled.match(dumps(*stacks, ["read (data.py:7)"])).root.where.line == 7


@pytest.mark.parametrize(
    "waiting",
    [[f"wait ({LIBRARY}/futures.py:9)", *WAITING], ["allreduce (horovod/mpi_ops.py:9)", "step (train.py:40)"]],
    ids=["a library's call inside it", "a checkout"],
)
def test_a_collective_need_not_be_an_installed_librarys_innermost_frame(bundled, waiting):
    assert bundled.match(dumps(waiting, SAVING)).root.where.line == 50


def test_two_stacks_that_differ_have_no_majority(bundled):
    (match,) = bundled.match(dumps(SAVING, ["read (data.py:7)"])).matches
    assert match.notes == ()


def test_a_launchers_stack_alone_is_still_a_hang(bundled):
    assert bundled.match(dumps([f"run ({LIBRARY}/distributed/elastic/agent/api.py:9)"])).root.entry == "job-hung"


def test_an_error_beside_the_dumps_keeps_its_own_line(bundled):
    crash = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\nRuntimeError: CUDA out of memory\n'
    log = crash + "cp: No space left on device\n" + dumps(WAITING, SAVING)
    lines = {match.id: match.evidence[0].line for match in bundled.match(log).matches}
    assert (lines["cuda-out-of-memory"], lines["disk-full"]) == (3, 4)


def test_the_note_names_the_odd_process_and_the_users_line_of_the_others(bundled):
    note = bundled.match(dumps(WAITING, WAITING, SAVING)).matches[0].notes[0]
    assert "process 2" in note and "train.py:40" in note


def test_where_all_wait_alike_none_is_named(bundled):
    diagnosis = bundled.match({f"rank{rank}.txt": dumps(WAITING) for rank in range(3)})
    assert [(row.name, row.ranks, row.ending) for row in diagnosis.processes] == [(None, (0, 1, 2), "waiting")]
    assert "train.py:40" in diagnosis.matches[0].notes[0]


def test_a_rank_that_loads_waits_for_nobody_if_no_worker_was_dumped(bundled):
    assert bundled.match(dumps(SAVING, SAVING, LOADING)).root.where.line == 30


@pytest.mark.parametrize(("name", "who"), [("odd.txt", "odd.txt"), (None, "line 7")])
def test_a_dump_without_a_name_is_known_by_its_file_or_its_line(bundled, name, who):
    dump = 'Timeout (0:05:00)!\nThread 0x7f00 (most recent call first):\n  File "train.py", line {} in step\n'.format
    logs = {"a.txt": dump(40), "b.txt": dump(40), name: dump(50)}
    tagged = "".join(f"[rank{rank}]: {row}\n" for rank in (0, 1) for row in dump(40).splitlines()) + dump(50)
    assert who in " ".join(bundled.match(logs if name else tagged).matches[0].notes)


def test_a_ranks_dump_and_its_steps_are_one_process(bundled):
    rows = ["step 7 loss 0.5", *dumps(SAVING).splitlines()]
    (row,) = bundled.match("".join(f"[rank0]: {row}\n" for row in rows)).processes
    assert (row.ranks, row.last_step, row.where.line) == ((0,), 7, 50)


def test_a_process_that_was_dumped_as_it_crashed_has_died(bundled):
    stack = 'Current thread 0x7f00 (most recent call first):\n  File "train.py", line 40 in step\n'
    (row,) = bundled.match(f"Fatal Python error: Segmentation fault\n\n{stack}").processes
    assert (row.ending, row.where.line) == ("died", 40)
