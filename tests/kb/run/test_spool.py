"""The job's output on disk."""

import tempfile

import pytest

from tracekb._run import spool

LINES = [b"line %05d\n" % number for number in range(3000)]


@pytest.fixture
def filled(monkeypatch):
    monkeypatch.setattr(spool, "HELD_BYTES", 1000)

    def fill():
        kept = spool.Spool()
        for line in LINES:
            kept.listen(1, line)
        job = kept.job()
        return b"".join(next(iter(job.logs)).chunks).splitlines(keepends=True), job.warnings

    return fill


def test_all_output_comes_back(filled):
    assert filled() == (LINES, [])


def test_streams_are_merged_by_whole_lines():
    kept = spool.Spool()
    for stream, data in [(1, b"o"), (2, b"error\n"), (1, b"ut\nlast")]:
        kept.listen(stream, data)
    assert b"".join(next(iter(kept.job().logs)).chunks) == b"error\nout\nlast"


def test_past_the_limit_the_start_and_the_end_are_kept(filled, monkeypatch):
    monkeypatch.setattr(spool, "FILE_BYTES", 2000)
    lines, (warning,) = filled()
    assert (lines[:150], lines[-300:]) == (LINES[:150], LINES[-300:]) and len(lines) < 1000
    assert f"are {len(LINES) - len(lines):,} too low" in warning


def test_without_a_temporary_folder_the_end_is_kept(filled, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    lines, (warning,) = filled()
    assert lines[-40:] == LINES[-40:] and "found no room" in warning
