"""Builds the errors that a diagnosis shows in full: each with its exception, its place and what it means."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from tracekb._diagnosis.failure import Explanation, Failure, Subject
from tracekb._entries.model import FIX, EntrySignature, has_formulas
from tracekb._lines.severity import Severity, is_waiting
from tracekb._logs.cleanup import without_noise
from tracekb._matching.plain_bugs import best_explanation
from tracekb._processes.chains import branches_of, in_order_raised, where_of
from tracekb._processes.events import Event, Outlived
from tracekb._processes.history import History
from tracekb._processes.nature import has_waited
from tracekb._ranking.hangs import absent_ranks, facts_about, named_ranks
from tracekb._ranking.showing import (
    shown,
    shown_context,
    shown_exception,
    shown_frame,
    shown_line,
    shown_name,
    shown_values,
)
from tracekb._text.patterns import regex
from tracekb._text.secrets import mask
from tracekb._tracebacks.model import Traceback, shortened

# Notes can read the start of this many of the job's other errors.
_OTHERS, _OTHERS_WIDTH = 40, 400
_WORKER = regex(r"Caught \w+ in (DataLoader worker|replica|pin memory thread)(?: process)?( \d+)?")


class Failures:
    def __init__(self, plain_bugs: Sequence[EntrySignature], history: History) -> None:
        self._plain_bugs, self._history = plain_bugs, history

    def of(self, event: Event, remark: str = "") -> Failure:
        at = event.at
        text, start, end = shown_line(at)
        where, rank = where_of(at), self._history.rank_of(event)
        exit_ = None if rank is None else self._history.exits.get(rank)
        if has_waited(event) and (absent := absent_ranks(event, self._history)):
            remark = f"waiting for {named_ranks(absent)}"
        return Failure(
            source=shown_name(event.file.source),
            line=at.line,
            text=text,
            rank=rank,
            host=shown_name(at.host or (exit_.host if exit_ else None)),
            entry=event.rule.entry.id if event.rule else None,
            exception=shown_exception(at.traceback) if at.traceback else None,
            where=where and shown_frame(where),
            explanation=None if event.rule else self._explanation(event),
            span=(start, end),
            count=event.count,
            remark=mask(remark or _remark(event)),
            context=shown_context(at.context),
        )

    def chain_of(self, event: Event, failure: Failure) -> tuple[Failure, ...]:
        """All exceptions of the event's traceback in the order that they were raised, if it has several."""
        chain, own = event.at.chain, event.at.traceback
        part = next((part for part in branches_of(chain) if own in part), []) if chain else []
        raised = [one for one in in_order_raised(part) if one is own or one.frames]
        if own is None or len(raised) < 2:
            return ()
        return tuple(failure if one is own else _member(failure, one, raised, own) for one in raised)

    def subject(self, event: Event, values: Mapping[str, str] | None = None) -> Subject:
        at, traceback = event.at, event.at.traceback
        rows = [without_noise(row) for row in (*at.before, *at.after)]
        own = dict.fromkeys([at.text, *([traceback.text, *traceback.message.split("\n")[1:]] if traceback else [])])
        where = where_of(at)
        facts = facts_about(event, self._history)
        if traceback and traceback.frames:
            facts["innermost"] = traceback.frames[-1].place
        facts = {name: mask(value) if type(value) is str else value for name, value in facts.items()}
        return Subject(
            message=mask("\n".join([*own, *rows[len(at.before) :][:4]])),
            elsewhere=mask("\n".join(rows)) + "\n" + self._other_errors,
            values={**facts, **shown_values(dict(at.values if values is None else values), at)},
            exception=shown_exception(traceback) if traceback else None,
            where=where and shown_frame(where),
        )

    @cached_property
    def _other_errors(self) -> str:
        events = [event for event in self._history.events if event.outlived != Outlived.EARLIER_ATTEMPT]
        return mask("\n".join(dict.fromkeys(shortened(event.at.text, _OTHERS_WIDTH) for event in events[-_OTHERS:])))

    def _explanation(self, event: Event) -> Explanation | None:
        found = event.at.traceback and best_explanation(self._plain_bugs, event.at.traceback)
        if not found:
            return None
        entry = found[0].entry
        subject = self.subject(event, found[1].values) if has_formulas(entry) else None
        return Explanation(entry.id, entry.title, entry.summary, entry.sections.get(FIX, ""), _subject=subject)


def _member(root: Failure, traceback: Traceback, raised: list[Traceback], own: Traceback) -> Failure:
    if raised.index(traceback) < raised.index(own):
        remark = "this was being handled"
    elif traceback is raised[-1] and traceback.link == "during":
        remark = "this ended the job, while the error above was being handled"
    else:
        remark = "raised again as this"
    where = traceback.where
    text, exception = shown(traceback.text)[0], shown_exception(traceback)
    plain = Failure(root.source, traceback.number, text, root.rank, root.host, remark=remark)
    return replace(plain, exception=exception, where=where and shown_frame(where))


def _remark(event: Event) -> str:
    chain = event.at.chain
    if chain is None:
        return (
            "the log ends by repeating this" if event.severity == Severity.WORDS and is_waiting(event.at.text) else ""
        )
    if chain.fate == "test":
        return f"in {chain.name}"
    wrappers = (_WORKER.search(one.text) for one in chain.tracebacks if one is not event.at.traceback)
    if worker := next(filter(None, wrappers), None):
        return f"raised again by {worker[1]}{worker[2] or ''}"
    return "in a thread or a worker" if chain.fate == "background" else ""
