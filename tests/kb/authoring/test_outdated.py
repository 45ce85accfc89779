"""The record of releases, made from small wheels that are written here."""

import zipfile

import pytest
from packaging.version import Version

from small_base import base_of, entry_text
from tracekb._authoring.outdated import outdated_fixes, outdated_messages, sightings_of
from tracekb._entries.printed import Sighting, read_record, write_record
from tracekb._releases.generator.index import Published

OLD = 'def seal(keep_open=False):\n    raise OSError(\n  f"the ledger {name} was sealed "\n  f"by its keeper")'
NEW = 'def seal(stay_open=False, keep_opener=1):\n    raise OSError("the keeper has closed this ledger")'
ALWAYS = 'parser.add_argument("--page-size")\nraise OSError("the ledger has run out of pages")'
RELEASES = {
    "ledger": {
        "1.0": {"ledger/a.py": ALWAYS},
        "1.1": {"ledger/a.py": ALWAYS, "ledger/b.py": OLD},
        "1.2.0": {"ledger/a.py": ALWAYS, "ledger/b.py": NEW},
        "1.2.1": {"ledger/a.py": ALWAYS, "ledger/b.py": OLD},
        "2.0": {"ledger/a.py": ALWAYS, "ledger/b.py": NEW, "ledger/tests/test_b.py": OLD},
    },
    "other": {"1.0": {"other/a.py": 'if "no ledger is open for writing" in text: pass'}},
}
SEALED = "OSError: {name} was sealed by its keeper"
MESSAGES = (SEALED, "keeper has closed this ledger", "has run out of pages", "no ledger is open for writing")


def entries(fix):
    text = entry_text(
        *MESSAGES, title="A ledger is shut", body=f"It is shut.\n## Fix\n1. {fix}\n2. Or `last_resort=1`."
    )
    return list(base_of(shut=text).entries.values())


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    folder, releases = tmp_path_factory.mktemp("wheels"), {}
    for library, versions in RELEASES.items():
        for version, files in versions.items():
            with zipfile.ZipFile(path := folder / f"{library}-{version}.whl", "w") as wheel:
                for name, source in files.items():
                    wheel.writestr(name, source)
            releases.setdefault(library, []).append(Published(Version(version), "", path))
    write_record(folder, sightings_of(entries("Pass `seal(keep_open=True)` and `--page-size 9`."), releases))
    return read_record(folder)


def test_each_message_and_name_is_recorded_with_the_releases_of_its_own_library(record):
    assert {text: sighting.releases for (_, text), sighting in record.items()} == {
        SEALED: "ledger 1.1 to 1.2",
        "keeper has closed this ledger": "ledger 2.0 and later",
        "has run out of pages": "ledger",
        "keep_open": "ledger 1.1 to 1.2",
        "--page-size": "ledger",
    }


def test_a_message_is_listed_once_when_a_release_drops_it(record):
    before = {("message", SEALED): Sighting("message", SEALED, "ledger", "1.1", "")}
    [line] = outdated_messages(entries("Wait."), record, before)
    assert line.startswith(f'shut: "{SEALED}" is only in ledger 1.1 to 1.2')
    assert list(outdated_messages(entries("Wait."), record, record)) == []


@pytest.mark.parametrize(
    ("fix", "count"), [("Pass `keep_open=True`.", 1), ("Before 2.0, pass `keep_open=True`.", 0), ("`--page-size 9`", 0)]
)
def test_a_first_fix_may_give_a_name_that_is_gone_only_with_its_release(record, fix, count):
    assert len(list(outdated_fixes(entries(fix), record))) == count
