import pytest

from small_base import base_of, entry_text

BASE = base_of(closed=entry_text("closed by peer", role="symptom"))
HEADER = "Traceback (most recent call last):"
OWN = [HEADER, '  File "train.py", line 41, in main', "    read()", "KeyError: 'label'"]
OTHER = [HEADER, '  File "train.py", line 55, in main', "    wait()", "    wait()", "OSError: closed by peer"]


@pytest.mark.parametrize(
    ("tag", "rank", "host"),
    [
        ("[rank{}]: ", 3, None),
        ("1: [default0]:[rank{}]: ", 3, None),
        ("    {}: ", 3, None),
        ("[{}]:", 3, None),
        ("[trainer{}]:", 3, None),
        ("r1i0n8:{}: ", 3, "r1i0n8"),
        ("[1,{}][node1:4100]<stderr>: ", 3, "node1"),
        ("[prterun-node1-4100@1,{}]<stderr>: ", 3, None),
        ("ip-10-0-12-10{}: ", None, "ip-10-0-12-103"),
        ("(MapWorker(MapBatches(Embed)) pid=41, ip=10.0.0.{}) ", None, "10.0.0.3"),
        ("(Worker_TP{0} pid=41{0}) ", 3, None),
        # No table knows these.
        ("<box7/worker{}> ", 3, None),
        ("~~ shard {} of 8 ~~ ", None, None),
    ],
)
def test_two_processes_that_fail_at_once_are_told_apart(tag, rank, host):
    rows = [row for other, own in zip(OTHER, OWN) for row in (tag.format(3) + own, tag.format(0) + other)]  # noqa: B905
    root = BASE.match("\n".join([*rows, tag.format(0) + OTHER[-1]])).root
    assert (root.text, root.where.line, root.rank, root.host) == ("KeyError: 'label'", 41, rank, host)


def test_numbers_that_count_the_lines_are_no_ranks():
    root = BASE.match("".join(f"{number}: {row}\n" for number, row in enumerate(OWN, 41))).root
    assert (root.where.line, root.rank) == (41, None)


def test_ranks_without_tags_that_mix_the_same_traceback_give_its_innermost_frame():
    outer, inner = '  File "train.py", line 9, in <module>\n    main()\n', f"{OWN[1]}\n{OWN[2]}\n"
    log = f"{HEADER}\n{outer}{HEADER}\n{inner}{outer}{OWN[3]}\n{inner}{OWN[3]}\n"
    root = BASE.match(log).root
    assert (root.line, [frame.line for frame in root.exception.frames]) == (9, [9, 41])


@pytest.mark.parametrize(
    ("log", "rank"),
    [
        ("ValueError: LoRA rank 48 is greater than 16", None),
        ("ValueError: no data on rank 4", 4),
        ("[2025-03-09 10:00:05 TP2] Scheduler hit an exception: " + "\n".join(OWN), 2),
    ],
)
def test_a_rank_in_the_words_of_an_error_counts_only_if_it_is_a_process(log, rank):
    assert BASE.match(log).root.rank == rank
