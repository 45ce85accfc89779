"""The one place where text from a log is masked and cut to size, on its way into a diagnosis."""

from functools import lru_cache

from tracekb._diagnosis.failure import Context, ExceptionInfo, Frame
from tracekb._scanning.findings import Occurrence
from tracekb._text.secrets import MASK, mask, mask_around
from tracekb._tracebacks.model import Traceback

TEXT_WIDTH = 300


def shown(text: str, start: int = 0, end: int = 0) -> tuple[str, int, int]:
    """The text masked, then cut around the hit, with the hit's new place. Masking first, a cut never bares a secret."""
    return _cut(*mask_around(text.replace("\t", " "), start, end))


def shown_line(at: Occurrence) -> tuple[str, int, int]:
    """As `shown`, for a line whose secret may be named on the line above.

    db_password
      Extra inputs are not permitted [type=extra_forbidden, input_value='hunter2', input_type=str]
    """
    return _cut(*_masked_line(at))


def _masked_line(at: Occurrence) -> tuple[str, int, int]:
    lead_in = f"{at.above}\n" if at.above else ""
    text, start, end = mask_around(lead_in + at.text.replace("\t", " "), at.start + len(lead_in), at.end + len(lead_in))
    own = text.split("\n", lead_in.count("\n"))[-1]
    return own, start - (len(text) - len(own)), end - (len(text) - len(own))


def _cut(text: str, start: int, end: int) -> tuple[str, int, int]:
    if start == end and len(text) <= TEXT_WIDTH:
        return text.strip(), 0, 0
    left, right = min(start, len(text) - len(text.lstrip())), max(end, len(text.rstrip()))
    before = after = ""
    if right - left > TEXT_WIDTH:
        wanted = min(start - max(0, TEXT_WIDTH - (end - start)) // 3, right - TEXT_WIDTH)
        if wanted > left:
            left, before = wanted, "…"
        if left + TEXT_WIDTH < right:
            right, after = left + TEXT_WIDTH, "…"
    if start == end:
        return (before + text[left:right] + after).strip(), 0, 0
    shift = len(before) - left
    return before + text[left:right] + after, start + shift, min(end, right) + shift


def shown_name(name: str | None) -> str | None:
    return name and mask(name)


def shown_values(values: dict[str, str], at: Occurrence) -> dict[str, str]:
    """A value can be a secret only by what stands before it, so it is judged in its line."""
    masked = _masked_line(at)[0] if values else ""
    return {name: mask(value) if value in masked or MASK in mask(value) else MASK for name, value in values.items()}


def shown_context(context: Context) -> Context:
    """It was masked when it was recorded, together with the lines between and around it."""
    return tuple((number, text[:TEXT_WIDTH]) for number, text in context)


def shown_frame(frame: Frame) -> Frame:
    function, code = (text and shown(text)[0] for text in (frame.function, frame.code))
    return Frame(mask(frame.file), frame.line, function, code, shown_name(frame.package))


# The root's exception is shown, and is read by the notes too.
@lru_cache(maxsize=8)
def shown_exception(traceback: Traceback) -> ExceptionInfo:
    frames = tuple(map(shown_frame, traceback.frames))
    return ExceptionInfo(shown_name(traceback.type), mask(traceback.message), traceback.cut_off, frames)
