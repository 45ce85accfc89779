"""The morning report: what it says of each group, and its three forms."""

import json
import os
from datetime import datetime
from html.parser import HTMLParser

import pytest

from small_base import STEPS, entry_text, traceback

FAULT = "2025-03-09 0{}:00:00 host={} NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.\n".format
HOSTILE = "LedgerError: <script>alert(1)</script> ``` @channel <!here>"
JOBS = {
    **{f"gpu{hour}": FAULT(hour, "node7" if hour < 5 else "node2") for hour in range(1, 6)},
    "rows": traceback("AssertionError", "assert rows"),
    "labels": traceback("AssertionError", "assert labels"),
    "hostile": HOSTILE,
    "done": STEPS + "Training complete\n",
    "cut": STEPS,
    "mute": "",
}


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    folder = tmp_path_factory.mktemp("night")
    (folder / "logs").mkdir()
    for name, log in JOBS.items():
        (folder / "logs" / name).write_text(log)
    return folder


@pytest.fixture(scope="module")
def report(tracekb, night):
    return json.loads(tracekb("triage", "--json", "logs", cwd=night).stdout)


def test_finished_stopped_and_silent_jobs_are_told_apart(report):
    assert report["totals"] == {"jobs": 11, "failed": 8, "finished": 1, "stopped": 1, "silent": 1, "unread": 0}


def test_a_group_has_its_hosts_times_and_action(report):
    group = report["groups"][0]
    assert (group["hosts"], group["main_host"], group["action"]) == (
        {"node7": 4, "node2": 1},
        "node7",
        "retry_elsewhere",
    )
    assert (group["first_seen"], group["last_seen"]) == ("2025-03-09T01:00:00", "2025-03-09T05:00:00")


def test_two_asserts_are_two_groups_with_their_places(report):
    asserts = [group for group in report["groups"] if group["title"].startswith("AssertionError")]
    assert sorted(group["where"]["code"] for group in asserts) == ["assert labels", "assert rows"]


def test_the_text_names_the_host_with_most_of_a_failure(tracekb, night):
    assert "4 of 5 on node7" in tracekb("triage", "logs", cwd=night).stdout


def test_a_baseline_marks_what_is_new_and_what_has_gone(tracekb, night, tmp_path):
    (tmp_path / "old.json").write_text(tracekb("triage", "--json", "logs/rows", "logs/gpu1", cwd=night).stdout)
    arguments = ("triage", "--baseline", tmp_path / "old.json", "logs/rows", "logs/labels")
    report = json.loads(tracekb(*arguments, "--json", cwd=night).stdout)
    assert {group["jobs"][0]: group["new"] for group in report["groups"]} == {"logs/labels": True, "logs/rows": False}
    assert [group["id"] for group in report["gone"]] == ["gpu-hardware-fault"]
    assert tracekb(*arguments, cwd=night).stdout.count("NEW") == 1


@pytest.mark.parametrize("version", [{}, {"fingerprint_version": 2}])
def test_a_baseline_of_another_release_is_compared_by_entry_alone(tracekb, night, tmp_path, version):
    group = {
        "id": "gpu-hardware-fault",
        "fingerprint": "0",
        "count": 1,
        "jobs": ["a"],
        "verdict": "cause",
        "title": "A",
    }
    (tmp_path / "old.json").write_text(json.dumps({"groups": [group], "errors": [], **version}))
    output = tracekb("triage", "--baseline", tmp_path / "old.json", "logs", cwd=night).stdout
    assert "another release" in output and "NEW" not in output and "Gone" not in output


@pytest.mark.parametrize(
    "content", [None, "", "[]", '{"groups": [1]}', '{"verdict": "cause"}', "[" * 100_000], ids=range(6)
)
def test_a_bad_baseline_gets_one_line(tracekb, night, tmp_path, content):
    if content is not None:
        (tmp_path / "old.json").write_text(content)
    done = tracekb("triage", "--baseline", tmp_path / "old.json", "logs", cwd=night)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1) and "baseline" in done.stderr


