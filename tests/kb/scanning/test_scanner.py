import json
import re
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tracekb
from small_base import STEPS, base_of, entry_text, hit_text, ids, traceback
from tracekb._knowledge import Knowledge
from tracekb._logs.segments import segments_of
from tracekb._pipeline import diagnose
from tracekb._reading.job import Job, Log
from tracekb._scanning import cores, looks
from tracekb._text.fold import fold

BASE = base_of(
    thread=entry_text("can't start new thread", explains=["launcher"]),
    kill=entry_text({"signal": 9}, {"text": "Killed", "whole_line": True}),
    omp=entry_text("OMP: Error #15"),
    end=entry_text({"text": "End of sequence", "with": "OutOfRangeError"}),
    push=entry_text({"text": "Publishing image", "at_end": True}),
    launcher=entry_text("child {name} has failed", role="symptom"),
)
KNOWLEDGE = Knowledge(BASE.entries.values())
FRAGMENTS = st.sampled_from(
    [
        "RuntimeError: can't start new thread\n",
        "RuntimeError: can't sta\nrt new thread\n",
        "\x1b[31mchild é3 has failed\x1b[0m\r\n",
        "12:00:07 worker exited with code 137\n",
        "12:00:03 worker exited with code 0\n",
        "Killed\n",
        "OutOfRangeError\n",
        "End of sequence\n",
        "Publishing image\n",
        traceback("KeyError: 'a'"),
        STEPS,
        "quiet\n" * 150,
        "a long line " * 500,
        "\0\0\0",
    ]
)
LOGS = st.lists(st.tuples(FRAGMENTS, st.sampled_from([1, 1, 2, 12])), min_size=1, max_size=14).map(
    lambda parts: "start\n" + "".join(text * count for text, count in parts)
)


def in_chunks(data, sizes):
    at = 0
    for size in cycle(sizes):
        if at >= len(data):
            return
        yield data[at : at + size]
        at += size


@given(LOGS, st.lists(st.sampled_from([1, 7, 64, 1000, 20_000]), min_size=1, max_size=4))
def test_chunk_boundaries_never_change_the_answer(log, sizes):
    chunks = in_chunks(log.encode(), [*sizes, 301])
    assert diagnose(KNOWLEDGE, Job([Log(None, chunks)])).to_dict() == BASE.match(log).to_dict()


@given(LOGS)
def test_evidence_points_at_a_line_that_holds_it(log):
    lines = log.split("\n")
    for match in BASE.match(log).matches:
        for evidence in match.evidence:
            hit = fold(hit_text(evidence))
            assert hit
            assert hit[:5] in fold(lines[evidence.line - 1])
            assert hit in fold("".join(lines[evidence.line - 1 : evidence.line + 1]))


@given(st.lists(st.one_of(st.binary(max_size=30), st.text(max_size=30).map(str.encode), FRAGMENTS.map(str.encode))))
def test_any_bytes_give_a_diagnosis_or_a_refusal(bundled, parts):
    try:
        diagnosis = bundled.match(b"".join(parts))
    except tracekb.InputError as error:
        assert re.search("is empty|not a log|is not text", str(error))
    else:
        assert json.loads(json.dumps(diagnosis.to_dict(), ensure_ascii=False).encode())["verdict"] == diagnosis.verdict


def test_the_same_error_on_512_ranks_is_one_finding_with_a_count():
    log = "".join(f"[rank{rank}]: RuntimeError: can't start new thread\n" for rank in range(512))
    (evidence,) = BASE.match(log).matches[0].evidence
    assert (evidence.count, evidence.rank, evidence.line) == (512, 0, 1)


@pytest.mark.parametrize(
    ("usual", "odd", "expected"),
    [("worker exited with code 0", "worker exited with code 137", "kill"), ("OMP: Error #13", "OMP: Error #15", "omp")],
)
def test_a_flood_does_not_hide_a_line_that_differs_in_a_number(usual, odd, expected):
    flood = "".join(f"12:15:{second % 60:02} {usual}\n" for second in range(200))
    assert ids(BASE.match(f"{flood}12:00:00 {odd}\n{flood.replace('code 0', 'code 1')}")) == [expected]


