"""The limits on what is read of a job, and the account of what was and was not."""

from collections import Counter

from tracekb._errors import InputError, InputTooLargeError

# An archive's limits take in the archives inside it. This is two files for each of 10,000 ranks.
MAX_MEMBERS = 20_000
MAX_UNPACKED = 4 << 30
# Each archive and each compression is a layer: a gzipped log in a .tar.gz in a zip lies under four.
MAX_LAYERS = 6
# For what must be held whole: a zip that is not a file of its own, and an export that lists the newest first.
MAX_HELD = 512 << 20
# For one record of an export, several times what any service allows.
MAX_RECORD = 8 << 20
# For one cell of a notebook, which may hold many plots.
MAX_CELL = 256 << 20
# A folder of a thousand images should not bury the warning about one broken log.
NAMED_PER_PROBLEM = 5


class UnreadableError(InputError):
    """One file cannot be read as a log. In a folder or an archive it is passed over, with a warning."""

    def __init__(self, name: str, problem: str) -> None:
        super().__init__(name, problem)
        self.name, self.problem = name, problem

    def __str__(self) -> str:
        return f"{self.name} {self.problem}"


class EmptyError(UnreadableError):
    """An empty file or a report of our own hides nothing, so passing over it needs no warning."""


def size_in_words(size: int) -> str:
    for unit, shift in (("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if size and size % (1 << shift) == 0:
            return f"{size >> shift} {unit}"
    return f"{size} bytes"


class Ledger:
    """Counts what is read of one job, and collects its warnings. `max_size` is the caller's own limit."""

    def __init__(self, max_size: int | None = None) -> None:
        self.max_size = max_size
        self.warnings: list[str] = []
        self._problems: Counter[str] = Counter()
        self._read = self._members = self._declared = self._unpacked = 0

    @property
    def max_cell(self) -> int:
        """As Python text, a cell with one emoji in it takes eight times its size while it is parsed."""
        return MAX_CELL if self.max_size is None else max(MAX_RECORD, min(self.max_size // 2, MAX_CELL))

    def start_file(self) -> None:
        self._members = self._declared = self._unpacked = 0

    def count_text(self, size: int, name: str, layers: int) -> None:
        self._read += size
        self._check_max_size(self._read, name)
        # A log that is only compressed streams like a plain one, and has no limit.
        if layers > 1:
            self._unpacked += size
            self._check_unpacked(self._unpacked, name)

    def count_members(self, number: int, size: int, archive: str) -> None:
        """Called with what an archive says of its members, so that it is refused before they are unpacked."""
        self._members += number
        self._declared += size
        self.check_members(self._members, archive)
        self._check_max_size(self._declared, archive)
        self._check_unpacked(self._declared, archive)

    def check_members(self, number: int, archive: str) -> None:
        if number > MAX_MEMBERS:
            raise InputTooLargeError(f"{archive} is past the limit of {MAX_MEMBERS:,} members in an archive")

    def check_layers(self, layers: int, name: str) -> None:
        if layers > MAX_LAYERS:
            raise InputTooLargeError(f"{name} is past the limit of {MAX_LAYERS} nested archives and compressions")

    def check_held(self, size: int, name: str, kind: str) -> None:
        self._check_max_size(size, name)
        if size > MAX_HELD:
            raise InputTooLargeError(f"{name} is past the limit of {size_in_words(MAX_HELD)} for {kind}")

    def warn(self, name: str, problem: str) -> None:
        self._problems[problem] += 1
        if self._problems[problem] <= NAMED_PER_PROBLEM:
            self.warnings.append(f"{name} {problem}.")

    def pass_over(self, name: str, problem: str) -> None:
        self.warn(name, f"was not read: it {problem}")

    def close(self) -> None:
        """Adds a count of the files that the warnings did not name."""
        for problem, count in self._problems.items():
            if count > NAMED_PER_PROBLEM:
                more = count - NAMED_PER_PROBLEM
                self.warnings.append(f"{'One more file' if more == 1 else f'Each of {more:,} more files'} {problem}.")

    def _check_max_size(self, size: int, name: str) -> None:
        if self.max_size is not None and size > self.max_size:
            raise InputTooLargeError(f"{name} is past the limit of {size_in_words(self.max_size)} for a job, unpacked")

    def _check_unpacked(self, size: int, name: str) -> None:
        if size > MAX_UNPACKED:
            raise InputTooLargeError(
                f"{name} is past the limit of {size_in_words(MAX_UNPACKED)} for an archive, unpacked"
            )
