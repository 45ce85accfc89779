"""Making a link and opening it, on the service and in the site that runs the library."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from service.browsing import answered, copied_link, drop, files_in, line_behind, paste
from service.material import HOROVOD, RANK_0, RANK_1, SECRET, UNKNOWN, healthy, notebook, zipped

pytestmark = pytest.mark.slow

# Release 0.2 made these, of a paste and of two files.
PASTE_LINK, FILES_LINK = Path(__file__).with_name("links-0.2.txt").read_text().split()


def fragment_of(link):
    return link[link.index("#") :]


def test_a_link_holds_what_its_sender_was_shown_and_gives_the_same_answer(visit_both):
    page = visit_both()
    paste(page, f"our private plan\n{healthy(300_000)}using {SECRET}\n{UNKNOWN}")
    answer = answered(page).locator(".card").inner_text()
    link, shown = copied_link(page)
    assert [line for line in files_in(link)["log"].split("\n") if line] == shown
    assert shown[-5:] == ["using [masked]", *UNKNOWN.splitlines()]
    assert "our private plan" not in shown

    colleague = visit_both(fragment_of(link))
    expect(answered(colleague).locator(".card")).to_have_text(answer, use_inner_text=True)
    expect(colleague.locator("#progress")).to_contain_text("an excerpt from a shared link")
    paste(colleague, HOROVOD)
    expect(colleague.locator("#log")).to_have_value(HOROVOD)
    assert "#" not in colleague.url
    colleague.goto(link[:-20])
    expect(colleague.get_by_role("alert")).to_contain_text("cut off or damaged")


@pytest.mark.parametrize(
    ("name", "content", "source"),
    [
        ("logs.zip", zipped({"a.log": RANK_0, "b.log": RANK_1}), "logs.zip/b.log"),
        ("fit.ipynb", notebook(("login('open-sesame')", "welcome\n"), ("fit()", RANK_1)), "fit.ipynb:cell 2"),
    ],
    ids=["archive", "notebook"],
)
def test_an_archive_and_a_notebook_have_links_and_line_numbers(visit_both, name, content, source):
    page = visit_both()
    drop(page, name, content)
    assert line_behind(answered(page).locator(".root button.number")) == "[rank1]: KeyError: 'label'"
    link, _ = copied_link(page)
    assert files_in(link)[source] == RANK_1
    assert "open-sesame" not in str(files_in(link))
    expect(answered(visit_both(fragment_of(link))).locator(".root .facts")).to_contain_text(source)


def test_links_of_the_last_release_open_and_back_leads_to_ones_own_paste(visit_both):
    page = visit_both()
    home = page.url
    paste(page, HOROVOD)
    answered(page)
    for link, error in ((PASTE_LINK, "the quagga has no stripes left"), (FILES_LINK, "KeyError: 'label'")):
        page.goto(home + link)
        expect(page.locator(".root .hit")).to_contain_text(error)
    page.go_back()
    expect(page.locator(".root .number")).to_have_text("46")
    page.go_back()
    expect(page.locator("#log")).to_have_value(HOROVOD)
    expect(page.locator("#attached")).to_be_hidden()
    expect(page.locator(".root mark")).to_have_text("can't start new thread")