def test_a_copy_that_wraps_into_a_row_that_was_read_is_counted_once():
    wrapped = "RuntimeError: can't sta\nrt new thread\n"
    assert BASE.match(f"start\n{wrapped * 2}child 3 has failed\n{wrapped}" + "quiet\n" * 150).root.count == 3


def test_a_flood_does_not_hide_a_line_in_another_script():
    flood = "Готов\n" * 50
    assert ids(base_of(killed=entry_text("Убито")).match(f"{flood}Убито\n{flood}")) == ["killed"]


def test_a_message_is_found_anywhere_in_a_very_long_line():
    for padding in range(16_360, 16_390, 3):
        log = "x" * padding + " can't start new thread " + "y " * 20_000
        (evidence,) = BASE.match(log).matches[0].evidence
        assert (evidence.line, hit_text(evidence), evidence.count) == (1, "can't start new thread", 1)
        assert len(evidence.text) <= 302


@pytest.mark.slow
@pytest.mark.parametrize("line", [b"step 1 | loss 0.5 | all is well\n", b"one line and no end "])
def test_memory_does_not_grow_with_the_log(line):
    def peak(chunks):
        tracemalloc.start()
        diagnose(KNOWLEDGE, Job([Log(None, (line * 20_000 for _ in range(chunks)))]))
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(48) < 1.5 * peak(16)


def test_a_base_is_safe_to_share_between_threads(bundled):
    logs = [traceback("RuntimeError: can't start new thread"), traceback("KeyError: 'docker image'"), "Killed"] * 20
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(bundled.match, logs)) == list(map(bundled.match, logs))


def summary(diagnosis):
    """Only some of an error's many copies are kept, so which of them is quoted may differ."""
    root = diagnosis.root
    return diagnosis.verdict, root and (root.count < 4 and root.line, root.text), ids(diagnosis)[:1]


@given(LOGS)
def test_the_fast_path_agrees_with_a_look_at_every_row(log):
    slow = diagnose(KNOWLEDGE, Job([Log(None, [log.encode()])]), every_row=True)
    assert summary(BASE.match(log)) == summary(slow)


@given(LOGS, st.sampled_from([40_000, 70_000]))
def test_where_segments_end_does_not_change_the_answer(log, size):
    log = "quiet\n" * 6600 + log + "quiet\n" * 7000 + log
    whole = BASE.match(log)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cores, "segments_of", partial(segments_of, size=size))
        assert summary(BASE.match(log)) == summary(whole)


def test_only_the_last_segment_ends_the_log_though_windows_line_ends_shrink_it():
    segments = list(segments_of([b"1\r\n" * 745_000]))
    assert [bool(segment.after) for segment in segments] == [True, False]


@pytest.mark.parametrize("after", ["", "    at teardown\n" * 9000])
def test_a_burst_in_a_log_of_several_segments_is_quoted_from_its_start(monkeypatch, after):
    monkeypatch.setattr(cores, "segments_of", partial(segments_of, size=40_000))
    burst = "".join(f"RuntimeError: can't start new thread {'abcdefghijkl'[at]}\n" for at in range(12))
    before = burst + STEPS * 150
    assert BASE.match(before + burst + after).root.line == before.count("\n") + 1


def job_of_ranks(ranks, failing, went_on, healthy):
    """Each rank prints in turn. One runs out of threads, and later has a bug if it went on."""
    own = traceback("RuntimeError: can't start new thread") + (STEPS + traceback("KeyError: 'a'")) * went_on
    return "".join(
        f"[rank{rank}]: {line if rank == failing else healthy.format(at)}\n"
        for at, line in enumerate(own.splitlines())
        for rank in range(ranks)
    )


