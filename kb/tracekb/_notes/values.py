"""The values that a note reads from a log, and how they are written out."""

import math
import re

from tracekb._entries.pattern import KINDS, kinds_in, places_of

_UNITS = ("bytes", "KiB", "MiB", "GiB", "TiB")


class Number(float):
    """A number from the log, which is written as it stood there: the version 3.10 is not 3.1."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text


class Size(float):
    """A number of bytes."""

    def __str__(self) -> str:
        power = min(len(_UNITS) - 1, int(math.log(max(1, abs(self)), 1024)))
        number = self / 1024**power
        return f"{number:,.{1 if power > 2 or (power and number < 10) else 0}f} {_UNITS[power]}"


class Duration(float):
    """A number of seconds."""

    def __str__(self) -> str:
        hours, minutes = divmod(round(self / 60), 60)
        return f"{hours} h {minutes} min" if hours else f"{minutes} min" if self >= 120 else f"{self:.0f} s"


class Shape(tuple[int | None, ...]):
    def __str__(self) -> str:
        return f"[{', '.join(map(str, self))}]"


class Prose(str):
    """Text that tracekb made or that a table holds. Any other text came from the log."""


def value_of(text: str, kind: str = "word") -> object:
    if not re.fullmatch(KINDS[kind], text, re.IGNORECASE):
        return text
    if kind == "size":
        number = re.match(r"[\d.]+", text)
        assert number
        unit = text[number.end() :].strip()[0].upper()
        return Size(float(number[0]) * 1024 ** "BKMGT".index(unit))
    if kind == "shape":
        return Shape(int(part) if part[-1].isdigit() else None for part in re.findall(r"-?\d+|None|\?", text))
    if kind != "text" and re.fullmatch(KINDS["number"], text):
        return int(text) if re.fullmatch(r"0|-?[1-9]\d*", text) else Number(text)
    return text


def values_in(pattern: str, text: str) -> dict[str, object] | None:
    """The values at the first place where the pattern stands in the text, or None."""
    found = next(places_of(pattern, text), None)
    if found is None:
        return None
    kinds = kinds_in([pattern])
    return {name: value_of(value, kinds[name]) for name, value in found.values.items()}
