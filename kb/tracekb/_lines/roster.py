"""What a log says of its ranks apart from their own lines: which there are, how they exited, how far they had come."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tracekb._logs.window import Window
from tracekb._text.patterns import NamedPattern, regex

_REACH = 400
_NEXT_LINE = r"[^\n]*\n[^\n]{0,120}?"
# Each is sought in the lines around the places where the row's name stands.
EXITS = (
    NamedPattern(
        "(local_rank",
        rf"(?:host +: (?P<host>[\w.-]+){_NEXT_LINE})?rank +: (?P<rank>\d{{1,6}}) \(local_rank"
        rf"(?:{_NEXT_LINE}exitcode +: (?P<code>-?\d{{1,10}}))?",
        "  host      : gpu-7\n  rank      : 3 (local_rank: 3)\n  exitcode  : -9 (pid: 41)",
    ),
    NamedPattern(
        "Process name: [[",
        rf"Process name: \[\[\d+,\d+\],(?P<rank>\d{{1,6}})\]{_NEXT_LINE}Exit code: +(?P<code>\d{{1,10}})",
        "  Process name: [[4100,1],3]\n  Exit code:    1",
    ),
    NamedPattern(
        "noticed that process",
        r"process rank (?P<rank>\d{1,6}) with PID \d+ on node (?P<host>[\w.-]+) exited on\s+signal (?P<signal>\d\d?)",
        "mpirun noticed that process rank 3 with PID 0 on node gpu-7 exited on signal 9 (Killed).",
    ),
)
_EXITS = [(row.name.encode(), regex(row.pattern.encode())) for row in EXITS]
# [PG ID 0 PG GUID 0 Rank 3] ... last enqueued work: 20589, last completed work: 20584
_ENQUEUED = regex(
    rb"\[(?:PG (?:ID )?(?P<group>\d+)[^\]\n]{0,80} )?Rank (?P<rank>\d{1,6})\][^\n]{0,400}?"
    rb"[Ll]ast enqueued (?:NCCL )?work: (?P<work>\d{1,18})"
)


class Exit(NamedTuple):
    """How a launcher saw a rank end. `code` is negative for a signal."""

    row: int
    code: int
    host: str | None


@dataclass(slots=True)
class Roster:
    """`exits` is by rank. `enqueued` has the number of each rank's last collective, by process group."""

    exits: dict[int, Exit] = field(default_factory=dict)
    enqueued: dict[bytes, dict[int, int]] = field(default_factory=dict)

    def extend(self, later: "Roster") -> None:
        self.exits |= later.exits
        for group, works in later.enqueued.items():
            self.enqueued.setdefault(group, {}).update(works)


def roster_in(window: Window) -> Roster:
    roster = Roster()
    for hint, pattern in _EXITS:
        row = at = 0
        for found in _near(hint, pattern, window.data) if hint in window.distinct else ():
            row, at = row + window.data.count(b"\n", at, found.start()), found.start()
            fields = {name: value.decode() for name, value in found.groupdict().items() if value}
            code = -int(fields["signal"]) if "signal" in fields else int(fields.get("code", 1))
            roster.exits[int(fields["rank"])] = Exit(window.position(row), code, fields.get("host"))
    for status in _ENQUEUED.finditer(window.data) if b"ast enqueued" in window.distinct else ():
        roster.enqueued.setdefault(status["group"] or b"", {})[int(status["rank"])] = int(status["work"])
    return roster


def _near(hint: bytes, pattern: re.Pattern[bytes], data: bytes) -> Iterator[re.Match[bytes]]:
    for place in re.finditer(re.escape(hint), data):
        line_before = data.rfind(b"\n", 0, max(0, data.rfind(b"\n", 0, place.start()))) + 1
        if found := pattern.search(data, max(line_before, place.start() - _REACH), place.end() + _REACH):
            yield found
