"""Turns a record of a structured log, which is a JSON object with a message, into the lines of a plain log."""

import json
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, NamedTuple
from zlib import crc32

from tracekb._text.patterns import regex

# Where several of a kind are present, the first counts. Messages and exceptions are all shown, in this order.
_MESSAGES = ("textPayload", "@message", "log", "message", "msg", "event", "text")
_ERRORS = ("error", "err")
_EXCEPTIONS = ("exc_info", "exception", "stack_trace", "stacktrace", "traceback", "error.stack_trace", "error_detail")
_TIMES = ("timestamp", "@timestamp", "time", "ts", "asctime")
_LEVELS = ("level", "levelname", "log.level", "severity")
_HOSTS = ("host", "hostname", "pod_name")
_STREAMS = ("logStreamName", "@logStream", "pid")
# What loggers and collectors add to every record. Shown, it would stand between the lines of a traceback.
_BOOKKEEPING = {
    *_TIMES, *_LEVELS, *_HOSTS, *_STREAMS, "rank", "stream", "logger", "name", "taskName", "ingestionTime", "eventId",
    "id", "@ptr", "@log", "insertId", "labels", "logName", "resource", "receiveTimestamp", "sourceLocation",
    "kubernetes", "docker", "attrs", "container_id", "container_name", "source", "logtag", "_p",
}  # fmt: skip
_LEVEL_NAMES = {
    **dict.fromkeys(("error", "err", "exception", "critical", "fatal", "panic", "alert", "emergency"), "error"),
    **dict.fromkeys(("warn", "warning"), "warn"),
    **dict.fromkeys(("info", "notice", "debug", "trace"), "info"),
}
# A count since 1970 that is above this is in milliseconds: in seconds it would be past the year 5000.
_MILLISECONDS_ABOVE = 1e11
# Python prints no more members of an exception group than this, and nests groups no deeper.
_GROUP_WIDTH, _GROUP_DEPTH = 15, 10
_NAME_LENGTH = 80
# A text's further lines get no prefix, or a megabyte of line ends would grow a hundredfold.
_PREFIXED_LINES = 5000
_CAUSE = "The above exception was the direct cause of the following exception:"
_CONTEXT = "During handling of the above exception, another exception occurred:"

_KEYS = "|".join(map(re.escape, (*_MESSAGES, *_EXCEPTIONS, "jsonPayload", "insertId"))).encode()
_HAS_MESSAGE = regex(rb'"(?:%b)" ?:' % _KEYS)
_ERROR_LEVEL = regex(r'"(?:level|levelname)" ?: ?"(?i:error|critical|fatal)"')


class Record(NamedTuple):
    """`texts` pairs each part with its level. `writer` names the rank, host and process, as `rank=3 host=a`.

    `stamp` is its time as it was written. `serial` orders the records of one time, where the service gives it.
    """

    stamp: object
    writer: str
    texts: list[tuple[str, str]]
    serial: str = ""

    @property
    def time(self) -> datetime | None:
        return _time(self.stamp)

    def as_line(self, prefix: str = "") -> bytes:
        """One line of a log. Carriage returns part its rows, so that the lines after it keep their numbers."""
        parts = []
        for level, text in self.texts:
            start = (prefix + self._prefix(level)).encode(errors="replace")
            rows = text.encode(errors="replace").replace(b"\r\n", b"\n").replace(b"\n", b"\r").removesuffix(b"\r")
            parts.append(start + rows.replace(b"\r", b"\r" + start, _PREFIXED_LINES))
        return b"\r".join(parts)

    def _prefix(self, level: str) -> str:
        """In the forms that `cleanup.PREFIXES` knows as "time" and "record"."""
        fields = f"{self.writer} level={level}".strip() if level else self.writer
        return stamp_of(self.stamp) + (f"{{{fields}}} " if fields else "")


class _Written(float):
    """A number that is shown as the record has it: `3.0e-4`, and not `0.0003`."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __repr__(self) -> str:
        return self._text


_DECODER = json.JSONDecoder(parse_float=_Written)


def stamp_of(written: object) -> str:
    """A record's time as the start of a line, or nothing."""
    return f"{time.isoformat()} " if (time := _time(written)) else ""


def may_be_record(row: bytes) -> bool:
    """A quick test, which spares parsing a log of metrics."""
    return _HAS_MESSAGE.search(row) is not None


def record_in(line: str) -> Record | None:
    """A record that is cut off or damaged stays as it is, but still counts as an error if it says that it is one."""
    if not line.startswith('{"'):
        return None
    fields = _parsed(line.removesuffix(","))
    if fields is None and _ERROR_LEVEL.search(line):
        return Record(None, "", [("error", line)])
    return record_of(fields)


