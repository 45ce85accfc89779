import json

import pytest

import tracekb
from forms import EXPORTS, cloudwatch, google_entries, json_lines
from small_base import STEPS, base_of, entry_text, ids, traceback
from tracekb._reading import ledger

BASE = base_of(oom=entry_text("out of memory"))
FAILURE = traceback('RuntimeError: "cuda:0" is out of memory')
each_export = pytest.mark.parametrize("export", EXPORTS.values(), ids=list(EXPORTS))


@each_export
def test_an_export_gives_the_answer_of_its_plain_log(export):
    # Longer than the part that is sampled, and than a chunk.
    log = "".join(f"step {number} | loss 0.25\n" for number in range(3000)) + FAILURE
    plain, exported = BASE.match(log), BASE.match(export(log))
    assert (exported.verdict, exported.unexplained, exported.warnings) == ("cause", (), ())
    assert (exported.root.text, exported.root.line) == (plain.root.text, plain.root.line)
    assert exported.root.exception == plain.root.exception


@each_export
def test_a_healthy_export_has_no_error(export):
    assert BASE.match(export(STEPS + "saving the model\n")).verdict == "no_error"


@each_export
def test_an_error_that_the_job_outlived_stays_outlived(export):
    assert BASE.match(export(FAILURE + STEPS)).verdict == BASE.match(FAILURE + STEPS).verdict != "cause"


@each_export
def test_an_export_may_be_pasted_in_a_fence_after_its_command(export):
    diagnosis = BASE.match(b"Why?\n```\n$ get-logs\n" + export(STEPS + FAILURE) + b"\n```\n")
    assert (diagnosis.verdict, diagnosis.root.where.code, diagnosis.warnings) == ("cause", "step()", ())


def test_googles_entry_for_an_empty_line_is_no_error():
    entries = google_entries(STEPS)
    del entries[0]["textPayload"]
    assert BASE.match(json.dumps(entries)).verdict == "no_error"


def test_two_records_that_changed_places_do_not_turn_a_log_round():
    diagnosis = BASE.match(json_lines({"time": time, "msg": "ready"} for time in (2, 1)) + FAILURE.encode())
    assert (diagnosis.root.line, diagnosis.warnings) == (6, ())


def test_pages_that_were_appended_to_one_file_are_all_read():
    assert ids(BASE.match(cloudwatch(STEPS, 2) + b"\n" + cloudwatch(FAILURE, 2))) == ["oom"]


def test_the_streams_of_one_group_are_told_apart():
    events = [
        {"logStreamName": f"job/{stream}", "timestamp": 1741521600000, "message": text}
        for line in FAILURE.splitlines()
        for stream, text in (("a", line), ("b", "loading a shard"))
    ]
    assert BASE.match(json.dumps({"events": events})).root.where.code == "step()"


def test_a_cut_off_export_is_read_to_its_end_and_says_so():
    data = cloudwatch(STEPS + FAILURE)
    diagnosis = BASE.match(data[: data.index(b"memory") + 6])
    assert ids(diagnosis) == ["oom"]
    assert "cut off" in diagnosis.warnings[0]


def test_other_json_is_plain_text():
    status = {"results": [{"name": "train"}], "reason": "RuntimeError: out of memory"}
    diagnosis = BASE.match(json.dumps(status, indent=2))
    assert (diagnosis.root.line, diagnosis.warnings) == (7, ())


def test_what_must_be_held_to_be_reversed_has_a_limit(monkeypatch):
    monkeypatch.setattr(ledger, "MAX_HELD", 100)
    records = [{"time": number, "message": "a line of the log"} for number in range(50)]
    assert BASE.match(json_lines(records)).verdict == "no_error"
    with pytest.raises(tracekb.InputTooLargeError, match="newest first"):
        BASE.match(json_lines(reversed(records)))


@pytest.mark.parametrize("direction", [1, -1], ids=["oldest first", "newest first"])
def test_records_of_one_second_are_ordered_by_their_serials(direction):
    records = [
        {"insertId": f"s{number:03}", "textPayload": line, "timestamp": "2025-06-01T08:00:00Z"}
        for number, line in enumerate((STEPS + FAILURE).splitlines())
    ]
    assert BASE.match(json.dumps(records[::direction], indent=1)).root.exception == BASE.match(FAILURE).root.exception
