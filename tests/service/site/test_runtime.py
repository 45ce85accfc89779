import json
import subprocess
import sys

import pytest
from ahocorasick_rs import BytesAhoCorasick, Implementation
from hypothesis import given, settings
from hypothesis import strategies as st

import tracekb
from service.material import FENCE
from service.running import run
from tracekb._browser_export import release_tables
from tracekb_service import build_site
from tracekb_service._site.in_browser import automaton
from tracekb_service._site.in_browser.cleaner import Cleaner
from tracekb_service._site.runtime import library_files

ANSWER_ALL = """
import base64, json, sys
from pathlib import Path
from tracekb_service._site.in_browser.answers import Answers
answers, (logs, tables) = Answers("folder"), json.load(sys.stdin)
for log in logs:
    question = {"name": "json", "files": [("Pasted log", log.encode())], "tables": {}}
    while name := (reply := json.loads(answers.reply(question))).get("needs"):
        question["tables"] = {name: base64.b64encode(Path(tables[name]).read_bytes())}
    print(json.dumps(reply["answer"]))
"""


@pytest.mark.parametrize("overlapping", [True, False])
@pytest.mark.parametrize("absent", [0, automaton.FEW_PATTERNS])
@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.text("ab", min_size=1, max_size=5), min_size=1, max_size=8, unique=True), st.text("abc"))
def test_the_stand_in_finds_what_the_compiled_automaton_does_in_its_order(overlapping, absent, words, text):
    patterns = [word.encode() for word in words] + [b"absent %d" % number for number in range(absent)]
    real, stand_in = (
        kind(patterns, implementation=Implementation.ContiguousNFA).find_matches_as_indexes(
            text.encode(), overlapping=overlapping
        )
        for kind in (BytesAhoCorasick, automaton.BytesAhoCorasick)
    )
    assert stand_in == real


@pytest.mark.parametrize(
    ("html", "clean"),
    [
        ('<p onclick="x()">a &lt; b<br></p></div>', "<p>a &lt; b<br></p>"),
        ("<script>x('<p>')</script><img src=x><!-- c --><p>open", "x('&lt;p&gt;')<p>open</p>"),
        ('<a href=" JavaScript&#58;x(1/2)">a</a>', "<a>a</a>"),
        ("<a href='https://example.org/?q=\"'>a</a>", '<a href="https://example.org/?q=&quot;">a</a>'),
        ('<a href="./entries/a.html#b:c">a</a>', '<a href="./entries/a.html#b:c">a</a>'),
    ],
)
def test_the_stand_in_cleaner_keeps_only_what_is_allowed(html, clean):
    assert Cleaner({"p", "br", "a"}, {"a": {"href"}}, {"https"}).clean(html) == clean


@pytest.mark.slow
def test_the_packed_library_needs_nothing_else_and_answers_as_the_installed_one(team_base, tmp_path):
    """It runs in a Python without site-packages, on every third example of each entry."""
    for name, data in library_files(team_base).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    logs = [
        log for entry in team_base.entries.values() for _, log in FENCE.findall(entry.sections.get("Example", ""))[::3]
    ]
    answer = subprocess.run(
        [sys.executable, "-S", "-c", ANSWER_ALL],
        input=json.dumps([logs, release_tables()], default=str),
        capture_output=True,
        text=True,
        cwd=tmp_path,
        env={"TRACEKB_CACHE": "", "RAPIDFUZZ_IMPLEMENTATION": "python"},
    )
    assert answer.returncode == 0, answer.stderr
    for log, line in zip(logs, answer.stdout.splitlines(), strict=True):
        assert json.loads(line) == team_base.match(log).to_dict(), log


@pytest.mark.slow
def test_the_command_writes_the_same_runtime_again(library_site, team_folder, pyodide, tmp_path):
    assert run("build", tmp_path, "--entries", team_folder, "--pyodide", pyodide, PYTHONHASHSEED="7").returncode == 0
    assert (tmp_path / "assets/runtime.js").read_bytes() == (library_site / "assets/runtime.js").read_bytes()


@pytest.mark.slow
def test_only_the_page_with_the_paste_box_may_run_webassembly(library_site, site):
    pages = [*library_site.rglob("*.html"), *site.rglob("*.html")]
    assert [page for page in pages if "wasm-unsafe-eval" in page.read_text()] == [library_site / "index.html"]


def test_a_folder_that_is_not_pyodide_is_refused_before_anything_is_written(team_base, tmp_path):
    with pytest.raises(tracekb.TracekbError, match=r"has no pyodide\.mjs, so it is not npm's pyodide package"):
        build_site(team_base, tmp_path / "site", pyodide=tmp_path)
    assert list(tmp_path.iterdir()) == []
