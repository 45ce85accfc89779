"""Which notes apply to a log, and where a diagnosis shows them."""

import json

import pytest

from small_base import base_of, entry_text, toml, traceback

BODY = "It failed.\n## Confirm it\nLook.\n## Fix\n1. Wait.\n2. Ask."
LOG = traceback("PoolError: pool exhausted, 7 of 8 in use", source="pool.take()")


def text_of(*notes, signature="pool exhausted", **fields):
    tables = "".join(
        "[[notes]]\n" + "".join(f"{key} = {toml(value)}\n" for key, value in note.items()) for note in notes
    )
    return entry_text(signature, body=BODY, **fields).replace("\n+++\n", f"\n{tables}+++\n")


def diagnosis_of(log, *notes, **fields):
    return base_of(pool=text_of(*notes, **fields)).match(log)


@pytest.mark.parametrize(
    ("conditions", "applies"),
    [
        ({"when": ["7 of", "in use"]}, True),
        ({"when": ["7 of", "idle"]}, False),
        ({"when": "pool.take"}, False),
        ({"near": ["idle", "pool.take"]}, True),
        ({"near": "idle"}, False),
        ({"unless": "pool.take"}, False),
        ({"frame": "train.py"}, True),
        ({"frame": "torch/"}, False),
        ({"raised_in": "own"}, True),
        ({"raised_in": "library"}, False),
        ({"when": "{used} of {all}", "if": "used < all"}, True),
        ({"when": "{used} of {all}", "if": "used > all"}, False),
        ({"if": "package != 'torch'"}, False),
    ],
)
def test_a_note_applies_only_where_all_its_conditions_hold(conditions, applies):
    assert diagnosis_of(LOG, {**conditions, "say": "So."}).matches[0].notes == ("So.",) * applies


@pytest.mark.parametrize(
    ("message", "notes"),
    [
        ("7 of 8 in use", ("1 left",)),
        ("size 9, 2 taken", ("7 left",)),
        ("7 of 8 in use, size 9, 2 taken", ("1 left",)),
        ("", ()),
    ],
)
def test_values_are_read_from_the_first_wording_that_is_there(message, notes):
    values = ["{used} of {size} in use", "size {size}, {used} taken", {"left": "size - used"}]
    diagnosis = diagnosis_of(f"PoolError: pool exhausted, {message}", {"say": "{left} left"}, values=values)
    assert diagnosis.matches[0].notes == notes


def test_a_note_can_use_the_placeholders_of_the_signature():
    diagnosis = diagnosis_of(LOG, {"say": "{used + 1}"}, signature="pool exhausted, {used} of")
    assert diagnosis.matches[0].notes == ("8",)


def test_a_notes_fix_comes_first_and_is_the_one_that_a_bot_posts():
    diagnosis = diagnosis_of(LOG, {"when": "of {size}", "say": "So.", "fix": "Set `size={2 * size}`."})
    assert diagnosis.matches[0].fix == "1. Set `size=16`.\n2. Wait.\n3. Ask."
    assert "**Do this:** Set `size=16`.\n" in diagnosis.to_markdown()
    assert "Wait." not in diagnosis.to_markdown()


@pytest.mark.parametrize(("when", "confirm"), [("in use", ""), ("idle", "Look.")])
def test_what_the_log_proves_is_not_asked_to_be_confirmed(when, confirm):
    assert diagnosis_of(LOG, {"when": when, "say": "So.", "proves": True}).matches[0].confirm == confirm


def test_a_secret_is_masked_before_a_note_reads_it():
    log = "PoolError: pool exhausted for password=hunter2hunter2"
    (note,) = diagnosis_of(log, {"when": "password={word:text}", "say": "It is {word}."}).matches[0].notes
    assert "hunter2" not in note


def test_the_explanation_of_a_plain_bug_has_notes_too():
    signature = {"exception": "KeyError"}
    note = {"when": "KeyError: '{key}'", "say": "No {key}."}
    diagnosis = diagnosis_of(traceback("KeyError: 'age'"), note, signature=signature, plain_bug=True)
    assert (diagnosis.verdict, diagnosis.root.explanation.notes) == ("unknown", ("No `age`.",))


@pytest.mark.parametrize("options", [(), ("--markdown",), ("--json",)])
def test_every_output_has_the_notes_before_the_fixes_and_names_the_owner(tracekb, tmp_path, options):
    (tmp_path / "pool.md").write_text(text_of({"say": "Nearly all are taken."}, owner="the storage team"))
    output = tracekb("match", "--entries", tmp_path, *options, input=LOG).stdout
    if "--json" in options:
        match = json.loads(output)["matches"][0]
        assert (match["notes"], match["owner"]) == (["Nearly all are taken."], "the storage team")
    else:
        assert output.index("Nearly all are taken.") < output.index("Wait.") < output.index("Ask: the storage team")
