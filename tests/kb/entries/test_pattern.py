import pytest

from small_base import base_of, entry_text
from tracekb import EntryError
from tracekb._entries.pattern import places_of


@pytest.mark.parametrize(
    ("pattern", "found", "missed"),
    [
        ("out of memory", "State: OUT_OF_MEMORY", "without of memory"),
        ("error", "OSError", "terrors"),
        ("cudnn", "cudnn64_8.dll", "libcudnn.so"),
        ("{_}cudnn", "libcudnn.so", "libcudnns"),
        ("retr{_}", "Retrying", "pretrained"),
        ("column 2", "column 2 (char 1)", "column 20"),
        ("code 9", "code=9", "code -9"),
        ("directory: nvcc", "directory: 'nvcc'", "directory nvcc"),
        (".so", "libz.so.1", "and so on"),
        ("for /: 'str'", 'for /: "str"', "for -: 'str'"),
        ("got {n:number} rows", "got 1.5e3 rows", "got no rows"),
        ("{_} and {_}", "this and that", "and"),
        ("read ... lost", "read 3\nlost 2", "lost 2\nread 3"),
    ],
)
def test_what_a_pattern_finds(pattern, found, missed):
    assert any(places_of(pattern, found))
    assert not any(places_of(pattern, missed))


def test_a_placeholder_glued_to_a_word_may_be_empty():
    assert [place.values for place in places_of("libcu{rest}", "libcufft libcu")] == [{"rest": "fft"}, {"rest": ""}]


@pytest.mark.parametrize(
    ("signature", "message", "values", "other"),
    [
        (
            "used {a:size} of its {b:size} quota",
            "used 9 GiB of its 8GB quota",
            ["9 GiB", "8GB"],
            "used 9 of its quota",
        ),
        ("{a:size} over the quota", "run 3 is 1.5 TiB over the quota", ["1.5 TiB"], "it is far over the quota"),
        ("ledger has shape {a:shape}", "ledger has shape (3, 4) now", ["(3, 4)"], "ledger has shape unknown"),
        ("ledger status {a:number}", "ledger status: -9.", ["-9"], "ledger status fine"),
        ("no ledger named {a:text}", "no ledger named 'my old book'", ["my old book"], "no ledger named"),
        ("sealed {a:number} ... ledger {b}", "sealed 3 of many in ledger x", ["3", "x"], "sealed all in ledger x"),
    ],
)
def test_a_signature_takes_typed_placeholders(signature, message, values, other):
    base = base_of(one=entry_text(signature, format=2))
    assert list(base.match(f"OSError: {message}").matches[0].evidence[0].values.values()) == values
    assert not base.match(f"OSError: {other}").matches


def test_a_note_counts_with_the_sizes_of_its_signature():
    note = '[[notes]]\nsay = "Free {used - total}."\n+++\nIt'
    text = entry_text("used {used:size} of its {total:size} quota", format=2).replace("+++\nIt", note)
    assert base_of(one=text).match("used 3 GiB of its 1024MiB quota").matches[0].notes == ("Free 2.0 GiB.",)


@pytest.mark.parametrize("signature", ["sealed {n:int}", {"text": "sealed", "unless": "{n:int} times"}])
def test_an_unknown_kind_is_refused(signature):
    with pytest.raises(EntryError, match="unknown kind"):
        base_of(one=entry_text(signature, format=2))
