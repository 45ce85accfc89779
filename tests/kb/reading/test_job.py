import gzip
import os
from pathlib import Path

import pytest

import tracekb
from small_base import STEPS, base_of, entry_text, ids
from tracekb._reading.job import texts_of

BASE = base_of(oom=entry_text("out of memory"))
LOG = (STEPS + "RuntimeError: out of memory\n").encode()


def test_files_in_memory_are_one_job_and_each_name_is_a_source():
    diagnosis = BASE.match({"a.log": STEPS, "empty.err": "", "b.log.gz": gzip.compress(LOG)})
    assert diagnosis.matches[0].evidence[0].source == "b.log.gz"


def test_a_live_exception_is_read_with_its_chain():
    error = ValueError("the step failed")
    error.__cause__ = RuntimeError("out of memory")
    assert ids(BASE.match(error)) == ["oom"]


def test_max_size_counts_all_files_together_and_unpacked():
    files = {"a.gz": gzip.compress(LOG), "b": LOG}
    assert ids(BASE.match(files, max_size=2 * len(LOG))) == ["oom"]
    with pytest.raises(tracekb.InputTooLargeError, match="limit"):
        BASE.match(files, max_size=2 * len(LOG) - 1)


def test_a_file_that_is_reached_twice_counts_once_under_its_own_name(tmp_path):
    (tmp_path / "run7.log").write_bytes(LOG)
    (tmp_path / "latest.log").symlink_to("run7.log")
    for paths in ([tmp_path], [tmp_path / "run7.log", f"{tmp_path}/./run7.log", tmp_path]):
        (evidence,) = BASE.match_files(*paths).matches[0].evidence
        assert (evidence.source, evidence.count) == (str(tmp_path / "run7.log"), 1)


def test_linked_folders_are_followed_but_not_in_circles_or_up_to_the_neighbours(tmp_path):
    for name in ("job", "scratch", "neighbour"):
        (tmp_path / name).mkdir()
    (tmp_path / "scratch/a.log").write_bytes(LOG)
    (tmp_path / "neighbour/a.log").write_bytes(LOG)
    for link, target in (("job/logs", "scratch"), ("scratch/back", "job"), ("job/up", "")):
        (tmp_path / link).symlink_to(tmp_path / target)
    (evidence,) = BASE.match_files(tmp_path / "job").matches[0].evidence
    assert (evidence.source, evidence.count) == (str(tmp_path / "job/logs/a.log"), 1)


def test_all_that_a_folder_holds_and_is_not_read_is_named(tmp_path):
    (tmp_path / "a.log").write_text(STEPS)
    (tmp_path / ".command.err").write_bytes(LOG)
    (tmp_path / "train.py").write_bytes(LOG)
    (tmp_path / "broken.gz").write_bytes(b"\x1f\x8b???????????")
    (tmp_path / "gone.log").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe")
    diagnosis = BASE.match_files(tmp_path)
    named = {Path(warning.split()[0]).name for warning in diagnosis.warnings}
    assert named == {".command.err", "train.py", "broken.gz", "gone.log", "pipe"}
    assert diagnosis.headline == "No error found in the parts that were read"


def test_a_folder_deeper_than_pythons_stack_is_read(tmp_path):
    folders = [tmp_path / ("d/" * depth) for depth in range(1, 1201)]
    for folder in folders:
        folder.mkdir()
    (folders[-1] / "a.log").write_bytes(LOG)
    try:
        assert ids(BASE.match_files(tmp_path)) == ["oom"]
    finally:
        # pytest's own cleaning up is recursive.
        (folders[-1] / "a.log").unlink()
        for folder in reversed(folders):
            folder.rmdir()


def test_the_texts_are_what_the_diagnosis_numbers():
    files = {"a.gz": gzip.compress(LOG), "b.jsonl": '{"message": "one\\ntwo"}\nthree\n'}
    texts, root = texts_of(files), BASE.match(files).root
    assert texts == {"a.gz": LOG, "b.jsonl": b"one\rtwo\nthree\n"}
    assert texts[root.source].split(b"\n")[root.line - 1].decode() == root.text
