"""The step of last resort: where to look."""

from tracekb._diagnosis.step import Step
from tracekb._steps.situation import Situation
from tracekb._text.excerpts import code


def from_place(situation: Situation) -> Step:
    root = situation.root
    place = code(root.where.place) if root.where else "the error's line"
    return Step(f"Start at {place}.", None, "place")
