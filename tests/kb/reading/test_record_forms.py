"""A record that is filled into a learned form reads as one that is parsed."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracekb._reading import record_forms
from tracekb._reading.json_lines import with_records_as_text

LEARNED = [
    '{"time": "2025-03-09T01:12:1#", "level": "info", "event": "step # is 5#% done", "loss": 0.#0, "lr": #e-05}',
    '[rank#]: {"ts": 17414827#.5, "level": "error", "msg": "shard #\\nis gone", "pid": #, "host": "n#"}',
    '#: {"message": "no time", "sizes": [#, {"deep": #.#}]}',
]
PARSED = [
    '{"message": "caf\\u00e# #"}',
    '{"message": "step #", "logStreamName": "worker-#"}',
    '\x1b[3#m{"message": "step #"}',
    'answer #: {"message": "step #"}',
    '{"level": "error", "message": "cut off at #',
]


def rows_of(form, digits):
    return [form.replace("#", "%d").replace("%d% ", "%d%% ").encode() % (*row[: form.count("#")],) for row in digits]


@given(st.sampled_from(LEARNED + PARSED), st.lists(st.lists(st.integers(0, 9), min_size=6), min_size=4, max_size=8))
def test_each_row_reads_as_if_it_stood_alone(form, digits):
    rows = rows_of(form, digits)
    together = b"".join(with_records_as_text([b"\n".join(rows)]))
    assert together.split(b"\n") == [b"".join(with_records_as_text([row])) for row in rows]


@pytest.mark.parametrize("form", LEARNED)
def test_a_form_is_parsed_twice_however_often_it_comes(form, monkeypatch):
    parsed, parse = [], record_forms.parsed_text_of
    monkeypatch.setattr(record_forms, "parsed_text_of", lambda row: parsed.append(row) or parse(row))
    list(with_records_as_text([b"\n".join(rows_of(form, [[digit] * 6 for digit in range(10)]))]))
    assert len(parsed) == 2
