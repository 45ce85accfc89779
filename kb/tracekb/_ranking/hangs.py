"""What the whole job shows about a hang: how long it was silent, and which rank the others waited for.

The results are values for notes. What they mean, and what to do, is for the entries to say.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from tracekb._diagnosis.failure import Frame
from tracekb._lines.timestamps import moment_of
from tracekb._notes.values import Duration, Prose
from tracekb._processes.chains import where_of
from tracekb._processes.events import Event
from tracekb._processes.history import History
from tracekb._processes.nature import has_waited, is_death
from tracekb._processes.stacks import Stacks
from tracekb._text.excerpts import code
from tracekb._text.patterns import regex
from tracekb._text.secrets import mask

# Steps are regular if there are this many with a time. They have stopped after this many times their longest pause.
MIN_TIMED_STEPS = 4
PAUSES_OF_A_HANG = 10
MIN_SILENCE = 600
MAX_NAMED = 8

_HOUR = 3600
_WORK = regex(r"SeqNum=(?P<number>\d+), OpType=(?P<kind>[A-Z_]{1,40})\b")


def facts_about(event: Event, history: History) -> dict[str, object]:
    return _silence(event, history) | _suspects(event, history) | _stacks(history.stacks)


def _silence(event: Event, history: History) -> dict[str, object]:
    end, timelines = event.at.moment, history.timelines
    if not (event.at.timed and end and end.day and (stream := timelines.latest())):
        return {}
    signs = timelines.signs(stream)
    times = sorted({sign.moment.since(end) for sign in signs if sign.moment and sign.moment.day})
    if len(times) < MIN_TIMED_STEPS or signs[-1].kind != "step":
        return {}
    said = [*map(moment_of, event.at.before), *(file.last_line and file.last_line.moment for file in history.files)]
    # Lines of the last minute are the job's death, and not its work.
    later = [moment.since(end) for moment in said if moment and moment.day and moment.since(end) < -60]
    silence, pause = -max([times[-1], *later]), max(after - before for before, after in pairwise(times))
    # Whole hours are more likely the gap between the job's time zone and the scheduler's.
    is_a_zone = silence < 15 * _HOUR and silence % _HOUR <= 2 * pause
    if silence < max(MIN_SILENCE, PAUSES_OF_A_HANG * pause) or is_a_zone:
        return {}
    step = signs[-1].numbered
    return {"silence": Duration(silence), "last_step": Prose(f"{step[0]} {step[1]}" if step else "its last step")}


def absent_ranks(event: Event, history: History) -> set[int]:
    """The ranks that did not report an error which most others did, and have none of their own."""
    waiting = {one.rank for one in _same_failure(event, history) if one.rank is not None}
    known = history.ranks | waiting
    everyone = range(min(known, default=0), max(known, default=-1) + 1)
    # A launcher stops all ranks at the first timeout, so where most are silent, silence says nothing.
    absent = set(everyone) - waiting if len(everyone) <= 2 * len(waiting) else set()
    return set() if any(one.rank in absent and is_death(one) for one in history.events) else absent


def _same_failure(event: Event, history: History) -> list[Event]:
    same = (other for other in history.events if other.rule and event.rule and other.rule.entry is event.rule.entry)
    return [one for other in same for one in other.alike if one.survived == event.survived]


def _suspects(event: Event, history: History) -> dict[str, object]:
    facts: dict[str, object] = {}
    same = _same_failure(event, history)
    waiting = {one.rank: one for one in same if one.rank is not None}
    if absent := absent_ranks(event, history):
        facts |= {"absent_ranks": named_ranks(absent), "waiting_ranks": named_ranks(waiting)}
    elif has_waited(event):
        facts |= _places((rank, where_of(one.at)) for rank, one in waiting.items()) or _calls(same)
    groups: dict[bytes, dict[int, int]] = defaultdict(dict)
    for file in history.files:
        for group, works in file.roster.enqueued.items():
            groups[group] |= works
    # Ranks are numbered within their group, and only the default group's numbers are the job's own.
    works = groups.get(b"0") or groups.get(b"") or {}
    newest = max(works.values(), default=0)
    if lagging := {rank for rank, work in works.items() if work < newest}:
        facts["lagging_ranks"] = named_ranks(lagging)
    return facts


def _places(waiting: Iterable[tuple[int | None, Frame | None]]) -> dict[str, object]:
    """Ranks that all wait, but at different lines, have not made the same calls."""
    places: dict[str, list[int]] = defaultdict(list)
    for rank, where in waiting:
        if where and rank is not None:
            places[f"{where.file.rpartition('/')[2]}:{where.line}"].append(rank)
    return _apart({f"at {code(mask(place))}": ranks for place, ranks in places.items()})


def _calls(timeouts: Sequence[Event]) -> dict[str, object]:
    """Nor have ranks whose collectives of one number are of different kinds."""
    calls: dict[str, set[int]] = defaultdict(set)
    numbers = set()
    for one in timeouts:
        if one.rank is not None and (work := _WORK.search(one.at.text)):
            calls[f"in {code(work['kind'])}"].add(one.rank)
            numbers.add(work["number"])
    return _apart(calls) if len(numbers) == 1 else {}


def _apart(places: Mapping[str, Iterable[int]]) -> dict[str, object]:
    parts = [f"{named_ranks(ranks)} {place}" for place, ranks in places.items()]
    return {"waiting_places": Prose(_listed(parts))} if len(parts) > 1 else {}


def named_ranks(ranks: Iterable[int]) -> Prose:
    numbers = sorted(ranks)
    return Prose(f"rank{'s' * (len(numbers) > 1)} {_listed(numbers)}")


def _listed(items: Sequence[object]) -> str:
    *others, last = [*map(str, items[:MAX_NAMED]), *([f"{len(items) - MAX_NAMED} more"] * (len(items) > MAX_NAMED))]
    return f"{', '.join(others)} and {last}" if others else last


def _stacks(stacks: Stacks) -> dict[str, object]:
    odd, usual = stacks.odd, stacks.usual
    if not usual:
        return _places((dump.rank, dump.where) for dump in stacks.all)
    facts: dict[str, object] = {"usual_place": usual[0].where.place, "usual_count": len(usual), "odd_count": len(odd)}
    if not odd:
        return facts
    ranks = {dump.rank for dump in odd if dump.rank is not None}
    names = [dump.name or dump.file.source or f"line {dump.at.line}" for dump in odd]
    who = named_ranks(ranks) if all(dump.rank is not None for dump in odd) else ", ".join(names[:MAX_NAMED])
    return facts | {"odd_ones": who, "odd_place": odd[0].where.place}
