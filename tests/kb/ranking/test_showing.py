"""What of a log's text and of the reasoning reaches the diagnosis."""

import pytest

from small_base import STEPS, base_of, entry_text, hit_text, traceback

TOKEN = "hf_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3h"
BASE = base_of(
    oom=entry_text("the card is out of memory"),
    missing=entry_text("file is missing", fallback=True),
    busy=entry_text("server is busy", action="retry"),
    push=entry_text({"text": "Publishing image", "at_end": True}),
    login=entry_text("login as {user} with password={password} refused"),
)
WORDS = "the shard was read and " * 30


@pytest.mark.parametrize(("before", "after"), [(WORDS, ""), ("", " " + WORDS), (WORDS, " " + WORDS)])
def test_a_long_line_is_cut_around_its_hit(before, after):
    (evidence,) = BASE.match(f"{before}the card is out of memory{after}").matches[0].evidence
    assert hit_text(evidence) == "the card is out of memory" and len(evidence.text) <= 302
    assert (evidence.text.startswith("…"), evidence.text.endswith("…")) == (bool(before), bool(after))


def test_a_long_line_without_a_hit_is_cut_and_has_no_span():
    root = BASE.match(f"  FATAL {WORDS}").root
    assert root.text.startswith("FATAL") and root.text.endswith("…") and root.span == (0, 0)


def test_of_a_value_that_holds_a_secret_the_rest_is_shown():
    values = BASE.match("login as https://ada:hunter2@db/a with password=x refused").matches[0].evidence[0].values
    assert values["user"] == "https://ada:[masked]@db/a"


def test_a_secret_that_the_line_above_names_is_masked():
    log = "db_password\n  Extra inputs are not permitted [type=extra_forbidden, input_value='hunter2'], file is missing"
    assert "hunter2" not in BASE.match(log).root.text


def test_a_value_is_masked_by_what_stands_before_it():
    values = BASE.match("login as ada with password=hunter2 refused").matches[0].evidence[0].values
    assert values == {"user": "ada", "password": "[masked]"}


def test_the_name_of_a_file_and_the_users_frame_are_masked():
    diagnosis = BASE.match({f"{TOKEN}.log": traceback("KeyError: 'a'", source=f"login('{TOKEN}')")})
    assert TOKEN not in str(diagnosis.to_dict())


def test_a_process_has_the_place_and_the_line_of_its_error():
    (row,) = BASE.match({"job.err": traceback("KeyError: 'a'")}).processes
    assert (row.source, row.where.line, row.text) == ("job.err", 9, "KeyError: 'a'")


@pytest.mark.parametrize(
    ("log", "start"),
    [
        ("the card is out of memory", 'hit by "the card'),
        ("the card is out of memroy", "hit by a near wording of"),
        ("Publishing image: a", 'hit by "Publishing image" at the end of the log'),
    ],
)
def test_the_reason_says_how_the_signature_hit(log, start):
    assert BASE.match(log).matches[0].reason.startswith(start)


@pytest.mark.parametrize("log", ["WARNING the card is out of memory", "ERROR the file is missing"])
def test_only_a_general_entrys_warning_lowers_its_score(log):
    assert BASE.match(log).matches[0].score == 1


def test_an_error_that_was_outlived_is_not_worth_a_retry():
    assert BASE.match("ERROR the server is busy\n" + STEPS).matches[0].action == "investigate"


def test_a_notice_is_never_said_to_have_been_outlived():
    base = base_of(notice=entry_text("plugin was registered twice", role="harmless"))
    assert not base.match("ERROR plugin was registered twice\n" + STEPS).matches[0].survived


def test_two_wordings_of_an_entry_are_one_failure():
    first, second = (BASE.match(f"ERROR {words}: the file is missing") for words in ("reading", "writing"))
    assert first.fingerprint == second.fingerprint != BASE.match("ERROR the server is busy").fingerprint
