import gzip

import pytest
from playwright.sync_api import expect

from service.browsing import accessibility_findings, clipboard, drop, open_the_fold, paste, scrolls_sideways
from service.material import ATTACK, HOROVOD, HOROVOD_SYMPTOMS, healthy
from service.running import serving

pytestmark = pytest.mark.slow

CAUSE = ".card .named"
THREAD_LIMIT = "./entries/thread-limit"


@pytest.fixture
def visit(open_page, server):
    return lambda path="/", **options: open_page(server.url + path, server.url, **options)


def test_pasting_the_horovod_log_shows_the_cause_and_its_symptoms(visit):
    page = visit()
    paste(page, HOROVOD)
    expect(page.locator(CAUSE)).to_have_attribute("href", THREAD_LIMIT)
    expect(page.locator(".row.hit mark").first).to_have_text("can't start new thread")
    expect(page.locator(".row.hit .number").first).to_have_text("12")
    symptoms = {link.get_attribute("href").rpartition("/")[2] for link in page.locator(".chain ul a").all()}
    assert symptoms == HOROVOD_SYMPTOMS
    expect(page.locator("#log")).to_have_value(HOROVOD)
    expect(page.locator("#result")).to_be_focused()


def test_a_dropped_file_is_diagnosed_though_it_is_packed(visit):
    page = visit()
    drop(page, "job.log.gz", gzip.compress(HOROVOD.encode()))
    expect(page.locator(CAUSE)).to_have_attribute("href", THREAD_LIMIT)
    expect(page.locator("#attached")).to_contain_text("job.log.gz")


def test_a_five_megabyte_paste_is_read_whole(visit):
    page = visit()
    before = healthy(5_000_000)
    paste(page, before + HOROVOD)
    expect(page.locator(".row.hit .number").first).to_have_text(str(before.count("\n") + 12))


def test_a_paste_over_the_limit_is_refused_in_words(open_page, small_server):
    page = open_page(small_server.url, small_server.url)
    paste(page, healthy(3_000_000))
    expect(page.get_by_role("alert")).to_contain_text("limit of 64 KiB")


def test_the_page_works_without_javascript(visit):
    page = visit(java_script_enabled=False)
    page.fill("#log", "\n" + HOROVOD)
    page.get_by_role("button", name="Diagnose").click()
    expect(page.locator(CAUSE)).to_have_attribute("href", THREAD_LIMIT)
    expect(page.locator("#log")).to_have_value("\n" + HOROVOD)
    page.set_input_files("#file", {"name": "job.log", "mimeType": "text/plain", "buffer": b"exitcode: -9"})
    page.get_by_role("button", name="Diagnose").click()
    expect(page.locator(CAUSE)).to_have_attribute("href", "./entries/killed-sigkill")
    page.get_by_role("link", name="A push that hangs").click()
    expect(page.locator(".card h2")).to_have_text("Likely cause")


@pytest.mark.parametrize("script", [True, False])
def test_a_pasted_script_is_shown_as_text(visit, script):
    page = visit(java_script_enabled=script)
    page.fill("#log", f"{ATTACK}\nRuntimeError: can't start new thread {ATTACK}")
    page.get_by_role("button", name="Diagnose").click()
    expect(page.locator(".row.hit").first).to_contain_text("<script>window.ran = 1</script>")
    expect(page.locator("main script, main img")).to_have_count(0)


@pytest.mark.parametrize("path", ["/entries/hostile", "/products/team", "/tags/hostile", "/search?q=hostile+<script>"])
def test_markup_in_an_entry_is_shown_as_text(visit, path):
    page = visit(path)
    expect(page.locator("main")).to_contain_text(ATTACK)
    expect(page.locator("main script, main img, a[href^=javascript]")).to_have_count(0)


def test_search_highlights_and_leads_to_the_entry(visit, server):
    page = visit()
    page.get_by_role("searchbox").fill("exit 137")
    page.keyboard.press("Enter")
    expect(page.locator(".hits li").first.locator("mark").first).to_be_visible()
    page.locator(".hits a").first.click()
    expect(page).to_have_url(f"{server.url}/entries/killed-sigkill")


@pytest.mark.parametrize("clipboard_api", [True, False])
def test_copy_buttons_copy_the_comment_and_the_code(visit, server, team_base, clipboard_api):
    page = visit("/?sample=horovod")
    if not clipboard_api:
        page.evaluate("navigator.clipboard.writeText = undefined")
    page.get_by_role("button", name="Copy as Markdown").click()
    expect(page.get_by_role("status")).to_have_text("Copied")
    comment = team_base.match(HOROVOD).to_markdown(server.url, whole=True)
    assert page.evaluate("navigator.clipboard.readText()") == comment
    fold = open_the_fold(page)
    block = fold.locator(".code").first
    block.get_by_role("button").click()
    expect(block.get_by_role("button")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == block.locator("pre").text_content()
    command = fold.locator("code:has(+ button)").first
    command.locator("+ button").click()
    expect(command.locator("+ button")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == command.text_content()


def test_of_a_terminal_session_only_the_commands_are_copied(visit):
    page = visit("/entries/lease-lapsed")
    page.locator(".code").get_by_role("button").click()
    expect(page.get_by_role("status")).to_have_text("Copied")
    assert clipboard(page) == "lease show clicks\nlease renew clicks"


def test_nothing_leaves_a_path_prefix(open_page, tmp_path):
    with serving(tmp_path, "--base-url", "https://example.org/tools/kb") as server:
        top = f"{server.url}/tools/kb"
        page = open_page(top, top)
        paste(page, HOROVOD)
        page.locator(CAUSE).click()
        expect(page).to_have_url(f"{top}/entries/thread-limit")
        page.get_by_role("searchbox").fill("137")
        page.keyboard.press("Enter")
        expect(page).to_have_url(f"{top}/search?q=137")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1200), ("dark", 360)])
@pytest.mark.parametrize(
    "path", ["/", "/?sample=horovod", "/search?q=137", "/entries", "/products/pytorch", "/entries/thread-limit"]
)
def test_pages_are_accessible_and_fit_the_screen(visit, path, scheme, width):
    page = visit(path, color_scheme=scheme, viewport={"width": width, "height": 800})
    assert accessibility_findings(page) == []
    assert not scrolls_sideways(page)
