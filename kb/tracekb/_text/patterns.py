"""How regular expressions are written: compiled on first use, and the long ones as rows of a table."""

import re
from collections.abc import Iterable
from typing import Any, AnyStr, NamedTuple, cast


class NamedPattern(NamedTuple):
    """One row of a table of patterns. A test runs each row on its `example`."""

    name: str
    pattern: str
    example: str


class _Uncompiled:
    def __init__(self, pattern: Any, flags: int) -> None:
        self._source = pattern, flags

    def __getattr__(self, name: str) -> Any:
        """Runs once for each method, which is then an attribute and costs nothing more."""
        found = getattr(re.compile(*self._source), name)
        setattr(self, name, found)
        return found


def regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """`re.compile` for a module's constants. Compiling all of them would take longer than diagnosing a paste."""
    return cast(re.Pattern[AnyStr], _Uncompiled(pattern, flags))


def any_of(table: Iterable[NamedPattern]) -> re.Pattern[str]:
    return regex("|".join(row.pattern for row in table))


MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
