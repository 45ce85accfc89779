"""A diagnosis as a short Markdown comment that a bot can post."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING
from urllib.parse import quote

from tracekb._text.excerpts import first_item
from tracekb._text.markup import LINK, entry_link
from tracekb._text.printable import plain

if TYPE_CHECKING:
    from tracekb._diagnosis.failure import Failure
    from tracekb._diagnosis.model import Diagnosis, Evidence, Match, Unexplained

MAX_LINES = 3
MAX_MESSAGE_LINES = 8

# Code, which Markdown leaves alone; or a character that would start a tag or a mention.
_ACTIVE = re.compile(r"(?s)((`+).*?\2)|([<@])")
_SPECIAL = re.compile(r"[\\`*_\[\]#|&~]")
# Where a bare address becomes a link. A title may have been drafted from a log.
_AUTOLINK = re.compile(r"(?i)(?<=:)(?=//)|(?<=www)(?=\.)")


def comment(diagnosis: Diagnosis, base_url: str | None, whole: bool = False) -> str:
    """Log text stands only in code that it cannot close. Unless `whole` is set, only the first fix is given."""
    shown, lead = diagnosis.root or diagnosis.earlier_run, diagnosis.lead
    is_named = diagnosis.verdict == "cause" and not diagnosis.independent
    headline = _title("", diagnosis.headline, None)
    blocks = [f"<!-- tracekb:{diagnosis.fingerprint} -->"]
    if lead and is_named:
        blocks += [f"**{headline}: {_title(lead.id, lead.title, base_url)}** (`{lead.id}`)"]
    else:
        blocks += [f"**{headline}.**"]
    if shown:
        further = [
            one for one in (lead.evidence if lead and is_named else ()) if one.text.strip() not in shown.full_text
        ]
        blocks += [_fenced([*_failure(shown), *map(_line, further[: MAX_LINES - 1])])]
    blocks += [diagnosis.notice] if diagnosis.notice else []
    blocks += [_fenced(_failure(other)) for other in diagnosis.others]
    if shown and (explanation := shown.explanation):
        blocks += [
            f"**{_title(explanation.id, explanation.title, base_url)}.** {_prose(explanation.summary, base_url)}"
        ]
        blocks += _advice(explanation.notes, explanation.fix, base_url, whole)
    elif diagnosis.verdict == "unknown" and not diagnosis.notice:
        blocks += ["No entry explains this error."]
    if lead:
        is_answer = is_named or lead.role == "harmless" or (shown is not None and shown.entry == lead.id)
        if not is_named:
            label = (
                "Harmless notice"
                if lead.role == "harmless"
                else "Follow-on error"
                if lead.role == "symptom"
                else "Cause"
            )
            blocks += [f"{label}: {_title(lead.id, lead.title, base_url)} (`{lead.id}`)"]
            blocks += [] if shown and shown.entry == lead.id else [_fenced([_line(lead.evidence[0])])]
        blocks += [_prose(lead.summary, base_url), *_advice(lead.notes, lead.fix if is_answer else "", base_url, whole)]
        blocks += [f"Ask: {_title('', lead.owner, None)}"] if lead.owner else []
    if others := [match for match in diagnosis.matches if match is not lead]:
        blocks += ["Also in the log: " + ", ".join(map(_aside, others)) + "."]
    if earlier := [error for error in diagnosis.further_errors if error.before_cause][:1]:
        blocks += ["An earlier exception, which no entry explains:", _fenced(map(_line, earlier))]
    if diagnosis.warnings:
        blocks += ["Not read in full:", _fenced(diagnosis.warnings)]
    return "\n\n".join(blocks) + "\n"


def _advice(notes: Iterable[str], fix: str, base_url: str | None, whole: bool) -> list[str]:
    blocks = [f"**In this log:** {_prose(note, base_url)}" for note in notes]
    if fix:
        blocks += (
            ["**Fix:**", _prose(fix, base_url)] if whole else ["**Try first:**", _prose(first_item(fix), base_url)]
        )
    return blocks


def _aside(match: Match) -> str:
    return f"`{match.id}` ({'outlived' if match.survived else match.role})"


def _title(id_: str, title: str, base_url: str | None) -> str:
    text = _inert(_SPECIAL.sub(r"\\\g<0>", _AUTOLINK.sub("\u200b", title.replace("`", ""))))
    return f"[{text}]({_address(id_, base_url)})" if base_url else text


def _address(id_: str, base_url: str) -> str:
    return f"{quote(base_url.rstrip('/'), safe=':/%@')}/entries/{quote(id_)}"


def _prose(markdown: str, base_url: str | None) -> str:
    def resolved(link: re.Match[str]) -> str:
        if not (entry := entry_link(link["target"])):
            return link[0]
        return f"[{link['words']}]({_address(entry.id, base_url)})" if base_url else link["words"]

    return _inert(LINK.sub(resolved, markdown))


def _inert(markdown: str) -> str:
    return _ACTIVE.sub(lambda found: found[1] or {"<": "&lt;", "@": "@\u200b"}[found[3]], markdown)


def _failure(failure: Failure) -> list[str]:
    where = failure.where
    place = [where.place, *([f"    {where.code}"] if where.code else ())] if where else []
    remark = [f"({failure.remark})"] if failure.remark else []
    return [*place, _line(failure), *failure.details[:MAX_MESSAGE_LINES], *remark]


def _line(item: Evidence | Failure | Unexplained) -> str:
    place = ":".join(str(part) for part in (item.source, item.line) if part is not None)
    place = f"line {place}" if item.source is None and place else place
    return f"{place + ': ' if place else ''}{item.text}{f'  (×{item.count})' if item.count > 1 else ''}"


def _fenced(lines: Iterable[str]) -> str:
    return "```text\n" + "\n".join(map(inert_line, lines)) + "\n```"


def inert_line(line: str) -> str:
    """A line of a log, fit to stand in a fence."""
    # Chat programs close a fence at any three backticks.
    line = re.sub(r"`{3,}", lambda run: "'" * len(run[0]), line)
    # Slack reads <!channel> and <@user> even in a fence, and bots find their comment by its <!-- marker.
    return plain(re.sub(r"<(?=[!@#])", "< ", line))
