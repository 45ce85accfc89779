"""The morning report as one page that needs nothing else: no script, no font and no request."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined

from tracekb._text.markup import LINK
from tracekb._triage import summary
from tracekb._triage.groups import Report

# The commonest failures get a colour each, and the rest share one more.
COLOURS = 6
MAX_BARS = 12
MAX_COLUMNS = 36
MAX_JOBS_LISTED = 50

_STEPS = {
    "minute": timedelta(minutes=1), "10 minutes": timedelta(minutes=10), "hour": timedelta(hours=1),
    "6 hours": timedelta(hours=6), "day": timedelta(days=1), "week": timedelta(weeks=1), "30 days": timedelta(days=30),
    "91 days": timedelta(days=91), "365 days": timedelta(days=365), "ten years": timedelta(days=3652),
    "three centuries": timedelta(days=109_572),
}  # fmt: skip


class Bar(NamedTuple):
    """`parts` are a colour's number and its length, in per cent of the longest bar."""

    label: str
    total: int
    parts: list[tuple[int, float]]


def as_html(report: Report) -> str:
    failures = summary.failures_in(report)
    colours = [min(at, COLOURS) for at in range(len(failures))]
    hosts: dict[str, Counter[int]] = defaultdict(Counter)
    times: list[tuple[datetime, int]] = []
    for group, colour in zip(failures, colours, strict=True):
        for host, count in group["hosts"].items():
            hosts[host][colour] += count
        times += [(datetime.fromisoformat(time), colour) for time in group["times"] if time]
    ends = [datetime.fromisoformat(time) for group in report["groups"] for time in group["times"] if time]
    step, columns = _over_time(times, ends)
    by_count = ((group["title"], Counter({at: group["count"]})) for group, at in zip(failures, colours, strict=True))
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8")).render(
        report=report,
        summary=summary,
        failures=list(zip(failures, colours, strict=True)),
        by_count=_bars(by_count)[:MAX_BARS],
        by_host=_bars(sorted(hosts.items(), key=lambda host: -host[1].total()))[:MAX_BARS],
        step=step,
        over_time=_bars(columns),
        max_jobs=MAX_JOBS_LISTED,
        host_count=len(hosts),
        parts_of=_parts_of,
    )


def _parts_of(markdown: str) -> list[str]:
    """A step's words and its code, by turns. The page escapes both, and keeps no link."""
    return LINK.sub(r"\g<words>", re.sub(r"```\w*", "`", markdown)).split("`")


def _bars(counts: Iterable[tuple[str, Mapping[int, int]]]) -> list[Bar]:
    rows = [(label, sum(parts.values()), sorted(parts.items())) for label, parts in counts]
    longest = max((total for _, total, _ in rows), default=1)
    return [Bar(label, total, [(at, round(100 * n / longest, 1)) for at, n in parts]) for label, total, parts in rows]


def _over_time(times: list[tuple[datetime, int]], ends: list[datetime]) -> tuple[str, list[tuple[str, Counter[int]]]]:
    """The axis spans the `ends` of all jobs, so that a burst of failures shows as one."""
    if not times:
        return "", []
    first, last = min(ends), max(ends)
    name, step = next((name, step) for name, step in _STEPS.items() if (last - first) / step < MAX_COLUMNS)
    start = first - (first - datetime.min) % min(step, timedelta(days=1))
    columns: list[Counter[int]] = [Counter() for _ in range((last - start) // step + 1)]
    for time, colour in times:
        columns[(time - start) // step][colour] += 1
    width = len("2025-03-09") if step >= timedelta(days=1) else len("2025-03-09 12:00")
    return name, [((start + at * step).isoformat(" ")[:width], column) for at, column in enumerate(columns)]
