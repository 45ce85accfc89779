"""A library's releases, and sets of them as `facts` describes."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from tracekb._releases import store
from tracekb._releases.versions import numbers


class Release(NamedTuple):
    """`python` is the range that it declares, and `last_python` the last 3.x with a wheel, if it needs one."""

    version: str
    date: str
    python: str
    last_python: int | None
    requires: Mapping[str, str]

    @property
    def name(self) -> str:
        """`4.46` for 4.46.0."""
        return re.sub(r"^(\d+\.\d+)\.0$", r"\1", self.version)

    def runs_on(self, python: str) -> bool:
        minor = numbers(python)[1]
        least = re.search(r">=? ?3\.(\d+)", self.python)
        return (int(least[1]) if least else 0) <= minor <= (self.last_python or minor)


def before(releases: int) -> int:
    """All releases older than the first of these."""
    return (releases & -releases) - 1


def after(releases: int) -> int:
    """All releases newer than the last of these, without end, so it is for use with `&`."""
    return -1 << releases.bit_length()


def runs(releases: int) -> Iterator[int]:
    """Each stretch of these that follow each other without a gap, the newest first."""
    while releases:
        run = releases & after(~releases & ~after(releases))
        yield run
        releases &= ~run


class Library:
    def __init__(self, name: str) -> None:
        self.name = name
        self.releases = [Release(*row) for row in store.load(name)]
        self.all = (1 << len(self.releases)) - 1
        self.newest = 1 << len(self.releases) - 1

    def first(self, releases: int) -> Release:
        return self.releases[before(releases).bit_length()]

    def last(self, releases: int) -> Release:
        return self.releases[releases.bit_length() - 1]

    def start(self, releases: int) -> str:
        """The name of the first of these. 4.46.0 was withdrawn, so what is new in 4.46.1 came in `4.46`."""
        first, earlier = self.first(releases), self.last(before(releases) or releases & -releases)
        is_new_minor = numbers(earlier.version)[:2] != numbers(first.version)[:2]
        return ".".join(first.version.split(".")[:2]) if is_new_minor else first.name

    def where(self, test: Callable[[Release], bool]) -> int:
        return sum(1 << number for number, release in enumerate(self.releases) if test(release))

    def at(self, version: str) -> int:
        """That release, or the last before it that the tables have, or else their first."""
        number = bisect_right(self.releases, numbers(version), key=lambda release: numbers(release.version))
        return 1 << max(number - 1, 0)

    def since(self, version: str) -> int:
        return self.where(lambda release: numbers(release.version) >= numbers(version))

    def is_beyond(self, version: str) -> bool:
        """Whether that release is newer than the tables."""
        return numbers(version)[:2] > numbers(self.releases[-1].version)[:2]


@cache
def library(name: str) -> Library:
    return Library(name)
