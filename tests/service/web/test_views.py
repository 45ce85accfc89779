import html
import re
from dataclasses import replace
from urllib.parse import urlencode

import pytest

from service.material import HOROVOD, RANK_0, RANK_1, UNKNOWN, form, healthy, sample
from tracekb import Frame, Process
from tracekb_service._pages.links import Links
from tracekb_service._pages.packaged import samples
from tracekb_service._pages.render import Pages


def submit(server, log, **parts):
    body, content_type = form(log=log.replace("\n", "\r\n").encode(), **parts)
    return server.request("POST", "/", body, {"Content-Type": content_type})


def result(answer):
    return html.unescape(re.sub(r'data-copy="[^"]*"', "", answer.text.partition('id="result"')[2]))


def assert_in_order(text, *pieces):
    places = [text.index(piece) for piece in pieces]
    assert places == sorted(places)


def test_a_result_gives_the_error_and_the_step_and_then_folds_the_rest(server):
    answer = submit(server, sample("end-of-sequence") + HOROVOD)
    assert_in_order(
        result(answer),
        "Root cause",
        "<mark>can't start new thread</mark>",
        "<h3>Do this",
        '<details class="rest">',
        "_start_new_thread(self._bootstrap",
        "<h4>Confirm it",
        "<h4>Fix",
        'class="chain"',
        "<h3>Harmless notices",
    )
    assert answer.headers["Cache-Control"] == "no-store"


def test_an_unknown_error_gives_the_users_line_and_no_guesses(server):
    shown = result(submit(server, UNKNOWN.replace("no stripes left", "no thread in its docker image")))
    assert_in_order(shown, "ZebraError in your code", "the quagga", "plan = schedule(shards)", "<h3>Do this")
    assert "entries/" not in shown


def test_a_symptom_alone_is_not_called_the_cause(server):
    log = "RuntimeError: Horovod detected that one or more processes exited with non-zero status"
    assert_in_order(result(submit(server, log)), "<h2>Follow-on error", "<h3>Do this", "horovod-worker-exited")


def test_an_unexplained_error_beside_a_cause_is_listed_and_not_blamed(server):
    shown = result(submit(server, HOROVOD + "ERROR: the quagga has no stripes left\n"))
    assert_in_order(shown, "Root cause", "<h4>Fix", "the quagga")


def test_the_first_processes_are_in_the_answer_and_all_are_in_the_fold(team_base):
    rows = [Process("died", ranks=(1,), last_step=41, where=Frame("/srv/<b>.py", 7))]
    rows += [Process("waiting", 2, (rank, rank + 1)) for rank in range(2, 12, 2)]
    diagnosis = replace(team_base.match(RANK_1), processes=tuple(rows))
    text = Pages(team_base).render("result.html", Links("service"), diagnosis=diagnosis, refusal=None, comment="")
    answer, _, fold = text.partition('<details class="rest"')
    assert re.findall(r"<th [^>]*>([^<]*)", answer) == ["Process", "Ending", "Last step", "Your line"]
    assert_in_order(answer, "rank 1", "died", "step 41", "&lt;b&gt;.py:7", "ranks 6-7", "and 4 more")
    assert "ranks 10-11" in fold


def test_a_chain_is_drawn_in_the_order_that_it_was_raised(server):
    handled = UNKNOWN.replace("ZebraError: the quagga has no stripes left", "KeyError: 'stripes'")
    log = f"{handled}\nDuring handling of the above exception, another exception occurred:\n\n{UNKNOWN}"
    fold = result(submit(server, log)).partition('class="rest"')[2]
    assert_in_order(fold, "This was being handled", "KeyError", "Then this was raised", "quagga")


def test_a_plain_bug_shows_the_rank_and_the_users_line_then_what_it_means(server):
    shown = result(submit(server, RANK_1 + RANK_0))
    assert_in_order(shown, "rank 1", "your line", "entries/key-missing", "What to check", "What followed from it")


def test_a_plain_bugs_entry_is_not_badged_as_a_cause(server):
    page = server.get("/entries/key-missing").text
    assert re.search(r'</h1>.*?class="badge [^>]*>([^<]*)', page, re.S)[1] == "Python error"
    assert "entries/key-missing" in server.get("/products/python").text.partition(">Python errors</h2>")[2]


