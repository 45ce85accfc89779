import pytest
from hypothesis import given
from hypothesis import strategies as st

from small_base import base_of, entry_text
from tracekb._search.index import MAX_WORDS


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("-9", "killed-sigkill"),
        ("137", "killed-sigkill"),
        ("exit 137", "killed-sigkill"),
        ("libGL", "libgl-missing"),
        ("slow dokcer push", "image-push-slow"),
        ("2025-03-09 12:00:41 [rank3]: RuntimeError: can't start new thread", "thread-limit"),
    ],
)
def test_codes_identifiers_typos_and_pasted_lines_find_their_entry(bundled, query, expected):
    assert bundled.search(query)[0].id == expected


@pytest.mark.parametrize("query", ["*", "", '"', "(" * 2000, "zzqqxxyy", "the"])
def test_query_syntax_means_nothing(bundled, query):
    assert bundled.search(query) == []


def test_not_is_a_word_and_no_operator(bundled):
    assert bundled.search("file NOT FOUND") == bundled.search("file not found") != []


@given(st.lists(st.one_of(st.text(max_size=8), st.sampled_from(["cuda", "memory", "-9", "İ"]))).map(" ".join))
def test_any_text_gives_results_whose_highlights_lie_in_their_snippets(bundled, query):
    results = bundled.search(query, limit=4)
    assert len(results) <= 4
    assert all(0 <= start < end <= len(result.snippet) for result in results for start, end in result.highlights)


def found(base, query):
    return [result.id for result in base.search(query)]


def marked(result):
    return [result.snippet[start:end] for start, end in result.highlights]


@pytest.fixture(scope="module")
def base():
    example = "## Example\n```text\nacme.errors.LeaseLapsedError: no lease\nacme.errors.SlowLedger: wait\n```"
    look_alike = "## Not to be confused with\n```text\nOkapiError: other\n```"
    return base_of(
        frozen=entry_text("zz one", body="The feeder freezes."),
        hanging=entry_text("zz two", body="The feeder hangs."),
        lease=entry_text("zz three", body=f"It ran out of memory.\n\n{example}\n\n{look_alike}"),
        quagga=entry_text("zz four", title="A quagga", keywords=["quagga"], body="A quagga, a quagga."),
        stripes=entry_text("zz five", body="A quagga lost its stripes."),
    )


@pytest.mark.parametrize("query", ["LeaseLapsedError", "leaselapsederror", "lapsed", "SlowLedger"])
def test_a_class_name_in_an_example_is_found_whole_and_by_its_parts(base, query):
    assert found(base, query)[0] == "lease"


def test_a_class_name_in_a_look_alike_is_not_indexed(base):
    assert found(base, "okapi") == []


def test_a_synonym_is_found_below_the_very_word(base):
    assert found(base, "hanging") == ["hanging", "frozen"]
    assert found(base, "freezing") == ["frozen", "hanging"]


def test_a_typo_is_corrected_before_its_synonyms_are_looked_up(base):
    assert found(base, "hnags") == ["hanging", "frozen"]


def test_the_words_of_a_synonymous_phrase_are_highlighted(base):
    assert marked(base.search("oom")[0]) == ["out", "of", "memory"]


def test_two_of_the_words_outweigh_one_that_stands_in_every_field(base):
    assert found(base, "quagga stripes")[0] == "stripes"


def test_a_rare_word_outweighs_a_common_one():
    titles = {"a": "Feeder", "b": "Feeder", "c": "Okapi", "d": "Zebra"}
    base = base_of(**{id_: entry_text("zzz", title=title, keywords=[title] * 9) for id_, title in titles.items()})
    assert found(base, "feeder okapi") == ["c", "a", "b"]


def test_a_failure_with_more_wordings_comes_first():
    base = base_of(a=entry_text("zzz", body="Feeder."), b=entry_text("zzz", "zzz", "zzz", "zzz", body="Feeder."))
    assert found(base, "feeder") == ["b", "a"]


@pytest.mark.parametrize("query", ["kafka consumer lag", "react hydration mismatch", "best pizza in town"])
def test_entries_that_only_share_a_word_are_not_listed(bundled, query):
    assert bundled.search(query) == []


def test_an_entry_that_holds_every_word_is_listed_however_little_it_says_of_them():
    base = base_of(a=entry_text("zzz", body="It failed.\n## Fix\n1. Feed the okapi."), b=entry_text("yyy"))
    assert found(base, "okapi") == found(base, "okapi 4242") == ["a"]
    assert found(base, "okapi giraffe") == []


def test_a_line_that_matches_is_listed_whatever_else_it_holds():
    base = base_of(a=entry_text("stream ended"))
    assert found(base, "okapi quagga zebra giraffe lemur: stream ended") == ["a"]


def test_words_past_the_limit_are_ignored(base):
    assert found(base, "the " * (MAX_WORDS - 1) + "stripes") == ["stripes"]
    assert found(base, "the " * MAX_WORDS + "stripes") == []
