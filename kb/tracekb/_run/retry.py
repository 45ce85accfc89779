"""Decides whether a job that failed is started again."""

from collections.abc import Collection

from tracekb._diagnosis.model import Diagnosis

# Each pause is twice the last, up to this many seconds.
LONGEST_PAUSE = 600


class Retries:
    """`pause` is how many seconds to wait before the next try."""

    def __init__(self, most: int, also_on: Collection[str], first_pause: float) -> None:
        self.most, self.used = most, 0
        self._also_on, self._first_pause = also_on, first_pause
        # The furthest step that a try reached before each failure, by its fingerprint.
        self._reached: dict[str, int] = {}

    @property
    def pause(self) -> float:
        return min(self._first_pause * 2.0 ** min(self.used - 1, 32), max(LONGEST_PAUSE, self._first_pause))

    def objection(self, diagnosis: Diagnosis) -> str | None:
        """Why the job should stay down. With None, one retry is used up."""
        root, cause = diagnosis.root, diagnosis.root_match
        if any(error and error.explanation for error in (root, *diagnosis.others)):
            return "it has a bug, which would come again"
        if cause is None or cause.survived or diagnosis.verdict != "cause":
            return "its cause is not known"
        if cause.action != "retry" and cause.id not in self._also_on:
            return f"the action for {cause.id} is {cause.action}"
        step = max((one.last_step for one in diagnosis.processes if one.last_step is not None), default=-1)
        if step <= self._reached.get(diagnosis.fingerprint, -2):
            return "it failed in the same way again, and got no further"
        if self.used == self.most:
            return "no retry is left"
        self._reached[diagnosis.fingerprint] = step
        self.used += 1
        return None
