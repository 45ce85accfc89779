import pytest

LIMIT = "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2025-03-09T{} DUE TO TIME LIMIT ***\n".format
STEPS = "".join(f"2025-03-09 01:0{minute}:00 step {minute}0 loss 1.5\n" for minute in range(1, 10))
WAITING = ["all_reduce (torch/distributed/distributed_c10d.py:9)", "step (train.py:40)"]
RECEIVING = ["recv (torch/distributed/distributed_c10d.py:5)", "stage (train.py:20)"]


def dump(*frames):
    return (
        'Process 1: python train.py\nPython v3.11.7\n\nThread 1 (idle): "MainThread"\n    '
        + "\n    ".join(frames)
        + "\n"
    )


def test_a_long_silence_before_a_time_limit_leads_the_advice(bundled):
    match = bundled.match({"job.out": STEPS, "job.err": LIMIT("05:40:00")}).matches[0]
    assert "nothing for 4 h 31 min after step 90" in match.notes[0]
    assert match.fix.startswith("1. Find where it waits")


@pytest.mark.parametrize(
    "log",
    [
        STEPS + LIMIT("01:09:40"),
        STEPS + LIMIT("03:09:40"),
        STEPS + "2025-03-09 05:30:00 evaluating\n" + LIMIT("05:35:00"),
        "2025-03-09 01:00:00 loading\n" + LIMIT("05:40:00"),
    ],
    ids=["steps to the end", "another time zone", "other work", "no steps"],
)
def test_no_hang_is_claimed_without_a_silence_after_regular_steps(bundled, log):
    assert bundled.match(log).matches[0].notes == ()


def test_the_rank_outside_the_collectives_is_the_root_whatever_the_majority(bundled):
    stacks = [WAITING] * 5 + [RECEIVING, ["load (data.py:7)"], ["load (data.py:7)"]]
    diagnosis = bundled.match({f"rank{rank}.txt": dump(*frames) for rank, frames in enumerate(stacks)})
    assert (diagnosis.root.entry, diagnosis.root.rank, diagnosis.root.where.place) == (
        "job-hung",
        6,
        "data.py:7, in load",
    )
    assert "ranks 6 and 7" in diagnosis.matches[0].notes[0]


def test_the_odd_stack_is_found_among_many_in_one_file(bundled):
    stacks = [["load (data.py:7)"] if rank == 301 else WAITING for rank in range(512)]
    log = "".join(
        f"[rank{rank}]: {line}\n" for rank, frames in enumerate(stacks) for line in dump(*frames).splitlines()
    )
    assert bundled.match(log).root.rank == 301


def test_a_collective_timeout_names_the_rank_that_did_not_report_it(bundled):
    log = "".join(f"[rank{rank}]: Watchdog caught collective operation timeout\n" for rank in range(256) if rank != 77)
    assert "and not by rank 77." in bundled.match(log).matches[0].notes[0]


def test_silence_of_most_ranks_names_no_suspect(bundled):
    log = "".join(f"[rank{rank}]: step 1 loss 2.0\n" for rank in range(8))
    assert bundled.match(log + "[rank0]: Watchdog caught collective operation timeout\n").matches[0].notes == ()


def test_a_rank_whose_last_work_is_behind_is_named(bundled):
    status = "[PG ID 0 Rank {}] PG status: last enqueued work: {}, last completed work: 8\n".format
    log = "Watchdog caught collective operation timeout\n" + status(0, 9) + status(1, 8) + status(2, 9)
    assert "that rank 1 enqueued is behind" in bundled.match(log).matches[0].notes[0]


def test_a_log_that_ends_in_waiting_is_not_healthy(bundled):
    diagnosis = bundled.match("start\n" + "INFO still waiting for 2 peers\n" * 5)
    assert (diagnosis.verdict, diagnosis.root.line) == ("unknown", 6)
    assert bundled.match(("step 1 loss 2.0\n" + "INFO waiting for peers\n" * 3) * 2).verdict == "no_error"
    assert bundled.match("INFO waiting for new requests\n" * 5).verdict == "no_error"


def test_an_error_weeks_before_another_is_not_its_cause(bundled):
    log = (
        "[Tue Nov  3 11:00:01 2026] Out of memory: Killed process 9 (a)\n"
        "[Fri Dec 25 03:00:01 2026] No space left on device\n"
    )
    assert bundled.match(log).root.entry == "disk-full"


def test_of_two_ranks_the_one_that_does_not_wait_in_backward_is_the_root(bundled):
    backward = ["_engine_run_backward (torch/autograd/graph.py:9)", "<module> (train.py:29)"]
    launcher = ["run (torch/distributed/elastic/agent/server/api.py:9)"]
    stacks = [launcher, backward, ["next_batch (train.py:19)", "<module> (train.py:27)"]]
    diagnosis = bundled.match(
        "".join(dump(*one).replace("Process 1", f"Process {at}") for at, one in enumerate(stacks))
    )
    assert diagnosis.root.where.line == 19
    assert [(row.name, row.ending) for row in diagnosis.processes] == [
        ("process 2", "cut_off"),
        ("process 1", "waiting"),
    ]


def test_ranks_that_time_out_at_different_lines_have_different_step_counts(bundled):
    rows = ["Traceback (most recent call last):", '  File "ddp.py", line {}, in <module>', "    wait()"]
    rows.append("RuntimeError: Timed out waiting 12000ms for recv operation to complete")
    log = "".join(f"[rank{rank}]: {row.format(line)}\n" for rank, line in enumerate((28, 33)) for row in rows)
    note = bundled.match(log).matches[0].notes[0]
    assert "rank 0 at `ddp.py:28` and rank 1 at `ddp.py:33`" in note and "step counts" in note


