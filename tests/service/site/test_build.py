import re
import xml.etree.ElementTree as ElementTree
from pathlib import Path
from urllib.parse import unquote

import pytest

import tracekb
from service.material import write_entry
from service.running import run
from tracekb_service import build_site


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_refused(result, words):
    assert result.returncode == 2
    assert len(result.stderr.splitlines()) == 1
    assert words in result.stderr.decode()


def test_there_is_a_page_for_each_entry_a_teams_included(site, team_base):
    assert {path.stem for path in (site / "entries").iterdir()} == set(team_base.entries) >= {"lease-lapsed"}


def test_every_link_is_relative_and_leads_to_something(site):
    texts = {path: path.read_text() for path in site.rglob("*.html")}
    for path, text in texts.items():
        for target in re.findall(r'<(?:a|link|script)\b[^>]*(?:href|src)="(?!https?://|mailto:)([^"]*)"', text):
            name, _, anchor = unquote(target).partition("#")
            linked = (path.parent / name).resolve() if name else path
            assert linked.is_file() and linked.is_relative_to(site), f"{path.name}: {target}"
            assert not anchor or f'id="{anchor}"' in texts[linked], f"{path.name}: {target}"


def test_a_single_file_has_unique_ids_and_a_place_for_every_link(single_file):
    text = single_file.read_text()
    ids = re.findall(r'<\w+\b[^<>]* id="([^"]*)"', text)
    assert len(ids) == len(set(ids))
    assert set(map(unquote, re.findall(r'<a [^>]*href="#([^"]*)"', text))) <= set(ids)
    assert text.count("</script>") == 1


def test_a_title_and_a_description_carry_the_errors_own_words(site):
    text = (site / "entries/lease-lapsed.html").read_text()
    words = "the feature store lease for … has lapsed"
    assert words in re.search(r"<title>(.*)</title>", text)[1]
    assert words in re.search(r'name="description" content="(.*)"', text)[1]


def test_another_process_in_another_place_writes_the_same_bytes(site, team_folder, tmp_path):
    assert run("build", tmp_path / "again", "--entries", team_folder, PYTHONHASHSEED="7").returncode == 0
    assert contents(tmp_path / "again") == contents(site)
    assert not any(str(team_folder).encode() in data for data in contents(site).values())


def test_a_base_url_adds_a_sitemap_and_canonical_links(site, team_base, tmp_path):
    build_site(team_base, tmp_path, base_url="https://example.org/kb/")
    addresses = [place.text for place in ElementTree.parse(tmp_path / "sitemap.xml").iterfind(".//{*}loc")]
    assert len(addresses) == len(list(tmp_path.rglob("*.html")))
    for address in addresses:
        page = tmp_path / (address.removeprefix("https://example.org/kb/") or "index.html")
        assert f'<link rel="canonical" href="{address}">' in page.read_text()
    assert not (site / "sitemap.xml").exists()
    assert 'rel="canonical"' not in (site / "index.html").read_text()


def test_a_rebuild_drops_a_removed_entrys_page_and_keeps_other_peoples_files(site_copy):
    (site_copy / "CNAME").write_text("kb.example.org")
    (site_copy / "entries/notes.txt").write_text("ours")
    (site_copy.parent / "outside.html").write_text("not ours")
    with (site_copy / ".tracekb-site").open("a") as manifest:
        manifest.write("../outside.html\n")
    inode = site_copy.stat().st_ino
    build_site(tracekb.load(), site_copy)
    assert not (site_copy / "entries/lease-lapsed.html").exists()
    assert (site_copy / "CNAME").read_text() == "kb.example.org"
    assert (site_copy / "entries/notes.txt").read_text() == "ours"
    assert (site_copy.parent / "outside.html").exists()
    assert site_copy.stat().st_ino == inode


def test_a_broken_link_names_its_file_and_leaves_the_site_whole(site, site_copy, tmp_path):
    path = write_entry(tmp_path / "team", body="Summary.\n\n## Fix\n`[a](code.md)` and [this](no-such-entry.md).\n")
    line = len(path.read_text().splitlines())
    assert_refused(run("build", site_copy, "--entries", path.parent), f"{path}:{line}: the link to no-such-entry")
    assert contents(site_copy) == contents(site)


@pytest.mark.parametrize("target", ["thread-limit.md#nope", "#nope"])
def test_a_link_to_a_section_that_does_not_exist_fails_the_build(tmp_path, target):
    path = write_entry(tmp_path / "team", body=f"Summary.\n\n## Fix\nSee [this]({target}).\n")
    with pytest.raises(tracekb.EntryError, match=f":{len(path.read_text().splitlines())}: the link to #nope names no"):
        build_site(tracekb.load(path.parent), tmp_path / "site")


def test_explaining_an_entry_that_does_not_exist_fails_the_build(tmp_path):
    path = write_entry(tmp_path / "team", extra='explains = ["no-such-entry"]')
    assert_refused(run("build", tmp_path / "site", "--entries", path.parent), f"{path}:5: the link to no-such-entry")


@pytest.mark.parametrize(("method", "name"), [("write_bytes", "tags.html"), ("rename", "tags.html")])
def test_a_failure_while_writing_leaves_the_site_whole(site, site_copy, monkeypatch, method, name):
    real = getattr(Path, method)

    def failing(path, argument):
        if path.name == name and path.parent.name == "new":
            raise OSError(28, "No space left on device")
        return real(path, argument)

    base = tracekb.load()
    monkeypatch.setattr(Path, method, failing)
    with pytest.raises(tracekb.TracekbError, match="No space left on device"):
        build_site(base, site_copy)
    assert contents(site_copy) == contents(site)


@pytest.mark.parametrize(
    ("target", "options", "words"),
    [
        (".", [], "was not made by tracekb build"),
        ("index.html", [], "is not a folder"),
        ("index.html", ["--single-file"], "was not written by tracekb build"),
        (".", ["--single-file"], "is not a file"),
        ("new", ["--base-url", "example.org"], "must look like https://"),
        ("new", ["--single-file", "--base-url", "https://example.org"], "takes no base URL"),
    ],
)
def test_a_bad_target_is_refused_and_left_as_it_was(tmp_path, target, options, words):
    (tmp_path / "index.html").write_text("someone's work")
    assert_refused(run("build", tmp_path / target, *options), words)
    assert contents(tmp_path) == {"index.html": b"someone's work"}


def test_a_single_file_replaces_its_earlier_self(single_file, tmp_path):
    copy = tmp_path / "kb.html"
    copy.write_bytes(single_file.read_bytes())
    build_site(tracekb.load(), copy, single_file=True)
    assert "lease-lapsed" in single_file.read_text()
    assert "lease-lapsed" not in copy.read_text()
