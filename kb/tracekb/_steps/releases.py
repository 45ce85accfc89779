"""A step from the tables of library releases."""

from tracekb._diagnosis.step import Step
from tracekb._releases.advising import remedy_for
from tracekb._steps.situation import Situation


def from_releases(situation: Situation) -> Step | None:
    job = situation.job
    advice = remedy_for(situation.root, job.version, log=lambda: job.text)
    if not advice:
        return None
    # A guess gives way to what was written for this very error.
    written = situation.advice
    if not advice.sure and written and (written.for_this_log or not written.is_general):
        return None
    return Step(advice.text, advice.command(), "releases", advice.reason, advice.versions)
