"""The data that the static site runs on: its plain lookup, its search, and the library in its page."""

from collections.abc import Iterator, Mapping
from typing import Any

from tracekb._entries.loading import bundled_folder
from tracekb._entries.model import Entry, signatures_of
from tracekb._entries.pattern import longest_literal
from tracekb._entries.signature import Signature
from tracekb._search.export import export_search
from tracekb._signals import SIGNALS, WINDOWS_FAILURES
from tracekb._text.fold import fold
from tracekb._text.markup import SIGNATURE_SYNTAX

# Stands for a placeholder or a gap in an exported message.
_ANY_TEXT = "…"
# The words before an exit status: `exit code -9`, `exit status 137`, `returncode=-9`.
_STATUS_WORDS = ("code", "status", "exitcode", "returncode")
# The lookup parses no traceback, so for it an error's own lines are this many letters around the hit.
_OWN_ERROR_LETTERS = 1500


def export(entries: Mapping[str, Entry]) -> dict[str, Any]:
    """Plain JSON values. Equal entries give equal data, in the same order."""
    return {
        "messages": [message for entry in entries.values() if not entry.plain_bug for message in _messages(entry)],
        "search": export_search(entries),
        "tables": {path.name: path.read_text(encoding="utf-8") for path in sorted(bundled_folder().glob("tables/*"))},
    }


def _messages(entry: Entry) -> Iterator[dict[str, Any]]:
    """Keys with an empty value are left out."""
    for signature in signatures_of(entry):
        # These need a parsed traceback, which the lookup does not have.
        if signature.exception or signature.frame or signature.raised_in:
            continue
        has_conditions = signature.with_all or signature.with_any or signature.unless
        for text in _wordings(signature):
            fields = {
                "entry": entry.id,
                "text": text,
                "fallback": entry.fallback,
                "all": _folded(signature.with_all),
                "any": _folded(signature.with_any),
                "unless": _folded(signature.unless),
                "within": has_conditions and (signature.within or _OWN_ERROR_LETTERS),
                "wholeLine": signature.whole_line,
                "atEnd": signature.at_end,
            }
            yield {name: value for name, value in fields.items() if value}


def _folded(conditions: tuple[str, ...]) -> list[str]:
    return [fold(longest_literal(condition)) for condition in conditions]


def _wordings(signature: Signature) -> list[str]:
    """A signature's text, or the usual ways in which a log reports its signal."""
    signal = signature.signal
    if signal is None:
        return [SIGNATURE_SYNTAX.sub(lambda found: found["escaped"] or _ANY_TEXT, signature.text)]
    if signal in WINDOWS_FAILURES:
        return [f"{signal:#x}", str(signal), str(signal - 2**32)]
    # Programs exit with -1 for any failure, so it says nothing about signal 1.
    statuses = [status for status in (-signal, 128 + signal) if status != -1]
    names = [f"SIG{name}" for name, number in SIGNALS.items() if number == signal]
    return [*(f"{word} {status}" for word in _STATUS_WORDS for status in statuses), f"signal {signal}", *names]
