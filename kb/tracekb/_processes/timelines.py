"""Gives each sign of life to a process, across files and streams. All guesses about untagged lines are made here.

- A tag names one process in all of a job's files: `[rank3]:` in `job.out` and in `job.err`.
- Untagged lines are the process's that their file is named for: `rank3.log`, or `job` for `job.out` and `job.err`.
- In one file, a line without a tag, or with one that several processes share, may be anyone's.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from operator import attrgetter
from typing import NamedTuple

from tracekb._lines.activity import KEPT_SIGNS
from tracekb._lines.progress import Sign, says_done, sign_of
from tracekb._logs.writers import Writer
from tracekb._processes.events import Event, rank_of_file
from tracekb._scanning.findings import Findings
from tracekb._text.patterns import regex

_STREAM = regex(r"(?i)(?<![a-z])(?:std)?(?:out(?:put)?|err(?:ors?)?|log|txt)(?![a-z])|(?<=\.)[oe](?=\d*$)")
_ROW = attrgetter("row")


class Stream(NamedTuple):
    """One writer's lines in one file."""

    file: Findings
    writer: Writer | None

    @property
    def rank(self) -> int | None:
        return self.writer.rank if self.writer else rank_of_file(self.file)


def process_of(file: Findings, writer: Writer | None) -> str:
    """A name that is the same for all of a process's streams."""
    if writer:
        return writer.name
    rank = rank_of_file(file)
    return f"output {_STREAM.sub('', file.source or '')}" if rank is None else f"rank {rank}"


class Timelines:
    """`streams` has those of each process that show a sign of life."""

    def __init__(self, files: Sequence[Findings]) -> None:
        self.files = files
        self.streams: dict[str, list[Stream]] = defaultdict(list)
        for file in files:
            for writer in file.activity.signs:
                self.streams[process_of(file, writer)].append(Stream(file, writer))
        self._sign, self.last_sign = cache(sign_of), cache(self._last_sign)
        self._pooled, self._own, self.latest = cache(self._pool), cache(self._own_signs), cache(self._latest)

    def signs(self, stream: Stream) -> list[Sign]:
        return self._parsed(stream.file.activity.signs.get(stream.writer, ()))

    def backwards(self, stream: Stream) -> Iterator[Sign]:
        return filter(None, (self._sign(*row) for row in reversed(stream.file.activity.signs[stream.writer])))

    def _last_sign(self, file: Findings) -> Sign | None:
        """A log's last words count too: `Done!`."""
        if (last := file.last_line) and says_done(last.text):
            return Sign("finish", last.row, last.text)
        stream = self.last_stream(file)
        return next(self.backwards(stream), None) if stream else None

    def last_stream(self, file: Findings) -> Stream | None:
        signs = file.activity.signs
        return Stream(file, max(signs, key=lambda writer: signs[writer][-1])) if signs else None

    def has_finished(self) -> bool:
        return any(sign.is_last for sign in filter(None, map(self.last_sign, self.files)))

    def in_file(self, event: Event, borrows: bool) -> list[Sign]:
        """The signs in the event's file that may be its process's.

        A process that takes no steps itself, such as a helper or any rank but the one that logs, `borrows` the job's.
        """
        return self._own(event.file, event.at.writer, borrows)

    def _own_signs(self, file: Findings, writer: Writer | None, borrows: bool) -> list[Sign]:
        own = self.signs(Stream(file, writer))
        if writer is None or (borrows and not own):
            return self.of_file(file)
        return sorted({*own, *self._pooled(file, writer.is_shared)}, key=_ROW)

    def of_file(self, file: Findings) -> list[Sign]:
        """The last signs in the file, whoever printed them."""
        return self._pooled(file, None)

    def elsewhere(self, event: Event, borrows: bool) -> list[Sign]:
        """Its process's signs in other logs. Only their times can relate them to the event."""
        own = self.streams.get(process_of(event.file, event.at.writer), [])
        streams = own or ([latest] if borrows and (latest := self.latest()) else [])
        return [sign for stream in streams[-2:] if stream.file.log != event.file.log for sign in self.signs(stream)]

    def _pool(self, file: Findings, is_shared: bool | None) -> list[Sign]:
        """The last signs of the writers that a shared tag, a process's own tag or (None) no tag may stand for."""
        signs = file.activity.signs
        fitting = [rows for writer, rows in signs.items() if writer is None or writer.is_shared is not is_shared]
        # Thousands of ranks print the same step, so the last rows alone would show only one.
        rows = {*sorted(row for own in fitting for row in own)[-KEPT_SIGNS:], *max(fitting, key=max, default=[])}
        last = self.last_sign(file)
        return sorted(self._parsed(rows) + ([last] if last and says_done(last.text) else []), key=_ROW)

    def _latest(self) -> Stream | None:
        """The stream whose last sign is the latest of the whole job, if any has a time."""
        streams = filter(None, map(self.last_stream, self.files))
        moments = ((next(filter(None, (sign.moment for sign in self.backwards(one))), None), one) for one in streams)
        timed = [(moment, stream) for moment, stream in moments if moment]
        return max(timed, key=lambda pair: pair[0].since(timed[0][0]))[1] if timed else None

    def _parsed(self, rows: Iterable[tuple[int, bytes]]) -> list[Sign]:
        return list(filter(None, (self._sign(*row) for row in rows)))
