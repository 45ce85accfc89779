"""Writes a log's values into a note's sentence, so that they stay text."""

import re
import shlex
from collections.abc import Mapping

from tracekb._entries.notes import FORMULA
from tracekb._notes.formulas import UnsupportedError, worked_out
from tracekb._notes.values import Prose, Shape
from tracekb._text.patterns import regex
from tracekb._text.printable import plain
from tracekb._text.secrets import MASK

# A longer text is cut short.
MAX_VALUE = 200

_CODE = regex(r"(`[^`]*`)")
_SLOT = regex(rf"\\\{{|{FORMULA.pattern}")


def filled(sentence: str, values: Mapping[str, object]) -> str:
    """Raises UnsupportedError if a value is missing, or cannot stand safely in its place."""
    return "".join(_SLOT.sub(lambda slot: _written(slot, values), part) for part in _CODE.split(sentence))


def filled_command(command: str, values: Mapping[str, object]) -> str | None:
    """None if a value is missing, or cannot stand safely in it. A command never starts with a value from the log."""
    if not command or FORMULA.match(command):
        return None
    try:
        return filled(f"`{command}`", values)[1:-1]
    except UnsupportedError:
        return None


def _written(slot: re.Match[str], values: Mapping[str, object]) -> str:
    """Text from the log stands only in a code span. A span that holds more may be a command, so it is quoted."""
    if slot["formula"] is None:
        return "{"
    value = worked_out(slot["formula"], values)
    if type(value) is float:
        return f"{value:.0f}" if value.is_integer() or abs(value) >= 100 else f"{value:.3g}"
    if isinstance(value, int | float | Shape | Prose):
        return str(value)
    value = str(value)
    shown = plain(value[:MAX_VALUE] + "…" * (len(value) > MAX_VALUE)).replace("`", "'").strip() or "''"
    if not slot.string.startswith("`"):
        return f"`{shown}`"
    if slot.string == f"`{slot[0]}`":
        return shown
    # A command on an altered value would do something else, a leading dash makes an option, and inside the note's own
    # quotes ours would not protect it.
    before = slot.string[: slot.start()]
    is_in_quotes = before.count('"') % 2 or before.count("'") % 2
    if shown != value or MASK in value or value.startswith("-") or (is_in_quotes and shlex.quote(value) != value):
        raise UnsupportedError
    return shlex.quote(value)
