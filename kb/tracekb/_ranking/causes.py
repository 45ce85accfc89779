"""Orders entries by cause and effect, and gives the verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tracekb._diagnosis.model import Verdict
from tracekb._entries.model import Entry, Role
from tracekb._lines.severity import Severity
from tracekb._matching.messages import MESSAGE_LINES
from tracekb._processes.chains import branches_of
from tracekb._processes.events import Event
from tracekb._processes.history import History
from tracekb._processes.nature import has_waited, is_death, is_interrupt, is_named, is_report
from tracekb._ranking.unexplained import unexplained_errors


@dataclass(slots=True, eq=False)
class RankedEntry:
    """An entry with its events, the most telling first. `role` is the one that it plays in this log."""

    entry: Entry
    events: list[Event]
    role: Role
    explained_by: str | None = None
    reason: str = ""
    # The death that it is a consequence of.
    after: Event | None = None

    @property
    def survived(self) -> bool:
        return self.entry.role != "harmless" and self.events[0].survived

    @property
    def is_weak(self) -> bool:
        """Only a warning, or something that the job ran on after: any error that stopped it comes first."""
        return all(one.survived or one.is_warning or (self.entry.runs_on and one.ran_on) for one in self.events)

    @property
    def is_general(self) -> bool:
        """A general entry comes after a specific one, unless a process died of its error."""
        return self.entry.fallback and not any(is_death(one) or is_interrupt(one) for one in self.events)

    @property
    def order(self) -> int:
        best = self.events[0]
        peers = (e for e in self.events if (e.survived, e.is_warning) == (best.survived, best.is_warning))
        return min(event.order for event in peers)


@dataclass(frozen=True, slots=True)
class Ranking:
    """`independent` holds failures of which none caused another: failed tests, or the members of a group."""

    verdict: Verdict
    candidates: list[RankedEntry]
    unexplained: list[Event]
    outlived: list[Event]
    independent: list[Event]


def order_events(history: History, follows: Mapping[str, frozenset[str]]) -> Ranking:
    """`follows` maps each id to all that can follow from it."""
    events, ranks = history.events, history.ranks
    candidates = _candidates(events)
    live = [candidate for candidate in candidates if not candidate.survived and candidate.role != "harmless"]
    unexplained = unexplained_errors(events, has_match=bool(live))
    timeouts = [one for event in events if has_waited(event) for one in event.alike if not one.survived]
    deaths = [event for event in events if is_death(event) and not _timeout_before(event, timeouts, ranks)]
    for candidate in live:
        own = (death for death in deaths if _is_aftermath(candidate, death, follows))
        candidate.after = next(own, None) or _timeout_before(candidate.events[0], timeouts, ranks)
    causes = _in_causal_order([candidate for candidate in live if candidate.role == "cause"], follows)
    independent = _independent(events)
    if not independent:
        _demote(causes, live, unexplained, follows)
    causes = [candidate for candidate in causes if candidate.role == "cause"]
    symptoms = _in_causal_order([candidate for candidate in live if candidate.role == "symptom"], follows)
    ranked = causes + symptoms
    for at, candidate in enumerate(ranked):
        above = (other.entry.id for other in ranked[:at] if candidate.entry.id in follows[other.entry.id])
        candidate.explained_by = next(above, None)
        candidate.reason = candidate.reason or _why_here(candidate, ranked[:at])
    rest = [candidate for candidate in candidates if candidate not in ranked]
    rest.sort(key=lambda candidate: (candidate.role == "harmless", candidate.role != "cause", candidate.order))
    for candidate in rest:
        candidate.reason = (
            "it is a harmless notice" if candidate.role == "harmless" else str(candidate.events[0].outlived)
        )
    outlived = [event for event in events if event.survived and not event.rule and event.severity >= Severity.RAISED]
    verdict: Verdict = "harmless" if rest or outlived else "no_error"
    if ranked or unexplained:
        verdict = "cause" if causes else "symptom" if symptoms else "unknown"
    if independent and not independent[0].rule:
        verdict = "unknown"
    return Ranking(verdict, ranked + rest, unexplained, outlived, independent)


def _independent(events: Sequence[Event]) -> list[Event]:
    found: dict[int, Event] = {}
    for event in events:
        chain = event.at.chain
        has_peers = chain is not None and (chain.fate == "test" or len(branches_of(chain)) > 1)
        if has_peers and not event.survived and event.standing == "leads":
            found.setdefault(id(event.at.traceback), event)
    return list(found.values()) if len(found) > 1 else []


def _candidates(events: Sequence[Event]) -> list[RankedEntry]:
    candidates: dict[str, RankedEntry] = {}
    specific = [event for event in events if is_named(event)]
    for event in sorted(events, key=_best_evidence_first):
        if (rule := event.rule) and not (rule.entry.fallback and _repeats(event, specific)):
            candidates.setdefault(rule.entry.id, RankedEntry(rule.entry, [], rule.entry.role)).events.append(event)
    return list(candidates.values())


def _repeats(generic: Event, specific: list[Event]) -> bool:
    """Whether a specific entry took the same line elsewhere, where more of its context was shown."""
    text = generic.at.text.strip()
    return any(
        abs(e.at.row - generic.at.row) > MESSAGE_LINES and not e.survived and e.at.text.rstrip().endswith(text)
        for e in specific
    )


def _best_evidence_first(event: Event) -> tuple[bool, bool, bool, tuple[bool, bool], bool, int]:
    return event.survived, event.at.is_quoted, event.is_warning, event.preference, event.finding.score < 1, event.order


def _in_causal_order(candidates: list[RankedEntry], follows: Mapping[str, frozenset[str]]) -> list[RankedEntry]:
    """`explains` decides first, and then `_standing`."""
    waiting = sorted(candidates, key=lambda candidate: (_standing(candidate), candidate.entry.id))
    ordered: list[RankedEntry] = []
    while waiting:
        best = waiting[0]
        seen = {best}
        while root := next((c for c in waiting if c not in seen and best.entry.id in follows[c.entry.id]), None):
            best = root
            seen.add(root)
        waiting.remove(best)
        ordered.append(best)
    return ordered


def _standing(candidate: RankedEntry) -> tuple[bool, bool, bool, int]:
    return candidate.is_weak, candidate.after is not None, candidate.is_general, candidate.order


def _why_here(candidate: RankedEntry, before: Sequence[RankedEntry]) -> str:
    if candidate.explained_by:
        return f"it follows from {candidate.explained_by}"
    above = next((other for other in reversed(before) if other.role == candidate.role), None)
    if above is None:
        return "nothing else of its role explains it"
    reasons = ("it did not stop the job, and {} did", "{} came earlier", "{} is the more specific", "{} came earlier")
    tests = zip(reasons, _standing(candidate), _standing(above), strict=True)
    decided = (why for why, ours, theirs in tests if ours > theirs)
    return next(decided, "{} explains an error that would come before it").format(above.entry.id)


def _is_aftermath(candidate: RankedEntry, death: Event, follows: Mapping[str, frozenset[str]]) -> bool:
    """Once a process has died, its launcher kills the others, or they wait for it until a timeout or a time limit.

    [rank4]: FileNotFoundError: [Errno 2] No such file or directory: 'index.npy'
    run.sh: line 9: 4100 Killed    deepspeed train.py
    """
    if death.rule and death.rule.entry.id in (candidate.entry.id, *follows[candidate.entry.id]):
        return False

    def comes_after(event: Event) -> bool:
        if has_waited(event) and (event.file, event.at.writer) != (death.file, death.at.writer):
            # Where each process has its own log and no clock, their order says nothing.
            return True
        is_weaker = candidate.entry.fallback and event.at.chain is not death.at.chain
        return event.order > death.order and (is_report(event) or is_weaker)

    live = [event for event in candidate.events if not event.survived]
    return comes_after(min(live, key=lambda event: event.order))


def _timeout_before(error: Event, timeouts: Sequence[Event], ranks: set[int]) -> Event | None:
    """A collective that was given up leaves garbage in its tensors. An error without a tag may be any rank's.

    [rank0]: Watchdog caught collective operation timeout
    [rank0]: CUDA out of memory. Tried to allocate 70856.03 GiB
    """
    before = {one.rank: one for one in timeouts if one.file is error.file and one.at.row < error.at.rows.start}
    suspects = ranks if error.rank is None else {error.rank}
    return before[min(suspects)] if suspects and suspects <= set(before) else None


def _demote(
    causes: list[RankedEntry], live: list[RankedEntry], unexplained: list[Event], follows: Mapping[str, frozenset[str]]
) -> None:
    for at, candidate in enumerate(causes):
        if candidate.after:
            candidate.role, candidate.reason = "symptom", "a process had died before it"
        if candidate.after or not candidate.entry.fallback:
            continue
        id_ = candidate.entry.id
        others = [other for other in causes[:at] if other.role == "cause"]
        others += [other for other in live if other.entry.role == "symptom" and id_ in follows[other.entry.id]]
        others += [other for other in live if candidate.is_general and _crashed_before(other, candidate)]
        if others:
            candidate.role, candidate.reason = "symptom", f"it is a fallback, and yields to {others[0].entry.id}"
        elif any(_comes_first(error, candidate) for error in unexplained):
            candidate.role, candidate.reason = "symptom", "it is a fallback, and yields to an earlier unexplained error"


def _crashed_before(crash: RankedEntry, fallback: RankedEntry) -> bool:
    """A script goes on after one of its programs has crashed, and misses what that should have written.

    run.sh: line 19: 4100 Aborted (core dumped) convert in.dat
    rm: cannot remove 'out.dat': No such file or directory
    """
    return bool(crash.events[0].signal) and crash.order < fallback.order


def _comes_first(error: Event, fallback: RankedEntry) -> bool:
    if error.severity < Severity.FATAL or error.standing != "leads":
        return False
    if any(event.fate == "caught" and event.at.rows.start == error.at.rows.stop for event in fallback.events):
        # The fallback's own traceback was logged with it: `Error: ray::Trainer.run() (pid=71)`.
        return False
    is_wrapped = all(event.standing == "wraps" for event in fallback.events)
    return is_wrapped or error.order < fallback.order
