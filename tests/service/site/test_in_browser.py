"""The static site, opened by file:// with the network off. `open_page` fails a test whose page asks for more."""

import gzip
import re

import pytest
from playwright.sync_api import expect

from service.browsing import accessibility_findings, drop, drop_all, paste, scrolls_sideways
from service.material import ATTACK, HOROVOD, TEAM_LOG, UNKNOWN, healthy, sample

pytestmark = pytest.mark.slow

FIRST = "#result li >> nth=0"


@pytest.fixture
def visit(open_page, site):
    return lambda path="index.html", **options: open_page(
        (site / path).as_uri(), site.as_uri() + "/", offline=True, **options
    )


@pytest.fixture(params=["folder", "single file"])
def home(request, open_page, visit, single_file):
    if request.param == "folder":
        return visit()
    return open_page(single_file.as_uri(), single_file.as_uri(), offline=True)


def test_a_paste_hands_its_last_error_line_to_search_and_leads_to_an_entry(home):
    paste(home, f"ValueError: an earlier one\n\x1b[31m{TEAM_LOG}\x1b[0mbye\n")
    expect(home.locator("#result samp")).to_have_text(TEAM_LOG.splitlines()[-1])
    home.locator(FIRST).get_by_role("link").click()
    expect(home.get_by_role("heading", level=1)).to_have_text("The feature store lease has lapsed")
    home.get_by_role("link", name="renew it").click()
    expect(home.get_by_role("heading", name="Fix", exact=True)).to_be_in_viewport()


def test_a_link_to_the_page_under_the_search_results_shows_that_page(home):
    home.get_by_role("link", name="Diagnose").click()
    home.wait_for_load_state()
    home.fill("#log", UNKNOWN)
    for name in ("Diagnose", "tracekb"):
        home.get_by_role("searchbox").fill("lease lapsed")
        expect(home.locator("#log")).to_be_hidden()
        home.get_by_role("link", name=name, exact=True).click()
        expect(home.locator("#log")).to_be_visible()
        expect(home.locator("#log")).to_have_value(UNKNOWN)
    for _ in range(2):
        home.get_by_role("searchbox").fill("lease lapsed")
        home.locator("#found a").first.click()
        expect(home.get_by_role("heading", level=1)).to_have_text("The feature store lease has lapsed")
        home.wait_for_load_state()
    home.reload()
    expect(home.get_by_role("heading", level=1)).to_have_text("The feature store lease has lapsed")


def test_search_says_so_when_nothing_fits(visit):
    page = visit()
    page.get_by_role("searchbox").fill("quagga xylophone")
    expect(page.locator("#found")).to_contain_text("No entry fits")
    expect(page.locator("#found li")).to_have_count(0)


def test_search_answers_as_you_type_on_any_page(home):
    home.get_by_role("link", name="Entries", exact=True).click()
    home.get_by_role("link", name="vLLM").click()
    home.wait_for_load_state()
    home.get_by_role("searchbox").press_sequentially("lease laps")
    expect(home.locator("#found li").first).to_have_attribute("data-entry", "lease-lapsed")
    expect(home.locator("#found li").first.locator("mark").first).to_have_text("lease")
    home.keyboard.press("Enter")
    home.keyboard.press("Enter")
    expect(home.get_by_role("heading", level=1)).to_have_text("The feature store lease has lapsed")


def test_search_puts_first_what_the_service_does(visit, team_base):
    queries = ["-9", "137", "libGL", "slow dokcer push", "CUDA out of memroy", "constructor"]
    found = visit().evaluate("queries => Promise.all(queries.map(query => search(query, 1, true)))", queries)
    assert [[result["id"] for result in results] for results in found] == [
        [result.id for result in team_base.search(query, 1)] for query in queries
    ]
    assert all(found[:-1])


def test_each_dropped_file_has_its_last_error_line_or_else_its_last_line(visit):
    page = visit()
    drop_all(page, [("a.log", UNKNOWN.encode()), ("empty.log", b""), ("b.log", b"step 1\nstep 2\n")])
    expect(page.locator("#result h2")).to_have_text(["The last error line of a.log", "The last line of b.log"])
    expect(page.locator("#result samp")).to_have_text(["ZebraError: the quagga has no stripes left", "step 2"])


def test_back_and_reload_keep_the_paste_and_its_list(home):
    paste(home, TEAM_LOG)
    home.locator(FIRST).get_by_role("link").click()
    expect(home).to_have_title(re.compile("lease has lapsed"))
    home.reload()
    expect(home).to_have_title(re.compile("lease has lapsed"))
    home.go_back()
    expect(home).to_have_title("Why did the job fail? · tracekb")
    expect(home.locator("#log")).to_have_value(TEAM_LOG)
    expect(home.locator(FIRST)).to_be_visible()


