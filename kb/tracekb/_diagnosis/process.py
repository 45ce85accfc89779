"""How a job's processes ended."""

from dataclasses import dataclass
from typing import Any, Literal

from tracekb._diagnosis.failure import Frame

Ending = Literal["finished", "died", "killed", "waiting", "cut_off"]


@dataclass(frozen=True, slots=True)
class Process:
    """One process, or `count` of them that ended alike.

    `where` is the innermost frame in the user's own code. `source` and `line` are the place of its error in the logs,
    and `text` is that error's line, which is not in the JSON.
    """

    ending: Ending
    count: int = 1
    ranks: tuple[int, ...] = ()
    hosts: tuple[str, ...] = ()
    name: str | None = None
    last_step: int | None = None
    where: Frame | None = None
    source: str | None = None
    line: int | None = None
    text: str = ""

    def to_dict(self) -> dict[str, Any]:
        return {
            "count": self.count,
            "ranks": list(self.ranks),
            "hosts": list(self.hosts),
            "name": self.name,
            "ending": self.ending,
            "last_step": self.last_step,
            "where": self.where and self.where.to_dict(),
            "source": self.source,
            "line": self.line,
        }
