"""A made-up library in three releases goes through the whole generator, and is then looked up."""

import io
import tarfile
import zipfile

import pytest
from packaging.version import Version

from tracekb._releases import facts, history, lookup, store
from tracekb._releases.generator import archives, index, merge, writing
from tracekb._releases.generator.digest import digest

BASE = '''
class Base:
    """def hidden(self): ..."""
    def __init__(
        self,
        width,
    ):
        self.width = width
    def fit(self, rows{fit}):
        return rows
'''
OLD = {
    "peft/__init__.py": "from .core import *\nfrom .base import Base",
    "peft/base.py": BASE.format(fit=""),
    "peft/core.py": """
import warnings
from dataclasses import dataclass
from .base import Base
__all__ = ["Net", "Config", "load"]

class Net(Base): ...

@dataclass
class Config:
    rank: int = 8
    size: int = None
    def __post_init__(self):
        warnings.warn("`size` is deprecated. Use `rank` instead.")

def load(path, **kwargs):
    token = kwargs.pop("token", None)

def helper(): ...
""",
}
MIDDLE = OLD | {"peft/base.py": BASE.format(fit=", epochs=1")}
NEW = MIDDLE | {
    "peft/core.py": OLD["peft/core.py"].replace("    size: int = None\n", "").replace("def helper(): ...", ""),
    "peft/tools/small.py": "def helper(): ...",
}
USER = "from peft.core import helper\ntry:\n    from peft import load\nexcept ImportError:\n    pass"


def wheel(folder, package, version, files):
    path = folder / f"{package}-{version}-py3-none-any.whl"
    metadata = 'Requires-Python: >=3.9\nRequires-Dist: Torch>=2\nRequires-Dist: ruff>=1; extra == "dev"\n\nText'
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in (files | {f"{package}-{version}.dist-info/METADATA": metadata}).items():
            archive.writestr(name, text)
    return index.Published(Version(version), "2024-01-01", path)


def forget():
    for cached in (store.load, store.facts_of, history.library):
        cached.cache_clear()


@pytest.fixture
def tables(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "FOLDER", tmp_path)
    (tmp_path / "names").mkdir()
    releases = [wheel(tmp_path, "peft", f"0.{at}.0", files) for at, files in enumerate((OLD, MIDDLE, NEW), 1)]
    sources = archives.read("peft", releases, tmp_path / "peft.digests")
    table = merge.merge(sources)
    user = archives.read("trl", [wheel(tmp_path, "trl", "1.0", {"trl/a.py": USER})], tmp_path / "trl.digests")
    merge.add_uses(table, "trl", merge.uses_of(user))
    writing.write_releases(tmp_path, "peft", releases, sources.metadata)
    writing.write_names(tmp_path, table)
    forget()
    yield
    forget()


def layers(name):
    return list(lookup.layers(name, lookup.places(name)["peft"]))


def test_a_star_import_brings_only_what_all_lists(tables):
    assert (lookup.existence("peft", "Net"), lookup.existence("peft", "helper")) == (0b111, 0)


def test_a_moved_name_is_found_in_its_new_module(tables):
    found = lookup.of_name("peft.core", "helper")
    assert (found.has, found.lacks) == (0b011, 0b100)
    assert lookup.home_of("helper", found.library, 0b100) == "peft.tools.small"
    assert lookup.module_existence("peft.tools") == 0b100


def test_only_an_import_that_must_succeed_is_a_use(tables):
    assert (lookup.of_name("peft.core", "helper").users, lookup.of_name("peft", "load").users) == ({"trl": 1}, {})


def test_members_and_parameters_are_inherited(tables):
    assert [one.has for one in lookup.of_member(layers("Net"), "width")] == [0b111]
    assert [one.has for one in lookup.of_member(layers("Net"), "hidden")] == [0]
    assert [(one.has, one.lacks) for one in lookup.of_keyword(layers("Net"), "fit", "epochs")] == [(0b110, 0b001)]
    assert list(lookup.changed_in("fit", "epochs")) == [("Base", "peft.base")]


def test_a_field_is_a_parameter_and_its_deprecation_names_the_replacement(tables):
    (found,) = lookup.of_keyword(layers("Config"), "__init__", "size")
    assert (found.has, found.lacks, found.replacement) == (0b011, 0b100, "rank")


def test_a_keyword_that_is_popped_from_kwargs_is_a_parameter(tables):
    assert [one.has for one in lookup.of_keyword(layers("load"), "", "token")] == [0b111]


def test_a_release_keeps_its_requirements_but_not_those_of_extras(tables):
    release = history.library("peft").releases[0]
    assert (release.name, release.requires) == ("0.1", {"torch": ">=2"})
    assert (release.runs_on("3.8"), release.runs_on("3.13")) == (False, True)


def test_a_later_run_parses_only_the_files_that_are_new(tmp_path, monkeypatch):
    releases = [wheel(tmp_path, "peft", "0.1", OLD), wheel(tmp_path, "peft", "0.2", MIDDLE)]
    archives.read("peft", releases[:1], tmp_path / "digests")
    parsed = []
    monkeypatch.setattr(archives, "digest", lambda *arguments: parsed.append(arguments[1]) or digest(*arguments))
    archives.read("peft", releases, tmp_path / "digests")
    assert parsed == ["peft.base"]


def test_a_source_archive_is_read_and_its_code_is_not_run(tmp_path):
    source = f"open({str(tmp_path / 'ran')!r}, 'w')\nWIDTH = 1".encode()
    with tarfile.open(tmp_path / "vllm-1.tar.gz", "w:gz") as archive:
        member = tarfile.TarInfo("vllm-1/vllm/__init__.py")
        member.size = len(source)
        archive.addfile(member, io.BytesIO(source))
    release = index.Published(Version("1"), "2024-01-01", tmp_path / "vllm-1.tar.gz")
    assert "WIDTH" in merge.merge(archives.read("vllm", [release], tmp_path / "digests"))["vllm"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("is_package", "expected"), [(True, True), (False, False)])
def test_names_for_type_checkers_exist_only_in_a_lazy_package(is_package, expected):
    found = digest("if TYPE_CHECKING:\n    from .nets import Net", "peft.a", is_package)
    assert ("Net" in dict(found.facts)) is expected


def test_a_decorator_keeps_an_old_keyword_working():
    found = digest('@deprecate_kwarg("old", new_name="new")\ndef run(new=None):\n    return 1', "peft.a", False)
    assert found.facts == {("run", "(new=,old="), ("run", "~old>new")}


def test_a_file_that_the_outline_would_break_is_parsed_whole():
    found = digest("def run(a):\n    return [\n1]", "peft.a", False)
    assert found.facts == {("run", "(a")}


def test_prereleases_yanked_files_and_old_releases_are_left_out():
    def file(version, day="2024-01-01", yanked=False):
        return {"filename": f"torch-{version}-py3-none-any.whl", "upload-time": day, "yanked": yanked}

    files = [file("1.0", "2019-01-01"), file("2.0rc1"), file("2.0", yanked=True), file("2.0.1"), file("2.0.2")]
    assert list(map(str, index._releases("peft", files))) == ["2.0.1", "2.0.2"]
    assert list(map(str, index._releases("torch", files))) == ["2.0.1"]


@pytest.mark.parametrize("releases", [1, 0b1110110, 1 << 300])
def test_a_set_of_releases_survives_its_spelling(releases):
    assert facts.decode(facts.encode(releases)) == releases
