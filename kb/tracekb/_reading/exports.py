"""Logs that a service exported as JSON, such as CloudWatch and Google Cloud: one line for each record, oldest first."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC
from itertools import chain, islice, pairwise

from tracekb._reading.json_lines import MAX_RECORD_LINE, with_records_as_text
from tracekb._reading.json_stream import BrokenJsonError, JsonStream
from tracekb._reading.ledger import MAX_RECORD, Ledger
from tracekb._reading.records import Record, record_of
from tracekb._text.patterns import regex

# Where the records stand in the answers of `aws logs get-log-events`, a subscription, Logs Insights and Google's API.
_LISTS = ("events", "logEvents", "results", "entries")
_PAGING = regex(
    r"next\w*Token|searchedLogStreams|statistics|status|queryLanguage|messageType|owner|log(?:Group|Stream)"
    r"|subscriptionFilters|ResponseMetadata"
)
# So many of the first records show whether this is a log, and which way it runs.
_SAMPLE = 1000
# Two ranks' lines can change places by chance. A log that runs backwards does so at nearly every step.
_FEWEST_LINES = 3
_BACKWARD_STEPS_PER_FORWARD = 4


def is_export(head: bytes) -> bool:
    """Not for JSON lines in order of time: those are read like any log, and keep their line numbers."""
    stream = JsonStream(iter([head]), "", MAX_RECORD)
    is_wrapped = stream.next_mark() == "[" or any(f'"{key}"'.encode() in head for key in _LISTS)
    sample: list[tuple[bool, Record | None]] = []
    with suppress(BrokenJsonError):
        for is_listed, value in islice(_values(stream, is_wrapped), _SAMPLE):
            sample.append((is_listed, _record(value)))
    records = [record for _, record in sample if record and record.time]
    if 2 * len(records) <= len(sample):
        return False
    is_lines = not sample[0][0] and head.startswith(b'{"')
    return not is_lines or (len(records) >= _FEWEST_LINES and _is_newest_first(records))


def export_lines(chunks: Iterator[bytes], name: str, ledger: Ledger) -> Iterator[bytes]:
    stream = JsonStream(chunks, name, MAX_RECORD)
    records = _records(stream, name, ledger)
    sample = list(islice(records, _SAMPLE))
    lines: Iterable[bytes] = (record.as_line() + b"\n" for record in chain(sample, records))
    if _is_newest_first(sample):
        held, size = [], 0
        for line in lines:
            held.append(line)
            ledger.check_held(size := size + len(line), name, "an export that lists the newest first")
        lines = reversed(held)
    yield from lines
    yield from with_records_as_text(stream.rest())


def _records(stream: JsonStream, name: str, ledger: Ledger) -> Iterator[Record]:
    try:
        for _, value in _values(stream, True):
            if value:
                yield _record(value) or Record(None, "", [("", json.dumps(value, ensure_ascii=False))])
    except (BrokenJsonError, RecursionError):
        ledger.warn(name, "is cut off or is not JSON to its end, and the rest was read as plain text")


def _values(stream: JsonStream, is_wrapped: bool) -> Iterator[tuple[bool, object]]:
    """The records of one page after another, each with whether it stood in a list."""
    # A backtick closes the code fence that it was pasted in.
    while (mark := stream.next_mark()) not in ("", "`"):
        if mark == "[":
            yield from ((True, item) for item in stream.items())
        elif mark != "{":
            raise BrokenJsonError
        elif not is_wrapped:
            yield False, stream.value()
        else:
            fields: dict[str, object] = {}
            is_page, size = False, 0
            for key in stream.keys():  # noqa: SIM118
                if key in _LISTS and stream.next_mark() == "[" and not record_of(fields):
                    is_page = True
                    yield from ((True, item) for item in stream.items())
                elif size < MAX_RECORD_LINE and len(fields) < _SAMPLE:
                    before = stream.parsed
                    fields[str(key)] = stream.value()
                    size += stream.parsed - before
                else:
                    raise BrokenJsonError
            if fields := {key: value for key, value in fields.items() if not (is_page and _PAGING.fullmatch(key))}:
                yield False, fields


def _record(value: object) -> Record | None:
    if isinstance(value, list):
        # Logs Insights gives a record as a list of fields.
        value = {str(pair.get("field")): pair.get("value") for pair in value if isinstance(pair, dict)}
    return record_of(value)


def _is_newest_first(records: Iterable[Record]) -> bool:
    timed = [(time if time.tzinfo else time.replace(tzinfo=UTC), one.serial) for one in records if (time := one.time)]
    # Serials are often random, so they count only where the times say nothing.
    has_times = len({time for time, _ in timed}) > 1
    steps = list(pairwise((time, "" if has_times else serial) for time, serial in timed))
    backward, forward = sum(after < before for before, after in steps), sum(after > before for before, after in steps)
    return backward > _BACKWARD_STEPS_PER_FORWARD * forward