def record_of(fields: object) -> Record | None:
    """None for JSON that has neither a message nor an exception."""
    if not isinstance(fields, dict):
        return None
    fields = _unwrapped(fields)
    messages = {key: fields[key] for key in _MESSAGES if isinstance(fields.get(key), str)}
    exceptions = {key: text for key in _EXCEPTIONS if key in fields and (text := _exception_text(fields[key]))}
    if not messages and not exceptions:
        return None
    level = _LEVEL_NAMES.get(str(_first(fields, _LEVELS)).lower(), "")
    errors = {key: fields[key] for key in _ERRORS if messages and level and isinstance(fields.get(key), str)}
    shown = {*messages, *errors, *exceptions}
    others = _listed({key: value for key, value in fields.items() if key not in _BOOKKEEPING and key not in shown})
    texts = list(messages.values())
    if errors:
        texts[-1] = ": ".join(filter(None, [texts[-1], *errors.values()]))
    # Of an error's lines, only the first of its message is the error.
    quiet = "" if level == "error" else level
    parts = [(quiet, others)] if others else []
    for message in texts:
        first, _, more = message.partition("\n")
        parts += [(level, first), (quiet, more)] if more else [(level, first)]
    parts += [("", text) for text in dict.fromkeys(exceptions.values())]
    return Record(_first(fields, _TIMES), _writer(fields), parts, str(fields.get("insertId", "")))


def _parsed(text: str) -> object:
    try:
        # A record that was copied from a web page may have no-break spaces between its fields.
        return _DECODER.decode(text.replace("\xa0", " "))
    except (ValueError, RecursionError):
        return None


def _unwrapped(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of a collector's record, with those of the program's own record inside it laid over them."""
    if isinstance(resource := fields.get("resource"), dict) and isinstance(resource.get("labels"), dict):
        fields = {"pod_name": resource["labels"].get("pod_name"), **fields}
    if "insertId" in fields and not any(value for key, value in fields.items() if key.endswith("Payload")):
        # Google Cloud's entry for an empty line.
        fields = {**fields, "textPayload": ""}
    if "textPayload" in fields:
        # Google Cloud calls every line on standard error an error, progress bars too.
        fields = {**fields, "severity": None}
    for key in ("jsonPayload", "protoPayload", "textPayload", "@message", "log", "message"):
        inner = fields.get(key)
        if isinstance(inner, str) and inner.startswith('{"'):
            inner = _parsed(inner)
        if isinstance(inner, dict) and not inner.keys().isdisjoint((*_MESSAGES, *_EXCEPTIONS)):
            fields = {**fields, key: None, **inner}
        elif isinstance(inner, dict) and key.endswith("Payload"):
            fields = {**fields, key: None, "textPayload": _listed(inner)}
    return fields


def _listed(fields: dict[str, Any]) -> str:
    return ", ".join(f"{key}: {value}" for key, value in fields.items() if value is not None)


def _first(fields: dict[str, Any], keys: Iterable[str]) -> object:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def _time(value: object) -> datetime | None:
    try:
        if isinstance(value, (int, float)):
            return datetime.fromtimestamp(value / 1000 if value > _MILLISECONDS_ABOVE else value, UTC)
        return datetime.fromisoformat(value) if isinstance(value, str) else None
    except (ValueError, OverflowError, OSError):
        return None


def _writer(fields: dict[str, Any]) -> str:
    rank, host, stream = fields.get("rank"), _first(fields, _HOSTS), _first(fields, _STREAMS)
    # A stream's name only has to tell its lines from the others', as a process id does.
    is_number = stream is None or (type(stream) is int and stream >= 0)
    process = stream if is_number else crc32(str(stream).encode(errors="replace"))
    named = (("rank", rank), ("host", host), ("pid", process))
    pattern = rf"[\w.-]{{1,{_NAME_LENGTH}}}"
    return " ".join(
        f"{key}={value}" for key, value in named if value is not None and re.fullmatch(pattern, str(value), re.ASCII)
    )


def _exception_text(value: object, depth: int = 0) -> str:
    """An exception field as Python prints it. It is text, lines of text, or structlog's list of stacks."""
    if isinstance(value, str):
        return value
    if not isinstance(value, list) or depth > _GROUP_DEPTH:
        return ""
    if all(isinstance(line, str) for line in value):
        return "\n".join(line.rstrip("\n") for line in value)
    lines = []
    # structlog lists the last exception first.
    stacks = [stack for stack in reversed(value) if isinstance(stack, dict) and "exc_type" in stack]
    for stack in stacks:
        lines += _stack_lines(stack, depth)
        if stack is not stacks[-1]:
            lines += ["", _CAUSE if stack.get("is_cause") else _CONTEXT, ""]
    return "\n".join(lines)


def _stack_lines(stack: dict[str, Any], depth: int) -> list[str]:
    def listed(key: str) -> list[Any]:
        return value if isinstance(value := stack.get(key), list) else []

    lines = ["Traceback (most recent call last):"]
    for frame in listed("frames"):
        if isinstance(frame, dict):
            lines.append(f'  File "{frame.get("filename")}", line {frame.get("lineno")}, in {frame.get("name")}')
            lines += [f"    {frame['line']}"] if frame.get("line") else []
    lines.append(f"{stack['exc_type']}: {stack['exc_value']}" if stack.get("exc_value") else str(stack["exc_type"]))
    lines += map(str, listed("exc_notes"))
    members = [_exception_text(member, depth + 1) for member in listed("exceptions")[:_GROUP_WIDTH]]
    # A group only gathers its members, so it is shown as following from them.
    return [*members, "", _CAUSE, "", *lines] if members else lines
