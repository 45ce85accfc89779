"""Settles which hit keeps a line when several stand on it."""

from collections import defaultdict

from tracekb._lines.severity import Severity
from tracekb._logs.window import Place
from tracekb._matching.hits import SAME_MESSAGE, Hit
from tracekb._tracebacks.model import is_plain_bug

# A harmless notice explains an exception only if it is how the exception starts.
EXCEPTION_HEAD = 60


def settle(hits: list[Hit]) -> list[Hit]:
    """Of hits that lie close together: the most specific for each text, then the error lines that none explains."""
    kept: list[Hit] = []
    on_line: dict[Place, list[Hit]] = defaultdict(list)
    known = sorted((hit for hit in hits if hit.rule), key=_specificity, reverse=True)
    errors = sorted((hit for hit in hits if not hit.rule), key=lambda hit: (-hit.severity, hit.line.place))
    for hit in known + errors:
        near = (other for place in hit.places for other in on_line[place])
        winner = next((other for other in near if _beats(other, hit)), None)
        if winner is None:
            kept.append(hit)
            for place in hit.places:
                on_line[place].append(hit)
        elif winner.rule and hit.claim and not hit.rule and not (winner.claim and winner.claim.traceback):
            # The entry explains the exception, from a line beside it.
            winner.claim, winner.severity = hit.claim, max(winner.severity, hit.severity)
    return sorted(kept, key=lambda hit: (hit.line.place, hit.start))


def _beats(other: Hit, hit: Hit) -> bool:
    if hit.rule:
        return _takes(other, hit)
    return _covers_error_line(other, hit) if other.rule else _continues(other, hit)


def _specificity(hit: Hit) -> tuple[bool, bool, bool, int, str]:
    assert hit.rule
    entry, signature, _ = hit.rule
    return not entry.fallback, hit.score == 1.0 or signature.at_end, signature.is_conditional, hit.size, entry.id


def _takes(winner: Hit, hit: Hit) -> bool:
    """Whether a more specific hit leaves nothing for this one to say."""
    assert winner.rule and hit.rule
    theirs, ours = winner.rule.entry, hit.rule.entry
    if winner.line.place > hit.last.place or hit.line.place > winner.last.place:
        # An exception has one cause, so a general entry yields to a specific one on any line of its message.
        is_one_exception = hit.traceback is not None and hit.traceback is winner.traceback
        return is_one_exception and ours.fallback and not theirs.fallback and theirs.role == "cause"
    same_line = winner.line.place == hit.line.place
    distance = max(winner.start - hit.end, hit.start - winner.end) if same_line else 0
    if theirs is ours:
        return distance < SAME_MESSAGE
    if theirs.role == "symptom" and ours.role == "cause" and hit.rule.signature.signal:
        # A launcher's report stays a symptom, and the signal that it names is still the news.
        return False
    if ours.role == "symptom" and winner.rule.signature.signal:
        return False
    if same_line and distance < 0:
        return True
    is_weaker = (ours.fallback and not theirs.fallback and theirs.role != "symptom") or hit.score < winner.score
    return is_weaker and distance < SAME_MESSAGE


def _covers_error_line(hit: Hit, error: Hit) -> bool:
    assert hit.rule
    if hit.line.place <= error.line.place <= hit.last.place:
        return hit.rule.entry.role != "harmless" or error.severity < Severity.RAISED or hit.start < EXCEPTION_HEAD
    if hit.rule.entry.role == "harmless":
        return error.severity <= Severity.WORDS and error.line.place in hit.message
    if hit.traceback and error.traceback:
        is_first = error.traceback.line.text.rstrip().endswith(":") and error.message[:1] == (hit.line.place,)
        return hit.traceback is error.traceback and (is_first or hit.rule.entry.role == "cause")
    if hit.line.place in error.message:
        has_colon = error.line.text.rstrip().endswith(":")
        if hit.rule.entry.role == "symptom":
            return has_colon and error.message[0] == hit.line.place
        if error.traceback and not has_colon and (is_plain_bug(error.traceback) or not error.traceback.message):
            # It has said all in one line, so the next is someone else's, such as the shell's.
            return False
        introduces = has_colon or error.severity < Severity.FATAL
        # A line with no level of its own, such as "  no space left on device", goes on from the error above it.
        return introduces or hit.severity in (Severity.NONE, Severity.STATUS, Severity.WORDS)
    return _continues(hit, error)


def _continues(hit: Hit, error: Hit) -> bool:
    """Whether an error line is the line of a graver hit, or more of its message."""
    if hit.line.place == error.line.place:
        return True
    return error.line.place in hit.message and error.severity <= Severity.WORDS and hit.severity != Severity.NOTICE
