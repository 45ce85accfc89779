import os
import resource
from concurrent.futures import ThreadPoolExecutor

import pytest

from small_base import entry_text
from tracekb import _cache
from tracekb._entries import loading


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TRACEKB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def cached(key, value):
    return _cache.cached("test", [key], lambda: value)


def test_a_value_is_reused_until_its_inputs_change(folder):
    assert [cached(b"a", 1), cached(b"a", 2), cached(b"b", 3)] == [1, 1, 3]


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-1], lambda data: data.replace(b"old", b"odd")]
)
def test_a_corrupt_file_is_rebuilt(folder, damage):
    cached(b"a", "old")
    (file,) = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert cached(b"a", "new") == "new"


def test_a_file_that_another_user_wrote_is_not_read(folder, monkeypatch):
    cached(b"a", "theirs")
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert cached(b"a", "ours") == "ours"


def test_a_folder_that_cannot_be_written_only_costs_time(folder):
    folder.write_text("a file in the way")
    assert [cached(b"a", 1), cached(b"a", 2)] == [1, 2]


def test_old_files_are_removed_and_others_are_left(folder):
    folder.mkdir()
    (folder / "notes.txt").touch()
    for number in range(40):
        cached(bytes([number]), number)
    assert len(list(folder.iterdir())) == _cache.KEPT_FILES + 1
    assert (folder / "notes.txt").exists()


def test_processes_that_fill_the_cache_at_once_agree(folder, tracekb):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: tracekb("search", "libGL", "--json"), range(3)))
    assert {(result.stdout, result.stderr) for result in results} == {(tracekb("search", "libGL", "--json").stdout, "")}


def test_a_write_that_fails_leaves_no_file(folder):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        value = cached(b"a", "x" * 1000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (value, list(folder.iterdir())) == ("x" * 1000, [])


def test_a_bundled_entry_that_was_edited_is_read_again(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "bundled_folder", lambda: tmp_path)
    for role in ("cause", "symptom"):
        (tmp_path / "full.md").write_text(entry_text("the store is full", role=role))
        assert [entry.role for entry in loading.load_entries([])] == [role]
