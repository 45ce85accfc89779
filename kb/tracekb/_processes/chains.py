"""Which exception of a chain an expert would act on."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from tracekb._diagnosis.failure import Frame
from tracekb._entries.model import EntrySignature
from tracekb._scanning.findings import Occurrence
from tracekb._tracebacks.model import Chain, Traceback, is_plain_bug

Standing = Literal[
    "leads",
    "handled",  # the code caught it on purpose, and then something else went wrong
    "wraps",  # it passes the leading one on, or follows from it
]

# Code tries these and catches them as a matter of course: `try: return cache[key]`, `except KeyError: ...`.
_PROBES = frozenset(
    {
        "KeyError", "IndexError", "AttributeError", "TypeError", "ValueError", "StopIteration", "ImportError",
        "ModuleNotFoundError", "FileNotFoundError", "NameError", "LookupError", "AssertionError",
    }
)  # fmt: skip
# A probe is caught near where it was raised.
_PROBE_FRAMES = 2
# A later message that repeats a longer one passes it on. A key or a name may be in both for other reasons.
_SHORT_MESSAGE = 20


def standing_of(at: Occurrence, rules: Sequence[EntrySignature]) -> Standing:
    if at.chain is None or at.traceback is None or len(at.chain.tracebacks) == 1:
        return "leads"
    part = next(part for part in branches_of(at.chain) if at.traceback in part)
    if part[-1] is not at.chain.tracebacks[-1] and part[0].link != "member":
        # The group itself says only that its members failed.
        return "wraps"
    lead = lead_of(part, rules)
    if at.traceback is lead:
        return "leads"
    following = part[part.index(at.traceback) + 1 :]
    is_handled = lead in following and _was_handled(at.traceback, following[0], rules)
    return "handled" if is_handled and at.traceback.type != lead.type else "wraps"


def branches_of(chain: Chain) -> list[list[Traceback]]:
    """The chain whole or, for an exception group, the group and then each member with its own chain."""
    parts: list[list[Traceback]] = []
    for traceback in chain.tracebacks:
        if traceback.link == "member" or not parts:
            parts.append([])
        parts[-1].append(traceback)
    return parts


def lead_of(part: Sequence[Traceback], rules: Sequence[EntrySignature]) -> Traceback:
    """The first that was raised and not handled, unless an entry names the cause of a later one."""
    raised = in_order_raised(part)
    unhandled = [one for one, later in pairwise(raised) if not _was_handled(one, later, rules)] + raised[-1:]
    first, known = unhandled[0], [one for one in unhandled if one.rule is not None]
    # `TimeoutError: timed out` says less than what a library makes of it: `ReadTimeoutError: ... Read timed out.`
    fuller = (one for one in known if not first.where and first.message in one.message)
    return next((one for one in known if _is_named(one, rules)), None) or next(fuller, first)


def in_order_raised(part: Sequence[Traceback]) -> list[Traceback]:
    """An exception inside a message is printed after its wrapper, and was raised before it."""
    ordered: list[Traceback] = []
    at = 0
    for traceback in part:
        at = at if traceback.link == "inside" else len(ordered)
        ordered.insert(at, traceback)
    return ordered


def where_of(at: Occurrence) -> Frame | None:
    """An exception that a library caught and raised anew has the user's frames only in the later traceback."""
    if at.chain is None or at.traceback is None:
        return None
    raised = in_order_raised(at.chain.tracebacks)
    later = raised[raised.index(at.traceback) :]
    return next(filter(None, (traceback.where for traceback in [*later, *raised])), None)


def is_own_bug(at: Occurrence) -> bool:
    return is_plain_bug(at.traceback) and where_of(at) is not None


def _is_named(traceback: Traceback, rules: Sequence[EntrySignature]) -> bool:
    entry = None if traceback.rule is None else rules[traceback.rule].entry
    return entry is not None and entry.role == "cause" and not entry.fallback


def _was_handled(traceback: Traceback, later: Traceback, rules: Sequence[EntrySignature]) -> bool:
    """Whether the code caught `traceback` on purpose, so that `later` is a new error and no wrapper of it.

    KeyError: 'tokenizer'                       not in the cache, as the code expects
    During handling of the above exception, another exception occurred:
    OSError: no such repository                 this is what went wrong
    """
    if later.link not in ("from", "during") or later.cut_off:
        return False
    name = (traceback.type or "").rpartition(".")[2]
    if name not in _PROBES:
        # A queue's timeout is only how its reader learns that something else has failed.
        return name == "Empty"
    if _is_named(traceback, rules):
        return False
    if later.rule is not None and rules[later.rule].entry.role == "symptom":
        return False
    if len(traceback.message) > _SHORT_MESSAGE and traceback.message[: 3 * _SHORT_MESSAGE] in later.message:
        return False
    # The user's own handler has a bug, whatever it handled.
    if later.link == "during" and is_plain_bug(later) and later.where in later.frames[-1:]:
        return True
    if traceback.rule is not None and later.rule is None:
        return False
    # `raise ... from` passes on what the user's own function raised, unless it stood in the `try` itself.
    if traceback.where and later.link == "from":
        return len(traceback.frames) == 1
    # A decorator catches whatever its function raises, and expects nothing: `return func(*args, **kwargs)`.
    is_decorator = any("*args" in (frame.code or "") for frame in traceback.frames[:1])
    return len(traceback.frames) <= _PROBE_FRAMES and not is_decorator
