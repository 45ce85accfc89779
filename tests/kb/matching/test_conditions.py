import pytest

from small_base import base_of, entry_text, traceback

FILLER = "the loader reads one more record\n"


def matches(signature, log):
    return bool(base_of(one=entry_text(signature)).match(log).matches)


def test_with_needs_every_text_and_with_any_needs_one():
    log = "in vault\nstream ended\n"
    assert matches({"text": "stream ended", "with": ["vault"]}, log)
    assert not matches({"text": "stream ended", "with": ["vault", "ledger"]}, log)
    assert matches({"text": "stream ended", "with_any": ["vault", "ledger"]}, log)
    assert not matches({"text": "stream ended", "with_any": ["bank", "ledger"]}, log)


def test_unless_cancels_a_hit_only_nearby():
    signature = {"text": "stream ended", "unless": "as planned"}
    assert not matches(signature, "stream ended\n" + FILLER * 3 + "as planned")
    assert matches(signature, "stream ended\n" + FILLER * 100 + "as planned")


def test_within_does_not_count_prefixes():
    lines = ["vault", "a", "b", "stream ended"]
    signature = {"text": "stream ended", "with": "vault", "within": 10}
    assert matches(signature, "".join(f"2025-03-09T12:00:41.137Z [rank9]: {line}\n" for line in lines))
    assert not matches(signature, "vault\n" + FILLER + "stream ended")


def test_a_condition_sees_a_windows_path():
    assert matches({"text": "stream ended", "with": "torch_sparse"}, 'File "C:\\v\\torch_sparse\\a.py"\nstream ended')


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        ("Killed\n", True),
        ("[rank0]: Killed\nbye", True),
        (" 50%|█████     | 2/4 [00:41<00:43, 21.70s/it]Killed\n", True),
        ("Loading the model...Killed\n", True),
        ("Killed 3 stale workers\n", False),
        ("The dragon was Killed\n", False),
    ],
)
def test_whole_line(log, expected):
    assert matches({"text": "Killed", "whole_line": True}, log) is expected


@pytest.mark.parametrize(
    ("rest", "expected"), [("", True), ("\n\n```\n", True), ("\nme@box:~$ ", True), ("\nDone", False)]
)
def test_at_end_passes_over_fences_and_prompts(rest, expected):
    assert matches({"text": "Publishing image:", "at_end": True}, "Publishing image: a/b:1" + rest) is expected


def test_a_long_blank_line_after_the_hit_is_answered():
    assert not matches(
        {"text": "Publishing image:", "at_end": True}, "Publishing image: a\n" + " " * 15_000 + "x y z w v"
    )
    assert not matches({"text": "Killed", "whole_line": True}, "1%|/s] " * 2000 + "was Killed\nbye")


def test_a_match_on_where_the_log_ends_is_only_likely():
    diagnosis = base_of(one=entry_text({"text": "Publishing image:", "at_end": True})).match("Publishing image: a")
    assert (diagnosis.verdict, diagnosis.headline) == ("cause", "Likely cause")
    assert diagnosis.matches[0].score < 0.8


def matches_now(signature, log, **fields):
    return bool(base_of(one=entry_text(signature, format=2, **fields)).match(log).matches)


@pytest.mark.parametrize(
    ("rest", "is_cancelled"),
    [("(pipe 3)", True), ("in BrokenPipeError", True), ("NAMED_PIPE", True), ("in pipeline", False), ("pipes", False)],
)
def test_a_condition_matches_whole_words(rest, is_cancelled):
    assert matches_now({"text": "stream ended", "unless": "pipe"}, f"stream ended {rest}") is not is_cancelled


def test_a_condition_takes_typed_placeholders():
    signature = {"text": "stream ended", "with": "after {read:size}"}
    assert matches_now(signature, "stream ended after 1.5 GiB")
    assert not matches_now(signature, "stream ended after lunch")


CHAINED = traceback("KeyError: 'vault'") + "\nDuring handling of the above exception, another exception occurred:\n\n"


@pytest.mark.parametrize(
    ("log", "is_own"),
    [
        (traceback("OSError: stream ended", "vault.read()"), True),
        (CHAINED + traceback("OSError: stream ended"), True),
        (traceback("OSError: stream ended\nwhile reading\nthe vault"), True),
        ("ERROR cannot read the vault:\n  part 3\n  stream ended", True),
        ("ERROR stream ended\n  in the vault", True),
        ("in the vault\nstream ended", True),
        ("Process vault-1:\n" + traceback("OSError: stream ended"), True),
        ("vault version 2.21\n" + traceback("OSError: stream ended"), False),
        ("INFO opening the vault\nstream ended", False),
        ("ERROR the vault is slow\nERROR stream ended", False),
        ("ERROR stream ended\nINFO closing the vault", False),
        ("ERROR stream ended\n" + FILLER * 4 + "closing the vault", False),
    ],
)
def test_a_condition_sees_the_errors_own_message_and_traceback(log, is_own):
    assert matches_now({"text": "stream ended", "with": "vault"}, log) is is_own
    assert matches_now({"text": "stream ended", "with": "vault", "within": 300}, log)


def test_an_entrys_unless_holds_for_each_of_its_signatures():
    base = base_of(one=entry_text("stream ended", "vault sealed", format=2, unless=["as planned"]))
    logs = ("stream ended", "vault sealed", "stream ended as planned", "vault sealed as planned")
    assert [bool(base.match(log).matches) for log in logs] == [True, True, False, False]


@pytest.mark.parametrize(("role", "listed"), [("cause", ["vault"]), ("symptom", ["general", "vault"])])
def test_a_fallback_yields_to_a_cause_anywhere_in_its_exceptions_message(role, listed):
    base = base_of(general=entry_text("stream ended", fallback=True), vault=entry_text("vault sealed", role=role))
    log = traceback("OSError: stream ended\n" + "  while reading a part\n" * 5 + "  vault sealed")
    assert sorted(match.id for match in base.match(log).matches) == listed
