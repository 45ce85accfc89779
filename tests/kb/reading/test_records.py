import io
import json
import logging

import pytest
import structlog
from hypothesis import given
from hypothesis import strategies as st
from pythonjsonlogger.json import JsonFormatter

from forms import json_lines
from small_base import base_of, entry_text, ids
from tracekb._reading.json_lines import MAX_RECORD_LINE, with_records_as_text

BASE = base_of(oom=entry_text("out of memory"))


def structlog_with(*processors):
    def make(file):
        steps = [structlog.processors.add_log_level, structlog.processors.TimeStamper("iso"), *processors]
        return structlog.wrap_logger(structlog.PrintLogger(file), [*steps, structlog.processors.JSONRenderer()])

    return make


def json_logger(file):
    logger, handler = logging.Logger("train"), logging.StreamHandler(file)
    handler.setFormatter(JsonFormatter("%(asctime)s %(levelname)s %(name)s %(message)s"))
    logger.addHandler(handler)
    return logger


LOGGERS = {
    "structlog's stacks": structlog_with(structlog.processors.dict_tracebacks),
    "structlog's text": structlog_with(structlog.processors.format_exc_info),
    "python-json-logger": json_logger,
}


def label_of(row):
    return row["label"]


def wrapped():
    try:
        label_of({})
    except KeyError as error:
        raise RuntimeError("the batch is bad") from error


def logged(make_logger, fail):
    logger = make_logger(file := io.StringIO())
    logger.info("starting")
    try:
        fail()
    except Exception:
        logger.exception("training failed")
    return file.getvalue()


@pytest.mark.parametrize("make_logger", LOGGERS.values(), ids=list(LOGGERS))
def test_a_loggers_exception_field_is_a_traceback_on_the_records_line(make_logger):
    root = BASE.match(logged(make_logger, lambda: label_of({}))).root
    assert (root.text, root.line, root.where.function) == ("KeyError: 'label'", 2, "label_of")


@pytest.mark.parametrize("make_logger", LOGGERS.values(), ids=list(LOGGERS))
def test_a_chain_keeps_its_order(make_logger):
    assert [one.exception.type for one in BASE.match(logged(make_logger, wrapped)).chain] == [
        "KeyError",
        "RuntimeError",
    ]


def test_the_evidence_is_the_message_and_the_fields_say_who_wrote_it():
    record = {
        "level": "error",
        "msg": "step failed",
        "error": 'the "pool" is empty',
        "rank": 3,
        "host": "gpu-7",
        "lr": 1,
    }
    diagnosis = BASE.match("a plain line\n" + json.dumps(record))
    root = diagnosis.root
    assert (root.text, root.line, root.rank, root.host) == ('step failed: the "pool" is empty', 2, 3, "gpu-7")
    assert len(diagnosis.unexplained) == 1


@pytest.mark.parametrize(("level", "verdict"), [("info", "no_error"), ("ERROR", "unknown"), ("critical", "unknown")])
def test_the_level_says_whether_a_message_is_an_error(level, verdict):
    assert BASE.match(json_lines([{"level": level, "event": "the shard is gone"}])).verdict == verdict


def test_the_other_fields_are_read_too():
    assert ids(BASE.match(json_lines([{"message": "the job ended", "reason": "out of memory"}]))) == ["oom"]


def test_a_record_after_a_launchers_prefix_is_read():
    root = BASE.match("[rank2]: " + logged(LOGGERS["structlog's stacks"], lambda: label_of({})).splitlines()[1]).root
    assert (root.text, root.rank, root.where.function) == ("KeyError: 'label'", 2, "label_of")


def test_a_record_that_is_cut_off_is_still_an_error():
    assert BASE.match('{"level": "error", "event": "the shard is go').verdict == "unknown"


def test_a_line_that_is_too_long_is_plain_text_and_the_next_is_a_record_again():
    long = b'{"msg": "%b"}\n' % (b"a" * 2 * MAX_RECORD_LINE)
    data = long + b'{"msg": "short"}'
    assert (
        b"".join(with_records_as_text(data[at : at + 99_999] for at in range(0, len(data), 99_999))) == long + b"short"
    )


@given(
    st.lists(st.sampled_from([b'{"msg": "a\\nb"}', b"\n", b"\r", b"[rank1]: ", b"{", b'{"', b"plain"])),
    st.integers(1, 9),
)
def test_the_text_keeps_its_lines_and_does_not_depend_on_the_chunks(parts, size):
    data = b"".join(parts)
    whole = b"".join(with_records_as_text([data]))
    assert b"".join(with_records_as_text(data[at : at + size] for at in range(0, len(data), size))) == whole
    assert whole.count(b"\n") == data.count(b"\n")


def test_a_record_with_no_break_spaces_is_read():
    record = json.dumps({"level": "error", "event": "it failed", "exception": "KeyError: 'label'"})
    assert BASE.match(record.replace(" ", "\xa0")).root.text == "KeyError: 'label'"


def test_airflows_field_for_an_exception_is_read():
    stack = {"exc_type": "LedgerError", "exc_value": "sealed", "frames": [{"filename": "dag.py", "lineno": 9}]}
    root = BASE.match(json.dumps({"level": "error", "event": "Task failed", "error_detail": [stack]})).root
    assert (root.text, root.where.line) == ("LedgerError: sealed", 9)