def test_log_text_stays_in_its_fence_in_a_chat(tracekb, night):
    parts = tracekb("triage", "--markdown", "logs", cwd=night).stdout.split("```")
    assert parts[0].startswith("**11 jobs") and "node7" in parts[1]
    assert "@channel" not in "".join(parts[::2]) and "<!here>" not in "".join(parts)


def test_the_page_has_its_plots_and_needs_nothing_else(tracekb, night, tmp_path):
    tracekb("triage", "--html", tmp_path / "report.html", "logs", cwd=night)
    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.handle_data = texts.append
    parser.feed((tmp_path / "report.html").read_text())
    assert {"script", "src", "href"}.isdisjoint(tags)
    assert {HOSTILE, "node7", "Failures over time", "Failures by host"} <= set(texts)


@pytest.fixture(scope="module")
def imports(tmp_path_factory):
    """Jobs that fail to import two names, one with a password in its name, and one that a team's entry explains."""
    folder = tmp_path_factory.mktemp("imports")
    (folder / "logs").mkdir()
    (folder / "ours").mkdir()
    body = "It is sealed.\n\n## Fix\n\n1. Open a new book."
    (folder / "ours/sealed.md").write_text(
        entry_text("book is sealed", body=body, owner="Ledger team", command="book new")
    )
    for name, error in {
        "a": "ImportError: cannot import name 'post' from 'ledger'",
        "b": "ImportError: cannot import name 'seal' from 'ledger'",
        "c": "NameError: name 'rows' is not defined",
        "d,db_password=Zx81kQ0pLm3": "LedgerError: the book is sealed for 2031",
        "e": "LedgerError: the book is sealed for 2032",
    }.items():
        (folder / "logs" / name).write_text(traceback(error))
    return folder


@pytest.mark.parametrize("form", ["--json", "--markdown", "--html", "text"])
def test_every_form_has_the_message_the_step_and_the_owner_and_no_secret(tracekb, imports, tmp_path, form):
    flags = {"--html": ["--html", tmp_path / "page.html"], "text": []}.get(form, [form])
    output = tracekb("triage", *flags, "--entries", "ours", "logs", cwd=imports).stdout
    output = (tmp_path / "page.html").read_text() if form == "--html" else output
    for part in ("the book is sealed for 2031", "Open a new book.", "book new", "Ledger team", "name-not-defined"):
        assert part in output
    assert "Zx81kQ0pLm3" not in output
    assert ("sealed for 2032" in output) == (form in ("--json", "--html"))


def test_another_broken_import_is_new_against_a_baseline(tracekb, imports, tmp_path):
    (tmp_path / "old.json").write_text(tracekb("triage", "--json", "logs/a", cwd=imports).stdout)
    output = tracekb("triage", "--json", "--baseline", tmp_path / "old.json", "logs/a", "logs/b", cwd=imports).stdout
    assert {group["jobs"][0]: group["new"] for group in json.loads(output)["groups"]} == {
        "logs/a": False,
        "logs/b": True,
    }


def test_a_report_and_a_script_among_the_logs_are_no_jobs(tracekb, tmp_path):
    (tmp_path / "job.log").write_text(traceback("KeyError: 'a'"))
    (tmp_path / "submit.sbatch").write_text("#!/bin/sh\ngrep 'CUDA out of memory' job.log\n")
    pages = []
    for _ in range(2):
        tracekb("triage", tmp_path, "--html", tmp_path / "report.html")
        pages.append((tmp_path / "report.html").read_text())
    assert pages[0] == pages[1] and "1 of 1 jobs failed" in pages[0]


def test_the_plots_say_what_they_leave_out_and_span_all_jobs(tracekb, tmp_path):
    for name in "abcdefghijklmn":
        (tmp_path / name).write_text(f"2025-03-09 02:00:00 ERROR KeyError: '{name * 3}'\n")
    (tmp_path / "done").write_text(STEPS + "Training complete\n")
    os.utime(tmp_path / "done", (datetime(2025, 3, 9, 20).timestamp(),) * 2)
    tracekb("triage", tmp_path, "--html", tmp_path / ".page.html")
    page = (tmp_path / ".page.html").read_text()
    assert "12 of 14 failures" in page and "<span>2025-03-09 20:00</span>" in page