def test_back_keeps_the_query(home):
    home.get_by_role("searchbox").fill("lease lapsed")
    home.locator("#found a").first.click()
    expect(home.get_by_role("heading", level=1)).to_have_text("The feature store lease has lapsed")
    expect(home.get_by_role("searchbox")).to_have_value("")
    home.go_back()
    expect(home.get_by_role("searchbox")).to_have_value("lease lapsed")
    expect(home.locator("#found li").first).to_be_visible()


def test_a_printed_entry_has_three_wordings_before_its_fix(visit, team_base):
    entry = max(team_base.entries.values(), key=lambda entry: len(entry.messages))
    page = visit(f"entries/{entry.id}.html")
    page.locator(".messages summary").click()
    expect(page.locator(".messages samp:visible")).to_have_count(len(entry.messages))
    page.emulate_media(media="print")
    expect(page.locator(".messages samp:visible")).to_have_count(3)


def test_a_sample_is_one_click(home):
    home.get_by_role("link", name="Exit code -9").first.click()
    expect(home.locator("#log")).to_have_value(sample("killed"))
    expect(home.locator("#result samp")).to_contain_text("-9")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        pytest.param(gzip.compress(TEAM_LOG.encode()), "lease for clicks", id="gzip"),
        pytest.param(TEAM_LOG.encode("utf-16"), "lease for clicks", id="utf-16"),
        pytest.param(b"", "The log is empty", id="empty"),
        pytest.param(gzip.compress(HOROVOD.encode())[:-30], "broken or cut off", id="cut gzip"),
        pytest.param(gzip.compress(b"a" * 40_000_000), "larger than 33.6 MB", id="too large"),
        pytest.param(bytes(range(256)) * 9, "not a log", id="binary"),
    ],
)
def test_a_dropped_file_is_read_or_refused_in_words(visit, content, words):
    page = visit()
    drop(page, "job.log", content)
    expect(page.locator("#result")).to_contain_text(words)


@pytest.mark.parametrize("line_end", ["\n", " "], ids=["lines", "one line"])
def test_five_megabytes_are_searched_and_the_box_is_spared_their_layout(visit, line_end):
    page = visit()
    paste(page, healthy(5_000_000).replace("\n", line_end) + "LeaseError: the feature store lease has lapsed")
    expect(page.locator(FIRST)).to_have_attribute("data-entry", "lease-lapsed")
    assert len(page.input_value("#log")) < 10_000


def test_markup_in_a_log_or_an_entry_stays_text(home):
    paste(home, f"{ATTACK} the wombat says </script><script>window.ran = 1</script> loudly")
    expect(home.locator(FIRST).get_by_role("link")).to_contain_text(ATTACK)
    expect(home.locator("#result samp")).to_contain_text(ATTACK)
    home.get_by_role("searchbox").fill(f"hostile {ATTACK}")
    expect(home.locator("#found q")).to_contain_text(ATTACK)
    expect(home.locator("main script, main img")).to_have_count(0)
    assert home.evaluate("window.ran") is None


def test_entries_can_be_reached_and_printed_without_javascript(open_page, site, single_file, team_base):
    title = team_base.entries["lease-lapsed"].title
    for start in (site / "index.html", single_file):
        page = open_page(start.as_uri(), start.parent.as_uri(), offline=True, java_script_enabled=False)
        expect(page.locator("#paste")).to_be_hidden()
        page.get_by_role("link", name="Entries", exact=True).click()
        page.get_by_role("link", name="Team").click()
        page.get_by_role("link", name=title).click()
        page.emulate_media(media="print")
        expect(page.get_by_role("heading", level=1)).to_have_text(title)
        expect(page.get_by_role("heading", name="Fix", exact=True)).to_be_visible()
        expect(page.locator(".top")).to_be_hidden()


@pytest.mark.parametrize(("scheme", "width"), [("dark", 360), ("light", 360)])
def test_results_are_accessible_and_fit_the_screen(visit, scheme, width):
    page = visit(color_scheme=scheme, viewport={"width": width, "height": 800})
    paste(page, TEAM_LOG)
    expect(page.locator(FIRST)).to_be_visible()
    assert (accessibility_findings(page), scrolls_sideways(page)) == ([], False)
    page.get_by_role("searchbox").fill("thread")
    expect(page.locator("#found li").first).to_be_visible()
    assert (accessibility_findings(page), scrolls_sideways(page)) == ([], False)
