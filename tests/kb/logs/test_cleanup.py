import html
import json
import re

import pytest

from small_base import STEPS, base_of, entry_text, hit_text, ids, traceback
from tracekb._logs import cleanup as _cleanup

MESSAGE = 'the ledger can\'t commit shard 7: it holds <none> of the "vault" keys that this transaction needs'
BASE = base_of(
    ledger=entry_text("can't commit shard {shard}: it holds <none> of the vault keys", explains=["launcher"]),
    launcher=entry_text("a child process has failed", role="symptom"),
)
LOG = traceback(f"RuntimeError: {MESSAGE}") + "launcher: a child process has failed\n"


def each_line(change):
    return lambda log: "\n".join(map(change, log.split("\n")))


def wrapped(width):
    return each_line(lambda line: "\n".join(line[at : at + width] for at in range(0, len(line), width)))


def prefixed(prefix):
    return each_line(lambda line: prefix + line)


DAMAGE = {
    **{rule.name: prefixed(rule.example) for rule in _cleanup.PREFIXES},
    "crlf": lambda log: log.replace("\n", "\r\n"),
    "bom": lambda log: b"\xef\xbb\xbf" + log.encode(),
    "utf-16": lambda log: log.encode("utf-16"),
    "utf-16 without a bom": lambda log: log.encode("utf-16-le"),
    "broken utf-8": lambda log: b"\xff\xc3" + log.encode().replace(b"shard", b"\xa0shard"),
    "nul": lambda log: "\0" * 100_000 + log.replace("commit", "com\0\0mit"),
    "lone surrogate": lambda log: "\ud800" + log,
    "colour": lambda log: log.replace(" ", "\x1b[1;31m \x1b[0m"),
    "progress bar": lambda log: " 1%|  | 1/99 [00:01<01:00, 3.0it/s]\r" * 2000 + log.replace("\n", "\r", 3),
    "flattened": lambda log: " ".join(log.split()),
    "wrapped at 40": wrapped(40),
    "wrapped at 80": wrapped(80),
    "wrapped, then prefixed": lambda log: prefixed("2025-03-09T12:00:41Z [rank9]: ")(wrapped(60)(log)),
    "json": lambda log: json.dumps({"status": "FAILED", "message": log}),
    "json in json": lambda log: json.dumps({"body": json.dumps({"error": log})}),
    "json lines": each_line(lambda line: json.dumps({"log": line + "\n", "stream": "stderr"})),
    "repr": repr,
    "repr of bytes": lambda log: repr(log.encode()),
    "html": html.escape,
    "curly quotes": lambda log: log.replace("'", "’").replace('"', "”"),
    "rich box": lambda log: each_line(lambda line: f"│ {line:70} │")(wrapped(70)(log)),
    "prose": lambda log: f"Hello, my job died:\n```python\n{log}```\nCan anyone help?",
    "buried": lambda log: STEPS * 50 + log,
    "interleaved": each_line(lambda line: f"[rank0]: {line}\n[rank1]: {line}"),
}


@pytest.mark.parametrize("form", DAMAGE)
def test_a_damaged_paste_gives_the_same_answer(form):
    diagnosis = BASE.match(DAMAGE[form](LOG))
    assert (diagnosis.verdict, ids(diagnosis)) == ("cause", ["ledger", "launcher"])
    assert diagnosis.matches[0].score == 1
    assert diagnosis.matches[0].evidence[0].values == {"shard": "7"}


def test_wrapped_parts_are_joined_in_the_evidence():
    (evidence,) = BASE.match(wrapped(40)(LOG)).matches[0].evidence
    assert evidence.text == f"RuntimeError: {MESSAGE}"
    assert hit_text(evidence).startswith("can't commit")


def test_two_lines_of_one_length_are_not_taken_for_a_wrap():
    first = "KeyError: " + "a" * 60
    second = "E1204 11:52:21.101 launcher: a child process has failed".ljust(70, ".")
    assert BASE.match(f"{first}\n{second}").unexplained[0].text == first


