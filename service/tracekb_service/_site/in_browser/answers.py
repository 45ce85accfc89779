"""What the page's worker calls, in place of the service's routes."""

import base64
import gc
import json
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import tracekb
from tracekb._browser_export import read_release_tables_with
from tracekb._text.markup import CodeBlock, blocks_of
from tracekb_service._pages.excerpt import excerpt_of
from tracekb_service._pages.job import OFFLINE_MAX_BYTES, PASTED, Logs, diagnosis_of, lines_around
from tracekb_service._pages.links import Form, Links
from tracekb_service._pages.packaged import samples
from tracekb_service._pages.render import Pages
from tracekb_service._pages.result import CONTEXT_LINES

# Every so many entries, `warm_up` answers an example. That reaches most of the code, in a few seconds.
_WARM_UP_EVERY = 12
# A job's error is nearly always within this much of its end.
_END_BYTES = 64 * 1024


class _NotLoaded(BaseException):
    """A release table that the page has yet to load. No `except Exception` on the way may take it for a failure."""


class Answers:
    def __init__(self, form: Form) -> None:
        self._pages, self._links = Pages(tracekb.load()), Links(form)
        self._tables: dict[str, bytes] = {}
        read_release_tables_with(self._table)

    def warm_up(self) -> None:
        """Does all that only a first answer has to do: imports, and compiling patterns and templates."""
        entries = list(self._pages.base.entries.values())[::_WARM_UP_EVERY]
        blocks = (block for entry in entries for block in blocks_of(entry.sections.get("Example", "").split("\n")))
        examples = ["\n".join(block.code) for block in blocks if isinstance(block, CodeBlock)]
        for log in (*(sample.log for sample in samples().values()), *examples):
            with suppress(_NotLoaded):
                self._result({PASTED: log.encode()})
        gc.collect()

    def reply(self, question: Mapping[str, Any]) -> str:
        """JSON with the `answer`, or with the name of a table that it `needs`, to be asked again with that table."""
        self._tables |= {name: base64.b64decode(text) for name, text in question["tables"].items()}
        sent = {name: bytes(data) for name, data in question["files"]}
        try:
            self._load_tables_for_the_end(sent)
            answer = self._result(sent) if question["name"] == "result" else self._value(question, sent)
        except _NotLoaded as missing:
            return json.dumps({"needs": missing.args[0]})
        return json.dumps({"answer": answer})

    def _load_tables_for_the_end(self, sent: Mapping[str, bytes]) -> None:
        """Each missing table costs a diagnosis. For a long log, one of its end finds the same tables much sooner."""
        ends = {name: data[-_END_BYTES:] for name, data in sent.items()}
        if sum(map(len, sent.values())) > 8 * sum(map(len, ends.values())):
            with suppress(tracekb.InputError):
                diagnosis_of(ends, self._diagnose)

    def _result(self, sent: Logs) -> str:
        """The service's result page."""
        try:
            diagnosis = diagnosis_of(sent, lambda logs: self._diagnose(logs, CONTEXT_LINES))
        except tracekb.InputError as error:
            return self._pages.render("result.html", self._links, refusal=_refusal(error))
        comment = diagnosis.to_markdown(whole=True)
        return self._pages.render("result.html", self._links, refusal=None, diagnosis=diagnosis, comment=comment)

    def _value(self, question: Mapping[str, Any], sent: Logs) -> dict[str, Any]:
        try:
            if question["name"] == "excerpt":
                return excerpt_of(sent, self._diagnose)
            if question["name"] == "lines":
                return lines_around(question["source"], question["line"], OFFLINE_MAX_BYTES, sent, self._diagnose)
            return diagnosis_of(sent, self._diagnose).to_dict()
        except tracekb.InputError as error:
            return {"refusal": _refusal(error)}

    def _diagnose(self, logs: Logs, context: int = 0) -> tracekb.Diagnosis:
        return self._pages.base.match(logs, context=context, max_size=OFFLINE_MAX_BYTES)

    def _table(self, name: str) -> bytes:
        if name not in self._tables:
            raise _NotLoaded(name)
        return self._tables[name]


@cache
def answers_for(form: Form) -> Answers:
    return Answers(form)


def _refusal(error: tracekb.InputError) -> str:
    """A file's name at the start keeps its case."""
    message = str(error).rstrip(".")
    sentence = f"{message[0].upper()}{message[1:]}." if message.startswith(("the ", "there ")) else f"{message}."
    is_large = isinstance(error, tracekb.InputTooLargeError)
    return sentence + (" The command takes any size: run 'tracekb match job.log'." if is_large else "")