def test_the_end_of_february_is_no_day_of_silence(bundled):
    steps = "".join(f"2025-02-28 23:59:{second}0 step {second} loss 1.5\n" for second in range(1, 6))
    assert bundled.match(steps + LIMIT("00:00:05").replace("03-09", "03-01")).matches[0].notes == ()


def timeouts(*works):
    line = "[rank{}]: Watchdog caught collective operation timeout: WorkNCCL(SeqNum={}, OpType={}, NumelIn=8)\n".format
    return "".join(line(rank, *work) for rank, work in enumerate(works))


def test_ranks_in_different_collectives_of_one_number_have_skipped_a_call(bundled):
    untagged = "Watchdog caught collective operation timeout: WorkNCCL(SeqNum=70, OpType=BROADCAST, NumelIn=8)\n"
    log = timeouts((70, "ALLGATHER"), (70, "ALLREDUCE"), (70, "ALLREDUCE")) + untagged
    assert "rank 0 in `ALLGATHER` and ranks 1 and 2 in `ALLREDUCE`." in bundled.match(log).matches[0].notes[0]


def test_collectives_of_different_numbers_may_be_those_of_different_groups(bundled):
    assert bundled.match(timeouts((70, "ALLGATHER"), (95, "ALLREDUCE"))).matches[0].notes == ()


@pytest.mark.parametrize(
    "other",
    [
        "[rank2]: ERROR No space left on device\n[rank2]: " + STEPS.replace("\n2", "\n[rank2]: 2"),
        "[rank2]: Watchdog caught collective operation timeout\n" + "".join(f"[rank2]: step {n}\n" for n in range(12)),
    ],
    ids=["another error", "a timeout that it outlived"],
)
def test_a_rank_is_silent_whatever_it_printed_before(bundled, other):
    assert bundled.match(other + timeouts((70, "ALLREDUCE"), (70, "ALLREDUCE"))).root.remark == "waiting for rank 2"


def test_a_rank_that_died_is_not_silent(bundled):
    rows = ["Traceback (most recent call last):", '  File "a.py", line 1, in <module>', "KeyError: 'a'"]
    log = "[rank3]: step 1\n" + timeouts((70, "ALLREDUCE"), (70, "ALLREDUCE"))
    assert bundled.match(log + "".join(f"[rank2]: {row}\n" for row in rows)).matches[0].notes == ()


def test_the_default_group_may_have_no_number(bundled):
    status = "[Rank {}] Last enqueued NCCL work: {}, last completed NCCL work: 8\n".format
    log = "Watchdog caught collective operation timeout\n" + status(0, 9) + status(1, 8)
    assert "that rank 1 enqueued is behind" in bundled.match(log).matches[0].notes[0]


@pytest.mark.parametrize(
    "logs",
    [
        {"job.out": STEPS + "2025-03-09 01:10:00 Training complete\n", "job.err": LIMIT("05:40:00")},
        {"job.out": STEPS + "2025-03-09 05:30:00 evaluating\n", "job.err": LIMIT("05:35:00")},
        {"job.out": "".join(STEPS.splitlines(keepends=True)[:2]), "job.err": LIMIT("05:40:00")},
        {"job.out": STEPS.replace("2025-03-09 ", ""), "job.err": LIMIT("05:40:00")},
    ],
    ids=["a finish", "other work in another file", "two steps", "steps without a date"],
)
def test_no_silence_is_measured_from_these(bundled, logs):
    assert bundled.match(logs).matches[0].notes == ()


def test_more_hours_than_lie_between_time_zones_are_a_silence(bundled):
    steps = "step 0 loss 2.0\n" + STEPS.replace("step ", "loss 1.")
    logs = {"job.out": steps + "evaluating\n", "job.err": "05:00:00 saving\n" + LIMIT("21:09:00"), "empty.err": "\n"}
    assert "nothing for 20 h 0 min after its last step" in bundled.match(logs).matches[0].notes[0]


def test_another_error_of_the_silent_rank_is_no_timeout(bundled):
    log = (
        timeouts((70, "ALLREDUCE"), (70, "ALLREDUCE"))
        + "[rank2]: RuntimeError: [gloo/tcp/pair.cc:534] Connection closed by peer\n"
    )
    assert bundled.match(log).root.remark == "waiting for rank 2"


def test_a_death_of_a_rank_that_waited_leaves_the_silent_one_suspect(bundled):
    rows = ["Traceback (most recent call last):", '  File "a.py", line 1, in <module>', "KeyError: 'a'"]
    log = "[rank2]: step 1\n" + timeouts((70, "ALLREDUCE"), (70, "ALLREDUCE"))
    log += "".join(f"[rank0]: {row}\n" for row in rows) + "Watchdog caught collective operation timeout\n"
    assert bundled.match(log).root.remark == "waiting for rank 2"


@pytest.mark.parametrize("end", ["2025-03-09 05:40:00 saving\nJobState=TIMEOUT\n", "05:40:00 JobState=TIMEOUT\n"])
def test_no_silence_is_measured_to_a_line_without_a_date_of_its_own(bundled, end):
    assert bundled.match({"job.out": STEPS, "job.err": end}).matches[0].notes == ()


def test_lines_without_a_date_do_not_end_a_silence(bundled):
    logs = {"job.out": STEPS, "job.err": "05:00:00 saving\nclosing\n" + LIMIT("05:40:00"), "numbers.txt": "1 2 3\n"}
    assert "nothing for 4 h 31 min" in bundled.match(logs).matches[0].notes[0]


def test_a_stall_without_a_stack_asks_for_a_dump_and_not_for_a_line(bundled):
    assert "`py-spy dump --pid PID`" in bundled.match("tracekb: the job has printed nothing for 10 min").step.text
