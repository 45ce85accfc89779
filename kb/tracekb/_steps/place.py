"""The step of last resort: whose call was refused, and where to look."""

from tracekb._diagnosis.failure import Failure, Frame
from tracekb._diagnosis.step import Step
from tracekb._steps.situation import Situation
from tracekb._text.excerpts import code

# A longer line of source is left to the frame that is shown above the step.
MAX_CODE_WORDS = 12
_AGAINST = "against the message"


def from_place(situation: Situation) -> Step:
    return Step(_where_to_look(situation.root), None, "place")


def _where_to_look(root: Failure) -> str:
    at_fault = root.exception.at_fault if root.exception else None
    where = root.where
    if root.exception and root.exception.cut_off:
        last = f" Your last line in it is {code(where.short_place)}." if where else ""
        return f"Find the rest of the traceback, whose last line names the error, and diagnose that.{last}"
    if root.line is None:
        return "Only the exit status shows a failure. Find the job's standard error, and diagnose that."
    if where and at_fault == where:
        if (where.code or "").startswith(("raise", "assert")):
            return f"Your own code raised this, at {_place(where)}. Read the condition there, and meet it."
        return f"Print the values that your line {_place(where)} uses{_source(where)}, and check them {_AGAINST}."
    if where and at_fault:
        call = f"your call at {_place(where)}{_source(where)}"
        return f"{_owner(at_fault)} refused {call}. Check what you pass there {_AGAINST}."
    if where:
        return f"Start at your line {_place(where)}{_source(where)}, which was running when this was printed."
    if at_fault:
        raised = f"{_owner(at_fault)} raised this at {_place(at_fault)}, with no frame of yours"
        return f"{raised}. Check the settings and the files that you gave it {_AGAINST}."
    rank = "" if root.rank is None else f" from rank {root.rank}"
    return f"Read line {root.line} and the lines{rank} just above it. No traceback shows which call failed."


def _place(frame: Frame) -> str:
    function = frame.function if frame.function and frame.function.isidentifier() else None
    return code(frame.short_place) + (f" in {code(function)}" if function else "")


def _source(frame: Frame) -> str:
    return f" ({code(frame.code)})" if frame.code and len(frame.code.split()) <= MAX_CODE_WORDS else ""


def _owner(frame: Frame) -> str:
    return "Python's standard library" if frame.package == "stdlib" else code(frame.package or "A library")
