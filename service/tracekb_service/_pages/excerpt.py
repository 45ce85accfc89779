"""The masked part of a job's logs that a shared link carries: few lines, which give the same answer as the whole."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from tracekb import Diagnosis, InputError
from tracekb._reading.job import texts_of
from tracekb._text.secrets import mask
from tracekb_service._pages.job import PASTED, Diagnose, Logs, job_of, last_drawings, masked_lines

# Lines to keep before and after each error. The first pair that gives the same errors is taken.
REACHES = ((12, 1), (24, 3), (60, 10), (200, 40), (640, 160))
# This much text packs into an address of roughly 15,000 characters, which chat programs still pass on.
MAX_CHARACTERS = 80_000
# The lines that are left out still take room, in the link and in memory.
MAX_LINES = 1_000_000
# A step may use a setting or a version that the job printed. These many lines at each end of a log are tried for it.
SEARCHED_LINES = 4_000
# Each try is a diagnosis, so a search ends after this many characters. The step is worth more than the processes.
STEP_EFFORT, PROCESSES_EFFORT = 12_000_000, 400_000
# What a try costs besides its text, in characters.
TRY_EFFORT = 10_000
# Lines are masked this many at a time, as they are needed.
BLOCK_LINES = 8_000
# What a link calls a paste.
PASTE_IN_A_LINK = "log"

_NO_EXCERPT = {
    "refusal": "No excerpt that fits in a link gives this same answer. Copy it as Markdown, or send the log."
}

# What must be the same for the sender and for whoever opens the link.
Gist = Callable[[Diagnosis], object]


class Place(NamedTuple):
    """A line of the job. A paste's `source` is `PASTED`."""

    source: str
    line: int


def excerpt_of(sent: Logs, diagnose: Diagnose) -> dict[str, Any]:
    """`files` as [name, text] pairs, or else a `refusal`. A line that is left out stays as an empty one."""
    job = job_of(sent)
    whole, texts = diagnose(job), texts_of(job)
    if sum(text.count(b"\n") for text in texts.values()) > MAX_LINES:
        return _NO_EXCERPT
    chooser = _Chooser({mask(name or PASTED): text.rstrip() for name, text in texts.items()}, whole, diagnose)
    kept = chooser.completed(chooser.around_the_errors(), _answer, STEP_EFFORT)
    if not kept:
        return _NO_EXCERPT
    # A link is still of use without the lines of every last rank.
    files = chooser.files(chooser.completed(kept, _answer_and_processes, PROCESSES_EFFORT) or kept)
    if files.keys() == {PASTED}:
        return {"files": [[PASTE_IN_A_LINK, files[PASTED]]]}
    return {"files": [[name, text] for name, text in files.items()]}


class _Chooser:
    """Tries sets of a job's lines against the diagnosis of the whole."""

    def __init__(self, texts: dict[str, bytes], whole: Diagnosis, diagnose: Diagnose) -> None:
        self._texts, self._whole, self._diagnose = texts, whole, diagnose
        self._lengths = {source: text.count(b"\n") + 1 for source, text in texts.items()}
        self._blocks: dict[Place, list[str]] = {}
        self._effort = 0

    def around_the_errors(self) -> set[Place]:
        """The fewest that give the same errors, or else the fewest of all."""
        errors = _places_in(self._whole)
        # A log's end shows whether the job went on.
        ends = {Place(source, length) for source, length in self._lengths.items()}
        options = [
            self._existing((source, range(line - before, line + after + 1)) for source, line in places)
            for before, after in REACHES
            for places in (errors, errors | ends)
        ]
        return next((kept for kept in options if self._fits(kept) and self._gives(kept, _errors)), options[0])

    def completed(self, kept: set[Place], gist: Gist, effort: int) -> set[Place] | None:
        """`kept` with the few further lines that the gist needs, found by halving (Junker's QuickXplain)."""
        limit = self._effort + effort

        def needed(base: set[Place], rest: Sequence[Place], has_grown: bool) -> set[Place]:
            if self._effort > limit or (has_grown and self._gives(base, gist)):
                return set()
            if len(rest) <= 1:
                return set(rest)
            first, second = rest[: len(rest) // 2], rest[len(rest) // 2 :]
            of_second = needed(base | set(first), second, True)
            return of_second | needed(base | of_second, first, bool(of_second))

        if not self._gives(kept, gist):
            kept = kept | needed(kept, sorted(self._near_the_ends() - kept), False)
        return kept if self._fits(kept) and self._gives(kept, gist) else None

    def files(self, kept: set[Place]) -> dict[str, str]:
        texts: dict[str, list[str]] = {source: [] for source in self._texts}
        for place in sorted(kept):
            lines = texts[place.source]
            lines += [*[""] * (place.line - 1 - len(lines)), self._line(place)]
        return {source: "\n".join(lines) + "\n" for source, lines in texts.items() if any(lines)}

    def _line(self, place: Place) -> str:
        at = (place.line - 1) % BLOCK_LINES
        first = Place(place.source, place.line - at)
        if first not in self._blocks:
            lines = masked_lines(self._texts[place.source], first.line, first.line + BLOCK_LINES - 1)
            self._blocks[first] = list(map(last_drawings, lines))
        return self._blocks[first][at]

    def _near_the_ends(self) -> set[Place]:
        reach = SEARCHED_LINES // len(self._texts) + 1
        return self._existing(
            (source, range(first, first + reach))
            for source, length in self._lengths.items()
            for first in (1, length - reach + 1)
        )

    def _existing(self, runs: Iterable[tuple[str, range]]) -> set[Place]:
        return {Place(source, at) for source, run in runs for at in run if 0 < at <= self._lengths.get(source, 0)}

    def _fits(self, kept: set[Place]) -> bool:
        return sum(len(self._line(place)) for place in kept) <= MAX_CHARACTERS

    def _gives(self, kept: set[Place], gist: Gist) -> bool:
        sent = {source: text.encode() for source, text in self.files(kept).items()}
        self._effort += TRY_EFFORT + sum(map(len, sent.values()))
        try:
            return gist(self._diagnose(job_of(sent))) == gist(self._whole)
        except InputError:
            return False


def _places_in(diagnosis: Diagnosis) -> set[Place]:
    """The lines that the short answer shows."""
    evidence = diagnosis.lead.evidence[:1] if diagnosis.lead else diagnosis.outlived[: diagnosis.root is None]
    shown = (diagnosis.root, diagnosis.earlier_run, *diagnosis.chain, *diagnosis.beside, *evidence)
    return {Place(mask(one.source or PASTED), one.line) for one in shown if one and one.line}


def _errors(diagnosis: Diagnosis) -> object:
    failures = filter(None, (diagnosis.root, diagnosis.earlier_run, *diagnosis.chain, *diagnosis.beside))
    lead = diagnosis.lead and diagnosis.lead.id
    return diagnosis.verdict, lead, [(one.line, one.text, one.rank, one.exception, one.where) for one in failures]


def _answer(diagnosis: Diagnosis) -> object:
    return _errors(diagnosis), diagnosis.step and diagnosis.step.to_dict()


def _answer_and_processes(diagnosis: Diagnosis) -> object:
    return _answer(diagnosis), [replace(process, source=None) for process in diagnosis.processes]