@given(
    st.sampled_from([2, 12, 64]),
    st.integers(0, 63),
    st.booleans(),
    st.sampled_from(["step {} | loss 0.5", "    waiting"]),
)
def test_other_ranks_and_their_number_never_change_the_answer(ranks, failing, went_on, healthy):
    alone, among = (BASE.match(job_of_ranks(count, failing % count, went_on, healthy)) for count in (1, ranks))
    assert (among.verdict, ids(among), among.root.text) == (alone.verdict, ids(alone), alone.root.text)
    assert (among.root.where, among.root.rank) == (alone.root.where, failing % ranks)


def test_one_traceback_is_read_among_4096_ranks():
    root = BASE.match(job_of_ranks(4096, 2000, False, "step {} | loss 0.5")).root
    assert (root.entry, root.rank, root.where.line) == ("thread", 2000, 9)


def test_the_last_of_many_like_lines_is_judged_by_its_own_traceback():
    base = base_of(lock=entry_text({"text": "no space", "with": "SemLock", "within": 60}), disk=entry_text("no space"))
    log = (traceback("OSError: no space", "SemLock()") + STEPS) * 20 + traceback("OSError: no space") + "bye\n" * 50
    assert base.match(log).root.entry == "disk"


def distinct_errors(count):
    return "".join(f"ERROR no key {''.join(chr(97 + int(digit)) for digit in str(at))}\n" for at in range(count))


def test_when_the_cap_is_reached_a_warning_says_so_and_the_ending_is_kept(monkeypatch):
    monkeypatch.setattr(looks, "MAX_WORK", 500)
    diagnosis = BASE.match(distinct_errors(200) + traceback("KeyError: 'a'") + distinct_errors(200).upper())
    assert diagnosis.root.text == "KeyError: 'a'"
    assert "passed over" in diagnosis.warnings[0] and "passed over" in str(diagnosis)


def test_a_known_error_in_the_middle_of_a_flood_is_read():
    errors = distinct_errors(12_000).splitlines(keepends=True)
    diagnosis = BASE.match("".join([*errors[:6000], "RuntimeError: can't start new thread\n", *errors[6000:]]))
    assert ids(diagnosis) == ["thread"] and "passed over" in diagnosis.warnings[0]


def test_many_different_lines_that_only_hold_a_word_like_exit_are_no_flood():
    chatter = distinct_errors(3000).replace("ERROR no key", "take the exit to").splitlines(keepends=True)
    diagnosis = BASE.match("".join([*chatter[:1500], "worker exited with code 137\n", *chatter[1500:]]))
    assert (ids(diagnosis), diagnosis.warnings) == (["kill"], ())


def test_only_a_bounded_number_of_different_errors_is_kept_and_the_rest_are_counted():
    (findings,) = cores.scan(KNOWLEDGE.anchors, [Log(None, [distinct_errors(620).encode()])], cores.Options())
    assert (len(findings.all()), findings.passed_over) == (500, 120)


def test_all_cores_give_the_same_bytes_as_one(tmp_path):
    for name in "abc":
        (tmp_path / name).write_text((traceback(f"KeyError: '{name}'") + STEPS * 900) * 3 + "Killed\n" * (name == "b"))
    script = (
        "import json, multiprocessing, os, sys, tracekb\n"
        "forks = []\n"
        "os.register_at_fork(before=lambda: forks.append(1))\n"
        "os.sched_getaffinity = lambda _: range(int(sys.argv[2]))\n"
        "print(json.dumps(tracekb.load().match_files(sys.argv[1]).to_dict()), len(forks), end='')"
    )
    one, two = (subprocess.check_output([sys.executable, "-c", script, tmp_path, count]) for count in "12")
    assert one[:-1] == two[:-1] and b"killed-sigkill" in one
    assert (one[-1:], two[-1:]) == (b"0", b"2" if sys.platform == "linux" else b"0")
