import dataclasses
import unicodedata

import pytest

import tracekb
from small_base import entry_text, ids

BODY = "Le dépôt a échoué.\n\n## Confirm it\nRun `ledger status`.\n\n## Fix\n```sh\n## not a heading\n```"
TEXT = entry_text("dépôt verrouillé", title="Dépôt", body=BODY)


def load(tmp_path, data, name="ledger.md"):
    (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return tracekb.load(tmp_path)


@pytest.mark.parametrize(
    "data",
    [
        TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        "\n  \n" + TEXT,
        TEXT.replace("+++\n", "+++ \n"),
        TEXT.replace("## Confirm it", "## CONFIRM IT:"),
        unicodedata.normalize("NFD", TEXT),
        TEXT.replace("+++\n", "+++\nformat = 1\n", 1),
    ],
    ids=range(9),
)
def test_an_entry_loads_the_same_however_it_was_saved(tmp_path, data):
    (match,) = load(tmp_path, data).match("Erreur: dépôt verrouillé").matches
    assert (match.id, match.title, match.action, match.summary) == ("ledger", "Dépôt", "fix", "Le dépôt a échoué.")
    assert (match.confirm, match.fix) == ("Run `ledger status`.", "```sh\n## not a heading\n```")


@pytest.mark.parametrize(
    ("data", "line", "problem"),
    [
        ("---\ntitle: x\n---\nText", 1, "is YAML, and must be TOML: +++"),
        ("", 1, "starts with TOML front matter"),
        ('+++\ntitle = "x"\n', 1, "never closed"),
        (TEXT.replace('role = "cause"', "role: cause"), 3, "not valid TOML"),
        (TEXT.replace("signatures", "signature"), 4, "did you mean signatures"),
        (TEXT.replace('"cause"', '"casue"'), 3, "one of: cause, symptom, harmless"),
        (TEXT.replace('title = "Dépôt"\n', ""), 1, "title is missing"),
        (entry_text(), 4, "signatures must be a list"),
        (entry_text("{only} {values}"), 4, "literal run"),
        (entry_text({"text": "some text", "signal": 9}), 4, "either text"),
        (entry_text({"text": "some text", "unles": "x"}), 4, "did you mean unless"),
        (entry_text({"signal": "SIGWHAT"}), 4, "signal must be"),
        (entry_text("some text", fallback="yes"), 4, "true or false"),
        (entry_text("some text", format=3), 4, "format 3 is not known"),
        (entry_text("some text", body="## Fix\nDo it."), 6, "opening paragraph"),
        (entry_text("some text", body="Text.\n```\nopen"), 7, "never closed"),
        (TEXT.encode("latin-1"), 2, "not UTF-8"),
        pytest.param(TEXT + "x" * 70_000, 1, "64 KiB at most", id="too large"),
    ],
)
def test_a_broken_entry_names_its_file_its_line_and_what_is_wrong(tmp_path, data, line, problem):
    with pytest.raises(tracekb.EntryError) as caught:
        load(tmp_path, data)
    assert str(caught.value).startswith(f"{tmp_path / 'ledger.md'}:{line}: ")
    assert problem in str(caught.value)


def test_the_same_id_replaces_a_bundled_entry(tmp_path, bundled):
    base = load(tmp_path, entry_text("our own wording"), "thread-limit.md")
    assert ids(base.match("our own wording")) == ["thread-limit"]
    assert ids(base.match("can't start new thread")) == []
    assert base.version != bundled.version


def test_one_id_twice_in_a_folder_is_an_error(tmp_path):
    (tmp_path / "area").mkdir()
    (tmp_path / "area/ledger.md").write_text(TEXT)
    with pytest.raises(tracekb.EntryError, match="already taken"):
        load(tmp_path, TEXT)


def test_a_missing_folder_is_an_error(tmp_path):
    with pytest.raises(tracekb.EntryError, match="no such folder"):
        tracekb.load(tmp_path / "gone")


def test_a_readme_is_no_entry(tmp_path, bundled):
    assert load(tmp_path, "# Our entries", "README.md").version == bundled.version


def test_a_loaded_base_is_immutable(bundled):
    with pytest.raises(TypeError):
        bundled.entries["new"] = None
    with pytest.raises(dataclasses.FrozenInstanceError):
        bundled.entries["thread-limit"].title = "other"
