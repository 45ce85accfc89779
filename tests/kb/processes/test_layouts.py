"""One job gives one answer, however its output was saved and whatever harmless errors it holds."""

from hypothesis import given
from hypothesis import strategies as st

FRAMES = [
    "Traceback (most recent call last):",
    '  File "train.py", line 90, in <module>',
    "    main()",
    '  File "train.py", line {}, in main',
    "    work()",
]
FAULTS = {
    "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB": "cuda-out-of-memory",
    "FileNotFoundError: [Errno 2] No such file or directory: 'index.npy'": "file-not-found",
    "KeyError: 'label'": None,
    "LedgerError: the shards differ": None,
}
EFFECTS = [
    [],
    [*FRAMES, "RuntimeError: [gloo/transport/tcp/pair.cc:534] Connection closed by peer [10.0.0.2]:41000"],
    ["[E501 ProcessGroupNCCL.cpp:607] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=9) ran for 600"],
]
TEARDOWNS = [
    [],
    ["torch.distributed.elastic.multiprocessing.errors.ChildFailedError: "],
    ["run.sh: line 9: 4100 Killed                  torchrun train.py"],
]
HARMLESS = [
    ["fatal: not a git repository (or any of the parent directories): .git"],
    ["ERROR: could not reach the telemetry server"],
    ["a.py:3: UserWarning: No such file or directory: 'fonts'", "  warn()"],
    [
        "Exception ignored in: <function Pool.__del__>",
        FRAMES[0],
        '  File "pool.py", line 3, in __del__',
        "OSError: gone",
    ],
    ["WARNING skipping a sample:", FRAMES[0], '  File "data.py", line 3, in load', "    read()", "ValueError: odd"],
]


@st.composite
def jobs(draw):
    """Each rank's standard output and standard error, the launcher's last lines, and what the answer must be."""
    ranks, fault = draw(st.sampled_from([2, 4, 9])), draw(st.sampled_from(list(FAULTS)))
    failing, effect = draw(st.integers(0, ranks - 1)), draw(st.sampled_from(EFFECTS))
    steps = [f"step {at} loss 0.5" for at in range(draw(st.sampled_from([12, 150])))]
    errors = [[*FRAMES, fault] if rank == failing else effect for rank in range(ranks)]
    errors = [[row.replace("{}", "41" if rank == failing else "55") for row in own] for rank, own in enumerate(errors)]
    return steps, errors, draw(st.sampled_from(TEARDOWNS)), (FAULTS[fault], fault, failing, 41)


def tagged(ranks):
    """The ranks' lines in turn."""
    longest = max(map(len, ranks))
    return [f"[rank{rank}]: {own[at]}" for at in range(longest) for rank, own in enumerate(ranks) if at < len(own)]


def text(*parts):
    return "".join(f"{row}\n" for part in parts for row in part)


def answer(diagnosis):
    root = diagnosis.root
    return root.entry, root.text, root.rank, root.where.line


@given(jobs(), st.sampled_from(["one file", "a file per rank", "two files", "errors last", "errors first"]))
def test_the_answer_is_the_same_however_the_output_was_saved(bundled, job, layout):
    steps, errors, teardown, expected = job
    out, err = tagged([steps] * len(errors)), tagged(errors) + teardown
    per_rank = {f"rank{rank}.log": text(steps, own) for rank, own in enumerate(errors)}
    logs = {
        "one file": text(tagged([steps + own for own in errors]), teardown),
        "a file per rank": per_rank | ({"slurm.out": text(teardown)} if teardown else {}),
        "two files": {"job.out": text(out), "job.err": text(err)},
        "errors last": text(out, err),
        "errors first": text(err, out),
    }
    assert answer(bundled.match(logs[layout])) == expected


@given(jobs(), st.lists(st.sampled_from(HARMLESS), max_size=4), st.lists(st.sampled_from(HARMLESS[2:]), max_size=2))
def test_harmless_errors_around_the_root_do_not_change_the_answer(bundled, job, early, near):
    steps, errors, teardown, expected = job
    early, near = ([row for rows in parts for row in rows] for parts in (early, near))
    ranks = [early + steps + near + own + near for own in errors]
    assert answer(bundled.match(text(early, tagged(ranks), teardown, near))) == expected
