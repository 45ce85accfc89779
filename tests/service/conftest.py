import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import tracekb
from service.material import write_entry, write_hostile_entry
from service.running import ROOT, run, serving
from tracekb_service import build_site

_CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="session")
def team_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    session = "```console\n$ lease show clicks\nlapsed 2 h ago\n$ lease renew clicks\nrenewed\n```"
    body = f"The job outlived its lease, so [renew it](#fix).\n\n## Fix\nRenew it.\n\n{session}\n"
    extra = 'explains = ["horovod-worker-exited"]\ntags = ["feature-store"]\ncommand = "lease renew {table}"'
    write_entry(folder, body=body, extra=extra)
    write_hostile_entry(folder)
    return folder


@pytest.fixture(scope="session")
def team_base(team_folder):
    return tracekb.load(team_folder)


@pytest.fixture(scope="session")
def server(tmp_path_factory, team_folder):
    with serving(tmp_path_factory.mktemp("server"), "--entries", team_folder) as running:
        yield running


@pytest.fixture(scope="session")
def small_server(tmp_path_factory):
    """A server whose limit is 64 KiB."""
    with serving(tmp_path_factory.mktemp("small-server"), "--max-log-size", "64K") as running:
        yield running


# Per module, because Playwright keeps an event loop running that other tests would trip over.
@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, _CHROMIUM_NAMES)), None)
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        path = path or playwright.chromium.executable_path
        if not os.path.exists(path):  # noqa: PTH110
            pytest.fail("The browser tests need Chromium: run `make browser`, or set CHROMIUM.", pytrace=False)
        chromium = playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
        yield chromium
        chromium.close()


@pytest.fixture
def open_page(browser):
    """Opens an address. The test fails if a script throws, breaks the page's policy, or asks for anything outside."""
    contexts, problems = [], []

    def open_(url, within, **options):
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options)
        contexts.append(context)
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
        page.on("request", lambda sent: sent.url.startswith((within, "blob:")) or problems.append(sent.url))
        page.goto(url)
        return page

    yield open_
    for context in contexts:
        context.close()
    assert not problems


@pytest.fixture(scope="session")
def site(tmp_path_factory, team_folder):
    out = tmp_path_factory.mktemp("built").resolve() / "the site"
    result = run("build", out, "--entries", team_folder)
    assert result.returncode == 0, result.stderr
    return out


@pytest.fixture(scope="session")
def pyodide():
    folder = ROOT / ".venv-pyodide"
    if not (folder / "stamp").exists():
        pytest.fail("These tests need Pyodide: run `make pyodide`.", pytrace=False)
    return folder


@pytest.fixture(scope="session")
def library_site(tmp_path_factory, team_base, pyodide):
    """The site whose paste box runs the library."""
    out = tmp_path_factory.mktemp("library").resolve() / "the site"
    build_site(team_base, out, pyodide=pyodide)
    return out


@pytest.fixture
def site_copy(site, tmp_path):
    return shutil.copytree(site, tmp_path / "parent/site")


@pytest.fixture(scope="session")
def single_file(tmp_path_factory, team_folder):
    out = tmp_path_factory.mktemp("single").resolve() / "tracekb.html"
    result = run("build", out, "--single-file", TRACEKB_ENTRIES=str(team_folder))
    assert result.returncode == 0, result.stderr
    return out
