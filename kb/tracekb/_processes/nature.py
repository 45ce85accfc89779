"""What sort of thing an error is, by its own words and its entry: a death, a report of one, or an effect of one."""

import re
from functools import lru_cache

from tracekb._entries.model import Entry, signatures_of
from tracekb._lines.origin import is_supervisors
from tracekb._lines.severity import Severity
from tracekb._processes.chains import is_own_bug
from tracekb._processes.events import Event
from tracekb._signals import SIGNALS
from tracekb._text.patterns import regex
from tracekb._tracebacks.model import is_plain_bug

# What an error is about stands at its start.
_REACH = 1000

# A process says these because another one has failed, and often before that one's own error is printed.
_LOST_PEER = regex(
    r"\b(?:ConnectionReset|ConnectionRefused|BrokenPipe|EOF)Error\b|(?i:(?:closed|reset) by (?:remote )?peer"
    r"|remote process exited|communicator was aborted)"
)
_WAITED_FOR_PEER = regex(
    r"(?i)collective (?:operation )?time[d ]*out|timed out waiting \d+ ?ms for|\bWorkNCCL\b|monitoredBarrier"
    r"|wait timeout after|store based barrier"
)
_GIVES_UP = regex(r"\W*Aborting: (?!.*(?:[Ee]rror|[Ff]ail|[Ee]xception))")
_NOT_FOUND = regex(r"(?:File|Dataset|Repository|Entry)NotFoundError$")
_REFUSAL = regex(rb'HTTP/[\d.]+" .{0,8}([45])\d\d')
_SERVING = regex(r"starlette|fastapi|flask|werkzeug|serving")
# An error in these words reports another one, or the end that another one brought.
_FOLLOWS = regex(
    r"""(?ix)
    KeyboardInterrupt | SystemExit | Cancelled | \babove\b | \bexit(?:ed|[ ]?code|[ ]status) | \bdied\b | \bdead\b
    | terminated | unexpectedly | time[d ]*out | failed[ ]to[ ](?:start|init) | (?:worker|process|job|task|trial)s?\b
    | \bsignal\b | \bclosed\b | \bshut[ ]?down | \baborted\b
    """
)


def is_report(event: Event) -> bool:
    """Whether it tells how a process ended, from outside that process: `srun: error: task 0: Killed`."""
    if event.rule is None:
        return event.severity == Severity.STATUS or is_by_supervisor(event)
    is_wrapper = event.rule.entry.follows_any and not event.is_warning
    return bool(event.signal or is_wrapper or event.at.line is None or is_by_supervisor(event))


def is_by_supervisor(event: Event) -> bool:
    return is_supervisors(event.at.text)


def is_self_made(event: Event) -> bool:
    """Whether nothing but the program itself can have caused it: a plain bug in its code, or a check that it made."""
    return (event.fate == "uncaught" and is_own_bug(event.at)) or _GIVES_UP.match(event.at.text) is not None


def is_stop_request(event: Event) -> bool:
    return is_interrupt(event) or event.signal in (SIGNALS["TERM"], SIGNALS["INT"])


def is_signal(event: Event) -> bool:
    """Whether its entry is that of a signal, however this line spells it."""
    return event.rule is not None and any(signature.signal for signature in signatures_of(event.rule.entry))


def is_interrupt(event: Event) -> bool:
    return event.at.traceback is not None and event.at.traceback.type == "KeyboardInterrupt"


def is_failed_request(event: Event) -> bool:
    """Whether a server met the error as it dealt with a request."""
    frames = event.at.traceback.frames if event.at.traceback else []
    is_refused = any(map(_REFUSAL.search, (*event.at.before[-2:], *event.at.after[:3])))
    return is_refused or any(_SERVING.search(frame.file) for frame in frames)


def was_refused(event: Event) -> bool:
    """Whether a server answered the error by blaming the request: `"POST /v1/completions HTTP/1.1" 400`."""
    return any(reply[1] == b"4" for reply in filter(None, map(_REFUSAL.search, event.at.after[:3])))


def has_waited(event: Event) -> bool:
    """Whether its process gave up waiting for the other ranks."""
    return _says(_WAITED_FOR_PEER, event.at.text)


def is_about_peer(event: Event) -> bool:
    return has_waited(event) or _says(_LOST_PEER, event.at.text)


def is_follow_on(event: Event) -> bool:
    """Whether the error is one that other errors lead to."""
    if event.role == "symptom" or has_waited(event):
        return True
    return not is_named(event) and _speaks_of_another(event)


def is_named(event: Event) -> bool:
    return event.rule is not None and not event.rule.entry.fallback


def is_death(event: Event) -> bool:
    """Whether a process ended with this exception, and not because another one had."""
    if not event.has_frames or event.survived or event.standing != "leads" or event.role == "harmless":
        return False
    is_known_cause = is_named(event) and event.role == "cause"
    is_own = not (is_report(event) or is_about_peer(event)) and (is_known_cause or not _speaks_of_another(event))
    return is_own and (event.fate == "uncaught" or (event.fate in ("caught", "background") and not event.ran_on))


def is_unrelated(entry: Entry, error: Event) -> bool:
    """What did not stop the job is blamed for a later exception only if that speaks of the same thing, such as CUDA."""
    if entry.fallback or is_plain_bug(error.at.traceback):
        return True
    words = {word for word in (*entry.id.split("-"), *entry.tags) if len(word) > 2} - {"not", "too", "old"}
    text = error.at.text.lower()
    return error.has_frames and not is_follow_on(error) and not any(word in text for word in words)


def left_undone(death: Event, later: Event) -> bool:
    """Whether a script went on after one of its programs died, and another misses what that should have made.

    prepare.py      HTTPError: 500 Server Error
    train.py        FileNotFoundError: 'data/train.parquet'
    """
    first, second = _program_of(death), _program_of(later)
    is_missed = later.at.traceback is not None and _NOT_FOUND.search(later.at.traceback.type or "") is not None
    # A helper that a script calls in passing may have a bug that nobody minds.
    return is_missed and not is_plain_bug(death.at.traceback) and None not in (first, second) and first != second


def _program_of(event: Event) -> str | None:
    """The user's script that an uncaught exception ended."""
    frames = event.at.chain.tracebacks[-1].frames if event.at.chain and event.fate == "uncaught" else []
    return next((frame.file for frame in frames if frame.package is None), None)


def _speaks_of_another(event: Event) -> bool:
    text = event.at.text
    return not is_plain_bug(event.at.traceback) and (_says(_LOST_PEER, text) or _says(_FOLLOWS, text))


@lru_cache(maxsize=1024)
def _says(pattern: re.Pattern[str], text: str) -> bool:
    """The copies of an error share its text, so each is searched once."""
    return pattern.search(text, 0, _REACH) is not None
