"""The masked part of a job's logs that a shared link carries: few lines, which give the same answer as the whole."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from tracekb import Diagnosis, InputError
from tracekb._reading.job import texts_of
from tracekb._text.secrets import mask
from tracekb_service._pages.job import PASTED, Diagnose, Logs, job_of, last_drawings, masked

# Lines to keep before and after each error. The first pair that gives the same errors is taken.
REACHES = ((4, 1), (12, 3), (40, 10), (160, 40), (640, 160))
# This much text packs into an address of roughly 15,000 characters, which chat programs still pass on.
MAX_CHARACTERS = 80_000
# The lines that are left out still take room, in the link and in memory.
MAX_LINES = 1_000_000
# A step may use a setting or a version that the job printed. These many lines at each end of a log are tried for it.
SEARCHED_LINES = 4_000
# Each try is a diagnosis. This finds about six scattered lines among thousands.
MAX_TRIES = 100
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
    lines = {mask(name or PASTED): masked(text).rstrip().split("\n") for name, text in texts.items()}
    chooser = _Chooser(lines, whole, diagnose)
    kept = chooser.around_the_errors()
    kept = kept and chooser.completed(kept, _answer)
    if not kept:
        return _NO_EXCERPT
    # A link is still of use without the lines of every last rank.
    files = chooser.files(chooser.completed(kept, _answer_and_processes) or kept)
    if files.keys() == {PASTED}:
        return {"files": [[PASTE_IN_A_LINK, files[PASTED]]]}
    return {"files": [[name, text] for name, text in files.items()]}


class _Chooser:
    """Tries sets of a job's lines against the diagnosis of the whole."""

    def __init__(self, lines: dict[str, list[str]], whole: Diagnosis, diagnose: Diagnose) -> None:
        self._lines, self._whole, self._diagnose = lines, whole, diagnose

    def around_the_errors(self) -> set[Place] | None:
        errors = _places_in(self._whole)
        # A log's end shows whether the job went on.
        ends = {Place(source, len(lines)) for source, lines in self._lines.items()}
        for before, after in REACHES:
            for places in (errors, errors | ends):
                kept = self._existing((source, range(line - before, line + after + 1)) for source, line in places)
                if self._fits(kept) and self._gives(kept, _errors):
                    return kept
        return None

    def completed(self, kept: set[Place], gist: Gist) -> set[Place] | None:
        """`kept` with the few further lines that the gist needs, found by halving (Junker's QuickXplain)."""
        tries = iter(range(MAX_TRIES))

        def needed(base: set[Place], rest: Sequence[Place], has_grown: bool) -> set[Place]:
            if next(tries, None) is None or (has_grown and self._gives(base, gist)):
                return set()
            if len(rest) <= 1:
                return set(rest)
            first, second = rest[: len(rest) // 2], rest[len(rest) // 2 :]
            of_second = needed(base | set(first), second, True)
            return of_second | needed(base | of_second, first, bool(of_second))

        kept = kept | needed(kept, sorted(self._near_the_ends() - kept), True)
        return kept if self._fits(kept) and self._gives(kept, gist) else None

    def files(self, kept: set[Place]) -> dict[str, str]:
        texts: dict[str, list[str]] = {source: [] for source in self._lines}
        for source, line in sorted(kept):
            texts[source] += [*[""] * (line - 1 - len(texts[source])), last_drawings(self._lines[source][line - 1])]
        return {source: "\n".join(lines) + "\n" for source, lines in texts.items() if any(lines)}

    def _near_the_ends(self) -> set[Place]:
        reach = SEARCHED_LINES // len(self._lines) + 1
        return self._existing(
            (source, range(first, first + reach))
            for source, lines in self._lines.items()
            for first in (1, len(lines) - reach + 1)
        )

    def _existing(self, runs: Iterable[tuple[str, range]]) -> set[Place]:
        return {Place(source, at) for source, run in runs for at in run if 0 < at <= len(self._lines.get(source, ()))}

    def _fits(self, kept: set[Place]) -> bool:
        return sum(len(last_drawings(self._lines[source][line - 1])) for source, line in kept) <= MAX_CHARACTERS

    def _gives(self, kept: set[Place], gist: Gist) -> bool:
        sent = {source: text.encode() for source, text in self.files(kept).items()}
        try:
            return gist(self._diagnose(job_of(sent))) == gist(self._whole)
        except InputError:
            return False


def _places_in(diagnosis: Diagnosis) -> set[Place]:
    """The lines that the short answer shows."""
    evidence = diagnosis.lead.evidence[:1] if diagnosis.lead else ()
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