def test_notes_come_before_the_fix_and_are_not_kept(team_base):
    pages, diagnosis = Pages(team_base), team_base.match(HOROVOD)
    lead = replace(diagnosis.lead, notes=("The limit was `<b>7</b>`.",), owner="the <i>platform</i> team")
    diagnosis = replace(diagnosis, lead=lead, matches=(lead,), warnings=("<u>a.gz</u> is cut off.",))
    text = pages.render("result.html", Links("service"), diagnosis=diagnosis, refusal=None, comment="")
    assert_in_order(text, "&lt;u&gt;a.gz", "In this log", "&lt;b&gt;7", "<h4>Fix")
    assert "&lt;i&gt;platform" in text
    assert not any("The limit was" in kept for kept, *_ in pages._html)


def test_a_healthy_log_is_not_called_a_success(server):
    assert "does not say that the job succeeded" in result(submit(server, healthy(500)))


def test_each_sample_shows_what_its_title_promises(server):
    shown = {name: result(server.get(f"/?sample={name}")) for name in samples()}
    assert {
        name: re.search(r'data-verdict="(\w+)".*?entries/([\w-]+)', text, re.S).groups() for name, text in shown.items()
    } == {
        "horovod": ("cause", "thread-limit"),
        "killed": ("cause", "killed-sigkill"),
        "end-of-sequence": ("harmless", "tf-end-of-sequence-warning"),
        "silent-push": ("cause", "image-push-slow"),
    }


def test_a_five_megabyte_text_area_is_read_and_stays_in_the_box(server):
    log = healthy(5_000_000) + HOROVOD
    answer = submit(server, log, file=b"")
    assert "Root cause" in result(answer)
    assert html.unescape(re.search(r"<textarea[^>]*>\n(.*)</textarea>", answer.text, re.S)[1]) == log


def test_a_url_encoded_form_works_too(server):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    assert "Root cause" in result(server.request("POST", "/", urlencode({"log": HOROVOD}), headers))


@pytest.mark.parametrize(("size", "status", "words"), [(0, 400, "empty"), (900_000, 413, "limit of 64 KiB")])
def test_a_refused_paste_gets_the_page_with_the_reason(small_server, size, status, words):
    answer = submit(small_server, "a" * size)
    assert answer.status == status
    assert words in result(answer)


def test_entries_link_both_ways_along_explains(server):
    assert "entries/horovod-worker-exited" in server.get("/entries/lease-lapsed").text.partition("Can lead to")[2]
    assert "entries/lease-lapsed" in server.get("/entries/horovod-worker-exited").text.partition("Can follow from")[2]


def test_confirm_and_fix_come_before_the_examples(server):
    assert_in_order(server.get("/entries/thread-limit").text, 'id="confirm-it"', 'id="fix"', 'id="example"')


def test_an_entry_says_how_it_was_checked(team_base):
    def page(**versions):
        entry = replace(team_base.entries["lease-lapsed"], reproduced_with=versions)
        return Pages(team_base).render("entry.html", Links("service", 1), entry=entry)

    assert "rests on its sources alone" in page()
    assert "Reproduced with python&nbsp;3.11.7, torch&nbsp;2.4.0." in page(python="3.11.7", torch="2.4.0")


def test_an_entry_shows_the_releases_that_print_a_wording(team_base, monkeypatch):
    entry = team_base.entries["lease-lapsed"]
    monkeypatch.setattr(type(entry), "printed_in", {entry.messages[0]: "depot 1.4 to 2.5"})
    page = Pages(team_base).render("entry.html", Links("service", 1), entry=entry)
    assert 'has lapsed <span class="releases">depot 1.4 to 2.5</span>' in page


def test_a_teams_entry_is_listed_by_product_and_by_tag(server):
    for index, page in (("/entries", "products/team"), ("/tags", "tags/feature-store")):
        assert f'href="./{page}"' in server.get(index).text
        assert "entries/lease-lapsed" in server.get(f"/{page}").text


@pytest.mark.parametrize("path", ["/", "/entries/", "/entries/thread-limit", "/search?q=thread", "/no/such/page"])
def test_pages_carry_a_strict_policy_and_only_relative_addresses(server, path):
    answer = server.get(path)
    assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
    assert "unsafe" not in answer.headers["Content-Security-Policy"]
    assert not re.search(r'(href|src|action)="/', answer.text)
    assert "../" * (path.count("/") - 1) + "assets/style.css" in answer.text


@pytest.mark.parametrize("path", ["/entries/nothing", "/products/nothing", "/assets/..%2F_app.py", "/assets/_app.py"])
def test_only_known_names_are_served(server, path):
    answer = server.get(path)
    assert (answer.status, answer.headers.get_content_type()) == (404, "text/html")


def test_an_unchanged_asset_is_not_sent_again(server):
    tag = server.get("/assets/style.css").headers["ETag"]
    assert server.get("/assets/style.css", {"If-None-Match": tag}).status == 304
