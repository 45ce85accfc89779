"""What the cells of a Jupyter notebook printed. Their source and their Markdown are never read."""

from collections.abc import Iterator
from typing import Any

from tracekb._reading.json_stream import JsonStream
from tracekb._reading.own_output import is_own_report


def cell_outputs(stream: JsonStream) -> Iterator[tuple[int, bytes]]:
    """Each cell that has output, with its number among all cells, from 1."""
    for number, cell in enumerate(_cells(stream), 1):
        text = bytearray()
        for output in _objects(cell, "outputs"):
            # A stream goes on where it stopped, and anything else starts a line.
            is_stream = output.get("output_type") == "stream"
            text += _joined(output.get("text")) if is_stream else b"\n" * (text[-1:] not in b"\n") + _shown(output)
        if text and not text.isspace():
            yield number, bytes(text)


def _cells(stream: JsonStream) -> Iterator[object]:
    for key in stream.keys():  # noqa: SIM118
        if key == "cells":
            yield from stream.items()
            continue
        value = stream.value()
        # Before 2015, cells stood in worksheets.
        for sheet in _objects({key: value}, "worksheets") if isinstance(key, str) else ():
            yield from _objects(sheet, "cells")


def _shown(output: dict[str, Any]) -> bytes:
    if "ename" in output:
        traceback, name = _joined(output.get("traceback"), b"\n"), _joined(output["ename"])
        return traceback + (b"\n" if name in traceback else b"\n%b: %b\n" % (name, _joined(output.get("evalue"))))
    data = output.get("data")
    if isinstance(data, dict) and is_own_report(_joined(data.get("text/markdown"))):
        return b""
    text = _joined(data.get("text/plain") if isinstance(data, dict) else output.get("text"))
    return text and text + b"\n"


def _objects(parent: object, key: str) -> list[dict[str, Any]]:
    items = parent.get(key) if isinstance(parent, dict) else None
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _joined(text: object, separator: bytes = b"") -> bytes:
    """The format allows a string or a list of strings."""
    parts = text if isinstance(text, list) else [text]
    return separator.join(part.encode(errors="replace") for part in parts if isinstance(part, str))
