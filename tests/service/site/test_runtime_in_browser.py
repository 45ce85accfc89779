"""The site that runs the library. `open_page` fails a test whose page asks for anything outside the site."""

import gzip
import json
import lzma
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from service.browsing import answered, paste
from service.material import ATTACK, HOROVOD, IN_A_LIBRARY, RANK_0, RANK_1, TEAM_LOG, UNKNOWN, healthy
from service.running import run
from tracekb_service import build_site
from tracekb_service._pages.packaged import samples

pytestmark = pytest.mark.slow

LOGS = [
    *(sample.log for sample in samples().values()),
    *(UNKNOWN, IN_A_LIBRARY, RANK_1 + RANK_0, TEAM_LOG, healthy(2000)),
    # A near wording, and markup.
    "RuntimeError: Horovod detected that one or more proceses exited with nonzero statuss",
    f"{ATTACK} the wombat says </script><script>window.ran = 1</script> loudly",
]
GONE = (
    "ImportError: cannot import name 'cached_download' from 'huggingface_hub' "
    "(/srv/venv/lib/python3.11/site-packages/huggingface_hub/__init__.py)\n"
)
JSON_OF = "bytes => library.json([new File([new Uint8Array(bytes)], 'log')])"


def test_the_page_gives_the_commands_json_and_the_services_page(open_page, library_site, server, team_folder):
    page = open_page((library_site / "index.html").as_uri(), library_site.as_uri(), offline=True)
    served = open_page(server.url, server.url)
    for log in (*LOGS, GONE):
        paste(page, log)
        paste(served, log)
        assert answered(page).text_content().split() == answered(served).text_content().split()
    packed = [pack(HOROVOD.encode()) for pack in (gzip.compress, lzma.compress)]
    for data in (*map(str.encode, LOGS), *packed, HOROVOD.encode("utf-16")):
        command = run("match", "--json", "--entries", team_folder, stdin=data)
        assert page.evaluate(JSON_OF, list(data)) == json.loads(command.stdout)
    expect(page.locator("main script, main img, a[href^=javascript]")).to_have_count(0)


def test_from_a_disk_it_loads_only_the_release_tables_that_an_error_needs(open_page, library_site, team_base):
    page, loaded = open_page((library_site / "index.html").as_uri(), library_site.as_uri(), offline=True), []
    page.on("request", lambda sent: "/releases/" in sent.url and loaded.append(sent.url))
    paste(page, HOROVOD)
    answered(page)
    assert loaded == []
    paste(page, healthy(600_000) + GONE)
    step = team_base.match(GONE).step
    expect(answered(page).locator(".command code")).to_have_text(step.command)
    assert step.basis == "releases"
    assert 0 < len(loaded) == len(set(loaded)) < 10


def test_it_runs_from_a_static_host_under_a_path(open_page, library_site):
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=library_site.parent)
    ) as host:
        threading.Thread(target=host.serve_forever, daemon=True).start()
        top = f"http://127.0.0.1:{host.server_port}/the%20site/"
        page = open_page(top, top)
        paste(page, HOROVOD)
        answered(page).locator(".card .named").click()
        expect(page).to_have_url(f"{top}entries/thread-limit.html")
        host.shutdown()


def test_it_runs_from_a_single_file_that_was_built_without_node(open_page, team_base, pyodide, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    build_site(team_base, tmp_path / "kb.html", single_file=True, pyodide=pyodide)
    page = open_page((tmp_path / "kb.html").as_uri(), (tmp_path / "kb.html").as_uri(), offline=True)
    paste(page, GONE)
    expect(answered(page).locator(".command code")).to_have_text(team_base.match(GONE).step.command)
    paste(page, TEAM_LOG)
    answered(page).locator(".card .named").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("The feature store lease has lapsed")


def test_without_its_runtime_the_page_says_so_and_searches(open_page, library_site, tmp_path):
    copy = shutil.copytree(library_site, tmp_path / "site", ignore=shutil.ignore_patterns("runtime.js"))
    page = open_page((copy / "index.html").as_uri(), copy.as_uri(), offline=True)
    paste(page, TEAM_LOG)
    expect(answered(page)).to_contain_text("The matcher did not start")
    expect(page.locator("#result li").first).to_have_attribute("data-entry", "lease-lapsed")
