"""When a line was printed, as far as the log says."""

import re
from datetime import date
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

from tracekb._logs.window import REACH_ROWS, Window
from tracekb._text.patterns import MONTH, NamedPattern, regex

DAY = 86_400
CLOCK = regex(rb"(\d\d):(\d\d):(\d\d(?:[.,]\d+)?)(?: ?([+-])(\d\d):?(\d\d)\b)?")

# What stands just before the clock. The first that fits counts.
DATES = (
    NamedPattern("ISO", r"(?P<year>\d{4})[-/](?P<month>\d\d)[-/](?P<day>\d\d)[ T_,|-]{1,2}", "2025-03-09T"),
    NamedPattern("US or European", r"\b(?P<month>\d\d)[/.-](?P<day>\d\d)[/.-](?P<year>\d{4}),? ", "03/09/2025 "),
    NamedPattern("Rich", r"\[(?P<month>\d\d)/(?P<day>\d\d)/\d\d ", "[03/09/25 "),
    NamedPattern("Spark", r"\b\d\d/(?P<month>\d\d)/(?P<day>\d\d) ", "25/03/09 "),
    NamedPattern("glog", r"\b[IWEF](?P<year>\d{4})?(?P<month>\d\d?)(?P<day>\d\d) ", "E0309 "),
    NamedPattern("syslog", rf"\b(?P<month>{MONTH}) +(?P<day>\d\d?) ", "Mar  9 "),
    NamedPattern("vLLM", r"\b(?P<month>\d\d)[-/](?P<day>\d\d) ", "03-09 "),
)
_DATES = [regex(rule.pattern + "$") for rule in DATES]
_MONTHS = re.findall(r"\w+", MONTH)
# A time further into a line than this is part of the message.
_REACH = 140
# Stands in where no line gives a year. A log that has 29 February shows that its year is a leap year.
_SOME_YEAR, _LEAP_YEAR = 2023, 2024
_HALF_A_YEAR = 183


class Moment(NamedTuple):
    """`day` is a month and its day, `clock` is in seconds since midnight, and `zone` is the offset from UTC."""

    year: int | None
    day: tuple[int, int] | None
    clock: float
    zone: int

    def since(self, other: "Moment") -> float:
        """The seconds from the other moment to this one. A year or a date that is not given is the nearest one."""
        seconds = self.clock - self.zone - other.clock + other.zone
        if self.day is None or other.day is None:
            return (seconds + DAY / 2) % DAY - DAY / 2
        year = other.year or self.year or (_LEAP_YEAR if (2, 29) in (self.day, other.day) else _SOME_YEAR)
        days = _ordinal(self.year or year, self.day) - _ordinal(other.year or year, other.day)
        if not (self.year and other.year) and abs(days) > _HALF_A_YEAR:
            days -= 365 if days > 0 else -365
        return days * DAY + seconds

    def isoformat(self) -> str | None:
        """`2025-03-09T12:00:41`, or None where the log gave no full date."""
        if self.year is None or self.day is None:
            return None
        (month, day), (minutes, second) = self.day, divmod(int(self.clock), 60)
        return f"{self.year:04}-{month:02}-{day:02}T{minutes // 60:02}:{minutes % 60:02}:{second:02}"


def moment_of(row: bytes) -> Moment | None:
    clock = CLOCK.search(row, 0, _REACH)
    # A progress bar's times are durations.
    if clock is None or b"%|" in row[: clock.start()]:
        return None
    zone = int(clock[4] + b"1") * (int(clock[5]) * 3600 + int(clock[6]) * 60) if clock[4] else 0
    seconds = int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(b",", b"."))
    return Moment(*_date(row[max(0, clock.start() - 16) : clock.start()].decode("latin-1")), seconds, zone)


def moment_at(window: Window, row: int, first: int) -> tuple[Moment | None, bool]:
    """The row's time or that of the last row before it that has one, and whether it stands from `first` on."""
    rows = range(row, max(-1, row - REACH_ROWS), -1)
    for at in compress(rows, map(window.may_have_clock.__getitem__, map(window.outlines.__getitem__, rows))):
        if moment := moment_of(window.raw[at]):
            return moment, at >= first
    return None, False


@lru_cache(maxsize=256)
def _date(text: str) -> tuple[int | None, tuple[int, int] | None]:
    found = next(filter(None, (pattern.search(text) for pattern in _DATES)), None)
    if found is None:
        return None, None
    month, day = int(found["month"]) if found["month"].isdigit() else _MONTHS.index(found["month"]) + 1, found["day"]
    year = found.groupdict().get("year")
    # A month above 12 shows that the day stands first.
    for month_and_day in ((month, int(day)), (int(day), month)):
        try:
            date(_LEAP_YEAR, *month_and_day)
        except ValueError:
            continue
        return int(year or 0) or None, month_and_day
    return None, None


def _ordinal(year: int, day: tuple[int, int]) -> int:
    return date(year, day[0], 1).toordinal() + day[1]