@pytest.mark.parametrize("width", [80, 100, 120])
def test_another_ranks_line_is_not_the_rest_of_a_full_row(width):
    error = "[rank3]: KeyError: ".ljust(width, "a")
    assert BASE.match(f"{error}\n[rank0]: all is well\n").root.text == error.removeprefix("[rank3]: ")


@pytest.mark.parametrize("space", ["\xa0", "&nbsp;"])
def test_a_traceback_copied_from_a_web_page_keeps_its_frames(space):
    assert BASE.match(LOG.replace(" ", space)).root.where.place == "train.py:9, in <module>"


def test_only_a_line_feed_ends_a_line():
    log = "a\rb\x0bc\x0cd\u2028e\n" + MESSAGE
    assert BASE.match(log).matches[0].evidence[0].line == 2


@pytest.mark.parametrize("line", [r"KeyError: 'cat\n'", r"ValueError: bad number '1,5\r\n'"])
def test_a_line_break_at_the_end_of_a_quoted_value_stays_in_the_message(line):
    assert BASE.match(traceback(line)).root.text == line


@pytest.mark.parametrize("time", ["Mar  9 01:12:00", "2025-03-09T01:12:00+0000", "2025-03-09T01:12:00.123456-05:00"])
def test_a_system_log_names_the_host_with_any_form_of_time(time):
    root = BASE.match(f"{time} node7 kernel: FATAL the card is gone\n").root
    assert (root.host, root.text) == ("node7", "FATAL the card is gone")


@pytest.mark.parametrize("level", ["FATAL", "CRITICAL"])
def test_a_record_after_equally_wide_lines_is_a_line_of_its_own(level):
    served = 'INFO:     10.0.0.7:50112 - "POST /v1/chat/completions HTTP/1.1" 200 OK\n'
    assert BASE.match(f"{served * 4}{level} the card is gone\n").root.text == f"{level} the card is gone"


def test_a_windows_path_is_not_unescaped():
    line = r"OSError: C:\new\table\run.txt is locked"
    assert BASE.match(line).unexplained[0].text == line


@pytest.mark.parametrize("rule", _cleanup.NOISE, ids=lambda rule: rule.name)
def test_each_kind_of_noise_is_removed(rule):
    assert _cleanup.without_noise(f"A{rule.example}B".encode()) == "AB"


@pytest.mark.parametrize("rule", _cleanup.PREFIXES, ids=lambda rule: rule.name)
def test_each_prefix_is_split_off(rule):
    assert [part.text for part in _cleanup.parts_of(rule.example + "Killed")] == ["Killed"]


@pytest.mark.parametrize("rule", _cleanup.BREAKS, ids=lambda rule: rule.name)
def test_each_break_splits_its_example(rule):
    assert re.search(rule.pattern, rule.example)
    assert len(_cleanup.parts_of(rule.example)) == 2


@pytest.mark.parametrize(
    "log",
    [
        '[rank0]:   File "train.py", line 9, in <module>\n'
        '[rank0]:     x = retry(on="no ledger is found")\n[rank0]: Exception: sealed',
        "INFO loading ".ljust(120, "x") + "\nException: sealed",
        "ERROR request 00af failed, and will be tried again\n"
        "ERROR request 7c1e failed, and will be tried again\nException: sealed",
    ],
)
def test_lines_that_are_equally_wide_by_chance_stay_apart(log):
    diagnosis = BASE.match(log)
    assert diagnosis.root.text == "Exception: sealed" and all(len(error.text) < 60 for error in diagnosis.unexplained)


def test_a_token_is_never_glued_to_the_line_before_it():
    token = "hf_" + "aB3" * 11
    assert token not in str(BASE.match("ValueError: ".ljust(80, "x") + f"\n{token}\n").to_dict())
