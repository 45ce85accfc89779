"""A diagnosis as a short Markdown comment that a bot can post."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING
from urllib.parse import quote

from tracekb._diagnosis.wording import place_in_log, process_table, short_answer_of
from tracekb._text.markup import LINK, entry_link
from tracekb._text.patterns import regex
from tracekb._text.printable import plain

if TYPE_CHECKING:
    from tracekb._diagnosis.failure import Explanation, Failure
    from tracekb._diagnosis.model import Diagnosis, Evidence, Match, Unexplained

MAX_LINES = 3
MAX_MESSAGE_LINES = 8

# Code, which Markdown leaves alone; or a character that would start a tag or a mention.
_ACTIVE = regex(r"(?s)((`+).*?\2)|([<@])")
_SPECIAL = regex(r"[\\`*_\[\]#|&~]")
# Slack reads <!channel> and <@user> even in code, and bots find their comment by its <!-- marker.
_CHAT_MARKUP = regex(r"<(?=[!@#])")
# Where a bare address becomes a link. A title may have been drafted from a log.
_AUTOLINK = regex(r"(?i)(?<=:)(?=//)|(?<=www)(?=\.)")


def comment(diagnosis: Diagnosis, base_url: str | None, whole: bool = False) -> str:
    """Log text stands only in code that it cannot close. `whole` adds the notes, every fix and the other errors."""
    blocks = [f"<!-- tracekb:{diagnosis.fingerprint} -->", *_the_short_answer(diagnosis, base_url, whole)]
    return "\n\n".join(blocks + _the_rest(diagnosis, base_url) * whole) + "\n"


def in_a_notebook(diagnosis: Diagnosis) -> str:
    """The short answer, with the rest in a fold."""
    rest = "\n\n".join(_the_rest(diagnosis, None))
    return comment(diagnosis, None) + (f"\n<details><summary>More</summary>\n\n{rest}\n\n</details>\n" if rest else "")


def _the_short_answer(diagnosis: Diagnosis, base_url: str | None, whole: bool) -> list[str]:
    answer = short_answer_of(diagnosis)
    blocks = [f"**{_title('', answer.headline, None)}**"] if answer.headline else []
    if answer.error:
        also = (f"also: {other.text[:100]}" for other in diagnosis.others[: 0 if whole else MAX_LINES])
        blocks += [fenced([*_failure(answer.error, MAX_MESSAGE_LINES if whole else MAX_LINES - 1), *also])]
    entry = f" ({_entry(answer.entry, base_url)})" if answer.entry else ""
    # Only these labels are ours. Any other holds the exception's name, which came from the log.
    label = "Explanation" if answer.error and answer.error.explanation else answer.label if answer.entry else ""
    if reason := (f"**{label}**{entry}: " if label else "") + inert_prose(answer.reason, base_url):
        blocks += [reason]
    blocks += [f"**Do this:** {inert_prose(answer.step, base_url)}"] if answer.step else []
    blocks += [fenced([answer.command], "sh")] if answer.command else []
    blocks += [f"Ask: {_title('', answer.owner, None)}"] if answer.owner else []
    blocks += ["Checked: " + inert_prose(" ".join(diagnosis.facts))] if diagnosis.facts else []
    listings = {"Processes": process_table(diagnosis, whole), "Not read in full": diagnosis.warnings}
    return blocks + [block for title, lines in listings.items() if lines for block in (f"{title}:", fenced(lines))]


def _the_rest(diagnosis: Diagnosis, base_url: str | None) -> list[str]:
    shown, lead = diagnosis.root or diagnosis.earlier_run, diagnosis.lead
    blocks = [fenced(_failure(other, MAX_MESSAGE_LINES)) for other in diagnosis.others]
    if shown and (bug := shown.explanation):
        blocks += _in_full(bug, bug.fix, base_url)
    if lead:
        only_follows = lead.role == "symptom" and shown is not None and shown.entry != lead.id
        blocks += _in_full(lead, "" if only_follows else lead.fix, base_url)
        further = [_line(one) for one in lead.evidence if not shown or one.text.strip() not in shown.full_text]
        blocks += [fenced(further[:MAX_LINES])] if further else []
    if others := [match for match in diagnosis.matches if match is not lead]:
        blocks += ["Also in the log: " + ", ".join(map(_aside, others)) + "."]
    if earlier := [error for error in diagnosis.further_errors if error.before_cause][:1]:
        blocks += ["An earlier exception, which no entry explains:", fenced(map(_line, earlier))]
    return blocks


def _in_full(entry: Match | Explanation, fix: str, base_url: str | None) -> list[str]:
    blocks = [f"**{_title(entry.id, entry.title, base_url)}.** {inert_prose(entry.summary, base_url)}"]
    blocks += [f"**In this log:** {inert_prose(note, base_url)}" for note in entry.notes]
    return blocks + (["**Fix:**", inert_prose(fix, base_url)] if fix else [])


def _entry(id_: str, base_url: str | None) -> str:
    return f"[`{id_}`]({_address(id_, base_url)})" if base_url else f"`{id_}`"


def _aside(match: Match) -> str:
    return f"`{match.id}` ({'outlived' if match.survived else match.role})"


def _title(id_: str, title: str, base_url: str | None) -> str:
    text = _inert(_SPECIAL.sub(r"\\\g<0>", _AUTOLINK.sub("\u200b", title.replace("`", ""))))
    return f"[{text}]({_address(id_, base_url)})" if base_url else text


def _address(id_: str, base_url: str) -> str:
    return f"{quote(base_url.rstrip('/'), safe=':/%@')}/entries/{quote(id_)}"


def inert_prose(markdown: str, base_url: str | None = None) -> str:
    """An entry's Markdown, with its links resolved and with no tag or mention."""

    def resolved(link: re.Match[str]) -> str:
        if not (entry := entry_link(link["target"])):
            return link[0]
        return f"[{link['words']}]({_address(entry.id, base_url)})" if base_url else link["words"]

    return _inert(LINK.sub(resolved, markdown))


def _inert(markdown: str) -> str:
    def inert(found: re.Match[str]) -> str:
        return _CHAT_MARKUP.sub("< ", found[1]) if found[1] else {"<": "&lt;", "@": "@\u200b"}[found[3]]

    return _ACTIVE.sub(inert, markdown)


def _failure(failure: Failure, more_lines: int) -> list[str]:
    where = failure.where
    place = ", ".join(filter(None, (place_in_log(failure), failure.remark)))
    lines = [failure.text, *failure.details[:more_lines], f"  {where.place + '  ' if where else ''}({place})"]
    return lines + ([f"    {where.code}"] if where and where.code else [])


def _line(item: Evidence | Unexplained) -> str:
    return f"{item.text}  ({place_in_log(item)})"


def fenced(lines: Iterable[str], language: str = "text") -> str:
    return f"```{language}\n" + "\n".join(map(_inert_line, lines)) + "\n```"


def _inert_line(line: str) -> str:
    """A line of a log, fit to stand in a fence."""
    # Chat programs close a fence at any three backticks.
    line = re.sub(r"`{3,}", lambda run: "'" * len(run[0]), line)
    return plain(_CHAT_MARKUP.sub("< ", line))
