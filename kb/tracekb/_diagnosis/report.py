"""A diagnosis as text for a person."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from tracekb._diagnosis.wording import place_in_log, process_table, short_answer_of
from tracekb._text.printable import plain
from tracekb._text.terminal import dim, heading, prose

if TYPE_CHECKING:
    from tracekb._diagnosis.failure import Explanation, Failure
    from tracekb._diagnosis.model import Diagnosis, Evidence, Match

MAX_LINES = 3
MAX_MESSAGE_LINES = 8
_COLOURS = {"cause": "red", "symptom": "yellow", "unknown": "yellow", "harmless": "green", "no_error": "green"}


def report(diagnosis: Diagnosis, explain: bool = False, whole: bool = False) -> Iterator[str]:
    """The lines to print: the error and its place, the reason and the step. `whole` adds all else that is known."""
    answer = short_answer_of(diagnosis)
    if answer.headline:
        yield click.style(plain(answer.headline), fg=_COLOURS[diagnosis.verdict], bold=True)
    if answer.error:
        yield from _error(answer.error, MAX_MESSAGE_LINES if whole else MAX_LINES - 1)
    for other in () if whole else diagnosis.others[:MAX_LINES]:
        yield f"  {dim('also')} {plain(other.text[:100])}  {dim(_where(other, brief=True))}"
    tag = f" [{answer.entry}]" if answer.entry else ""
    if reason := (f"{answer.label}{tag}: " if answer.label else "") + answer.reason:
        yield from ("", *prose(reason, indent=""))
    if answer.step:
        yield from ("", heading("Do this"), *prose(answer.step))
        yield from [f"  {click.style(plain(answer.command), fg='cyan')}"] if answer.command else ()
    yield from [f"  {heading('Ask')}: {plain(answer.owner)}"] if answer.owner else ()
    yield from _listed("Processes", process_table(diagnosis, whole))
    yield from _sections({"Checked": "\n\n".join(diagnosis.facts)})
    yield from _listed("Not read in full", diagnosis.warnings)
    if whole:
        yield from _the_long_answer(diagnosis)
    elif diagnosis.matches or diagnosis.unexplained[1:] or diagnosis.outlived or answer.entry:
        yield from ("", dim(f"More: {f'tracekb show {answer.entry}, or ' if answer.entry else ''}match --all"))
    if explain:
        order = [f"{at}. {one.id} (score {one.score:g}): {one.reason}" for at, one in enumerate(diagnosis.matches, 1)]
        yield from _listed("Why this order", order)


def plain_report(diagnosis: Diagnosis) -> str:
    return click.unstyle("\n".join(report(diagnosis)))


def _listed(title: str, lines: Sequence[str]) -> Iterator[str]:
    if lines:
        yield from ("", heading(title), *(f"  {plain(line)}" for line in lines))


def _error(failure: Failure, more_lines: int) -> Iterator[str]:
    yield _marked(failure)
    yield from (f"    {plain(line)}" for line in failure.details[:more_lines])
    yield f"  {heading(failure.where.place) + '  ' if failure.where else ''}{dim(f'({_where(failure)})')}"
    if failure.where and failure.where.code:
        yield f"    {plain(failure.where.code)}"


def _where(failure: Failure, brief: bool = False) -> str:
    return ", ".join(filter(None, (place_in_log(failure, brief), failure.remark)))


def _marked(item: Evidence | Failure) -> str:
    text, (start, end) = plain(item.text), item.span
    return f"{text[:start]}{click.style(text[start:end], fg='red', bold=True) if end else ''}{text[end:]}"


def _name(match: Match | Explanation) -> str:
    return f"{heading(match.title)}  {dim(f'[{match.id}]')}"


def _the_long_answer(diagnosis: Diagnosis) -> Iterator[str]:
    shown, lead = diagnosis.root or diagnosis.earlier_run, diagnosis.lead
    for other in diagnosis.others:
        named = next((match for match in diagnosis.matches if match.id == other.entry), None)
        yield from ("", *([_name(named)] if named else ()), *_error(other, MAX_MESSAGE_LINES))
    if shown and (bug := shown.explanation):
        yield from ("", _name(bug), *prose(bug.summary))
        yield from _sections({"In this log": "\n\n".join(bug.notes), "What to check": bug.fix})
    if lead:
        yield from _in_full(lead, shown)
    yield from _the_rest(diagnosis)


def _in_full(match: Match, shown: Failure | None) -> Iterator[str]:
    # The root has the advice. Of what only follows from it, a sentence is enough.
    only_follows = match.role == "symptom" and shown is not None and shown.entry != match.id
    yield from ("", f"{heading('Follow-on error')}: " * only_follows + _name(match), *prose(match.summary))
    for one in [one for one in match.evidence if not shown or one.text.strip() not in shown.full_text][:MAX_LINES]:
        yield f"    {_marked(one)}  {dim(place_in_log(one))}"
    yield from _sections({"In this log": "\n\n".join(match.notes)})
    if not only_follows:
        yield from _sections({"Confirm it": "" if match.role == "harmless" else match.confirm, "Fix": match.fix})


def _sections(texts: dict[str, str]) -> Iterator[str]:
    for title, text in texts.items():
        if text:
            yield from ("", heading(title), *prose(text))


def _the_rest(diagnosis: Diagnosis) -> Iterator[str]:
    named = {other.entry for other in diagnosis.others}
    lines = [_in_a_line(match) for match in diagnosis.matches if match is not diagnosis.lead and match.id not in named]
    for label, errors in (("unknown", diagnosis.further_errors), ("outlived", diagnosis.outlived)):
        lines += [
            f"  {label:9}{plain(error.text[:100])}  {dim(place_in_log(error, brief=True))}"
            for error in errors
            if not diagnosis.shows(error)
        ]
    if lines:
        yield from ("", heading("Also in this log"), *lines)


def _in_a_line(match: Match) -> str:
    role = "outlived" if match.survived else match.role
    return f"  {role:9}{plain(match.title)}  {dim(f'[{match.id}] {place_in_log(match.evidence[0], brief=True)}')}"
