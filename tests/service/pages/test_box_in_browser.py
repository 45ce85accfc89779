"""The paste box loses nothing that a person put in, unless they ask."""

import gzip
import os

import pytest
from playwright.sync_api import expect

from service.browsing import answered, copied_link, drop, drop_all, line_behind, paste
from service.material import HOROVOD, RANK_0, RANK_1, UNKNOWN, healthy

pytestmark = pytest.mark.slow

ERROR = ".root .hit >> nth=0"
FILES = "#attached li span"


@pytest.fixture
def page(open_page, server):
    return open_page(server.url, server.url)


def drop_from_disk(page, path):
    place, browser = page.locator("#log").bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": step, "x": place["x"] + 9, "y": place["y"] + 9, "data": data})


def test_on_a_phone_the_first_touch_on_diagnose_counts(visit_both):
    page = visit_both(viewport={"width": 390, "height": 844}, has_touch=True, is_mobile=True)
    page.locator("#log").tap()
    page.keyboard.insert_text(UNKNOWN)
    expect(page.locator("#log")).to_be_focused()
    place = page.get_by_role("button", name="Diagnose").bounding_box()
    page.touchscreen.tap(place["x"] + place["width"] / 2, place["y"] + place["height"] / 2)
    expect(page.locator(ERROR)).to_contain_text("ZebraError")
    expect(page.locator(".step")).to_be_in_viewport()
    expect(page.locator("#log")).to_have_value(UNKNOWN)


def test_a_paste_and_dropped_files_add_up_until_one_is_removed(page):
    page.fill("#log", "step 1\n")
    drop(page, "out.log", RANK_1.encode())
    expect(page.locator(ERROR)).to_contain_text("KeyError")
    drop(page, "out.log", RANK_0.encode())
    expect(page.locator(FILES)).to_have_text(["out.log · 1 kB", "out.log (2) · 1 kB"])
    expect(answered(page).locator(ERROR)).to_contain_text("KeyError")
    expect(page.locator("#log")).to_have_value("step 1\n")
    page.get_by_role("button", name="Remove out.log", exact=True).click()
    page.keyboard.press("Control+Enter")
    expect(page.locator(ERROR)).to_contain_text("Watchdog")


def test_a_sample_gives_way_to_a_dropped_file(open_page, server):
    page = open_page(f"{server.url}/?sample=horovod", server.url)
    drop(page, "job.log", UNKNOWN.encode())
    expect(page.locator(ERROR)).to_contain_text("ZebraError")
    expect(page.locator("#log")).to_have_value("")
    expect(page).to_have_url(f"{server.url}/")


def test_back_from_a_sample_leads_to_what_was_typed(visit_both):
    page = visit_both()
    page.fill("#log", UNKNOWN)
    page.get_by_role("link", name="Exit code -9").click()
    answered(page)
    page.go_back()
    expect(page.locator("#log")).to_have_value(UNKNOWN)


def test_a_new_paste_replaces_a_long_one_which_can_be_had_back(page):
    paste(page, healthy(250_000) + HOROVOD)
    expect(page.locator(ERROR)).to_contain_text("can't start new thread")
    page.locator("#log").click()
    page.evaluate("text => navigator.clipboard.writeText(text)", UNKNOWN)
    page.keyboard.press("Control+V")
    expect(page.locator("#progress")).to_have_text("This is the result of the earlier log.")
    expect(page.get_by_role("button", name="Copy link")).to_be_hidden()
    page.keyboard.press("Control+Enter")
    expect(answered(page).locator(ERROR)).to_contain_text("ZebraError")
    expect(page.locator("#result")).not_to_contain_text("can't start new thread")
    page.locator("#log").press("End")
    page.keyboard.type(" ")
    page.get_by_role("button", name="Keep both").click()
    page.get_by_role("button", name="Diagnose").click()
    expect(page.locator("#result")).to_contain_text("can't start new thread")


def test_a_log_that_grows_after_it_was_picked_still_works_and_can_be_picked_again(page, tmp_path):
    path = tmp_path / "job.log"
    path.write_text(UNKNOWN)
    page.set_input_files("#file", path)
    answered(page)
    path.write_text(UNKNOWN + healthy(5000))
    os.utime(path, (0, 0))
    assert copied_link(page)[1] == UNKNOWN.splitlines()
    page.get_by_role("button", name="Diagnose").click()
    answered(page)
    page.reload()
    expect(page.locator(ERROR)).to_contain_text("ZebraError")
    page.set_input_files("#file", path)
    expect(page.locator(FILES)).to_have_text(["job.log · 6 kB"])


def test_a_dropped_folder_is_one_job_without_its_checkpoint(visit_both, tmp_path):
    for name, log in (("rank0/out.log", RANK_0), ("rank1/out.log", RANK_1), (".git/notes", HOROVOD)):
        (tmp_path / "job" / name).parent.mkdir(parents=True)
        (tmp_path / "job" / name).write_text(log)
    (tmp_path / "job/last.ckpt").write_bytes(b"\x80\x02" + bytes(40_000_000))
    page = visit_both()
    drop_from_disk(page, tmp_path / "job")
    expect(answered(page).locator(".root .facts")).to_contain_text("job/rank1/out.log")
    expect(page.locator(".aside")).to_contain_text("job/last.ckpt was not read")
    expect(page.locator(FILES)).to_contain_text("job/ (3 files)")


def test_a_file_that_is_too_large_or_no_log_is_named_and_the_paste_stays(open_page, small_server):
    page = open_page(small_server.url, small_server.url)
    page.fill("#log", UNKNOWN)
    drop(page, "big.log", healthy(100_000).encode())
    expect(page.get_by_role("alert")).to_contain_text("With big.log (103 kB), the job is larger than")
    drop(page, "plot.png", b"\x89PNG\r\n\x1a\n" + bytes(99))
    expect(page.get_by_role("alert")).to_contain_text("plot.png is an image, not a log")
    expect(page.locator("#log")).to_have_value(UNKNOWN)


def test_files_and_their_result_outlive_a_reload_and_back(visit_both):
    page = visit_both()
    drop_all(page, [("out.log", RANK_0.encode()), ("out.log", gzip.compress(RANK_1.encode()))])
    expect(answered(page).locator(".root .facts")).to_contain_text("out.log (2)")
    shown = page.inner_text("#result")
    page.locator(".named").click()
    expect(page.locator(".entry h1")).to_be_visible()
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(page.locator(FILES)).to_have_count(2)
        expect(page.locator("#result")).to_have_text(shown, use_inner_text=True)
    assert line_behind(page.locator(".root button.number")) == "[rank1]: KeyError: 'label'"


def test_of_a_log_too_large_to_keep_the_result_stays(page, tmp_path):
    (tmp_path / "job.log").write_text(healthy(14_000_000) + UNKNOWN)
    page.set_input_files("#file", tmp_path / "job.log")
    answered(page)
    page.reload()
    expect(page.locator("#progress")).to_contain_text("too large to keep")
    expect(page.locator("#result")).to_contain_text("ZebraError")
