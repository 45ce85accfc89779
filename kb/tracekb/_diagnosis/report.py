"""A diagnosis as text for a person."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from tracekb._text.printable import plain
from tracekb._text.terminal import dim, heading, prose

if TYPE_CHECKING:
    from tracekb._diagnosis.failure import Failure
    from tracekb._diagnosis.model import Diagnosis, Evidence, Match, Unexplained

MAX_LINES = 3
MAX_MESSAGE_LINES = 8
_COLOURS = {"cause": "red", "symptom": "yellow", "unknown": "yellow", "harmless": "green", "no_error": "green"}


def report(diagnosis: Diagnosis, explain: bool = False, whole: bool = False) -> Iterator[str]:
    """The lines to print: the answer, its place and its proof, what to do, then everything else in a line each."""
    shown, lead = diagnosis.root or diagnosis.earlier_run, diagnosis.lead
    headline = click.style(plain(diagnosis.headline), fg=_COLOURS[diagnosis.verdict], bold=True)
    is_named = diagnosis.verdict == "cause" and not diagnosis.independent
    yield f"{headline}: {_name(lead)}" if lead and is_named else headline
    if shown:
        yield from _failure(shown)
        yield from _more_evidence(shown, lead if is_named else None)
    if diagnosis.notice:
        yield from prose(diagnosis.notice)
    for other in diagnosis.others:
        named = next((match for match in diagnosis.matches if match.id == other.entry), None)
        yield from ("", *([f"  {_name(named)}"] if named else ()), *_failure(other))
    if shown and (explanation := shown.explanation):
        yield from ("", f"{heading(explanation.title)}  {dim(f'[{explanation.id}]')}", *prose(explanation.summary))
        yield from _sections({"In this log": "\n\n".join(explanation.notes), "What to check": explanation.fix})
    elif diagnosis.verdict == "unknown" and shown and not diagnosis.notice:
        yield from ("", f"No entry explains this error. Start at {'your line' if shown.where else 'the line'} above.")
    if lead:
        yield from _in_full(lead, diagnosis, is_named, shown)
    yield from _the_rest(diagnosis)
    if diagnosis.warnings:
        yield from ("", heading("Not read in full"), *(f"  {plain(warning)}" for warning in diagnosis.warnings))
    if explain and diagnosis.matches:
        yield from ("", heading("Why this order"))
        for number, match in enumerate(diagnosis.matches, 1):
            yield plain(f"  {number}. {match.id} (score {match.score:g}): {match.reason}")


def plain_report(diagnosis: Diagnosis) -> str:
    return click.unstyle("\n".join(report(diagnosis)))


def _name(match: Match) -> str:
    return f"{heading(match.title)}  {dim(f'[{match.id}]')}"


def _failure(failure: Failure) -> Iterator[str]:
    if where := failure.where:
        yield f"  {heading(where.place)}"
        yield from [f"    {plain(where.code)}"] if where.code else ()
    yield from _line(failure, failure.span, failure.remark)
    yield from (f"    {plain(line)}" for line in failure.details[:MAX_MESSAGE_LINES])


def _line(item: Evidence | Failure, span: tuple[int, int], remark: str = "") -> Iterator[str]:
    text, (start, end) = plain(item.text), span
    yield f"  {dim(', '.join(filter(None, (_place(item), remark))))}"
    yield f"    {text[:start]}{click.style(text[start:end], fg='red', bold=True) if end else ''}{text[end:]}"


def _more_evidence(shown: Failure, lead: Match | None) -> Iterator[str]:
    further = [one for one in (lead.evidence if lead else ()) if one.text.strip() not in shown.full_text]
    for evidence in further[: MAX_LINES - 1]:
        yield from _line(evidence, evidence.span)


def _in_full(match: Match, diagnosis: Diagnosis, is_named: bool, shown: Failure | None) -> Iterator[str]:
    is_shown = shown is not None and shown.entry == match.id
    if not is_named:
        label = (
            "Harmless notice"
            if match.role == "harmless"
            else "Follow-on error"
            if diagnosis.verdict == "symptom"
            else ""
        )
        yield from ("", f"{heading(label)}: {_name(match)}" if label else _name(match))
        yield from () if is_shown else _line(match.evidence[0], match.evidence[0].span)
    if is_named or is_shown or match.role == "harmless":
        yield from ("", *prose(match.summary))
        confirm = "" if match.role == "harmless" else match.confirm
        yield from _sections({"In this log": "\n\n".join(match.notes), "Confirm it": confirm, "Fix": match.fix})
    else:
        # The root has the advice. Of what only follows from it, a sentence is enough.
        yield from prose("\n\n".join((match.summary, *match.notes)))
    if match.owner:
        yield from ("", f"{heading('Ask')}: {plain(match.owner)}")


def _sections(texts: dict[str, str]) -> Iterator[str]:
    for title, text in texts.items():
        if text:
            yield from ("", heading(title), *prose(text))


def _the_rest(diagnosis: Diagnosis) -> Iterator[str]:
    named = {other.entry for other in diagnosis.others}
    lines = [_in_a_line(match) for match in diagnosis.matches if match is not diagnosis.lead and match.id not in named]
    for label, errors in (("unknown", diagnosis.further_errors), ("outlived", diagnosis.outlived)):
        errors = tuple(error for error in errors if not diagnosis.shows(error))
        lines += [
            f"  {label:9}{plain(error.text[:100])}  {dim(_place(error, brief=True))}" for error in errors[:MAX_LINES]
        ]
    if lines:
        yield from ("", heading("Also in this log"), *lines)


def _in_a_line(match: Match) -> str:
    role = "outlived" if match.survived else match.role
    return f"  {role:9}{plain(match.title)}  {dim(f'[{match.id}] {_place(match.evidence[0], brief=True)}')}"


def _place(item: Evidence | Unexplained | Failure, brief: bool = False) -> str:
    if item.line is None:
        return "not from the log"
    parts = [f"line {item.line}" if item.source is None else f"{item.source}:{item.line}"]
    if not brief:
        parts += [f"rank {item.rank}"] * (item.rank is not None) + [f"host {item.host}"] * (item.host is not None)
        parts += [f"{item.count} times"] * (item.count > 1)
    return ", ".join(parts)
