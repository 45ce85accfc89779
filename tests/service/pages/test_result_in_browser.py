"""What people do with a result, on the service and in the site that runs the library from a disk."""

import re

import pytest
from playwright.sync_api import expect

from service.browsing import (
    accessibility_findings,
    answered,
    clipboard,
    line_behind,
    open_the_fold,
    paste,
    scrolls_sideways,
)
from service.material import ATTACK, HOROVOD, IN_A_LIBRARY, RANK_0, RANK_1, TEAM_LOG, UNKNOWN, healthy

pytestmark = pytest.mark.slow


def test_the_answer_is_short_and_its_fold_has_the_traceback(visit_both):
    page = visit_both()
    paste(page, healthy(5000) + RANK_1 + RANK_0)
    result = answered(page)
    expect(result.locator("h2 .who")).to_have_text("rank 1")
    expect(result.locator(".frame:visible samp")).to_have_text(['return row["label"]'])
    assert line_behind(result.locator(".root button.number")) == "[rank1]: KeyError: 'label'"

    fold = open_the_fold(page)
    expect(fold.locator(".frame:visible samp")).to_have_text(["for batch in loader:", 'return row["label"]'])
    fold.get_by_text("torch 2 frames").click()
    expect(fold.get_by_text("torch/utils/data/_utils/fetch.py:52")).to_be_visible()
    expect(fold.locator(".chain .who")).to_have_text(["rank 1", "rank 0"])

    page.get_by_role("button", name="Copy as Markdown").click()
    expect(page.get_by_role("status")).to_have_text("Copied")
    for shown in ("rank 1", "/srv/app/data.py:31", "KeyError: 'label'"):
        assert shown in clipboard(page)


def test_a_command_is_copied_a_cut_line_expands_and_an_unknown_error_leads_upstream(visit_both):
    page = visit_both()
    paste(page, TEAM_LOG)
    answered(page).locator(".command").get_by_role("button", name="Copy").click()
    expect(page.get_by_role("status")).to_have_text("Copied")
    assert clipboard(page) == "lease renew clicks"

    long_line = "ZebraError: " + "the quagga has no stripes left, " * 20 + f"in the end {ATTACK}"
    paste(page, long_line)
    expect(answered(page).locator(".root")).not_to_contain_text("in the end")
    page.get_by_role("button", name="Show whole lines").click()
    expect(page.locator(".root .hit samp")).to_have_text(long_line)
    assert line_behind(page.locator(".root button.number")) == long_line
    expect(page.locator("main script, main img")).to_have_count(0)

    paste(page, IN_A_LIBRARY)
    link = answered(page).get_by_role("link", name="Search the issues of torch")
    expect(link).to_have_attribute("href", re.compile(r"^https://github.com/pytorch/pytorch/issues\?q=ZebraError"))


def test_results_are_accessible_at_phone_width_in_light_and_dark(open_page, server):
    page = open_page(server.url, server.url, viewport={"width": 360, "height": 800})

    def check():
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert (accessibility_findings(page), scrolls_sideways(page)) == ([], False)

    for log in (HOROVOD, TEAM_LOG, RANK_1 + RANK_0):
        paste(page, log)
        expect(answered(page).locator("h2")).to_be_in_viewport()
        page.locator("details").evaluate_all("folds => folds.forEach(fold => (fold.open = true))")
        check()
    page.get_by_role("button", name="Copy link").click()
    expect(page.get_by_label("The link", exact=True)).to_be_visible()
    check()
    page.keyboard.press("Escape")
    page.fill("#log", "another log")
    check()


def test_a_slow_request_shows_that_it_is_at_work(open_page, server):
    page, held = open_page(server.url, server.url), []
    page.route("**/?result", lambda route: held.append(route))
    with page.expect_request("**/?result"):
        paste(page, HOROVOD)
    expect(page.locator("#progress")).to_have_text("Reading the log…")
    page.fill("#log", "typed meanwhile")
    held[0].continue_()
    expect(page.locator("#progress")).to_have_text("This is the result of the earlier log.")


def test_the_address_of_a_sample_goes_when_the_log_changes(open_page, server):
    page = open_page(f"{server.url}/?sample=horovod", server.url)
    paste(page, UNKNOWN)
    expect(answered(page)).to_contain_text("ZebraError")
    expect(page).to_have_url(f"{server.url}/")
    page.reload()
    expect(page.locator("#log")).to_have_value(UNKNOWN)
    expect(page.locator("#result")).to_contain_text("ZebraError")
