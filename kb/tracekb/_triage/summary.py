"""The morning report as text for a terminal and as Markdown for a chat."""

from collections.abc import Iterator

from tracekb._diagnosis.comment import fenced, inert_prose
from tracekb._diagnosis.failure import Frame
from tracekb._text.printable import plain
from tracekb._text.terminal import dim, heading, prose
from tracekb._triage.groups import Group, Report

MAX_HOSTS = 4
TITLE_WIDTH = 140
# A chat message has room for about this many groups.
MAX_IN_CHAT = 10

OTHER_RELEASE = "The baseline's fingerprints are of another release, so only named failures were compared."
_INDENT = " " * 16
_TOTALS = {
    "failed": "failed",
    "finished": "finished",
    "stopped": "stop with no error and no finish",
    "silent": "printed nothing",
    "unread": "could not be read",
}


def totals_of(report: Report) -> str:
    totals = report["totals"]
    parts = ", ".join(f"{totals[key]} {words}" for key, words in _TOTALS.items() if totals[key])
    return f"{totals['jobs']} job{'s' * (totals['jobs'] != 1)}: {parts}"


def failures_in(report: Report) -> list[Group]:
    return [group for group in report["groups"] if group["ending"] == "failed"]


def name_of(group: Group) -> str:
    """The real message, unless the title says more: `AssertionError at: assert n > 0`."""
    title: str = group["message"] if group["id"] and group["message"] else group["title"]
    return title if len(title) <= TITLE_WIDTH else title[:TITLE_WIDTH] + "…"


def entry_of(group: Group) -> str:
    return str(group["id"] or group["explanation"] or "no entry")


def details_of(group: Group) -> Iterator[tuple[str, str]]:
    """A label and a text for each thing that is known of a failure."""
    if group["where"]:
        others = group["places"] - 1
        yield (
            "where",
            Frame(**group["where"]).place + (f", and {others} other place{'s' * (others > 1)}" if others else ""),
        )
    if host := group["main_host"]:
        yield "hosts", f"{group['hosts'][host]} of {group['count']} on {host}: check that host"
    elif hosts := list(group["hosts"].items()):
        more = f" and {len(hosts) - MAX_HOSTS} more" if len(hosts) > MAX_HOSTS else ""
        yield "hosts", ", ".join(f"{name} ({count})" for name, count in hosts[:MAX_HOSTS]) + more
    if group["first_seen"]:
        yield (
            "when",
            " to ".join(dict.fromkeys(group[key][:16].replace("T", " ") for key in ("first_seen", "last_seen"))),
        )
    if others := sum(step != group["step"]["text"] for step in group["steps"]):
        yield "differs", f"{others} of the {group['count']} have a step of their own, which `tracekb match` gives"
    if group["owner"]:
        yield "ask", group["owner"]
    if group["action"] != "fix":
        yield "action", group["action"].replace("_", " ")
    yield "example", group["example"]
    yield from (("not read", warning) for warning in group["warnings"][:1])


def as_text(report: Report) -> Iterator[str]:
    yield heading(totals_of(report))
    for group in failures_in(report):
        tag = f"[{entry_of(group)}]"
        yield from ("", f"{group['count']:5}  {'NEW  ' * bool(group.get('new'))}{heading(name_of(group))}  {dim(tag)}")
        for label, markdown in (("why", group["reason"]), ("do", group["step"]["text"])):
            for at, line in enumerate(prose(markdown, _INDENT)):
                yield line if at else f"       {dim(f'{label:9}')}{line.lstrip()}"
        yield from [_INDENT + plain(command)] if (command := group["step"]["command"]) else ()
        yield from (f"       {dim(f'{label:9}')}{plain(text)}" for label, text in details_of(group))
    if quiet := [group for group in report["groups"] if group["ending"] != "failed"]:
        yield ""
        yield from (f"{group['count']:5}  {plain(group['title'])}  {dim(group['jobs'][0])}" for group in quiet)
    if report.get("gone"):
        yield from ("", heading("Gone since the baseline"))
        yield from (f"{group['count']:5}  {plain(name_of(group))}" for group in report["gone"])
    if report.get("baseline_is_comparable") is False:
        yield from ("", OTHER_RELEASE)


def as_markdown(report: Report) -> str:
    """All that came from a log stands in code that it cannot close."""
    failures = failures_in(report)
    blocks = [f"**{totals_of(report)}.**"]
    for group in failures[:MAX_IN_CHAT]:
        title = f"{group['count']} × {'NEW ' * bool(group.get('new'))}{name_of(group)}"
        details = (f"  {label}: {text}" for label, text in details_of(group))
        blocks += [fenced([f"{title} [{entry_of(group)}]", *details]), f"Do this: {inert_prose(group['step']['text'])}"]
        blocks += [fenced([command], "sh")] if (command := group["step"]["command"]) else []
    if rest := failures[MAX_IN_CHAT:]:
        new = sum(bool(group.get("new")) for group in rest)
        jobs = sum(group["count"] for group in rest)
        blocks.append(f"And {len(rest)} rarer failures, in {jobs} jobs." + f" {new} of them are new." * bool(new))
    if report.get("gone"):
        blocks += ["Gone since the baseline:", fenced([name_of(group) for group in report["gone"][:MAX_IN_CHAT]])]
    if report.get("baseline_is_comparable") is False:
        blocks.append(OTHER_RELEASE)
    return "\n\n".join(blocks) + "\n"
